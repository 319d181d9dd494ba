"""The quick look that every page gets, so that few need to be parsed."""

import re
from functools import lru_cache
from html import unescape

from newscrawl.fetch.walls.phrases import normalise, phrase_book

_SMALL_PAGE = 40_000

_SEPARATOR = re.compile(r"\s[-–—·•»/]\s|::|[|｜_]|(?<=[^\x00-\u2e7f])-")
_TAG = re.compile(r"<[^<>]*>")
_TITLE = re.compile(r"<(?:title|TITLE)[^<>]*>([^<]{0,300})")
_HEADING = re.compile(r"<h1[^<>]*>(.{0,1000})", re.S)
_ARTICLE_TYPE = re.compile(r'article(?:"|:published)')


def may_be_wall(html: str) -> bool:
    """Goes by the title and the first heading, and by the text of a thin page."""
    if names_a_wall(_inner_text(html, _TITLE)):
        return True
    if len(html) > _SMALL_PAGE and _ARTICLE_TYPE.search(html, 0, _SMALL_PAGE):
        return False  # which spares the long search for the heading
    heading = _inner_text(html, _HEADING)
    if names_a_wall(heading):
        return True
    if heading and len(html) > _SMALL_PAGE:
        return False
    paragraphs = html.count("</p>")
    if paragraphs >= 12 or (paragraphs >= 3 and heading and _has_date_markup(html)):
        return False
    # Under a heading that gives nothing away, only a consent page goes on at such length.
    if paragraphs >= 6 and heading and "ookie" not in html and "aptcha" not in html:
        return False
    if len(html) > _SMALL_PAGE:
        return html.count("<a ") < 50
    return (
        paragraphs < 3
        or "aptcha" in html
        or "turnstile" in html
        or phrase_book().says.find(normalise(unescape(_TAG.sub(" ", html)))) is not None
    )


@lru_cache(maxsize=64)  # a page's heading often repeats its title
def _is_walls_heading(text: str) -> bool:
    return phrase_book().wall_titled(normalise(text)) is not None


def names_a_wall(heading: str) -> bool:
    return any(_is_walls_heading(part.strip()) for part in title_parts(heading))


def _has_date_markup(html: str) -> bool:
    under_heading = html.find("<time", html.find("<h1")) >= 0  # one above is the masthead's
    return under_heading or "published_time" in html or "datePublished" in html


def _inner_text(html: str, element: re.Pattern[str]) -> str:
    found = element.search(html)
    return unescape(_TAG.sub(" ", found[1].partition("</h1")[0])).strip() if found else ""


def title_parts(heading: str) -> list[str]:
    """A title without the site's name, and that name."""
    return _SEPARATOR.split(heading[:300])
