"""Chooses the URLs that `requeue` puts back."""

import contextlib
import time
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from newscrawl.engine.folder import hold
from newscrawl.engine.repair import open_pool
from newscrawl.errors import UsageError
from newscrawl.pool import admin
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.schema import Entry, Seen, State, Tier
from newscrawl.records import Kind, Reason
from newscrawl.settings import Settings, nearest
from newscrawl.store import open_store
from newscrawl.store.protocol import Selection, Store
from newscrawl.urls.clean import spellings


class Choice(NamedTuple):
    selection: Selection
    urls: Sequence[str]
    reasons: frozenset[Reason]  # none: whatever failed
    stored: bool

    def includes(self, entry: Entry, seen: Seen) -> bool:
        if seen.reason not in self.reasons if self.reasons else seen.state is not State.FAILED:
            return False
        since, until = self.selection.since, self.selection.until
        moment = entry.date if entry.date and seen.reason is Reason.TOO_OLD else seen.at
        return (since is None or moment >= int(since)) and (until is None or moment <= until)


async def requeue(settings: Settings, choice: Choice, *, dry_run: bool) -> int:
    """Returns how many URLs were put back."""
    total, now = 0, time.time()
    async with contextlib.AsyncExitStack() as stack:
        store = await open_store(settings)
        stack.push_async_callback(store.close)
        stack.enter_context(hold(settings.folder))
        frontier = await stack.enter_async_context(open_pool(settings.folder, store))
        for name in choice.selection.sites:
            if name not in frontier.sites_by_name:
                raise UsageError(
                    f"there is no site {name!r}; {nearest(name, frontier.sites_by_name)}"
                )
        async for entry in _chosen(frontier, store, choice):
            total += dry_run or admin.requeue(frontier, entry, now)
        if not dry_run:
            frontier.commit(sync=True)
    return total


async def _chosen(frontier: Frontier, store: Store, choice: Choice) -> AsyncIterator[Entry]:
    if choice.urls:
        for entry in [_named(frontier, url) for url in choice.urls]:
            yield entry
        return
    for entry, seen in admin.deferred_urls(frontier, choice.selection.sites):
        if choice.includes(entry, seen):
            yield entry
    if choice.stored or Reason.STORED in choice.reasons:
        async for page in store.page_entries(choice.selection):
            yield Entry(page.final_url, frontier.site(page.site).id, Kind.ARTICLE, Tier.FRESH)


def _named(frontier: Frontier, address: str) -> Entry:
    for url in spellings(address):
        if seen := frontier.seen(url):
            entry = frontier.entries.get(seen.place) if seen.place else None
            kind = Kind.ARTICLE if seen.story else Kind.HUB
            return entry or Entry(url, seen.site, kind, Tier.FRESH)
    raise UsageError(f"no harvest has met {address[:200]!r}; `newscrawl why` says more")
