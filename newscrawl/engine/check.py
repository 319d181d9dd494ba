"""`sites check`: what a harvest would find on one site. Nothing is stored.

`_DryRun` runs a harvest's own pool and downloader in a temporary folder, within a request limit.
`_SiteChecker` chooses which of the pool's requests are made, and records what they bring.
"""

import asyncio
import logging
import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import aclosing, closing
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from newscrawl.discovery.links import LinkFinder
from newscrawl.engine.response import ResponseReader
from newscrawl.errors import NewscrawlError
from newscrawl.extraction.article import extract_story
from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.downloaders import Downloaders, check_downloaders
from newscrawl.fetch.robots import Robots
from newscrawl.pool import pace
from newscrawl.pool.admin import explain
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.pool import UrlPool
from newscrawl.records import SUCCESSES, Article, Kind, Link, Outcome, Page, Reason, Request
from newscrawl.settings import Settings
from newscrawl.sites.profile import Profile
from newscrawl.sites.site import Site, with_shared_rules
from newscrawl.sites.toml_file import site_as_toml
from newscrawl.store import open_store
from newscrawl.store.opening import NoStoreError
from newscrawl.times import DAY
from newscrawl.urls.clean import host_of
from newscrawl.urls.patterns import pattern_of

log = logging.getLogger(__name__)

MAX_REQUESTS = 40
MAX_WAITING = 120  # seconds in all; someone is sitting at the terminal
MAX_STARTS = 5
MAX_LISTINGS = 3  # of each kind, once an article link is known
MAX_ARTICLES = 3
MAX_EXAMPLES = 3

_WITHOUT_OFFSET = re.compile(r"T[\d:]+$")


class RobotsResult(Struct):
    url: str
    state: str
    crawl_delay: float | None
    sitemaps: list[str]


class Source(Struct):
    """A start page, feed or sitemap. `links` is None where it was not read."""

    url: str
    final_url: str | None = None
    links: int | None = None
    problem: str | None = None


class Sample(Struct):
    url: str
    article: Article | None = None
    problem: str | None = None
    template_misses: list[str] = []


class SiteCheck(Struct):
    site: str
    reachable: bool = False
    requests: int = 0
    robots: list[RobotsResult] = []
    starts: list[Source] = []
    feeds: list[Source] = []
    sitemaps: list[Source] = []
    links: dict[str, int] = {}  # by class
    examples: dict[str, list[str]] = {}
    dropped: dict[str, int] = {}  # by rule
    articles: list[Sample] = []
    notes: list[str] = []
    toml: str = ""
    profile: Profile | None = None  # as learned from its stored pages


async def check_site(settings: Settings, site: Site) -> SiteCheck:
    check_downloaders(settings, [site])
    site = replace(site, profile=await _stored_profile(settings, site.name))
    with (
        tempfile.TemporaryDirectory(prefix="newscrawl-") as folder,
        closing(Frontier(Path(folder) / "pool", "dry run")) as frontier,
    ):
        async with aclosing(_DryRun(settings, site, frontier)) as crawl:
            return await _SiteChecker(crawl).run()


async def _stored_profile(settings: Settings, name: str) -> Profile | None:
    try:
        store = await open_store(settings, upgrade=False)
    except NewscrawlError as error:
        if not isinstance(error, NoStoreError):
            log.warning("The site is checked without its profile: %s", error)
        return None
    try:
        learned = await store.learned([name])
    finally:
        await store.close()
    return learned[name].profile if learned else None


class _Candidate(NamedTuple):
    """A request that a harvest would make next."""

    request: Request
    is_start: bool
    is_guess: bool
    is_redirect: bool


class _Fetched(NamedTuple):
    outcome: Outcome
    page: Page | None
    other_links: list[Link]  # neither stories nor listings; an outcome only counts them


