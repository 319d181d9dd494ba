"""Feeds' dates that came too late to travel with their story's request.

Whether a feed or a page names a story first is chance, and must not decide the article's time.
"""

import asyncio
import contextlib
from itertools import islice

from newscrawl.errors import StoreUnavailableError
from newscrawl.pool.db import Table
from newscrawl.pool.frontier import Frontier, key_of
from newscrawl.pool.schema import Dating, Entry, Seen, State
from newscrawl.pool.site_run import SiteRun
from newscrawl.store.store import Store
from newscrawl.urls.clean import story_id

_DELIVER_EVERY = 1
_PER_COMMIT = 200


class FeedDates:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._held = Table(frontier.db, b"d", str)  # by the key of a URL that is not done yet
        self._due = Table(frontier.db, b"u", str)  # by story id, until the store has them

    def offer(self, run: SiteRun, url: str, seen: Seen, published: str | None) -> None:
        """A story from an earlier night is left alone: it would be exported a second time."""
        if published is None or seen.dating is Dating.PUBLISHED:
            return
        if seen.state is State.DONE:
            if seen.story and seen.ended > run.record.completed:
                self._due.put(story_id(seen.redirect or url).encode(), published)
        elif seen.state is not State.SKIPPED:
            self._held.put(key_of(url), published)

    def claim(self, entry: Entry) -> str | None:
        """The date of an entry that is about to be done: its own, or one held for it."""
        if held := self._held.get(key := key_of(entry.url)):
            self._held.delete(key)
        return entry.published or held

    def share(self, run: SiteRun, entry: Entry, story_url: str) -> None:
        """The entry's page was stored. A date for any of its story's addresses holds for all."""
        published = self.claim(entry)
        for url in {entry.address, story_url} - {entry.url}:
            if (seen := self._frontier.seen(url)) is None:
                continue
            if seen.state is State.DONE or seen.place in self._frontier.leased:
                self.offer(run, url, seen, published)
            elif waiting := self._frontier.entries.get(seen.place):
                published = self.claim(waiting) or published
        if published and not entry.published:
            self._due.put(story_id(entry.address).encode(), published)

    def due(self, limit: int) -> dict[str, str]:
        """Dates for the store, by story id."""
        return {key.decode(): published for key, published in islice(self._due.scan(), limit)}

    async def deliver(self, store: Store) -> None:
        """What an outage holds up stays in the pool."""
        with contextlib.suppress(StoreUnavailableError):
            while dates := self.due(_PER_COMMIT):
                await store.put_hints(dates)
                for key in dates:
                    self._due.delete(key.encode())

    async def keep_delivering(self, store: Store) -> None:
        while True:
            await asyncio.sleep(_DELIVER_EVERY)
            await self.deliver(store)
