"""The Ray actor on each node. It runs the node's workers as its children.

They are the processes of a single machine, unchanged: a hung one can be killed while the actor
goes on answering, and all die with the actor, which dies with the command that started it.
"""

import asyncio
import contextlib
import importlib
import logging
import os
import pickle
from collections import deque
from collections.abc import Mapping
from importlib.metadata import version

from newscrawl.extraction.article import VERSION
from newscrawl.workers.process import Child

HEARTBEAT_SECONDS = 0.5
MOST_LOG_RECORDS = 1000
MESSAGE_MODULES = ("newscrawl.engine.downloader", "newscrawl.engine.extractor_group")


def build() -> str:
    """Nodes that differ in this would give different articles, or not understand each other."""
    return f"newscrawl {version('newscrawl')} with extractor {VERSION}"


class Agent:
    def __init__(self, folder: str, variables: Mapping[str, str | None], log_level: int) -> None:
        with contextlib.suppress(OSError):
            os.chdir(folder)  # where the node has it too, relative paths mean the same
        for name, value in variables.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        # Otherwise the first message would import them, which on a busy node delays a heartbeat.
        for module in MESSAGE_MODULES:
            importlib.import_module(module)
        self._children: dict[int, Child] = {}
        self._log = _LogBuffer()
        logging.getLogger().addHandler(self._log)
        logging.getLogger("newscrawl").setLevel(log_level)

    async def build(self) -> str:
        return build()

    async def heartbeat(self) -> list[tuple[str, int, str]]:
        """Returns what the workers have logged."""
        await asyncio.sleep(HEARTBEAT_SECONDS)
        return [self._log.records.popleft() for _ in range(len(self._log.records))]

    async def start(self, worker: int, target: str, args: bytes) -> None:
        self._children[worker] = await Child.start(target, *pickle.loads(args))

    async def send(self, worker: int, messages: list[bytes]) -> None:
        if child := self._children.get(worker):
            for message in messages:
                child.send(pickle.loads(message))

    async def receive(self, worker: int) -> bytes | None:
        """The worker's next messages, as many as are there. None once it is gone."""
        child = self._children.get(worker)
        try:
            return pickle.dumps([await child.receive(), *child.received()]) if child else None
        except EOFError:
            return None

    async def kill(self, worker: int, _started: None) -> None:
        if child := self._children.pop(worker, None):
            child.kill()


class _LogBuffer(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.records: deque[tuple[str, int, str]] = deque(maxlen=MOST_LOG_RECORDS)

    def emit(self, record: logging.LogRecord) -> None:
        self.records.append((record.name, record.levelno, record.getMessage()))