class _DryRun:
    """The pool's clock skips ahead, so that a skipped request costs no waiting."""

    def __init__(self, settings: Settings, site: Site, frontier: Frontier) -> None:
        self.requests = 0
        self.answers = 0
        self._settings = replace(settings, fetch=replace(settings.fetch, retries=0))
        self.shared_rules = settings.template
        self._frontier = frontier
        self._now = time.time()
        self._pool = UrlPool(frontier, self._settings, [(site, None)], self._now)
        [self.run] = self._pool.runs.values()
        self._downloaders = Downloaders(settings, [site], self.robots_of)
        self._reader = ResponseReader(self._downloaders, settings)
        self._finder = LinkFinder(settings.scope.strictness)
        self._last_answer: dict[str, float] = {}
        self._blocked_hosts: dict[str, str] = {}
        self._waited = 0.0

    async def aclose(self) -> None:
        self._reader.close()
        await self._downloaders.close()

    def candidates(self) -> Iterator[_Candidate]:
        """Until the pool has nothing left. Each must be finished or skipped before the next."""
        while True:
            for request in (requests := self._pool.take(1, self._now)):
                entry = self._pool.leased[request.lease].entry
                candidate = _Candidate(request, entry.start, entry.guess, entry.hops > 0)
                if reason := self._reason_to_skip(host_of(request.url)):
                    self.skip(candidate, reason)
                else:
                    yield candidate
            if not requests and not self._pool.ready_hosts:
                due = self._pool.next_due()
                if due is None or due > self._now + DAY:
                    return
                self._now = max(self._now, due)

    async def fetch(self, candidate: _Candidate) -> _Fetched:
        request, site, host = candidate.request, self.run.site, host_of(candidate.request.url)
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
            self._blocked_hosts[host] = _describe(outcome.reason, outcome.detail)
        links = []
        if outcome.found is Kind.HUB:
            source = PageSource(response.content, response.headers.get("content-type", ""))
            links = self._finder.find(source, request.url, self.run.scope).links
        return _Fetched(outcome, page, [link for link in links if link.kind is Kind.OTHER])

    def finish(self, outcome: Outcome) -> None:
        self._pool.apply([outcome], self._now)

    def skip(self, candidate: _Candidate, why: str = "") -> None:
        self.finish(Outcome(candidate.request.lease, Reason.UNEXPLORED, detail=why))

    def add(self, links: Iterable[Link]) -> None:
        self._pool.add(self.run.site.name, links)

    def robots_of(self, host: str) -> Robots | None:
        known = self._pool.hosts.get(host)
        return known.robots if known else None

    def problem_with(self, url: str) -> str | None:
        """Why the address gave nothing, as `newscrawl why` would tell it."""
        found = explain(self._frontier, url, (), self._settings.scope.strictness)
        if found.reason in SUCCESSES:
            return None
        if found.reason in (None, Reason.UNEXPLORED):
            return found.detail or None
        return _describe(found.reason, found.detail)

    def _reason_to_skip(self, host: str) -> str | None:
        if block := self._blocked_hosts.get(host):
            return f"not requested after {block}"
        if self._waited + self._wait_before(host) > MAX_WAITING:
            return "not requested: with this host's delay the check would take too long"
        if self.requests >= MAX_REQUESTS:
            return f"not requested: a check ends after {MAX_REQUESTS} requests"
        return None

    def _wait_before(self, host: str) -> float:
        if host not in self._last_answer:
            return 0.0
        gap = pace.gap(self._pool.hosts[host], self._settings)
        return max(self._last_answer[host] + gap - time.monotonic(), 0.0)


