"""A site's hosts share one budget, so they take turns to explore.

Left alone, fifty subdomains would spend it at once, before the main host's sections are read.
"""

from collections import defaultdict
from collections.abc import Callable

from newscrawl.pool.entries import Lane, Rank
from newscrawl.pool.hosts import Host
from newscrawl.pool.ledger import Ledger
from newscrawl.pool.queues import rank_of

_LONGEST_WAIT = 60  # seconds; nobody waits for a host that is paused for longer


class Turns:
    """The start pages' hosts go first, up to their menus' last page. Then one other at a time."""

    def __init__(self, ledger: Ledger, offer: Callable[[Host], None]) -> None:
        self._ledger = ledger
        self._offer = offer
        self._homes: defaultdict[int, set[Host]] = defaultdict(set)
        self._explorer: dict[int, Host] = {}
        self._waiting: dict[int, dict[Host, None]] = {}

    def note_home(self, site: int, host: Host) -> None:
        host.is_home = True
        self._homes[site].add(host)

    def note_move(self, site: int, old: Host, new: Host) -> None:
        """A start page redirects there, so the new host's listings go first."""
        self._homes[site].discard(old)
        self.note_home(site, new)

    def claim(self, site: int, host: Host, now: float) -> bool:
        """Whether the host may explore now. If not, it is offered again when its turn comes."""
        if host in self._homes[site] or self._explorer.get(site) is host:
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
        return any(self._is_at_work(host, site, now, Rank.NEXT_PAGE) for host in self._homes[site])

    def _is_at_work(self, host: Host, site: int, now: float, up_to: Rank | None) -> bool:
        if host.closed or host.ready_at - now > _LONGEST_WAIT:
            return False
        queue = next((queue for _, queue in host.queues if queue.record.site == site), None)
        if queue is None:
            return False
        if queue.record.counts[: Lane.ARCHIVE] != queue.waiting[: Lane.ARCHIVE]:
            return True  # a request is under way
        if queue.first_lane is Lane.EXPLORE and up_to is not None:
            return rank_of(self._ledger.head(queue, Lane.EXPLORE)[0]) <= up_to
        return queue.first_lane not in (None, Lane.ARCHIVE)
