"""Bounds the bytes that all unfinished downloads hold together.

A body's first bytes are free, and the rest draws on a shared amount as it comes. When that is
spent, a download must reserve all that it may still grow to, from a second amount, and stops
reading until it can. A download with a reservation never waits, so some download always moves.
"""

import asyncio
import heapq
from dataclasses import dataclass
from itertools import count

FREE_BYTES = 96 << 10
SHARED_BYTES = 48 << 20
RESERVABLE_BYTES = 120 << 20


@dataclass(slots=True)
class Claim:
    """What one download has been granted."""

    ceiling: int  # its announced length, else its limit
    drawn: int = 0
    reserved: bool = False


class Budget:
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
