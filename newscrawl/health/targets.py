"""How far each target is, for `status`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from newscrawl.health.summary import duration
from newscrawl.store.cursors import TargetCursor, target_states
from newscrawl.store.store import Store
from newscrawl.text import counted
from newscrawl.times import iso

SHOWN_FOR = 30 * 86400  # after its last use
ARTICLES_SHOWN = 5


class TargetStatus(NamedTuple):
    address: str
    filter: str
    cursor: TargetCursor
    behind: bool


async def read_targets(store: Store, now: float) -> list[TargetStatus]:
    last = await store.last_seq()
    return [
        TargetStatus(state.address, filter, cursor, cursor.seq < last)
        for state in await target_states(store)
        for filter, cursor in state.cursors.items()
        if now - cursor.tried < SHOWN_FOR
    ]


def target_json(target: TargetStatus) -> dict[str, Any]:
    cursor = target.cursor
    return {
        "target": target.address,
        "filter": target.filter,
        "seq": cursor.seq,
        "behind": target.behind,
        "tried": iso(cursor.tried),
        "problem": cursor.problem,
        "set_aside": [
            {"id": letter.story, "url": letter.url, "reason": letter.reason}
            for letter in cursor.dead_letters
        ],
    }


def target_lines(target: TargetStatus, now: float) -> Iterator[str]:
    cursor = target.cursor
    state = f"delivered up to seq {cursor.seq}." if target.behind else "up to date."
    if cursor.problem:
        ago = duration(now - cursor.tried)
        state = f"failed {ago} ago, after seq {cursor.seq}: {cursor.problem}"
    yield f"Target {target.address}{target.filter and f' ({target.filter})'}: {state}"
    for letter in cursor.dead_letters[:ARTICLES_SHOWN]:
        yield f"  Set aside {letter.url}: {letter.reason}"
    if (rest := len(cursor.dead_letters) - ARTICLES_SHOWN) > 0:
        yield f"  And {counted(rest, 'more article')}: see `newscrawl status --json`."
