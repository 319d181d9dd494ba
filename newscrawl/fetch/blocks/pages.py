"""Decides from its HTML whether a page is a wall.

Words alone prove nothing: stories quote walls, and carry cookie banners and comment captchas. A
page is a wall where it has a wall's wording and no story of its own. `may_be_wall` is a quick
check on every page, so that only a few are parsed for `wall_in`.
"""

import re
import sys
from functools import lru_cache
from html import unescape
from itertools import takewhile

from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.blocks.phrases import WALLS, load_phrases, normalise, weight
from newscrawl.fetch.blocks.summary import (
    BANNER,
    SENTENCE,
    Role,
    addresses_reader,
    classify_text,
    is_dateline,
    summarise,
)

_SMALL_PAGE = 40_000
_LONG_TEXT = 2500  # bytes, as in a dozen paragraphs
_LONGEST_HEADING = 1500  # bytes of markup

_SEPARATOR = re.compile(r"\s[-–—·•»/]\s|::|[|｜_]|(?<=[^\x00-\u2e7f])-")
_TAG = re.compile(r"<[^<>]*>")
_RUN_OF_TEXT = re.compile(rb">\s*+([^<>{}]{80,}+)")

_BRIEF = 3 * SENTENCE
_STORY = 10 * SENTENCE

_HUB_LINKS = 5

_SENTENCE_END = re.compile(r"(?<!\.)[.。।؟?!][\"”»’」]?$")
_CHALLENGE_CODE = re.compile(
    r"_cf_chl_opt|cf-browser-verification|captcha-delivery\.com|px-captcha|Incapsula_Resource\?[CS]W"
    r"|awsWafCookieDomainList|sucuri_cloudproxy_js|/\.well-known/ddos-guard|anubis_challenge"
    r"|acw_sc__v2|__jsl_clearance|bm-verify"
)


def may_be_wall(page: PageSource) -> bool:
    """Goes by the title and the first heading, and by the text of a thin page."""
    if _names_a_wall(_inner_text(page, b"title")):
        return True
    is_large = len(page.whole) > _SMALL_PAGE
    if is_large and _has(page, b'article"', b"article:published", before=_SMALL_PAGE):
        return False
    heading = _inner_text(page, b"h1")
    if _names_a_wall(heading):
        return True
    if heading and is_large:
        return False
    paragraphs = page.count(b"</p>")
    if paragraphs >= 12 or (paragraphs >= 3 and heading and _has_date_markup(page)):
        return False
    # Under an ordinary heading, only a consent page goes on at such length.
    if paragraphs >= 6 and heading and not _has(page, b"ookie", b"aptcha"):
        return False
    if is_large:
        return page.count(b"<a ") < 50 and not _has_long_text(page)
    if _has(page, b"aptcha", b"turnstile"):
        return True
    if paragraphs < 3:
        return not _has_long_text(page)
    text = unescape(_TAG.sub(" ", page.text()))
    return load_phrases().says.find(normalise(text)) is not None


def wall_in(html: str, named_by_url: str, *, refused: bool, listed: bool) -> str | None:
    """The name of the wall that the page is, `missing` for a "not found" page, or None.

    `named_by_url` is the normalised path that was asked for: a page with its own address for a
    heading is about that, like a tag page on cookies. `refused` says that it came with an error
    status, so that it needs less proof. `listed` says that a feed gives it as a story.
    """
    page = _Evidence(html)
    if refused and (wall := page.by_phrases()):
        return wall
    if not refused and page.is_dated_brief(listed=listed):
        return None
    wall = page.by_heading(named_by_url)
    return page.confirmed(wall) if wall else page.without_heading()


