"""A user's program as a site's downloader."""

import itertools
import time
from functools import partial
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from yarl import URL

from newscrawl.fetch.client import cookie_target
from newscrawl.fetch.cookies import CookieJar
from newscrawl.fetch.credentials import site_cookies, user_agent
from newscrawl.fetch.errors import one_line, reason_for_status
from newscrawl.fetch.headers import REDIRECTS, redirect_target, retry_after, safe_headers
from newscrawl.fetch.proxies import Proxies
from newscrawl.fetch.robots import PRODUCT_TOKEN
from newscrawl.records import Kind, Reason, Request, Response
from newscrawl.settings import Program, Settings
from newscrawl.sites.site import Site
from newscrawl.workers.program import Record, RecordFailed, Supervisor

LARGEST_LISTING = 64 << 20  # sitemaps and feeds may be larger than pages
_NO_ANSWER = {
    Reason.TIMEOUT,
    Reason.CONNECT_FAILED,
    Reason.CONNECTION_RESET,
    Reason.TRUNCATED,
    Reason.BAD_ENCODING,
    Reason.TOO_LARGE,
    Reason.BAD_CERTIFICATE,
    Reason.NO_SUCH_HOST,
    Reason.DNS_FAILED,
}


class _MetaData(Struct):
    headers: dict[str, str | int | list[str]] = {}
    reason: str = ""
    detail: str = ""


class _Answer(Struct):
    status: Annotated[int, Meta(ge=0, le=999)]
    url: str | None = None
    content: bytes | None = None
    meta_data: _MetaData | None = None


class ProgramDownloader:
    """Like HttpDownloader: one request each time, and every failure comes back as a value."""

    def __init__(self, name: str, program: Program, settings: Settings) -> None:
        self._name = name
        self._settings = settings.fetch
        # The host may have seen a request that is handed out again, so it keeps its delay.
        self._program = Supervisor("downloader", name, program, pause=settings.fetch.delay)
        self._user_agent = user_agent(settings.fetch.contact)
        self._cookies = CookieJar()
        self._proxies = Proxies(settings.fetch)
        self._ids = itertools.count(1)

    async def fetch(self, request: Request, site: Site) -> Response:
        record = {
            "id": str(next(self._ids)),
            "url": request.url,
            "downloader": self._name,
            "retry_time": request.tries,
            "status": "fetching",
            "created_time": time.time(),
            "meta_data": {
                "site": site.name,
                "kind": request.kind.name.lower(),
                "headers": self._headers(request, site),
                "proxy": self._proxies.choose(request.url, site),
                "timeout": self._settings.timeout,
                "max_bytes": self._most_bytes(request),
            },
        }
        try:
            return await self._program.ask(record, partial(self._read, request, site))
        except RecordFailed as error:
            return Response(request.url, failure=Reason.WORKER_FAILED, detail=one_line(str(error)))

    async def close(self) -> None:
        await self._program.close()

    def _most_bytes(self, request: Request) -> int:
        limit = self._settings.max_body_mb << 20
        return max(limit, LARGEST_LISTING) if request.kind in (Kind.FEED, Kind.SITEMAP) else limit

    def _headers(self, request: Request, site: Site) -> dict[str, str]:
        headers = {"user-agent": self._user_agent, **site.headers}
        if PRODUCT_TOKEN not in headers["user-agent"]:
            headers["user-agent"] += f" {self._user_agent}"
        target = cookie_target(URL(request.url, encoded=True), site)
        cookies = site_cookies(request.url, site) | self._cookies.cookies_for(target, time.time())
        pairs = [headers.get("cookie"), *(f"{name}={value}" for name, value in cookies.items())]
        optional = {
            "cookie": "; ".join(filter(None, pairs)),
            "if-none-match": request.etag,
            "if-modified-since": request.last_modified,
        }
        return headers | {k: v for k, v in optional.items() if v and v.isprintable()}

    def _read(self, request: Request, site: Site, record: Record) -> Response:
        try:
            answer = msgspec.convert(record, _Answer, strict=False)
        except msgspec.ValidationError as error:
            raise ValueError(error) from None
        meta = answer.meta_data or _MetaData()
        if answer.status == 0:
            reason = Reason(meta.reason) if meta.reason in _NO_ANSWER else Reason.CONNECT_FAILED
            return Response(request.url, failure=reason, detail=one_line(meta.detail))
        if answer.url and (final := redirect_target(request.url, answer.url)) != request.url:
            # The program followed a redirect. Only the pool may decide whether that page is ours.
            return _redirect(Response(request.url, 302), final)
        pairs = [
            (name.lower(), str(value))
            for name, values in meta.headers.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        if cookies := [value for name, value in pairs if name == "set-cookie"]:
            target = cookie_target(URL(request.url, encoded=True), site)
            self._cookies.remember(target, cookies, time.time())
        headers = safe_headers(pairs)
        wait = retry_after(answer.status, headers, time.time())
        head = Response(request.url, answer.status, headers, retry_after=wait)
        return _judge(request, head, answer.content or b"", self._most_bytes(request))


def _judge(request: Request, head: Response, content: bytes, most_bytes: int) -> Response:
    status, amend = head.status, partial(msgspec.structs.replace, head)
    if status in REDIRECTS:
        return _redirect(head, redirect_target(request.url, head.headers.get("location", "")))
    if status == 304 and (request.etag or request.last_modified):
        return head
    if not 200 <= status < 300:
        return amend(
            content=content[:most_bytes],
            failure=reason_for_status(status),
            detail=f"HTTP {status}",
        )
    if len(content) > most_bytes:
        return amend(failure=Reason.TOO_LARGE, detail=f"over {most_bytes >> 20} MB")
    if request.kind is Kind.ARTICLE and not content.strip():
        return amend(failure=Reason.BAD_RESPONSE, detail="the page is empty")
    return amend(content=content)


def _redirect(head: Response, target: str | None) -> Response:
    if target is None:
        return msgspec.structs.replace(head, failure=Reason.BAD_REDIRECT, detail="no valid target")
    return msgspec.structs.replace(head, location=target)
