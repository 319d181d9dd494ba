"""Reads RSS, RDF, Atom and JSON feeds, and takes whatever is whole from a broken one."""

import json
import re
from collections.abc import Iterator
from typing import Any

from newscrawl.discovery.entries import Collector, Listing, element, only_tags, plain, text_of
from newscrawl.discovery.markup import attribute
from newscrawl.discovery.stamps import read_stamp
from newscrawl.records import Kind, Link
from newscrawl.scope.dates import date_in_url
from newscrawl.scope.urls import clean_url

_ITEM = re.compile(r"<(?=(?:\w{1,20}:)?(?:item|entry)[\s>])", re.IGNORECASE)
_ITEM_END = re.compile(r"</(?:\w{1,20}:)?(?:item|entry)\s*>", re.IGNORECASE)
# These hold the addresses and dates of other things than the item.
_ASIDE = re.compile(
    r"<((?:\w{1,20}:)?(?:description|content|encoded|summary|source|image|author))"
    r"(?:\s[^<>]*+(?<!/))?>.*?(?:</\1\s*>|\Z)",
    re.DOTALL,
)
_LINK_TAG = re.compile(r"<(?:\w{1,20}:)?(link\s[^<>]*+)>")
_ORIGINAL = element("feedburner:origLink|pheedo:origLink")
_LINK = element("link|rss:link")
_GUID = re.compile(r"<(guid(?:\s[^<>]*+)?|(?:atom:)?id)>([^<]*+)</", re.IGNORECASE)
_PUBLISHED = element(r"pubDate|(?:\w{1,20}:)?(?:published|issued)|dc:date")
_UPDATED = element(r"(?:\w{1,20}:)?(?:updated|modified)")
_ABOUT = re.compile(r"""\A[^<>]*?\srdf:about=["'](http[^"'<>]*)["']""")
_BASE = re.compile(r"""\sxml:base\s*=\s*["']([^"'<>]*)""")
_JSON_ITEMS = re.compile(r'"items"\s*:\s*\[')
_JSON_GAP = re.compile(r"[\s,]*")


def read_xml_feed(xml: str, url: str) -> Listing:
    head, *items = _ITEM.split(only_tags(xml))
    base = _rebased(head, url)
    feed = Collector(Kind.FEED, base)
    for piece in items:
        item = _ASIDE.sub("", _ITEM_END.split(piece, 1)[0])
        if address := _address_of(item):
            published, updated = text_of(_PUBLISHED, item), text_of(_UPDATED, item)
            _add_item(feed, feed.admit(address, _rebased(item, base)), published, updated)
    tail = _ITEM_END.split(items[-1], 1)[1:] if items else []
    for tag in _LINK_TAG.findall(head + "".join(tail)):
        if attribute(tag, "rel") in ("next", "prev-archive"):
            _add_next_page(feed, attribute(tag, "href"), url)
            break
    return feed.listing


def _rebased(xml: str, base: str) -> str:
    found = _BASE.search(xml) if "xml:base" in xml else None
    return (found and clean_url(plain(found[1]), base)) or base


def _address_of(item: str) -> str:
    """The item's own address, not its enclosure's, its comments' or its source's."""
    if address := text_of(_ORIGINAL, item) or text_of(_LINK, item):
        return address
    alternates = [
        tag for tag in _LINK_TAG.findall(item) if attribute(tag, "rel") in ("", "alternate")
    ]
    for tag in sorted(alternates, key=lambda tag: "html" not in (attribute(tag, "type") or "html")):
        if address := attribute(tag, "href"):
            return address
    for tag, text in _GUID.findall(item):
        is_permalink = attribute(tag, "isPermaLink").lower() != "false"
        if is_permalink and plain(text).startswith(("http://", "https://", "/")):
            return plain(text)
    return text_of(_ABOUT, item)


def read_json_feed(text: str, url: str) -> Listing | None:
    try:
        document = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        document = {"items": list(_whole_items(text))}
    items = document.get("items") if isinstance(document, dict) else None
    if not isinstance(items, list):
        return None
    feed = Collector(Kind.FEED, url)
    for item in items:
        permalink = _string(item, "id") if _string(item, "id").startswith("http") else ""
        if address := _string(item, "url") or permalink or _string(item, "external_url"):
            published, updated = _string(item, "date_published"), _string(item, "date_modified")
            _add_item(feed, feed.admit(address), published, updated)
    if not feed.listing.links and "jsonfeed.org" not in text:
        return None
    _add_next_page(feed, _string(document, "next_url"), url)
    return feed.listing


def _whole_items(text: str) -> Iterator[Any]:
    """The items of a JSON feed up to the place where it breaks."""
    decoder = json.JSONDecoder(strict=False)
    found = _JSON_ITEMS.search(text)
    position = found.end() if found else len(text)
    while gap := _JSON_GAP.match(text, position):
        try:
            item, position = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError):
            return
        yield item


def _string(record: Any, key: str) -> str:
    value = record.get(key) if isinstance(record, dict) else None
    return value.strip() if isinstance(value, str) else ""


def _add_item(feed: Collector, url: str | None, published: str, updated: str) -> None:
    if url:
        first = read_stamp(published)
        stamp = first or read_stamp(updated)
        date = stamp.latest if stamp else date_in_url(url)
        feed.add(Link(url, Kind.ARTICLE, date, first.iso if first else None))


def _add_next_page(feed: Collector, address: str, own_url: str) -> None:
    if address and (url := feed.admit(address)) and url != own_url:
        feed.add(Link(url, Kind.FEED, next_page=True))
