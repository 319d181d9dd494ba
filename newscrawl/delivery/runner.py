"""Runs the configured pipelines beside a harvest or an `extract`."""

import asyncio
import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path

from newscrawl.delivery.pipeline import Delivery
from newscrawl.engine.aborting import until_aborted
from newscrawl.settings import Settings
from newscrawl.store.store import Store
from newscrawl.workers.plugins import check_pipelines


class Pipelines:
    def __init__(self, store: Store, settings: Settings) -> None:
        check_pipelines(settings)
        self._folder = settings.folder
        self._finishing = asyncio.Event()
        self._aborted = asyncio.Event()
        self._deliveries = [
            Delivery(store, name, program, settings.store.outage, self._finishing)
            for name, program in settings.pipelines.items()
        ]

    @property
    def notes(self) -> list[str]:
        """For the summary: what was set aside, and what is left for the next run."""
        return [note for delivery in self._deliveries for note in delivery.notes]

    def finish(self) -> None:
        """No more articles will come: `run` returns once they are delivered, or cannot be."""
        self._finishing.set()

    def abort(self) -> None:
        self._aborted.set()

    async def run(self) -> None:
        await until_aborted(self._work(), self._aborted)

    async def _work(self) -> None:
        if not self._deliveries:
            await self._finishing.wait()
            return
        while True:
            with _sole_sender(self._folder) as ours:
                if ours:
                    await self._deliver()
                    return
            if self._finishing.is_set():
                return
            await asyncio.sleep(0.5)

    async def _deliver(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for delivery in self._deliveries:
                    group.create_task(delivery.run())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None


@contextlib.contextmanager
def _sole_sender(folder: Path) -> Iterator[bool]:
    """An `extract` beside a harvest would else send the same articles a second time."""
    if not folder.is_dir():
        yield True
        return
    with (folder / "pipelines.lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            ours = True
        except BlockingIOError:
            ours = False
        yield ours
