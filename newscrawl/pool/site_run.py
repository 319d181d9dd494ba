"""One site's part in the running harvest: its scope, its `since`, its budget and its counts."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from newscrawl.pool import window
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.hints.coverage import Coverage
from newscrawl.pool.hints.trust import FULL_LISTINGS, Hints
from newscrawl.pool.schema import Entry, SiteRecord, Tier
from newscrawl.records import HOST_ERRORS, SUCCESSES, Downloads, Kind, Link, Outcome, Reason
from newscrawl.sites.scope import Scope
from newscrawl.sites.site import Site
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
    harvest: int
    hints: Hints
    listings: window.Listings
    reaches_further: bool  # back in time than its listings have been read
    downloads: Downloads = field(default_factory=Downloads)
    shares_domain: bool = False  # with another site of this harvest
    spent: int = 0  # of `harvest.explore`
    spent_on: Counter[str] = field(default_factory=Counter)  # by URL pattern
    on_hubs: set[int] = field(default_factory=set)  # hashes of stories that a hub has listed
    headlined: set[int] = field(default_factory=set)  # hashes of URLs that feeds give a title
    surprises: int = 0  # old links that turned up among new ones, and were checked
    ages: tuple[float, ...] = ()  # at which its stories are revisited
    signals: Counter[str] = field(default_factory=Counter)  # of change, by hint
    # By the hashes of tracked stories that are listed: whether the listings call them unchanged.
    still_listed: dict[int, bool | None] = field(default_factory=dict)
    polled: float = 0  # when its sources were last queued once more, for its `every`
    has_feed: bool = False
    spare_feeds: list[Link] = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)
    unread: set[str] = field(default_factory=set)  # listings that failed, and may hold stories

    @classmethod
    def begin(
        cls, frontier: Frontier, site: Site, cutoff: float | None, now: float, *, exact: bool
    ) -> Self:
        record = frontier.site(site.name)
        cutoff = cutoff if exact else window.reach_back(record, cutoff)
        return cls(
            site, record, Scope(site, record.widened), cutoff, now, frontier.meta.harvest,
            Hints(frontier, record), window.Listings(record, now),
            window.reaches_further(record, cutoff),
        )  # fmt: skip

    @property
    def id(self) -> int:
        return self.record.id

    @property
    def tomorrow(self) -> tuple[int, ...]:
        return time.gmtime(self.started + DAY)[:3]

    @property
    def has_full_listings(self) -> bool:
        """Whether its main listings name every fresh story, so that exploring is a spot check."""
        is_backfill = self.reaches_further or self.cutoff is None
        return self.coverage.is_full and not (is_backfill or self.hints.is_refuted(FULL_LISTINGS))

    def is_old(self, date: float | None) -> bool:
        """An unknown date is not old."""
        return date is not None and self.cutoff is not None and date < self.cutoff

    def tier_for(self, date: float | None, otherwise: Tier = Tier.FRESH) -> Tier:
        if date is None:
            return otherwise
        return Tier.ARCHIVE if date < self.started - FRESH_SECONDS else Tier.FRESH

    def count_request(self, entry: Entry, outcome: Outcome) -> None:
        downloads, reason = self.downloads, outcome.reason
        downloads.requests += 1
        if entry.revisit:  # its failure loses no story
            downloads.revisits += 1
            count(downloads.outcomes, Reason.REVISITED)
            return
        is_absent = reason is Reason.NOT_FOUND and entry.kind is Kind.ROBOTS
        if is_absent or (entry.guess and reason not in HOST_ERRORS):
            reason = Reason.READ  # that there is no such file is an answer, not a fault
        count(downloads.outcomes, reason)
        if reason not in SUCCESSES and reason is not Reason.REDIRECT:
            example = f"{entry.address}: {outcome.detail}" if outcome.detail else entry.address
            downloads.examples.setdefault(reason.value, example)
            downloads.wall = outcome.wall or downloads.wall
        if entry.start and reason is not Reason.REDIRECT:
            downloads.starts[entry.url] = reason.value

    def widen(self, domain: str) -> None:
        self.record.widened += (domain,)
        self.downloads.widened.append(domain)
        self.scope = Scope(self.site, self.record.widened)
