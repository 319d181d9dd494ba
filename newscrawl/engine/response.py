"""Turns a response into an outcome for the pool and, for a story, a page for the store."""

import asyncio
import logging
import re
import sys
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from newscrawl.dates.in_url import day_in_url
from newscrawl.dates.partial import PartialTime
from newscrawl.discovery.entries import checksum
from newscrawl.discovery.formats import read_feed_or_sitemap
from newscrawl.discovery.links import FoundLinks, LinkFinder, drop_non_news
from newscrawl.discovery.precheck import Precheck, precheck
from newscrawl.discovery.story_parts import story_part
from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.downloaders import Downloaders
from newscrawl.fetch.robots import decode_robots
from newscrawl.records import Kind, Link, Outcome, Page, PageType, Reason, Request, Response
from newscrawl.settings import Settings
from newscrawl.sites.scope import Scope
from newscrawl.sites.site import Site
from newscrawl.times import iso
from newscrawl.urls.classify import link_kind
from newscrawl.urls.clean import clean_url, path_of, stem
from newscrawl.urls.patterns import pattern_of
from newscrawl.workers.process import Channel, Child

log = logging.getLogger(__name__)


_LAST_BYTES = 200
_ENDS_A_CONTAINER = re.compile(rb"</(?:article|main|footer|div|script)>\s*\Z", re.IGNORECASE)

CONVINCING = 2  # stories in a row, after which a site's addresses of that shape are believed
SPOT_CHECK = 32  # and then, one in so many is still examined
_REMEMBERED = 100_000  # each of shapes and stems
_PARAGRAPHS_OF_A_STORY = 5
_FEW_LINKS = 3

_TRIES = 2  # the child may have died of something other than this page
_NOT_THE_PAGES_OWN = ("url", "feed", "updated")


class Classification(NamedTuple):
    type: PageType
    published: float | None = None  # the latest Unix time that it can be
    fingerprint: int = 0  # equal for one story under two addresses; 0 where none was taken
    script_shell: bool = False
    is_placeholder: bool = False  # a few lines that lack the headline which its feed gave


class PageSummary(NamedTuple):
    type: PageType
    published: float | None  # the latest instant that the page's date can mean
    has_own_date: bool  # as opposed to that of its address, its feed or an update
    bare_name: str | None = None  # its title, if it is short, undated and has no real headline


class ResponseReader:
    def __init__(self, downloaders: Downloaders, settings: Settings) -> None:
        self._downloaders = downloaders
        self._strictness = settings.scope.strictness
        self._finder = LinkFinder(self._strictness)
        self._extractor = ExtractorChild(settings.extract.timeout)
        self._judge = PageClassifier(self._extractor)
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
        place = story_part(request.url, found, scope, request.part_of)
        closely = _continues(found) or place.canonical is not None
        seen = await self._judge.look(request, source, site, now, closely=closely)
        is_story = seen.type is PageType.STORY
        if seen.type is PageType.ERROR:
            return outcome(Reason.ERROR_PAGE, detail="the page is an error message"), None
        if seen.is_placeholder:
            return outcome(Reason.SOFT_404, detail="the page is not the story in the feed"), None
        if is_asked_as_story and request.diverted and not _may_be_the_story(request, seen):
            detail = f"it redirects to {request.url}, which is no story"
            return outcome(Reason.SOFT_404, detail=detail), None
        if request.keep_from is not None:
            published = await self._judge.own_date(source, site) if is_story else None
            if published is None or published < request.keep_from:
                kind = Kind.ARTICLE if is_story else Kind.HUB
                return outcome(Reason.READ, found=kind, published=published), None
            seen = seen._replace(published=published)

        if is_asked_as_story and not is_story:
            found = self._finder.find(source, request.url, scope)
        links, dropped = drop_non_news(found.links, found.dropped)
        outcome = partial(outcome, dropped=dropped, script_shell=seen.script_shell, ends=ends)
        # A feed's address may redirect anywhere, but a story must lie within its site.
        if not is_asked_as_story and (not is_story or scope.refusal(request.url, Kind.ARTICLE)):
            return outcome(Reason.READ, found=Kind.HUB, links=links), None

        # What was asked for as a story is kept in any case: the extractor has the last word.
        story_url = (request.trusts_canonical and place.canonical) or place.story_url
        page = Page(
            url=request.origin,
            final_url=request.url,
            site=site.name,
            status=response.status,
            headers=response.headers,
            fetched=iso(now),
            content=response.content,
            story_url=story_url,
            part=place.part,
            published_hint=request.published,
        )
        if seen.type is PageType.EMPTY and place.part == 1:
            return outcome(Reason.EMPTY_PAGE, detail="the page has no text of its own"), page
        if not is_story and place.part == 1:
            return outcome(Reason.STORED, found=Kind.HUB, links=links), page
        parts = [
            Link(url, Kind.ARTICLE, next_page=True, part_of=(story_url, part) if part > 1 else None)
            for part, url in place.parts.items()
        ]
        return outcome(
            Reason.STORED,
            found=Kind.ARTICLE,
            links=parts + [link for link in links if not link.next_page],
            story_url=story_url if place.part == 1 else None,
            published=seen.published,
            fingerprint=seen.fingerprint,
            canonical=place.canonical if place.part == 1 else None,
        ), page

    def _scope(self, site: Site, widened: tuple[str, ...]) -> Scope:
        if (scope := self._scopes.get((site.name, widened))) is None:
            scope = self._scopes[site.name, widened] = Scope(site, widened)
        return scope


