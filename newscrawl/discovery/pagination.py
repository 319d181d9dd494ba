"""Recognises the links of a pager, and among them the one that continues a listing."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from newscrawl.records import Kind
from newscrawl.text import word_lists
from newscrawl.urls.classify import link_kind
from newscrawl.urls.clean import host_of, identity, path_of
from newscrawl.urls.patterns import Paged, split_page


class Direction(Enum):
    NEXT_PAGE = auto()  # says that it is about pages
    NEXT = auto()  # may as well lead to the next story or month
    PREVIOUS_PAGE = auto()
    PREVIOUS = auto()
    LAST = auto()
    UNLABELLED = auto()  # only its address says "page"


class PagerLink(NamedTuple):
    url: str
    label: int | Direction  # the page number that it shows, or where it points


class Pager(NamedTuple):
    """What a pager says about the listing or the story that it stands in."""

    following: str | None
    further: set[str]  # reached anyway by going from page to page
    numbered: set[str]


_ARROWS = " <>«»‹›⟨⟩〈〉←→⟵⟶▶►◀◄.…[]()|-"
_WORDS = word_lists(__file__)
_DIRECTIONS = [f"(?P<{name}>{words})" for name, words in _WORDS["directions"].items()]
_LABELS = re.compile("|".join([_WORDS["numbered"], *_DIRECTIONS]), re.VERBOSE)
_NEIGHBOUR = re.compile(r"story|article|post\b|month|week|day\b|篇|[^ -~]{8}", re.IGNORECASE)
_CALENDAR = re.compile(
    r"calend|kalend|[?&](?:date|day|week|month|year|ym)=|/(?:19|20)\d\d(?:[/-]?\d\d?){0,2}/?$"
)
_INDEX_NAME = re.compile(r"(?:/(?:index|default|list))?(?:\.(?:s?html?|php|aspx?))?/?$")
_COUNTS = re.compile(r"\d(?:/|\.[a-z]{3,5})?$|\?")
_FORWARD = (Direction.NEXT_PAGE, Direction.NEXT)


def label_by_text(anchor: str) -> int | Direction | None:
    """What a link with this text would mean in a pager."""
    if len(anchor) <= 32:
        text = anchor.strip(_ARROWS).lower()
        if found := _LABELS.fullmatch(text):
            return int(found["number"]) if found["number"] else Direction[str(found.lastgroup)]
        if not text and anchor.endswith((">", "»", "›", "⟩", "〉", "→")):
            return Direction.NEXT
    return None


def label_by_rel(rel: str, anchor: str) -> Direction | None:
    # Blogs mark the neighbouring story with `rel` too.
    if anchor.count(" ") > 3 or _NEIGHBOUR.search(anchor):
        return None
    return Direction.NEXT if "next" in rel else Direction.PREVIOUS if "prev" in rel else None


def label_by_address(url: str) -> Direction | None:
    paged = split_page(url) if "pag" in url else None
    return Direction.UNLABELLED if paged and paged.explicit else None


@lru_cache(maxsize=4096)
def listing_key(url: str) -> str:
    """Equal for the spellings of one listing's first page."""
    location, _, query = identity(url).partition("?")
    name = _INDEX_NAME.search(location, max(len(location) - 15, 0))
    return f"{location[: name.start()] if name else location}?{'&'.join(sorted(query.split('&')))}"


def read_pager(url: str, pager: Sequence[PagerLink]) -> Pager:
    own = split_page(url)
    # A number at the end of this page's address need not be a page number.
    readings = [(own.first, own.number), (url, 0)] if own else [(url, 0)]
    numbered = [(link, paged) for link in pager if (paged := split_page(link.url))]
    for first, number in readings if numbered else ():
        key = listing_key(first)
        series = {
            link.url: paged.number
            for link, paged in numbered
            if listing_key(paged.first) == key and _is_a_page(link, paged, number)
        }
        shows_first = {link.url for link in pager if link.label == 1}
        later = [page for page in series if series[page] > number and page not in shows_first]
        following = min(later, key=series.__getitem__, default=None)
        if following and series[following] <= max(number, 1) + 1:
            further = {page for page in later if series[page] > series[following]}
            return Pager(following, further, set(series))
        if series:
            return Pager(_next_by_label(url, pager), set(), set(series))
    return Pager(_next_by_label(url, pager), set(), set())


def _is_a_page(link: PagerLink, paged: Paged, own_number: int) -> bool:
    """Without the word "page" in the address, 18 may be the story or the day after 17."""
    if paged.explicit:
        return True
    if _CALENDAR.search(link.url):
        return False
    if link.label is Direction.NEXT and not own_number:
        return not paged.hyphenated
    if link.label is Direction.NEXT:
        return link_kind(link.url, "", "normal") is Kind.HUB
    return link.label in (paged.number, paged.number + 1, Direction.NEXT_PAGE, Direction.LAST)


def _next_by_label(url: str, pager: Sequence[PagerLink]) -> str | None:
    """Pagers that count by offset, by cursor or backwards leave only their wording to go by."""
    path = url.partition("?")[0]
    for link in pager:
        if link.label not in _FORWARD or link.url == url or host_of(link.url) != host_of(url):
            continue
        if _CALENDAR.search(link.url) and not (
            link.label is Direction.NEXT_PAGE and "?" in link.url
        ):
            continue
        kind = link_kind(link.url, "", "normal")
        is_hub = kind is Kind.HUB
        if is_hub and link.url.partition("?")[0] == path:
            return link.url
        if not _COUNTS.search(path_of(link.url)) or link_kind(url, "", "strict") is not Kind.HUB:
            continue
        is_beside = link.url.rstrip("/").rpartition("/")[0] == path.rstrip("/").rpartition("/")[0]
        if link.label is Direction.NEXT_PAGE and kind is not Kind.OTHER:
            return link.url
        if is_hub and is_beside and _COUNTS.search(path_of(url)):
            return link.url
    return None
