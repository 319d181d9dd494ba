"""A cache for each host, with one limit on the entries of all."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sized
from typing import Generic, TypeVar

T = TypeVar("T", bound=Sized)

IDLE_SECONDS = 8


class HostCache(Generic[T]):
    """When it is full, only idle hosts make way.

    Hosts take turns, so a plain LRU cache would always evict the one that is needed next.
    """

    def __init__(self, capacity: int, empty: Callable[[], T]) -> None:
        self._empty = empty
        self._room = capacity
        self._hosts: OrderedDict[Hashable, tuple[T, float]] = OrderedDict()

    def take(self, host: Hashable) -> T:
        """What was kept for the host. It is the caller's until `keep`."""
        if host not in self._hosts:
            return self._empty()
        entries, _ = self._hosts.pop(host)
        self._room += len(entries)
        return entries

    def keep(self, host: Hashable, entries: T) -> None:
        now = time.monotonic()
        while len(entries) > self._room and self._hosts:
            oldest, (_, used) = next(iter(self._hosts.items()))
            if now - used < IDLE_SECONDS:
                break
            self.take(oldest)
        if 0 < len(entries) <= self._room:
            self._hosts[host] = entries, now
            self._room -= len(entries)
