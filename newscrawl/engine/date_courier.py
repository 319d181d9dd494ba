"""Takes feeds' late dates from the pool to the store."""

import asyncio
import contextlib

from newscrawl.errors import StoreUnavailableError
from newscrawl.pool.feed_dates import FeedDates
from newscrawl.store.protocol import Store

_EVERY = 1
_PER_COMMIT = 200


class DateCourier:
    def __init__(self, dates: FeedDates, store: Store) -> None:
        self._dates = dates
        self._store = store

    async def keep(self) -> None:
        while True:
            await asyncio.sleep(_EVERY)
            await self.deliver()

    async def deliver(self) -> None:
        """What an outage holds up stays in the pool."""
        with contextlib.suppress(StoreUnavailableError):
            while dates := self._dates.due(_PER_COMMIT):
                await self._store.put_hints(dates)
                self._dates.delivered(dates)
