"""The HTTP downloader: one request in, one Response out."""

import asyncio
import itertools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, cast

import aiohttp
from aiohttp.http import HttpProcessingError
from cachetools import LRUCache
from msgspec.structs import replace
from yarl import URL

from newscrawl.fetch.body import Body, Budget
from newscrawl.fetch.connections import RawResponse, StaleConnectionError, drop_idle, open_session
from newscrawl.fetch.content import ACCEPT_ENCODING
from newscrawl.fetch.cookies import Cookies
from newscrawl.fetch.credentials import request_headers, user_agent
from newscrawl.fetch.dns import Resolver
from newscrawl.fetch.errors import FetchError, explain
from newscrawl.fetch.guard import Guard, is_localhost, literal_address
from newscrawl.fetch.headers import read_head, refresh_target
from newscrawl.fetch.proxies import Proxies
from newscrawl.fetch.tls import IncompleteChainError, tls_context
from newscrawl.records import Kind, Reason, Request, Response
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.urls.clean import clean_url, host_of

if TYPE_CHECKING:
    from newscrawl.fetch.intermediates import Intermediates

_DEFAULT_HEADERS = {
    "accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "accept-encoding": ACCEPT_ENCODING,
}
_ERROR_PAGE_SECONDS = 5
_FORWARDING_PAGE_BYTES = 1024
_MAX_CERTIFICATE_BYTES = 64 << 10
_MAX_CERTIFICATE_REDIRECTS = 3
_MAX_COMPLETED_CHAINS = 10_000
_ERRORS = (FetchError, aiohttp.ClientError, HttpProcessingError, OSError, ValueError)


class Call(NamedTuple):
    """A request for something of any type: a rendered page's script or data, or a certificate."""

    method: str = "GET"
    body: bytes | None = None
    max_bytes: int | None = None
    complete_chain: bool = True  # fetch the certificates that the server leaves out


class _Plan(NamedTuple):
    request: Request
    site: Site
    url: URL
    headers: Mapping[str, str]
    proxy: str | None
    call: Call | None


