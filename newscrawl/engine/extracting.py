"""Extraction during a harvest: whatever the store holds unextracted goes to the extractors."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from newscrawl.engine.aborting import until_aborted
from newscrawl.engine.extractor_crew import BATCH, Crew
from newscrawl.engine.extractor_tally import Tally
from newscrawl.engine.patience import patiently
from newscrawl.engine.recipes import recipes_for
from newscrawl.records import Extractions
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.store.protocol import Store
from newscrawl.workers.checking import check_parsers
from newscrawl.workers.runtime import LocalRuntime, Runtime

T = TypeVar("T")

GATHER_SECONDS = 0.3  # a trickle of pages waits this long, to share one read and one commit
POLL_SECONDS = 2


class Extraction:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        sites: Sequence[Site],
        runtime: Runtime | None = None,
    ) -> None:
        check_parsers(settings, sites)
        self.backlog = 0
        self._store = store
        self._settings = settings
        self._sites = sites
        self._runtime = runtime or LocalRuntime()
        self._crew: Crew | None = None
        self._limit: int | None = None
        self._tally = Tally()
        self._batches: set[asyncio.Task[None]] = set()
        self._taken: set[str] = set()
        self._unreadable: set[str] = set()  # the store cannot record these, so it offers them again
        self._counted = float("-inf")
        self._woken = asyncio.Event()
        self._finishing = asyncio.Event()
        self._aborted = asyncio.Event()

    @property
    def workers(self) -> int:
        return self._crew.workers if self._crew else 0

    @property
    def tallies(self) -> dict[str, Extractions]:
        return self._tally.sites

    def wake(self) -> None:
        """Pages were stored."""
        self._woken.set()

    def resize(self, workers: int) -> None:
        """Use at most so many extractors on each machine, until `finish` frees all cores."""
        if not self._finishing.is_set():
            self._set_limit(workers)

    def finish(self) -> None:
        """No more pages will come: `run` returns once all are extracted."""
        self._finishing.set()
        self._set_limit(None)

    def abort(self) -> None:
        """`run` returns at once. What was not committed waits for the next run."""
        self._aborted.set()

    async def run(self) -> None:
        try:
            await until_aborted(self._work(), self._aborted, self._batches)
        finally:
            if self._crew:
                self._crew.kill()

    def _set_limit(self, workers: int | None) -> None:
        self._limit = workers
        if self._crew:
            self._crew.resize(workers)
        self._woken.set()

    async def _work(self) -> None:
        recipes = await self._patiently(
            lambda: recipes_for(self._store, self._sites, remember=True)
        )
        crew = self._crew = Crew(self._settings, recipes, self._runtime)
        crew.resize(self._limit)
        while True:
            self._woken.clear()
            for done in [batch for batch in self._batches if batch.done()]:
                self._batches.remove(done)
                done.result()
            last_look = self._finishing.is_set() and not self._batches
            drained = await self._hand_out(crew)
            if last_look and not self._batches:
                self.backlog = 0
                await crew.stop()
                return
            if drained:
                await _wait(self._finishing, GATHER_SECONDS)
            await _wait(self._woken, POLL_SECONDS)

    async def _hand_out(self, crew: Crew) -> bool:
        """Start the batches that there is room for. True if no story is left waiting."""
        capacity = max(1, await crew.capacity())
        # Twice the extractors, so that none waits for a commit.
        room = 2 * capacity - len(self._batches)
        drained = False
        if room > 0:
            without = self._taken | self._unreadable
            ids = await self._patiently(lambda: self._store.unextracted(room * BATCH, without))
            drained = len(ids) < room * BATCH
            self._taken.update(ids)
            for start in range(0, len(ids), BATCH):
                batch = asyncio.create_task(self._extract(crew, ids[start : start + BATCH]))
                batch.add_done_callback(lambda _: self._woken.set())
                self._batches.add(batch)
        if drained:
            self.backlog = len(self._taken)
        elif time.monotonic() - self._counted >= POLL_SECONDS:
            totals = await self._patiently(self._store.totals)
            self.backlog = sum(site.unextracted for site in totals.values())
            self._counted = time.monotonic()
        return drained

    async def _extract(self, crew: Crew, ids: list[str]) -> None:
        outcomes = await crew.read(ids)
        results = [outcome.result for outcome in outcomes]
        await self._patiently(lambda: self._store.put_extracted(results))
        self._tally.add(outcomes)
        self._unreadable |= set(ids) - {r.story for r in results if r.revision >= 0}
        self._taken.difference_update(ids)
        self.backlog = max(0, self.backlog - len(ids))

    async def _patiently(self, call: Callable[[], Awaitable[T]]) -> T:
        return await patiently(call, self._settings.store.outage)


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
