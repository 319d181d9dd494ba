"""The quick look that every page gets, so that few need to be parsed."""

import re
import sys
from functools import lru_cache
from html import unescape
from itertools import takewhile

from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.blocks.outline import (
    BANNER,
    SENTENCE,
    Voice,
    addresses_reader,
    is_dateline,
    outline_of,
    read_prose,
)
from newscrawl.fetch.blocks.phrases import WALLS, normalise, phrase_book, weight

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


# Decides whether a page is a wall.
#
# Words alone prove nothing: stories quote walls, and carry cookie banners and comment captchas. A
# page is a wall where it speaks like one and has no story of its own to tell.


_BRIEF = 3 * SENTENCE
_STORY = 10 * SENTENCE

_HUB_LINKS = 5

_SENTENCE_END = re.compile(r"(?<!\.)[.。।؟?!][\"”»’」]?$")
_CHALLENGE_CODE = re.compile(
    r"_cf_chl_opt|cf-browser-verification|captcha-delivery\.com|px-captcha|Incapsula_Resource\?[CS]W"
    r"|awsWafCookieDomainList|sucuri_cloudproxy_js|/\.well-known/ddos-guard|anubis_challenge"
    r"|acw_sc__v2|__jsl_clearance|bm-verify"
)


def wall_in(html: str, named_by_url: str, *, refused: bool, listed: bool) -> str | None:
    """The name of the wall that the page is, `missing` for a "not found" page, or None.

    `named_by_url` is the normalised path that was asked for: a page with its own address for a
    heading is about that, like a tag page on cookies. `refused` says that it came with an error
    status, so that it needs less proof. `listed` says that a feed gives it as a story.
    """
    page = _Evidence(html)
    if refused and (wall := page.spoken()):
        return wall
    if not refused and page.is_dated_brief(listed=listed):
        return None
    announced = page.announced(named_by_url)
    return page.confirmed(announced) if announced else page.unannounced()