class _Evidence:
    def __init__(self, html: str) -> None:
        self._html = html
        self._summary = summary = summarise(html)
        self._prose = prose = classify_text(summary.blocks, min(summary.leads, default=0))
        self._has_date_or_byline = summary.published or summary.byline or prose.dated
        self._is_hub = summary.story_links >= _HUB_LINKS
        own = self._sort_headings()
        self._has_headline = any(_is_headline(heading) for heading, _ in own)
        # The role of the first text under each heading that names no wall.
        self._leads = {self._lead_at(lead) for _, lead in own}

    def _sort_headings(self) -> list[tuple[str, int]]:
        """Returns the page's own headings. One with a wall's phrase counts as wall text instead."""
        own = []
        for heading, lead in zip(self._summary.headings[:5], self._summary.leads, strict=False):
            if _names_a_wall(heading):
                continue
            match = (
                None if self._has_date_or_byline else load_phrases().says.find(normalise(heading))
            )
            if match and match.wall not in ("consent", "login"):
                self._prose.wall_text[match.wall] += weight(heading)
                self._prose.amount[Role.WALL] += weight(heading)
            else:
                own.append((normalise(heading), lead))
        return own

    def by_phrases(self) -> str | None:
        """The wall whose phrases are on the page. Ordinary pages have consent and login text."""
        if self._prose.reported > 2 * _STORY or self._summary.other_form:
            return None
        return next(
            (w for w in ("captcha", "challenge", "region") if self._prose.wall_text[w]), None
        )

    def is_dated_brief(self, *, listed: bool) -> bool:
        """Whether a date and a few words of its own make it a story, whatever its heading says.

        Error pages carry dates too, so each sign of one needs a second sign, or more text.
        """
        summary, prose = self._summary, self._prose
        if summary.captcha and not summary.other_form:
            return False
        opening = self._opening()
        sentences = [block for block, _ in opening if _SENTENCE_END.search(block)]
        length = sum(map(weight, sentences))
        reports = length >= 2 * SENTENCE and not any(map(addresses_reader, sentences))
        signs = sum((summary.byline, prose.dated, summary.published, listed))
        if any(role in (Role.WALL, Role.SMALL_PRINT) for _, role in opening):
            return listed and signs > 2 and reports
        if prose.dated and summary.byline and sentences:
            return signs > 2 or length >= 2 * SENTENCE
        if prose.dated and listed and length >= 2 * SENTENCE and not self._is_hub:
            return True
        return listed and signs > 1 and reports

    def by_heading(self, named_by_url: str) -> str | None:
        """The wall that a heading or the title names."""
        summary = self._summary
        for text in (*(summary.headings[:5] or [summary.subheading]), summary.title):
            for heading in map(normalise, _title_parts(text)):
                wall = load_phrases().wall_titled(heading)
                if wall and f" {heading} " not in f" {named_by_url} ":
                    return wall
        return None

    def confirmed(self, wall: str) -> str | None:
        """A wall's heading may also be a story's headline, or that of a banner over a page."""
        summary, prose = self._summary, self._prose
        if self._has_story(wall):
            return None
        if wall == "missing":
            return wall
        challenged = summary.captcha or prose.wall_text["captcha"]
        if wall in ("consent", "login"):
            if self._is_hub and (self._leads or summary.story_links >= 4 * _HUB_LINKS):
                return None
            if wall == "consent" and self._leads & {Role.NARRATIVE, Role.PERSONAL}:
                return None
            titled = summary.headings or load_phrases().wall_titled(normalise(summary.title))
            if wall == "consent" and not titled and prose.wall_like < 2 * _BRIEF:
                return None  # a banner over a page that scripts will fill
            has_signs = prose.wall_like or (wall == "login" and summary.password)
            return wall if has_signs or not (self._is_hub or prose.reported) else None
        if self._is_hub and not (
            challenged or prose.wall_text[wall] or prose.wall_text["challenge"]
        ):
            return None
        return "captcha" if wall == "challenge" and challenged else wall

    def without_heading(self) -> str | None:
        """No heading names a wall, so there must be next to nothing else on the page."""
        summary, prose = self._summary, self._prose
        if self._is_hub:
            return None
        if self._is_about_consent():
            return "consent"
        if self._has_date_or_byline or self._has_headline:
            if prose.reported or prose.personal >= (
                SENTENCE if self._has_date_or_byline else _STORY
            ):
                return None
        elif prose.reported > min(prose.wall_like, _STORY) + SENTENCE or prose.personal > _STORY:
            return None
        # Beside anything of the page's own, a call to sign in is a paywall.
        has_own = self._has_date_or_byline or self._has_headline or prose.reported
        excused = {"consent": True, "login": has_own, "captcha": summary.other_form}
        for wall in WALLS:
            if prose.wall_text[wall] and not excused.get(wall):
                return wall
        if self._has_date_or_byline:
            return None
        if summary.captcha and not (summary.other_form or summary.password):
            return "captcha"
        by_code = not self._has_headline and _CHALLENGE_CODE.search(self._html)
        return "challenge" if by_code else None

    def _has_story(self, wall: str) -> bool:
        summary, prose = self._summary, self._prose
        # Metadata alone is weaker: a wall may keep that of the story which it hides.
        credited = (
            summary.byline or prose.dated or (self._has_date_or_byline and self._has_headline)
        )
        if credited and prose.reported:
            return True
        if self._has_date_or_byline and (prose.reported >= _BRIEF or prose.personal >= _STORY):
            return True
        opens_as_report = summary.leads and self._lead_at(summary.leads[0]) is Role.NARRATIVE
        if opens_as_report and prose.reported >= 2 * _BRIEF:
            return True
        return prose.reported >= max(
            _STORY if prose.wall_text[wall] else 2 * _BRIEF, prose.wall_like
        )

    def _is_about_consent(self) -> bool:
        """The text right under the heading asks for consent, and nothing else is reported."""
        prose = self._prose
        asks = bool(self._leads & {Role.WALL, Role.SMALL_PRINT}) and prose.wall_like >= _BRIEF
        return (
            asks
            and not self._has_date_or_byline
            and prose.wall_text.keys() == {"consent"}
            and prose.amount[Role.NARRATIVE] + prose.personal < prose.wall_like
        )

    def _opening(self) -> list[tuple[str, Role]]:
        """The blocks under the first heading, up to a banner, without the dates."""
        start = min(self._summary.leads, default=len(self._summary.blocks))
        blocks = zip(self._summary.blocks[start:], self._prose.roles[start:], strict=False)
        opening = takewhile(lambda pair: pair[0] != BANNER, blocks)
        return [(b, v) for b, v in opening if not is_dateline(b)]

    def _lead_at(self, index: int) -> Role:
        blocks = zip(self._summary.blocks[index:], self._prose.roles[index:], strict=False)
        for block, role in blocks:
            if block == BANNER:
                break
            if role is not Role.LABEL:
                # A short line with a wall's phrase is the heading of a banner.
                return role if weight(block) >= SENTENCE else Role.LABEL
        return Role.LABEL


def _is_headline(text: str) -> bool:
    """Longer than a site's name."""
    return text.count(" ") >= 3 or weight(text) >= 28


@lru_cache(maxsize=4096)  # a heading often repeats its title, and a title its site's name
def _is_walls_heading(text: str) -> bool:
    return load_phrases().wall_titled(normalise(text)) is not None


def _names_a_wall(heading: str) -> bool:
    return any(_is_walls_heading(part.strip()) for part in _title_parts(heading))


def _has(page: PageSource, *marks: bytes, before: int = sys.maxsize) -> bool:
    return any(page.find_in_whole(mark, 0, before) >= 0 for mark in marks)


def _has_long_text(page: PageSource) -> bool:
    """Within a site's menus. Some sites set their paragraphs with <br> or <div> alone."""
    if page.count(b"<a ") < 2 * _HUB_LINKS:
        return False
    text = b"".join(b"".join(_RUN_OF_TEXT.findall(page.markup)).split())
    return len(text) >= _LONG_TEXT * max(text.count(b"ookie"), 1)  # a consent page is long too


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


def _title_parts(heading: str) -> list[str]:
    """A title without the site's name, and that name."""
    return _SEPARATOR.split(heading[:300])
