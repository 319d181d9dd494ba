"""Feeds' dates, with their titles and authors, that came too late for their story's request.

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
from newscrawl.records import Hint, Link
from newscrawl.store.store import Store
from newscrawl.urls.clean import story_id

_DELIVER_EVERY = 1
_PER_COMMIT = 200


def hint_in(source: Link | Entry) -> Hint | None:
    return Hint(source.published, source.labels) if source.published else None


class FeedDates:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        # By the key of a URL that is not done yet, and by story id until the store has them.
        self._held: Table[Hint | str] = Table(frontier.db, b"d", Hint | str)
        self._due: Table[Hint | str] = Table(frontier.db, b"u", Hint | str)

    def offer(self, run: SiteRun, url: str, seen: Seen, hint: Hint | None) -> None:
        """A story from an earlier night is left alone: it would be exported a second time."""
        if hint is None or seen.dating >= _dating_of(hint):
            return
        if seen.state is State.DONE:
            if seen.story and seen.ended > run.record.completed:
                _keep(self._due, story_id(seen.redirect or url).encode(), hint)
        elif seen.state is not State.SKIPPED:
            _keep(self._held, key_of(url), hint)

    def claim(self, entry: Entry) -> Hint | None:
        """The date of an entry that is about to be done: its own, or one held for it."""
        if held := self._held.get(key := key_of(entry.url)):
            self._held.delete(key)
            if _dating_of(hint := _as_hint(held)) > entry.dating:
                return hint
        return hint_in(entry)

    def share(self, run: SiteRun, entry: Entry, story_url: str) -> None:
        """The entry's page was stored. A date for any of its story's addresses holds for all."""
        hint = self.claim(entry)
        for url in {entry.address, story_url} - {entry.url}:
            if (seen := self._frontier.seen(url)) is None:
                continue
            if seen.state is State.DONE or seen.place in self._frontier.leased:
                self.offer(run, url, seen, hint)
            elif waiting := self._frontier.entries.get(seen.place):
                hint = self.claim(waiting) or hint
        if hint and _dating_of(hint) > entry.dating:
            self._due.put(story_id(entry.address).encode(), hint)

    def due(self, limit: int) -> dict[str, Hint]:
        """Dates for the store, by story id."""
        return {key.decode(): _as_hint(hint) for key, hint in islice(self._due.scan(), limit)}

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


def _keep(table: Table[Hint | str], key: bytes, hint: Hint) -> None:
    """A news sitemap's entry has no author, and must not replace a feed's."""
    kept = table.get(key)
    if kept is None or _dating_of(_as_hint(kept)) <= _dating_of(hint):
        table.put(key, hint)


def _dating_of(hint: Hint) -> Dating:
    return Dating.SIGNED if hint.labels and hint.labels.author else Dating.PUBLISHED


def _as_hint(stored: Hint | str) -> Hint:
    """A pool of format 1 holds the date alone."""
    return Hint(stored) if isinstance(stored, str) else stored
