"""The engine's side of the extractors: gives them batches of story ids, and isolates a fatal one.

An extractor answers a batch with `Started` and then its results, or with an error. None is its
heartbeat. The messages are defined here, so that the engine never has to import the extractor.
"""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from msgspec import Struct

from newscrawl.errors import NewscrawlError
from newscrawl.settings import Settings
from newscrawl.sites.profile import Profile
from newscrawl.sites.site import Site
from newscrawl.store.outage import retry_outage
from newscrawl.store.records import Extracted
from newscrawl.workers.group import Slot, Worker, WorkerFault, WorkerGroup, try_alone
from newscrawl.workers.runtime import Connection, LocalRuntime, Runtime

log = logging.getLogger(__name__)

NO_VERSION = ""  # no site has this extractor version, so the next `extract` takes the story again

_TARGET = "newscrawl.engine.extractor:serve"
_LOADING_SECONDS = 30  # the store's driver is imported with the first batch
_NO_MACHINE_SECONDS = 300
_BRIEF_RUSH = 3  # seconds of waiting batches, which do not repay the start of a further extractor
_FATAL_CRASHES = 3  # a story takes milliseconds, so kills from outside do not add up to this


@dataclass(frozen=True, slots=True)
class StoryInfo:
    """All that it takes to record a story's failure."""

    id: str
    site: str
    url: str
    generation: int
    version: str  # of the extractor and the site's profile
    more: bool = False  # further downloads of it wait

    @classmethod
    def unknown(cls, story: str) -> "StoryInfo":
        """For a story that could not be loaded. The store ignores a result for this generation."""
        return cls(story, "", f"story {story}", -1, NO_VERSION)

    def failure(self, error: str) -> "StoryResult":
        return StoryResult(self, Extracted(self.id, self.generation, self.version, None, error))


class Started(Struct, frozen=True):
    """The batch's stories are loaded, and their extraction begins."""

    stories: list[StoryInfo]


class StoryResult(Struct, frozen=True):
    story: StoryInfo
    extracted: Extracted
    template_hits: Sequence[str] = ()
    template_misses: Sequence[str] = ()
    fits: bool = False  # it has a layout that its site's profile knows


class Study(Struct, frozen=True):
    """Asks an extractor to learn from stories. It answers with the same, but for the profile."""

    site: str
    ids: list[str]
    profile: Profile | None


class FirstBatch(Struct, frozen=True):
    """A new site's first stories. The extractor stores what they show, and extracts them by it."""

    site: str
    ids: list[str]


Batch = list[str] | FirstBatch


def ids_in(batch: Batch) -> list[str]:
    return batch.ids if isinstance(batch, FirstBatch) else batch


@dataclass
class _Task:
    request: Batch | Study
    stories: list[StoryInfo] = field(default_factory=list)  # once any extractor has loaded them


@dataclass
class _Attempt:
    task: _Task
    results: "asyncio.Future[Any]"
    started: bool = False


@dataclass(eq=False)
class _Worker(Worker):
    attempt: _Attempt | None = None

    @property
    def has_work(self) -> bool:
        return self.attempt is not None


