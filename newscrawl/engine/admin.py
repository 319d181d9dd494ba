"""Opens the pool of a store, and rebuilds, requeues, copies and erases."""

import asyncio
import contextlib
import os
import shutil
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from newscrawl.engine.control import submit
from newscrawl.engine.folder import hold, hold_pool
from newscrawl.errors import NewscrawlError, UsageError
from newscrawl.pool import admin
from newscrawl.pool.db import REBUILD_HINT
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.schema import Entry, Seen, State, Tier
from newscrawl.records import Kind, Reason
from newscrawl.settings import Settings, no_such_site
from newscrawl.store import open_store
from newscrawl.store.copy import Copied, Copier
from newscrawl.store.opening import open_backend
from newscrawl.store.purge import Erasure, erase, plan_erasure
from newscrawl.store.records import IMPORTED, Selection
from newscrawl.store.store import Store
from newscrawl.urls.clean import spellings, story_id

_WAIT_FOR_WHY = 120
WAIT_FOR_HARVEST = 0.2  # to let go of the pool, before it is asked to run the command itself
URLS_PER_PAUSE = 200


@contextlib.asynccontextmanager
async def open_pool(
    folder: Path, store: Store, wait: float = _WAIT_FOR_WHY
) -> AsyncIterator[Frontier]:
    """The store's own pool. One that is lost, foreign or ahead of the store is refused."""
    path = folder / "pool"
    latest = next((harvest.number for harvest in await store.harvests(1)), 0)
    with opened_pool(folder, store.identity, wait) as frontier:
        if latest and not frontier.meta.harvest:
            raise NewscrawlError(
                f"the store has been harvested into, but its pool is missing from {path}. "
                f"Check --data; if it is right, {REBUILD_HINT}"
            )
        if latest < frontier.meta.recorded:
            raise NewscrawlError(
                f"the store is older than the pool in {path}, as after a restore from a backup; "
                f"{REBUILD_HINT}"
            )
        frontier.take_names(await store.registry())
        if (imported := await store.note(IMPORTED)) or not frontier.meta.harvest:
            await _remember_pages(frontier, store)
        if imported:
            frontier.commit(sync=True)
            await store.put_note(IMPORTED, "")
        frontier.meta.harvest = max(frontier.meta.harvest, latest)
        yield frontier


async def rebuild_pool(settings: Settings) -> int:
    """Replace the pool with one that knows the stored pages. Returns how many there are."""
    folder = settings.folder
    fresh, discarded = folder / "pool.new", folder / "pool.old"
    async with contextlib.AsyncExitStack() as stack:
        store = await open_store(settings)
        stack.push_async_callback(store.close)
        stack.enter_context(hold_pool(folder, _WAIT_FOR_WHY))
        for leftover in (fresh, discarded):
            shutil.rmtree(leftover, ignore_errors=True)
        with contextlib.closing(Frontier(fresh, store.identity)) as frontier:
            frontier.take_names(await store.registry())
            pages = await _remember_pages(frontier, store)
            frontier.meta.harvest = next((harvest.number for harvest in await store.harvests(1)), 0)
            for record in frontier.sites.values():
                frontier.site(record.name).completed = frontier.meta.harvest
            frontier.commit(sync=True)
        if (folder / "pool").exists():
            (folder / "pool").rename(discarded)
        fresh.rename(folder / "pool")
        shutil.rmtree(discarded, ignore_errors=True)
    return pages


def pool_identity(folder: Path) -> str | None:
    """The identity of the store that the folder's pool belongs to, if it has a usable pool."""
    if not (folder / "pool").is_dir():
        return None
    try:
        with opened_pool(folder, None) as frontier:
            return frontier.meta.identity or None
    except NewscrawlError:
        return None


@contextlib.contextmanager
def opened_pool(
    folder: Path, identity: str | None, wait: float = _WAIT_FOR_WHY
) -> Iterator[Frontier]:
    with (
        hold_pool(folder, wait),
        contextlib.closing(Frontier(folder / "pool", identity)) as frontier,
    ):
        yield frontier


async def _remember_pages(frontier: Frontier, store: Store) -> int:
    """A page that is no story may be a section, which has to be read again and again."""
    pages, now = 0, time.time()
    async for page in store.page_entries(Selection()):
        pages += 1
        if page.state in ("exported", "unextracted"):
            urls = [page.url, page.final_url, *([page.story_url] if page.part == 1 else [])]
            unknown = [url for url in urls if not _is_queued_or_done(frontier, url)]
            admin.remember_stored(frontier, page.site, unknown, now)
    return pages


def _is_queued_or_done(frontier: Frontier, url: str) -> bool:
    seen = frontier.seen(url)
    return seen is not None and seen.state in (State.QUEUED, State.DONE)


class Requeue(Struct, tag=True, kw_only=True):
    urls: tuple[str, ...]
    sites: tuple[str, ...]
    since: float | None
    until: float | None
    reasons: frozenset[Reason]  # none: whatever failed
    stored: bool
    dry_run: bool

    def includes(self, entry: Entry, seen: Seen) -> bool:
        if seen.reason not in self.reasons if self.reasons else seen.state is not State.FAILED:
            return False
        since, until = self.since, self.until
        moment = entry.date if entry.date and seen.reason is Reason.TOO_OLD else seen.at
        return (since is None or moment >= int(since)) and (until is None or moment <= until)


class EraseUrls(Struct, tag=True):
    store: str  # its identity
    urls: list[str]


