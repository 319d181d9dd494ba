"""Turns a response into an outcome for the pool and, for a story, a page for the store."""

import re
from functools import partial

from newscrawl.discovery.aliases import place_of
from newscrawl.discovery.links import Found, LinkFinder
from newscrawl.discovery.listings import read_listing
from newscrawl.discovery.meanings import set_aside_others
from newscrawl.engine.judging import Judge, Judgement
from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.downloaders import Downloaders
from newscrawl.fetch.robots import decode_robots
from newscrawl.records import Kind, Link, Outcome, Page, PageType, Reason, Request, Response
from newscrawl.settings import Strictness
from newscrawl.sites.scope import Scope
from newscrawl.sites.site import Site
from newscrawl.times import iso
from newscrawl.urls.classify import link_kind
from newscrawl.urls.clean import clean_url

_LAST_BYTES = 200
_ENDS_A_CONTAINER = re.compile(rb"</(?:article|main|footer|div|script)>\s*\Z", re.IGNORECASE)


class Reader:
    def __init__(self, downloaders: Downloaders, judge: Judge, strictness: Strictness) -> None:
        self._downloaders = downloaders
        self._strictness = strictness
        self._finder = LinkFinder(strictness)
        self._judge = judge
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
            found := read_listing(content, request.url, content_type, self._strictness)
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
        found = self._finder.find(source, request.url, scope, menu_apart=is_asked_as_story)
        if found.refresh:
            return _redirect(outcome, found.refresh), None
        ends = _ends(source)
        if is_asked_as_story and request.refuses_cut and ends is False:
            return outcome(Reason.CUT_PAGE, detail="the page breaks off before its end"), None
        place = place_of(request.url, found, scope, request.part_of)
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

        if found.menu and not is_story:
            found = self._finder.find(source, request.url, scope)
        links, dropped = set_aside_others(found.links, found.dropped)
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
            menu=found.menu,
            story_url=story_url if place.part == 1 else None,
            published=seen.published,
            fingerprint=seen.fingerprint,
            canonical=place.canonical if place.part == 1 else None,
        ), page

    def _scope(self, site: Site, widened: tuple[str, ...]) -> Scope:
        if (scope := self._scopes.get((site.name, widened))) is None:
            scope = self._scopes[site.name, widened] = Scope(site, widened)
        return scope


def _continues(found: Found) -> bool:
    """Whether the page has a next page, which a listing must not lose."""
    return bool(found.pager) and any(
        link.next_page and link.kind is not Kind.OTHER for link in found.links
    )


def _ends(page: PageSource) -> bool | None:
    """HTML may leave out its last end tags, but a page that stops inside its text was cut."""
    if page.rfind(b"</html") >= 0 or page.rfind(b"</body") >= 0:
        return True
    return None if _ENDS_A_CONTAINER.search(page.whole[-_LAST_BYTES:]) else False


def _may_be_the_story(request: Request, seen: Judgement) -> bool:
    """A notice that stands in for a story has neither a date nor a story's address."""
    if seen.type is not PageType.STORY:
        return False
    return seen.published is not None or link_kind(request.url, "", "strict") is Kind.ARTICLE


def _redirect(outcome: "partial[Outcome]", target: str) -> Outcome:
    if location := clean_url(target):
        return outcome(Reason.REDIRECT, location=location)
    return outcome(Reason.BAD_REDIRECT, detail=f"it redirects to {target[:200]!a}")
