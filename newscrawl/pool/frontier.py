"""The frontier: the state of every URL, and the only code that changes one.

Each change moves the URL's seen record, its entry and the counts together, in the pending batch.
"""

import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from newscrawl.errors import NewscrawlError
from newscrawl.pool.db import REBUILD_HINT, Database, Table
from newscrawl.pool.migrations import FORMAT, migrate
from newscrawl.pool.queues import Queue, queue_of, tier_of
from newscrawl.pool.schema import (
    Entry,
    Hint,
    HostRecord,
    Hub,
    Listed,
    Meta,
    PatternStats,
    QueueRecord,
    Referrer,
    Seen,
    SiteRecord,
    State,
    Tier,
    Tracked,
    Until,
)
from newscrawl.records import Reason
from newscrawl.sites.registry import Registry
from newscrawl.sites.site import Site
from newscrawl.urls.clean import host_of, identity

# From each state, those that a URL may go to. None stands for a URL that is new.
TRANSITIONS: dict[State | None, set[State]] = {
    None: {State.QUEUED, State.DONE, State.SKIPPED},
    State.QUEUED: set(State),  # only a URL that was taken from a queue can fail
    State.RETRYING: {State.QUEUED, State.DONE, State.SKIPPED},
    State.DONE: {State.QUEUED, State.DONE, State.SKIPPED},
    State.FAILED: {State.QUEUED, State.DONE, State.SKIPPED},
    State.SKIPPED: {State.QUEUED, State.DONE, State.SKIPPED},
}

LAST_RANK = 2**32 - 1
_CACHED_URLS = 20_000
_BULK_BATCH = 20_000


@lru_cache(_CACHED_URLS)
def key_of(url: str) -> bytes:
    """Four bytes for the host, which keep its URLs together, and 80 bits for the address."""
    name = identity(url).encode(errors="surrogateescape")
    return zlib.crc32(name.partition(b"/")[0]).to_bytes(4) + blake2b(name, digest_size=10).digest()


def newest_first(date: float) -> int:
    return min(max(LAST_RANK - int(date), 1), LAST_RANK)


def site_key(site: int, url: str) -> bytes:
    return site.to_bytes(4) + key_of(url)


def deferred_prefix(until: Until, site: int) -> bytes:
    return b"k" + until.to_bytes() + site.to_bytes(4)


