"""Keeps a user's program running, and finds out which record it is that breaks it."""

import asyncio
import logging
import sys
import time
from collections.abc import Callable
from typing import Literal, TypeVar

from newscrawl.settings import Program
from newscrawl.workers.program import Process, ProgramFault, Record, excerpt

log = logging.getLogger(__name__)

T = TypeVar("T")
Role = Literal["downloader", "parser", "pipeline"]

TRIES_ALONE = 2
DOWN_AFTER = 5  # records given up in a row, with no answer in between
DOWN_SECONDS = 5


class RecordFailed(Exception):
    """The program refused the record, or kept breaking on it."""


class NotNow(RecordFailed):
    """The record is not to blame: the program or its target is down."""


class Supervisor:
    """Up to `batch` records are with the program at once.

    After a fault each of them is tried alone, in a second process, so that new records do not
    wait behind the suspects.
    """

    def __init__(self, role: Role, name: str, program: Program, pause: float = 0) -> None:
        self.label = f"{role} {name}"
        self._command = program.command or (
            *(sys.executable, "-P", "-m", "newscrawl.workers.python_host"),
            *(role, program.python),
        )
        self._timeout = program.timeout
        self._pause = pause  # before a record is handed out again
        self._window = asyncio.Semaphore(program.batch)
        self._isolation = asyncio.Lock()
        self._processes: dict[str, Process] = {}
        self._suspects = 0
        self._given_up = 0
        self._down_until = 0.0
        self._last_fault = ""

    async def ask(self, record: Record, read: Callable[[Record], T]) -> T:
        """The answer as `read` makes it, which raises ValueError for nonsense."""
        try:
            async with self._window:
                return await self._try("shared", record, read)
        except ProgramFault:
            self._suspects += 1
        try:
            await asyncio.sleep(self._pause)
            async with self._isolation:
                try:
                    return await self._try_alone(record, read)
                finally:
                    if self._suspects == 1:
                        await self._stop("alone")
        finally:
            self._suspects -= 1

    async def close(self) -> None:
        """Stop the program. A further record starts it afresh."""
        self._given_up, self._down_until = 0, 0
        await asyncio.gather(*map(self._stop, list(self._processes)))

    async def _try_alone(self, record: Record, read: Callable[[Record], T]) -> T:
        for attempt in range(TRIES_ALONE):
            await asyncio.sleep(self._pause if attempt else 0)
            try:
                return await self._try("alone", record, read)
            except ProgramFault as fault:
                reason = f"{self.label} {fault}"
        self._given_up += 1
        if self._given_up >= DOWN_AFTER:
            self._down_until = time.monotonic() + DOWN_SECONDS
        raise RecordFailed(reason)

    async def _try(self, lane: str, record: Record, read: Callable[[Record], T]) -> T:
        if time.monotonic() < self._down_until:
            raise NotNow(f"{self.label} fails on every record; last it {self._last_fault}")
        try:
            process = self._processes.get(lane)
            if process is None or process.fault:
                process = self._processes[lane] = Process(self.label, self._command, self._timeout)
            answer = await process.ask(record)
            if error := answer.get("error"):
                self._given_up = 0
                refusal = NotNow if answer.get("retry") else RecordFailed
                raise refusal(f"{self.label}: {excerpt(error)}")
            try:
                result = read(answer)
            except ValueError as problem:
                await process.stop(grace=0)
                raise ProgramFault(f"gave a wrong answer: {excerpt(problem)}") from None
        except ProgramFault as fault:
            if str(fault) not in (self._last_fault, "was stopped"):
                self._last_fault = str(fault)
                log.warning("The %s is started again: it %s", self.label, fault)
            raise
        self._given_up = 0
        return result

    async def _stop(self, lane: str) -> None:
        if process := self._processes.pop(lane, None):
            await process.stop()
