"""What the bytes of a body are: their content coding, their real type, whether they are whole."""

import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import brotli

from newscrawl.compression import GZIP_MAGIC, BadStreamError, gunzip, unzstd
from newscrawl.fetch.errors import FetchError
from newscrawl.records import Reason

ACCEPT_ENCODING = "gzip, deflate, br, zstd"
HEAD_BYTES = 1024  # enough to tell a body's type

_MAX_LAYERS = 3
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


Buffer = bytes | bytearray


class Decoded(NamedTuple):
    content: bytes
    whole: bool  # the stream came to its proper end


def codings_of(content_encoding: str) -> list[str]:
    """The codings to undo, outermost first. Like browsers, ignore `utf-8`, `none` and so on."""
    names = (name.strip() for name in reversed(content_encoding.lower().split(",")))
    return [name for name in names if name in _DECODERS][:_MAX_LAYERS]


def decode(data: Buffer, codings: Sequence[str], limit: int) -> Decoded:
    """Decode `data`, which may be cut. Content longer than `limit` means that there is more."""
    whole = True
    for coding in codings:
        try:
            data, ended = _DECODERS[coding](data, limit + 1)
        except (BadStreamError, zlib.error, brotli.error) as error:
            # Servers label plain pages as compressed, and repeat the label.
            if data[:64].lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"<", b"{", b"User-", b"#")):
                break
            raise FetchError(Reason.BAD_ENCODING, f"not valid {coding}: {error}") from None
        whole = whole and ended
    return Decoded(bytes(data), whole)


def foreign_type(head: bytes, content_type: str) -> str | None:
    """Say what a body is, if it is no page, feed or sitemap. Its bytes count before its label."""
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


def _joined(pieces: Iterator[bytes]) -> Decoded:
    content = []
    try:
        for piece in pieces:
            content.append(piece)
    except EOFError:
        return Decoded(b"".join(content), whole=False)
    return Decoded(b"".join(content), whole=True)


def _gzip(data: Buffer, limit: int) -> Decoded:
    if not GZIP_MAGIC.startswith(data[:2]):
        return _deflate(data, limit)
    return _joined(gunzip(data, limit))


def _zstd(data: Buffer, limit: int) -> Decoded:
    return _joined(unzstd(data, limit))


def _deflate(data: Buffer, limit: int) -> Decoded:
    """Servers send it with a zlib header, as the standard says, or without."""
    if data.startswith(GZIP_MAGIC):
        return _joined(gunzip(data, limit))
    has_header = len(data) > 1 and data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
    if not has_header and data[:64].lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml")):
        raise zlib.error("markup")  # which raw deflate may take for the start of a stream
    decoder = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    return Decoded(decoder.decompress(data, limit), decoder.eof)


def _brotli(data: Buffer, limit: int) -> Decoded:
    decoder = brotli.Decompressor()
    return Decoded(decoder.process(data, output_buffer_limit=limit), decoder.is_finished())


_DECODERS: dict[str, Callable[[Buffer, int], Decoded]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
