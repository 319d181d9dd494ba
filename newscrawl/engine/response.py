"""Turns a response into an outcome for the pool and, for a story, a page for the store.

`ResponseReader` deals with failures, redirects, feeds and sitemaps, and finds a page's links.
`PageClassifier` says whether the page is a story: by the precheck where that is sure, and
otherwise by the whole extractor, which `ExtractorChild` runs in a process of its own.
"""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from cachetools import LRUCache

from newscrawl.dates.in_url import day_in_url
from newscrawl.dates.partial import PartialTime
from newscrawl.discovery.entries import checksum
from newscrawl.discovery.formats import read_feed_or_sitemap
from newscrawl.discovery.links import FoundLinks, LinkFinder, drop_non_news
from newscrawl.discovery.precheck import Precheck, Verdict, has_links, precheck, stated_time
from newscrawl.discovery.story_parts import story_part
from newscrawl.engine.extractor_child import ExtractorChild, PageSummary
from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.downloaders import Downloaders
from newscrawl.fetch.robots import decode_robots
from newscrawl.records import (
    Kind,
    Link,
    Outcome,
    Page,
    PageType,
    Reason,
    Request,
    Response,
)
from newscrawl.settings import Settings
from newscrawl.sites.scope import Scope
from newscrawl.sites.site import Site
from newscrawl.times import DAY, iso
from newscrawl.urls.classify import link_kind
from newscrawl.urls.clean import clean_url, path_of, stem
from newscrawl.urls.patterns import pattern_of

PROVEN_AFTER = 2  # stories in a row, after which a site's URL pattern is trusted
SPOT_CHECK = 32  # one in so many pages of a trusted pattern is still checked in full

_CACHE_SIZE = 50_000  # each of URL patterns and stems
_PARAGRAPHS_OF_A_STORY = 5
_FRESH = 2 * DAY
_ARTICLE_MARKS = (b"article:published_time", b'NewsArticle"', b'"BlogPosting"', b'"Article"')
_LAST_BYTES = 200
_ENDS_A_CONTAINER = re.compile(rb"</(?:article|main|footer|div|script)>\s*\Z", re.IGNORECASE)


class Classification(NamedTuple):
    type: PageType
    published: float | None = None  # the latest Unix time that it can be
    fingerprint: int = 0  # equal for one story under two addresses; 0 where none was taken
    script_shell: bool = False
    is_placeholder: bool = False  # a few lines that lack the headline which its feed gave


