"""Tells feeds and sitemaps from other content, whatever their name and content type say."""

import codecs
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain

from newscrawl.discovery.entries import LinkList
from newscrawl.discovery.feeds import read_json_feed, read_xml_feed
from newscrawl.discovery.sitemaps import read_text_sitemap, read_xml_sitemap
from newscrawl.records import Reason
from newscrawl.settings import Strictness
from newscrawl.text import decode

__all__ = ["LinkList", "read_feed_or_sitemap"]

MAX_SITEMAP_BYTES = 128 << 20  # after gunzip; the protocol allows 50 MB
MAX_FEED_BYTES = 32 << 20
PIECE = 1 << 18

_GZIP = b"\x1f\x8b"
_PLAINLY_HTML = re.compile(
    rb"(?:\xef\xbb\xbf|\s++|<!--[^>]*+>)*+<(?:!doctype html|html)", re.IGNORECASE
)
# Servers print warnings before the root, so it need not be the first element.
_FIRST_ELEMENT = re.compile(
    r"<!--.*?(?:-->|\Z)|<(\w{1,20}:)?(urlset|sitemapindex|rss|feed|rdf|html|head|body|title|div)[\s>/]",
    re.IGNORECASE | re.DOTALL,
)
_TEXT_SITEMAP = re.compile(r"(?:\s*+#.*+)*+\s*+https?://[^\s<>]++[ \t]*+(?:[\r\n]|\Z)", re.I)
_JSON = re.compile(r"\{|\[\s*+[{\]]")
_DECLARED = re.compile(rb"""<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w-]{1,30})""")


def read_feed_or_sitemap(
    content: bytes, url: str, content_type: str = "", strictness: Strictness = "normal"
) -> LinkList | None:
    """The links of a feed or a sitemap; None for anything else. Never raises."""
    if _PLAINLY_HTML.match(content):
        return None
    body = _Body(content)
    pieces = body.pieces()
    first = next(pieces, b"")
    codec = _codec_of(first)
    head = first[: PIECE // 4].decode(codec, "replace").lstrip("\ufeff \t\r\n")
    pieces = chain([first], pieces)
    listing: LinkList | None = None
    if _JSON.match(head):
        body.limit = MAX_FEED_BYTES
        listing = read_json_feed(decode(b"".join(pieces), content_type), url)
    elif _TEXT_SITEMAP.match(head):
        listing = read_text_sitemap(_lines_ended(_decoded(pieces, codec), body), url, strictness)
    elif root := next((found for found in _FIRST_ELEMENT.finditer(head) if found[2]), None):
        if root[2].lower() in ("urlset", "sitemapindex"):
            listing = read_xml_sitemap(_decoded(pieces, codec), url, root[1] or "", strictness)
        elif root[2].lower() in ("rss", "feed", "rdf"):
            body.limit = MAX_FEED_BYTES
            listing = read_xml_feed(decode(b"".join(pieces).lstrip(), content_type), url)
    if listing and body.fault:
        listing.dropped[body.fault] = 1
    return listing


class _Body:
    """The content in pieces, gunzipped where need be. `fault` says why it ended early."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self.limit = MAX_SITEMAP_BYTES
        self.fault: Reason | None = None

    def pieces(self) -> Iterator[bytes]:
        content, size = self._content, 0
        plain = (content[start : start + PIECE] for start in range(0, len(content), PIECE))
        for piece in self._gunzipped() if content.startswith(_GZIP) else plain:
            if size >= self.limit:
                self.fault = Reason.TOO_LARGE
                return
            size += len(piece)
            yield piece

    def _gunzipped(self) -> Iterator[bytes]:
        inflater = zlib.decompressobj(31)
        ready = bytearray()
        # Small bites, so that damage costs little and a bomb unpacks to a few megabytes at once.
        for start in range(0, len(self._content), 4096):
            bite = self._content[start : start + 4096]
            try:
                while bite:
                    if inflater.eof:  # files are sometimes joined end to end
                        inflater = zlib.decompressobj(31)
                    ready += inflater.decompress(bite)
                    bite = inflater.unused_data.lstrip(b"\0\r\n")
            except zlib.error:
                break
            if len(ready) >= PIECE:
                yield bytes(ready)
                ready.clear()
        if not inflater.eof:
            self.fault = Reason.TRUNCATED
        yield bytes(ready)


def _codec_of(start: bytes) -> str:
    if start.startswith(codecs.BOM_UTF16_LE) or start[1:4:2] == b"\0\0":
        return "utf-16-le"
    if start.startswith(codecs.BOM_UTF16_BE) or start[:4:2] == b"\0\0":
        return "utf-16-be"
    declared = _DECLARED.search(start, 0, 400)
    legacy = ("iso-8859-", "windows-125", "gb", "big5", "shift", "euc", "koi8")
    if declared and (label := declared[1].decode().lower()).startswith(legacy):
        try:
            return codecs.lookup("gb18030" if label.startswith("gb") else label).name
        except LookupError:
            pass
    return "utf-8"


def _decoded(pieces: Iterable[bytes], codec: str) -> Iterator[str]:
    """Bytes that are not UTF-8 are kept, so that an address is requested as it was written."""
    errors = "surrogateescape" if codec == "utf-8" else "replace"
    decoder = codecs.getincrementaldecoder(codec)(errors)
    return (decoder.decode(piece).replace("\ufeff", "") for piece in pieces)


def _lines_ended(pieces: Iterable[str], body: _Body) -> Iterator[str]:
    """The last line counts only if the file is whole."""
    yield from pieces
    if not body.fault:
        yield "\n"
