"""The runtime whose machines are the nodes of a Ray cluster."""

import asyncio
import logging
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError

from newscrawl.errors import NewscrawlError, UsageError
from newscrawl.settings import Settings
from newscrawl.text import counted
from newscrawl.workers.ray.agent import build
from newscrawl.workers.ray.machine import Machine
from newscrawl.workers.ray.rules import SQLITE_REFUSAL, Node, objection
from newscrawl.workers.runtime import Worker

log = logging.getLogger(__name__)

START_SECONDS = 120
WATCH_SECONDS = 0.5
LONGEST_RETRY = 60


class RayRuntime:
    """A node is one of the machines for as long as its agent answers."""

    def __init__(self, settings: Settings, variables: Mapping[str, str | None]) -> None:
        self._store_url = settings.store.url
        self._agent_arguments = (str(Path.cwd()), variables, log.getEffectiveLevel())
        self._nodes = _live_nodes()
        own_id = ray.get_runtime_context().get_node_id()
        self._own = self._nodes[own_id]
        self._machines: dict[str, Machine] = {}
        self._keepers: dict[str, asyncio.Task[None]] = {}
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
            if problem := objection(node, self._own, self._store_url):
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
        tasks = [task for task in (self._watcher, *self._keepers.values()) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self._lister.is_alive():
            self._lister.join(2)

    async def machines(self) -> dict[str, int]:
        return {name: machine.node.cores for name, machine in self._machines.items()}

    async def start(self, machine: str, target: str, *args: Any) -> Worker:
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
            for key in self._keepers.keys() - nodes.keys():
                self._keepers.pop(key).cancel()
            for key, node in nodes.items():
                if node.cores and key not in self._keepers:
                    self._keepers[key] = asyncio.create_task(self._keep(node))
            await asyncio.sleep(WATCH_SECONDS / 2)

    async def _keep(self, node: Node) -> None:
        """Keep an agent on the node until Ray no longer lists it."""
        pause = 1.0
        while not (problem := objection(node, self._own, self._store_url)):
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

    async def _use(self, machine: Machine) -> None:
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
