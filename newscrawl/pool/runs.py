"""One site's part in the running harvest: its scope, its `since`, its budget and its counts."""

from collections import Counter
from dataclasses import dataclass, field

from newscrawl.pool.entries import Entry, Lane, SiteRecord
from newscrawl.pool.policy import SUCCESSES
from newscrawl.records import Downloads, Kind, Outcome, Reason
from newscrawl.scope.site import Site
from newscrawl.scope.whitelist import Scope
from newscrawl.times import DAY

# Under a wider `since`, stories older than this are the archive and go last.
FRESH_SECONDS = 7 * DAY


def count(counts: dict[str, int], reason: Reason, times: int = 1) -> None:
    counts[reason.value] = counts.get(reason.value, 0) + times


@dataclass(slots=True, eq=False)
class SiteRun:
    site: Site
    record: SiteRecord
    scope: Scope
    cutoff: float | None
    started: float
    downloads: Downloads = field(default_factory=Downloads)
    shares_domain: bool = False  # with another site of this harvest
    spent: int = 0  # of `harvest.explore`
    spent_on: Counter[str] = field(default_factory=Counter)  # by URL shape
    listed: set[int] = field(default_factory=set)  # hashes of stories that a hub has listed

    @property
    def id(self) -> int:
        return self.record.id

    def is_old(self, date: float | None) -> bool:
        """An unknown date is not old."""
        return date is not None and self.cutoff is not None and date < self.cutoff

    def lane_for(self, date: float | None, otherwise: Lane = Lane.FRESH) -> Lane:
        if date is None:
            return otherwise
        return Lane.ARCHIVE if date < self.started - FRESH_SECONDS else Lane.FRESH

    def count_request(self, entry: Entry, outcome: Outcome) -> None:
        downloads, reason = self.downloads, outcome.reason
        downloads.requests += 1
        if reason is Reason.NOT_FOUND and (entry.guess or entry.kind is Kind.ROBOTS):
            reason = Reason.READ  # that there is no such file is an answer, not a fault
        count(downloads.outcomes, reason)
        if reason not in SUCCESSES and reason is not Reason.REDIRECT:
            example = f"{entry.address}: {outcome.detail}" if outcome.detail else entry.address
            downloads.examples.setdefault(reason.value, example)
        if entry.start and reason is not Reason.REDIRECT:
            downloads.starts[entry.url] = reason.value

    def widen(self, domain: str) -> None:
        self.record.widened += (domain,)
        self.downloads.widened.append(domain)
        self.scope = Scope(self.site, self.record.widened)