class ResponseReader:
    """One for each downloader. Close it to end its child process."""

    def __init__(self, downloaders: Downloaders, settings: Settings) -> None:
        self._downloaders = downloaders
        self._strictness = settings.scope.strictness
        self._finder = LinkFinder(self._strictness)
        self._extractor = ExtractorChild(settings.extract.timeout)
        self._classifier = PageClassifier(self._extractor)
        self._scopes: dict[tuple[str, tuple[str, ...]], Scope] = {}

    async def read(
        self, request: Request, response: Response, site: Site, elapsed: float, now: float
    ) -> tuple[Outcome, Page | None]:
        outcome = partial(
            Outcome,
            request.lease,
            status=response.status,
            elapsed=elapsed,
            retry_after=response.retry_after,
            etag=response.headers.get("etag"),
            last_modified=response.headers.get("last-modified"),
        )
        content, content_type = response.content, response.headers.get("content-type", "")
        is_whole = response.failure is None and response.location is None
        if is_whole and response.status == 304:
            asked = request.etag or request.last_modified
            return outcome(Reason.NOT_MODIFIED if asked else Reason.BAD_RESPONSE), None
        may_list = is_whole and request.kind is not Kind.ROBOTS
        if may_list and (
            found := read_feed_or_sitemap(content, request.url, content_type, self._strictness)
        ):
            links, dropped = found.links, found.dropped
            return outcome(Reason.READ, found=found.kind, links=links, dropped=dropped), None

        source = PageSource(content, content_type)
        if response.status and (
            fault := self._downloaders.inspect(request, response, source, site)
        ):
            return outcome(fault.reason, detail=fault.detail, wall=fault.wall), None
        if response.failure:
            return outcome(response.failure, detail=response.detail), None
        if response.location is not None:
            return _redirect(outcome, response.location), None
        if request.kind is Kind.ROBOTS:
            return outcome(Reason.READ, robots=decode_robots(content)), None
        if request.kind is Kind.ARTICLE and source.find(b"<") < 0 and not source.html.strip():
            return outcome(Reason.TRUNCATED, detail="the page is empty"), None
        return await self._read_page(outcome, request, response, source, site, now)

    def close(self) -> None:
        self._extractor.close()

    async def _read_page(
        self,
        outcome: "partial[Outcome]",
        request: Request,
        response: Response,
        source: PageSource,
        site: Site,
        now: float,
    ) -> tuple[Outcome, Page | None]:
        scope = self._scope(site, request.widened)
        is_asked_as_story = request.kind is Kind.ARTICLE
        found = self._finder.find(source, request.url, scope, is_story=is_asked_as_story)
        if found.refresh:
            return _redirect(outcome, found.refresh), None
        ends = _ends(source)
        if is_asked_as_story and request.refuses_cut and ends is False:
            return outcome(Reason.CUT_PAGE, detail="the page breaks off before its end"), None
        position = story_part(request.url, found, scope, request.part_of)
        in_doubt = _has_next_page(found) or position.canonical is not None
        result = await self._classifier.classify(request, source, site, now, in_doubt=in_doubt)
        is_story = result.type is PageType.STORY
        if result.type is PageType.ERROR:
            return outcome(Reason.ERROR_PAGE, detail="the page is an error message"), None
        if result.is_placeholder:
            return outcome(Reason.SOFT_404, detail="the page is not the story in the feed"), None
        if is_asked_as_story and request.diverted and not _may_be_the_story(request, result):
            detail = f"it redirects to {request.url}, which is no story"
            return outcome(Reason.SOFT_404, detail=detail), None
        if request.keep_from is not None:
            published = await self._extractor.own_date(source, site) if is_story else None
            if published is None or published < request.keep_from:
                kind = Kind.ARTICLE if is_story else Kind.HUB
                return outcome(Reason.READ, found=kind, published=published), None
            result = result._replace(published=published)

        if is_asked_as_story and not is_story:  # a hub after all, so its buttons count too
            found = self._finder.find(source, request.url, scope)
        links, dropped = drop_non_news(found.links, found.dropped)
        outcome = partial(outcome, dropped=dropped, script_shell=result.script_shell, ends=ends)
        # A feed's address may redirect anywhere, but a story must lie within its site.
        if not is_asked_as_story and (not is_story or scope.refusal(request.url, Kind.ARTICLE)):
            return outcome(Reason.READ, found=Kind.HUB, links=links), None

        # What was asked for as a story is stored in any case, for extraction to decide.
        story_url = (request.trusts_canonical and position.canonical) or position.story_url
        page = Page(
            url=request.origin,
            final_url=request.url,
            site=site.name,
            status=response.status,
            headers=response.headers,
            fetched=iso(now),
            content=response.content,
            story_url=story_url,
            part=position.part,
            published_hint=request.published,
            site_rights=request.site_rights,
            labels=request.labels,
        )
        if result.type is PageType.EMPTY and position.part == 1:
            return outcome(Reason.EMPTY_PAGE, detail="the page has no text of its own"), page
        if not is_story and position.part == 1:
            return outcome(Reason.STORED, found=Kind.HUB, links=links), page
        parts = [
            Link(url, Kind.ARTICLE, next_page=True, part_of=(story_url, part) if part > 1 else None)
            for part, url in position.parts.items()
        ]
        return outcome(
            Reason.STORED,
            found=Kind.ARTICLE,
            links=parts + [link for link in links if not link.next_page],
            story_url=story_url if position.part == 1 else None,
            published=result.published,
            is_live=source.find_in_whole(b"LiveBlogPosting") >= 0,
            fingerprint=result.fingerprint,
            canonical=position.canonical if position.part == 1 else None,
        ), page

    def _scope(self, site: Site, widened: tuple[str, ...]) -> Scope:
        if (scope := self._scopes.get((site.name, widened))) is None:
            scope = self._scopes[site.name, widened] = Scope(site, widened)
        return scope


@dataclass(slots=True)
class _Streak:
    """The stories in a row that one URL pattern of a site has given."""

    length: int = 0
    fewest_paragraphs: int = sys.maxsize  # a page with fewer may be the site's empty frame
    states_dates: bool = True  # no page has proved newer than its metadata says

    def covers(self, paragraphs: int) -> bool:
        """Whether the next page of the pattern can be trusted to be a story too."""
        is_spot_check = self.length % SPOT_CHECK == 0
        is_proven = self.length >= PROVEN_AFTER and not is_spot_check
        return is_proven and paragraphs >= self.fewest_paragraphs


