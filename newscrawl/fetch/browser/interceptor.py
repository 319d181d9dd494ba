"""The one way from a rendered page to the network: whitelist, robots.txt, pace, then HTTP."""

import asyncio
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import TTLCache

from newscrawl.fetch.client import Call, HttpDownloader
from newscrawl.fetch.credentials import is_own, origin_of, site_headers
from newscrawl.fetch.robots import Robots, decode_robots
from newscrawl.records import Kind, Reason, Request, Response
from newscrawl.settings import FetchSettings
from newscrawl.sites.site import Site
from newscrawl.urls.clean import domain_of, host_of

MAX_REDIRECTS = 5
MAX_CACHED_BYTES = 64 << 20
MAX_CACHED_ROBOTS = 1000
CACHE_SECONDS = 1800

_MAX_HOSTS = 1000  # beyond this, hosts that have long been idle are dropped
_FORGET_AFTER = 3600

# Asking again would bring the same answer.
PERMANENT = frozenset(
    {
        Reason.WHITELIST,
        Reason.EXCLUDED,
        Reason.ROBOTS,
        Reason.PRIVATE_ADDRESS,
        Reason.NOT_FOUND,
        Reason.FORBIDDEN,
        Reason.CLIENT_ERROR,
        Reason.NO_SUCH_HOST,
        Reason.BAD_URL,
        Reason.BAD_REDIRECT,
        Reason.REDIRECT_LOOP,
        Reason.WRONG_TYPE,
        Reason.TOO_LARGE,
    }
)

_ALLOW_ALL = Robots("")


class Initiator(NamedTuple):
    """The page that makes a request."""

    page: Request
    site: Site
    any_domain: bool  # it may load scripts and data from outside the site


class Interceptor:
    def __init__(
        self,
        settings: FetchSettings,
        http: HttpDownloader,
        robots: Callable[[str], Robots | None] | None,
    ) -> None:
        self._delay = settings.delay
        self._http = http
        self._throttle = _Throttle(settings.per_host)
        self._robots_of_pool = robots or (lambda host: None)
        self._robots: TTLCache[str, asyncio.Task[Robots | None]] = TTLCache(
            MAX_CACHED_ROBOTS, CACHE_SECONDS
        )
        self._scripts: TTLCache[tuple[str, str], Response] = TTLCache(
            MAX_CACHED_BYTES, CACHE_SECONDS, getsizeof=lambda script: len(script.content) + 4096
        )

    async def leased(self, request: Request, site: Site, headers: Mapping[str, str]) -> Response:
        """A request that the pool has checked. It shares the host's delay with pages' requests."""
        host = host_of(request.url)
        async with self._throttle.turn(host, self._delay_of(self._robots_of_pool(host))):
            return await self._http.fetch(request, site, headers)

    async def script(self, url: str, initiator: Initiator, own: dict[str, str]) -> Response:
        """Scripts are cached: a site's pages share them, and each request waits for the delay."""
        if reason := _refusal(url, initiator):  # though another page may have been given it
            return Response(url, failure=reason)
        key = initiator.site.name, url
        if response := self._scripts.get(key):
            return response
        response = await self.resource(url, initiator, own, Call())
        if not response.failure and "no-store" not in response.headers.get("cache-control", ""):
            with suppress(ValueError):  # larger than the whole cache
                self._scripts[key] = response
        return response

    async def resource(
        self, url: str, initiator: Initiator, own: dict[str, str], call: Call
    ) -> Response:
        """What a page asks for, with its `own` headers. Every hop of a redirect is checked."""
        page, site, _ = initiator
        for _ in range(MAX_REDIRECTS + 1):
            if reason := _refusal(url, initiator):
                return Response(url, failure=reason)
            robots = await self._robots_for(url, initiator)
            if robots is None:
                return Response(url, failure=Reason.ROBOTS_UNREACHABLE)
            if not robots.allows(url):
                return Response(url, failure=Reason.ROBOTS)
            request = Request(page.lease, url, site.name, Kind.OTHER, url)
            async with self._throttle.turn(host_of(url), self._delay_of(robots)):
                response = await self._http.fetch(
                    request, site, own | site_headers(url, site), call
                )
            if not response.location:
                return response
            if url.startswith("https:") and response.location.startswith("http:"):
                # Mixed content, which browsers refuse: a script's headers and body may be secret.
                return Response(url, failure=Reason.BAD_REDIRECT, detail="to plain HTTP")
            if response.status not in (307, 308):
                call = Call()
            if origin_of(response.location) != origin_of(url):
                own = {name: value for name, value in own.items() if name != "authorization"}
            url = response.location.partition("#")[0]
        return Response(url, failure=Reason.REDIRECT_LOOP)

    def close(self) -> None:
        for download in self._robots.values():
            download.cancel()

    def _delay_of(self, robots: Robots | None) -> float:
        return max(self._delay, (robots and robots.delay) or 0)

    async def _robots_for(self, url: str, initiator: Initiator) -> Robots | None:
        """None where the file cannot be had, which disallows the host for now."""
        host = host_of(url)
        if robots := self._robots_of_pool(host):
            return robots
        if (download := self._robots.get(host)) is None:
            address = f"{url.partition(':')[0]}://{host}/robots.txt"
            download = asyncio.create_task(self._download_robots(address, initiator))
            self._robots[host] = download
        robots = await asyncio.shield(download)  # other pages wait for it too
        if robots is None:
            self._robots.pop(host, None)
        return robots

    async def _download_robots(self, url: str, initiator: Initiator) -> Robots | None:
        page, site, _ = initiator
        for _ in range(MAX_REDIRECTS + 1):
            request = Request(page.lease, url, site.name, Kind.ROBOTS, url)
            response = await self.leased(request, site, site_headers(url, site))
            if response.failure:
                return _ALLOW_ALL if response.failure in PERMANENT else None
            if not response.location:
                return Robots(decode_robots(response.content))
            url = response.location
            if _refusal(url, initiator) is Reason.WHITELIST:
                break
        return _ALLOW_ALL


