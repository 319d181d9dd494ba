"""The HTTP downloader: one request in, one Response out."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, cast

import aiohttp
from aiohttp.http import HttpProcessingError
from msgspec.structs import replace
from yarl import URL

from newscrawl.fetch.body import Body, Budget
from newscrawl.fetch.connections import Answer, StaleConnectionError, drop_idle, open_session
from newscrawl.fetch.content import ACCEPT_ENCODING, is_cut_html
from newscrawl.fetch.cookies import CookieJar, Target
from newscrawl.fetch.credentials import sends_secrets, site_cookies, site_headers, user_agent
from newscrawl.fetch.dns import Resolver
from newscrawl.fetch.errors import FetchError, explain, one_line, reason_for_status
from newscrawl.fetch.guard import Guard, is_localhost, literal_address
from newscrawl.fetch.headers import (
    REDIRECTS,
    redirect_target,
    refresh_target,
    retry_after,
    safe_headers,
)
from newscrawl.fetch.proxies import Proxies
from newscrawl.fetch.robots import PRODUCT_TOKEN
from newscrawl.fetch.tls import IncompleteChainError, tls_context
from newscrawl.records import Kind, Reason, Request, Response
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.urls.clean import clean_url, domain_of, host_of

if TYPE_CHECKING:
    from newscrawl.fetch.intermediates import Intermediates

_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_ERROR_PAGE_SECONDS = 5
_FORWARDING_PAGE_BYTES = 1024
_MAX_CERTIFICATE_BYTES = 64 << 10
_MAX_CERTIFICATE_REDIRECTS = 3
_MAX_COMPLETED_CHAINS = 10_000
_FAULTS = (FetchError, aiohttp.ClientError, HttpProcessingError, OSError, ValueError)


class Call(NamedTuple):
    """A request for something of any type: a rendered page's script or data, or a certificate."""

    method: str = "GET"
    body: bytes | None = None
    max_bytes: int | None = None


class _Plan(NamedTuple):
    request: Request
    site: Site
    url: URL
    headers: Mapping[str, str]
    proxy: str | None
    call: Call | None
    intermediates: tuple[bytes, ...] = ()


