"""Opens the pool that belongs to a store, and changes it outside a harvest.

Callers hold the data folder.
"""

import contextlib
import shutil
import time
from collections.abc import AsyncIterator, Collection, Iterator
from pathlib import Path

from newscrawl.engine.folder import hold_pool
from newscrawl.errors import NewscrawlError
from newscrawl.pool import admin
from newscrawl.pool.db import REBUILD_HINT
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.schema import State
from newscrawl.settings import Settings
from newscrawl.store import open_store
from newscrawl.store.protocol import IMPORTED, Selection, Store

_WAIT_FOR_WHY = 120


@contextlib.asynccontextmanager
async def open_pool(folder: Path, store: Store) -> AsyncIterator[Frontier]:
    """The store's own pool. One that is lost, foreign or ahead of the store is refused."""
    path = folder / "pool"
    latest = next((harvest.number for harvest in await store.harvests(1)), 0)
    with _opened(folder, store.identity) as frontier:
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


async def erase_from_pool(
    settings: Settings, sites: Collection[str], urls: Collection[str]
) -> None:
    if (settings.folder / "pool").is_dir():
        with _opened(settings.folder, None) as frontier:
            admin.erase(frontier, sites, urls, time.time())


def pool_identity(folder: Path) -> str | None:
    """The identity of the store that the folder's pool belongs to, if it has a usable pool."""
    if not (folder / "pool").is_dir():
        return None
    try:
        with _opened(folder, None) as frontier:
            return frontier.meta.identity or None
    except NewscrawlError:
        return None


@contextlib.contextmanager
def _opened(folder: Path, identity: str | None) -> Iterator[Frontier]:
    with (
        hold_pool(folder, _WAIT_FOR_WHY),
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
            unsettled = [url for url in urls if not _is_queued_or_done(frontier, url)]
            admin.remember_stored(frontier, page.site, unsettled, now)
    return pages


def _is_queued_or_done(frontier: Frontier, url: str) -> bool:
    seen = frontier.seen(url)
    return seen is not None and seen.state in (State.QUEUED, State.DONE)
