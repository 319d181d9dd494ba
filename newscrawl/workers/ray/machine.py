"""The engine's end of one node's agent, and of the workers that it runs."""

import asyncio
import contextlib
import itertools
import logging
import pickle
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from newscrawl.workers.ray.agent import Agent
from newscrawl.workers.ray.rules import Node
from newscrawl.workers.runtime import Worker

log = logging.getLogger(__name__)

# Ray itself takes 15 seconds to miss a killed node, and a minute for a frozen one.
SILENT_SECONDS = 8


class Machine:
    """One life of a node's agent."""

    def __init__(self, node: Node, arguments: tuple[Any, ...]) -> None:
        self.node = node
        self.workers: set[_RemoteWorker] = set()
        self._numbers = itertools.count()
        pinned = NodeAffinitySchedulingStrategy(node.id, soft=False)
        # It reserves no CPU: the engine shares the node's cores among the workers itself.
        actor: Any = ray.remote(Agent)
        self.agent = actor.options(num_cpus=0, scheduling_strategy=pinned).remote(*arguments)

    def start(self, target: str, args: tuple[Any, ...]) -> Worker:
        return _RemoteWorker(self, next(self._numbers), target, pickle.dumps(args))

    async def until_silent(self) -> None:
        with contextlib.suppress(RayError):
            while True:
                pulse = asyncio.wrap_future(self.agent.pulse.remote().future())
                try:
                    # Counted in short waits, so that a stall of our own is not the node's.
                    for _ in range(SILENT_SECONDS):
                        await asyncio.wait([pulse], timeout=1)
                    if not pulse.done():
                        return
                finally:
                    pulse.cancel()
                for name, level, message in pulse.result():
                    logging.getLogger(name).log(level, "%s", message)

    def close(self) -> None:
        for worker in list(self.workers):
            worker.kill()
        ray.kill(self.agent)


class _RemoteWorker:
    """One call at a time in each direction: that keeps the order, and batches under load."""

    def __init__(self, machine: Machine, number: int, target: str, args: bytes) -> None:
        self._machine = machine
        self._agent = machine.agent
        self._number = number
        self._inbox: deque[Any] = deque()
        self._outbox: list[bytes] = []
        self._arrived = asyncio.Event()
        self._queued = asyncio.Event()
        self._gone = asyncio.Event()
        self._stopping = False
        self._started = self._agent.start.remote(number, target, args)
        self._tasks = [asyncio.create_task(self._until_gone(j)) for j in (self._pull, self._push)]
        machine.workers.add(self)

    def send(self, message: Any) -> None:
        if not self._gone.is_set():
            self._outbox.append(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
            self._queued.set()

    async def receive(self) -> Any:
        while not self._inbox:
            if self._gone.is_set():
                raise EOFError(f"the worker on {self._machine.node.name} is gone")
            self._arrived.clear()
            await self._arrived.wait()
        return self._inbox.popleft()

    async def stop(self) -> None:
        self._stopping = True
        self._queued.set()
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._gone.wait(), 4)
        finally:
            self.kill()

    def kill(self) -> None:
        if self._gone.is_set():
            return
        self._gone.set()
        self._arrived.set()
        self._machine.workers.discard(self)
        for task in self._tasks:
            task.cancel()
        # Ray holds the call back until its last argument is ready, so it cannot overtake `start`.
        self._agent.kill.remote(self._number, self._started)

    async def _until_gone(self, job: Callable[[], Awaitable[None]]) -> None:
        try:
            await self._started
            await job()
        except RayError as error:
            log.debug("A worker on %s is lost: %s", self._machine.node.name, error)
        finally:
            self.kill()

    async def _pull(self) -> None:
        while messages := await self._agent.receive.remote(self._number):
            self._inbox += pickle.loads(messages)
            self._arrived.set()

    async def _push(self) -> None:
        while self._outbox or not self._stopping:
            if self._outbox:
                messages, self._outbox = self._outbox, []
                await self._agent.send.remote(self._number, messages)
            else:
                self._queued.clear()
                await self._queued.wait()
        await self._agent.stop.remote(self._number)
        await self._gone.wait()
