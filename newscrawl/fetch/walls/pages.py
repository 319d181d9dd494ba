"""Decides whether a page is a wall.

Words alone prove nothing: stories quote walls, and carry cookie banners and comment captchas. A
page is a wall where it speaks like one and has no story of its own to tell.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from html import unescape

from newscrawl.fetch.walls.outline import Outline, outline_of
from newscrawl.fetch.walls.phrases import WALLS, normalise, phrase_book, weight

# Amounts of text, by phrases.weight.
_SENTENCE = 40
_BRIEF = 120
_STORY = 400
_LONGEST_WALL = 6000

_SMALL_PAGE = 40_000
_HUB_LINKS = 5

_SEPARATOR = re.compile(r"\s[-–—·•»/]\s|::|[|｜_]|(?<=[^\x00-\u2e7f])-")
_TAG = re.compile(r"<[^<>]*>")
_QUOTED = re.compile(
    r'"[^"]{1,300}"|[“„«「『‘][^“”„«»「」『』]{1,300}[”“»」』’]|(?<!\w)\'[^"]{1,200}?\'(?!\w)'
)
_DATE = re.compile(r"\b(?:19|20)\d\d(?:[-/.年]\d|\b(?<=\D\d{4}))")
_CHALLENGE_CODE = re.compile(
    r"_cf_chl_opt|cf-browser-verification|captcha-delivery\.com|px-captcha|Incapsula_Resource\?[CS]W"
    r"|awsWafCookieDomainList|sucuri_cloudproxy_js|/\.well-known/ddos-guard|anubis_challenge"
    r"|acw_sc__v2|__jsl_clearance|bm-verify"
)


def wall_in(html: str, named_by_url: str = "") -> str | None:
    """The name of the wall that the page is, `missing` for a "not found" page, or None.

    `named_by_url` is the normalised path that was asked for: a page with its own address for a
    heading is about that, like a tag page on cookies.
    """
    outline = outline_of(html)
    prose = _Prose.of(outline)
    if prose.total > _LONGEST_WALL and prose.narrative > _STORY:
        return None
    book = phrase_book()
    headings = [normalise(part) for text in outline.headings[:5] for part in _parts(text)]
    titles = [normalise(part) for part in _parts(outline.title)]
    announced = [
        wall
        for heading in (*headings, *titles)
        if (wall := book.wall_titled(heading)) and f" {heading} " not in f" {named_by_url} "
    ]
    headline = any(_is_headline(text) and not book.wall_titled(text) for text in headings)
    if announced:
        return _judge_announced(announced[0], outline, prose, headline)
    if wall := _judge_unannounced(outline, prose, headline):
        return wall
    bare = prose.other < _BRIEF and not headline and outline.story_links < _HUB_LINKS
    return "challenge" if bare and _CHALLENGE_CODE.search(html, 0, _SMALL_PAGE * 4) else None


@dataclass(slots=True)
class _Prose:
    """A page's text by its voice."""

    said: Counter[str] = field(default_factory=Counter)  # holds a wall's phrase
    small_print: int = 0  # speaks to the reader about cookies, browsers and the like
    personal: int = 0  # speaks to the reader about something else
    narrative: int = 0
    dated: bool = False  # a dateline comes before the text

    @classmethod
    def of(cls, outline: Outline) -> "_Prose":
        book = phrase_book()
        prose = cls()
        for block in outline.blocks:
            size = weight(block)
            text = normalise(_QUOTED.sub(" ", block[:2000]))
            hit = book.says.find(text)
            if hit and not (hit.wall == "region" and "video" in text):
                prose.said[hit.wall] += size
            elif size < 2 * _SENTENCE and not prose.total and _DATE.search(block):
                prose.dated = "©" not in block
            elif size < _SENTENCE:
                continue
            elif not book.personal.find(text):
                prose.narrative += size
            elif book.topics.find(text):
                prose.small_print += size
            else:
                prose.personal += size
            if prose.narrative > _LONGEST_WALL:
                break
        return prose

    @property
    def other(self) -> int:
        return self.personal + self.narrative

    @property
    def total(self) -> int:
        return self.said.total() + self.small_print + self.other


