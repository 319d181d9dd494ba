"""Reads sitemaps and their indexes piece by piece, and takes whatever is whole."""

import re
from collections.abc import Iterable, Iterator

from newscrawl.dates.in_url import date_in_url, date_of_sitemap, end_of_year
from newscrawl.dates.parse import parse_feed_date
from newscrawl.discovery.entries import (
    LinkList,
    LinkListBuilder,
    element,
    only_tags,
    plain,
    text_of,
)
from newscrawl.records import Kind, Link
from newscrawl.settings import Strictness
from newscrawl.urls.attachments import attachment_type
from newscrawl.urls.classify import link_kind

MAX_ENTRY_LENGTH = 1 << 20

_PUBLISHED = element(r"(?!video:)(?:\w{1,20}:)?publication_date")
_TITLE = element(r"(?!video:|image:)(?:\w{1,20}:)?title")
_IS_NEWS = re.compile(r"<(?:\w{1,20}:)?news[\s>]")
_WITHOUT_LOC = re.compile(r"([^<]*+)</")
_NESTED_SITEMAP = re.compile(r"sitemap[^/]*\.(?:xml|txt)|\.xml\.gz$|sitemaps?/[^?]*\.xml$")
_LAST_NUMBER = re.compile(r"(?<![\d:.])(\d{1,9})\D*$")


def read_xml_sitemap(
    pieces: Iterable[str], url: str, prefix: str, strictness: Strictness
) -> LinkList:
    """`prefix` is that of the root element; `image:loc` and its like are not pages."""
    prefix = f"(?:{prefix})?" if prefix else ""
    opening = re.compile(rf"<{prefix}(url|sitemap)(?:\s[^<>]*+)?>", re.IGNORECASE)
    location, modified = element(f"{prefix}loc"), element(f"{prefix}lastmod")
    sitemap = LinkListBuilder(Kind.SITEMAP, url)
    for name, entry in _entries(pieces, opening):
        found = location.search(entry) or _WITHOUT_LOC.match(entry)
        address = plain(found[1]) if found else ""
        changed = text_of(modified, entry)
        if "news" in entry and _IS_NEWS.search(entry):
            sitemap.add_story(address, text_of(_TITLE, entry), text_of(_PUBLISHED, entry), changed)
        elif cleaned := sitemap.admit(address):
            stamp = parse_feed_date(changed) if changed else None
            latest = stamp.latest if stamp else None
            sitemap.add(_link(cleaned, name.lower() == "sitemap", latest, strictness), address)
    listing = sitemap.finish()
    _date_yearly_sitemaps(listing.links)
    return listing


def read_text_sitemap(pieces: Iterable[str], url: str, strictness: Strictness) -> LinkList:
    sitemap = LinkListBuilder(Kind.SITEMAP, url)
    unfinished = ""
    for piece in pieces:
        *lines, unfinished = (unfinished[:MAX_ENTRY_LENGTH] + piece).replace("\r", "\n").split("\n")
        for line in filter(None, map(str.strip, lines)):
            is_absolute = line[:8].lower().startswith(("http://", "https://"))
            if line[0] != "#" and (cleaned := sitemap.admit(line if is_absolute else "")):
                sitemap.add(_link(cleaned, False, None, strictness), line)
    return sitemap.finish()


def _entries(pieces: Iterable[str], opening: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """Each entry's element name and what follows it, up to the next entry."""
    name = content = held = ""
    for piece in pieces:
        text, held = _before_open_section(held + piece)
        before, *rest = opening.split(only_tags(text))
        content = content[:MAX_ENTRY_LENGTH] + before
        for next_name, next_content in zip(rest[::2], rest[1::2], strict=True):
            if name:
                yield name, content
            name, content = next_name, next_content
    if name:
        yield name, content + only_tags(held)


def _before_open_section(text: str) -> tuple[str, str]:
    """Split off a tag, comment or CDATA section that ends in a later piece."""
    cut = text.rfind("<")
    for opener, closer in (("<!--", "-->"), ("<![CDATA[", "]]>")):
        start = text.rfind(opener)
        if start >= 0 and not 0 <= text.find(closer, start) < cut:
            cut = min(cut, start)
    if cut < 0 or len(text) - cut > MAX_ENTRY_LENGTH:
        return text, ""
    return text[:cut], text[cut:]


def _link(url: str, in_index: bool, changed: int | None, strictness: Strictness) -> Link:
    if in_index or (("sitemap" in url or url.endswith(".gz")) and _NESTED_SITEMAP.search(url)):
        kind, named = Kind.SITEMAP, date_of_sitemap(url)
    elif attachment_type(url):
        kind, named = Kind.OTHER, None
    else:
        kind, named = link_kind(url, "", strictness), date_in_url(url)
    # Many sites stamp every entry with the time of the last rebuild.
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
