"""Decides which story a page belongs to. When in doubt a page is a story of its own:
a duplicate can be merged later, but a story that was merged into another is lost."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from newscrawl.discovery.links import FoundLinks
from newscrawl.discovery.pagination import Direction, PagerLink, listing_key
from newscrawl.records import Kind
from newscrawl.sites.scope import Scope
from newscrawl.urls.canonical import names_same_story
from newscrawl.urls.classify import link_kind
from newscrawl.urls.patterns import Paged, split_page

MAX_PARTS = 50

_DISTINCTIVE = re.compile(r"(?:(?:-[^\d/-]+){2}|(?<!\d)(?!(?:19|20)\d+\b)\d{4,})(?:/|\.\w+)?$")
_LIVE = re.compile(r"/live/.|live-?(?:blog|ticker|updates)|newsblog|/(?:en-)?directo?/.")
_BARE_SCRIPT = re.compile(r"//[^/]+/(?:[^?]*\.(?:php|aspx?|jsp|cgi))?$")


class StoryPart(NamedTuple):
    story_url: str
    part: int
    parts: dict[int, str]  # the story's other parts, as far as this page names them
    canonical: str | None = None  # a plausible claim to another address, yet to be checked


class _Page(NamedTuple):
    url: str
    number: int  # as in the address; 0 where it has none
    label: int | Direction


def story_part(
    url: str, found: FoundLinks, scope: Scope, part_of: tuple[str, int] | None = None
) -> StoryPart:
    """`part_of` is what the link to it said: a story's last part may have no pager."""
    own_part = _among_parts(url, found.pager) or StoryPart(*(part_of or (url, 1)), {})
    if (
        not own_part.parts
        and own_part.part < MAX_PARTS
        and (older := _older_entries(url, found, part_of))
    ):
        own_part.parts[own_part.part + 1] = older
    canonical = found.canonical
    if not canonical or canonical == url or scope.refusal(canonical, Kind.ARTICLE):
        return own_part
    if link_kind(canonical, "", "normal") is Kind.OTHER:  # such as the last page of its comments
        return own_part
    if not own_part.parts and (part := _part_by_canonical(url, canonical)) > 1:
        return StoryPart(canonical, part, {1: canonical})
    paged = split_page(canonical) if own_part.part > 1 else None
    if paged and paged.number in (own_part.part, own_part.part - 1) and _is_story(paged.first):
        canonical = paged.first  # each part names itself
    if canonical != own_part.story_url and names_same_story(canonical, own_part.story_url):
        return own_part._replace(canonical=canonical)
    return own_part


def _older_entries(url: str, found: FoundLinks, part_of: tuple[str, int] | None) -> str | None:
    """A live blog may page by a cursor: its own address with a query that counts nothing."""
    location, _, query = url.partition("?")
    if not (found.pager and (found.is_live_blog or _LIVE.search(location))):
        return None
    if query and not part_of and found.canonical not in (None, url):
        return None  # a link to one of its entries has led here
    for direction in (Direction.NEXT_PAGE, Direction.NEXT):
        for link in found.pager:
            if link.label is direction and link.url != url and link.url.startswith(f"{location}?"):
                return link.url
    return None


def _is_story(url: str) -> bool:
    return link_kind(url, "", "normal") is Kind.ARTICLE


def _is_distinctive(url: str) -> bool:
    """Whether a slug or an id names one story, where a date or a short number may name many."""
    return _DISTINCTIVE.search(url) is not None and _is_story(url)


def _among_parts(url: str, pager: list[PagerLink]) -> StoryPart | None:
    """The page's own_part in a multi-page story, if its pager proves that there is one."""
    if not pager:
        return None
    own = split_page(url)
    if own and own.explicit and _BARE_SCRIPT.search(own.first):
        return None  # index.php?page=17 is a page by its id
    if _BARE_SCRIPT.search(own.first if own else url):
        return own and _part_under(Paged(url, 0, False), url, pager)  # and so is ?p=17
    if own and own.number <= MAX_PARTS and (own_part := _part_under(own, url, pager)):
        return own_part
    return _part_under(Paged(url, 0, False), url, pager)


def _part_under(own: Paged, url: str, pager: list[PagerLink]) -> StoryPart | None:
    """Read the page as number `own.number` of `own.first`; 0 stands for the plain address."""
    series = [page for page in _series(own, pager) if page.url != url]
    plain = next((page for page in series if not page.number), None)
    # /news/17 is a story beside /news/18, not the seventeenth part of /news/.
    has_parts = own.first == url or own.explicit or _is_story(own.first)
    is_named = "." in url.rpartition("/")[2] or "-" in own.first.rstrip("/").rpartition("/")[2]
    if not has_parts and not (plain and plain.label == 1 and is_named):
        return None
    shift = int(any(_counts_from_zero(own.number, page) for page in series))
    if any(page.number and page.label == page.number for page in series):
        shift = 0
    part = max(own.number + shift, 1)
    parts = {max(page.number + shift, 1): page.url for page in series}
    parts.pop(part, None)
    if not parts:
        return None
    if plain or own.explicit or own.first == url:
        first = plain.url if plain and part > 1 else own.first
    else:  # the site may number its first part too
        first = url if part == 1 else parts.get(1, own.first)
    if part > 1:
        parts[1] = first
    return StoryPart(first, part, dict(sorted(parts.items())))


def _series(own: Paged, pager: list[PagerLink]) -> Iterator[_Page]:
    """The pager's links whose address and label agree that they are parts of this story."""
    key = listing_key(own.first)
    for url, label in pager:
        if listing_key(url) == key:
            steps = label is Direction.PREVIOUS and own.number == 2 and not own.hyphenated
            if (
                own.explicit
                or label in (1, Direction.PREVIOUS_PAGE)
                or (steps and _is_distinctive(url))
            ):
                yield _Page(url, 0, label)
        elif (paged := split_page(url)) and listing_key(paged.first) == key:
            number = paged.number
            agrees = label in (number, number + 1, Direction.NEXT_PAGE, Direction.PREVIOUS_PAGE)
            # A mere "next" needs more: a second story with the same headline ends in -2.
            steps = isinstance(label, Direction) and abs(number - max(own.number, 1)) == 1
            steps = steps and not paged.hyphenated and _is_distinctive(own.first)
            if number <= MAX_PARTS and (paged.explicit or agrees or steps):
                yield _Page(url, number, label)


def _counts_from_zero(own_number: int, page: _Page) -> bool:
    """Some systems call the second part `_1`."""
    if page.number and page.label == page.number + 1:
        return True
    turns = (own_number, page.number, page.label)
    return turns in ((0, 1, Direction.NEXT_PAGE), (1, 0, Direction.PREVIOUS_PAGE), (1, 0, 1))


def _part_by_canonical(url: str, canonical: str) -> int:
    """A page that names its own address without the page number is a later part, not a copy."""
    own = split_page(url)
    if not own or not 1 < own.number <= MAX_PARTS or not _is_story(canonical):
        return 1
    if own.hyphenated or listing_key(own.first) != listing_key(canonical):
        return 1
    return own.number
