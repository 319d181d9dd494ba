"""aiohttp, fitted to a crawl of thousands of hosts. Every use of its internals is in this file."""

import asyncio
import re
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.client_proto import ResponseHandler
from aiohttp.client_reqrep import ConnectionKey
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError
from aiohttp.http_exceptions import LineTooLong
from yarl import URL

from newscrawl.fetch.dns import Resolver, has_route
from newscrawl.fetch.errors import FetchError
from newscrawl.fetch.guard import Guard
from newscrawl.fetch.tls import tls_context
from newscrawl.records import Reason
from newscrawl.settings import FetchSettings
from newscrawl.sites.values import HEADER_NAME

READ_BYTES = 64 << 10
MAX_HEADER_LINE = 128 << 10
MAX_HEADERS = 1000
MAX_HEADER_BYTES = 512 << 10

_KEEP_ALIVE = 15
_EVICT_AFTER = 5  # seconds of idleness, when there is no room for another connection
# For each download: its own connection, and two that wait for their host's next request.
_CONNECTIONS_PER_DOWNLOAD = 3
_OTHER_FILES = 1024  # the pool's tables, the store, pipes and logs

_FRAMING = re.compile(rb"\r\n(content-length|transfer-encoding):[ \t]*([^\r\n]*)", re.I)
_NO_HEADER = re.compile(rb"\r\n(?![ \t]|%s:)[^\r\n]+" % HEADER_NAME.pattern.encode())
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_INTERIM = re.compile(rb"HTTP/\S+ +1(?!01)\d\d")


def open_session(
    settings: FetchSettings, resolver: Resolver, guard: Guard | None
) -> aiohttp.ClientSession:
    """A session without retries, cookies or decoding. Proxies may be private, so have no guard."""
    session = aiohttp.ClientSession(
        connector=_Connector(settings, _GuardedResolver(resolver, guard)),
        response_class=RawResponse,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None),
        auto_decompress=False,
        read_bufsize=READ_BYTES,
        max_line_size=MAX_HEADER_LINE,
        max_field_size=MAX_HEADER_LINE,
        max_headers=MAX_HEADERS,
    )
    session._retry_connection = False  # it would ask twice, at once, even on a new connection
    return session


def drop_idle(session: aiohttp.ClientSession, url: URL) -> None:
    """Close the connections that wait for this host, so that its next request gets a new one."""
    if isinstance(session.connector, _Connector):
        session.connector.drop_idle(url)