class HttpDownloader:
    """Follows no redirect, retries nothing, and never raises for a remote fault."""

    def __init__(self, settings: Settings, sites: Iterable[Site]) -> None:
        self._settings = settings.fetch
        self.user_agent = user_agent(settings.fetch.contact)
        self.cookies = CookieJar()
        self.proxies = Proxies(settings.fetch)
        self._guard = Guard(settings.fetch.allow_private, (u for s in sites for u in s.start))
        self._resolver = Resolver(settings.fetch)
        self._budget = Budget()
        self._sessions: dict[bool, aiohttp.ClientSession] = {}  # by whether a proxy is used
        self._intermediates: Intermediates | None = None
        self._completed_chains: dict[str, tuple[bytes, ...]] = {}  # by host

    async def fetch(
        self,
        request: Request,
        site: Site,
        headers: Mapping[str, str] | None = None,
        call: Call | None = None,
    ) -> Response:
        """Download `request.url`. `headers`, in lower case, stand in for the site's own."""
        if headers is None:
            headers = site_headers(request.url, site)
        return await self._fetch(request, site, headers, call, self._exchange_completing_chain)

    async def check_address(self, url: URL, *, resolve: bool) -> None:
        """Raise where the guard refuses the URL's host.

        Our own connections are checked as they are made. `resolve` is for those that a proxy or
        another program makes, which may know names that our resolver does not.
        """
        if self._guard.allow_private:
            return
        hostname = url.raw_host or ""
        if literal_address(hostname) or is_localhost(hostname):
            self._guard.permitted(hostname, await self._resolver.addresses(hostname))
        elif resolve:
            for address in await self._resolver.addresses_if_any(hostname):
                self._guard.permitted(hostname, [address])  # the other side may pick any

    async def close(self) -> None:
        if self._intermediates:
            self._intermediates.close()
        while self._sessions:
            await self._sessions.popitem()[1].close()
        await self._resolver.close()

    def _session(self, proxy: str | None) -> aiohttp.ClientSession:
        proxied = proxy is not None
        if proxied not in self._sessions:
            guard = None if proxied else self._guard
            self._sessions[proxied] = open_session(self._settings, self._resolver, guard)
        return self._sessions[proxied]

    async def _fetch(
        self,
        request: Request,
        site: Site,
        headers: Mapping[str, str],
        call: Call | None,
        exchange: Callable[[_Plan], Awaitable[Response]],
    ) -> Response:
        proxy = None
        try:
            proxy = self.proxies.choose(request.url, site)
            url = URL(request.url, encoded=True)
            plan = _Plan(request, site, url, headers, proxy, call)
            await self.check_address(url, resolve=proxy is not None)
            try:
                return await exchange(plan)
            except StaleConnectionError as stale:
                # The server may have seen the request. Repeating the last gap keeps its pace.
                await asyncio.sleep(max(stale.idle, self._settings.delay))
                drop_idle(self._session(proxy), url)
                return await exchange(plan)
        except _FAULTS as error:
            reason, detail = explain(error, proxied=proxy is not None)
            return Response(request.url, failure=reason, detail=detail)

    async def _exchange_completing_chain(self, plan: _Plan) -> Response:
        """A handshake that fails for want of a certificate is repeated. It sent no request."""
        host = host_of(plan.request.url)
        intermediates, missing = self._completed_chains.get(host, ()), itertools.count(1)
        while True:
            try:
                return await self._exchange(plan._replace(intermediates=intermediates))
            except aiohttp.ClientConnectorCertificateError as error:
                if not isinstance(error.certificate_error, IncompleteChainError):
                    raise
                sent = error.certificate_error.sent
            if self._intermediates is None:
                from newscrawl.fetch.intermediates import Intermediates  # slow, and seldom needed

                self._intermediates = Intermediates(self._download_certificate)
            intermediates = await self._intermediates.missing_from(sent, next(missing), plan.site)
            self._completed_chains[host] = intermediates
            if len(self._completed_chains) > _MAX_COMPLETED_CHAINS:
                del self._completed_chains[next(iter(self._completed_chains))]

    async def _download_certificate(self, address: str, site: Site) -> Response:
        """Anybody can name this address: it passes the guard, and gets nothing of the site's."""
        without_secrets = Site("", (), proxy=site.proxy)
        for _ in range(_MAX_CERTIFICATE_REDIRECTS + 1):
            request = Request(0, address, "", Kind.OTHER, address)
            call = Call(max_bytes=_MAX_CERTIFICATE_BYTES)
            response = await self._fetch(request, without_secrets, {}, call, self._exchange)
            if not (response.location and (target := clean_url(response.location))):
                return replace(response, content=b"") if response.failure else response
            address = target
        return Response(address, failure=Reason.REDIRECT_LOOP, detail="too many redirects")

    async def _exchange(self, plan: _Plan) -> Response:
        request, site, url, extra, proxy, call, intermediates = plan
        method, data, _ = call or Call()
        target = cookie_target(url, site)
        headers = self._headers(request, site, target, extra)
        tls = tls_context(self._settings.ca_file, intermediates) if intermediates else True
        head = None
        try:
            async with (
                asyncio.timeout(self._settings.timeout) as deadline,
                self._session(proxy).request(
                    method,
                    url,
                    data=data,
                    headers=headers,
                    proxy=proxy,
                    ssl=tls,
                    allow_redirects=False,
                ) as answer,
            ):
                if cookies := answer.headers.getall("Set-Cookie", None):
                    self.cookies.remember(target, cookies, time.time())
                head = _read_head(request, answer)
                if head.status >= 400:
                    soon = asyncio.get_running_loop().time() + _ERROR_PAGE_SECONDS
                    deadline.reschedule(min(soon, deadline.when() or soon))
                return await self._read_body(plan, cast(Answer, answer), head)
        except TimeoutError:
            if head and head.failure:
                return head
            detail = f"no whole answer within {self._settings.timeout:g} s"
            return replace(head or Response(request.url), failure=Reason.TIMEOUT, detail=detail)
        except _FAULTS as error:
            if head is None:
                raise
            reason, detail = explain(error, proxied=proxy is not None)
            return replace(head, failure=reason, detail=detail)

    def _headers(
        self, request: Request, site: Site, target: Target, extra: Mapping[str, str]
    ) -> dict[str, str]:
        headers = {
            "User-Agent": self.user_agent,
            "Accept": _ACCEPT,
            "Accept-Encoding": ACCEPT_ENCODING,
        }
        for name, value in extra.items():
            headers[name.title()] = value
        if PRODUCT_TOKEN not in headers["User-Agent"]:
            headers["User-Agent"] += f" {self.user_agent}"
        if request.etag and request.etag.isprintable():
            headers["If-None-Match"] = request.etag
        if request.last_modified and request.last_modified.isprintable():
            headers["If-Modified-Since"] = request.last_modified
        cookies = site_cookies(request.url, site) | self.cookies.cookies_for(target, time.time())
        if cookies:
            pairs = [headers["Cookie"]] if "Cookie" in headers else []
            headers["Cookie"] = "; ".join(pairs + [f"{k}={v}" for k, v in cookies.items()])
        return headers

    async def _read_body(self, plan: _Plan, answer: Answer, head: Response) -> Response:
        request = plan.request
        limit = (plan.call and plan.call.max_bytes) or self._settings.max_body_mb << 20
        body = Body(answer, request.kind, limit, any_type=plan.call is not None)
        if head.status >= 400:
            return replace(head, content=await body.read_error_page())
        if head.failure or head.status >= 300:
            return head
        if request.kind is Kind.ROBOTS:
            content = await body.read_robots()
        else:
            content = await body.read(self._budget)
        framed = "content-length" in head.headers or "transfer-encoding" in head.headers
        if not framed and not body.proved_whole and head.status != 204:
            if answer.wire.was_reset:
                raise FetchError(Reason.TRUNCATED, "the connection was reset within the body")
            empty = not content and request.kind is not Kind.ROBOTS
            if empty or is_cut_html(content, strict=request.tries == 0):
                raise FetchError(Reason.TRUNCATED, "the connection closed before the page's end")
        elif answer.wire.overran and is_cut_html(content, strict=True):
            raise FetchError(Reason.TRUNCATED, "Content-Length is less than the page's length")
        if "refresh" in head.headers and len(content) < _FORWARDING_PAGE_BYTES:
            head = replace(head, location=refresh_target(request.url, answer.headers["Refresh"]))
            if head.location:
                return head
        if request.kind is Kind.ARTICLE and (not content or content.isspace()):
            raise FetchError(Reason.BAD_RESPONSE, "the page is empty")
        return replace(head, content=content)


