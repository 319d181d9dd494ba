"""Runs one downloaded page in the browser, until it has nothing more to show."""

import asyncio
import logging
import time
from collections import Counter
from contextlib import suppress
from functools import cache
from importlib.resources import files

from msgspec import Struct, convert
from msgspec.structs import replace
from playwright.async_api import BrowserContext, Error, Page, Route
from playwright.async_api import Request as PageRequest

from newscrawl.fetch.browser.interceptor import PERMANENT, Initiator, Interceptor
from newscrawl.fetch.client import Call
from newscrawl.fetch.cookies import Cookies
from newscrawl.fetch.credentials import origin_of
from newscrawl.fetch.errors import one_line
from newscrawl.records import Reason, Response
from newscrawl.settings import FetchSettings
from newscrawl.sites.site import Site

log = logging.getLogger(__name__)

MAX_REQUESTS = 100  # of one page
MAX_REPEATS = 3  # of one request: more is polling
MAX_NETWORK_SECONDS = 120  # beyond fetch.timeout, for a page whose requests wait for their turns

_OPENING_SECONDS = 60  # for an empty tab, which is our time and not the site's
_POLL = 0.1
_QUIET_POLLS = 3
_MAX_IDLE_POLLS = 60  # for timers and animations, which may never end
_THIN_TEXT = 200
_OUR_HEADERS = frozenset({"host", "cookie", "user-agent", "accept-encoding", "content-length"})
_WIRE_HEADERS = frozenset({"content-encoding", "content-length", "transfer-encoding", "connection"})


class _State(Struct, frozen=True):
    """What watch.js reports."""

    loaded: bool = False
    timers: int = 0
    text: int = 0
    links: int = 0

    @property
    def thin(self) -> bool:
        return self.text < _THIN_TEXT and self.links < 3


class CookieSync:
    """Keeps `document.cookie` and the downloader's jar the same."""

    def __init__(self, context: BrowserContext, jar: Cookies, url: str, site: Site) -> None:
        self._context = context
        self._jar = jar
        self._url = url
        self._site = site
        self._synced: dict[str, str] = {}

    async def to_browser(self) -> None:
        cookies = self._jar.for_request(self._url, self._site)
        for name, value in cookies.items() - self._synced.items():
            self._synced[name] = value
            with suppress(Error):  # Chromium refuses some that servers set
                await self._context.add_cookies(
                    [{"name": name, "value": value, "url": f"{origin_of(self._url)}/"}]
                )

    async def from_browser(self) -> bool:
        """Take over the cookies that scripts have set. Returns whether there were any."""
        lines = []
        for cookie in await self._context.cookies(self._url):
            name, value, domain = cookie["name"], cookie["value"], cookie["domain"]
            if self._synced.get(name) != value:
                self._synced[name] = value
                scope = f"; Domain={domain}" if domain.startswith(".") else ""
                lines.append(f"{name}={value}; Path={cookie['path']}{scope}")
        self._jar.update(self._url, self._site, lines)
        return bool(lines)


