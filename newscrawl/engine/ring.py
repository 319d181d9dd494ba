"""Consistent hashing: when a downloader comes or goes, only its own share of hosts moves."""

from bisect import bisect
from collections.abc import Iterable, Mapping
from hashlib import blake2b

VIRTUAL_NODES = 256


def _position(name: str) -> bytes:
    return blake2b(name.encode(), digest_size=8).digest()


class Ring:
    def __init__(self, members: Iterable[str], weights: Mapping[str, float] | None = None) -> None:
        """A member's share of the keys follows its weight, which is 1 unless given."""
        weights = weights or {}
        points = sorted(
            (_position(f"{member}#{copy}"), member)
            for member in members
            for copy in range(round(VIRTUAL_NODES * weights.get(member, 1)))
        )
        self._positions = [position for position, _ in points]
        self._members = [member for _, member in points]

    def owner(self, key: str) -> str:
        """The member that the key belongs to; "" while there is none."""
        if not self._members:
            return ""
        return self._members[bisect(self._positions, _position(key)) % len(self._members)]