class ExtractorGroup(WorkerGroup[_Worker]):
    """Extractors start on demand. Those over the limit stay idle, as a start costs a second."""

    def __init__(self, settings: Settings, sites: Sequence[Site], runtime: Runtime) -> None:
        super().__init__("extractor", _Worker)
        self._settings = settings
        self.sites = list(sites)  # an extractor gets them when it starts
        self._runtime = runtime
        self._limit: int | None = None
        self._cores: dict[str, int] = {}
        self._cores_read = -math.inf
        self._demand = 0  # batches that are waiting or with an extractor
        self._kept_up = -math.inf  # when no batch was last seen waiting
        self._queue = asyncio.Lock()
        self._changed = asyncio.Event()

    @property
    def active(self) -> int:
        return sum(map(self._is_within_limit, self.serving))

    def limit(self, workers: int | None) -> None:
        """Use at most so many extractors on each machine, or all that the settings allow."""
        self._limit = workers
        self._changed.set()

    async def capacity(self) -> int:
        """How many batches can be extracted at once."""
        if time.monotonic() - self._cores_read >= 1:
            self._cores, self._cores_read = await self._runtime.machines(), time.monotonic()
        return sum(map(self._allowed_on, self._cores))

    async def extract(self, batch: Batch) -> list[StoryResult]:
        """A story that crashes or hangs every extractor fails, and no other story does."""
        with contextlib.suppress(WorkerFault):
            if isinstance(batch, FirstBatch):  # no later stories may have entries in the feed
                return list(await self._run_again_if_lost(_Task(batch)))
            return list(await self._run(_Task(batch)))
        return [result for key in ids_in(batch) for result in await self._extract_alone(key)]

    async def learn(self, study: Study) -> Profile | None:
        """Where a page crashes or hangs the extractor, the profile stays as it is."""
        with contextlib.suppress(WorkerFault):
            study = await self._run_again_if_lost(_Task(study))
        return study.profile

    async def _extract_alone(self, key: str) -> list[StoryResult]:
        task = _Task([key])
        try:
            return list(await self._run_again_if_lost(task))
        except WorkerFault as fault:
            story = task.stories[0] if task.stories else StoryInfo.unknown(key)
            # The machine may be to blame, so the next `extract` takes the story again.
            return [replace(story, version=NO_VERSION).failure(str(fault))]

    async def _run_again_if_lost(self, task: _Task) -> Any:
        return await try_alone(partial(self._run, task), _FATAL_CRASHES)

    async def _run(self, task: _Task) -> Any:
        if self._demand <= len(self.workers):
            self._kept_up = time.monotonic()
        self._demand += 1
        try:
            return await retry_outage(partial(self._send, task), self._settings.store.outage)
        finally:
            self._demand -= 1

    async def _send(self, task: _Task) -> Any:
        attempt = _Attempt(task, asyncio.get_running_loop().create_future())
        self._changed.set()  # the first in the queue starts extractors for those behind it
        async with self._queue:
            worker = await self._idle_worker()
            worker.attempt = attempt
        worker.send(task.request)
        worker.expect_message(within=self._settings.extract.timeout + _LOADING_SECONDS)
        return await attempt.results

    async def _idle_worker(self) -> _Worker:
        had_machines = time.monotonic()
        while True:
            self._changed.clear()
            await self.capacity()
            self.check()
            if self._cores:
                had_machines = time.monotonic()
            elif time.monotonic() - had_machines > _NO_MACHINE_SECONDS:
                raise NewscrawlError(f"the cluster has had no node for {_NO_MACHINE_SECONDS} s")
            for worker in self.serving:
                if not worker.has_work and self._is_within_limit(worker):
                    return worker
            self._grow_to_demand()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self._changed.wait()

    def _grow_to_demand(self) -> None:
        slots = [Slot(name, n) for name in self._cores for n in range(self._allowed_on(name))]
        slots.sort(key=lambda slot: slot.number)  # spread over the machines
        is_brief = time.monotonic() - self._kept_up < _BRIEF_RUSH
        wanted = 1 if is_brief and self._settings.extract.workers == "auto" else self._demand
        self.resize({*slots[:wanted], *self.workers})

    def _is_within_limit(self, worker: _Worker) -> bool:
        return worker.slot.number < self._allowed_on(worker.slot.machine)

    def _allowed_on(self, machine: str) -> int:
        allowed, cores = self._settings.extract.workers, self._cores.get(machine, 0)
        if allowed == "auto":
            allowed = cores
        elif not isinstance(self._runtime, LocalRuntime):
            allowed = min(allowed, cores)
        return allowed if self._limit is None else min(allowed, self._limit)

    async def _connect(self, worker: _Worker) -> Connection:
        return await self._runtime.start(worker.slot.machine, _TARGET, self._settings, self.sites)

    def _on_message(
        self, worker: _Worker, message: Started | list[StoryResult] | Study | NewscrawlError | None
    ) -> None:
        if not (attempt := worker.attempt) or message is None:
            return
        if not isinstance(message, Started):
            self._end_attempt(worker, attempt, message)
        elif message.stories:
            attempt.task.stories, attempt.started = message.stories, True
            worker.expect_message(within=self._settings.extract.timeout)

    def _on_lost(self, worker: _Worker) -> None:
        if not (attempt := worker.attempt):
            return
        request = attempt.task.request
        if not isinstance(request, Study) and len(ids_in(request)) > 1:
            what = "hung" if worker.hung else "died"
            log.warning("An extractor %s; its stories are tried one by one", what)
        if worker.hung and attempt.started:
            seconds = self._settings.extract.timeout
            fault = WorkerFault(f"took over {seconds:g} s (extract.timeout)", weight=math.inf)
        else:
            fault = WorkerFault("crashed the extractor each time", weight=attempt.started)
        self._end_attempt(worker, attempt, fault)

    def _on_change(self) -> None:
        self._changed.set()

    def _end_attempt(
        self, worker: _Worker, attempt: _Attempt, answer: list[StoryResult] | Study | Exception
    ) -> None:
        worker.attempt = None
        worker.expect_message(within=math.inf)
        self._changed.set()
        if attempt.results.cancelled():
            return
        if isinstance(answer, Exception):
            attempt.results.set_exception(answer)
        else:
            attempt.results.set_result(answer)