def cookie_target(url: URL, site: Site) -> Target:
    address = str(url)
    return Target(
        site.name,
        domain_of(host_of(address)),
        url.raw_host or "",
        url.raw_path,
        secure=url.scheme == "https",
        signed_in=sends_secrets(address, site),
    )


def _read_head(request: Request, answer: aiohttp.ClientResponse) -> Response:
    """All that the status and the headers decide."""
    status = answer.status
    headers = safe_headers(answer.headers.items())
    head = Response(
        request.url, status, headers, retry_after=retry_after(status, headers, time.time())
    )
    if status == 206 and not _is_whole_range(headers.get("content-range", "")):
        return replace(head, failure=Reason.TRUNCATED, detail="HTTP 206: a part of the page")
    if 200 <= status < 300 or (status == 304 and (request.etag or request.last_modified)):
        return head
    if status in REDIRECTS:
        location = answer.headers.get("Location", "")
        if target := redirect_target(request.url, location):
            return replace(head, location=target)
        detail = one_line(f"HTTP {status} without a usable Location {location}")
        return replace(head, failure=Reason.BAD_REDIRECT, detail=detail)
    return replace(
        head,
        failure=reason_for_status(status),
        detail=one_line(f"HTTP {status} {answer.reason or ''}"),
    )


def _is_whole_range(content_range: str) -> bool:
    last, _, size = content_range.removeprefix("bytes 0-").partition("/")
    return last.isdecimal() and size.isdecimal() and int(last) + 1 == int(size)
