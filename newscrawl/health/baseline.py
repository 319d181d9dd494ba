"""What a site is like when it is well.

Each harvest's record carries this forward, and a fault teaches it nothing. So a fault never
becomes the normal, however long it lasts, and a verdict needs only the previous record.
"""

import msgspec
from msgspec import Struct

from newscrawl.records import SiteHarvest, Verdict
from newscrawl.times import DAY

FEW = 3  # fewer events than this are chance


class Diagnosis(Struct, frozen=True, array_like=True):
    verdict: Verdict
    evidence: str
    advice: str = ""


class Baseline(Struct, omit_defaults=True):
    since: int = 0  # the harvest that first gave the present verdict
    gave: bool = False  # the site has brought a story at some time
    has_stories: bool = False  # or has listed one, however old
    missing: dict[str, int] = {}  # stories that failed while the site was otherwise well
    lasting: bool = False  # it is incomplete, and further harvests are unlikely to mend that

    # The rhythm. A night is one harvest, or a day's worth of more frequent ones.
    clocked: bool = False
    nights: list[int] = []  # stories on each of the latest ordinary nights
    open_share: float = 0  # the part of a night that the latest harvests make up
    open_stories: int = 0

    # The pages.
    front: dict[str, dict[str, int]] = {}  # each start page's links when it was last read
    listed: int = 0  # article links on the start pages
    links: int = 0  # article links on all pages, without feeds and sitemaps
    strays: dict[str, list[int]] = {}  # per rule, the start pages' links that it dropped
    losses: dict[str, list[int]] = {}  # per cause, the stories lost in a harvest
    standing: Diagnosis | None = None  # a fault that holds until stories come again
    bare: bool = False  # it came with empty start pages, and also ends when they fill

    # The extraction: per check, how many passed out of how many.
    rates: dict[str, tuple[float, float]] = {}
    doubts: dict[str, tuple[int, int]] = {}  # poor samples since the last good one

    @property
    def usual(self) -> int:
        """Stories on an ordinary night, or 0. A low quantile, so that backlogs do not count."""
        ordinary = sorted(filter(None, self.nights))
        return ordinary[len(ordinary) // 4] if ordinary else 0


def baseline_of(record: SiteHarvest | None) -> Baseline:
    """A copy that the caller may change."""
    return msgspec.json.decode(msgspec.json.encode(record.memory if record else {}), type=Baseline)


# How much a site usually brings in a night. A thin night is no fault, only a reason to look.


NIGHTS_KEPT = 42
THIN = 0.25  # of the usual night
WHOLE_NIGHT = 0.9  # cron is never exact
SCHEDULED = 240  # seconds between harvests, from which on the clock is believed


def share_of_night(tonight: SiteHarvest, previous: SiteHarvest | None, memory: Baseline) -> float:
    """A harvest counts as a night, unless the site is on a schedule that is more frequent."""
    if previous is None:
        return 1
    elapsed = max(0, tonight.started - previous.started)
    memory.clocked = memory.clocked or tonight.forever or elapsed >= SCHEDULED
    return min(1, elapsed / DAY) if memory.clocked else 1


def is_thin(stories: int, share: float, memory: Baseline) -> bool:
    return not stories or stories < THIN * share * memory.usual


def learn_rhythm(stories: int, share: float, memory: Baseline) -> None:
    memory.open_share += share
    memory.open_stories += stories
    if memory.open_share < WHOLE_NIGHT:
        return
    # The first few nights may all be backlog, so until then any story makes an ordinary one.
    least = THIN * memory.usual if len(memory.nights) >= FEW else 0
    if memory.open_stories >= max(1, least):
        memory.nights = [*memory.nights, memory.open_stories][-NIGHTS_KEPT:]
    memory.open_share, memory.open_stories = 0, 0
