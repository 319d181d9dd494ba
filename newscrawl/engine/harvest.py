"""One harvest: keep the downloaders busy until nothing is due, then finish the extraction."""

import asyncio
import logging
import math
import shutil
import sys
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from newscrawl.delivery.runner import Pipelines
from newscrawl.engine.admin import EraseUrls, Requeue, open_pool, requeue_in
from newscrawl.engine.control import serving
from newscrawl.engine.downloader_group import DownloaderGroup
from newscrawl.engine.extraction_job import ExtractionJob
from newscrawl.engine.stats import Stats
from newscrawl.engine.why import ListUrls, Why, urls_in
from newscrawl.errors import NewscrawlError
from newscrawl.fetch.connections import fit_open_files
from newscrawl.pool.admin import Explanation, explain
from newscrawl.pool.feed_dates import FeedDates
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.pool import UrlPool
from newscrawl.records import Ending, Harvest, SiteHarvest
from newscrawl.settings import Settings
from newscrawl.sites.load import SiteList
from newscrawl.sites.site import Site
from newscrawl.store.outage import retry_outage
from newscrawl.store.store import Store
from newscrawl.text import counted
from newscrawl.times import parse_since
from newscrawl.workers.runtime import LocalRuntime, Runtime

log = logging.getLogger(__name__)

_TICK = 0.5
_SECONDS_PER_MOVE = 5  # between changes in the number of downloaders
_MOST_WITH_INLINE = 2  # with more downloaders, the engine needs its core to itself

PILED_UP = 2000  # unextracted pages for each core, above which a core moves to extraction
DRAINED = 500  # and below which it may move back
# Another process costs a second of CPU and starts with empty caches: a brief rush won't repay it.
LONG_QUEUE, LONG_RUN = 20_000, 30  # URLs, seconds
_SATURATED, _IDLE = 0.85, 0.4  # shares of a core

Command = Why | ListUrls | Requeue | EraseUrls  # what others may ask of a running harvest


@dataclass(frozen=True)
class Plan:
    sites: Sequence[Site]
    since: str | None = None  # from the command line: it goes before a site's own
    seconds: float | None = None
    max_pages: int | None = None
    extract: bool = True
    forever: bool = False
    notes: Sequence[str] = ()
    lists: Sequence[SiteList] = ()  # that the sites came from


@dataclass(frozen=True)
class Result:
    harvest: Harvest
    sites: list[SiteHarvest]
    targets: dict[str, str | None]  # by address: why it is failing, or None


async def harvest(
    settings: Settings,
    store: Store,
    runtime: Runtime,
    plan: Plan,
    stop: asyncio.Event,
    on_progress: Callable[[Harvest], None],
) -> Result:
    """Run one harvest. The caller holds the data folder, and sets `stop` on a signal."""
    bans = await store.bans()
    sites = [site for site in plan.sites if site.name not in bans.sites]
    notes = [*plan.notes]
    notes += [
        f"{site.name} was purged, and is left out" for site in plan.sites if site.name in bans.sites
    ]
    async with open_pool(settings.folder, store) as frontier:
        now = time.time()
        cutoffs = [
            (site, parse_since(plan.since or site.since or settings.harvest.since, now))
            for site in sites
        ]
        pool = UrlPool(
            frontier,
            settings,
            cutoffs,
            now,
            banned=bans.urls,
            keep_pauses=plan.forever,
            exact=plan.since is not None,
            seconds=plan.seconds or math.inf,
        )

        def why(url: str) -> Explanation:
            answer = explain(frontier, url, (), settings.scope.strictness)
            answer.state = "fetching" if pool.is_fetching(url) else answer.state
            return answer

        async def run_command(command: Command) -> AsyncIterator[object]:
            match command:
                case Why(url):
                    yield why(url)
                case ListUrls():
                    async for answer in urls_in(frontier, store, command, why):
                        yield answer
                case Requeue():
                    yield await requeue_in(frontier, store, command)
                case EraseUrls(store.identity, urls):
                    pool.erase(urls, time.time())

        extraction = None
        if plan.extract:
            remember = partial(store.profiles, sites, remember=True)
            profiles = await retry_outage(remember, settings.store.outage)
            extraction = ExtractionJob(store, settings, profiles, runtime)
            pool.on_urgent = extraction.put_first
        stats = Stats(store, settings, frontier, pool, now, notes, on_progress)
        async with serving(settings.folder, Command, run_command):
            await stats.open()
            run = _Run(settings, store, runtime, plan, frontier, pool, extraction, stats, stop)
            return await run.complete()


