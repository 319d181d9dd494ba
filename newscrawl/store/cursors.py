"""How far each pipeline and target has read the change log."""

import msgspec
from msgspec import Struct, field

from newscrawl.store.backends.base import scan
from newscrawl.store.schema import NoteRow
from newscrawl.store.store import Store

TARGET_PREFIX = "target:"


class DeadLetter(Struct, omit_defaults=True):
    story: str
    seq: int
    url: str
    reason: str
    # The runs in which it failed while other articles got through.
    attempts: int = field(default=0, name="strikes")
    deleted: bool = False


class Cursor(Struct):
    """Every article up to `seq` is delivered or a dead letter."""

    seq: int = 0
    dead_letters: list[DeadLetter] = field(default_factory=list, name="aside")


class TargetCursor(Cursor):
    since: float | None = None  # an age counts from the first run, so that an outage loses nothing
    empty_at: int = 0  # the last `seq` when the target was found empty
    tried: float = 0
    problem: str | None = None


class TargetState(Struct):
    """A target's cursors are one record, as they all start again when it is emptied."""

    address: str  # without secrets
    identity: str = ""  # of its table; "" while that is empty
    cursors: dict[str, TargetCursor] = {}  # by filter


async def target_states(store: Store) -> list[TargetState]:
    return [
        msgspec.json.decode(row.value, type=TargetState)
        async for rows in scan(store.backend, NoteRow)
        for row in rows
        if row.id.startswith(TARGET_PREFIX)
    ]
