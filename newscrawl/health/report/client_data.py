"""What the client report says: for some outlets, the stories of a period that we have and lack."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from newscrawl.errors import UsageError
from newscrawl.store.coverage import arrivals, gaps, missing_stories
from newscrawl.store.records import Selection
from newscrawl.store.schema import GapRow, MissingRow
from newscrawl.store.store import Store
from newscrawl.times import DAY, parse_since, parse_until
from newscrawl.urls.clean import story_id

USUAL_DAYS = 7


@dataclass(slots=True)
class Tally:
    stored: int = 0
    missing: int = 0
    delays: list[float] = field(default_factory=list)  # seconds from publication to download

    @classmethod
    def of(cls, tallies: Iterable["Tally"]) -> Self:
        total = cls()
        for tally in tallies:
            total.stored += tally.stored
            total.missing += tally.missing
            total.delays += tally.delays
        return total

    @property
    def listed(self) -> int:
        return self.stored + self.missing


@dataclass(slots=True)
class Outlet:
    name: str
    days: defaultdict[int, Tally] = field(default_factory=lambda: defaultdict(Tally))  # by start
    missing: list[MissingRow] = field(default_factory=list)
    gaps: list[GapRow] = field(default_factory=list)

    def day(self, time: float) -> Tally:
        return self.days[int(time // DAY * DAY)]

    @property
    def total(self) -> Tally:
        return Tally.of(self.days.values())


def period_of(
    since: str | None, until: str | None, now: float
) -> tuple[float | None, float | None]:
    """Without `since`, it is the last day and the week before."""
    end = None if until is None else parse_until(until, now)
    last = now if end is None else min(end, now)
    start = (last // DAY - USUAL_DAYS) * DAY if since is None else parse_since(since, now)
    if last <= max(start or 0, 0):
        raise UsageError("the period is empty: --since must be in the past, and before --until")
    return None if start is None or start <= 0 else start, end


async def read_outlets(
    store: Store, names: Iterable[str], since: float | None, until: float | None
) -> list[Outlet]:
    """By name. Nothing is read of any other site."""
    registry = await store.registry()
    keys = registry.keys(names)
    named = {name: Outlet(name) for name in sorted(map(registry.name, keys), key=str.casefold)}
    outlets = {key: named[registry.name(key)] for key in keys}
    if not outlets:
        return []
    selection = Selection(sites=tuple(outlets), since=since, until=until)
    missing = {row.id: row async for row in missing_stories(store, selection)}
    async for story in arrivals(store, selection):
        day = outlets[story.site].day(story.time)
        day.stored += 1
        if story.delay is not None:
            day.delays.append(story.delay)
        for key in map(story_id, story.requested if missing else ()):
            if key in missing and not missing[key].is_shared:  # it came by way of a redirect
                del missing[key]
    for row in sorted(missing.values(), key=lambda row: (row.time, row.url)):
        outlets[row.site].missing.append(row)
        outlets[row.site].day(row.time).missing += row.stories
    async for gap in gaps(store, selection):
        outlets[gap.site].gaps.append(gap)
    return list(named.values())
