"""Serves sites on many loopback addresses, from a process of its own."""

import asyncio
import ctypes
import multiprocessing
import socket
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Self, cast

import uvloop

from newscrawl.fetch.connections import fit_open_files
from scripts.bench.pages import ANY_STORY, Site, is_story

_HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: %s\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n"
)
_NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
_TYPES = {"txt": b"text/plain", "xml": b"application/xml"}


class Web(ExitStack):
    def __init__(self, hosts: int, latency: float = 0) -> None:
        super().__init__()
        fit_open_files(3 * hosts)
        self._latency = latency
        addresses = (f"127.1.{n // 250}.{n % 250 + 1}" for n in range(hosts))
        self._listeners = [self.enter_context(socket.create_server((a, 0))) for a in addresses]
        self.origins = ["http://{}:{}".format(*each.getsockname()) for each in self._listeners]
        self._elsewhere = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.elsewhere: int = self._elsewhere.getsockname()[1]  # the port of all other sites
        self.stories: list[str] = []
        self.requests = multiprocessing.RawValue(ctypes.c_long)

    def serve(self, sites: Sequence[Site]) -> Self:
        """With fewer sites than hosts, several hosts show the same."""
        replies = [{path: _reply(path, site) for path in site.pages} for site in sites]
        hosts = []
        for number, origin in enumerate(self.origins):
            pages = replies[number % len(sites)]
            paths = list(filter(is_story, pages))
            hosts.append((pages, {path: len(self.stories) + n for n, path in enumerate(paths)}))
            self.stories += [origin + path for path in paths]
        self._served = multiprocessing.RawArray(ctypes.c_double, len(self.stories))
        server = multiprocessing.get_context("fork").Process(
            target=lambda: uvloop.run(self._listen(hosts)), daemon=True
        )
        server.start()
        self.callback(server.join)
        self.callback(server.kill)
        return self

    def take_log(self) -> tuple[int, list[float]]:
        """Since the last call: the number of requests, and when each story was served."""
        requests, self.requests.value = self.requests.value, 0
        times = sorted(filter(None, self._served))
        ctypes.memset(self._served, 0, ctypes.sizeof(self._served))
        return requests, times

    async def _listen(self, hosts: list[tuple[dict[str, bytes], dict[str, int]]]) -> None:
        loop = asyncio.get_running_loop()
        for listener, host in zip(self._listeners, hosts, strict=True):
            await loop.create_server(partial(_Connection, self, *host), sock=listener)
        await loop.create_server(partial(_Connection, self, {}, {}), sock=self._elsewhere)
        await asyncio.Event().wait()

    def answer(self, transport: asyncio.Transport, reply: bytes, story: int | None) -> None:
        def write() -> None:
            if not transport.is_closing():
                transport.write(reply)

        self.requests.value += 1
        if story is not None:
            self._served[story] = time.monotonic()
        asyncio.get_running_loop().call_later(self._latency, write)


class _Connection(asyncio.Protocol):
    """Just enough HTTP, so that the server takes little of the machine."""

    def __init__(self, web: Web, replies: dict[str, bytes], stories: dict[str, int]) -> None:
        self._web = web
        self._replies = replies
        self._stories = stories
        self._received = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        *requests, self._received = (self._received + data).split(b"\r\n\r\n")
        for request in requests:
            path = request.split(b" ", 2)[1].decode()
            reply = self._replies.get(path) or self._replies.get(ANY_STORY, _NOT_FOUND)
            self._web.answer(self._transport, reply, self._stories.get(path))


def _reply(path: str, site: Site) -> bytes:
    kind = _TYPES.get(path.rpartition(".")[2], b"text/html; charset=" + site.encoding.encode())
    return _HEAD % (kind, len(site.pages[path])) + site.pages[path]