class Frontier:
    def __init__(self, path: Path, store_identity: str | None) -> None:
        """Open or create the pool. `store_identity` is None for a look that checks nothing."""
        self.db = db = Database(path)
        self.entries = Table(db, b"e", Entry)
        self.hubs = Table(db, b"h", Hub)
        self.idle_hubs = Table(db, b"i", Hub)
        self.referrers = Table(db, b"r", Referrer)
        self.patterns = Table(db, b"p", PatternStats)
        self.contents = Table(db, b"c", bytes)
        self.headlines = Table(db, b"a", tuple[int, ...])  # under which listings have shown a URL
        self.hints = Table(db, b"t", Hint)
        self.listed = Table(db, b"l", Listed)
        self.aliases = Table(db, b"A", str)  # URLs that are done, and that no stored page names
        self.tracked = Table(db, b"w", Tracked)
        self.revisits = Table(db, b"v", str)  # URLs by site and due time
        self.awaited = Table(db, b"x", str)  # URLs whose revisit the store has yet to judge
        self.robots = Table(db, b"b", str)
        self.hosts = Table(db, b"H", HostRecord)
        self.definitions = Table(db, b"D", Site)
        self.tables_by_site: tuple[Table[Any], ...] = (
            self.hubs, self.idle_hubs, self.patterns, self.hints, self.listed, self.definitions,
            self.tracked, self.revisits, self.awaited, self.aliases,
        )  # fmt: skip
        self._seen = Table(db, b"s", Seen)
        self._meta = Table(db, b"M", Meta)
        self._sites = Table(db, b"S", SiteRecord)
        self._queues = Table(db, b"Q", QueueRecord)
        try:
            self.meta = self._read_meta(store_identity)
            if store_identity is not None and self.meta.format < FORMAT:
                migrate(db, self.meta.format)
                self.meta.format = FORMAT
            self.sites = {record.id: record for _, record in self._sites.scan()}
            self.queues = {record.id: Queue(record) for _, record in self._queues.scan()}
        except NewscrawlError:
            db.close()
            raise
        self.sites_by_name = {record.name: record for record in self.sites.values()}
        self._queue_ids = {(q.record.host, q.record.site): id for id, q in self.queues.items()}
        self.active: Collection[int] = ()  # the sites of the running harvest
        self.leased: set[bytes] = set()  # places
        self.has_deferred = False  # since the last commit
        self.on_work: Callable[[Queue], None] = lambda queue: None
        self._cache: dict[bytes, Seen] = {}
        self._absent = b""  # the key that was last looked up in vain, and is usually added next
        self._changed_sites: set[int] = set()
        self._changed_queues: set[int] = set()

    def _read_meta(self, store_identity: str | None) -> Meta:
        path = self.db.path
        meta = self._meta.get(b"")
        if meta is None:
            if next(self._sites.scan(), None) or next(self._seen.scan(), None):
                raise self.db.failure(LookupError("its own record is missing"))
            return Meta(FORMAT, store_identity or "")
        if meta.format > FORMAT:
            raise NewscrawlError(
                f"the pool in {path} has format {meta.format}, which is newer than this "
                f"newscrawl reads ({FORMAT}); upgrade newscrawl"
            )
        if store_identity is not None and meta.identity != store_identity:
            raise NewscrawlError(
                f"the pool in {path} belongs to another store. Check --data and --store; "
                f"if both are right, {REBUILD_HINT}"
            )
        return meta

    def site(self, name: str) -> SiteRecord:
        if name not in self.sites_by_name:
            record = SiteRecord(len(self.sites) + 1, name, [0] * len(State))
            self.sites[record.id] = self.sites_by_name[name] = record
        record = self.sites_by_name[name]
        self._changed_sites.add(record.id)
        return record

    def take_names(self, registry: Registry) -> None:
        """Rename as the store has. Of sites that became one, the record of the latter goes on."""
        records = {record.key or record.name: record for record in self.sites.values()}
        for key, known in registry.by_key.items():
            if key not in records and known.name != key:
                id = len(self.sites) + 1
                records[key] = self.sites[id] = SiteRecord(id, key, [0] * len(State))
            if (record := records.get(key)) and record.name != known.name:
                record.key, record.name = key, known.name
                self._changed_sites.add(record.id)
                if site := self.definitions.get(record.id.to_bytes(4)):
                    self.definitions.put(record.id.to_bytes(4), replace(site, name=known.name))
        self.sites_by_name = {record.name: record for record in records.values()}
        self.sites_by_name |= {
            n: records[s.key] for n, s in registry.by_name.items() if s.key in records
        }
        self.commit()

    def number(self, count: int = 1) -> int:
        """The first of so many numbers that were never used."""
        self.meta.sequence += count
        return self.meta.sequence - count + 1

    def hub(self, site: int, url: str) -> Hub | None:
        """Whether it is in use or idle."""
        key = site_key(site, url)
        return self.hubs.get(key) or self.idle_hubs.get(key)

    def seen(self, url: str) -> Seen | None:
        key = key_of(url)
        if seen := self._cache.get(key):
            return seen
        if key != self._absent and (seen := self._seen.get(key)):
            self._remember(key, seen)
            return seen
        self._absent = key
        return None

    def read_ahead(self, urls: Iterable[str]) -> None:
        """Cache these URLs' records. In the order of their keys, no table is opened twice."""
        for url in sorted(islice(urls, _CACHED_URLS // 2), key=key_of):
            self.seen(url)

    def queue(self, entry: Entry, rank: int) -> Seen:
        """Put the entry in its tier, after those of a lower rank."""
        seen = self._leave(entry, State.QUEUED)
        queue = self._queue_for(host_of(entry.address), entry.site)
        seen.place = queue.push(entry.tier, rank)
        self._changed_queues.add(queue.record.id)
        self._arrive(entry, seen)
        if queue.waiting[entry.tier] == 1:
            self.on_work(queue)
        return seen

    def defer(
        self,
        entry: Entry,
        until: Until,
        state: State,
        reason: Reason,
        *,
        group: bytes = b"",
        detail: str = "",
        at: float = 0,
        tried: bool = False,
    ) -> Seen:
        """Keep the entry out of the queues until something happens, behind its `group`."""
        seen = self._leave(entry, state)
        seen.place = deferred_prefix(until, entry.site) + group + self.number().to_bytes(5)
        seen.reason, seen.detail, seen.at = reason, detail, int(at)
        seen.ended = self.meta.harvest if tried else 0
        self.has_deferred = True
        self._arrive(entry, seen)
        return seen

    def annotate(self, url: str, seen: Seen, reason: Reason, detail: str) -> None:
        """Note why a URL that was just queued is back in its queue."""
        seen.reason, seen.detail = reason, detail
        self._seen.put(key_of(url), seen)

    def mark_done(
        self,
        entry: Entry,
        reason: Reason,
        at: float,
        *,
        detail: str = "",
        redirect: str | None = None,
        story: bool = False,
        stale: bool = False,
    ) -> None:
        """Mark the URL as done, wherever it was."""
        seen = self._leave(entry, State.DONE)
        seen.reason, seen.detail, seen.at, seen.ended = reason, detail, int(at), self.meta.harvest
        seen.story, seen.stale, seen.redirect = story, stale, redirect
        if reason is Reason.ALIAS:
            self.aliases.put(site_key(entry.site, entry.url), entry.url)
        self._arrive(entry, seen)

    def note_revisit(self, url: str, now: float) -> None:
        if (seen := self.seen(url)) and seen.state is State.DONE:
            seen.at = int(now)
            self._seen.put(key_of(url), seen)

    def forget_sites(self, ids: Collection[int]) -> None:
        """Remove these sites' URLs, in whatever state. This reads the whole seen set."""
        for key, seen in self._seen.scan():
            if seen.site in ids:
                self._vacate(seen)
                self._seen.delete(key)
                self.referrers.delete(seen.referrer.to_bytes(5))
                self.commit_if_large()
        self._cache.clear()

    def answering_hosts(self, limit: int) -> list[str]:
        """A few hosts whose robots.txt has been read at some time."""
        return [name.decode() for name, _ in islice(self.robots.scan(), limit)]

    def head(self, queue: Queue, tier: Tier) -> tuple[bytes, Entry]:
        """The tier's next entry."""
        if found := queue.early_head(tier, self.entries, self.leased):
            return found
        self.commit()  # a seek cannot see pending entries
        try:
            return queue.seek_head(tier, self.entries, self.leased)
        except LookupError as error:
            raise self.db.failure(error) from None

    def lease(self, place: bytes, entry: Entry) -> None:
        """Hide an entry from `head` until it is moved. On disk it stays where it is."""
        self.leased.add(place)
        seen = Seen(State.QUEUED, entry.site, entry.met, entry.referrer, place, entry.dating)
        seen.tries, seen.was_stored = entry.tries, entry.was_stored
        self._remember(key_of(entry.url), seen)
        self.queues[queue_of(place)].waiting[tier_of(place)] -= 1

    def deferred(self, until: Until, site: int) -> Iterator[Entry]:
        return (entry for _, entry in self.entries.scan(deferred_prefix(until, site)))

    def commit(self, sync: bool = False) -> None:
        if not (self.db.pending or self._changed_sites or sync):
            return
        for id in self._changed_sites:
            self._sites.put(id.to_bytes(4), self.sites[id])
        for id in self._changed_queues:
            self._queues.put(id.to_bytes(4), self.queues[id].record)
        self._changed_sites.clear()
        self._changed_queues.clear()
        self.has_deferred = False
        self._meta.put(b"", self.meta)
        self.db.commit(sync)

    def commit_if_large(self) -> None:
        """Keeps a long run of independent moves in bounded memory."""
        if self.db.pending > _BULK_BATCH:
            self.commit()

    def close(self) -> None:
        """What was not committed is dropped: it belongs to a step that failed halfway."""
        self.db.close()

    def _remember(self, key: bytes, seen: Seen) -> None:
        if len(self._cache) >= _CACHED_URLS:
            self._cache.clear()
        self._cache[key] = seen

    def _queue_for(self, host: str, site: int) -> Queue:
        if (id := self._queue_ids.get((host, site))) is None:
            id = self._queue_ids[host, site] = len(self.queues) + 1
            self.queues[id] = Queue(QueueRecord(id, host, site, [0] * len(Tier)))
        return self.queues[id]

    def _leave(self, entry: Entry, state: State) -> Seen:
        """Take the URL from where it was, and start its next seen record."""
        before = self.seen(entry.url)
        if state not in TRANSITIONS[before.state if before else None]:
            raise RuntimeError(f"{entry.url} cannot become {state.name} from {before}")
        seen = Seen(state, entry.site, self.meta.harvest, entry.referrer, b"", entry.dating)
        seen.tries = entry.tries
        self.sites[entry.site].counts[state] += 1
        self._changed_sites.add(entry.site)
        if before is not None:
            seen.met, seen.referrer = before.met, before.referrer or entry.referrer
            was_stored = before.state is State.DONE and before.story and not before.stale
            seen.was_stored = state is not State.DONE and (before.was_stored or was_stored)
            self._vacate(before)
        return seen

    def _vacate(self, before: Seen) -> None:
        self.sites[before.site].counts[before.state] -= 1
        self._changed_sites.add(before.site)
        if before.place:
            self.entries.delete(before.place)
        if before.state is State.QUEUED:
            self.queues[queue_of(before.place)].remove(before.place, before.place in self.leased)
            self._changed_queues.add(queue_of(before.place))
            self.leased.discard(before.place)

    def _arrive(self, entry: Entry, seen: Seen) -> None:
        key = key_of(entry.url)
        self._seen.put(key, seen)
        self._absent = b""
        if key in self._cache:
            self._cache[key] = seen
        if seen.place:
            entry.met, entry.was_stored = seen.met, seen.was_stored
            self.entries.put(seen.place, entry)