class _Run:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        runtime: Runtime,
        plan: Plan,
        frontier: Frontier,
        pool: UrlPool,
        extraction: ExtractionJob | None,
        stats: Stats,
        stop: asyncio.Event,
    ) -> None:
        self._settings = settings
        self._runtime = runtime
        self._plan = plan
        self._pool = pool
        self._store = store
        self._stats = stats
        self._stop = stop
        self._changed = asyncio.Event()
        sites = [run.site for run in pool.runs.values()]
        self._downloaders = DownloaderGroup(
            pool, store, runtime, settings, sites, frontier.answering_hosts(5), self._changed.set
        )
        self._dates = FeedDates(frontier)
        self._extraction = extraction
        self._pipelines = Pipelines(store, settings)
        self._concurrency = fit_open_files(settings.fetch.concurrency)
        if self._concurrency < settings.fetch.concurrency:
            stats.note(f"the limit on open files allows {self._concurrency} downloads at once")
        processes = settings.fetch.processes
        self._processes = 1 if processes == "auto" else processes
        self._moved = self._had_machines = time.monotonic()
        self._short_of_disk_since: float | None = None
        self._drain = asyncio.Event()  # set when no more pages will be stored
        self._downloading = True

    async def complete(self) -> Result:
        try:
            async with asyncio.TaskGroup() as group:
                loops = (
                    self._monitor(),
                    self._stats.keep_saving(),
                    self._dates.keep_delivering(self._store),
                )
                background = [group.create_task(loop) for loop in loops]
                processing = self._start_processing(group)
                try:
                    ending = await self._download()
                finally:
                    self._downloading = False
                    await self._downloaders.stop()
                self._downloaders.check()
                if ending != "signal":
                    await self._dates.deliver(self._store)
                    for run in self._pool.runs.values():  # in time for the pipelines
                        await self._pool.revisits.report_gone(run, self._withdraw)
                ending = await self._finish_processing(processing, ending)
                for task in background:
                    task.cancel()
        except ExceptionGroup as errors:
            await self._stats.record_failure(errors.exceptions[0])
            raise errors.exceptions[0] from None
        if self._downloaders.lost:
            self._stats.note(f"{counted(self._downloaders.lost, 'downloader')} had to be replaced")
        for note in self._pipelines.notes:
            self._stats.note(note)
        sites = await self._stats.close(ending, self._extraction, forever=self._plan.forever)
        return Result(self._stats.harvest, sites, self._pipelines.targets)

    async def _download(self) -> Ending:
        plan, pool = self._plan, self._pool
        loop = asyncio.get_running_loop()
        deadline = self._stats.harvest.started + (plan.seconds or math.inf)
        while not self._stop.is_set():
            self._changed.clear()
            self._downloaders.check()
            now = time.time()
            pages_left = (plan.max_pages or sys.maxsize) - pool.stored
            if pages_left <= 0:
                return "page_limit"
            if now >= deadline:
                return "time_limit"
            pool.poll(now)
            if self._short_of_disk_since is None:
                self._downloaders.fill(now, self._concurrency, pages_left - len(pool.leased))
            due = pool.next_due()
            is_idle = not pool.leased and not pool.ready_hosts
            if is_idle and (due is None or due - now > self._settings.harvest.patience):
                return "finished"
            wait = _TICK if due is None else min(max(due - now, 0.002), _TICK)
            alarm = loop.call_later(wait, self._changed.set)
            await self._changed.wait()
            alarm.cancel()
        return "signal"

    async def _withdraw(self, urls: Sequence[str]) -> int:
        withdraw = partial(self._store.withdraw, urls, time.time())
        return await retry_outage(withdraw, self._settings.store.outage)

    def _start_processing(self, group: asyncio.TaskGroup) -> list[asyncio.Task[None]]:
        """Extract pages and feed the pipelines, alongside the downloads."""
        if not self._extraction:
            return []
        all_extracted = asyncio.Event()
        extraction = group.create_task(self._extraction.follow(self._drain))
        extraction.add_done_callback(lambda _: all_extracted.set())
        return [extraction, group.create_task(self._pipelines.run(all_extracted))]

    async def _finish_processing(self, tasks: list[asyncio.Task[None]], ending: Ending) -> Ending:
        """Extract the rest. A signal cuts that short, and a time limit allows a tenth more."""
        self._drain.set()
        if self._extraction:
            self._extraction.extractors.limit(None)
        seconds = self._plan.seconds or math.inf
        deadline = self._stats.harvest.started + seconds + max(seconds / 10, 10)
        while not all(task.done() for task in tasks):
            if self._stop.is_set() or time.time() > deadline:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
                return "signal" if self._stop.is_set() else "time_limit"
            await asyncio.wait(tasks, timeout=0.1)
        return ending

    async def _monitor(self) -> None:
        """Share out the cores, and watch the leases and the disk."""
        while True:
            if self._downloading:
                self._share_cores(await self._runtime.machines())
                self._downloaders.expire_leases(time.time())
                self._watch_disk()
            self._stats.update(len(self._downloaders.serving), self._extraction)
            await asyncio.sleep(_TICK)

    def _share_cores(self, machines: dict[str, int]) -> None:
        if machines:
            self._had_machines = time.monotonic()
        elif time.monotonic() - self._had_machines > self._settings.harvest.patience:
            raise NewscrawlError("the cluster has no node with a CPU left to work on")
        if not machines or not self._downloading:
            return
        serving = self._downloaders.serving
        load = Load(
            unextracted=self._extraction.backlog // len(machines) if self._extraction else None,
            busy=sum(worker.cpu for worker in serving) / max(len(serving), 1),
            urls_due=self._pool.ready_hosts > 0 or len(self._pool.leased) > 8 * len(serving),
            queued=self._stats.harvest.download_backlog,
            seconds=time.time() - self._stats.harvest.started,
        )
        automatic = self._settings.fetch.processes == "auto"
        may_move = automatic and time.monotonic() - self._moved > _SECONDS_PER_MOVE
        share = share_cores(max(machines.values()), self._processes, load, fixed=not may_move)
        if share.downloaders != self._processes:
            self._processes, self._moved = share.downloaders, time.monotonic()
        counts = {
            machine: max(min(self._processes, cores), 1) if automatic else self._processes
            for machine, cores in machines.items()
        }
        few = self._processes <= (_MOST_WITH_INLINE if automatic else 1)
        self._downloaders.scale(counts, inline=few and isinstance(self._runtime, LocalRuntime))
        if self._extraction:
            self._extraction.extractors.limit(share.extractors)

    def _watch_disk(self) -> None:
        folder, limits = self._settings.folder, self._settings.store
        free = shutil.disk_usage(folder).free >> 20
        if free >= limits.min_free_mb:
            self._short_of_disk_since = None
            return
        problem = (
            f"the disk of {folder} is almost full: {free} MB are free, "
            f"and store.min_free_mb is {limits.min_free_mb}"
        )
        if self._short_of_disk_since is None:
            self._short_of_disk_since = time.monotonic()
            log.warning("Downloads are paused: %s", problem)
        if time.monotonic() - self._short_of_disk_since >= limits.outage:
            raise NewscrawlError(problem)


class Share(NamedTuple):
    downloaders: int
    extractors: int


class Load(NamedTuple):
    unextracted: int | None  # None where nothing is extracted
    busy: float  # the share of a core that the average downloader uses
    urls_due: bool
    queued: int  # URLs
    seconds: float  # since the harvest began


def share_cores(cores: int, downloaders: int, load: Load, *, fixed: bool = False) -> Share:
    """Divide a machine's cores. It moves one downloader at a time, and leaves no core idle."""
    backlog = (load.unextracted or 0) / cores
    will_last = load.urls_due and (load.queued > LONG_QUEUE or load.seconds > LONG_RUN)
    most = cores if load.unextracted is None else max(cores - 1, 1)
    if fixed:
        pass
    elif backlog > PILED_UP or load.busy < _IDLE:
        downloaders = max(downloaders - 1, 1)
    elif will_last and load.busy > _SATURATED and backlog < DRAINED:
        downloaders = min(downloaders + 1, most)
    if load.unextracted is None:
        return Share(downloaders, 0)
    downloading = 0 if backlog > PILED_UP * 5 else round(downloaders * load.busy)
    return Share(downloaders, max(cores - downloading, 1))
