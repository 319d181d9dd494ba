"""Politeness as a data structure: only hosts that may be asked now are handed out."""

import heapq
import itertools
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from newscrawl.fetch.robots import Robots
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.queues import Queue, rank_of
from newscrawl.pool.schema import Entry, HostRecord, Rank, Tier
from newscrawl.records import Reason
from newscrawl.settings import FetchSettings

# A step of priority is worth this long a wait, so the higher goes first and none starves.
_SECONDS_PER_PRIORITY = 60
_USUAL_PRIORITY = 5

# A host that was just asked is cheap to ask again: its connection is open, and its downloader has
# its menus and its dictionary at hand. Taking thousands in turn would lose all that every time.
# So where many are ready, a host keeps its place in the line for a burst of requests.
MANY_READY = 300  # hosts that wait for one downloader
BURST = 50

# Under a time limit, neither priority nor bursts may cost another site its turn.
_PRIORITIES_PER_LIMIT = 100
_ROUNDS_PER_LIMIT = 4


@dataclass(slots=True, eq=False)
class Host:
    name: str
    domain: str
    record: HostRecord
    queues: list[tuple[int, Queue]] = field(default_factory=list)  # with their sites' priorities
    robots_requests: deque[Entry] = field(default_factory=deque)  # they go first
    revisits: deque[Entry] = field(default_factory=deque)  # they go before its archive
    refused_revisits: int = 0  # in a row
    refuses_revisits: Reason | None = None  # for the rest of this harvest
    robots: Robots | None = None  # None until it is read in this harvest
    robots_asked: bool = False
    robots_blocked: bool = False  # it could not be read for a wall, so it counts as absent
    awaits_tdmrep: bool = False  # its pages wait for the answer
    serves_start: bool = False  # it serves a start page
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
    burst: int = 0  # requests that it has made from that place

    def next_queue(self) -> tuple[Tier, int, Queue] | None:
        """The best tier of its sites, and that site's priority and queue. Among equals, the
        first: `rotate` moves a site to the back.
        """
        best = None
        for priority, queue in self.queues:
            tier = queue.first_tier
            if tier is not None and (best is None or (tier, -priority) < (best[0], -best[1])):
                best = (tier, priority, queue)
        return best

    def rotate(self, queue: Queue) -> None:
        if len(self.queues) > 1:
            self.queues.sort(key=lambda pair: pair[1] is queue)

    def wait_until(self, moment: float) -> None:
        self.ready_at = max(self.ready_at, moment)


_Ready = tuple[int, float, int, int, Host]  # by tier, turn and ticket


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
                host.burst += 1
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
                tier, priority = urgency
                ready = self._ready[self._owner(host)]
                if not (len(ready) > MANY_READY and 0 < host.burst < self._longest_burst(now)):
                    host.turn, host.burst = (now - priority * self._priority_step, ticket), 0
                heapq.heappush(ready, (max(tier, Tier.FRESH), *host.turn, ticket, host))

    def _longest_burst(self, now: float) -> float:
        """At the pace so far, there must be time left for several rounds of all ready hosts."""
        pace = self._requests / max(now - self._started, 1)
        return min(BURST, pace * (self._deadline - now) / (_ROUNDS_PER_LIMIT * self.ready))


def _urgency(host: Host) -> tuple[Tier, int] | None:
    """The tier and priority of a host's next request; None if it has none."""
    queued = host.next_queue()
    best = queued[:2] if queued else None
    if host.robots_requests:
        return best or (Tier.ARCHIVE if host.revisits else Tier.SOURCES, 10)
    if host.revisits and best is None:
        best = (Tier.ARCHIVE, _USUAL_PRIORITY)
    is_waiting = host.awaits_tdmrep or (host.robots is None and host.robots_asked)
    return None if host.closed or is_waiting else best


# A site's hosts share one budget, so they take turns to explore.
#
# Left alone, fifty subdomains would spend it at once, before the main host's sections are read.


_LONGEST_WAIT = 60  # seconds; nobody waits for a host that is paused for longer


class Turns:
    """The start pages' hosts go first, up to their menus' last page. Then one other at a time."""

    def __init__(self, frontier: Frontier, offer: Callable[[Host], None]) -> None:
        self._frontier = frontier
        self._offer = offer
        self._start_hosts: defaultdict[int, set[Host]] = defaultdict(set)
        self._explorer: dict[int, Host] = {}
        self._waiting: dict[int, dict[Host, None]] = {}

    def note_start_host(self, site: int, host: Host) -> None:
        host.serves_start = True
        self._start_hosts[site].add(host)

    def note_move(self, site: int, old: Host, new: Host) -> None:
        """A start page redirects there, so the new host's listings go first."""
        self._start_hosts[site].discard(old)
        self.note_start_host(site, new)

    def claim(self, site: int, host: Host, now: float) -> bool:
        """Whether the host may explore now. If not, it is offered again when its turn comes."""
        if host in self._start_hosts[site] or self._explorer.get(site) is host:
            return True
        if self._is_taken(site, now):
            self._waiting.setdefault(site, {})[host] = None
            return False
        self._explorer[site] = host
        return True

    def end(self, site: int, host: Host) -> None:
        if self._explorer.get(site) is host:
            del self._explorer[site]

    def pass_on(self, site: int, now: float) -> None:
        while (waiting := self._waiting.get(site)) and not self._is_taken(site, now):
            host = self._explorer[site] = next(iter(waiting))
            del waiting[host]
            self._offer(host)

    def pass_all_on(self, now: float) -> None:
        """For when nothing else is left to do, whatever became of those whose turn it was."""
        self._explorer.clear()
        for site in self._waiting:
            self.pass_on(site, now)

    def _is_taken(self, site: int, now: float) -> bool:
        explorer = self._explorer.get(site)
        if explorer and self._is_at_work(explorer, site, now, None):
            return True
        return any(
            self._is_at_work(host, site, now, Rank.NEXT_PAGE) for host in self._start_hosts[site]
        )

    def _is_at_work(self, host: Host, site: int, now: float, up_to: Rank | None) -> bool:
        if host.closed or host.ready_at - now > _LONGEST_WAIT:
            return False
        queue = next((queue for _, queue in host.queues if queue.record.site == site), None)
        if queue is None:
            return False
        if queue.record.counts[: Tier.ARCHIVE] != queue.waiting[: Tier.ARCHIVE]:
            return True  # a request is under way
        if queue.first_tier is Tier.EXPLORE and up_to is not None:
            return rank_of(self._frontier.head(queue, Tier.EXPLORE)[0]) <= up_to
        return queue.first_tier not in (None, Tier.ARCHIVE)