class HttpDownloader:
    """Follows no redirect, retries nothing, and never raises for a remote fault."""

    def __init__(self, settings: Settings, sites: Iterable[Site]) -> None:
        self._settings = settings.fetch
        self.user_agent = user_agent(settings.fetch.contact)
        self.cookies = Cookies()
        self.proxies = Proxies(settings.fetch)
        self._guard = Guard(settings.fetch.allow_private, (u for s in sites for u in s.start))
        self._resolver = Resolver(settings.fetch)
        self._budget = Budget()
        self._sessions: dict[bool, aiohttp.ClientSession] = {}  # by whether a proxy is used
        self._intermediates: Intermediates | None = None
        self._chains: LRUCache[str, tuple[bytes, ...]] = LRUCache(_MAX_COMPLETED_CHAINS)  # by host

    async def fetch(
        self, request: Request, site: Site, headers: Mapping[str, str], call: Call | None = None
    ) -> Response:
        """Download `request.url`. `headers` are the site's own, with names in lower case."""
        proxy = None
        try:
            proxy = self.proxies.choose(request.url, site)
            url = URL(request.url, encoded=True)
            plan = _Plan(request, site, url, headers, proxy, call)
            await self.check_address(url, resolve=proxy is not None)
            try:
                return await self._send(plan)
            except StaleConnectionError as stale:
                # The server may have seen the request. Repeating the last gap keeps its pace.
                await asyncio.sleep(max(stale.idle, self._settings.delay))
                drop_idle(self._session(proxy), url)
                return await self._send(plan)
        except _ERRORS as error:
            reason, detail = explain(error, proxied=proxy is not None)
            return Response(request.url, failure=reason, detail=detail)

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

    async def _send(self, plan: _Plan) -> Response:
        """A handshake that fails for want of a certificate is repeated. It sent no request."""
        host = host_of(plan.request.url)
        intermediates, missing = self._chains.get(host, ()), itertools.count(1)
        while True:
            try:
                return await self._exchange(plan, intermediates)
            except aiohttp.ClientConnectorCertificateError as error:
                cause = error.certificate_error
                may_complete = plan.call is None or plan.call.complete_chain
                if not (may_complete and isinstance(cause, IncompleteChainError)):
                    raise
                sent = cause.sent
            if self._intermediates is None:
                from newscrawl.fetch.intermediates import Intermediates  # slow, and seldom needed

                self._intermediates = Intermediates(self._download_certificate)
            intermediates = await self._intermediates.missing_from(sent, next(missing), plan.site)
            self._chains[host] = intermediates

    async def _download_certificate(self, address: str, site: Site) -> Response:
        """Anybody can name this address: it passes the guard, and gets nothing of the site's."""
        without_secrets = Site("", (), proxy=site.proxy)
        for _ in range(_MAX_CERTIFICATE_REDIRECTS + 1):
            request = Request(0, address, "", Kind.OTHER, address)
            call = Call(max_bytes=_MAX_CERTIFICATE_BYTES, complete_chain=False)
            response = await self.fetch(request, without_secrets, {}, call)
            if not (response.location and (target := clean_url(response.location))):
                return replace(response, content=b"") if response.failure else response
            address = target
        return Response(address, failure=Reason.REDIRECT_LOOP, detail="too many redirects")

    async def _exchange(self, plan: _Plan, intermediates: tuple[bytes, ...]) -> Response:
        request, site, url, own, proxy, call = plan
        method, data, *_ = call or Call()
        cookies = self.cookies.for_request(request.url, site)
        headers = request_headers(request, self.user_agent, _DEFAULT_HEADERS | dict(own), cookies)
        tls = tls_context(self._settings.ca_file, intermediates) if intermediates else True
        head = None
        try:
            async with (
                asyncio.timeout(self._settings.timeout) as deadline,
                self._session(proxy).request(
                    method,
                    url,
                    data=data,
                    headers={name.title(): value for name, value in headers.items()},
                    proxy=proxy,
                    ssl=tls,
                    allow_redirects=False,
                ) as answer,
            ):
                self.cookies.update(request.url, site, answer.headers.getall("Set-Cookie", ()))
                head = read_head(
                    request, answer.status, answer.headers.items(), answer.reason or ""
                )
                if head.status >= 400:
                    soon = asyncio.get_running_loop().time() + _ERROR_PAGE_SECONDS
                    deadline.reschedule(min(soon, deadline.when() or soon))
                return await self._read_body(plan, cast(RawResponse, answer), head)
        except TimeoutError:
            if head and head.failure:
                return head
            detail = f"no whole answer within {self._settings.timeout:g} s"
            return replace(head or Response(request.url), failure=Reason.TIMEOUT, detail=detail)
        except _ERRORS as error:
            if head is None:
                raise
            reason, detail = explain(error, proxied=proxy is not None)
            return replace(head, failure=reason, detail=detail)

    async def _read_body(self, plan: _Plan, answer: RawResponse, head: Response) -> Response:
        request = plan.request
        limit = (plan.call and plan.call.max_bytes) or self._settings.max_body_mb << 20
        body = Body(request, answer, limit, any_type=plan.call is not None)
        if head.status >= 400:
            return replace(head, content=await body.read_error_page())
        if head.failure or head.status >= 300:
            return head
        content = await body.read(self._budget)
        if "refresh" in head.headers and len(content) < _FORWARDING_PAGE_BYTES:
            head = replace(head, location=refresh_target(request.url, answer.headers["Refresh"]))
            if head.location:
                return head
        if request.kind is Kind.ARTICLE and (not content or content.isspace()):
            raise FetchError(Reason.BAD_RESPONSE, "the page is empty")
        return replace(head, content=content)