def _refusal(url: str, initiator: Initiator) -> Reason | None:
    """Channels name where the stories are. Their scripts and data lie elsewhere on the site."""
    if not url.startswith(("http://", "https://")):
        return Reason.WHITELIST
    page, site, any_domain = initiator
    # The pool may have widened the site to the page's own domain.
    beside_page = not site.domains and domain_of(host_of(url)) == domain_of(host_of(page.url))
    if not (any_domain or beside_page or is_own(url, site)):
        return Reason.WHITELIST
    return Reason.EXCLUDED if any(re.search(pattern, url) for pattern in site.exclude) else None


@dataclass(slots=True)
class _Host:
    slots: asyncio.Semaphore
    ended: deque[float]  # when each free slot's last response ended
    users: int = 0


class _Throttle:
    """Keeps each host's delay among the requests that pages make, which the pool cannot see."""

    def __init__(self, per_host: int) -> None:
        self._per_host = per_host
        self._hosts: dict[str, _Host] = {}

    @asynccontextmanager
    async def turn(self, name: str, delay: float) -> AsyncIterator[None]:
        """Wait for a free slot, and until `delay` has passed since its last response."""
        host = self._hosts.get(name) or self._add(name)
        host.users += 1
        try:
            async with host.slots:
                ended = host.ended.popleft()
                try:
                    await asyncio.sleep(max(0, ended + delay - time.monotonic()))
                    yield
                finally:
                    host.ended.append(time.monotonic())
        finally:
            host.users -= 1

    def _add(self, name: str) -> _Host:
        if len(self._hosts) >= _MAX_HOSTS:
            long_ago = time.monotonic() - _FORGET_AFTER
            self._hosts = {
                key: host
                for key, host in self._hosts.items()
                if host.users or host.ended[-1] > long_ago
            }
        never = deque([float("-inf")] * self._per_host)
        host = self._hosts[name] = _Host(asyncio.Semaphore(self._per_host), never)
        return host
