"""A loopback HTTP server that logs each request and lets a reply write any bytes it likes.

It is not aiohttp's, because tests need replies that no correct server would send.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import responses
from ssl import SSLContext
from typing import Self
from urllib.parse import parse_qsl

HTML = "text/html; charset=utf-8"


@dataclass
class Visit:
    """One request. The times are `time.monotonic()`."""

    host: str
    target: str  # path and query, as sent
    headers: dict[str, str]
    started: float
    answered: float | None = None  # just before the first byte of the reply
    status: int = 0
    story: str | None = None  # the story page that the reply held, whole

    @property
    def url(self) -> str:
        return f"http://{self.host}{self.target}"

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2]))


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    content_type: str = HTML
    headers: dict[str, str] = field(default_factory=dict)  # sent as Latin-1, byte for byte
    story: str | None = None

    def head(self, length: int | None) -> bytes:
        headers = {"Content-Type": self.content_type, **self.headers}
        if length is not None:
            headers["Content-Length"] = str(length)
        lines = [f"HTTP/1.1 {self.status} {responses.get(self.status, 'Unknown')}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        return "\r\n".join([*lines, "", ""]).encode("latin-1")

    async def send(self, writer: asyncio.StreamWriter) -> None:
        writer.write(self.head(len(self.body)) + self.body)
        await writer.drain()


Responder = Callable[[Visit], Reply]


def redirect(location: str, status: int = 301) -> Reply:
    return Reply(status=status, headers={"Location": location})


def not_found() -> Reply:
    return Reply(b"<!doctype html><title>404</title><h1>Not found</h1>", 404)


class Server:
    """Serves any number of responders, each on a port of its own."""

    def __init__(self, latency: float = 0) -> None:
        self.latency = latency
        self.log: list[Visit] = []
        self._listeners: list[asyncio.Server] = []
        self._connections: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for listener in self._listeners:
            listener.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    async def serve(self, respond: Responder, port: int = 0, ssl: SSLContext | None = None) -> int:
        """Listen on `port` if it is free, else on any, and return the one taken."""

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            connection = asyncio.create_task(self._converse(respond, reader, writer))
            self._connections.add(connection)
            connection.add_done_callback(self._connections.discard)

        try:
            listener = await asyncio.start_server(accept, "127.0.0.1", port, ssl=ssl)
        except OSError:
            listener = await asyncio.start_server(accept, "127.0.0.1", 0, ssl=ssl)
        self._listeners.append(listener)
        return int(listener.sockets[0].getsockname()[1])

    async def _converse(
        self, respond: Responder, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        try:
            with suppress(OSError, EOFError, asyncio.LimitOverrunError):
                while not writer.is_closing() and (visit := await _read_request(reader)):
                    self.log.append(visit)
                    if self.latency:
                        await asyncio.sleep(self.latency)
                    reply = respond(visit)
                    visit.status, visit.story = reply.status, reply.story
                    visit.answered = time.monotonic()
                    await reply.send(writer)
        finally:
            writer.close()


async def _read_request(reader: asyncio.StreamReader) -> Visit | None:
    # A TLS greeting has no blank line to wait for, so look at the first bytes alone.
    if await reader.readexactly(4) != b"GET ":
        return None
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")
    fields = (line.partition(":") for line in lines if line)
    headers = {name.lower(): value.strip() for name, _, value in fields}
    return Visit(headers.get("host", ""), first.rpartition(" ")[0], headers, time.monotonic())
