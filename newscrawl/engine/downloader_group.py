"""The harvest's downloaders: starts them, shares the hosts among them, and replaces the lost."""

import asyncio
import contextlib
import logging
import time
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

from newscrawl.engine.downloader import Downloader, Report
from newscrawl.errors import NewscrawlError
from newscrawl.pool.pool import UrlPool
from newscrawl.records import Outcome
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.store.store import Store
from newscrawl.workers.runtime import Connection, InlineWorker, Runtime

log = logging.getLogger(__name__)

INLINE = "inline"
_WEIGHTS = {INLINE: 0.65}  # it shares its core with the pool
_LONGEST_SILENCE = 60  # seconds without a heartbeat, after which a downloader counts as frozen
_FAILED_STARTS = 5
_STOP_SECONDS = 5


@dataclass(eq=False)
class Member:
    name: str
    machine: str
    worker: Connection | None = None
    heard: float | None = None  # None until it has started
    busy: float = 0
    leases: set[int] = field(default_factory=set)
    downloads: set[int] = field(default_factory=set)  # the leases that are not yet answered
    wanted: bool = True
    stopping: bool = False

    @property
    def serves(self) -> bool:
        return self.wanted and self.heard is not None and not self.stopping


class Fleet:
    def __init__(
        self,
        pool: UrlPool,
        store: Store,
        runtime: Runtime,
        settings: Settings,
        sites: Sequence[Site],
        witnesses: Sequence[str],
        on_change: Callable[[], None],
    ) -> None:
        self._pool = pool
        self._store = store
        self._runtime = runtime
        self._settings = settings
        self._arguments = (settings, sites, witnesses)
        self._on_change = on_change
        self._members: dict[str, Member] = {}
        self._tasks: dict[Member, asyncio.Task[None]] = {}
        self._failed_starts = 0
        self._watched = time.monotonic()
        self.failure: BaseException | None = None
        self.lost = 0

    @property
    def serving(self) -> list[Member]:
        return [member for member in self._members.values() if member.serves]

    def resize(self, counts: Mapping[str, int], *, inline: bool) -> None:
        """Have so many downloaders on each machine. With `inline`, one is in this process."""
        wanted = {
            INLINE if inline and number == 0 else f"{machine}/{number}": machine
            for machine, count in counts.items()
            for number in range(count)
        }
        before = self.serving
        for name, machine in wanted.items():
            if name not in self._members:
                member = self._members[name] = Member(name, machine)
                self._tasks[member] = asyncio.create_task(self._attend(member))
        for member in self._members.values():
            member.wanted = member.name in wanted
            if not member.wanted and not member.leases:
                self._dismiss(member)
        if self.serving != before:
            self._share_hosts()

    def fill(self, now: float, concurrency: int, most: int) -> None:
        """Lease out what is due: `concurrency` for each machine, and `most` requests in all."""
        load: Counter[str] = Counter()
        for member in self._members.values():
            load[member.machine] += len(member.downloads)
        serving = sorted(self.serving, key=lambda member: len(member.downloads))
        sharing = Counter(member.machine for member in serving)
        for member in serving:
            share = -(-concurrency // sharing[member.machine])
            room = min(share - len(member.downloads), concurrency - load[member.machine], most)
            if room > 0 and member.worker and (requests := self._pool.take(room, now, member.name)):
                member.leases.update(request.lease for request in requests)
                member.downloads.update(request.lease for request in requests)
                member.worker.send(requests)
                load[member.machine] += len(requests)
                most -= len(requests)

    def watch(self, now: float) -> None:
        """Give up on frozen downloaders and on leases past their deadline."""
        moment = time.monotonic()
        was_awake, self._watched = moment - self._watched < _LONGEST_SILENCE / 4, moment
        for member in self._members.values():
            if member.worker and member.heard and member.name != INLINE:
                if not was_awake:  # the silence was ours
                    member.heard = moment
                elif moment - member.heard > _LONGEST_SILENCE:
                    member.worker.kill()
        if overdue := self._pool.overdue(now):
            for member in self._members.values():
                member.leases.difference_update(overdue)
                member.downloads.difference_update(overdue)
            self._pool.abandon(overdue, now)

    async def stop(self) -> None:
        """Let the downloaders save and report what they have, for a few seconds at most."""
        for member in self._members.values():
            member.wanted = False
            self._dismiss(member)
        if tasks := list(self._tasks.values()):
            await asyncio.wait(tasks, timeout=_STOP_SECONDS)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _dismiss(self, member: Member) -> None:
        if member.stopping:
            return
        member.stopping = True
        if member.worker and member.heard:
            member.worker.send(None)
        else:
            self._tasks[member].cancel()

    async def _attend(self, member: Member) -> None:
        """One downloader, from its start to its end."""
        try:
            with contextlib.suppress(EOFError):
                member.worker = await self._start(member)
                while True:
                    self._hear(member, await member.worker.receive())
            if not member.stopping:
                self._mourn(member)
        except Exception as error:
            self.failure = self.failure or error
        finally:
            del self._members[member.name], self._tasks[member]
            self._share_hosts()
            if member.worker:
                member.worker.kill()

    async def _start(self, member: Member) -> Connection:
        if member.name == INLINE:
            return InlineWorker(lambda pipe: Downloader(pipe, self._store, *self._arguments).run())
        target = "newscrawl.engine.downloader:serve"
        return await self._runtime.start(member.machine, target, *self._arguments)

    def _hear(self, member: Member, report: Report) -> None:
        if report.failure:
            raise NewscrawlError(report.failure)
        is_new, member.heard = member.heard is None, time.monotonic()
        if is_new:
            self._failed_starts = 0
            self._share_hosts()
        if report.busy is not None:
            member.busy = (member.busy + report.busy) / 2
        for event in report.events if self.failure is None else ():
            member.downloads.discard(event.lease)
            if isinstance(event, Outcome):
                member.leases.discard(event.lease)
                self._pool.finish(event, time.time())
            else:
                self._pool.release(event, time.time())
        if report.events:
            self._on_change()

    def _mourn(self, member: Member) -> None:
        self.lost += 1
        self._failed_starts += member.heard is None and member.worker is not None
        if self._failed_starts >= _FAILED_STARTS:
            raise NewscrawlError("the downloader processes end as soon as they are started")
        log.warning("Lost downloader %s; its URLs are queued again", member.name)
        self._pool.abandon(member.leases, time.time())

    def _share_hosts(self) -> None:
        names = [member.name for member in self.serving]
        self._pool.assign(Ring(names, _WEIGHTS).owner if len(names) != 1 else lambda _: names[0])
        self._on_change()


# Consistent hashing: when a downloader comes or goes, only its own share of hosts moves.


VIRTUAL_NODES = 256


def _position(name: str) -> bytes:
    return blake2b(name.encode(), digest_size=8).digest()


class Ring:
    def __init__(self, members: Iterable[str], weights: Mapping[str, float] | None = None) -> None:
        """A member's share of the keys follows its weight, which is 1 unless given."""
        weights = weights or {}
        points = sorted(
            (_position(f"{member}#{copy}"), member)
            for member in members
            for copy in range(round(VIRTUAL_NODES * weights.get(member, 1)))
        )
        self._positions = [position for position, _ in points]
        self._members = [member for _, member in points]

    def owner(self, key: str) -> str:
        """The member that the key belongs to; "" while there is none."""
        if not self._members:
            return ""
        return self._members[bisect(self._positions, _position(key)) % len(self._members)]
