"""The engine's side of the downloaders: shares hosts among them, leases URLs, applies outcomes."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from newscrawl.engine.downloader import Downloader, Report
from newscrawl.errors import NewscrawlError
from newscrawl.pool.pool import UrlPool
from newscrawl.records import Outcome
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.store.store import Store
from newscrawl.workers.group import Slot, Worker, WorkerGroup
from newscrawl.workers.runtime import Connection, InlineConnection, Runtime

log = logging.getLogger(__name__)

_TARGET = "newscrawl.engine.downloader:serve"
_INLINE = -1  # the slot number of the downloader in the engine's own process
_INLINE_WEIGHT = 0.65  # it shares its core with the pool
_LONGEST_SILENCE = 60  # seconds


@dataclass(eq=False)
class _Worker(Worker):
    cpu: float = 0  # the share of a core that it used lately
    leases: set[int] = field(default_factory=set)
    downloads: set[int] = field(default_factory=set)  # the leases whose response has not arrived

    @property
    def name(self) -> str:
        return "inline" if self.is_inline else f"{self.slot.machine}/{self.slot.number}"

    @property
    def is_inline(self) -> bool:
        return self.slot.number == _INLINE

    @property
    def has_work(self) -> bool:
        return bool(self.leases)


class DownloaderGroup(WorkerGroup[_Worker]):
    def __init__(
        self,
        pool: UrlPool,
        store: Store,
        runtime: Runtime,
        settings: Settings,
        sites: Sequence[Site],
        good_hosts: Sequence[str],
        wake: Callable[[], None],
    ) -> None:
        """`wake` is called whenever there may be room for more requests."""
        super().__init__("downloader", _Worker)
        self._pool = pool
        self._store = store
        self._runtime = runtime
        self._arguments = (settings, sites, good_hosts)
        self._wake = wake
        self._shares = Shares()

    def scale(self, counts: Mapping[str, int], *, inline: bool) -> None:
        """Have so many downloaders on each machine. With `inline`, one is in this process."""
        slots = [Slot(machine, n) for machine, count in counts.items() for n in range(count)]
        if inline:
            slots[0] = Slot(slots[0].machine, _INLINE)
        self.resize(slots)

    def fill(self, now: float, concurrency: int, most: int) -> None:
        """Lease out what is due: `concurrency` for each machine, and `most` requests in all."""
        load: Counter[str] = Counter()
        for worker in self.workers.values():
            load[worker.slot.machine] += len(worker.downloads)
        serving = sorted(self.serving, key=lambda worker: len(worker.downloads))
        sharing = Counter(worker.slot.machine for worker in serving)
        for worker in serving:
            machine = worker.slot.machine
            share = -(-concurrency // sharing[machine])
            room = min(share - len(worker.downloads), concurrency - load[machine], most)
            if room > 0 and (requests := self._pool.take(room, now, worker.name)):
                worker.leases.update(request.lease for request in requests)
                worker.downloads.update(request.lease for request in requests)
                worker.send(requests)
                load[machine] += len(requests)
                most -= len(requests)

    def expire_leases(self, now: float) -> None:
        if overdue := self._pool.overdue(now):
            for worker in self.workers.values():
                worker.leases.difference_update(overdue)
                worker.downloads.difference_update(overdue)
            self._pool.abandon(overdue, now)

    async def _connect(self, worker: _Worker) -> Connection:
        if worker.is_inline:
            return InlineConnection(
                lambda channel: Downloader(channel, self._store, *self._arguments).run()
            )
        worker.expect_message(within=_LONGEST_SILENCE)
        return await self._runtime.start(worker.slot.machine, _TARGET, *self._arguments)

    def _on_message(self, worker: _Worker, report: Report) -> None:
        if report.failure:
            raise NewscrawlError(report.failure)
        if report.busy is not None:
            worker.cpu = (worker.cpu + report.busy) / 2
        if report.events and self.failure is None:
            for event in report.events:
                worker.downloads.discard(event.lease)
                if isinstance(event, Outcome):
                    worker.leases.discard(event.lease)
            self._pool.apply(report.events, time.time())
            self._wake()

    def _on_lost(self, worker: _Worker) -> None:
        log.warning("Lost downloader %s; its URLs are queued again", worker.name)
        self._pool.abandon(worker.leases, time.time())

    def _on_change(self) -> None:
        self._shares.divide({w.name: _INLINE_WEIGHT if w.is_inline else 1 for w in self.serving})
        self._pool.assign(self._shares.owner)
        self._wake()


class Shares:
    """Divides domains evenly. When a downloader comes or goes, only its own share moves."""

    def __init__(self) -> None:
        self._weights: Mapping[str, float] = {}
        self._owners: dict[str, str] = {}  # by domain
        self._counts: Counter[str] = Counter()  # by owner

    def divide(self, weights: Mapping[str, float]) -> None:
        """Each name's share follows its weight."""
        before, total = self._owners, sum(weights.values())
        self._weights, self._owners, self._counts = weights, {}, Counter()
        for domain, name in before.items():
            if name in weights and self._counts[name] < len(before) * weights[name] / total:
                self._give(domain, name)
        for domain in before:
            self.owner(domain)

    def owner(self, domain: str) -> str:
        """The name that the domain belongs to; "" while there is none."""
        if domain not in self._owners and (weights := self._weights):
            self._give(domain, min(weights, key=lambda name: self._counts[name] / weights[name]))
        return self._owners.get(domain, "")

    def _give(self, domain: str, name: str) -> None:
        self._owners[domain] = name
        self._counts[name] += 1
