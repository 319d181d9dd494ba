"""Commits the extractors' results: all batches that wait for the store go in one write."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from newscrawl.store.outage import retry_outage
from newscrawl.store.records import Effect, Extracted
from newscrawl.store.store import Store


@dataclass
class _Batch:
    results: Sequence[Extracted]
    effects: dict[str, Effect] | None = None  # once it is saved


class Saver:
    """The store has one writer at a time, so batches that went singly would compete for it."""

    def __init__(self, store: Store, outage: float) -> None:
        self._store = store
        self._outage = outage
        self._waiting: list[_Batch] = []
        self._turn = asyncio.Lock()

    async def save(self, results: Sequence[Extracted]) -> dict[str, Effect]:
        """As `Store.put_extracted`."""
        self._waiting.append(own := _Batch(results))
        async with self._turn:
            if own.effects is None:
                await self._save_waiting()
        return own.effects or {}

    async def _save_waiting(self) -> None:
        batches = list(self._waiting)
        results = [result for batch in batches for result in batch.results]
        effects = await retry_outage(partial(self._store.put_extracted, results), self._outage)
        del self._waiting[: len(batches)]
        for batch in batches:
            batch.effects = {r.story: effects[r.story] for r in batch.results if r.story in effects}
