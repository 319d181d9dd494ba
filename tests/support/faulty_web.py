"""Faults for the simulated web. Each takes a request and its proper reply, and gives another.

web.faults[outlet.name] = dead
"""

import asyncio
import gzip
import socket
import struct
import time
import zlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random

from newscrawl.demo.server import Reply, Visit, redirect
from newscrawl.demo.web import Fault

GIVE_UP_SECONDS = 60  # even an endless reply ends, should the crawler never hang up


@dataclass(kw_only=True)
class Broken(Reply):
    """Writes what it likes and hangs up. It is logged with status 0."""

    status: int = 0
    write: Callable[[asyncio.StreamWriter], Awaitable[None]]

    async def send(self, writer: asyncio.StreamWriter) -> None:
        async with asyncio.timeout(GIVE_UP_SECONDS):
            await self.write(writer)
        writer.close()


def raw(data: bytes, then_wait: float = 0) -> Reply:
    async def write(writer: asyncio.StreamWriter) -> None:
        writer.write(data)
        await writer.drain()
        await asyncio.sleep(then_wait)

    return Broken(write=write)


def dead(visit: Visit, reply: Reply) -> Reply:
    """Resets the connection."""

    async def write(writer: asyncio.StreamWriter) -> None:
        linger = struct.pack("ii", 1, 0)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        writer.transport.abort()

    return Broken(write=write)


def cut_short(visit: Visit, reply: Reply) -> Reply:
    return raw(Reply().head(len(reply.body) + 1) + _most(reply.body))


def cut_chunks(visit: Visit, reply: Reply) -> Reply:
    head, body = Reply(headers={"Transfer-Encoding": "chunked"}).head(None), _most(reply.body)
    return raw(head + b"%x\r\n%s\r\n" % (len(body), body))


def cut_gzip(visit: Visit, reply: Reply) -> Reply:
    """Only the missing end of the stream gives it away: the length is right."""
    body = _most(gzip.compress(reply.body))
    headers = {"Content-Encoding": "gzip", "Connection": "close"}
    return raw(Reply(headers=headers).head(len(body)) + body)


def silent(visit: Visit, reply: Reply) -> Reply:
    return raw(b"", then_wait=GIVE_UP_SECONDS)


def dripping(visit: Visit, reply: Reply) -> Reply:
    async def write(writer: asyncio.StreamWriter) -> None:
        writer.write(Reply().head(10_000))
        while True:
            writer.write(b" ")
            await writer.drain()
            await asyncio.sleep(0.1)

    return Broken(write=write)


def not_http(visit: Visit, reply: Reply) -> Reply:
    return raw(b"\x00\x01 upstream prematurely closed\r\n\r\n")


def answering(status: int, retry_after: int | None = None) -> Fault:
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return lambda visit, reply: Reply(b"<h1>Error</h1>", status, headers=headers)


PASSING_FAULTS: Sequence[Fault] = (
    dead,
    cut_short,
    cut_chunks,
    cut_gzip,
    silent,
    dripping,
    not_http,
    answering(500),
    answering(502),
    answering(503, retry_after=1),
    answering(429, retry_after=1),
)


def every_third_fails_once(seed: object) -> Fault:
    """Hits stories, hubs, feeds, sitemaps and robots.txt alike."""
    seen: set[str] = set()

    def fault(visit: Visit, reply: Reply) -> Reply:
        random = Random(f"{seed} {visit.target}")
        if visit.target in seen or random.randrange(3):
            return reply
        seen.add(visit.target)
        return random.choice(PASSING_FAULTS)(visit, reply)

    return fault


def endless() -> Reply:
    async def write(writer: asyncio.StreamWriter) -> None:
        writer.write(Reply().head(None) + b"<html><body>")
        while True:
            writer.write(b"<p>More to follow.</p>" * 10_000)
            await writer.drain()
            await asyncio.sleep(0)

    return Broken(write=write)


def bomb() -> Reply:
    return Reply(_gzipped_gigabyte(), headers={"Content-Encoding": "gzip"})


@cache
def _gzipped_gigabyte() -> bytes:
    """A full flush makes a block stand alone, so one compressed megabyte serves for all."""
    megabyte = b" " * 2**20
    deflater = zlib.compressobj(9, wbits=-15)
    block = deflater.compress(megabyte) + deflater.flush(zlib.Z_FULL_FLUSH)
    checksum = 0
    for _ in range(1024):
        checksum = zlib.crc32(megabyte, checksum)
    trailer = struct.pack("<II", checksum, 2**30)
    return gzip.compress(b"")[:10] + block * 1024 + deflater.flush() + trailer


CHALLENGES = {
    "en": ("Just a moment...", "Checking your browser. Please verify that you are a human."),
    "zh": ("安全验证", "您的访问过于频繁，请输入验证码后继续访问。"),
    "de": ("Sicherheitsüberprüfung", "Bitte bestätigen Sie, dass Sie kein Roboter sind."),
    "ja": ("セキュリティ確認", "続行するには、ロボットではないことを確認してください。"),
    "ru": ("Проверка безопасности", "Подтвердите, что вы не робот, чтобы продолжить."),
    "fr": ("Vérification de sécurité", "Veuillez confirmer que vous n’êtes pas un robot."),
}


def challenge(status: int = 403, language: str = "en") -> Fault:
    """A captcha in place of every page but robots.txt. Status 302 redirects to one."""
    title, text = CHALLENGES[language]
    page = (
        f"<!doctype html><html><head><title>{title}</title></head><body><h1>{title}</h1>"
        f'<p>{text}</p><form method="post"><input name="answer"></form></body></html>'
    ).encode()

    def fault(visit: Visit, reply: Reply) -> Reply:
        if visit.path == "/robots.txt":
            return reply
        if status == 302 and visit.path != "/verify":
            return redirect(f"/verify?from={visit.path}", 302)
        return Reply(page, 200 if status == 302 else status)

    return fault


class TemporaryFault:
    """Applies a fault for some seconds from the nth request for a story, and `otherwise` else."""

    def __init__(self, fault: Fault, nth: int, seconds: float, otherwise: Fault) -> None:
        self.visits: list[Visit] = []  # those that came meanwhile
        self._fault, self._otherwise = fault, otherwise
        self._countdown, self._seconds = nth, seconds
        self._ends = 0.0

    def __call__(self, visit: Visit, reply: Reply) -> Reply:
        if reply.story:
            self._countdown -= 1
            if self._countdown == 0:
                self._ends = time.monotonic() + self._seconds
        if time.monotonic() >= self._ends:
            return self._otherwise(visit, reply)
        self.visits.append(visit)
        return self._fault(visit, reply)


def _most(body: bytes) -> bytes:
    return body[: len(body) * 2 // 3]