async def requeue(settings: Settings, command: Requeue) -> int:
    """Returns how many URLs were put back."""

    async def alone() -> AsyncIterator[int]:
        store = await open_store(settings)
        try:
            async with open_pool(settings.folder, store, wait=WAIT_FOR_HARVEST) as frontier:
                yield await requeue_in(frontier, store, command)
        finally:
            await store.close()

    return sum([count async for count in submit(settings.folder, command, int, alone)])


async def requeue_in(frontier: Frontier, store: Store, command: Requeue) -> int:
    for name in command.sites:
        if name not in frontier.sites_by_name:
            raise no_such_site(name, frontier.sites_by_name)
    total, now = 0, time.time()
    async for entry in _chosen(frontier, store, command):
        total += command.dry_run or admin.requeue(frontier, entry, now)
    if not command.dry_run:
        frontier.commit(sync=True)
    return total


async def _chosen(frontier: Frontier, store: Store, command: Requeue) -> AsyncIterator[Entry]:
    if command.urls:
        for entry in [_named(frontier, url) for url in command.urls]:
            yield entry
        return
    for number, (entry, seen) in enumerate(admin.deferred_urls(frontier, command.sites), 1):
        if command.includes(entry, seen):
            yield entry
        if number % URLS_PER_PAUSE == 0:
            await asyncio.sleep(0)  # a harvest may be running
    if command.stored or Reason.STORED in command.reasons:
        selection = Selection(sites=command.sites, since=command.since, until=command.until)
        async for page in store.page_entries(selection):
            yield Entry(page.final_url, frontier.site(page.site).id, Kind.ARTICLE, Tier.FRESH)


def _named(frontier: Frontier, address: str) -> Entry:
    for url in spellings(address):
        if seen := frontier.seen(url):
            entry = frontier.entries.get(seen.place) if seen.place else None
            kind = Kind.ARTICLE if seen.story else Kind.HUB
            return entry or Entry(url, seen.site, kind, Tier.FRESH)
    raise UsageError(f"no harvest has met {address[:200]!r}; `newscrawl why` says more")


async def copy_data(
    origin: Settings,
    destination: Settings,
    report: Callable[[Copied], None],
    *,
    thorough: bool,
    overwrite: bool,
) -> tuple[str, Copied]:
    """Copy the store, and the pool where the target needs one. Also returns the target's name."""
    moves = origin.folder.resolve() != destination.folder.resolve()
    if not moves and origin.store.url == destination.store.url:
        raise UsageError("the target is the same store as the source")
    async with contextlib.AsyncExitStack() as stack:
        source, meta = await open_backend(origin, create=False)
        stack.push_async_callback(source.close)
        needs_pool = moves or not destination.store.url
        # No harvest may move the pool past the store meanwhile. A backup may be read-only.
        if os.access(origin.folder, os.W_OK) and (moves or not needs_pool):
            stack.enter_context(hold(origin.folder))
        if needs_pool:
            stack.enter_context(hold(destination.folder))
            if pool_identity(destination.folder) not in (None, meta["identity"]):
                raise UsageError(f"{destination.folder} already holds the pool of another store")
        target, _ = await open_backend(destination, create=True)
        stack.push_async_callback(target.close)
        copier = Copier(source, target, thorough=thorough, report=report)
        copied = await copier.run(overwrite=overwrite)
        if needs_pool:
            await _copy_pool(origin, destination, meta["identity"])
    return target.name, copied


async def _copy_pool(origin: Settings, destination: Settings, identity: str) -> None:
    """The source's own pool also knows the queues, the hubs and what was not worth storing."""
    pool, partial = destination.folder / "pool", destination.folder / "pool.partial"
    if not os.access(origin.folder, os.W_OK) or pool_identity(origin.folder) != identity:
        await rebuild_pool(destination)
        return
    if origin.folder.samefile(destination.folder):
        return
    with (
        hold_pool(origin.folder, _WAIT_FOR_WHY),
        hold_pool(destination.folder, _WAIT_FOR_WHY),
    ):
        shutil.rmtree(partial, ignore_errors=True)
        shutil.copytree(origin.folder / "pool", partial)
        os.sync()
        shutil.rmtree(pool, ignore_errors=True)
        partial.rename(pool)


async def stored_spelling(store: Store, typed: str) -> str:
    """The form in which the store holds an address that a user typed."""
    if not (urls := spellings(typed)):
        raise UsageError(f"{typed!r} is not a web address")
    held, banned = await store.look_up(urls), (await store.bans()).urls
    return next((url for url in urls if url in held or story_id(url) in banned), urls[-1])


async def erase_data(
    store: Store, settings: Settings, sites: Sequence[str], urls: Sequence[str], *, dry_run: bool
) -> Erasure:
    """Erase sites and stories from the store and from its pool. Only a site needs the lock."""
    folder = settings.folder
    with hold(folder) if sites and folder.is_dir() and not dry_run else contextlib.nullcontext():
        erasure = await plan_erasure(store, sites, urls)
        if dry_run:
            return erasure
        await erase(store, erasure)

        async def alone() -> AsyncIterator[None]:
            with opened_pool(folder, None, WAIT_FOR_HARVEST) as frontier:
                if frontier.meta.identity == store.identity:
                    admin.erase(frontier, erasure.sites, erasure.urls, time.time())
            yield None

        if (folder / "pool").is_dir():
            command = EraseUrls(store.identity, list(erasure.urls))
            async for _ in submit(folder, command, type(None), alone):
                pass
    return erasure
