"""Consistent hashing: when a downloader comes or goes, only its own share of hosts moves."""

from bisect import bisect
from collections.abc import Iterable
from hashlib import blake2b

VIRTUAL_NODES = 256


def _position(name: str) -> bytes:
    return blake2b(name.encode(), digest_size=8).digest()


class Ring:
    def __init__(self, members: Iterable[str]) -> None:
        points = sorted(
            (_position(f"{member}#{copy}"), member)
            for member in members
            for copy in range(VIRTUAL_NODES)
        )
        self._positions = [position for position, _ in points]
        self._members = [member for _, member in points]

    def owner(self, key: str) -> str:
        """The member that the key belongs to; "" while there is none."""
        if not self._members:
            return ""
        return self._members[bisect(self._positions, _position(key)) % len(self._members)]
