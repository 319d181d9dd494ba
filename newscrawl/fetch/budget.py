"""Bounds the bytes that all unfinished downloads hold together.

A body's first bytes are free, and the rest draws on a shared amount. When that is spent, a few
downloads get a lane in which they may grow to their own limit, while the others stop reading.
A download in a lane never waits, so some download always moves.
"""

import asyncio
from collections import deque
from dataclasses import dataclass

FREE_BYTES = 256 << 10
SHARED_BYTES = 64 << 20
LANES = 3


@dataclass(slots=True)
class Claim:
    """What one download has been granted."""

    drawn: int = 0
    lane: bool = False


class Budget:
    def __init__(self, shared: int = SHARED_BYTES, lanes: int = LANES) -> None:
        self._room = shared
        self._lanes = lanes
        self._waiting: deque[tuple[Claim, int, asyncio.Future[None]]] = deque()

    async def grow(self, claim: Claim, size: int) -> None:
        """Wait until a download that holds `size` bytes may read on."""
        if not self._grant(claim, size):
            turn = asyncio.get_running_loop().create_future()
            self._waiting.append((claim, size, turn))
            await turn

    def release(self, claim: Claim) -> None:
        self._room += claim.drawn
        self._lanes += claim.lane
        while self._waiting:
            waiter, size, turn = self._waiting[0]
            if not turn.cancelled():
                if not self._grant(waiter, size):
                    break
                turn.set_result(None)
            self._waiting.popleft()

    def _grant(self, claim: Claim, size: int) -> bool:
        wanted = size - FREE_BYTES - claim.drawn
        if claim.lane or wanted <= 0:
            return True
        if wanted <= self._room:
            self._room -= wanted
            claim.drawn += wanted
        elif self._lanes:
            self._lanes -= 1
            claim.lane = True
        else:
            return False
        return True
