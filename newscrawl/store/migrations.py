"""Upgrades a store that an earlier version wrote.

The back end first adds the missing tables, columns and indexes, which is harmless to repeat. Each
migration is then one transaction that also raises the format number. So a process may be killed at
any point, and several may upgrade at once. No migration rewrites pages or stories.
"""

import json
import logging
from collections import Counter
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from newscrawl.errors import NewscrawlError
from newscrawl.store.backends.base import BATCH, Backend, Reader, Span, Writes, get, read_meta
from newscrawl.store.schema import (
    FORMAT,
    LEFT_OUT,
    MetaRow,
    NoteRow,
    ProfileRow,
    StoryRow,
    TotalsRow,
)
from newscrawl.store.versions import counter_of

log = logging.getLogger(__name__)

_PROFILES_NOTE = "recipes"  # where format 1 kept every site's profile


async def upgrade(backend: Backend) -> None:
    await backend.prepare()
    while number := await backend.write(_migrate_once):
        log.info("upgraded the store %s to format %d", backend.name, number)


def known_format(stored: str, name: str) -> int:
    """The number of a format that this version can read. Any other is refused."""
    if stored not in map(str, range(1, FORMAT + 1)):
        raise NewscrawlError(
            f"{name} has format {stored}, and this newscrawl knows the formats up to {FORMAT}: "
            "upgrade newscrawl"
        )
    return int(stored)


async def profiles_of_format_1(reader: Reader) -> list[ProfileRow]:
    note = (await get(reader, NoteRow, [_PROFILES_NOTE])).get(_PROFILES_NOTE)
    keys = "parser", "timezone", "templates"
    return [
        ProfileRow(site["name"], json.dumps({key: site[key] for key in keys}))
        for site in json.loads(note.value if note else "[]")
    ]


async def _migrate_once(reader: Reader, writes: Writes) -> int | None:
    """Returns the new format, or None where the store is up to date."""
    number = known_format((await read_meta(reader))["format"], "the store") + 1
    if number > FORMAT:
        return None
    await _MIGRATIONS[number](reader, writes)
    # `changes` is not counted up, so a backup that is upgraded too can still be brought up to date.
    writes.put(MetaRow("format", str(number)))
    return number


async def _to_format_2(reader: Reader, writes: Writes) -> None:
    for row in await profiles_of_format_1(reader):
        writes.put(row)
    writes.delete(NoteRow, [_PROFILES_NOTE])


async def _to_format_3(reader: Reader, writes: Writes) -> None:
    """Count the stories that are not exported. The index of words catches up by itself."""
    counts, rest = Counter[tuple[str, str | None]](), Span(0)
    while stories := await reader.find(StoryRow, {"number": rest}, order="number", limit=BATCH):
        counts.update((story.site, counter_of(story)) for story in stories)
        rest = Span(stories[-1].number + 1)
    for row in await reader.find(TotalsRow, {}):
        writes.put(replace(row, **{name: counts[row.id, name] for name in LEFT_OUT}))


_MIGRATIONS: dict[int, Callable[[Reader, Writes], Awaitable[None]]] = {
    2: _to_format_2,
    3: _to_format_3,
}