class Rendering:
    def __init__(
        self,
        initiator: Initiator,
        document: Response,
        interceptor: Interceptor,
        cookies: CookieSync,
        settings: FetchSettings,
    ) -> None:
        self.needs_other_domains = False  # it stayed empty, and was refused something from there
        self._was_refused = False
        self._initiator = initiator
        self._request = initiator.page
        self._document = document
        self._interceptor = interceptor
        self._cookies = cookies
        self._settings = settings
        self._served = False
        self._requests_left = MAX_REQUESTS
        self._leaving_for: str | None = None
        self._loading: set[asyncio.Task[Response]] = set()
        self._asked: Counter[tuple[str, bytes | None]] = Counter()
        self._missing: Response | None = None  # a request that may succeed another time

    async def run(self, context: BrowserContext) -> Response:
        """Raises TimeoutError where the page hangs, and Playwright's Error where it crashes."""
        try:
            async with asyncio.timeout(_OPENING_SECONDS) as deadline:
                await context.add_init_script(_watch_script())
                await self._cookies.to_browser()
                page = await context.new_page()
                await context.route("**/*", lambda route: self._answer(route, page))
                deadline.reschedule(asyncio.get_running_loop().time() + self._settings.timeout)
                state = await self._settle(page, deadline)
                await self._cookies.from_browser()
                if self._leaving_for:
                    return replace(self._document, content=b"", location=self._leaving_for)
                self.needs_other_domains = state.thin and self._was_refused
                # What is missing may be the story, or a widget that is always broken.
                first_try = self._request.tries == 0 and self._settings.retries > 0
                if self._missing and (state.thin or first_try):
                    detail = f"{self._missing.url}: {self._missing.detail or self._missing.failure}"
                    return replace(
                        self._missing, url=self._request.url, content=b"", detail=one_line(detail)
                    )
                flattened = await page.evaluate("window.__newscrawlFlattened?.()")
                return self._rendered(flattened or await page.content())
        finally:
            self._requests_left = 0
            for download in self._loading:
                download.cancel()
            await asyncio.gather(*self._loading, return_exceptions=True)

    async def _settle(self, page: Page, deadline: asyncio.Timeout) -> _State:
        """Wait until no request is open, no short timer is pending and the text stays the same."""
        await page.goto(self._request.url, wait_until="commit", timeout=0)
        state, quiet, idle = _State(), 0, 0
        network_deadline = time.monotonic() + self._settings.timeout + MAX_NETWORK_SECONDS
        loop = asyncio.get_running_loop()
        while not self._leaving_for:
            if self._loading:
                # The requests have timeouts of their own, and waiting for a turn is no fault.
                left = (deadline.when() or 0) - loop.time()
                deadline.reschedule(None)
                await asyncio.wait(
                    self._loading, timeout=max(0, network_deadline - time.monotonic())
                )
                deadline.reschedule(loop.time() + left)
                if time.monotonic() >= network_deadline:
                    self._missing = Response(
                        self._request.url, failure=Reason.TIMEOUT, detail="its requests never end"
                    )
                    break
                quiet = 0
            await asyncio.sleep(_POLL)
            before = state
            state = convert(await page.evaluate("window.__newscrawlState?.() ?? {}"), _State)
            idle += 1
            quiet = quiet + 1 if state == before and state.loaded and not state.timers else 0
            nearly_out = (deadline.when() or 0) - loop.time() < self._settings.timeout / 4
            # An empty page gets longer: it may fill itself from an interval or a worker.
            done = quiet >= _QUIET_POLLS * (5 if state.thin else 1) or idle >= _MAX_IDLE_POLLS
            if (done or nearly_out) and not self._loading:
                break
        return state

    def _rendered(self, html: str) -> Response:
        content = html.encode(errors="replace")
        if len(content) > self._settings.max_body_mb << 20:
            detail = f"the rendered page is larger than {self._settings.max_body_mb} MB"
            return replace(self._document, content=b"", failure=Reason.TOO_LARGE, detail=detail)
        # The validators are the shell's, which stays the same while its stories change.
        dropped = _WIRE_HEADERS | {"etag", "last-modified"}
        headers = {k: v for k, v in self._document.headers.items() if k not in dropped}
        headers["content-type"] = "text/html; charset=utf-8"
        return replace(self._document, headers=headers, content=content)

    async def _answer(self, route: Route, page: Page) -> None:
        asked = route.request
        with suppress(Error):  # the page may be gone by now
            if asked.is_navigation_request() and asked.frame is page.main_frame:
                await self._answer_navigation(route)
            elif asked.resource_type == "stylesheet":
                await route.fulfill(content_type="text/css", body="")  # apps stop if one fails
            elif asked.resource_type in ("script", "xhr", "fetch") and self._admits(asked):
                await self._answer_from_network(route)
            else:
                await route.abort()

    async def _answer_navigation(self, route: Route) -> None:
        if not self._served:
            self._served = True
            await route.fulfill(
                content_type=_content_type(self._document), body=self._document.content
            )
            return
        target = route.request.url
        # A reload brings something new only with a new cookie.
        if route.request.method == "GET" and (
            target != self._request.url or await self._cookies.from_browser()
        ):
            self._leaving_for = target
        await route.fulfill(status=204)  # on which a browser stays where it is

    def _admits(self, asked: PageRequest) -> bool:
        key = asked.url, asked.post_data_buffer
        if not self._requests_left or self._asked[key] >= MAX_REPEATS:
            return False
        self._asked[key] += 1
        self._requests_left -= 1
        return asked.method in ("GET", "HEAD", "POST")

    async def _answer_from_network(self, route: Route) -> None:
        download = asyncio.create_task(self._download(route.request))
        self._loading.add(download)
        await asyncio.wait([download])
        self._loading.discard(download)
        if download.cancelled():
            await route.abort()
            return
        response = download.result()
        if response.failure:
            log.debug("%s did not get %s: %s", self._request.url, response.url, response.failure)
            self._was_refused |= response.failure is Reason.WHITELIST
            if response.failure not in PERMANENT:
                self._missing = response
        if response.failure and response.status < 400:
            await route.abort()
        else:
            headers = {k: v for k, v in response.headers.items() if k not in _WIRE_HEADERS}
            await route.fulfill(status=response.status, headers=headers, body=response.content)

    async def _download(self, asked: PageRequest) -> Response:
        own = {k: v for k, v in asked.headers.items() if k not in _OUR_HEADERS and k[:4] != "sec-"}
        if asked.resource_type == "script":
            return await self._interceptor.script(asked.url, self._initiator, own)
        await self._cookies.from_browser()
        call = Call(asked.method, asked.post_data_buffer)
        response = await self._interceptor.resource(asked.url, self._initiator, own, call)
        await self._cookies.to_browser()
        return response


def _content_type(document: Response) -> str:
    """HTML, whatever the label said, and in UTF-8 where the bytes are."""
    try:
        if not document.content.decode().isascii():
            return "text/html; charset=utf-8"
    except UnicodeDecodeError:
        pass
    _, _, parameters = document.headers.get("content-type", "").partition(";")
    return f"text/html;{parameters}" if parameters else "text/html"


@cache
def _watch_script() -> str:
    return files(__package__).joinpath("watch.js").read_text("utf-8")
