"""Gives each request to its site's downloader, with the middleware around it."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from msgspec.structs import replace
from yarl import URL

from newscrawl.errors import UsageError
from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.blocks import detect
from newscrawl.fetch.blocks.detect import Fault
from newscrawl.fetch.client import HttpDownloader
from newscrawl.fetch.credentials import https_upgrade, site_headers
from newscrawl.fetch.dns import nameserver_address
from newscrawl.fetch.errors import FetchError, one_line
from newscrawl.fetch.middleware import Chain, Middleware
from newscrawl.fetch.proxies import Proxies
from newscrawl.fetch.robots import Robots
from newscrawl.fetch.tls import tls_context
from newscrawl.records import Reason, Request, Response, Wall
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.sites.values import check_headers, check_proxy
from newscrawl.urls.clean import host_of

if TYPE_CHECKING:
    from newscrawl.fetch.browser.downloader import BrowserDownloader
    from newscrawl.fetch.program import ProgramDownloader


def check_downloaders(settings: Settings, sites: Iterable[Site]) -> None:
    """Raise UsageError for whatever would fail every request of a site."""
    fetch = settings.fetch
    load = cache(Middleware.load)
    for server in fetch.nameservers:
        nameserver_address(server)
    for path in fetch.middleware:
        load(path)
    if fetch.ca_file:
        tls_context(fetch.ca_file)
    if fetch.proxy:
        check_proxy(fetch.proxy, "fetch.proxy")
    proxies = Proxies(fetch)
    for site in sites:
        check_headers(site.headers, f"site {site.name}: headers")
        check_headers(site.cookies, f"site {site.name}: cookies")
        proxies.check(site)
        for path in site.middleware:
            load(path)
        if site.downloader == "browser":
            from newscrawl.fetch.browser.chromium import check_browser

            check_browser(settings.browser, site.name)
        elif site.downloader != "http" and site.downloader not in settings.downloaders:
            known = ", ".join(["http", "browser", *settings.downloaders])
            raise UsageError(
                f"site {site.name}: there is no downloader {site.downloader!r}; choose one of "
                f"{known}, or add [downloaders.{site.downloader}] to the configuration"
            )


class Downloaders:
    """All downloaders of one process. Each starts with its first request."""

    def __init__(
        self,
        settings: Settings,
        sites: Iterable[Site],
        robots: Callable[[str], Robots | None] | None = None,
    ) -> None:
        self._settings = settings
        self._robots = robots
        self._http = HttpDownloader(settings, sites)
        self._browser: BrowserDownloader | None = None
        self._programs: dict[str, ProgramDownloader] = {}
        self._load = cache(Middleware.load)  # one instance, however many sites name it
        self._chains: dict[tuple[str, ...], Chain] = {}

    async def fetch(self, request: Request, site: Site) -> Response:
        """One request. A fault of the server's or of a middleware's comes back as a value."""
        if secure := https_upgrade(request.url, site):
            # Without its secrets a site would answer with a teaser, or not at all.
            response = await self._fetch(replace(request, url=secure), site)
            if response.location != request.url:
                return replace(response, url=request.url)
            await asyncio.sleep(self._settings.fetch.delay)
        return await self._fetch(request, site)

    async def _fetch(self, request: Request, site: Site) -> Response:
        chain, name = self._chain(site), site.downloader
        try:
            headers = await chain.before(request, site_headers(request.url, site))
            if name == "http":
                response = await self._http.fetch(request, site, headers)
            elif name == "browser":
                response = await self._open_browser().fetch(request, site, headers)
            else:
                await self._http.check_address(URL(request.url, encoded=True), resolve=True)
                response = await self._open_program(name).fetch(request, site, headers)
            return await chain.after(request, response)
        except FetchError as error:
            return Response(request.url, failure=error.reason, detail=one_line(error.detail))

    def first_hop(self, url: str, site: Site) -> str:
        """The host that this machine connects to for the URL: its proxy's, or its own."""
        with suppress(FetchError):
            if proxy := self._http.proxies.choose(url, site):
                return URL(proxy).host_subcomponent or ""
        return host_of(url)

    def inspect(
        self, request: Request, response: Response, page: PageSource, site: Site
    ) -> Fault | None:
        """BLOCKED or SOFT_404 where something else stands in for the page.

        WORKER_FAILED where a detector of the user's raised.
        """
        try:
            if name := self._chain(site).detect(request, response, page):
                wall = Wall(name) if name in list(Wall) else Wall.OTHER
                return Fault(Reason.BLOCKED, one_line(name), wall)
        except FetchError as error:
            return Fault(error.reason, one_line(error.detail))
        return detect.inspect(request, response, page)

    async def close(self) -> None:
        if self._browser:
            await self._browser.close()
        for program in self._programs.values():
            await program.close()
        await self._http.close()

    def _chain(self, site: Site) -> Chain:
        if site.middleware not in self._chains:
            paths = dict.fromkeys((*self._settings.fetch.middleware, *site.middleware))
            self._chains[site.middleware] = Chain(
                map(self._load, paths), self._settings.fetch.timeout
            )
        return self._chains[site.middleware]

    def _open_browser(self) -> "BrowserDownloader":
        if self._browser is None:
            from newscrawl.fetch.browser.downloader import BrowserDownloader

            self._browser = BrowserDownloader(self._settings, self._http, self._robots)
        return self._browser

    def _open_program(self, name: str) -> "ProgramDownloader":
        if name not in self._programs:
            from newscrawl.fetch.program import ProgramDownloader

            program = self._settings.downloaders[name]
            self._programs[name] = ProgramDownloader(name, program, self._settings)
        return self._programs[name]