def fit_open_files(concurrency: int) -> int:
    """Raise the limit as far as needed and allowed. Returns the concurrency that fits it."""
    if sys.platform == "win32":
        return concurrency
    import resource

    wanted = concurrency * _CONNECTIONS_PER_DOWNLOAD + _OTHER_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return concurrency
    target = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    while target > soft:
        # macOS refuses values that its hard limit seems to allow.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (target, hard))
            soft = target
        target //= 2
    sockets = soft - min(_OTHER_FILES, soft // 2)
    return max(1, min(concurrency, sockets // _CONNECTIONS_PER_DOWNLOAD))


class StaleConnectionError(aiohttp.ClientConnectionError):
    """A connection that was kept alive ended before any byte of the answer."""

    def __init__(self, idle: float) -> None:
        super().__init__()
        self.idle = idle


class _Protocol(ResponseHandler):
    """One connection. It records how long it was idle and how it ended, which aiohttp does not."""

    def __init__(self, loop: asyncio.AbstractEventLoop, idle: dict["_Protocol", float]) -> None:
        super().__init__(loop)
        self._idle = idle
        self._idle_since: float | None = None
        self._in_body = False
        self._head = _HeadReader()
        self.header_bytes = 0
        self.was_reset = False
        self.overran = False  # more came than the announced length

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        # A TLS transport has a buffer of its own, which fills while a body waits for memory.
        if set_limits := getattr(transport, "set_read_buffer_limits", None):
            set_limits(high=READ_BYTES)

    def mark_idle(self) -> None:
        self._idle[self] = self._idle_since = time.monotonic()
        self._head, self.header_bytes, self._in_body = _HeadReader(), 0, False

    def mark_busy(self) -> float | None:
        """Returns how long it was idle, or None for a new connection."""
        self._idle.pop(self, None)
        return None if self._idle_since is None else time.monotonic() - self._idle_since

    def data_received(self, data: bytes) -> None:
        if self._in_body:
            super().data_received(data)
            return
        self.header_bytes += len(data)
        for piece in self._head.feed(data):
            super().data_received(piece)
        self._in_body = self._payload is not None and not self._payload.is_eof()
        if self.header_bytes > MAX_HEADER_BYTES and not (self._in_body or self._buffer):
            detail = f"more than {MAX_HEADER_BYTES >> 10} KB of headers"
            self.set_exception(FetchError(Reason.HEADERS_TOO_LARGE, detail))

    def set_exception(self, exc: BaseException, *args: BaseException) -> None:
        self.overran |= isinstance(exc, HttpProcessingError)
        # aiohttp leaves the reader of a body with broken chunks waiting.
        if (body := self._payload) and not body.is_eof() and body.exception() is None:
            body.set_exception(aiohttp.ClientPayloadError(str(exc)))
        if any(isinstance(cause, LineTooLong) for cause in args):
            exc = FetchError(
                Reason.HEADERS_TOO_LARGE, f"a header of over {MAX_HEADER_LINE >> 10} KB"
            )
        elif self._head.header_count > MAX_HEADERS:
            exc = FetchError(Reason.HEADERS_TOO_LARGE, f"more than {MAX_HEADERS} headers")
        super().set_exception(exc, *args)

    def connection_lost(self, exc: BaseException | None) -> None:
        self.was_reset = exc is not None
        self._idle.pop(self, None)
        super().connection_lost(exc)


class RawResponse(aiohttp.ClientResponse):
    """A response that knows its connection."""

    protocol: _Protocol

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        assert isinstance(connection.protocol, _Protocol)
        self.protocol = protocol = connection.protocol
        idle = protocol.mark_busy()
        try:
            return await super().start(connection)
        except aiohttp.ClientConnectionError:
            if idle is not None and not protocol.header_bytes:
                raise StaleConnectionError(idle) from None
            raise


class _Connector(aiohttp.TCPConnector):
    """Keeps a connection alive only while there is room for it."""

    def __init__(self, settings: FetchSettings, resolver: AbstractResolver) -> None:
        super().__init__(
            limit=0,  # the pool limits; a wait here would count against the timeout
            resolver=resolver,
            use_dns_cache=False,
            ssl=tls_context(settings.ca_file),
            keepalive_timeout=_KEEP_ALIVE,
        )
        idle: dict[_Protocol, float] = {}  # since when, the oldest first
        self._idle = idle
        self._max_idle = settings.concurrency * (_CONNECTIONS_PER_DOWNLOAD - 1)
        self._factory = partial(_Protocol, self._loop, idle)  # type: ignore[assignment]

    def _release(
        self, key: ConnectionKey, protocol: ResponseHandler, *, should_close: bool = False
    ) -> None:
        assert isinstance(protocol, _Protocol)
        should_close = should_close or protocol.should_close or not self._make_room()
        if should_close:
            protocol.abort()  # an orderly TLS shutdown would hold the socket for up to 30 s
        else:
            protocol.mark_idle()
        super()._release(key, protocol, should_close=should_close)

    def _make_room(self) -> bool:
        if len(self._idle) < self._max_idle:
            return True
        oldest, since = next(iter(self._idle.items()))
        if time.monotonic() - since < _EVICT_AFTER:
            return False
        del self._idle[oldest]
        oldest.abort()
        return True

    def drop_idle(self, url: URL) -> None:
        for key in [key for key in self._conns if (key.host, key.port) == (url.raw_host, url.port)]:
            for protocol, _ in self._conns.pop(key):
                protocol.abort()


class _GuardedResolver(AbstractResolver):
    """The guard sees the very addresses that are connected to, which defeats DNS rebinding."""

    def __init__(self, resolver: Resolver, guard: Guard | None) -> None:
        self._resolver = resolver
        self._guard = guard

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        addresses: Sequence[str]
        if self._guard:
            addresses = self._guard.permitted(host, await self._resolver.addresses(host))
        else:
            try:
                addresses = await self._resolver.addresses(host)
            except FetchError as error:
                raise FetchError(Reason.PROXY_FAILED, f"the proxy {error.detail}") from None
        if len(addresses) > 1:
            # aiohttp raises only the last error, and "no route for IPv6" would hide the real one.
            addresses = [a for a in addresses if ":" not in a or has_route(a)] or addresses
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in addresses
        ]

    async def close(self) -> None:
        await self._resolver.close()


class _HeadReader:
    """Holds the start of a response back until its head is whole, so that it can be repaired."""

    def __init__(self) -> None:
        self._held = bytearray()
        self._done = False
        self.header_count = 0

    def feed(self, data: bytes) -> list[bytes]:
        """What may go on to the parser now, in pieces that must reach it one by one."""
        if self._done:
            return [data]
        held, searched = self._held, max(len(self._held) - 3, 0)
        held += data if held else data.lstrip(b"\r\n")
        while b"HTTP/".startswith(held[:5]):
            if not (end := _END_OF_HEAD.search(held, searched)):
                return []
            if not _INTERIM.match(held):
                self.header_count = held.count(b"\n", 0, end.start())
                break
            held[:], searched = held[end.end() :].lstrip(b"\r\n"), 0
        self._done, data = True, bytes(held)
        held.clear()
        return [piece for piece in _repair_head(data) if piece]


def _repair_head(data: bytes) -> tuple[bytes, bytes]:
    """Rid a response's head of what browsers overlook and aiohttp refuses.

    That is a line that is no header, a repeated length or transfer coding, and a length beside a
    transfer coding. Bytes beyond the announced length come back apart.
    """
    blank = _END_OF_HEAD.search(data)
    if not blank or not data.startswith(b"\r\n\r\n", end := blank.start() - 1):
        return data, b""
    found = [
        (name.lower(), value.strip())
        for name, values in _FRAMING.findall(data, 0, end)
        for value in (values.split(b",") if name.lower() == b"content-length" else [values])
    ]
    framing = set(found)
    if len(found) > 1 or _NO_HEADER.search(data, 0, end):
        framing = {pair for pair in framing if pair[0] == b"transfer-encoding"} or framing
        head = _FRAMING.sub(b"", _NO_HEADER.sub(b"", data[:end]))
        head += b"".join(b"\r\n%s: %s" % pair for pair in framing)
        data, end = head + data[end:], len(head)
    for name, value in framing:
        if name == b"content-length" and value.isdigit() and len(value) < 10:
            stop = end + 4 + int(value)
            return data[:stop], data[stop:]
    return data, b""
