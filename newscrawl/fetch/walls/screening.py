"""The quick look that every page gets, so that few need to be parsed."""

import re
import sys
from functools import lru_cache
from html import unescape

from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.walls.phrases import normalise, phrase_book

_SMALL_PAGE = 40_000
_LONGEST_HEADING = 1500  # bytes of markup

_SEPARATOR = re.compile(r"\s[-–—·•»/]\s|::|[|｜_]|(?<=[^\x00-\u2e7f])-")
_TAG = re.compile(r"<[^<>]*>")


def may_be_wall(page: PageSource) -> bool:
    """Goes by the title and the first heading, and by the text of a thin page."""
    if names_a_wall(_inner_text(page, b"title")):
        return True
    is_large = len(page.whole) > _SMALL_PAGE
    if is_large and _has(page, b'article"', b"article:published", before=_SMALL_PAGE):
        return False
    heading = _inner_text(page, b"h1")
    if names_a_wall(heading):
        return True
    if heading and is_large:
        return False
    paragraphs = page.count(b"</p>")
    if paragraphs >= 12 or (paragraphs >= 3 and heading and _has_date_markup(page)):
        return False
    # Under a heading that gives nothing away, only a consent page goes on at such length.
    if paragraphs >= 6 and heading and not _has(page, b"ookie", b"aptcha"):
        return False
    if is_large:
        return page.count(b"<a ") < 50
    if paragraphs < 3 or _has(page, b"aptcha", b"turnstile"):
        return True
    text = unescape(_TAG.sub(" ", page.text()))
    return phrase_book().says.find(normalise(text)) is not None


@lru_cache(maxsize=64)  # a page's heading often repeats its title
def _is_walls_heading(text: str) -> bool:
    return phrase_book().wall_titled(normalise(text)) is not None


def names_a_wall(heading: str) -> bool:
    return any(_is_walls_heading(part.strip()) for part in title_parts(heading))


def _has(page: PageSource, *marks: bytes, before: int = sys.maxsize) -> bool:
    return any(page.find_in_whole(mark, 0, before) >= 0 for mark in marks)


def _has_date_markup(page: PageSource) -> bool:
    under_heading = page.find(b"<time", page.find(b"<h1")) >= 0  # one above is the masthead's
    return under_heading or _has(page, b"published_time", b"datePublished")


def _inner_text(page: PageSource, name: bytes) -> str:
    """Of the first element of this name."""
    if (opening := page.find(b"<" + name)) < 0:
        return ""
    start = page.find(b">", opening) + 1
    end = page.find(b"</" + name, start, start + _LONGEST_HEADING)
    markup = page.text(start, end if end >= 0 else start + _LONGEST_HEADING)
    return unescape(_TAG.sub(" ", markup)).strip()


def title_parts(heading: str) -> list[str]:
    """A title without the site's name, and that name."""
    return _SEPARATOR.split(heading[:300])
