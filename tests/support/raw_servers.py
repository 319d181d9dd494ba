"""Loopback servers that answer byte for byte as a test says: HTTP and DNS."""

import asyncio
import socket
import ssl
import struct
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import trustme

from newscrawl.fetch.downloaders import Downloaders
from newscrawl.records import Kind, Request, Response
from newscrawl.settings import FetchSettings, Settings
from newscrawl.sites.site import Site

PAGE = b"<html><body><h1>Ferry fares rise</h1>%s</body></html>" % b"".join(
    b"<p>Crossing number %d will cost more from the spring.</p>" % n for n in range(200)
)


@dataclass
class ReceivedRequest:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes
    connection: int
    time: float


Script = Callable[[ReceivedRequest, asyncio.StreamWriter], Awaitable[None]]


def answer(body: bytes = PAGE, *headers: bytes, status: int = 200, framed: bool = True) -> bytes:
    framing = b"Content-Length: %d" % len(body) if framed else b"Connection: close"
    return b"\r\n".join([b"HTTP/1.1 %d Status" % status, framing, *headers, b"", body])


def reset(writer: asyncio.StreamWriter) -> None:
    linger = struct.pack("ii", 1, 0)
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    writer.transport.abort()


@dataclass
class Server:
    """Answers by request target, `*` for any other. Bytes are sent, and a script is run."""

    routes: dict[str, bytes | Script]
    port: int = 0
    url: str = ""
    heard: list[ReceivedRequest] = field(default_factory=list)
    open: set[asyncio.StreamWriter] = field(default_factory=set)
    tasks: list[asyncio.Task[None]] = field(default_factory=list)

    @property
    def targets(self) -> list[str]:
        return [heard.target for heard in self.heard]

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.open.add(writer)
        self.tasks.append(asyncio.create_task(self._talk(reader, writer, len(self.tasks))))

    async def _talk(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, number: int
    ) -> None:
        try:
            with suppress(OSError, asyncio.IncompleteReadError):
                while not writer.is_closing():
                    line, *lines = (
                        (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                    )
                    pairs = (header.split(":", 1) for header in lines)
                    headers = {name.lower(): value.strip() for name, value in pairs}
                    body = await reader.readexactly(int(headers.get("content-length", 0)))
                    method, target, _ = line.split(" ")
                    heard = ReceivedRequest(method, target, headers, body, number, time.monotonic())
                    self.heard.append(heard)
                    reply = self.routes.get(target, self.routes.get("*", answer(b"", status=404)))
                    if not isinstance(reply, bytes):
                        await reply(heard, writer)
                        continue
                    writer.write(reply)
                    await writer.drain()
                    if b"Connection: close" in reply[:200]:
                        break
        finally:
            self.open.discard(writer)
            writer.close()


@asynccontextmanager
async def serve(
    routes: dict[str, bytes | Script], host: str = "127.0.0.1", tls: ssl.SSLContext | None = None
) -> AsyncIterator[Server]:
    server = Server(routes)
    listener = await asyncio.start_server(server.accept, host, 0, ssl=tls, backlog=1000)
    server.port = listener.sockets[0].getsockname()[1]
    server.url = f"{'https' if tls else 'http'}://{host}:{server.port}"
    try:
        yield server
    finally:
        listener.close()
        for task in server.tasks:
            task.cancel()
        await asyncio.gather(*server.tasks, return_exceptions=True)


def server_tls(issuer: trustme.CA, *names: str) -> ssl.SSLContext:
    """For a server on 127.0.0.1, or with these names."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    issuer.issue_cert(*(names or ["127.0.0.1"])).configure_cert(context)
    return context


def tunnel(tls: ssl.SSLContext) -> Script:
    """A proxy's answer to CONNECT, after which it plays the site itself."""

    async def script(heard: ReceivedRequest, writer: asyncio.StreamWriter) -> None:
        writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
        await writer.start_tls(tls)

    return script


class NameServer(asyncio.DatagramProtocol):
    """Maps a name to an IPv4 address, to `fail` or to `silent`. Other names do not exist."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self.names = dict(names)
        self.asked: list[str] = []
        self.address = ""

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self.address = f"127.0.0.1:{transport.get_extra_info('sockname')[1]}"

    def datagram_received(self, data: bytes, addr: Any) -> None:
        labels, at = [], 12
        while data[at]:
            labels.append(data[at + 1 : at + 1 + data[at]].decode().lower())
            at += data[at] + 1
        name = ".".join(labels)
        self.asked.append(name)
        known = self.names.get(name, self.names.get("*"))
        if known == "silent":
            return
        code = {None: 3, "fail": 2}.get(known, 0)
        record = b""
        if known and not code and data[at + 1 : at + 3] == b"\0\1":
            record = b"\xc0\x0c" + struct.pack(">HHIH", 1, 1, 0, 4) + socket.inet_aton(known)
        head = data[:2] + struct.pack(">5H", 0x8180 | code, 1, bool(record), 0, 0)
        self._transport.sendto(head + data[12 : at + 5] + record, addr)


@asynccontextmanager
async def name_server(names: Mapping[str, str]) -> AsyncIterator[NameServer]:
    transport, server = await asyncio.get_running_loop().create_datagram_endpoint(
        lambda: NameServer(names), local_addr=("127.0.0.1", 0)
    )
    try:
        yield server
    finally:
        transport.close()


@dataclass
class Client:
    downloaders: Downloaders
    site: Site

    async def get(self, url: str, kind: Kind = Kind.ARTICLE, **details: Any) -> Response:
        request = Request(1, url, self.site.name, kind, url, **details)
        return await self.downloaders.fetch(request, self.site)


@asynccontextmanager
async def client(
    start: str, site: Mapping[str, Any] | None = None, **fetch: Any
) -> AsyncIterator[Client]:
    """Downloaders for one site with the keys in `site`, under the given `fetch` settings."""
    settings = Settings(fetch=FetchSettings(**{"delay": 0, **fetch}))
    defined = Site("courier", (f"{start}/",), **(site or {}))
    downloaders = Downloaders(settings, [defined])
    try:
        yield Client(downloaders, defined)
    finally:
        await downloaders.close()


async def fetch_one(reply: bytes | Script, kind: Kind = Kind.ARTICLE, **fetch: Any) -> Response:
    async with serve({"*": reply}) as server, client(server.url, **fetch) as crawler:
        return await crawler.get(f"{server.url}/news/1", kind)
