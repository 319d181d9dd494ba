"""Learns a site's time zone, its order of day and month, and where its time stands."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from newscrawl.dates.parse import NO_YEAR, find_dates
from newscrawl.dates.partial import PartialTime, zone_named
from newscrawl.extraction.profile.samples import Sample

_FEWEST_WITNESSES = 3
_NEARLY_ALL = 0.8
_QUARTER = 15 * 60
_WIDEST_OFFSET = 14 * 3600
_SLACK = 90  # seconds; a page leaves them out
_REGIONS = (
    "Africa/",
    "America/",
    "Asia/",
    "Atlantic/",
    "Australia/",
    "Europe/",
    "Indian/",
    "Pacific/",
)
_NUMERIC = re.compile(r"(\d(?<![\d./-]\d)\d?)([./-])(\d\d?)\2(?:\d\d){1,2}(?![\d./-])")


def time_in(text: str, language: str | None, month_first: bool | None) -> PartialTime | None:
    """A line's first date, unless it lacks the year or can be read in two ways."""
    found = next(find_dates(text, language, bool(month_first)), None)
    if found is None or found.when.day.year == NO_YEAR:
        return None
    return None if found.other_day and month_first is None else found.when


def is_same_time(one: PartialTime | None, other: PartialTime | None) -> bool:
    """Whether two times can be one instant, in whatever zone."""
    if one is None or other is None:
        return False
    return one.earliest() - _SLACK <= other.latest() and other.earliest() - _SLACK <= one.latest()


def learn_month_first(samples: Sequence[Sample]) -> bool | None:
    """From dates that allow one order only, or that the feed settles, if all of them agree."""
    votes = [vote for sample in samples for vote in set(_orders_in(sample))]
    return votes[0] if len(votes) >= _FEWEST_WITNESSES and len(set(votes)) == 1 else None


def _orders_in(sample: Sample) -> Iterator[bool]:
    head = " ".join([piece for block in sample.head for piece in block.pieces])
    for written in _NUMERIC.finditer(head):
        first, second = int(written[1]), int(written[3])
        if min(first, second) <= 12 < max(first, second) <= 31:
            yield second > 12
        elif first != second and sample.feed_time:
            for order in (True, False):
                if is_same_time(time_in(written[0], None, order), sample.feed_time):
                    yield order


def learn_zones(samples: Sequence[Sample], known: Sequence[str]) -> tuple[str, ...]:
    """The zones in which the pages' wall clocks are the feed's instants.

    A winter's stories cannot tell Berlin from Lagos, so both stay until a summer's do.
    """
    pairs = [
        (page, feed.earliest())
        for page, feed in ((one.published, one.feed_time) for one in samples)
        if page and page.clock not in (None, time.min) and page.offset is None
        if feed and feed.offset is not None
    ]
    offsets = [(at, offset) for page, at in pairs if (offset := _offset(page, at)) is not None]
    # Many feeds call their local time UTC, so that no offset at all proves nothing.
    if len(offsets) < max(_FEWEST_WITNESSES, _NEARLY_ALL * len(pairs)) or not any(
        offset for _, offset in offsets
    ):
        return tuple(known)

    def agrees(name: str) -> bool:
        zone = ZoneInfo(name)
        return all(datetime.fromtimestamp(at, zone).utcoffset() == ahead for at, ahead in offsets)

    zones = [name for name in _all_zones() if agrees(name)]
    return tuple([name for name in zones if name in known] or zones or known)


def placed(when: PartialTime, zones: Sequence[str]) -> PartialTime:
    """The time with an offset, if all the zones give it the same one."""
    readings = {when.placed_in(zone_named(name)) for name in zones}
    return readings.pop() if len(readings) == 1 else when


def _offset(wall: PartialTime, instant: float) -> timedelta | None:
    """The page was read without a profile, so its day and month may be the wrong way round."""
    day = wall.day
    swapped = [day.replace(month=day.day, day=day.month)] if day.day <= 12 else []
    ahead = min(
        (wall._replace(day=one).earliest(UTC) - instant for one in (day, *swapped)), key=abs
    )
    rounded = round(ahead / _QUARTER) * _QUARTER
    is_offset = abs(ahead - rounded) <= _SLACK and abs(rounded) <= _WIDEST_OFFSET
    return timedelta(seconds=rounded) if is_offset else None


@cache
def _all_zones() -> list[str]:
    return sorted(name for name in available_timezones() if name.startswith(_REGIONS))
