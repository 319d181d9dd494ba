"""Tells feeds and sitemaps from other content, whatever their name and content type say."""

import re
from io import BytesIO

from newscrawl.compression import GZIP_MAGIC, BadStreamError, gunzip
from newscrawl.discovery.entries import LinkList
from newscrawl.discovery.feeds import read_json_feed, read_xml_feed
from newscrawl.discovery.sitemaps import read_text_sitemap, read_xml_sitemap
from newscrawl.records import Reason
from newscrawl.settings import Strictness
from newscrawl.text import as_utf8, decode

MAX_SITEMAP_BYTES = 128 << 20  # after gunzip; the protocol allows 50 MB
MAX_FEED_BYTES = 32 << 20

_HEAD_BYTES = 64 << 10
_GUNZIP_PIECE = 16 << 10  # damage costs the piece in which it is noticed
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


def read_feed_or_sitemap(
    content: bytes, url: str, content_type: str = "", strictness: Strictness = "normal"
) -> LinkList | None:
    """The links of a feed or a sitemap; None for anything else. Never raises."""
    if _PLAINLY_HTML.match(content):
        return None
    content, fault = _unpacked(content)
    # A sitemap is UTF-8 unless it says otherwise itself: the header is often a server's default.
    utf8 = as_utf8(content)
    head = utf8[:_HEAD_BYTES].decode(errors="replace").lstrip("\ufeff \t\r\n")
    root = next((found for found in _FIRST_ELEMENT.finditer(head) if found[2]), None)
    name = root[2].lower() if root else ""
    result: LinkList | None = None
    if _TEXT_SITEMAP.match(head):
        whole_lines = utf8[: max(utf8.rfind(b"\n"), utf8.rfind(b"\r")) + 1] if fault else utf8
        result = read_text_sitemap(whole_lines, url, strictness)
    elif _JSON.match(head) or name in ("rss", "feed", "rdf"):
        read = read_json_feed if _JSON.match(head) else read_xml_feed
        result = read(decode(content[:MAX_FEED_BYTES], content_type), url)
        fault = Reason.TOO_LARGE if len(content) > MAX_FEED_BYTES else fault
    elif root and name in ("urlset", "sitemapindex"):
        result = read_xml_sitemap(utf8, url, root[1] or "", strictness)
    if result and fault:
        result.dropped[fault] = 1
    return result


def _unpacked(content: bytes) -> tuple[bytes, Reason | None]:
    """The content, gunzipped where need be, and the reason if it ends early."""
    fault = None
    if content.startswith(GZIP_MAGIC):
        unpacked = BytesIO()
        try:
            unpacked.writelines(gunzip(content, MAX_SITEMAP_BYTES, _GUNZIP_PIECE))
        except (EOFError, BadStreamError):
            fault = Reason.TRUNCATED
        content = unpacked.getvalue()
    if len(content) >= MAX_SITEMAP_BYTES:
        fault = Reason.TOO_LARGE
    # An XML declaration counts only at the very start, and templates put blank lines before it.
    return content[:MAX_SITEMAP_BYTES].lstrip(), fault
