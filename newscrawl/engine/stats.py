"""A harvest's figures: saved in the store while it runs, and given verdicts at its end."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial

from newscrawl.engine.extraction_job import ExtractionJob
from newscrawl.errors import NewscrawlError, StoreUnavailableError
from newscrawl.health.verdicts import HISTORY, add_verdict
from newscrawl.pool import window
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.pool import UrlPool
from newscrawl.pool.reconciliation import Reconciliation
from newscrawl.pool.schema import State
from newscrawl.pool.site_run import SiteRun
from newscrawl.pool.stats import close_harvest, urls_by_state
from newscrawl.records import Ending, Extractions, Harvest, Reason, Shortfall, SiteHarvest
from newscrawl.settings import Settings
from newscrawl.store.coverage import put_shortfalls
from newscrawl.store.outage import retry_outage
from newscrawl.store.records import Held
from newscrawl.store.store import Store
from newscrawl.text import counted

_SAVE_EVERY = 1
_SITES_PER_SECOND = 1000  # summing up is spaced out, so that it stays a small part of the work


class Stats:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        frontier: Frontier,
        pool: UrlPool,
        started: float,
        notes: Sequence[str],
        on_progress: Callable[[Harvest], None],
    ) -> None:
        self._store = store
        self._outage = settings.store.outage
        self._delay = settings.fetch.delay
        self._frontier = frontier
        self._pool = pool
        self._on_progress = on_progress
        self.harvest = Harvest(
            number=frontier.meta.harvest,
            started=started,
            updated=0,
            sites=len(pool.runs),
            notes=list(notes),
        )

    def note(self, text: str) -> None:
        self.harvest.notes.append(text)

    async def open(self) -> None:
        self._sum_up(None)
        await retry_outage(partial(self._store.put_harvest, self.harvest), self._outage)
        self._frontier.meta.recorded = self.harvest.number
        self._frontier.commit(sync=True)

    def update(self, downloaders: int, extraction: ExtractionJob | None) -> None:
        self.harvest.downloaders = downloaders
        if time.time() - self.harvest.updated > self.harvest.sites / _SITES_PER_SECOND:
            self._sum_up(extraction)
            self._on_progress(self.harvest)

    async def keep_saving(self) -> None:
        """Save the running figures for `status`. The downloaders deal with an outage."""
        while True:
            await asyncio.sleep(_SAVE_EVERY)
            with contextlib.suppress(StoreUnavailableError):
                await self._store.put_harvest(self.harvest)

    async def record_failure(self, error: Exception) -> None:
        """As far as the store allows: it may be what failed."""
        self.harvest.ended = "failed"
        self.note(str(error))
        self._on_progress(self.harvest)
        with contextlib.suppress(NewscrawlError, TimeoutError):
            await asyncio.wait_for(self._store.put_harvest(self.harvest), 2)

    async def close(
        self, ending: Ending, extraction: ExtractionJob | None, *, forever: bool
    ) -> list[SiteHarvest]:
        harvest, pool = self.harvest, self._pool
        outage = 0 if ending == "signal" else self._outage

        async def look_up(urls: Collection[str]) -> dict[str, Held]:
            return await retry_outage(partial(self._store.look_up, urls), outage)

        shortfalls: dict[SiteRun, Shortfall] = {}
        for run in pool.runs.values() if ending != "signal" else ():
            await pool.revisits.conclude(run, look_up)
            comparison = Reconciliation(self._frontier, run, look_up, extracted=bool(extraction))
            shortfalls[run] = await comparison.run()
        complete = close_harvest(
            self._frontier, pool, self._delay, time.time(), finished=ending == "finished"
        )
        for run, shortfall in shortfalls.items():
            shortfall.scrolled = [gap for gap in run.downloads.gaps if gap.listing]
            shortfall.unread = window.unread(run.record, run.cutoff, run.started)
        await retry_outage(partial(put_shortfalls, self._store, [*shortfalls.values()]), outage)
        self._sum_up(extraction)
        harvest.ended, harvest.downloaders, harvest.extractors = ending, 0, 0
        harvest.urls["queued"] += harvest.urls["fetching"]
        harvest.urls["fetching"] = 0
        if cut_off := harvest.outcomes.get(Reason.NETWORK_DOWN):
            self.note(f"our own network or resolver was down for {counted(cut_off, 'request')}")

        past = await retry_outage(partial(self._store.site_history, HISTORY), outage)
        sites = []
        for run in pool.runs.values():
            name = run.site.name
            tonight = SiteHarvest(
                site=name,
                harvest=harvest.number,
                started=harvest.started,
                complete=name in complete,
                downloads=run.downloads,
                extractions=extraction.stats.sites.get(name, Extractions()) if extraction else None,
                interrupted=ending == "signal",
                forever=forever,
            )
            sites.append(add_verdict(tonight, past.get(name, ())))
        await retry_outage(partial(self._store.put_harvest, harvest, sites), outage)
        self._on_progress(harvest)
        return sites

    def _sum_up(self, extraction: ExtractionJob | None) -> None:
        harvest, runs = self.harvest, self._pool.runs.values()
        outcomes: Counter[str] = Counter()
        dropped: Counter[str] = Counter()
        for run in runs:
            outcomes.update(run.downloads.outcomes)
            dropped.update(run.downloads.dropped)
        harvest.updated = time.time()
        harvest.outcomes, harvest.dropped = dict(outcomes), dict(dropped)
        harvest.requests, harvest.stored = outcomes.total(), self._pool.stored
        harvest.urls = urls_by_state(self._frontier, self._pool)
        harvest.download_backlog = sum(run.record.counts[State.QUEUED] for run in runs)
        if extraction:
            harvest.articles = sum(counts.articles for counts in extraction.stats.sites.values())
            harvest.extraction_backlog = extraction.backlog
            harvest.extractors = extraction.extractors.active
