"""Turns a response into an outcome for the pool and, for a story, a page for the store."""

from functools import partial

from newscrawl.discovery.aliases import place_of
from newscrawl.discovery.links import LinkFinder
from newscrawl.discovery.listings import read_listing
from newscrawl.discovery.meanings import set_aside_others
from newscrawl.engine.judging import Judge
from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.downloaders import Downloaders
from newscrawl.fetch.robots import decode_robots
from newscrawl.records import Kind, Link, Outcome, Page, Reason, Request, Response
from newscrawl.scope.site import Site
from newscrawl.scope.urls import clean_url
from newscrawl.scope.whitelist import Scope
from newscrawl.settings import Strictness
from newscrawl.times import iso


class Reader:
    def __init__(self, downloaders: Downloaders, strictness: Strictness) -> None:
        self._downloaders = downloaders
        self._strictness = strictness
        self._finder = LinkFinder(strictness)
        self._judge = Judge()
        self._scopes: dict[tuple[str, tuple[str, ...]], Scope] = {}

    def read(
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
        if response.status and (wall := self._downloaders.inspect(request, response, source, site)):
            return outcome(wall[0], detail=wall[1]), None
        if response.failure:
            return outcome(response.failure, detail=response.detail), None
        if response.location is not None:
            return _redirect(outcome, response.location), None
        if request.kind is Kind.ROBOTS:
            return outcome(Reason.READ, robots=decode_robots(content)), None
        if request.kind is Kind.ARTICLE and source.find(b"<") < 0 and not source.html.strip():
            return outcome(Reason.TRUNCATED, detail="the page is empty"), None
        return self._read_page(outcome, request, response, source, site, now)

    def _read_page(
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
        continues = bool(found.pager) and any(
            link.next_page and link.kind is not Kind.OTHER for link in found.links
        )
        seen = self._judge.look(request, source, site, now, continues)
        if found.menu and not seen.story:
            found = self._finder.find(source, request.url, scope)
        links, dropped = set_aside_others(found.links, found.dropped)
        outcome = partial(outcome, dropped=dropped, script_shell=seen.script_shell)
        if not seen.story and not is_asked_as_story:
            return outcome(Reason.READ, found=Kind.HUB, links=links), None

        # What was asked for as a story is kept in any case: the extractor has the last word.
        place = place_of(request.url, found, scope)
        page = Page(
            url=request.origin,
            final_url=request.url,
            site=site.name,
            status=response.status,
            headers=response.headers,
            fetched=iso(now),
            content=response.content,
            story_url=place.story_url,
            part=place.part,
            published_hint=request.published,
        )
        if not seen.story and place.part == 1:
            return outcome(Reason.STORED, found=Kind.HUB, links=links), page
        parts = [Link(url, Kind.ARTICLE, next_page=True) for url in place.parts]
        return outcome(
            Reason.STORED,
            found=Kind.ARTICLE,
            links=parts + [link for link in links if not link.next_page],
            menu=found.menu,
            story_url=place.story_url if place.part == 1 else None,
            published=seen.published,
            fingerprint=seen.fingerprint,
        ), page

    def _scope(self, site: Site, widened: tuple[str, ...]) -> Scope:
        if (scope := self._scopes.get((site.name, widened))) is None:
            scope = self._scopes[site.name, widened] = Scope(site, widened)
        return scope


def _redirect(outcome: "partial[Outcome]", target: str) -> Outcome:
    if location := clean_url(target):
        return outcome(Reason.REDIRECT, location=location)
    return outcome(Reason.BAD_REDIRECT, detail=f"it redirects to {target[:200]!a}")
