"""Keeps each host's pace among the requests that the pool cannot see: those that pages make."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

_FORGET_AFTER = 3600
_MAX_IDLE_HOSTS = 1000


@dataclass(slots=True)
class _Host:
    slots: asyncio.Semaphore
    ended: deque[float]  # when each free slot's last response ended
    users: int = 0


class Pacer:
    def __init__(self, per_host: int) -> None:
        self._per_host = per_host
        self._hosts: dict[str, _Host] = {}

    @asynccontextmanager
    async def turn(self, name: str, delay: float) -> AsyncIterator[None]:
        """Wait for a free slot, and until `delay` has passed since its last response."""
        host = self._hosts.get(name) or self._add(name)
        host.users += 1
        try:
            async with host.slots:
                ended = host.ended.popleft()
                try:
                    await asyncio.sleep(max(0, ended + delay - time.monotonic()))
                    yield
                finally:
                    host.ended.append(time.monotonic())
        finally:
            host.users -= 1

    def _add(self, name: str) -> _Host:
        if len(self._hosts) >= _MAX_IDLE_HOSTS:
            long_ago = time.monotonic() - _FORGET_AFTER
            self._hosts = {
                key: host
                for key, host in self._hosts.items()
                if host.users or host.ended[-1] > long_ago
            }
        never = deque([float("-inf")] * self._per_host)
        host = self._hosts[name] = _Host(asyncio.Semaphore(self._per_host), never)
        return host
