"""Everything around a harvest: the lock, the store, the runtime, signals and `--forever`."""

import asyncio
import contextlib
import logging
import math
import signal
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from functools import partial

from msgspec import structs

from newscrawl.delivery.runner import check_pipelines
from newscrawl.engine import folder
from newscrawl.engine.extraction_job import extraction_failure
from newscrawl.engine.harvest import Plan, Result, harvest
from newscrawl.engine.registration import register
from newscrawl.errors import UsageError
from newscrawl.fetch.downloaders import check_downloaders
from newscrawl.health.status import latest_records
from newscrawl.pool.seeding import poll_interval
from newscrawl.records import Harvest, SiteHarvest
from newscrawl.settings import Settings
from newscrawl.sites.load import Loaded
from newscrawl.sites.site import Site
from newscrawl.store import open_store
from newscrawl.store.outage import retry_outage
from newscrawl.store.store import Store
from newscrawl.text import counted
from newscrawl.workers.plugins import check_programs
from newscrawl.workers.runtime import open_runtime

log = logging.getLogger(__name__)

_ROUNDS_PER_BACKFILL = 4  # a round of --forever ends after so many intervals, to reread the hubs


async def harvests(
    settings: Settings,
    load: Callable[[], Loaded],
    plan: Plan,
    cluster: str | None,
    on_progress: Callable[[Harvest], None],
    on_history: Callable[[list[SiteHarvest]], None] | None = None,
) -> AsyncIterator[Result]:
    """The result of one harvest, or with `plan.forever` of each round until a limit or signal.

    `on_history` is given the latest record of every site in the store, before each harvest.
    """
    plan = _with_sites(plan, load, settings)
    async with contextlib.AsyncExitStack() as stack:
        stop = _stop_on_signals()
        stack.enter_context(folder.hold(settings.folder))
        store = await open_store(settings, create=True)
        stack.push_async_callback(store.close)
        runtime = await stack.enter_async_context(open_runtime(cluster, settings))

        async def run(settings: Settings, plan: Plan) -> Result:
            outage = settings.store.outage
            sites, notes = await retry_outage(
                partial(register, store, plan.lists, plan.sites), outage
            )
            plan = replace(plan, sites=sites, notes=[*notes, *plan.notes])
            if on_history:
                on_history(await retry_outage(partial(latest_records, store), outage))
            result = await harvest(settings, store, runtime, plan, stop, on_progress)
            if plan.extract and result.harvest.ended != "signal":
                await _check_extraction(result, store, settings.store.outage)
            return result

        log.info("Harvesting %s", counted(len(plan.sites), "site"))
        if not plan.forever:
            yield await run(settings, plan)
            return

        interval = settings.harvest.interval
        pause = shortest = min(max(60 * settings.fetch.delay, 1), interval)
        deadline = time.time() + (plan.seconds or float("inf"))
        # A round must not wait out one host's long pause while the others' hubs come due.
        longest_wait = min(settings.harvest.patience, max(shortest, settings.fetch.retry_delay))
        limits = structs.replace(settings.harvest, patience=longest_wait)
        per_round = structs.replace(settings, harvest=limits)
        schedule = _Schedule()
        while not stop.is_set() and (left := deadline - time.time()) > 0:
            seconds = min(left, max(_ROUNDS_PER_BACKFILL * interval, 60))
            round = replace(plan, sites=schedule.take(plan.sites), seconds=seconds)
            result = await run(per_round, round)
            yield result
            if plan.max_pages:
                if result.harvest.stored >= plan.max_pages:
                    return
                plan = replace(plan, max_pages=plan.max_pages - result.harvest.stored)
            if any(not site.every for site in round.sites):
                pause = shortest if result.harvest.stored else min(pause + shortest, interval)
                schedule.rest(0 if result.harvest.ended == "time_limit" else pause)
            while not stop.is_set() and time.time() < deadline:
                wait = min(schedule.next_due(plan.sites), deadline) - time.time()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), min(wait, interval))
                try:
                    plan = _with_sites(plan, load, settings)
                except UsageError as error:
                    log.warning("Keeping the sites as they were: %s", error)
                if schedule.next_due(plan.sites) <= time.time():
                    break


class _Schedule:
    """When each site is due under `--forever`: by its `every`, or else with all the others."""

    def __init__(self) -> None:
        self._others = 0.0
        self._started: dict[str, float] = {}

    def take(self, sites: Sequence[Site]) -> list[Site]:
        """The sites of a round. One with `every` joins the others' round, which may last long."""
        now = time.time()
        due = [site for site in sites if self._due(site) <= now]
        if any(not site.every for site in due):
            due = list(sites)
        self._started.update((site.name, now) for site in due)
        return due

    def rest(self, seconds: float) -> None:
        self._others = time.time() + seconds

    def next_due(self, sites: Sequence[Site]) -> float:
        return min(map(self._due, sites), default=math.inf)

    def _due(self, site: Site) -> float:
        if site.every:
            return self._started.get(site.name, 0) + poll_interval(site.every)
        return self._others


async def _check_extraction(result: Result, store: Store, outage: float) -> None:
    """Record the harvest as failed if its extraction did, for `status` and the metrics."""
    totals = await retry_outage(store.totals, outage)
    problem = extraction_failure(
        {site.site: site.extractions for site in result.sites if site.extractions},
        unextracted=sum(site.unextracted for site in totals.values()),
        out_of_time=result.harvest.ended == "time_limit",
    )
    if problem:
        log.error("%s", problem)
        result.harvest.ended = "failed"
        result.harvest.notes.insert(0, problem)
        await retry_outage(partial(store.put_harvest, result.harvest), outage)


def _with_sites(plan: Plan, load: Callable[[], Loaded], settings: Settings) -> Plan:
    sites, problems, lists = load()
    check_programs(settings, sites)
    check_pipelines(settings)
    check_downloaders(settings, sites)
    return replace(plan, sites=sites, notes=problems, lists=lists)


def _stop_on_signals() -> asyncio.Event:
    stop = asyncio.Event()

    def on_signal() -> None:
        if not stop.is_set():
            log.info("Stopping; the rest waits for the next harvest")
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, on_signal)
    return stop
