"""Decides which story a page belongs to. When in doubt a page is a story of its own:
a double can be merged later, but a story that was merged into another is lost."""

import re
from typing import NamedTuple

from newscrawl.discovery.links import Found
from newscrawl.discovery.pagers import PagerLink, Turn, listing_key
from newscrawl.records import Kind
from newscrawl.scope.classify import link_kind
from newscrawl.scope.paging import Paged, split_page
from newscrawl.scope.shapes import shape_of
from newscrawl.scope.urls import identity, path_of
from newscrawl.scope.whitelist import Scope

MAX_PARTS = 50

_DATES = re.compile(r"(?<!\d)(?:19|20)\d\d(?:[/_-]?[01]\d(?:[/_-]?[0-3]\d)?|/\d\d?/\d\d?)(?!\d)")
_NUMBER = re.compile(r"(?<![%\d])\d+")
_EXTENSION = re.compile(r"\.(?:s?html?|php|aspx?|jsp|amp)\b")
_EDITION = re.compile(r"(?<![a-z0-9])(?:amp|print|mobile|index|rss)(?![a-z0-9])")
_SEPARATORS = re.compile(r"[-_.,]+")


class Place(NamedTuple):
    story_url: str
    part: int
    parts: list[str]  # the story's other parts, as far as this page names them


def place_of(url: str, found: Found, scope: Scope) -> Place:
    first, part, parts = _among_parts(url, found.pager) or Place(url, 1, [])
    canonical = found.canonical
    if canonical and canonical != url:
        if part == 1 and (part := _part_by_canonical(url, canonical)) > 1:
            return Place(canonical, part, [canonical])
        if parts and (paged := split_page(canonical)) and paged.number in (part, part - 1):
            canonical = paged.first if _is_story(paged.first) else canonical
        if _is_trusted(canonical, first, scope):
            first = canonical
    return Place(first, part, parts)


def _is_story(url: str) -> bool:
    return link_kind(url, "", "normal") is Kind.ARTICLE


def _among_parts(url: str, pager: list[PagerLink]) -> Place | None:
    """The page's place in a multi-page story, if its pager proves that there is one."""
    if not pager:
        return None
    own = split_page(url)
    if own and own.number <= MAX_PARTS and (place := _place_under(own, url, pager)):
        return place
    return _place_under(Paged(url, 0, False), url, pager)


def _place_under(own: Paged, url: str, pager: list[PagerLink]) -> Place | None:
    """Read the page as number `own.number` of `own.first`; 0 stands for the plain address."""
    key = listing_key(own.first)
    numbers: dict[str, int] = {}
    shift = 0  # 1 where the second part is `_1`
    plain = None
    proven = False
    for link in pager:
        if link.url == url:
            continue
        if listing_key(link.url) == key:
            plain = link.url
            if link.label in (1, Turn.PREVIOUS_PAGE) or own.explicit:
                proven, numbers[link.url] = True, 0
                shift |= own.number == 1 and link.label in (1, Turn.PREVIOUS_PAGE)
            continue
        paged = split_page(link.url)
        if not paged or paged.number > MAX_PARTS or listing_key(paged.first) != key:
            continue
        turns = link.label in (Turn.NEXT_PAGE, Turn.PREVIOUS_PAGE)
        if paged.explicit or turns or link.label in (paged.number, paged.number + 1):
            proven, numbers[link.url] = True, paged.number
            shift |= link.label == paged.number + 1
            shift |= (own.number, paged.number, link.label) == (0, 1, Turn.NEXT_PAGE)
    if not proven or not (own.first == url or own.explicit or _is_story(own.first)):
        return None
    part = max(own.number + shift, 1)
    parts = [page for page in sorted(numbers, key=numbers.__getitem__) if page != url]
    parts = [page for page in parts if max(numbers[page] + shift, 1) != part]
    first = plain or own.first
    if not own.explicit and not plain and own.first != url:  # the site may number its first part
        numbered = (page for page, number in numbers.items() if number + shift == 1)
        first = url if part == 1 else next(numbered, first)
    if part > 1 and not any(numbers[page] + shift <= 1 for page in parts):
        parts.insert(0, first)
    return Place(first, part, parts) if parts else None


def _part_by_canonical(url: str, canonical: str) -> int:
    """A page that names its own address without the page number is a later part, not a copy."""
    own = split_page(url)
    if not own or not 1 < own.number <= MAX_PARTS or not _is_story(canonical):
        return 1
    slug_twin = not own.explicit and f"-{own.number}" in url[-10:]  # `-2` ends a second story too
    return own.number if not slug_twin and listing_key(own.first) == listing_key(canonical) else 1


def _is_trusted(canonical: str, url: str, scope: Scope) -> bool:
    if scope.refusal(canonical, Kind.ARTICLE):
        return False
    own, other = path_of(url).lower(), path_of(canonical).lower()
    if identity(canonical) == identity(url) or _plain(own) == _plain(other):
        return True
    if not _is_story(canonical):
        return False
    if not _ids_in_query(own) <= _numbers(other) and other.startswith(own.partition("?")[0]):
        return False  # the script without the id that chose the story
    numbers, other_numbers = _numbers(own), _numbers(other)
    if _plain(own).startswith(_plain(other)):  # an ancestor, or the page without its query
        return "?" in own or _is_slug_after_id(own, other)
    if numbers and other_numbers:
        return (
            max(numbers, key=_weight) in other_numbers
            and (shape_of(url) != shape_of(canonical) or numbers == other_numbers)
            and (len(max(numbers, key=_weight)) > 2 or _slug(own) == _slug(other) or _by_id(own))
        )
    if _slug(own) and _slug(own) == _slug(other):
        return _DATES.findall(own) == _DATES.findall(other) or shape_of(url) != shape_of(canonical)
    return shape_of(url).split("/")[2:] != shape_of(canonical).split("/")[2:] and not (
        _slug(own) and _slug(other)
    )


def _plain(path: str) -> str:
    """The path without what tells a print, AMP or mobile edition from the page itself."""
    return "/".join(re.findall(r"[^/._?&=-]+", _EDITION.sub("", _EXTENSION.sub("", path)))) + "/"


def _numbers(path: str) -> set[str]:
    return set(_NUMBER.findall(_DATES.sub("/", re.sub(r"%..", "", path))))


def _weight(number: str) -> tuple[int, str]:
    return len(number), number


def _ids_in_query(path: str) -> set[str]:
    return set(re.findall(r"[?&](?:\w*id|p|no|article|story)=([^&]+)", path))


def _by_id(path: str) -> bool:
    return re.search(r"[/=]\d+(?:[/.&]|$)", _DATES.sub("/", path)) is not None


def _is_slug_after_id(path: str, ancestor: str) -> bool:
    return _by_id(ancestor) and _numbers(path) == _numbers(ancestor)


def _slug(path: str) -> str:
    """The longest segment of several words."""
    segments = _EXTENSION.sub("", path.partition("?")[0]).split("/")
    slugs = ["-".join(_SEPARATORS.split(segment)) for segment in segments]
    wordy = [slug for slug in slugs if "-" in slug and not slug.replace("-", "").isdigit()]
    return max(wordy, key=len, default="")
