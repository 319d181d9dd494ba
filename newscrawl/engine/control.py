"""Runs a command on the pool: inside the harvest that holds it, or else on the pool itself.

Only one process can have LevelDB open, so a running harvest takes commands on a local socket.
"""

import asyncio
import contextlib
import hashlib
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from newscrawl.errors import BusyError, NewscrawlError, UsageError

T = TypeVar("T")

_WAIT_FOR_POOL = 60
_LONGEST_SOCKET_PATH = 100
_LONGEST_LINE = 1 << 24


class _Reply(Struct, omit_defaults=True):
    """One line from the harvest: a result, an error, or with neither the end."""

    result: msgspec.Raw = msgspec.Raw()
    error: str = ""
    is_misuse: bool = False


@contextlib.asynccontextmanager
async def serving(
    folder: Path, commands: Any, run: Callable[[Any], AsyncIterator[object]]
) -> AsyncIterator[None]:
    """Take commands of these types for as long as the block runs."""
    clients: set[asyncio.Task[Any]] = set()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if task := asyncio.current_task():
            clients.add(task)
            task.add_done_callback(clients.discard)
        with contextlib.closing(writer), contextlib.suppress(OSError, ValueError):
            command = msgspec.json.decode(await reader.readline(), type=commands)
            async for reply in _replies(run(command)):
                writer.write(msgspec.json.encode(reply) + b"\n")
                await writer.drain()
                await asyncio.sleep(0)  # the harvest goes on meanwhile

    path, server = _socket_path(folder), None
    # Some file systems hold no sockets, and a harvest must not fail for that.
    with contextlib.suppress(OSError):
        path.unlink(missing_ok=True)
        server = await asyncio.start_unix_server(serve, path, limit=_LONGEST_LINE)
    try:
        yield
    finally:
        if server is not None:
            server.close()
            path.unlink(missing_ok=True)
            for task in clients:
                task.cancel()
            await asyncio.gather(*clients, return_exceptions=True)


async def submit(
    folder: Path, command: Struct, result: type[T], alone: Callable[[], AsyncIterator[T]]
) -> AsyncIterator[T]:
    """The command's results. `alone` runs it on the pool, or raises BusyError before any result.

    A command whose harvest ends before it has any result is run again, so it must bear that.
    """
    deadline = time.monotonic() + _WAIT_FOR_POOL
    while time.monotonic() < deadline:
        has_results = False
        try:
            async for item in _in_harvest(folder, command, result):
                has_results = True
                yield item
            return
        except (OSError, EOFError):
            if has_results:
                raise NewscrawlError("the harvest ended meanwhile: run the command again") from None
        with contextlib.suppress(BusyError):
            async for item in alone():
                yield item
            return
    raise BusyError(f"the pool in {folder} is in use, and its holder does not answer")


async def _replies(results: AsyncIterator[object]) -> AsyncIterator[_Reply]:
    try:
        async for result in results:
            yield _Reply(msgspec.Raw(msgspec.json.encode(result)))
    except NewscrawlError as error:
        yield _Reply(error=str(error), is_misuse=isinstance(error, UsageError))
    else:
        yield _Reply()


async def _in_harvest(folder: Path, command: Struct, result: type[T]) -> AsyncIterator[T]:
    reader, writer = await asyncio.open_unix_connection(_socket_path(folder), limit=_LONGEST_LINE)
    with contextlib.closing(writer):
        writer.write(msgspec.json.encode(command) + b"\n")
        while True:
            reply = msgspec.json.decode(await reader.readuntil(), type=_Reply)
            if reply.error:
                raise (UsageError if reply.is_misuse else NewscrawlError)(reply.error)
            if not len(reply.result):
                return
            yield msgspec.json.decode(reply.result, type=result)


def _socket_path(folder: Path) -> Path:
    path = folder.resolve() / "harvest.sock"
    if len(bytes(path)) <= _LONGEST_SOCKET_PATH:
        return path
    return Path(tempfile.gettempdir()) / f"newscrawl-{hashlib.sha256(bytes(path)).hexdigest()[:24]}"
