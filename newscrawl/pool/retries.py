"""What becomes of a URL that was not fetched: another try, another harvest, or an end."""

import heapq
from collections import Counter
from collections.abc import Iterable

from newscrawl.pool import retry_rules
from newscrawl.pool.exploration import LAST_LEVEL, Exploration
from newscrawl.pool.frontier import LAST_RANK, Frontier, newest_first
from newscrawl.pool.reconciliation import is_listed
from newscrawl.pool.sampling import Sampler
from newscrawl.pool.schema import Entry, Hub, State, Tier, Until
from newscrawl.pool.seeding import fetch_again
from newscrawl.pool.site_run import SiteRun, count
from newscrawl.records import Kind, Reason
from newscrawl.settings import FetchSettings

_DEAD_AFTER = 7  # harvests, for a start URL
_DEFERRED_UNTIL = {
    Reason.TOO_OLD: Until.WIDER_WINDOW,
    Reason.UNEXPLORED: Until.MORE_BUDGET,
    Reason.ROBOTS: Until.RULES_CHANGE,
    Reason.WHITELIST: Until.RULES_CHANGE,
    Reason.CHANNEL: Until.RULES_CHANGE,
    Reason.EXCLUDED: Until.RULES_CHANGE,
}


class Retries:
    def __init__(
        self, frontier: Frontier, exploration: Exploration, sampler: Sampler, fetch: FetchSettings
    ) -> None:
        self._frontier = frontier
        self._exploration = exploration
        self._sampler = sampler
        self._fetch = fetch
        self._due: list[tuple[float, bytes]] = []  # by due time; the entries are on disk
        self.retrying: Counter[int] = Counter()  # by site

    def next_due(self) -> float | None:
        return self._due[0][0] if self._due else None

    def queue_due(self, now: float) -> None:
        while self._due and self._due[0][0] <= now:
            _, place = heapq.heappop(self._due)
            self.retrying[int.from_bytes(place[2:6])] -= 1
            if entry := self._frontier.entries.get(place):
                self._frontier.queue(entry, 0)

    def postpone(self, entry: Entry, reason: Reason, due: float, detail: str = "") -> None:
        seen = self._frontier.defer(
            entry, Until.NEXT_TRY, State.RETRYING, reason, detail=detail, at=due
        )
        heapq.heappush(self._due, (due, seen.place))
        self.retrying[entry.site] += 1

    def refuse(self, run: SiteRun, entry: Entry, reason: Reason, detail: str, now: float) -> None:
        """A wall, a rate limit or a lost worker spends no try, but must not go on for ever."""
        most = (
            retry_rules.MAX_BLOCK_PAGES
            if reason is Reason.BLOCKED
            else retry_rules.MAX_BLOCKED_ATTEMPTS
        )
        if entry.blocked_attempts >= most:
            self.give_up(run, entry, reason, detail, now)
        else:
            self._put_back(entry, reason, detail)

    def _put_back(self, entry: Entry, reason: Reason, detail: str) -> None:
        """Queue it again without spending a try, and last, so that a probe meets another URL.

        One that is not to blame keeps its place at the front.
        """
        entry.rewind()
        lost_once = reason is Reason.WORKER_FAILED and entry.blocked_attempts <= 1
        rank = 0 if lost_once or reason is Reason.NETWORK_DOWN else LAST_RANK
        seen = self._frontier.queue(entry, rank)
        self._frontier.annotate(entry.url, seen, reason, detail)

    def revive(self, urls: Iterable[str]) -> None:
        """These failed just before their host proved to be blocking: that was the block."""
        for url in urls:
            seen = self._frontier.seen(url)
            if (
                seen
                and seen.state is State.FAILED
                and (entry := self._frontier.entries.get(seen.place))
            ):
                entry.tries, entry.failed_harvests, entry.blocked_attempts, entry.paid = (
                    0,
                    0,
                    1,
                    True,
                )
                self._put_back(entry, Reason.BLOCKED, seen.detail)

    def fail(self, run: SiteRun, entry: Entry, reason: Reason, detail: str, now: float) -> None:
        """Spend one try."""
        entry.tries += 1
        wait = retry_rules.retry_wait(reason, entry.tries, self._fetch)
        if wait is None or (entry.guess and entry.tries > 1):
            self.give_up(run, entry, reason, detail, now)
        else:
            entry.rewind()
            self.postpone(entry, reason, now + wait, detail)

    def give_up(self, run: SiteRun, entry: Entry, reason: Reason, detail: str, now: float) -> None:
        if entry.tests_date:
            self.skip(run, entry, Reason.TOO_OLD, "", now)
            return
        listed = is_listed(self._frontier, entry)
        if entry.expected:
            fetch_again(self._frontier, run, run.hints.refute(entry.check))
            entry.guess, entry.check, entry.expected = not listed, "", 0
        entry.failed_harvests += 1
        entry.failed_at = entry.failed_at or int(now)
        again = retry_rules.deserves_another_harvest(reason, entry, now, listed=listed)
        state = State.SKIPPED if entry.guess else State.FAILED
        hub = self._exploration.hub(run, entry.url)
        if again and _is_counted_on(run, entry, hub, reason):
            run.unread.add(entry.url)
        if entry.kind is not Kind.ARTICLE or reason is not Reason.BLOCKED:
            self._exploration.waste(run, entry)
        self._end(
            run, entry, Until.NEXT_TRY if again else Until.REQUEUED, state, reason, detail, now
        )
        if not again and hub:
            hub.level = min(hub.level + 1, LAST_LEVEL)
            hub.visited = self._frontier.meta.harvest
            if hub.level == LAST_LEVEL:
                hub.pinned = hub.proven = False
            self._exploration.save_hub(run, hub)

    def skip(self, run: SiteRun, entry: Entry, reason: Reason, detail: str, now: float) -> None:
        """One of our own rules keeps the URL from being fetched."""
        until = _DEFERRED_UNTIL.get(reason, Until.REQUEUED)
        self._end(run, entry, until, State.SKIPPED, reason, detail, now)

    def look_again(
        self, run: SiteRun, entry: Entry, reason: Reason, detail: str, now: float
    ) -> None:
        """Skip the URL for this harvest only."""
        entry.failed_harvests += 1
        self._end(run, entry, Until.NEXT_TRY, State.SKIPPED, reason, detail, now)

    def _end(
        self,
        run: SiteRun,
        entry: Entry,
        until: Until,
        state: State,
        reason: Reason,
        detail: str,
        now: float,
    ) -> None:
        group = newest_first(entry.date or 0).to_bytes(4) if until is Until.WIDER_WINDOW else b""
        entry.rewind()
        was_check = entry.tests_date
        tried = until not in (Until.WIDER_WINDOW, Until.MORE_BUDGET) or was_check
        entry.paid, entry.check, entry.expected = False, "", 0
        self._frontier.defer(
            entry, until, state, reason, group=group, detail=detail, at=now, tried=tried
        )
        if was_check:
            return
        if entry.kind is Kind.ARTICLE:
            count(run.downloads.stories, reason)
        if entry.start:
            run.downloads.starts[entry.url] = reason.value
        if tried and entry.failed_harvests <= 1:
            self._sampler.fail(run, entry.referrer, old=0)


def _is_counted_on(run: SiteRun, entry: Entry, hub: Hub | None, reason: Reason) -> bool:
    """Whether a URL that failed is a listing whose stories the harvest may now lack."""
    if entry.kind is Kind.ARTICLE or entry.guess or entry.tier is Tier.EXPLORE:
        return False
    if entry.start:
        return hub is not None and run.harvest - hub.visited <= _DEAD_AFTER
    return reason in retry_rules.PASSING or bool(hub and hub.proven and not hub.level)
