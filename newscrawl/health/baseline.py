"""What a site is like when it is healthy: its usual yield, links and extraction rates.

Each harvest's record carries the baseline forward, and a harvest with a fault adds nothing to it.
So a fault never becomes the normal, and a verdict needs only the previous record.
"""

import msgspec
from msgspec import Struct, field

from newscrawl.records import SiteHarvest, Verdict
from newscrawl.times import DAY

FEW = 3  # fewer events than this may be chance
PERIODS_KEPT = 42
LOW_YIELD = 0.25  # of the usual yield
WHOLE_PERIOD = 0.9  # daily harvests are never exactly a day apart
SCHEDULED = 240  # seconds; harvests that are closer than this were started by hand


class Diagnosis(Struct, frozen=True, array_like=True):
    verdict: Verdict
    evidence: str
    advice: str = ""


class Baseline(Struct, omit_defaults=True):
    """Stored as JSON in `SiteHarvest.memory`. A field's `name` is its key there."""

    since: int = 0  # the harvest that first gave the present verdict
    has_stored: bool = field(default=False, name="gave")  # a story, at any time
    has_stories: bool = False  # it has stored or listed one, however old
    missing: dict[str, int] = {}  # by reason, stories that failed while the site had no fault
    lasting: bool = False  # it is incomplete, and further harvests are unlikely to fix that

    # Yield, in stories a period. A period is one harvest, or a day of more frequent ones.
    scheduled: bool = field(default=False, name="clocked")
    yields: list[int] = field(default_factory=list, name="nights")  # of the latest normal periods
    open_share: float = 0  # how much of the current period has passed
    open_stories: int = 0  # and its stories so far

    # Links. `start_links` counts each start page's articles, and its dropped links by rule.
    start_links: dict[str, dict[str, int]] = field(default_factory=dict, name="front")
    start_articles: int = field(default=0, name="listed")  # the usual number on the start pages
    page_articles: int = field(default=0, name="links")  # and on all HTML pages
    # Per scope rule, how many of the start pages' links it dropped in the latest harvests.
    out_of_scope: dict[str, list[int]] = field(default_factory=dict, name="strays")
    losses: dict[str, list[int]] = {}  # per cause, the stories lost in the latest harvests

    # A fault stays open until stories come again, or until empty start pages list some again.
    open_fault: Diagnosis | None = field(default=None, name="standing")
    start_was_empty: bool = field(default=False, name="bare")

    # Extraction. Per check, how many articles passed out of how many.
    rates: dict[str, tuple[float, float]] = {}
    poor_samples: dict[str, tuple[int, int]] = field(default_factory=dict, name="doubts")

    @property
    def usual_yield(self) -> int:
        """The lower quartile, so that a backlog does not count as usual. 0 if it is unknown."""
        yields = sorted(filter(None, self.yields))
        return yields[len(yields) // 4] if yields else 0

    def period_share(self, current: SiteHarvest, previous: SiteHarvest | None) -> float:
        """The part of a period that this harvest covers."""
        if previous is None:
            return 1
        elapsed = max(0, current.started - previous.started)
        self.scheduled = self.scheduled or current.forever or elapsed >= SCHEDULED
        return min(1, elapsed / DAY) if self.scheduled else 1

    def is_low_yield(self, stories: int, share: float) -> bool:
        """A low yield is not a fault, only a reason to look for one."""
        return not stories or stories < LOW_YIELD * share * self.usual_yield

    def learn_yield(self, stories: int, share: float) -> None:
        self.open_share += share
        self.open_stories += stories
        if self.open_share < WHOLE_PERIOD:
            return
        # The first few periods may all be backlog, so until then any yield counts as normal.
        least = LOW_YIELD * self.usual_yield if len(self.yields) >= FEW else 0
        if self.open_stories >= max(1, least):
            self.yields = [*self.yields, self.open_stories][-PERIODS_KEPT:]
        self.open_share, self.open_stories = 0, 0


def baseline_of(record: SiteHarvest | None) -> Baseline:
    """A copy that the caller may change."""
    stored = msgspec.json.encode(record.memory if record else {})
    return msgspec.json.decode(stored, type=Baseline)
