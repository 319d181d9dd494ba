"""Retries a call to the store while the store is unavailable."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from newscrawl.errors import StoreUnavailableError

T = TypeVar("T")


async def retry_outage(call: Callable[[], Awaitable[T]], outage: float) -> T:
    """Repeat the call while the store is unavailable, for `outage` seconds at most."""
    pause, give_up = 0.1, None
    while True:
        try:
            return await call()
        except StoreUnavailableError:
            give_up = give_up or time.monotonic() + outage
            if time.monotonic() >= give_up:
                raise
        await asyncio.sleep(pause)
        pause = min(2 * pause, 2)
