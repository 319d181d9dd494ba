"""Tells stories from other pages for a downloader, at the least cost that is safe."""

import sys
from dataclasses import dataclass
from typing import NamedTuple

from newscrawl.dates.in_url import end_of_day_in_url
from newscrawl.discovery.entries import checksum
from newscrawl.discovery.precheck import Glance, glance
from newscrawl.engine.examiner import Examination, Examiner
from newscrawl.extraction.page_source import PageSource
from newscrawl.records import Kind, PageType, Request
from newscrawl.sites.site import Site
from newscrawl.urls.classify import link_kind
from newscrawl.urls.clean import path_of, stem
from newscrawl.urls.patterns import pattern_of

CONVINCING = 2  # stories in a row, after which a site's addresses of that shape are believed
SPOT_CHECK = 32  # and then, one in so many is still examined
_REMEMBERED = 100_000  # each of shapes and stems
_PARAGRAPHS_OF_A_STORY = 5
_FEW_LINKS = 3


class Judgement(NamedTuple):
    type: PageType
    published: float | None = None  # the latest Unix time that it can be
    fingerprint: int = 0  # equal for one story under two addresses; 0 where none was taken
    script_shell: bool = False
    is_placeholder: bool = False  # a few lines that lack the headline which its feed gave


@dataclass(slots=True)
class _Streak:
    """The stories in a row that a site's addresses of one shape have given."""

    length: int = 0
    fewest_paragraphs: int = sys.maxsize  # the site's empty frame has fewer still


class Judge:
    """A glance settles most stories. A doubtful page is worth the whole extractor, unless its
    site's pages of that shape have kept proving to be stories, and its date is not needed.
    Where a feed or the address gives the day, a page of such a shape needs no glance either.
    """

    def __init__(self, examiner: Examiner) -> None:
        self._examiner = examiner
        self._streaks: dict[tuple[str, str], _Streak] = {}
        self._stems: set[int] = set()

    async def look(
        self, request: Request, page: PageSource, site: Site, now: float, *, closely: bool
    ) -> Judgement:
        """`closely`: take nothing on trust, as for a page that may have to be compared."""
        is_listing = request.lists_stories or path_of(request.url) == "/"
        if request.kind is Kind.ARTICLE and not is_listing:
            return await self._as_story(request, page, site, now, closely or request.doubted)
        seen = glance(page, request.url, now, site.timezone)
        if seen.script_shell:
            return Judgement(PageType.EMPTY, script_shell=True)
        is_listing |= not seen.has_prose and link_kind(request.url, "", "loose") is Kind.HUB
        if is_listing and page.count(b"href=") >= _FEW_LINKS:
            return Judgement(PageType.LISTING)
        judgement = await self._examine(request, page, site, seen)
        if is_listing and judgement.type is PageType.STORY:
            return Judgement(PageType.LISTING)
        return judgement

    async def own_date(self, page: PageSource, site: Site) -> float | None:
        """The date that a story gives itself, whatever its address or its feed says."""
        found = await self._examiner.examine(page.whole, "", None, site.timezone)
        return found.published if found and found.has_own_date else None

    async def _as_story(
        self, request: Request, page: PageSource, site: Site, now: float, closely: bool
    ) -> Judgement:
        if len(self._streaks) >= _REMEMBERED:
            self._streaks.clear()
        shape = (site.name, pattern_of(request.url))
        streak, paragraphs = self._streaks.pop(shape, None) or _Streak(), page.count(b"</p>")
        is_usual = (
            not closely
            and streak.length >= CONVINCING
            and streak.length % SPOT_CHECK
            and paragraphs >= streak.fewest_paragraphs
        )
        judgement = None
        if is_usual and paragraphs >= _PARAGRAPHS_OF_A_STORY:
            judgement = self._on_trust(request)
        if judgement is None:
            seen = glance(page, request.url, now, site.timezone)
            needs_date = not (request.any_age or request.dated)
            if (seen.story and not request.doubted) or (
                is_usual and seen.has_prose and not needs_date
            ):
                judgement = Judgement(PageType.STORY, seen.published, seen.fingerprint)
            else:
                judgement = await self._examine(request, page, site, seen)
        if judgement.type is PageType.STORY:
            streak.length += 1
            streak.fewest_paragraphs = min(streak.fewest_paragraphs, paragraphs)
            self._streaks[shape] = streak
        return judgement

    def _on_trust(self, request: Request) -> Judgement | None:
        """Not for an address whose stem comes again: its page may be a twin, and the pool needs
        a fingerprint to tell. The pool goes by a feed's date, where there is one.
        """
        day = end_of_day_in_url(request.url) if request.dated and not request.published else None
        if not (request.published or day) or (key := hash(stem(request.url))) in self._stems:
            return None
        if len(self._stems) >= _REMEMBERED:
            self._stems.clear()
        self._stems.add(key)
        return Judgement(PageType.STORY, day)

    async def _examine(
        self, request: Request, page: PageSource, site: Site, seen: Glance
    ) -> Judgement:
        is_asked_as_story = request.kind is Kind.ARTICLE
        found = await self._examiner.examine(
            page.whole, request.url, request.published, site.timezone
        )
        if found is None:
            page_type = PageType.STORY if is_asked_as_story else PageType.LISTING
            return Judgement(page_type, seen.published, seen.fingerprint)
        page_type = found.type
        if seen.script_shell and page_type is not PageType.STORY:
            return Judgement(PageType.EMPTY, script_shell=True)
        if page_type is PageType.STORY and _is_placeholder(request, found, site):
            return Judgement(PageType.OTHER, is_placeholder=True)
        # The site's own rules may find a story where the generic extractor sees none.
        if is_asked_as_story and (site.templates or site.parser) and page_type != PageType.ERROR:
            page_type = PageType.STORY
        return Judgement(page_type, seen.published or found.published, seen.fingerprint)


def _is_placeholder(request: Request, found: Examination, site: Site) -> bool:
    if found.bare_name is None or site.templates or site.parser:
        return False
    return request.headline not in (0, checksum(found.bare_name))
