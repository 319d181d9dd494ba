"""Users' programs: JSON records go to their stdin, and answers come from their stdout, by `id`.

`Supervisor` keeps a program running and finds the record that breaks it. `_Process` is one run.
"""

import asyncio
import contextlib
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from subprocess import DEVNULL, PIPE
from typing import IO, Any, Literal, TypeVar

import msgspec

from newscrawl.errors import redact
from newscrawl.settings import Program
from newscrawl.text import printable
from newscrawl.workers.group import WorkerFault, try_alone

log = logging.getLogger(__name__)

Record = dict[str, Any]
T = TypeVar("T")
Role = Literal["downloader", "parser", "pipeline"]

TRIES_ALONE = 2
DOWN_AFTER = 5  # records given up in a row, with no answer in between
DOWN_SECONDS = 5
LONGEST_ANSWER = 128 << 20
LONGEST_LOG_LINE = 2000
MOST_LOG_LINES = 1000
# Leads the program's process group, and ends the whole group when its input closes. That
# happens however we die, and reaches whatever the program has started.
_GUARD = ("/bin/sh", "-c", "read line; kill -s KILL 0")


def excerpt(text: object) -> str:
    return printable(redact(str(text)[:LONGEST_LOG_LINE]).strip())[:300]


class RecordFailed(Exception):
    """The program refused the record, or kept breaking on it."""


class Unavailable(RecordFailed):
    """The record is not to blame: the program or its target is down."""


class _Stopped(WorkerFault):
    """We ended the program while it had this record."""


class Supervisor:
    """Up to `batch` records are with the program at once.

    After a fault each of them is tried alone, in a second process, so that new records do not
    wait behind the suspects.
    """

    def __init__(self, role: Role, name: str, program: Program, pause: float = 0) -> None:
        self.label = f"{role} {name}"
        self._command = program.command or (
            *(sys.executable, "-P", "-m", "newscrawl.workers.plugins"),
            *(role, program.python),
        )
        self._timeout = program.timeout
        self._pause = pause  # before a record is handed out again
        self._window = asyncio.Semaphore(program.batch)
        self._isolation = asyncio.Lock()
        self._processes: dict[str, _Process] = {}
        self._suspects = 0
        self._given_up = 0
        self._down_until = 0.0
        self._last_fault = ""

    async def ask(self, record: Record, read: Callable[[Record], T]) -> T:
        """The answer as `read` makes it, which raises ValueError for nonsense."""
        try:
            async with self._window:
                return await self._try("shared", record, read)
        except WorkerFault:
            self._suspects += 1
        try:
            await asyncio.sleep(self._pause)
            async with self._isolation:
                try:
                    return await self._isolate(record, read)
                finally:
                    if self._suspects == 1:
                        await self._stop("alone")
        finally:
            self._suspects -= 1

    async def close(self) -> None:
        """Stop the program. A further record starts it afresh."""
        self._given_up, self._down_until = 0, 0
        await asyncio.gather(*map(self._stop, list(self._processes)))

    async def _isolate(self, record: Record, read: Callable[[Record], T]) -> T:
        try:
            return await try_alone(
                partial(self._try, "alone", record, read), TRIES_ALONE, self._pause
            )
        except WorkerFault as fault:
            reason = f"{self.label} {fault}"
        self._given_up += 1
        if self._given_up >= DOWN_AFTER:
            self._down_until = time.monotonic() + DOWN_SECONDS
        raise RecordFailed(reason)

    async def _try(self, lane: str, record: Record, read: Callable[[Record], T]) -> T:
        if time.monotonic() < self._down_until:
            raise Unavailable(f"{self.label} fails on every record; last it {self._last_fault}")
        try:
            process = self._processes.get(lane)
            if process is None or process.fault:
                process = self._processes[lane] = _Process(self.label, self._command, self._timeout)
            answer = await process.ask(record)
            if error := answer.get("error"):
                self._given_up = 0
                refusal = Unavailable if answer.get("retry") else RecordFailed
                raise refusal(f"{self.label}: {excerpt(error)}")
            try:
                result = read(answer)
            except ValueError as problem:
                await process.stop(grace=0)
                raise WorkerFault(f"gave a wrong answer: {excerpt(problem)}") from None
        except WorkerFault as fault:
            if not isinstance(fault, _Stopped) and str(fault) != self._last_fault:
                self._last_fault = str(fault)
                log.warning("The %s is started again: it %s", self.label, fault)
            raise
        self._given_up = 0
        return result

    async def _stop(self, lane: str) -> None:
        if process := self._processes.pop(lane, None):
            await process.stop()


