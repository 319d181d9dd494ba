"""A user's program as a site's downloader."""

import itertools
import time
from collections.abc import Mapping
from functools import partial
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from newscrawl.fetch.body import size_limit
from newscrawl.fetch.cookies import Cookies
from newscrawl.fetch.credentials import request_headers, user_agent
from newscrawl.fetch.errors import one_line
from newscrawl.fetch.headers import read_head, redirect_target
from newscrawl.fetch.proxies import Proxies
from newscrawl.records import Kind, Reason, Request, Response
from newscrawl.settings import Program, Settings
from newscrawl.sites.site import Site
from newscrawl.workers.program import Record, RecordFailed, Supervisor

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
        self._cookies = Cookies()
        self._proxies = Proxies(settings.fetch)
        self._ids = itertools.count(1)

    async def fetch(self, request: Request, site: Site, headers: Mapping[str, str]) -> Response:
        cookies = self._cookies.for_request(request.url, site)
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
                "headers": request_headers(request, self._user_agent, headers, cookies),
                "proxy": self._proxies.choose(request.url, site),
                "timeout": self._settings.timeout,
                "max_bytes": self._size_limit(request),
            },
        }
        try:
            return await self._program.ask(record, partial(self._read, request, site))
        except RecordFailed as error:
            return Response(request.url, failure=Reason.WORKER_FAILED, detail=one_line(str(error)))

    async def close(self) -> None:
        await self._program.close()

    def _size_limit(self, request: Request) -> int:
        return size_limit(request.kind, self._settings.max_body_mb << 20)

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
            return read_head(request, 302, [("location", final or "")])
        pairs = [
            (name.lower(), str(value))
            for name, values in meta.headers.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        self._cookies.update(request.url, site, [v for name, v in pairs if name == "set-cookie"])
        head = read_head(request, answer.status, pairs)
        content, limit = answer.content or b"", self._size_limit(request)
        if head.status >= 400:
            return replace(head, content=content[:limit])
        if head.failure or head.status >= 300:
            return head
        if len(content) > limit:
            return replace(head, failure=Reason.TOO_LARGE, detail=f"over {limit >> 20} MB")
        if request.kind is Kind.ARTICLE and not content.strip():
            return replace(head, failure=Reason.BAD_RESPONSE, detail="the page is empty")
        return replace(head, content=content)