def _continues(found: FoundLinks) -> bool:
    """Whether the page has a next page, which a listing must not lose."""
    return bool(found.pager) and any(
        link.next_page and link.kind is not Kind.OTHER for link in found.links
    )


def _ends(page: PageSource) -> bool | None:
    """HTML may leave out its last end tags, but a page that stops inside its text was cut."""
    if page.rfind(b"</html") >= 0 or page.rfind(b"</body") >= 0:
        return True
    return None if _ENDS_A_CONTAINER.search(page.whole[-_LAST_BYTES:]) else False


def _may_be_the_story(request: Request, seen: Classification) -> bool:
    """A notice that stands in for a story has neither a date nor a story's address."""
    if seen.type is not PageType.STORY:
        return False
    return seen.published is not None or link_kind(request.url, "", "strict") is Kind.ARTICLE


def _redirect(outcome: "partial[Outcome]", target: str) -> Outcome:
    if location := clean_url(target):
        return outcome(Reason.REDIRECT, location=location)
    return outcome(Reason.BAD_REDIRECT, detail=f"it redirects to {target[:200]!a}")


@dataclass(slots=True)
class _Streak:
    """The stories in a row that a site's addresses of one shape have given."""

    length: int = 0
    fewest_paragraphs: int = sys.maxsize  # the site's empty frame has fewer still


