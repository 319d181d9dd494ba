"""Answers `why` and `urls`, from the pool and the store."""

import asyncio
import contextlib
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial

import msgspec
from msgspec import Struct

from newscrawl.engine.admin import URLS_PER_PAUSE, WAIT_FOR_HARVEST, opened_pool
from newscrawl.engine.control import submit
from newscrawl.pool.admin import Explanation, explain, named_urls
from newscrawl.pool.frontier import Frontier
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.store import open_store
from newscrawl.store.records import Selection
from newscrawl.store.store import Store
from newscrawl.times import iso
from newscrawl.urls.clean import identity, story_id

_NOT_EXPORTED = {
    "unextracted": "; it is not extracted yet",
    "failed": "; its extraction failed",
    "not_news": "; it proved not to be a news story, so it is not exported",
}


class Why(Struct, tag=True):
    url: str


class ListUrls(Struct, tag=True):
    sites: tuple[str, ...]
    states: tuple[str, ...]
    since: float | None

    def includes(self, answer: Explanation) -> bool:
        if answer.state == "unseen" or (self.sites and answer.site not in self.sites):
            return False
        is_recent = self.since is None or not answer.time or answer.time >= iso(self.since)
        return is_recent and (not self.states or answer.state in self.states)


async def ask(settings: Settings, url: str, sites: Sequence[Site]) -> Explanation:
    folder, strictness = settings.folder, settings.scope.strictness
    if not (folder / "pool").is_dir():
        return explain(None, url, sites, strictness)

    async def alone() -> AsyncIterator[Explanation]:
        with opened_pool(folder, None, WAIT_FOR_HARVEST) as frontier:
            yield explain(frontier, url, sites, strictness)

    [answer] = [answer async for answer in submit(folder, Why(url), Explanation, alone)]
    return answer


async def list_urls(settings: Settings, command: ListUrls) -> AsyncIterator[Explanation]:
    """Each URL once, by site and time. They are sorted on disk, and the pool is let go before the
    first is given, so that a slow reader holds up no harvest.
    """
    folder = settings.folder

    async def alone() -> AsyncIterator[Explanation]:
        with opened_pool(folder, None, WAIT_FOR_HARVEST) as frontier:
            store = await open_store(settings)
            try:
                look_up = partial(explain, frontier, sites=(), strictness=settings.scope.strictness)
                async for answer in urls_in(frontier, store, command, look_up):
                    yield answer
            finally:
                await store.close()

    with contextlib.closing(sqlite3.connect("")) as spool:
        spool.execute("CREATE TABLE urls (url TEXT PRIMARY KEY, site, time, answer)")
        async for answer in submit(folder, command, Explanation, alone):
            row = identity(answer.url), answer.site, answer.time, msgspec.json.encode(answer)
            spool.execute("INSERT OR REPLACE INTO urls VALUES (?, ?, ?, ?)", row)
        for [encoded] in spool.execute("SELECT answer FROM urls ORDER BY site, time, url"):
            yield msgspec.json.decode(encoded, type=Explanation)


async def urls_in(
    frontier: Frontier, store: Store, command: ListUrls, look_up: Callable[[str], Explanation]
) -> AsyncIterator[Explanation]:
    wants_done = not command.states or "done" in command.states
    for number, url in enumerate(named_urls(frontier, command.sites, done=wants_done)):
        if command.includes(answer := look_up(url)):
            yield answer
        if number % URLS_PER_PAUSE == 0:
            await asyncio.sleep(0)  # a harvest may be running
    if wants_done:
        async for page in store.page_entries(Selection(sites=command.sites)):
            for url in {page.url, page.final_url, page.story_url}:
                if (answer := look_up(url)).state == "done" and command.includes(answer):
                    answer.detail += _NOT_EXPORTED.get(page.state, "")
                    yield answer


async def add_extraction_result(settings: Settings, answer: Explanation) -> None:
    """What became of a stored page: its extraction, its revisions and its withdrawal."""
    store = await open_store(settings)
    try:
        results = await store.results([story_id(answer.url)])
        revisions = await store.revisions(answer.url)
    finally:
        await store.close()
    for result in results.values():
        if result.error:
            answer.detail += f"; its extraction failed: {result.error}"
        elif result.article and not result.article.is_article:
            answer.detail += _NOT_EXPORTED["not_news"]
    for latest in revisions[-1:]:
        answer.revision, answer.withdrawn = latest.revision, latest.withdrawn
        if len(revisions) > 1:
            answer.detail += "; it was revised, and `newscrawl history` shows how"
        if latest.withdrawn:
            answer.detail += "; the site has withdrawn it, and its last text is still exported"