class _Process:
    """The first fault ends it, and fails every record that it has not answered.

    It uses Popen because uvloop's subprocesses cannot be put in a process group.
    """

    def __init__(self, label: str, command: Sequence[str], timeout: float) -> None:
        self.fault: str | None = None
        self._label = label
        self._timeout = timeout
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[str, asyncio.Future[Record]] = {}
        self._deadline: asyncio.TimerHandle | None = None
        self._unsent = bytearray()
        self._logged = 0
        self._last_error = ""

        self._guard = subprocess.Popen(
            _GUARD, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=0
        )
        try:
            self._program = subprocess.Popen(
                command,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                process_group=self._guard.pid,
                env={**os.environ, "PYTHONUNBUFFERED": "1"},
            )
        except (OSError, ValueError) as error:
            self._guard.communicate()
            raise WorkerFault(f"cannot be started: {excerpt(error)}") from None
        assert self._program.stdin and self._program.stdout and self._program.stderr
        self._stdin = self._program.stdin
        os.set_blocking(self._stdin.fileno(), False)
        self._answers = _Lines(self._program.stdout, LONGEST_ANSWER, self._take_answer)
        self._errors = _Lines(self._program.stderr, LONGEST_LOG_LINE, self._take_log_line)
        self._watch = self._loop.call_later(0.02, self._check_exit)

    async def ask(self, record: Record) -> Record:
        if self.fault:
            raise WorkerFault(self.fault)
        answer: asyncio.Future[Record] = self._loop.create_future()
        self._waiting[record["id"]] = answer
        if len(self._waiting) == 1:
            self._restart_deadline()
        if not self._unsent:
            self._loop.add_writer(self._stdin.fileno(), self._write)
        self._unsent += msgspec.json.encode(record) + b"\n"
        return await answer

    async def stop(self, grace: float = 1) -> None:
        """End the program's input, so that it can tidy up, and then end the program."""
        try:
            self._close_input()
            until = self._loop.time() + grace
            while not self._waiting and self._program.poll() is None and self._loop.time() < until:
                await asyncio.sleep(0.005)
        finally:
            self._end("was stopped", _Stopped)

    def _write(self) -> None:
        try:
            del self._unsent[: os.write(self._stdin.fileno(), self._unsent)]
        except BlockingIOError:
            return
        except OSError:
            self._unsent.clear()  # its exit or its silence will tell
        if not self._unsent:
            self._loop.remove_writer(self._stdin.fileno())

    def _take_answer(self, line: bytes) -> None:
        try:
            answer = msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"))
        except (ValueError, RecursionError, msgspec.DecodeError):
            answer = None
        key = str(answer.get("id")) if isinstance(answer, dict) else None
        if key is None or key not in self._waiting:
            shown = excerpt(line[:200].decode(errors="replace"))
            self._end(f"wrote a line that answers no record: {shown}")
            return
        was_oldest = key == next(iter(self._waiting))
        if not (future := self._waiting.pop(key)).done():
            future.set_result(answer)
        if was_oldest:
            self._restart_deadline()

    def _take_log_line(self, line: bytes) -> None:
        text = excerpt(line.decode(errors="replace"))
        # Runtimes end a crash with a stack or their version, so the last line says least.
        if "error" in text.lower() or "error" not in self._last_error.lower():
            self._last_error = text
        self._logged += 1
        level = logging.INFO if self._logged <= MOST_LOG_LINES else logging.DEBUG
        log.log(level, "%s: %s", self._label, text)

    def _restart_deadline(self) -> None:
        """Only the oldest record is timed, as a program may work through them one by one."""
        if self._deadline:
            self._deadline.cancel()
        if self._waiting:
            fault = f"gave no answer within {self._timeout:g} s"
            self._deadline = self._loop.call_later(self._timeout, self._end, fault)

    def _check_exit(self) -> None:
        """The end of its output would not do: a process that it started may keep that open."""
        if (code := self._program.poll()) is None:
            self._watch = self._loop.call_later(0.05, self._check_exit)
            return
        self._errors.drain()
        self._answers.drain()
        fault = f"exited with status {code}" if code >= 0 else f"was killed by signal {-code}"
        self._end(f"{fault}: {self._last_error}" if self._last_error else fault)

    def _close_input(self) -> None:
        if not self._stdin.closed:
            self._loop.remove_writer(self._stdin.fileno())
            self._stdin.close()

    def _end(self, fault: str, kind: type[WorkerFault] = WorkerFault) -> None:
        if self.fault:
            return
        self.fault = fault
        with contextlib.suppress(OSError):
            os.killpg(self._guard.pid, signal.SIGKILL)
        self._program.kill()
        self._program.wait()
        self._guard.communicate()
        self._close_input()
        self._answers.close()
        self._errors.drain()
        self._errors.close()
        self._watch.cancel()
        for future in self._waiting.values():
            if not future.done():
                future.set_exception(kind(fault))
        self._waiting.clear()
        self._restart_deadline()


class _Lines:
    """Hands on each line of a pipe that is not blank, and cuts one that is too long."""

    def __init__(self, pipe: IO[bytes], longest: int, take: Callable[[bytes], None]) -> None:
        self._pipe = pipe
        self._longest = longest
        self._take = take
        self._line = bytearray()
        self._loop = asyncio.get_running_loop()
        os.set_blocking(pipe.fileno(), False)
        self._loop.add_reader(pipe.fileno(), self._read)

    def drain(self) -> None:
        """Read what an ended program has left: no more than a pipe holds."""
        for _ in range(4):
            self._read()

    def close(self) -> None:
        if not self._pipe.closed:
            self._loop.remove_reader(self._pipe.fileno())
            self._pipe.close()

    def _read(self) -> None:
        if self._pipe.closed:
            return
        try:
            data = os.read(self._pipe.fileno(), 1 << 18)
        except BlockingIOError:
            return
        if not data:
            self.close()
            self._hand_on()
            return
        *whole, rest = data.split(b"\n")
        for piece in whole:
            self._line += piece
            self._hand_on()
            if self._pipe.closed:
                return
        self._line += rest
        if len(self._line) > self._longest:
            self._hand_on()

    def _hand_on(self) -> None:
        line = bytes(self._line)
        self._line.clear()
        if line.strip():
            self._take(line)
