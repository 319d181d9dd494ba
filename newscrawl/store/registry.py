"""Keeps the registry of sites, and announces a new name or label in the change log.

Articles get their site's name and labels as they are read. After a change they only need a new
`seq`, and the record that changed says which still do. So a process may be killed at any point.
"""

import uuid
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from newscrawl.sites.registry import KnownSite, Registry
from newscrawl.store.backends.base import BATCH, Backend, Span, Where, fetch, get, scan
from newscrawl.store.schema import MetaRow, NoteRow, ProfileRow, RegistryRow, StoryRow
from newscrawl.store.transaction import UNNUMBERED, Transaction
from newscrawl.store.values import storable

_VERSION = "registry"  # a note that changes with every write

_decode = msgspec.json.Decoder(KnownSite).decode


class RegistryCache:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._version: NoteRow | None = None
        self._registry = Registry()

    async def read(self) -> Registry:
        version = (await fetch(self._backend, NoteRow, [_VERSION])).get(_VERSION)
        if version != self._version:
            batches = scan(self._backend, RegistryRow)
            sites = [_decode(row.record) async for rows in batches for row in rows]
            self._version, self._registry = version, Registry(sites)
        return self._registry


async def write_sites(transaction: Transaction, sites: Sequence[KnownSite]) -> None:
    reader, writes = transaction.reader, transaction.writes
    rows = await get(reader, RegistryRow, (site.key for site in sites))
    last_seq = (await get(reader, MetaRow, ["seq"])).get("seq")
    for site in sites:
        row = rows.get(site.key)
        before = _decode(row.record) if row else KnownSite(site.key, site.key)
        outdated = row.outdated if row else None
        if last_seq and (site.name, site.labels) != (before.name, before.labels):
            outdated = int(last_seq.value)
        record = msgspec.json.encode(storable(msgspec.to_builtins(site))).decode()
        writes.put(RegistryRow(site.key, record, outdated))
        if site.name != before.name:
            await _move_profile(transaction, before.name, site)
    writes.put(NoteRow(_VERSION, uuid.uuid4().hex))


async def announce_some(transaction: Transaction) -> None:
    """Give some outdated articles a new `seq`."""
    reader, room = transaction.reader, BATCH
    rows = await reader.find(RegistryRow, {"outdated": Span(0)}, limit=BATCH)
    for row in rows:
        where: Where = {"site": row.id, "seq": Span(1, (row.outdated or 0) + 1)}
        index = "site", "seq", "time"
        stories = await reader.find(StoryRow, where, order="seq", limit=room, index=index)
        transaction.adopt(stories)
        for story in stories:
            story.seq = UNNUMBERED
        if not (room := room - len(stories)):
            break
        transaction.writes.put(replace(row, outdated=None))


async def _move_profile(transaction: Transaction, old: str, site: KnownSite) -> None:
    """Profiles alone are kept by name. Of two sites that become one, the latter's counts."""
    rows = await get(transaction.reader, ProfileRow, [old, site.name])
    transaction.writes.delete(ProfileRow, [old])
    if old in rows and not (site.joined and site.name in rows):
        transaction.writes.put(replace(rows[old], id=site.name))
