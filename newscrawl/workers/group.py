"""Supervision: a group of workers that are started, watched, replaced and stopped.

A worker's first message says that it is ready, and every later one is a heartbeat.
It is sent None when it is to stop.
"""

import asyncio
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from newscrawl.errors import NewscrawlError
from newscrawl.workers.runtime import Connection

START_SECONDS = 120
STOP_SECONDS = 5
MOST_FAILED_STARTS = 10  # in a row, in one slot
_TICK = 0.25


class Slot(NamedTuple):
    """Where a worker runs. Its replacement takes the same slot."""

    machine: str
    number: int


@dataclass(eq=False)
class Worker:
    slot: Slot
    connection: Connection | None = None
    timeout: float = math.inf  # seconds without a message, after which it is killed as hung
    silence: float = 0
    ready: bool = False
    wanted: bool = True
    stopping: bool = False
    hung: bool = False

    @property
    def has_work(self) -> bool:
        """A worker that is no longer wanted stops only once this is False."""
        return False

    def send(self, message: object) -> None:
        assert self.connection
        self.connection.send(message)

    def expect_message(self, within: float) -> None:
        self.timeout, self.silence = within, 0


T = TypeVar("T")
W = TypeVar("W", bound=Worker)


class WorkerGroup(ABC, Generic[W]):
    """A subclass says how its workers start and what their messages mean.

    The owner calls `resize` regularly, which also replaces lost workers, and `check`.
    """

    def __init__(self, kind: str, new_worker: Callable[[Slot], W]) -> None:
        self.workers: dict[Slot, W] = {}
        self.failure: Exception | None = None
        self.lost = 0
        self._kind = kind
        self._new_worker = new_worker
        self._tasks: dict[W, asyncio.Task[None]] = {}
        self._failed_starts: Counter[Slot] = Counter()

    @property
    def serving(self) -> list[W]:
        """The workers that may be given work."""
        return [w for w in self.workers.values() if w.ready and w.wanted and not w.stopping]

    def check(self) -> None:
        """Raise the error that the group cannot recover from, if there was one."""
        if self.failure:
            raise self.failure

    def resize(self, slots: Collection[Slot]) -> None:
        """Have a worker in each of these slots, and in no other."""
        before = self.serving
        for slot in slots:
            if slot not in self.workers:
                self._start(slot)
        for worker in self.workers.values():
            worker.wanted = worker.slot in slots
            if not worker.wanted and not worker.has_work:
                self._ask_to_stop(worker)
        if self.serving != before:
            self._on_change()

    async def stop(self, grace: float = STOP_SECONDS) -> None:
        """Ask all workers to stop, and kill those that have not after `grace` seconds."""
        for worker in self.workers.values():
            self._ask_to_stop(worker)
        if tasks := list(self._tasks.values()):
            try:
                await asyncio.wait(tasks, timeout=grace)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    @abstractmethod
    async def _connect(self, worker: W) -> Connection:
        """Start the worker's process."""

    @abstractmethod
    def _on_message(self, worker: W, message: Any) -> None:
        """An exception from here becomes the group's `failure`."""

    @abstractmethod
    def _on_lost(self, worker: W) -> None:
        """The worker died or hung without having been asked to stop."""

    @abstractmethod
    def _on_change(self) -> None:
        """`serving` or `failure` may have changed."""

    def _start(self, slot: Slot) -> None:
        worker = self.workers[slot] = self._new_worker(slot)
        self._tasks[worker] = asyncio.create_task(self._supervise(worker))
        # A callback, because a task that is cancelled before its first step runs no `finally`.
        self._tasks[worker].add_done_callback(lambda _: self._remove(worker))

    def _ask_to_stop(self, worker: W) -> None:
        if not worker.stopping:
            worker.stopping = True
            if worker.ready:
                worker.send(None)
            else:
                self._tasks[worker].cancel()

    async def _supervise(self, worker: W) -> None:
        try:
            reason = await self._listen(worker)
            if not worker.stopping:
                self._count_loss(worker, reason)
        except Exception as error:
            self.failure = self.failure or error
        finally:
            worker.stopping = True
            if worker.connection:
                worker.connection.kill()

    async def _listen(self, worker: W) -> Exception:
        """Start the worker and take its messages. Returns why they ended."""
        await asyncio.sleep(0.1 * self._failed_starts[worker.slot])
        try:
            connection = worker.connection = await self._connect(worker)
        except (EOFError, OSError) as error:
            return error
        watchdog = asyncio.create_task(_kill_when_silent(worker, connection))
        try:
            while True:
                message = await connection.receive()
                worker.silence = 0
                self._on_message(worker, message)
                if not worker.ready:
                    worker.ready = True
                    del self._failed_starts[worker.slot]
                    self._on_change()
        except EOFError as error:
            return error
        finally:
            watchdog.cancel()

    def _count_loss(self, worker: W, reason: Exception) -> None:
        self.lost += 1
        self._failed_starts[worker.slot] += not worker.ready
        if self._failed_starts[worker.slot] >= MOST_FAILED_STARTS:
            raise NewscrawlError(f"{self._kind}s do not start on {worker.slot.machine}: {reason}")
        self._on_lost(worker)

    def _remove(self, worker: W) -> None:
        del self.workers[worker.slot], self._tasks[worker]
        self._on_change()


async def _kill_when_silent(worker: Worker, connection: Connection) -> None:
    # Counted in ticks and not by the clock, so that a stall of our own is not the worker's.
    while worker.silence <= (worker.timeout if worker.ready else START_SECONDS) + _TICK:
        await asyncio.sleep(_TICK)
        worker.silence += _TICK
    worker.hung = True
    connection.kill()


class WorkerFault(Exception):
    """A worker or a user's program crashed, hung or wrote nonsense while it had a record.

    `weight` is how much that counts against the record: 0 if work on it had not begun.
    """

    def __init__(self, reason: str, weight: float = 1) -> None:
        super().__init__(reason)
        self.weight = weight


async def try_alone(attempt: Callable[[], Awaitable[T]], faults: int, pause: float = 0) -> T:
    """Find out whether a record is fatal, by an `attempt` that gives a worker nothing else.

    Raises the last WorkerFault once their weights add up to `faults`.
    """
    tries, weight = 0, 0.0
    while True:
        try:
            return await attempt()
        except WorkerFault as fault:
            tries, weight = tries + 1, weight + fault.weight
            if weight >= faults or tries >= 3 * faults:
                raise
        await asyncio.sleep(pause)