class PageClassifier:
    """Tells stories from other pages in the cheapest way that is safe.

    1. A page of a trusted URL pattern is a story unread, if its feed, URL or metadata dates it.
    2. The precheck settles most others.
    3. Where it is unsure, the extractor decides, unless the pattern is trusted and no date needed.
    """

    def __init__(self, extractor: ExtractorChild) -> None:
        self._extractor = extractor
        self._streaks: LRUCache[tuple[str, str], _Streak] = LRUCache(_CACHE_SIZE)
        self._stems: LRUCache[int, None] = LRUCache(_CACHE_SIZE)

    async def classify(
        self, request: Request, page: PageSource, site: Site, now: float, *, in_doubt: bool
    ) -> Classification:
        """`in_doubt`: do not go by the URL pattern."""
        is_known_hub = request.lists_stories or path_of(request.url) == "/"
        if request.kind is Kind.ARTICLE and not is_known_hub:
            return await self._as_story(request, page, site, now, in_doubt or request.doubted)
        checked = precheck(page, request.url, now, site.timezone)
        if checked.script_shell:
            return Classification(PageType.EMPTY, script_shell=True)
        if checked.verdict is Verdict.HUB or (is_known_hub and has_links(page)):
            return Classification(PageType.LISTING)
        result = await self._by_extractor(request, page, site, checked)
        is_hub = is_known_hub or (
            not checked.has_prose and link_kind(request.url, "", "loose") is Kind.HUB
        )
        if is_hub and result.type is PageType.STORY:
            return Classification(PageType.LISTING)
        return result

    async def _as_story(
        self, request: Request, page: PageSource, site: Site, now: float, in_doubt: bool
    ) -> Classification:
        pattern = (site.name, pattern_of(request.url))
        streak, paragraphs = self._streaks.pop(pattern, None) or _Streak(), page.count(b"</p>")
        is_trusted = not in_doubt and streak.covers(paragraphs)
        is_long = paragraphs >= _PARAGRAPHS_OF_A_STORY
        stated = partial(stated_time, page, request.url, now, site.timezone)
        result = None
        if is_trusted and is_long:
            by_metadata = streak.states_dates and _calls_itself_an_article(page)
            result = self._unread(request, stated if by_metadata else None, now)
        if result is None:
            checked = precheck(page, request.url, now, site.timezone)
            is_sure = checked.verdict is Verdict.STORY and not request.doubted
            needs_date = not (request.any_age or request.dated)
            if is_sure or (is_trusted and checked.has_prose and not needs_date):
                result = Classification(PageType.STORY, checked.published, checked.fingerprint)
            else:
                result = await self._by_extractor(request, page, site, checked)
            if streak.states_dates and result.published and (own := stated()):
                streak.states_dates = own >= result.published
        if result.type is PageType.STORY:
            streak.length += 1
            streak.fewest_paragraphs = min(streak.fewest_paragraphs, paragraphs)
            self._streaks[pattern] = streak
        return result

    def _unread(
        self, request: Request, stated: Callable[[], float | None] | None, now: float
    ) -> Classification | None:
        """None if the day is unknown, or if the URL's stem has come before.

        Such a page may be a duplicate, and the pool needs its fingerprint to tell.
        """
        if (key := hash(stem(request.url))) in self._stems:
            return None
        published = None
        if not request.published:  # the pool has a feed's date already
            if request.dated and (day := day_in_url(request.url, strict=True)):
                published = PartialTime(day).latest()
            elif not (stated and (published := stated())):
                return None
            elif published < now - _FRESH and not request.any_age:
                return None  # an old story's links are not followed, and this may be a listing
        self._stems[key] = None
        return Classification(PageType.STORY, published)

    async def _by_extractor(
        self, request: Request, page: PageSource, site: Site, checked: Precheck
    ) -> Classification:
        is_asked_as_story = request.kind is Kind.ARTICLE
        found = await self._extractor.summarise(
            page.whole, request.url, request.published, site.timezone
        )
        if found is None:
            page_type = PageType.STORY if is_asked_as_story else PageType.LISTING
            return Classification(page_type, checked.published, checked.fingerprint)
        page_type = found.type
        if checked.script_shell and page_type is not PageType.STORY:
            return Classification(PageType.EMPTY, script_shell=True)
        if site.templates or site.parser:  # they may find a story where the extractor sees none
            if is_asked_as_story and page_type is not PageType.ERROR:
                page_type = PageType.STORY
        elif page_type is PageType.STORY and _is_placeholder(request, found):
            return Classification(PageType.OTHER, is_placeholder=True)
        return Classification(page_type, checked.published or found.published, checked.fingerprint)


def _calls_itself_an_article(page: PageSource) -> bool:
    """A topic's page may have an address like a story's, and a date of publication too."""
    return any(page.find_in_whole(mark) >= 0 for mark in _ARTICLE_MARKS)


def _is_placeholder(request: Request, found: PageSummary) -> bool:
    title = found.placeholder_title
    return title is not None and request.headline not in (0, checksum(title))


def _has_next_page(found: FoundLinks) -> bool:
    """A hub that is taken for a story would lose its next page."""
    return bool(found.pager) and any(
        link.next_page and link.kind is not Kind.OTHER for link in found.links
    )


def _ends(page: PageSource) -> bool | None:
    """HTML may leave out its last end tags, but a page that stops inside its text was cut."""
    if page.rfind(b"</html") >= 0 or page.rfind(b"</body") >= 0:
        return True
    return None if _ENDS_A_CONTAINER.search(page.whole[-_LAST_BYTES:]) else False


def _may_be_the_story(request: Request, result: Classification) -> bool:
    """A notice that stands in for a story has neither a date nor a story's address."""
    if result.type is not PageType.STORY:
        return False
    return result.published is not None or link_kind(request.url, "", "strict") is Kind.ARTICLE


def _redirect(outcome: "partial[Outcome]", target: str) -> Outcome:
    if location := clean_url(target):
        return outcome(Reason.REDIRECT, location=location)
    return outcome(Reason.BAD_REDIRECT, detail=f"it redirects to {target[:200]!a}")