def _judge_announced(wall: str, outline: Outline, prose: _Prose, headline: bool) -> str | None:
    """A heading names a wall. It may also be a story's headline, or that of a banner over one."""
    signed = outline.published or outline.byline or prose.dated
    if signed and prose.narrative >= (_SENTENCE if outline.byline or headline else _BRIEF):
        return None
    if signed and prose.other >= _STORY:
        return None
    voice = prose.total - prose.narrative
    if (
        headline
        and (prose.other >= _BRIEF or outline.story_links >= _HUB_LINKS)
        and (wall == "consent" or prose.narrative > voice)
    ):
        return None
    if prose.narrative >= max(_STORY if prose.said[wall] else 2 * _BRIEF, voice):
        return None
    if wall in ("consent", "login") and outline.story_links >= 4 * _HUB_LINKS:
        return None  # a dialogue over a front page
    if wall == "login":
        return wall if outline.password or prose.said[wall] or not prose.other else None
    if wall == "consent":
        return wall if prose.said[wall] or prose.small_print or not prose.other else None
    if wall == "challenge" and (outline.captcha or prose.said["captcha"]):
        return "captcha"
    return wall


def _judge_unannounced(outline: Outline, prose: _Prose, headline: bool) -> str | None:
    """No heading names a wall, so there must be next to nothing else on the page."""
    if outline.story_links >= _HUB_LINKS:
        return None
    signed = outline.published or outline.byline or prose.dated
    voice = prose.said.total() + prose.small_print
    if signed or headline:
        if prose.narrative >= _SENTENCE or prose.personal >= (_SENTENCE if signed else _STORY):
            return None
    elif prose.narrative > min(voice, _STORY) + _SENTENCE:
        return None
    for wall in WALLS:
        if not prose.said[wall]:
            continue
        if wall == "captcha" and outline.other_form:
            continue
        # Under a headline of its own, these are a banner and a paywall.
        if wall == "consent" and (signed or prose.said[wall] + prose.small_print < _STORY):
            continue
        if wall == "login" and (signed or headline or prose.other >= _SENTENCE):
            continue
        return wall
    lone_widget = outline.captcha and not (outline.other_form or outline.password)
    return "captcha" if lone_widget and not signed and prose.narrative < _BRIEF else None


def may_be_wall(html: str) -> bool:
    """The quick look that every page gets: its title and first heading, and a thin page's text."""
    book = phrase_book()
    heading = _inner_text(html, "<h1", "</h1")
    for text in (_inner_text(html, "<title", "</title"), heading):
        if any(book.wall_titled(normalise(part)) for part in _parts(text)):
            return True
    if heading and len(html) > _SMALL_PAGE:
        return False
    paragraphs = html.count("</p>")
    if paragraphs >= 12 or (paragraphs >= 3 and heading and _has_date_markup(html)):
        return False
    if len(html) > _SMALL_PAGE:
        return html.count("<a ") < 50
    return (
        "aptcha" in html
        or "turnstile" in html
        or book.says.find(normalise(unescape(_TAG.sub(" ", html)))) is not None
        or paragraphs < 3
    )


def _has_date_markup(html: str) -> bool:
    return "<time" in html or "published_time" in html or "datePublished" in html


def _inner_text(html: str, opening: str, closing: str) -> str:
    start = html.find(opening)
    if start < 0:
        return ""
    end = html.find(closing, start, start + 1000)
    return unescape(_TAG.sub(" ", html[start:end])).strip() if end > 0 else ""


def _parts(heading: str) -> list[str]:
    """A title without the site's name, and that name."""
    return _SEPARATOR.split(heading[:300])


def _is_headline(text: str) -> bool:
    """Longer than a site's name."""
    return text.count(" ") >= 3 or weight(text) >= 28
