"""What becomes of a URL that was not fetched: another try, another night, or an end."""

import heapq
from collections import Counter
from collections.abc import Iterable

from newscrawl.pool import policy
from newscrawl.pool.entries import Entry, Hub, Lane, Shelf, State
from newscrawl.pool.exploration import Exploration
from newscrawl.pool.ledger import LAST_RANK, Ledger, newest_first
from newscrawl.pool.listed import is_listed
from newscrawl.pool.opening import fetch_again
from newscrawl.pool.runs import SiteRun, count
from newscrawl.pool.trials import Trials
from newscrawl.records import Kind, Reason
from newscrawl.settings import FetchSettings

_DEAD_AFTER = 7  # harvests, for a start URL
_SHELVES = {
    Reason.TOO_OLD: Shelf.OLD,
    Reason.UNEXPLORED: Shelf.UNEXPLORED,
    Reason.ROBOTS: Shelf.BARRED,
    Reason.WHITELIST: Shelf.BARRED,
    Reason.CHANNEL: Shelf.BARRED,
    Reason.EXCLUDED: Shelf.BARRED,
}


class Setbacks:
    def __init__(
        self, ledger: Ledger, exploration: Exploration, trials: Trials, fetch: FetchSettings
    ) -> None:
        self._ledger = ledger
        self._exploration = exploration
        self._trials = trials
        self._fetch = fetch
        self._retries: list[tuple[float, bytes]] = []  # by due time; the entries are on disk
        self.retrying: Counter[int] = Counter()  # by site

    def next_due(self) -> float | None:
        return self._retries[0][0] if self._retries else None

    def queue_due(self, now: float) -> None:
        while self._retries and self._retries[0][0] <= now:
            _, place = heapq.heappop(self._retries)
            self.retrying[int.from_bytes(place[2:6])] -= 1
            if entry := self._ledger.entries.get(place):
                self._ledger.queue(entry, 0, self._ledger.seen(entry.url))

    def postpone(self, entry: Entry, reason: Reason, due: float, detail: str = "") -> None:
        before = self._ledger.seen(entry.url)
        seen = self._ledger.shelve(
            entry, Shelf.LATER, State.RETRYING, reason, before, detail=detail, at=due
        )
        heapq.heappush(self._retries, (due, seen.place))
        self.retrying[entry.site] += 1

    def refuse(self, run: SiteRun, entry: Entry, reason: Reason, detail: str, now: float) -> None:
        """A wall, a rate limit or a lost worker spends no try, but must not go on for ever."""
        most = policy.MAX_WALLS if reason is Reason.BLOCKED else policy.MAX_REFUSALS
        if entry.refusals >= most:
            self.give_up(run, entry, reason, detail, now)
        else:
            self._put_back(entry, reason, detail)

    def _put_back(self, entry: Entry, reason: Reason, detail: str) -> None:
        """Queue it again without spending a try, and last, so that a probe meets another URL.

        One that is not to blame keeps its place at the front.
        """
        entry.rewind()
        lost_once = reason is Reason.WORKER_FAILED and entry.refusals <= 1
        rank = 0 if lost_once or reason is Reason.NETWORK_DOWN else LAST_RANK
        seen = self._ledger.queue(entry, rank, self._ledger.seen(entry.url))
        self._ledger.annotate(entry.url, seen, reason, detail)

    def revive(self, urls: Iterable[str]) -> None:
        """These failed just before their host proved to be blocking: that was the block."""
        for url in urls:
            seen = self._ledger.seen(url)
            if (
                seen
                and seen.state is State.FAILED
                and (entry := self._ledger.entries.get(seen.place))
            ):
                entry.tries, entry.nights, entry.refusals, entry.paid = 0, 0, 1, True
                self._put_back(entry, Reason.BLOCKED, seen.detail)

    def fail(self, run: SiteRun, entry: Entry, reason: Reason, detail: str, now: float) -> None:
        """Spend one try."""
        entry.tries += 1
        wait = policy.retry_wait(reason, entry.tries, self._fetch)
        if wait is None or (entry.guess and entry.tries > 1):
            self.give_up(run, entry, reason, detail, now)
        else:
            entry.rewind()
            self.postpone(entry, reason, now + wait, detail)

    def give_up(self, run: SiteRun, entry: Entry, reason: Reason, detail: str, now: float) -> None:
        if entry.tests_date:
            self.skip(run, entry, Reason.TOO_OLD, "", now)
            return
        listed = is_listed(self._ledger, entry)
        if entry.expected:
            fetch_again(self._ledger, run, run.hints.refute(entry.check))
            entry.guess, entry.check, entry.expected = not listed, "", 0
        entry.nights += 1
        entry.failed_at = entry.failed_at or int(now)
        again = policy.deserves_another_night(reason, entry, now, listed=listed)
        state = State.SKIPPED if entry.guess else State.FAILED
        hub = self._exploration.hub(run, entry.url)
        if again and _is_counted_on(run, entry, hub, reason):
            run.unread.add(entry.url)
        if entry.kind is not Kind.ARTICLE or reason is not Reason.BLOCKED:
            self._exploration.waste(run, entry)
        self._end(run, entry, Shelf.LATER if again else Shelf.FINAL, state, reason, detail, now)
        if not again and hub:
            hub.level = min(hub.level + 1, policy.LAST_LEVEL)
            hub.visited = self._ledger.meta.harvest
            if hub.level == policy.LAST_LEVEL:
                hub.pinned = hub.proven = False
            self._exploration.save_hub(run, hub)

    def skip(self, run: SiteRun, entry: Entry, reason: Reason, detail: str, now: float) -> None:
        """One of our own rules keeps the URL from being fetched."""
        shelf = _SHELVES.get(reason, Shelf.FINAL)
        self._end(run, entry, shelf, State.SKIPPED, reason, detail, now)

    def look_again(
        self, run: SiteRun, entry: Entry, reason: Reason, detail: str, now: float
    ) -> None:
        """Skip the URL for this harvest only."""
        entry.nights += 1
        self._end(run, entry, Shelf.LATER, State.SKIPPED, reason, detail, now)

    def _end(
        self,
        run: SiteRun,
        entry: Entry,
        shelf: Shelf,
        state: State,
        reason: Reason,
        detail: str,
        now: float,
    ) -> None:
        group = newest_first(entry.date or 0).to_bytes(4) if shelf is Shelf.OLD else b""
        entry.rewind()
        was_check = entry.tests_date
        tried = shelf not in (Shelf.OLD, Shelf.UNEXPLORED) or was_check
        entry.paid, entry.check, entry.expected = False, "", 0
        before = self._ledger.seen(entry.url)
        self._ledger.shelve(
            entry, shelf, state, reason, before, group=group, detail=detail, at=now, tried=tried
        )
        if was_check:
            return
        if entry.kind is Kind.ARTICLE:
            count(run.downloads.stories, reason)
        if entry.start:
            run.downloads.starts[entry.url] = reason.value
        if tried and entry.nights <= 1:
            self._trials.fail(run, entry.referrer, old=0)


def _is_counted_on(run: SiteRun, entry: Entry, hub: Hub | None, reason: Reason) -> bool:
    """Whether a URL that failed is a listing whose stories the harvest may now lack."""
    if entry.kind is Kind.ARTICLE or entry.guess or entry.lane is Lane.EXPLORE:
        return False
    if entry.start:
        return hub is not None and run.harvest - hub.visited <= _DEAD_AFTER
    return reason in policy.PASSING or bool(hub and hub.proven and not hub.level)