class PageClassifier:
    """A precheck settles most stories. A doubtful page is worth the whole extractor, unless its
    site's pages of that shape have kept proving to be stories, and its date is not needed.
    Where a feed or the address gives the day, a page of such a shape needs no precheck either.
    """

    def __init__(self, examiner: "ExtractorChild") -> None:
        self._examiner = examiner
        self._streaks: dict[tuple[str, str], _Streak] = {}
        self._stems: set[int] = set()

    async def look(
        self, request: Request, page: PageSource, site: Site, now: float, *, closely: bool
    ) -> Classification:
        """`closely`: take nothing on trust, as for a page that may have to be compared."""
        is_listing = request.lists_stories or path_of(request.url) == "/"
        if request.kind is Kind.ARTICLE and not is_listing:
            return await self._as_story(request, page, site, now, closely or request.doubted)
        seen = precheck(page, request.url, now, site.timezone)
        if seen.script_shell:
            return Classification(PageType.EMPTY, script_shell=True)
        is_listing |= not seen.has_prose and link_kind(request.url, "", "loose") is Kind.HUB
        if is_listing and page.count(b"href=") >= _FEW_LINKS:
            return Classification(PageType.LISTING)
        judgement = await self._examine(request, page, site, seen)
        if is_listing and judgement.type is PageType.STORY:
            return Classification(PageType.LISTING)
        return judgement

    async def own_date(self, page: PageSource, site: Site) -> float | None:
        """The date that a story gives itself, whatever its address or its feed says."""
        found = await self._examiner.examine(page.whole, "", None, site.timezone)
        return found.published if found and found.has_own_date else None

    async def _as_story(
        self, request: Request, page: PageSource, site: Site, now: float, closely: bool
    ) -> Classification:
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
            seen = precheck(page, request.url, now, site.timezone)
            needs_date = not (request.any_age or request.dated)
            if (seen.story and not request.doubted) or (
                is_usual and seen.has_prose and not needs_date
            ):
                judgement = Classification(PageType.STORY, seen.published, seen.fingerprint)
            else:
                judgement = await self._examine(request, page, site, seen)
        if judgement.type is PageType.STORY:
            streak.length += 1
            streak.fewest_paragraphs = min(streak.fewest_paragraphs, paragraphs)
            self._streaks[shape] = streak
        return judgement

    def _on_trust(self, request: Request) -> Classification | None:
        """Not for an address whose stem comes again: its page may be a twin, and the pool needs
        a fingerprint to tell. The pool goes by a feed's date, where there is one.
        """
        is_dated = request.dated and not request.published
        day = day_in_url(request.url, strict=True) if is_dated else None
        if not (request.published or day) or (key := hash(stem(request.url))) in self._stems:
            return None
        if len(self._stems) >= _REMEMBERED:
            self._stems.clear()
        self._stems.add(key)
        return Classification(PageType.STORY, PartialTime(day).latest() if day else None)

    async def _examine(
        self, request: Request, page: PageSource, site: Site, seen: Precheck
    ) -> Classification:
        is_asked_as_story = request.kind is Kind.ARTICLE
        found = await self._examiner.examine(
            page.whole, request.url, request.published, site.timezone
        )
        if found is None:
            page_type = PageType.STORY if is_asked_as_story else PageType.LISTING
            return Classification(page_type, seen.published, seen.fingerprint)
        page_type = found.type
        if seen.script_shell and page_type is not PageType.STORY:
            return Classification(PageType.EMPTY, script_shell=True)
        if page_type is PageType.STORY and _is_placeholder(request, found, site):
            return Classification(PageType.OTHER, is_placeholder=True)
        # The site's own rules may find a story where the generic extractor sees none.
        if is_asked_as_story and (site.templates or site.parser) and page_type != PageType.ERROR:
            page_type = PageType.STORY
        return Classification(page_type, seen.published or found.published, seen.fingerprint)


def _is_placeholder(request: Request, found: PageSummary, site: Site) -> bool:
    if found.bare_name is None or site.templates or site.parser:
        return False
    return request.headline not in (0, checksum(found.bare_name))


_HEADLINE, _BRIEF = 22, 600  # characters


class ExtractorChild:
    """The child starts with the first page, and takes one at a time."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._child: Child | None = None
        self._turn = asyncio.Lock()

    async def examine(
        self, html: bytes, url: str, listed: str | None, timezone: str | None
    ) -> PageSummary | None:
        """None where the extractor fails on the page. `html` is UTF-8."""
        async with self._turn:
            for _ in range(_TRIES):
                try:
                    return await self._ask((html, url, listed, timezone))
                except EOFError:
                    continue
                except TimeoutError:
                    break
        log.debug("Could not tell what %s is", url)
        return None

    def close(self) -> None:
        if self._child:
            self._child.kill()
            self._child = None

    async def _ask(self, question: object) -> PageSummary | None:
        try:
            if self._child is None:
                self._child = await Child.start(f"{__name__}:serve")
                await self._child.receive()
            self._child.send(question)
            async with asyncio.timeout(self._timeout):
                answer: PageSummary | None = await self._child.receive()
        except BaseException:
            self.close()  # or its late answer would be taken for the next page's
            raise
        return answer


async def serve(channel: Channel) -> None:
    """The child's side. Its first message says that it is ready."""
    from newscrawl.extraction.article import examine  # slow to import, and needed only here
    from newscrawl.text import text_size

    channel.send(None)
    while True:
        html, url, listed, timezone = await channel.receive()
        try:
            text = html.decode(errors="replace")
            article, page_type = examine(text, url, listed=listed, timezone=timezone)
        except Exception:
            log.debug("The extractor failed on %s", url, exc_info=True)
            channel.send(None)
        else:
            is_own = bool(article.published) and article.published_from not in _NOT_THE_PAGES_OWN
            title = article.title or ""
            is_bare = text_size(title) < _HEADLINE and text_size(article.body) < _BRIEF
            name = title if is_bare and not (is_own or article.authors) else None
            channel.send(PageSummary(page_type, _latest(article.published), is_own, name))


def _latest(published: str | None) -> float | None:
    """The latest instant that an ISO time can mean, whatever its missing hour or zone."""
    if not published:
        return None
    return PartialTime.from_iso(published).latest()
