"""Upgrades a pool that an earlier version wrote.

A step may be repeated, so a crash costs nothing: the new format is recorded only after the last.
New tables, and new fields at the end of a record, need no step.
"""

from collections.abc import Callable

import msgspec

from newscrawl.pool.db import Database
from newscrawl.pool.schema import Seen

FORMAT = 2
_BATCH = 20_000


def migrate(db: Database, format: int) -> None:
    for step in range(format, FORMAT):
        _STEPS[step](db)
        db.commit()


def _give_redirects_a_field(db: Database) -> None:
    """Format 1 kept the address that a URL had led to only in its `detail`."""
    words = "it redirects to "
    for key, value in db.scan(b"s", b"", reverse=False):
        if words.encode() in value:
            seen = msgspec.msgpack.decode(value, type=Seen)
            if not seen.place and seen.detail.startswith(words):
                seen.redirect, seen.detail = seen.detail.removeprefix(words), ""
                db.put(key, msgspec.msgpack.encode(seen))
            if db.pending >= _BATCH:
                db.commit()


_STEPS: dict[int, Callable[[Database], None]] = {1: _give_redirects_a_field}  # by the older format