class _SiteChecker:
    """Lets the pool follow hubs, feeds and sitemaps, but samples only a few articles."""

    def __init__(self, crawl: _DryRun) -> None:
        self._crawl = crawl
        self._site = site = crawl.run.site
        self._check = SiteCheck(site.name, profile=site.profile)
        self._starts = {url: Source(url) for url in site.start}
        self._listings: dict[Kind, dict[str, Source]] = {Kind.FEED: {}, Kind.SITEMAP: {}}
        self._robots: dict[str, tuple[str, Outcome]] = {}  # by host
        self._samples: dict[str, Sample] = {}
        self._links: dict[str, Link] = {}
        self._has_articles = False
        self._dropped: Counter[str] = Counter()
        self._needs_browser = False

    async def run(self) -> SiteCheck:
        await self._visit_all()
        chosen = self._varied_articles()[: max(0, MAX_ARTICLES - len(self._samples))]
        self._samples |= {link.url: Sample(link.url) for link in chosen}
        self._crawl.add(chosen)
        await self._visit_all()
        self._complete_result()
        return self._check

    async def _visit_all(self) -> None:
        for candidate in self._crawl.candidates():
            request = candidate.request
            if request.kind in self._listings and not candidate.is_guess:
                self._listings[request.kind].setdefault(request.origin, Source(request.origin))
            if self._wants(candidate):
                await self._visit(candidate)
            else:
                self._crawl.skip(candidate)

    def _wants(self, candidate: _Candidate) -> bool:
        request = candidate.request
        if candidate.is_redirect or request.kind is Kind.ROBOTS:
            return True
        if candidate.is_start:
            return request.origin in self._site.start[:MAX_STARTS]
        if request.kind is Kind.ARTICLE:
            return request.origin in self._samples or len(self._samples) < MAX_ARTICLES
        if not self._has_articles:
            return True
        if request.kind not in self._listings:
            return False
        sources = self._listings[request.kind].values()
        return sum(source.links is not None for source in sources) < MAX_LISTINGS

    async def _visit(self, candidate: _Candidate) -> None:
        request = candidate.request
        outcome, page, other_links = await self._crawl.fetch(candidate)
        self._needs_browser |= outcome.script_shell
        is_story = request.kind is Kind.ARTICLE or outcome.found is Kind.ARTICLE
        to_follow = (
            [] if is_story else [link for link in outcome.links if link.kind != Kind.ARTICLE]
        )
        if candidate.is_start and outcome.found in self._listings:
            # The pool widens the site to the domain of a start feed's items.
            to_follow += [link for link in outcome.links if link.kind is Kind.ARTICLE][
                :MAX_ARTICLES
            ]
        self._crawl.finish(replace(outcome, links=to_follow))

        if request.kind is Kind.ROBOTS:
            if not candidate.is_guess:  # which is tdmrep.json
                self._robots[host_of(request.origin)] = request.origin, outcome
            return
        if is_story:
            self._samples[request.origin] = self._sample(request, page)
        else:
            self._count_links(outcome)
            self._links = {link.url: link for link in other_links} | self._links
            self._dropped[Reason.NOT_NEWS.value] -= len(other_links)
        self._record_source(candidate, outcome)

    def _record_source(self, candidate: _Candidate, outcome: Outcome) -> None:
        request = candidate.request
        source = self._starts[request.origin] if candidate.is_start else Source(request.origin)
        if candidate.is_redirect:
            source.final_url = request.url
        else:
            source.url = request.url  # a bare domain may have fallen back to http
        if outcome.found is not None:
            source.links = len(outcome.links)
        if outcome.found is not None and outcome.found in self._listings:
            self._listings[outcome.found][request.origin] = source
        elif request.origin in self._listings.get(request.kind, ()):
            self._listings[request.kind][request.origin] = source

    def _count_links(self, outcome: Outcome) -> None:
        self._dropped.update({reason.value: count for reason, count in outcome.dropped.items()})
        for link in outcome.links:
            if link.kind in self._listings:
                continue
            if refusal := self._crawl.run.scope.refusal(link.url, link.kind):
                self._dropped[refusal.value] += 1
            elif link.url not in self._links or link.published:
                self._links[link.url] = link
                self._has_articles |= link.kind is Kind.ARTICLE and self._may_visit(link.url)

    def _may_visit(self, url: str) -> bool:
        """False where a robots.txt that was already read forbids the address."""
        robots = self._crawl.robots_of(host_of(url))
        return robots is None or robots.allows(url)

    def _varied_articles(self) -> list[Link]:
        """One of each URL pattern first, the commonest first, and none that robots.txt forbids."""
        by_pattern: dict[str, list[Link]] = {}
        for url, link in self._links.items():
            if link.kind is Kind.ARTICLE and url not in self._samples and self._may_visit(url):
                by_pattern.setdefault(pattern_of(url), []).append(link)
        groups = sorted(by_pattern.values(), key=len, reverse=True)
        return [link for row in zip_longest(*groups) for link in row if link]

    def _sample(self, request: Request, page: Page | None) -> Sample:
        if page is None:
            return Sample(request.origin)
        reading = extract_story([page], with_shared_rules(self._site, self._crawl.shared_rules))
        return Sample(request.url, reading.article, None, reading.template_misses)

    def _robots_result(self, url: str, outcome: Outcome) -> RobotsResult:
        if (robots := self._crawl.robots_of(host_of(url))) is None:
            return RobotsResult(url, _describe(outcome.reason, outcome.detail), None, [])
        state = "read" if outcome.reason is Reason.READ else f"none (status {outcome.status})"
        return RobotsResult(url, state, robots.delay, robots.sitemaps)

    def _complete_result(self) -> None:
        check, crawl = self._check, self._crawl
        check.reachable, check.requests = crawl.answers > 0, crawl.requests
        check.robots = [self._robots_result(*answer) for answer in self._robots.values()]
        for sources in (self._starts, *self._listings.values()):
            for url, source in sources.items():
                source.problem = crawl.problem_with(url) if source.links is None else None
        check.starts = [*self._starts.values()]
        check.feeds, check.sitemaps = ([*found.values()] for found in self._listings.values())
        for url, sample in self._samples.items():
            if sample.article is None:
                sample.problem = crawl.problem_with(url) or "a feed or a sitemap, not a page"
        check.articles = [*self._samples.values()]
        for kind in (Kind.ARTICLE, Kind.HUB, Kind.OTHER):
            urls = [link.url for link in self._links.values() if link.kind is kind]
            check.links[kind.name.lower()] = len(urls)
            check.examples[kind.name.lower()] = urls[:MAX_EXAMPLES]
        self._dropped["robots"] = sum(not self._may_visit(url) for url in self._links)
        check.dropped = dict(+self._dropped)
        check.notes = list(self._notes())
        check.toml = site_as_toml(self._suggested_site())

    def _suggested_site(self) -> Site:
        site, check = self._site, self._check
        urls = [source.url for source in check.starts]
        urls += [feed.url for feed in check.feeds if feed.links]
        site = replace(site, start=tuple(dict.fromkeys(urls)))
        if self._crawl.run.record.widened:
            site = replace(site, domains=tuple(sorted(self._crawl.run.scope.domains)))
        if self._needs_browser and site.downloader == "http":
            site = replace(site, downloader="browser")
        return site

    def _notes(self) -> Iterator[str]:
        check, site = self._check, self._site
        was_read = any(start.links is not None for start in check.starts)
        if widened := self._crawl.run.record.widened:
            yield f"The start URLs lead to {', '.join(widened)}."
        if self._needs_browser and site.downloader == "http":
            yield 'Pages are empty until JavaScript runs: set downloader = "browser".'
        elif was_read and not (check.links["article"] or check.articles):
            yield "No link looks like an article: start from a section or a feed."
        times = [sample.article.published or "" for sample in check.articles if sample.article]
        if not site.timezone and any(map(_WITHOUT_OFFSET.search, times)):
            yield "Times have no UTC offset: set timezone in the site file."
        if times and not any(times):
            yield "No publication time was found: add a [[template]] with a rule for published."


def _describe(reason: str, detail: str) -> str:
    return f"{reason}: {detail}" if detail else reason
