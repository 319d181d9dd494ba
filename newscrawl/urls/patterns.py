"""URL patterns, which group a site's similar pages, and the page number in a URL."""

import re
from functools import lru_cache
from typing import NamedTuple

from newscrawl.urls.classify import UrlParts
from newscrawl.urls.clean import path_of
from newscrawl.urls.words import ENDLESS, TAGS

MAX_SEGMENTS = 6
MAX_PARAMETERS = 4
_RECENT = 4096  # addresses; each is asked about several times on its way through the pool

_SECTION = re.compile(r"[a-z]{1,16}(?:[-_][a-z]{1,12})?")
_EXTENSION = re.compile(r"\.(?:[sx]?html?|php\d?|aspx?|jsp|cfm|cgi|do|ece|cms|xml|gz|json|rss)$")
_NUMBERS = re.compile(r"\d+(?:[-_.,]\d+)*")
_NUMBERED = re.compile(r"(index|list|page|node|content|article|story|news|c|t)[-_]?\d[\d_-]*")
_PARAMETER = re.compile(r"(?:^|&)([a-z_]{1,20})[^=&]*=")

_PAGE_WORDS = "page|paged|pagina|pagine|seite|strona|sayfa|halaman|stranica|sida|side|pg"
_IN_QUERY = re.compile(
    rf"(?<=[?&])(?:{_PAGE_WORDS}|pn|page_?(?:no|num|number|index)|(?:cur|current)_?page|pagen_\d)"
    r"=(\d{1,6})(?:&|$)",
    re.IGNORECASE,
)
_IN_PATH = re.compile(
    rf"(?:/(?:{_PAGE_WORDS})[/_-]?|[_,-](?:{_PAGE_WORDS})[_-]?)(\d{{1,6}})(?=(?:/|\.[a-z]{{3,5}})?(?:\?|$))",
    re.IGNORECASE,
)
_BARE = re.compile(r"(?:[/_,-]p?)(\d{1,4})(?=(?:/|\.[a-z]{3,5})?(?:\?|$))")
_JOINED = re.compile(r"(?:/index|/(?:category|tag|author)/[^/?]*[^\d/?_-])(\d{1,4})\.html?$")
_BARE_IN_QUERY = re.compile(r"(?<=[?&])(?:p|part)=(\d{1,4})(?:&|$)")


class Paged(NamedTuple):
    first: str  # the address without its number
    number: int
    explicit: bool  # the address says "page"; a bare number may as well be an id
    hyphenated: bool = False  # `-2` also tells a second story from one with the same headline


@lru_cache(maxsize=_RECENT)
def is_endless(url: str) -> bool:
    """Tags, authors, calendars, date archives, searches and filters: there is always another."""
    return UrlParts(url).is_endless()


def is_tag(url: str) -> bool:
    """Tags, topics and authors. Unlike a search, one may be the only listing of a story."""
    return not TAGS.isdisjoint(re.split(r"[/?&=]", pattern_of(url)))


@lru_cache(maxsize=_RECENT)
def pattern_of(url: str) -> str:
    """`/world/2024/05/ferry-fares-rise.html?x=1` has the pattern `/world/9/9/*-*.html?x`."""
    path, _, query = path_of(url).lower().partition("?")
    extension = found[0] if (found := _EXTENSION.search(path[-7:])) else ""
    folder, _, name = path.removesuffix(extension).rstrip("/").rpartition("/")
    if folder:
        head = _folder_pattern(folder)
        pattern = f"{head}/{'*' if head.rpartition('/')[2] in ENDLESS else _segment_pattern(name)}"
    else:
        pattern = (
            f"/{name if name.isalpha() and _SECTION.fullmatch(name) else _segment_pattern(name)}"
        )
    if not query:
        return pattern + extension
    names = sorted(set(_PARAMETER.findall(query)))[:MAX_PARAMETERS]
    return f"{pattern}{extension}?{'&'.join(names)}"


@lru_cache(maxsize=4096)  # a site's pages repeat the same pagers and counters
def split_page(url: str) -> Paged | None:
    """`/world/page/2`, `?page=2`, and the less certain `_2.html`, `index2.html`, `/2/`, `?p=2`."""
    if "/comment-page-" in url:
        return None
    start = url.find("/", 8)
    for pattern in (_IN_QUERY, _IN_PATH, _BARE_IN_QUERY, _BARE):
        if found := pattern.search(url, start):
            first = (url[: found.start()] + url[found.end() :]).rstrip("?&")
            if first[start : start + 1] != "/":
                first = f"{url[:start]}/{first[start:] if '?' in first else ''}"
            hyphenated = found[0] == f"-{found[1]}"
            return Paged(first, int(found[1]), pattern in (_IN_QUERY, _IN_PATH), hyphenated)
    if found := _JOINED.search(url, start):
        return Paged(url[: found.start(1)] + url[found.end(1) :], int(found[1]), False)
    return None


def number_in_query(url: str, name: str) -> int | None:
    found = re.search(rf"[?&]{name}=(\d{{1,9}})(?:&|$)", url)
    return int(found[1]) if found else None


def with_number(url: str, name: str, number: int) -> str:
    """The address with this number as its last parameter, in place of any of the same name."""
    location, _, query = url.partition("?")
    others = [pair for pair in query.split("&") if pair and pair.partition("=")[0] != name]
    return f"{location}?{'&'.join([*others, f'{name}={number}'])}"


@lru_cache(maxsize=4096)
def _folder_pattern(folder: str) -> str:
    patterns: list[str] = []
    for position, segment in enumerate(folder.split("/")[1:MAX_SEGMENTS]):
        if patterns and patterns[-1] in ENDLESS:
            patterns.append("*")
        elif (
            segment in ENDLESS
            or segment == "page"
            or (not position and _SECTION.fullmatch(segment))
        ):
            patterns.append(segment)
        else:
            patterns.append(_segment_pattern(segment))
    return "/" + "/".join(patterns)


def _segment_pattern(segment: str) -> str:
    if segment in ("", "index"):
        return segment
    if _NUMBERS.fullmatch(segment):
        return "9"
    if numbered := _NUMBERED.fullmatch(segment):
        return f"{numbered[1]}9"
    if segment.count("-") + segment.count("_") >= 2 or segment.count("%") > 18:
        return "*-*"
    return "*" if segment.replace("-", "").replace("_", "").isalpha() or "%" in segment else "x9"
