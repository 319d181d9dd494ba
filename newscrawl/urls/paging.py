"""Reads and sets the page number of an address."""

import re
from functools import lru_cache
from typing import NamedTuple

_WORDS = "page|paged|pagina|pagine|seite|strona|sayfa|halaman|stranica|sida|side|pg"
_IN_QUERY = re.compile(
    rf"(?<=[?&])(?:{_WORDS}|pn|page_?(?:no|num|number|index)|(?:cur|current)_?page|pagen_\d)"
    r"=(\d{1,6})(?:&|$)",
    re.IGNORECASE,
)
_IN_PATH = re.compile(
    rf"(?:/(?:{_WORDS})[/_-]?|[_,-](?:{_WORDS})[_-]?)(\d{{1,6}})(?=(?:/|\.[a-z]{{3,5}})?(?:\?|$))",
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
