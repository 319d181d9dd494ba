"""Reads a body whole, within limits of size and memory, or says why it cannot.

A body is held as it came over the network, and decoded in one step. So a decompression bomb takes
memory for that step alone, and no decoder is kept while a download waits.
"""

import asyncio
import heapq
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

import aiohttp

from newscrawl.compression import GZIP_MAGIC
from newscrawl.fetch.connections import READ_BYTES, RawResponse
from newscrawl.fetch.content import (
    HEAD_BYTES,
    Buffer,
    Decoded,
    codings_of,
    decode,
    foreign_type,
    is_cut_html,
    is_listing,
)
from newscrawl.fetch.errors import FetchError
from newscrawl.fetch.robots import MAX_ROBOTS_BYTES, cut_robots
from newscrawl.records import Kind, Reason, Request

MAX_LISTING_BYTES = 64 << 20  # the sitemap protocol allows 50 MB
MAX_ERROR_BYTES = 256 << 10
FREE_BYTES = 96 << 10
SHARED_BYTES = 48 << 20
RESERVABLE_BYTES = 120 << 20

_FIRST_TRIAL = 512 << 10


def size_limit(kind: Kind, page_limit: int) -> int:
    """Feeds and sitemaps may be larger than pages."""
    return max(page_limit, MAX_LISTING_BYTES) if kind in (Kind.FEED, Kind.SITEMAP) else page_limit


@dataclass(slots=True)
class Claim:
    """What one download has been granted."""

    ceiling: int  # its announced length, else its limit
    drawn: int = 0
    reserved: bool = False


class Budget:
    """Bounds the bytes that all unfinished downloads hold together.

    A body's first bytes are free, and the rest draws on a shared amount as it comes. When that is
    spent, a download must reserve all that it may still grow to, from a second amount, and stops
    reading until it can. A download with a reservation never waits, so some download always moves.
    """

    def __init__(self, shared: int = SHARED_BYTES, reservable: int = RESERVABLE_BYTES) -> None:
        self._shared = shared
        self._reservable = reservable
        self._reserved = 0
        # Lowest ceiling first, so that pages of known length overtake bodies without an end.
        self._waiting: list[tuple[int, int, int, Claim, asyncio.Future[None]]] = []
        self._arrivals = count()

    async def grow(self, claim: Claim, size: int) -> None:
        """Wait until a download that holds `size` bytes may read on."""
        if not self._grant(claim, size):
            turn = asyncio.get_running_loop().create_future()
            heapq.heappush(self._waiting, (claim.ceiling, next(self._arrivals), size, claim, turn))
            await turn

    def release(self, claim: Claim) -> None:
        self._shared += claim.drawn
        self._reserved -= claim.ceiling if claim.reserved else 0
        while self._waiting:
            _, _, size, waiter, turn = self._waiting[0]
            if not turn.cancelled():
                if not self._grant(waiter, size):
                    break
                turn.set_result(None)
            heapq.heappop(self._waiting)

    def _grant(self, claim: Claim, size: int) -> bool:
        wanted = size - FREE_BYTES - claim.drawn
        if claim.reserved or wanted <= 0:
            return True
        if wanted <= self._shared:
            self._shared -= wanted
            claim.drawn += wanted
        elif not self._reserved or self._reserved + claim.ceiling <= self._reservable:
            self._reserved += claim.ceiling
            self._shared += claim.drawn
            claim.drawn, claim.reserved = 0, True
        else:
            return False
        return True


