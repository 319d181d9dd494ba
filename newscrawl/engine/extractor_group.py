"""What an extractor tells the engine. The engine imports this, and so never the extractor."""

import asyncio
import contextlib
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import Struct

from newscrawl.errors import NewscrawlError
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.store.outage import retry_outage
from newscrawl.store.records import Extracted
from newscrawl.workers.runtime import Connection, LocalRuntime, Runtime

ALIVE = None
REDO = ""  # a stamp that no site has, so that the next `extract` takes the story again


@dataclass(frozen=True, slots=True)
class Heading:
    """All that it takes to record a story's failure."""

    story: str
    site: str
    url: str
    revision: int
    stamp: str

    @classmethod
    def unknown(cls, story: str) -> "Heading":
        """For a story that could not be loaded. The store ignores a result for this revision."""
        return cls(story, "", f"story {story}", -1, REDO)

    def failure(self, error: str) -> "Outcome":
        return Outcome(self, Extracted(self.story, self.revision, self.stamp, None, error))


class Opened(Struct, frozen=True):
    """The stories are loaded, and their extraction begins."""

    headings: list[Heading]


class Outcome(Struct, frozen=True):
    heading: Heading
    result: Extracted
    template_hits: Sequence[str] = ()
    template_misses: Sequence[str] = ()


# Extractor processes on a runtime's machines: started on demand, and replaced when lost.


log = logging.getLogger(__name__)

TARGET = "newscrawl.engine.extractor:serve"
BATCH = 32
START_SECONDS = 120
OPENING_SECONDS = 30  # the store's driver is imported with the first batch
DESERTED_SECONDS = 300
MOST_FAILED_STARTS = 20  # in a row
DEATHS_ALONE = 3  # a story's life is milliseconds, so kills from outside do not add up to this


class _Lost(Exception):
    """An extractor died or fell silent with a batch."""

    def __init__(self, headings: list[Heading], hung: bool) -> None:
        self.headings = headings
        self.hung = hung


class Crew:
    def __init__(self, settings: Settings, sites: Sequence[Site], runtime: Runtime) -> None:
        self._settings = settings
        self._sites = list(sites)
        self._runtime = runtime
        self._limit: int | None = None
        self._cores: dict[str, int] = {}
        self._counted = float("-inf")
        self._all: set[Connection] = set()
        self._idle: defaultdict[str, list[Connection]] = defaultdict(list)
        self._busy: Counter[str] = Counter()
        self._freed = asyncio.Event()
        self._failed_starts = 0

    @property
    def workers(self) -> int:
        return min(len(self._all), sum(map(self._places, self._cores)))

    def resize(self, workers: int | None) -> None:
        """Use at most so many extractors on each machine, or all that the settings allow."""
        self._limit = workers
        self._freed.set()

    async def capacity(self) -> int:
        """How many batches can be read at once."""
        if time.monotonic() - self._counted >= 1:
            self._cores, self._counted = await self._runtime.machines(), time.monotonic()
            for machine in self._idle.keys() - self._cores.keys():
                for worker in self._idle.pop(machine):
                    self._discard(worker)
        return sum(map(self._places, self._cores))

    async def read(self, ids: Sequence[str]) -> list[Outcome]:
        """Extract the stories. One that kills or hangs every extractor fails, and no other."""
        try:
            return await self._attempt(ids)
        except _Lost as lost:
            what = "hung" if lost.hung else "died"
            log.warning("An extractor %s; its stories are tried one by one", what)
        return [outcome for key in ids for outcome in await self._read_alone(key)]

    async def stop(self) -> None:
        await asyncio.gather(*(worker.stop() for worker in self._all))
        self._all.clear()
        self._idle.clear()

    def kill(self) -> None:
        for worker in list(self._all):
            self._discard(worker)
        self._idle.clear()

    def _places(self, machine: str) -> int:
        allowed, cores = self._settings.extract.workers, self._cores[machine]
        if allowed == "auto":
            allowed = cores
        elif not isinstance(self._runtime, LocalRuntime):
            allowed = min(allowed, cores)
        return allowed if self._limit is None else min(allowed, self._limit)

    async def _read_alone(self, key: str) -> list[Outcome]:
        heading, deaths = Heading.unknown(key), 0
        for _ in range(3 * DEATHS_ALONE):
            try:
                return await self._attempt([key])
            except _Lost as lost:
                if not lost.headings:
                    continue
                # The machine may be to blame, so the next `extract` takes the story again.
                heading, deaths = replace(lost.headings[0], stamp=REDO), deaths + 1
                if lost.hung:
                    seconds = self._settings.extract.timeout
                    return [heading.failure(f"took over {seconds:g} s (extract.timeout)")]
                if deaths == DEATHS_ALONE:
                    break
        return [heading.failure("crashed the extractor each time")]

    async def _attempt(self, ids: Sequence[str]) -> list[Outcome]:
        async def once() -> list[Outcome]:
            machine, worker = await self._hire()
            try:
                answer = await self._converse(worker, ids)
            except BaseException:
                self._discard(worker)
                raise
            finally:
                self._release(machine)
            self._idle[machine].append(worker)
            if isinstance(answer, NewscrawlError):
                raise answer
            return answer

        return await retry_outage(once, self._settings.store.outage)

    async def _converse(
        self, worker: Connection, ids: Sequence[str]
    ) -> list[Outcome] | NewscrawlError:
        worker.send(list(ids))
        headings: list[Heading] = []
        while True:
            silence = self._settings.extract.timeout + (0 if headings else OPENING_SECONDS)
            try:
                async with asyncio.timeout(silence):
                    message = await worker.receive()
            except (EOFError, TimeoutError) as error:
                raise _Lost(headings, hung=isinstance(error, TimeoutError)) from None
            if isinstance(message, Opened):
                headings = message.headings
            elif isinstance(message, list | NewscrawlError):
                return message

    async def _hire(self) -> tuple[str, Connection]:
        while True:
            machine = await self._take_place()
            if self._idle[machine]:
                return machine, self._idle[machine].pop()
            try:
                return machine, await self._start(machine)
            except (EOFError, OSError) as error:
                self._release(machine)
                self._failed_starts += 1
                if self._failed_starts >= MOST_FAILED_STARTS:
                    raise NewscrawlError(f"extractors do not start on {machine}: {error}") from None
                await asyncio.sleep(0.1 * self._failed_starts)

    async def _start(self, machine: str) -> Connection:
        async with asyncio.timeout(START_SECONDS):
            worker = await self._runtime.start(machine, TARGET, self._settings, self._sites)
            self._all.add(worker)
            try:
                await worker.receive()
            except BaseException:
                self._discard(worker)
                raise
        self._failed_starts = 0
        return worker

    async def _take_place(self) -> str:
        staffed = time.monotonic()
        while True:
            await self.capacity()
            if self._cores:
                staffed = time.monotonic()
            elif time.monotonic() - staffed > DESERTED_SECONDS:
                raise NewscrawlError(f"the cluster has had no node for {DESERTED_SECONDS} seconds")
            if free := [name for name in self._cores if self._busy[name] < self._places(name)]:
                machine = max(free, key=lambda name: (bool(self._idle[name]), -self._busy[name]))
                self._busy[machine] += 1
                return machine
            self._freed.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._freed.wait(), 1)

    def _release(self, machine: str) -> None:
        self._busy[machine] -= 1
        self._freed.set()

    def _discard(self, worker: Connection) -> None:
        self._all.discard(worker)
        worker.kill()
