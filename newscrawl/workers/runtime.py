"""A runtime decides only where a worker runs."""

from typing import Any, Protocol

from newscrawl.settings import available_cores
from newscrawl.workers.process import Child


class Worker(Protocol):
    """The engine's end of a running `target(channel, *args)`."""

    def send(self, message: Any) -> None: ...

    async def receive(self) -> Any:
        """The next message. Raises EOFError once the worker or its machine is gone."""

    async def stop(self) -> None: ...

    def kill(self) -> None: ...


class Runtime(Protocol):
    async def machines(self) -> dict[str, int]:
        """The cores of each live machine, by name. Cheap: it is asked every second."""

    async def start(self, machine: str, target: str, *args: Any) -> Worker:
        """Run "module:async_function" there. Raises EOFError if the machine is gone."""


class LocalRuntime:
    """Child processes on this machine."""

    async def machines(self) -> dict[str, int]:
        return {"local": available_cores()}

    async def start(self, machine: str, target: str, *args: Any) -> Worker:
        return await Child.start(target, *args)
