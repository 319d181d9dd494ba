"""What a site is like when it is well.

Each harvest's record carries this forward, and a fault teaches it nothing. So a fault never
becomes the normal, however long it lasts, and a verdict needs only the previous record.
"""

import msgspec
from msgspec import Struct

from newscrawl.records import SiteHarvest, Verdict

FEW = 3  # fewer events than this are chance


class Finding(Struct, frozen=True, array_like=True):
    verdict: Verdict
    evidence: str
    advice: str = ""


class Memory(Struct, omit_defaults=True):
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
    standing: Finding | None = None  # a fault that holds until stories come again
    bare: bool = False  # it came with empty start pages, and also ends when they fill

    # The extraction: per check, how many passed out of how many.
    rates: dict[str, tuple[float, float]] = {}
    doubts: dict[str, tuple[int, int]] = {}  # poor samples since the last good one

    @property
    def usual(self) -> int:
        """Stories on an ordinary night, or 0. A low quantile, so that backlogs do not count."""
        ordinary = sorted(filter(None, self.nights))
        return ordinary[len(ordinary) // 4] if ordinary else 0


def memory_of(record: SiteHarvest | None) -> Memory:
    """A copy that the caller may change."""
    return msgspec.json.decode(msgspec.json.encode(record.memory if record else {}), type=Memory)
