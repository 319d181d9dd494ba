"""A harvest's own pool and reader on one site, with the caller choosing what is fetched."""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import aclosing, asynccontextmanager, closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from newscrawl.discovery.links import LinkFinder
from newscrawl.engine.examiner import Examiner
from newscrawl.engine.judging import Judge
from newscrawl.engine.reading import Reader
from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.downloaders import Downloaders
from newscrawl.fetch.robots import Robots
from newscrawl.pool import pace, policy
from newscrawl.pool.admin import explain
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.pool import UrlPool
from newscrawl.records import Kind, Link, Outcome, Page, Reason, Request
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.times import DAY
from newscrawl.urls.clean import host_of

MAX_REQUESTS = 40
MAX_WAITING = 120  # seconds in all; someone is sitting at the terminal


class Offer(NamedTuple):
    """A request that a harvest would make next."""

    request: Request
    is_start: bool
    is_guess: bool
    is_redirect: bool


class Visit(NamedTuple):
    outcome: Outcome
    page: Page | None
    other_links: list[Link]  # neither stories nor listings; an outcome only counts them


class DryRun:
    """The pool's clock skips ahead, so that a request that is declined costs no waiting."""

    def __init__(
        self, settings: Settings, site: Site, frontier: Frontier, examiner: Examiner
    ) -> None:
        self.requests = 0
        self.answers = 0
        self._settings = replace(settings, fetch=replace(settings.fetch, retries=0))
        self._frontier = frontier
        self._now = time.time()
        self._pool = UrlPool(frontier, self._settings, [(site, None)], self._now)
        [self.run] = self._pool.runs.values()
        self._downloaders = Downloaders(settings, [site], self.robots_of)
        self._reader = Reader(self._downloaders, Judge(examiner), settings.scope.strictness)
        self._finder = LinkFinder(settings.scope.strictness)
        self._last_answer: dict[str, float] = {}
        self._turned_away: dict[str, str] = {}
        self._waited = 0.0

    async def aclose(self) -> None:
        await self._downloaders.close()

    def offers(self) -> Iterator[Offer]:
        """Until the pool has nothing left. Each must be finished or declined before the next."""
        while True:
            for request in (requests := self._pool.take(1, self._now)):
                entry = self._pool.leased[request.lease].entry
                offer = Offer(request, entry.start, entry.guess, entry.hops > 0)
                if objection := self._objection(host_of(request.url)):
                    self.decline(offer, objection)
                else:
                    yield offer
            if not requests and not self._pool.ready_hosts:
                due = self._pool.next_due()
                if due is None or due > self._now + DAY:
                    return
                self._now = max(self._now, due)

    async def fetch(self, offer: Offer) -> Visit:
        request, site, host = offer.request, self.run.site, host_of(offer.request.url)
        wait = self._wait_before(host)
        self._waited += wait
        await asyncio.sleep(wait)
        response = await self._downloaders.fetch(request, site)
        self.requests += 1
        if response.status:
            self.answers += 1
            self._last_answer[host] = time.monotonic()
        outcome, page = await self._reader.read(request, response, site, 0, time.time())
        asks_for_a_pause = outcome.reason is Reason.SERVER_ERROR and outcome.retry_after
        if asks_for_a_pause or outcome.reason in (Reason.BLOCKED, Reason.RATE_LIMITED):
            self._turned_away[host] = described(outcome.reason, outcome.detail)
        links = []
        if outcome.found is Kind.HUB:
            source = PageSource(response.content, response.headers.get("content-type", ""))
            links = self._finder.find(source, request.url, self.run.scope).links
        return Visit(outcome, page, [link for link in links if link.kind is Kind.OTHER])

    def finish(self, outcome: Outcome) -> None:
        self._pool.finish(outcome, self._now)

    def decline(self, offer: Offer, why: str = "") -> None:
        self.finish(Outcome(offer.request.lease, Reason.UNEXPLORED, detail=why))

    def add(self, links: Iterable[Link]) -> None:
        self._pool.add(self.run.site.name, links)

    def robots_of(self, host: str) -> Robots | None:
        known = self._pool.hosts.get(host)
        return known.robots if known else None

    def problem_with(self, url: str) -> str | None:
        """Why the address gave nothing, as `newscrawl why` would tell it."""
        found = explain(self._frontier, url, (), self._settings.scope.strictness)
        if found.reason in policy.SUCCESSES:
            return None
        if found.reason in (None, Reason.UNEXPLORED):
            return found.detail or None
        return described(found.reason, found.detail)

    def _objection(self, host: str) -> str | None:
        if wall := self._turned_away.get(host):
            return f"not requested after {wall}"
        if self._waited + self._wait_before(host) > MAX_WAITING:
            return "not requested: at this host's pace the check would take too long"
        if self.requests >= MAX_REQUESTS:
            return f"not requested: a check ends after {MAX_REQUESTS} requests"
        return None

    def _wait_before(self, host: str) -> float:
        if host not in self._last_answer:
            return 0.0
        gap = pace.gap(self._pool.hosts[host], self._settings)
        return max(self._last_answer[host] + gap - time.monotonic(), 0.0)


@asynccontextmanager
async def dry_run(settings: Settings, site: Site) -> AsyncIterator[DryRun]:
    with (
        tempfile.TemporaryDirectory(prefix="newscrawl-") as folder,
        closing(Frontier(Path(folder) / "pool", "dry run")) as frontier,
        closing(Examiner(settings.extract.timeout)) as examiner,
    ):
        async with aclosing(DryRun(settings, site, frontier, examiner)) as run:
            yield run


def described(reason: str, detail: str) -> str:
    return f"{reason}: {detail}" if detail else reason
