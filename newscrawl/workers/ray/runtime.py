"""The runtime whose machines are the nodes of a Ray cluster."""

import asyncio
import contextlib
import itertools
import logging
import pickle
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from newscrawl.errors import NewscrawlError, UsageError
from newscrawl.settings import Settings
from newscrawl.text import counted
from newscrawl.workers.ray.agent import Agent, build
from newscrawl.workers.ray.cluster import SQLITE_REFUSAL, Node, why_unusable
from newscrawl.workers.runtime import Connection

log = logging.getLogger(__name__)

START_SECONDS = 120
WATCH_SECONDS = 0.5
LONGEST_RETRY = 60
# Ray itself takes 15 seconds to miss a killed node, and a minute for a frozen one.
SILENT_SECONDS = 8


class RayRuntime:
    """A node is one of the machines for as long as its agent answers."""

    def __init__(self, settings: Settings, variables: Mapping[str, str | None]) -> None:
        self._store_url = settings.store.url
        self._agent_arguments = (str(Path.cwd()), variables, log.getEffectiveLevel())
        self._nodes = _live_nodes()
        own_id = ray.get_runtime_context().get_node_id()
        self._own = self._nodes[own_id]
        self._machines: dict[str, Machine] = {}
        self._supervisors: dict[str, asyncio.Task[None]] = {}
        self._problems: dict[str, str] = {}  # by node name
        self._watcher: asyncio.Task[None] | None = None
        self._opened = False
        self._closed = threading.Event()
        self._lister = threading.Thread(target=self._list_nodes, daemon=True)

    async def open(self) -> None:
        """Return once each of the present nodes has joined or failed to."""
        if not self._store_url and len(self._nodes) > 1:
            raise UsageError(f"the cluster has {len(self._nodes)} nodes, but {SQLITE_REFUSAL}")
        working = [node for node in self._nodes.values() if node.cores]
        for node in working:
            if problem := why_unusable(node, self._own, self._store_url):
                raise UsageError(f"node {node.name}: {problem}")
        self._lister.start()
        self._watcher = asyncio.create_task(self._watch())
        while any(
            node.id in self._nodes and node.name not in self._machines | self._problems
            for node in working
        ):
            await asyncio.sleep(0.05)
        if not self._machines:
            reason = next(iter(self._problems.values()), "none has a CPU")
            raise NewscrawlError(f"no node of the cluster can work: {reason}")
        self._opened = True
        cores = sum(machine.node.cores for machine in self._machines.values())
        log.info("Using %s with %s", counted(len(self._machines), "node"), counted(cores, "core"))

    async def close(self) -> None:
        self._closed.set()
        tasks = [task for task in (self._watcher, *self._supervisors.values()) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self._lister.is_alive():
            self._lister.join(2)

    async def machines(self) -> dict[str, int]:
        return {name: machine.node.cores for name, machine in self._machines.items()}

    async def start(self, machine: str, target: str, *args: Any) -> Connection:
        if machine not in self._machines:
            raise EOFError(f"node {machine} is gone")
        return self._machines[machine].start(target, args)

    def _list_nodes(self) -> None:
        """On a thread of its own, because the call blocks while the head is away."""
        while not self._closed.wait(WATCH_SECONDS):
            try:
                self._nodes = _live_nodes()
            except Exception as error:
                log.debug("The cluster's head did not list its nodes: %s", error)

    async def _watch(self) -> None:
        while True:
            nodes = self._nodes
            for key in self._supervisors.keys() - nodes.keys():
                self._supervisors.pop(key).cancel()
            for key, node in nodes.items():
                if node.cores and key not in self._supervisors:
                    self._supervisors[key] = asyncio.create_task(self._supervise(node))
            await asyncio.sleep(WATCH_SECONDS / 2)

    async def _supervise(self, node: Node) -> None:
        """Keep an agent on the node until Ray no longer lists it."""
        pause = 1.0
        while not (problem := why_unusable(node, self._own, self._store_url)):
            machine = Machine(node, self._agent_arguments)
            try:
                async with asyncio.timeout(START_SECONDS):
                    theirs = await machine.agent.build.remote()
                if theirs != build():
                    problem = f"it has {theirs}, and this machine {build()}"
                    break
                pause = 1.0
                await self._use(machine)
            except (RayError, TimeoutError) as error:
                detail = str(error).strip().rpartition("\n")[2] or "no answer"
                self._leave_out(node, f"newscrawl does not start there ({detail})")
            finally:
                machine.close()
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_RETRY)
        self._leave_out(node, problem)

    async def _use(self, machine: "Machine") -> None:
        name = machine.node.name
        self._machines[name] = machine
        if self._opened:
            log.info("Node %s has joined", name)
        try:
            await machine.until_silent()
        finally:
            del self._machines[name]
            self._problems[name] = "it stopped answering"
            if not self._closed.is_set():
                log.warning("Node %s is lost; its work goes to the others", name)

    def _leave_out(self, node: Node, problem: str) -> None:
        if node.name not in self._problems:
            log.warning("Node %s is left out: %s", node.name, problem)
        self._problems[node.name] = problem


def _live_nodes() -> dict[str, Node]:
    return {
        node["NodeID"]: Node(
            node["NodeID"], node["NodeManagerAddress"], int(node["Resources"].get("CPU", 0))
        )
        for node in ray.nodes()  # type: ignore[no-untyped-call]
        if node["Alive"]
    }


class Machine:
    """The engine's end of one node's agent, from its start to its loss."""

    def __init__(self, node: Node, arguments: tuple[Any, ...]) -> None:
        self.node = node
        self.workers: set[_RemoteConnection] = set()
        self._numbers = itertools.count()
        pinned = NodeAffinitySchedulingStrategy(node.id, soft=False)
        # It reserves no CPU: the engine shares the node's cores among the workers itself.
        actor: Any = ray.remote(Agent)
        self.agent = actor.options(num_cpus=0, scheduling_strategy=pinned).remote(*arguments)

    def start(self, target: str, args: tuple[Any, ...]) -> Connection:
        return _RemoteConnection(self, next(self._numbers), target, pickle.dumps(args))

    async def until_silent(self) -> None:
        with contextlib.suppress(RayError):
            while True:
                heartbeat = asyncio.wrap_future(self.agent.heartbeat.remote().future())
                try:
                    # Counted in short waits, so that a stall of our own is not the node's.
                    for _ in range(SILENT_SECONDS):
                        await asyncio.wait([heartbeat], timeout=1)
                    if not heartbeat.done():
                        return
                finally:
                    heartbeat.cancel()
                for name, level, message in heartbeat.result():
                    logging.getLogger(name).log(level, "%s", message)

    def close(self) -> None:
        for worker in list(self.workers):
            worker.kill()
        ray.kill(self.agent)


class _RemoteConnection:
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
        while True:
            if self._outbox:
                messages, self._outbox = self._outbox, []
                await self._agent.send.remote(self._number, messages)
            else:
                self._queued.clear()
                await self._queued.wait()
