"""Child processes that exchange Python objects with their parent and never outlive it.

A child is a fresh interpreter: a fork would inherit LevelDB's handle and the harvest's lock.
Its log records are sent to the parent, so they share one format and one live display.
"""

import asyncio
import contextlib
import ctypes
import logging
import os
import pickle
import pkgutil
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections import deque
from pathlib import Path
from typing import Any, Self, cast

from newscrawl.collector import collect_rarely
from newscrawl.errors import NewscrawlError

logger = logging.getLogger(__name__)

_LENGTH = struct.Struct("!I")
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}
_PR_SET_PDEATHSIG = 1
_ENTRY = f"import sys; sys.path.append(sys.argv[1]); import {__name__} as child; child.main()"


class Channel(asyncio.Protocol):
    """One end of a socket pair that carries pickled objects."""

    _transport: asyncio.Transport

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._messages: deque[Any] = deque()
        self._changed = asyncio.Event()
        self._closed = asyncio.Event()

    @classmethod
    async def over(cls, end: socket.socket) -> Self:
        _, channel = await asyncio.get_running_loop().create_unix_connection(cls, sock=end)
        return channel

    def send(self, message: object) -> None:
        """Queue a message. If the peer is gone it is dropped, and `receive` says so."""
        if not self._transport.is_closing():
            data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
            self._transport.write(_LENGTH.pack(len(data)) + data)

    async def receive(self) -> Any:
        """The next message, or EOFError once the peer is gone. Safe to cancel."""
        while not self._messages:
            if self._closed.is_set():
                raise EOFError("the other process is gone")
            self._changed.clear()
            await self._changed.wait()
        return self._messages.popleft()

    def received(self) -> list[Any]:
        """Take the messages that have already arrived."""
        return [self._messages.popleft() for _ in range(len(self._messages))]

    async def hang_up(self) -> None:
        """Send what is queued and then the end of input; wait until the peer has gone."""
        if not self._transport.is_closing():
            with contextlib.suppress(OSError):
                self._transport.write_eof()
        await self._closed.wait()

    def abort(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(buffer)[0]
            if len(buffer) < end:
                break
            message = pickle.loads(buffer[_LENGTH.size : end])
            del buffer[:end]
            if isinstance(message, logging.LogRecord):
                logging.getLogger(message.name).handle(message)
            else:
                self._messages.append(message)
                self._changed.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed.set()
        self._changed.set()


class Child:
    """A process that runs `await target(channel, *args)`."""

    def __init__(self, process: "subprocess.Popen[bytes]", channel: Channel) -> None:
        self._process = process
        self._channel = channel
        self.pid = process.pid

    @classmethod
    async def start(cls, target: str, *args: object) -> Self:
        """Start "module:async_function". It lives no longer than the calling thread."""
        ours, theirs = socket.socketpair()
        with theirs:
            process = _spawn(target, theirs.fileno())
        try:
            channel = await Channel.over(ours)
        except BaseException:
            process.kill()
            process.wait()
            raise
        channel.send((sys.path, logger.getEffectiveLevel(), pickle.dumps(args)))
        return cls(process, channel)

    def send(self, message: object) -> None:
        self._channel.send(message)

    async def receive(self) -> Any:
        return await self._channel.receive()

    def received(self) -> list[Any]:
        return self._channel.received()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._channel.abort()


def _spawn(target: str, descriptor: int) -> "subprocess.Popen[bytes]":
    package_root = str(Path(__file__).parents[2])
    arguments = [package_root, target, str(descriptor), str(os.getpid())]
    # The mask is inherited, so a Ctrl-C can't hit the child before it has set its handlers.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _ENTRY, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=2,  # a plug-in's print() must not land among the results
            pass_fds=[descriptor],
            # There is a worker for each core, and NumPy would give each a thread for each core.
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class _LogToParent(logging.Handler):
    def __init__(self, channel: Channel) -> None:
        super().__init__()
        self._channel = channel
        self._loop = asyncio.get_running_loop()

    def emit(self, record: logging.LogRecord) -> None:
        plain = logging.LogRecord(
            record.name, record.levelno, "", record.lineno, self.format(record), None, None
        )
        if threading.current_thread() is threading.main_thread():
            self._channel.send(plain)
        elif not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._channel.send, plain)


def _die_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if sys.platform == "linux":
        # The kernel does it, so it works even while C code holds the interpreter.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
    else:
        threading.Thread(target=watch, daemon=True).start()


async def _serve(target: str, descriptor: int) -> int:
    os.set_inheritable(descriptor, False)
    channel = await Channel.over(socket.socket(fileno=descriptor))
    try:
        sys.path[:], level, args = await channel.receive()
        logging.basicConfig(level=level, format="%(message)s", handlers=[_LogToParent(channel)])
        await pkgutil.resolve_name(target)(channel, *pickle.loads(args))
    except EOFError:
        pass
    except NewscrawlError as error:
        logger.error("%s", error)
        return error.exit_code
    except Exception:
        logger.exception("A worker process failed.")
        return 1
    finally:
        await channel.hang_up()
    return 0


def main() -> None:
    """The child's side of `Child.start`."""
    target, descriptor, parent = sys.argv[2:]
    _die_with(int(parent))
    collect_rarely()
    # The parent decides when to stop. Unlike SIG_IGN, a handler is not inherited by programs.
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)

    import uvloop

    sys.exit(uvloop.run(_serve(target, int(descriptor))))
