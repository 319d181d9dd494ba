"""One site's queues on one host: counts and cursors in memory, entries on disk."""

from bisect import insort
from itertools import islice

from newscrawl.pool.db import Table
from newscrawl.pool.schema import Entry, QueueRecord, Tier

QUEUE = b"q"
TIERS = tuple(Tier)
_EARLY_KEYS = 48
_READ_AHEAD = 24


def queue_of(place: bytes) -> int:
    return int.from_bytes(place[1:5])


def tier_of(place: bytes) -> Tier:
    return TIERS[place[5]]


def rank_of(place: bytes) -> int:
    return int.from_bytes(place[6:10])


def _numeral(number: int) -> bytes:
    """Bytes that sort as numbers do, and few: a place is stored twice for each URL."""
    size = (number.bit_length() + 7) // 8
    return size.to_bytes() + number.to_bytes(size)


class Queue:
    """Every waiting entry of a tier is at or after its cursor, or among its early keys.

    Both exist because a seek through a drained range walks its tombstones. Any seek is dear in a
    large pool, so each reads a few entries ahead.
    """

    __slots__ = ("_cursors", "_early", "_prefix", "_read", "record", "waiting")

    def __init__(self, record: QueueRecord) -> None:
        self.record = record
        self.waiting = list(record.counts)  # less those that are leased
        self._prefix = QUEUE + record.id.to_bytes(4)
        self._cursors = [b""] * len(TIERS)
        self._early: dict[Tier, list[bytes]] = {}
        self._read: dict[bytes, Entry] = {}

    def push(self, tier: Tier, rank: int) -> bytes:
        """Account for a new entry, and return its key."""
        self.record.pushed += 1
        place = self._prefix + tier.to_bytes() + rank.to_bytes(4) + _numeral(self.record.pushed)
        if not self.waiting[tier]:
            self._cursors[tier] = place
            self._early.pop(tier, None)
        elif place < self._cursors[tier]:
            early = self._early.setdefault(tier, [])
            insort(early, place)
            if len(early) > _EARLY_KEYS:
                self._cursors[tier] = self._early.pop(tier)[0]
        self.waiting[tier] += 1
        self.record.counts[tier] += 1
        return place

    def remove(self, place: bytes, leased: bool) -> None:
        tier = tier_of(place)
        self._read.pop(place, None)
        self.record.counts[tier] -= 1
        if not leased:
            self.waiting[tier] -= 1

    @property
    def first_tier(self) -> Tier | None:
        for tier in TIERS:
            if self.waiting[tier]:
                return tier
        return None

    def early_head(
        self, tier: Tier, entries: Table[Entry], leased: set[bytes]
    ) -> tuple[bytes, Entry] | None:
        """The first entry that is not leased, if its key is at hand."""
        early = self._early.get(tier)
        while early:
            place = early[0]
            if place not in leased and (entry := self._read.get(place) or entries.get(place)):
                return place, entry
            del early[0]
        return None

    def seek_head(
        self, tier: Tier, entries: Table[Entry], leased: set[bytes]
    ) -> tuple[bytes, Entry]:
        """The same from the cursor on. Raises LookupError if the counts were wrong."""
        rows = entries.scan(self._prefix + tier.to_bytes(), self._cursors[tier])
        waiting = (row for row in rows if row[0] not in leased)
        self._read = dict(islice(waiting, min(self.waiting[tier], _READ_AHEAD)))
        if not self._read:
            raise LookupError(f"a queue of {self.record.host} has lost entries")
        self._early[tier] = early = list(self._read)
        self._cursors[tier] = early[-1] + b"\0"
        return early[0], self._read[early[0]]
