"""What the bytes of a body say about it, whatever its headers claim. Pure."""

import re

from newscrawl.fetch.codings import GZIP_MAGIC

HEAD_BYTES = 1024

_SIGNATURES = re.compile(
    rb"%PDF-|%!PS|\{\\rtf|\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....(?:WEBP|WAVE|AVI )|ID3[\x02-\x04]"
    rb"|OggS|fLaC|FLV\x01|....ftyp|\x1aE\xdf\xa3|PK\x03\x04|Rar!\x1a|7z\xbc\xaf|\xd0\xcf\x11\xe0"
    rb"|wOF[F2]|#EXTM3U|(?:<\?xml[^>]*>\s*)?<svg\b",
    re.S,
)
_MARKUP = re.compile(
    rb"<(?:!doctype|!--|\?xml|html|head|body|meta|title|script|link|div|p|h1|article|main|table"
    rb"|rss|feed|rdf|urlset|sitemapindex)[\s>:]|jsonfeed\.org|^\W*https?://",
    re.I,
)
_LISTING = re.compile(rb"<(?:\w+:)?(?:urlset|sitemapindex|rss|feed|RDF)[\s>/]")
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_FOREIGN_TYPE = re.compile(
    r"\s*(?:image|audio|video|font|model)/|\s*text/(?:css|csv|calendar|vcard|javascript|event-s)"
    r"|\s*application/(?:pdf|zip|msword|rtf|ogg|wasm|epub|(?:x-)?javascript|vnd\.(?!.*xhtml))",
    re.I,
)
_DOCUMENT_START = re.compile(rb"<(?:!doctype\s+html|html|head|body)[\s>]", re.I)
_CONTAINERS = (b"head", b"article", b"main", b"section", b"div", b"table", b"script", b"style")


def foreign_type(head: bytes, content_type: str) -> str | None:
    """Say what a body is, if it is no page, feed or sitemap. Its first bytes outrank its label."""
    label = content_type.partition(";")[0].strip()[:80] or "no type"
    if _SIGNATURES.match(head):
        return f"a document or media file, served as {label}"
    if head.startswith((GZIP_MAGIC, b"\xff\xfe", b"\xfe\xff", b"<\x00", b"\x00<")):
        return None
    if _MARKUP.search(head):
        return None
    if _FOREIGN_TYPE.match(content_type):
        return label
    if len(_BINARY.findall(head)) > len(head) // 20:
        return f"binary data, served as {label}"
    return None


def is_listing(head: bytes) -> bool:
    return _LISTING.search(head) is not None


def is_cut_html(content: bytes, *, strict: bool) -> bool:
    """Whether a page whose end only a closed connection marks stops short of it.

    HTML may leave out `</body>` and `</html>`. `strict` takes even that for a cut.
    """
    tail = content[-256:].rstrip().lower()
    if tail.endswith((b"</html>", b"</body>")):
        return False
    if not _DOCUMENT_START.search(content, 0, 4096):
        return False
    page = content.lower()
    # Inline frames and scripts bring ends of their own, each after its own start.
    for tag in (b"html", b"body"):
        if page.count(b"</" + tag) >= max(1, page.count(b"<" + tag)):
            return False
    return strict or not tail.endswith(b">") or any(_is_open(page, tag) for tag in _CONTAINERS)


def _is_open(page: bytes, tag: bytes) -> bool:
    return page.count(b"<%s>" % tag) + page.count(b"<%s " % tag) > page.count(b"</%s>" % tag)
