"""Politeness as a data structure: only hosts that may be asked now are handed out."""

import heapq
import itertools
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from newscrawl.fetch.robots import Robots
from newscrawl.pool.entries import Entry, HostRecord, Lane
from newscrawl.pool.queues import Queue
from newscrawl.records import Reason
from newscrawl.settings import FetchSettings

# A step of priority is worth this long a wait, so the higher goes first and none starves.
_SECONDS_PER_PRIORITY = 60

# A host that was just asked is cheap to ask again: its connection is open, and its downloader has
# its menus and its dictionary at hand. Taking thousands in turn would lose all that every time.
# So in a crowd, a host keeps its place in the line for a stint of requests.
CROWD = 300  # hosts that wait for one downloader
STINT = 50

# Under a time limit, neither priority nor stints may cost another site its turn.
_PRIORITIES_PER_LIMIT = 100
_ROUNDS_PER_LIMIT = 4


@dataclass(slots=True, eq=False)
class Host:
    name: str
    domain: str
    record: HostRecord
    queues: list[tuple[int, Queue]] = field(default_factory=list)  # with their sites' priorities
    errands: deque[Entry] = field(default_factory=deque)  # robots.txt requests; they go first
    robots: Robots | None = None  # None until it is read in this harvest
    robots_asked: bool = False
    robots_walled: bool = False  # it could not be read for a wall, so it counts as absent
    is_home: bool = False  # it serves a start page
    scheme: str = ""  # with which its robots.txt was read
    has_one_scheme: bool = False  # the other one failed
    served: bool = False  # it has given a story in this harvest
    closed: Reason | None = None  # why it is left for the next harvest
    ready_at: float = 0
    active: int = 0
    errors: int = 0  # in a row
    logins: int = 0  # login walls in a row
    turned_away: list[str] = field(default_factory=list)  # URLs in a row, by a bare 403 or 429
    penalty: float = 0
    usual: float = 30  # seconds that it takes to answer when it is well
    down_since: float | None = None  # our own network, as met on this host
    ticket: int = 0  # heap items with another ticket are void
    turn: tuple[float, int] = (0, 0)  # its place among the ready hosts
    stint: int = 0  # requests that it has made from that place

    def next_queue(self) -> tuple[Lane, int, Queue] | None:
        """The best lane of its sites, and that site's priority and queue. Among equals, the
        first: `rotate` moves a site to the back.
        """
        best = None
        for priority, queue in self.queues:
            lane = queue.first_lane
            if lane is not None and (best is None or (lane, -priority) < (best[0], -best[1])):
                best = (lane, priority, queue)
        return best

    def rotate(self, queue: Queue) -> None:
        if len(self.queues) > 1:
            self.queues.sort(key=lambda pair: pair[1] is queue)

    def wait_until(self, moment: float) -> None:
        self.ready_at = max(self.ready_at, moment)


_Ready = tuple[int, float, int, int, Host]  # by lane, turn and ticket


class Scheduler:
    """A host with work and a free slot is in exactly one place: waiting for its time, ready
    for its downloader, or held until its domain has a free slot. `offer` puts it there.
    """

    def __init__(self, fetch: FetchSettings, now: float, seconds: float) -> None:
        """`seconds` is the harvest's time limit."""
        self._fetch = fetch
        self._started, self._deadline = now, now + seconds
        self._priority_step = min(_SECONDS_PER_PRIORITY, seconds / _PRIORITIES_PER_LIMIT)
        self._requests = 0
        self._tickets = itertools.count(1)
        self._waiting: list[tuple[float, int, Host]] = []
        self._ready: defaultdict[str, list[_Ready]] = defaultdict(list)
        self._held: defaultdict[str, list[tuple[int, Host]]] = defaultdict(list)
        self._active_in: defaultdict[str, int] = defaultdict(int)
        self._owner: Callable[[Host], str] = lambda host: ""

    def assign(self, owner: Callable[[Host], str]) -> None:
        """Share the hosts among downloaders."""
        self._owner = owner
        ready, self._ready = self._ready, defaultdict(list)
        for *_, ticket, host in itertools.chain(*ready.values()):
            if ticket == host.ticket:
                self.offer(host)

    def offer(self, host: Host) -> None:
        """Call this whenever a host's work, pace or load has changed."""
        host.ticket = next(self._tickets)
        probing = host.record.blocks or host.robots is None or host.errors
        if host.active < (1 if probing else self._fetch.per_host) and _urgency(host):
            heapq.heappush(self._waiting, (host.ready_at, host.ticket, host))

    def pop(self, owner: str, now: float) -> Host | None:
        """The most urgent of a downloader's hosts that may be asked now. Offer it again after."""
        self._wake(now)
        ready = self._ready[owner]
        while ready:
            *_, ticket, host = heapq.heappop(ready)
            if ticket != host.ticket:
                continue
            if self._active_in[host.domain] < self._fetch.per_domain:
                host.stint += 1
                return host
            self._held[host.domain].append((ticket, host))
        return None

    def occupy(self, host: Host) -> None:
        self._requests += 1
        host.active += 1
        self._active_in[host.domain] += 1

    def vacate(self, host: Host) -> None:
        host.active -= 1
        self._active_in[host.domain] -= 1
        for ticket, other in self._held.pop(host.domain, ()):
            if ticket == other.ticket:
                self.offer(other)

    @property
    def ready(self) -> int:
        """Roughly how many hosts wait only for a downloader."""
        return sum(map(len, self._ready.values()))

    def next_due(self) -> float | None:
        """When the next waiting host's time comes."""
        waiting = self._waiting
        while waiting and waiting[0][1] != waiting[0][2].ticket:
            heapq.heappop(waiting)
        return waiting[0][0] if waiting else None

    def _wake(self, now: float) -> None:
        while self._waiting and self._waiting[0][0] <= now:
            _, ticket, host = heapq.heappop(self._waiting)
            if ticket == host.ticket and (urgency := _urgency(host)):
                lane, priority = urgency
                ready = self._ready[self._owner(host)]
                if not (len(ready) > CROWD and 0 < host.stint < self._longest_stint(now)):
                    host.turn, host.stint = (now - priority * self._priority_step, ticket), 0
                heapq.heappush(ready, (max(lane, Lane.FRESH), *host.turn, ticket, host))

    def _longest_stint(self, now: float) -> float:
        """At the pace so far, there must be time left for several rounds of all ready hosts."""
        pace = self._requests / max(now - self._started, 1)
        return min(STINT, pace * (self._deadline - now) / (_ROUNDS_PER_LIMIT * self.ready))


def _urgency(host: Host) -> tuple[Lane, int] | None:
    """The lane and priority of a host's next request; None if it has none."""
    best = host.next_queue()
    if host.errands:
        return best[:2] if best else (Lane.SOURCES, 10)
    if best is None or host.closed or (host.robots is None and host.robots_asked):
        return None
    return best[:2]