class Body:
    """The body of one response."""

    def __init__(
        self, request: Request, response: RawResponse, limit: int, *, any_type: bool
    ) -> None:
        self._request = request
        self._response = response
        self._stream = response.content
        self._type = response.headers.get("Content-Type", "")
        self._any_type = any_type
        self._length = response.content_length or 0
        self._codings = codings_of(",".join(response.headers.getall("Content-Encoding", ())))
        self._is_listing = request.kind in (Kind.FEED, Kind.SITEMAP)
        self._limit = size_limit(request.kind, limit)
        self._proved_whole = False  # by the end of a compressed stream

    async def read(self, budget: Budget) -> bytes:
        """The content of a successful response. Raises FetchError unless it is whole."""
        is_robots = self._request.kind is Kind.ROBOTS
        content = await (self._read_robots() if is_robots else self._read_page(budget))
        headers, protocol = self._response.headers, self._response.protocol
        framed = "Content-Length" in headers or "Transfer-Encoding" in headers
        if not framed and not self._proved_whole and self._response.status != 204:
            if protocol.was_reset:
                raise FetchError(Reason.TRUNCATED, "the connection was reset within the body")
            if not (content or is_robots) or is_cut_html(content, strict=self._request.tries == 0):
                raise FetchError(Reason.TRUNCATED, "the connection closed before the page's end")
        elif protocol.overran and is_cut_html(content, strict=True):
            raise FetchError(Reason.TRUNCATED, "Content-Length is less than the page's length")
        return content

    async def read_error_page(self) -> bytes:
        """Enough to recognise a wall. The status stands, even if the body cannot be read."""
        with suppress(aiohttp.ClientError, FetchError):
            wire = await self._read_up_to(MAX_ERROR_BYTES)
            return self._decode(wire, MAX_ERROR_BYTES).content[:MAX_ERROR_BYTES]
        return b""

    async def _read_page(self, budget: Budget) -> bytes:
        stream = self._stream
        wire: Buffer = await (stream.readany() if stream.is_eof() else stream.read(READ_BYTES))
        if not stream.at_eof():
            claim = Claim(self._ceiling())
            wire = bytearray(wire)
            try:
                await self._read_rest(wire, budget, claim)
            finally:
                budget.release(claim)
        if not wire:
            return b""
        content, whole = self._examine(wire)
        if not whole:
            raise FetchError(Reason.TRUNCATED, "the compressed body breaks off")
        self._proved_whole = bool(self._codings) and len(content) != len(wire)
        return content

    async def _read_robots(self) -> bytes:
        """A robots.txt of any type. Of one that is too long, the first lines count."""
        wire = await self._read_up_to(MAX_ROBOTS_BYTES)
        content, whole = self._decode(wire, MAX_ROBOTS_BYTES) if wire else (b"", True)
        if max(len(wire), len(content)) > MAX_ROBOTS_BYTES:
            return cut_robots(content)
        if not whole:
            raise FetchError(Reason.TRUNCATED, "the compressed body breaks off")
        return content

    async def _read_up_to(self, size: int) -> bytearray:
        wire = bytearray()
        while len(wire) <= size and (chunk := await self._stream.readany()):
            wire += chunk
        return wire

    async def _read_rest(self, wire: bytearray, budget: Budget, claim: Claim) -> None:
        sniffed = False
        next_trial = _FIRST_TRIAL
        while not self._stream.at_eof():
            if not sniffed and len(wire) >= HEAD_BYTES:
                sniffed = True
                # ISA-L unpacks up to 64 KB, however little it is asked for.
                start = wire[: 2 * HEAD_BYTES] if self._codings == ["gzip"] else wire
                self._check_type(self._decode(start, HEAD_BYTES).content)
            if sniffed:
                self._check_size(max(len(wire), self._length))
            # Decode now and then, to stop early at a body that is endless or a bomb.
            if len(wire) >= next_trial and (self._codings or wire.startswith(GZIP_MAGIC)):
                next_trial = len(wire) * 4
                self._examine(wire)
            if not claim.reserved:  # the first bytes may have raised the limit
                claim.ceiling = self._ceiling()
            await budget.grow(claim, len(wire))
            wire += await self._stream.read(READ_BYTES)

    def _ceiling(self) -> int:
        return min(self._length or self._limit, self._limit)

    def _examine(self, wire: Buffer) -> Decoded:
        limit = self._limit
        decoded = self._decode(wire, limit)
        self._check_type(decoded.content)
        if len(decoded.content) > limit and self._limit > limit:
            decoded = self._decode(wire, self._limit)
        self._check_size(len(decoded.content))
        return decoded

    def _decode(self, wire: Buffer, limit: int) -> Decoded:
        decoded = decode(wire, self._codings, limit)
        # Compressed without saying so. Listings stay so: their reader unpacks them as a stream.
        if not self._is_listing and decoded.content.startswith(GZIP_MAGIC):
            content, whole = decode(decoded.content, ["gzip"], limit)
            return Decoded(content, whole and decoded.whole)
        return decoded

    def _check_type(self, content: bytes) -> None:
        if self._any_type:
            return
        head = content[:HEAD_BYTES]
        if foreign := foreign_type(head, self._type):
            raise FetchError(Reason.WRONG_TYPE, foreign)
        if is_listing(head):  # a start URL may be one, without saying so
            self._limit = max(self._limit, MAX_LISTING_BYTES)

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise FetchError(
                Reason.TOO_LARGE, f"the body is larger than {self._limit / 2**20:.3g} MB"
            )
