"""Fetches a few pages of one site, one after another, by the rules that a harvest keeps."""

import asyncio
import time
from typing import NamedTuple

from newscrawl.discovery.links import Found, LinkFinder
from newscrawl.discovery.listings import Listing, read_listing
from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.downloaders import Downloaders
from newscrawl.fetch.robots import Robots, decode_robots
from newscrawl.pool.policy import MAX_REDIRECTS
from newscrawl.records import Kind, Reason, Request, Response
from newscrawl.scope.site import Site
from newscrawl.scope.urls import clean_url, domain_of, host_of
from newscrawl.scope.whitelist import Scope, is_shared_feed_host
from newscrawl.settings import Settings

MAX_WAITING = 120  # seconds in all; someone is sitting at the terminal


class Visit(NamedTuple):
    url: str  # after redirects
    response: Response | None = None
    source: PageSource | None = None
    found: Found | None = None
    listing: Listing | None = None
    problem: str | None = None


class HostRules(NamedTuple):
    url: str
    robots: Robots | None  # None where it could not be read, which bars the whole host
    state: str


class Visitor:
    def __init__(self, settings: Settings, site: Site) -> None:
        self.site = site
        self.scope = Scope(site)
        self.widened: list[str] = []
        self.rules: dict[str, HostRules] = {}  # by the address of the robots.txt
        self.requests = 0
        self.answers = 0
        self._settings = settings
        self._downloaders = Downloaders(settings, [site], robots=self._robots_of)
        self._finder = LinkFinder(settings.scope.strictness)
        self._last_answer: dict[str, float] = {}
        self._turned_away: dict[str, str] = {}
        self._waited = 0.0

    async def close(self) -> None:
        await self._downloaders.close()

    def widen(self, host: str) -> None:
        """Take in the domain that a start URL leads to, unless the site names its domains."""
        if not self.site.domains and not is_shared_feed_host(host):
            self.widened = sorted({*self.widened, domain_of(host)})
            self.scope = Scope(self.site, self.widened)

    async def visit(self, url: str, kind: Kind, *, is_start: bool = False) -> Visit:
        origin = url
        for _ in range(MAX_REDIRECTS + 1):
            if is_start and self.scope.refusal(url, kind) is Reason.WHITELIST:
                self.widen(host_of(url))
            if problem := await self._objection(url, kind, is_start):
                return Visit(url, problem=problem)
            request = Request(self.requests, url, self.site.name, kind, origin)
            visit = self._read(request, await self._fetch(request))
            response = visit.response
            target = (response and response.location) or (visit.found and visit.found.refresh)
            if visit.problem or not target:
                return visit
            if not (cleaned := clean_url(target, url)):
                return Visit(url, problem=Reason.BAD_REDIRECT)
            url = cleaned
        return Visit(url, problem=Reason.REDIRECT_LOOP)

    async def rules_for(self, url: str) -> HostRules:
        address = url[: url.index("/", 8)] + "/robots.txt"
        if address not in self.rules:
            self.rules[address] = await self._read_robots(address)
        return self.rules[address]

    def may_visit(self, url: str) -> bool:
        """False where a robots.txt that was already read bars the address."""
        robots = self._robots_of(host_of(url))
        return robots is None or robots.allows(url)

    def _robots_of(self, host: str) -> Robots | None:
        known = (robots for url, robots, _ in self.rules.values() if host_of(url) == host)
        return next(filter(None, known), None)

    async def _objection(self, url: str, kind: Kind, is_start: bool) -> str | None:
        refusal = self.scope.refusal(url, kind)
        if refusal and not (is_start and refusal is Reason.CHANNEL):
            return f"{refusal}: {self.scope.explain(url, kind)}"
        if wall := self._turned_away.get(host_of(url)):
            return f"not requested after {wall}"
        _, robots, state = await self.rules_for(url)
        if robots is None:
            return f"{Reason.ROBOTS_UNREACHABLE}: {state}"
        if not robots.allows(url):
            return f"{Reason.ROBOTS}: barred by {robots.rule_for(url)}"
        if self._waited + self._wait_before(url) > MAX_WAITING:
            return "not requested: at this host's pace the check would take too long"
        return None

    async def _read_robots(self, address: str) -> HostRules:
        url: str | None = address
        for _ in range(MAX_REDIRECTS + 1):
            if url is None:
                break
            request = Request(self.requests, url, self.site.name, Kind.ROBOTS, address)
            response = await self._fetch(request)
            if 400 <= response.status < 500 and response.status != 429:
                return HostRules(address, Robots(""), f"none (status {response.status})")
            if response.failure:
                return HostRules(address, None, _described(response.failure, response.detail))
            if not response.location:
                return HostRules(address, Robots(decode_robots(response.content)), "read")
            url = clean_url(response.location, url)
        return HostRules(address, Robots(""), "none (its redirects lead nowhere)")

    def _wait_before(self, url: str) -> float:
        host = host_of(url)
        if host not in self._last_answer:
            return 0.0
        robots = self._robots_of(host)
        delay = max(self._settings.fetch.delay, (robots and robots.delay) or 0.0)
        return max(self._last_answer[host] + delay - time.monotonic(), 0.0)

    async def _fetch(self, request: Request) -> Response:
        wait = self._wait_before(request.url)
        self._waited += wait
        await asyncio.sleep(wait)
        response = await self._downloaders.fetch(request, self.site)
        self.requests += 1
        if response.status:
            self.answers += 1
            self._last_answer[host_of(request.url)] = time.monotonic()
        return response

    def _read(self, request: Request, response: Response) -> Visit:
        url, content_type = request.url, response.headers.get("content-type", "")
        strictness = self._settings.scope.strictness
        is_whole = not response.failure and not response.location
        if is_whole and (listing := read_listing(response.content, url, content_type, strictness)):
            return Visit(url, response, listing=listing)
        source = PageSource(response.content, content_type)
        fault = self._downloaders.inspect(request, response, source, self.site)
        reason, detail = fault[:2] if fault else (response.failure, response.detail)
        if reason:
            if reason in (Reason.BLOCKED, Reason.RATE_LIMITED):
                self._turned_away[host_of(url)] = _described(reason, detail)
            return Visit(url, problem=_described(reason, detail))
        found = self._finder.find(source, url, self.scope) if is_whole else None
        return Visit(url, response, source, found)


def _described(reason: Reason, detail: str) -> str:
    return f"{reason}: {detail}" if detail else reason
