"""Where workers run: in this process, in child processes, or on a Ray cluster."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, Protocol

from newscrawl.settings import Settings, available_cores
from newscrawl.workers.process import Child


class Connection(Protocol):
    """The engine's end of a running `target(channel, *args)`."""

    def send(self, message: Any) -> None: ...

    async def receive(self) -> Any:
        """The next message. Raises EOFError once the worker or its machine is gone."""

    def kill(self) -> None: ...


class Runtime(Protocol):
    async def machines(self) -> dict[str, int]:
        """The cores of each live machine, by name. Cheap: it is asked every second."""

    async def start(self, machine: str, target: str, *args: Any) -> Connection:
        """Run "module:async_function" there. Raises EOFError if the machine is gone."""


@asynccontextmanager
async def open_runtime(cluster: str | None, settings: Settings) -> AsyncIterator[Runtime]:
    """The Ray cluster that `--cluster` names, or else this machine."""
    if not cluster:
        yield LocalRuntime()
        return
    from newscrawl.workers.ray.cluster import open_cluster

    async with open_cluster(cluster, settings) as runtime:
        yield runtime


class LocalRuntime:
    """Child processes on this machine."""

    async def machines(self) -> dict[str, int]:
        return {"local": available_cores()}

    async def start(self, machine: str, target: str, *args: Any) -> Connection:
        return await Child.start(target, *args)


class InlineChannel:
    """One end of a channel within this process."""

    def __init__(self, inbox: "asyncio.Queue[Any]", outbox: "asyncio.Queue[Any]") -> None:
        self._inbox = inbox
        self._outbox = outbox

    def send(self, message: Any) -> None:
        self._outbox.put_nowait(message)

    async def receive(self) -> Any:
        message = await self._inbox.get()
        if isinstance(message, BaseException):
            raise message
        return message


class InlineConnection(InlineChannel):
    """Runs a worker in the engine's own event loop, which spares a process and all copying."""

    def __init__(self, target: Callable[[InlineChannel], Coroutine[Any, Any, None]]) -> None:
        super().__init__(asyncio.Queue(), asyncio.Queue())
        self._task = asyncio.create_task(target(InlineChannel(self._outbox, self._inbox)))
        self._task.add_done_callback(self._ended)

    def kill(self) -> None:
        self._task.cancel()

    def _ended(self, task: "asyncio.Task[None]") -> None:
        error = None if task.cancelled() else task.exception()
        self._inbox.put_nowait(error or EOFError("the worker has ended"))
