"""Reads sitemaps and their indexes, and takes whatever is whole from a broken one.

A sitemap can be very large, so it stays UTF-8 and only one entry at a time is decoded.
"""

import re
from collections.abc import Iterator

from newscrawl.dates.in_url import date_in_url, date_of_sitemap, end_of_year
from newscrawl.dates.parse import parse_feed_date
from newscrawl.discovery.entries import LinkList, LinkListBuilder, with_modified
from newscrawl.discovery.lenient_xml import (
    COMMENT_OR_CDATA,
    element_pattern,
    only_tags,
    plain,
    text_of,
)
from newscrawl.records import Kind, Link
from newscrawl.settings import Strictness
from newscrawl.urls.attachments import attachment_type
from newscrawl.urls.classify import link_kind

MAX_ENTRY_LENGTH = 1 << 20

_LINE = re.compile(rb"[^\r\n]+")
_PUBLISHED = element_pattern(r"(?!video:)(?:\w{1,20}:)?publication_date")
_TITLE = element_pattern(r"(?!video:|image:)(?:\w{1,20}:)?title")
_IS_NEWS = re.compile(r"<(?:\w{1,20}:)?news[\s>]")
_WITHOUT_LOC = re.compile(r"([^<]*+)</")
_NESTED_SITEMAP = re.compile(r"sitemap[^/]*\.(?:xml|txt)|\.xml\.gz$|sitemaps?/[^?]*\.xml$")
_LAST_NUMBER = re.compile(r"(?<![\d:.])(\d{1,9})\D*$")


def read_xml_sitemap(xml: bytes, url: str, prefix: str, strictness: Strictness) -> LinkList:
    """`prefix` is that of the root element_pattern; `image:loc` and its like are not pages."""
    prefix = f"(?:{prefix})?" if prefix else ""
    location, modified = element_pattern(f"{prefix}loc"), element_pattern(f"{prefix}lastmod")
    sitemap = LinkListBuilder(Kind.SITEMAP, url)
    for name, markup in _entries(xml, prefix):
        entry, in_index = only_tags(markup), name.lower() == b"sitemap"
        found = location.search(entry) or _WITHOUT_LOC.match(entry)
        address = plain(found[1]) if found else ""
        changed = text_of(modified, entry)
        if "news" in entry and _IS_NEWS.search(entry):
            sitemap.add_story(address, text_of(_TITLE, entry), text_of(_PUBLISHED, entry), changed)
        elif cleaned := sitemap.admit(address):
            when = parse_feed_date(changed) if changed else None
            latest = when.latest if when else None
            sitemap.add(with_modified(_link(cleaned, in_index, latest, strictness), when), address)
    result = sitemap.finish()
    _date_yearly_sitemaps(result.links)
    return result


def read_text_sitemap(text: bytes, url: str, strictness: Strictness) -> LinkList:
    sitemap = LinkListBuilder(Kind.SITEMAP, url)
    for found in _LINE.finditer(text):
        line = _decoded(found[0]).strip("\ufeff").strip()
        if line and line[0] != "#":
            is_absolute = line[:8].lower().startswith(("http://", "https://"))
            if cleaned := sitemap.admit(line if is_absolute else ""):
                sitemap.add(_link(cleaned, False, None, strictness), line)
    return sitemap.finish()


def _entries(xml: bytes, prefix: str) -> Iterator[tuple[bytes, str]]:
    """Each entry's element name, and what follows its opening tag up to the next entry."""
    pattern = rf"<(?:{COMMENT_OR_CDATA}|{prefix}(?P<name>url|sitemap)(?:\s[^<>]*+)?>)"
    name, start = b"", 0
    for tag in re.finditer(pattern.encode(), xml, re.IGNORECASE | re.DOTALL):
        if following := tag["name"]:
            if name:
                yield name, _decoded(xml[start : tag.start()])
            name, start = following, tag.end()
    if name:
        yield name, _decoded(xml[start : start + MAX_ENTRY_LENGTH])


def _decoded(data: bytes) -> str:
    """Bytes that are not UTF-8 are kept, so that an address is requested as it was written."""
    return data[:MAX_ENTRY_LENGTH].decode(errors="surrogateescape")


def _link(url: str, in_index: bool, changed: int | None, strictness: Strictness) -> Link:
    if in_index or (("sitemap" in url or url.endswith(".gz")) and _NESTED_SITEMAP.search(url)):
        kind, named = Kind.SITEMAP, date_of_sitemap(url)
    elif attachment_type(url):
        kind, named = Kind.OTHER, None
    else:
        kind, named = link_kind(url, "", strictness), date_in_url(url)
    # Many sites give every entry the time of their last rebuild.
    return Link(url, kind, min(changed, named) if changed and named else changed or named)


def _date_yearly_sitemaps(links: list[Link]) -> None:
    """sitemap-2019.xml holds a year, unless its siblings show that it is merely the 2,019th."""
    series: dict[str, list[tuple[int, int]]] = {}
    for position, link in enumerate(links):
        if link.kind is Kind.SITEMAP and (found := _LAST_NUMBER.search(link.url[-40:])):
            name = link.url.replace(found[1], "")
            series.setdefault(name, []).append((position, int(found[1])))
    for members in series.values():
        if len(members) > 1 and all(1990 <= number < 2050 for _, number in members):
            for position, year in members:
                link = links[position]
                if link.date is None:
                    links[position] = Link(link.url, link.kind, end_of_year(year))