class _Evidence:
    def __init__(self, html: str) -> None:
        self._html = html
        self._outline = outline = outline_of(html)
        self._prose = prose = read_prose(outline.blocks, min(outline.leads, default=0))
        self._signed = outline.published or outline.byline or prose.dated
        self._is_hub = outline.story_links >= _HUB_LINKS
        own = self._sort_headings()
        self._has_headline = any(_is_headline(heading) for heading, _ in own)
        # The voices in which the page goes on under those headings that name no wall.
        self._leads = {self._lead_at(lead) for _, lead in own}

    def _sort_headings(self) -> list[tuple[str, int]]:
        """Returns the page's own headings. One that holds a wall's words counts as its speech."""
        own = []
        for heading, lead in zip(self._outline.headings[:5], self._outline.leads, strict=False):
            if names_a_wall(heading):
                continue
            hit = None if self._signed else phrase_book().says.find(normalise(heading))
            if hit and hit.wall not in ("consent", "login"):
                self._prose.said[hit.wall] += weight(heading)
                self._prose.amount[Voice.WALL] += weight(heading)
            else:
                own.append((normalise(heading), lead))
        return own

    def spoken(self) -> str | None:
        """The wall whose words are on the page, of those that no ordinary page has a banner for."""
        if self._prose.reported > 2 * _STORY or self._outline.other_form:
            return None
        return next((w for w in ("captcha", "challenge", "region") if self._prose.said[w]), None)

    def is_dated_brief(self, *, listed: bool) -> bool:
        """Whether a date and a few words of its own make it a story, whatever its heading says.

        Error pages carry dates too, so each sign of one needs a second sign, or more text.
        """
        outline, prose = self._outline, self._prose
        if (outline.captcha and not outline.other_form) or _CHALLENGE_CODE.search(self._html):
            return False
        opening = self._opening()
        sentences = [block for block, _ in opening if _SENTENCE_END.search(block)]
        length = sum(map(weight, sentences))
        reports = length >= 2 * SENTENCE and not any(map(addresses_reader, sentences))
        signs = sum((outline.byline, prose.dated, outline.published, listed))
        if any(voice in (Voice.WALL, Voice.SMALL_PRINT) for _, voice in opening):
            return listed and signs > 2 and reports
        if prose.said.keys() - {"consent"} or outline.password:
            return False
        if prose.dated and outline.byline and sentences:
            return signs > 2 or length >= 2 * SENTENCE
        if prose.dated and listed and length >= 2 * SENTENCE and not self._is_hub:
            return True
        return listed and signs > 1 and reports

    def announced(self, named_by_url: str) -> str | None:
        """The wall that a heading or the title names."""
        outline = self._outline
        for text in (*(outline.headings[:5] or [outline.subheading]), outline.title):
            for heading in map(normalise, title_parts(text)):
                wall = phrase_book().wall_titled(heading)
                if wall and f" {heading} " not in f" {named_by_url} ":
                    return wall
        return None

    def confirmed(self, wall: str) -> str | None:
        """A wall's heading may also be a story's headline, or that of a banner over a page."""
        outline, prose = self._outline, self._prose
        if self._tells_a_story(wall):
            return None
        if wall == "missing":
            return wall
        challenged = outline.captcha or prose.said["captcha"]
        if wall in ("consent", "login"):
            if self._is_hub and (self._leads or outline.story_links >= 4 * _HUB_LINKS):
                return None
            if wall == "consent" and self._leads & {Voice.NARRATIVE, Voice.PERSONAL}:
                return None
            titled = outline.headings or phrase_book().wall_titled(normalise(outline.title))
            if wall == "consent" and not titled and prose.wall_like < 2 * _BRIEF:
                return None  # a banner over a page that scripts will fill
            spoken = prose.wall_like or (wall == "login" and outline.password)
            return wall if spoken or not (self._is_hub or prose.reported) else None
        if self._is_hub and not (challenged or prose.said[wall] or prose.said["challenge"]):
            return None
        return "captcha" if wall == "challenge" and challenged else wall

    def unannounced(self) -> str | None:
        """No heading names a wall, so there must be next to nothing else on the page."""
        outline, prose = self._outline, self._prose
        if self._is_hub or (self._signed and prose.wall_like > 2 * _BRIEF):
            return None
        if self._is_about_consent():
            return "consent"
        if outline.captcha and prose.said["captcha"] and not (self._signed or outline.other_form):
            if prose.amount[Voice.NARRATIVE] >= (SENTENCE if self._has_headline else 2 * _BRIEF):
                return None
            return "captcha" if prose.reported + prose.personal < _STORY else None
        if self._signed or self._has_headline:
            if prose.reported or prose.personal >= (SENTENCE if self._signed else _STORY):
                return None
        elif prose.reported > min(prose.wall_like, _STORY) + SENTENCE or prose.personal > _STORY:
            return None
        # Beside anything of the page's own, a call to sign in is a paywall.
        has_own = self._signed or self._has_headline or prose.reported
        excused = {"consent": True, "login": has_own, "captcha": outline.other_form}
        for wall in WALLS:
            if prose.said[wall] and not excused.get(wall):
                return wall
        if self._signed:
            return None
        if outline.captcha and not (outline.other_form or outline.password):
            return "captcha"
        by_code = not self._has_headline and _CHALLENGE_CODE.search(self._html)
        return "challenge" if by_code else None

    def _tells_a_story(self, wall: str) -> bool:
        outline, prose = self._outline, self._prose
        # Metadata alone is weaker: a wall may keep that of the story which it hides.
        credited = outline.byline or prose.dated or (self._signed and self._has_headline)
        if credited and prose.reported:
            return True
        if self._signed and (prose.reported >= _BRIEF or prose.personal >= _STORY):
            return True
        if self._has_headline and Voice.NARRATIVE in self._leads and prose.reported >= _BRIEF:
            return True
        opens_as_report = outline.leads and self._lead_at(outline.leads[0]) is Voice.NARRATIVE
        if opens_as_report and prose.reported >= 2 * _BRIEF:
            return True
        # A consent page explains cookies at any length, in the third person too.
        explains = wall == "consent" and prose.said[wall] and not self._leads
        reported = prose.amount[Voice.NARRATIVE] if explains else prose.reported
        return reported >= max(_STORY if prose.said[wall] else 2 * _BRIEF, prose.wall_like)

    def _is_about_consent(self) -> bool:
        """The text right under the heading asks for consent, and nothing else is reported."""
        prose = self._prose
        asks = bool(self._leads & {Voice.WALL, Voice.SMALL_PRINT}) and prose.wall_like >= _BRIEF
        at_length = not self._outline.headings and prose.wall_like >= _STORY
        return (
            (asks or at_length)
            and not self._signed
            and prose.said.keys() == {"consent"}
            and prose.amount[Voice.NARRATIVE] + prose.personal < prose.wall_like
        )

    def _opening(self) -> list[tuple[str, Voice]]:
        """The blocks under the first heading, up to a banner, without the dates."""
        start = min(self._outline.leads, default=len(self._outline.blocks))
        blocks = zip(self._outline.blocks[start:], self._prose.voices[start:], strict=False)
        opening = takewhile(lambda pair: pair[0] != BANNER, blocks)
        return [(b, v) for b, v in opening if v is not Voice.LABEL or not is_dateline(b)]

    def _lead_at(self, index: int) -> Voice:
        blocks = zip(self._outline.blocks[index:], self._prose.voices[index:], strict=False)
        for block, voice in blocks:
            if block == BANNER:
                break
            if voice is not Voice.LABEL:
                # A short line in a wall's voice is the heading of a banner.
                return voice if weight(block) >= SENTENCE else Voice.LABEL
        return Voice.LABEL


def _is_headline(text: str) -> bool:
    """Longer than a site's name."""
    return text.count(" ") >= 3 or weight(text) >= 28
