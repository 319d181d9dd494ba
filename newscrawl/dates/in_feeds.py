"""Reads the dates of feeds and sitemaps. What cannot be read is unknown, and unknown is not old."""

import re
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

from newscrawl.dates.clocks import offset_named
from newscrawl.dates.in_url import ENGLISH_MONTHS, ZONE_SLACK
from newscrawl.times import DAY

EARLIEST_YEAR = 1981  # 1970 and 0001 are what programs print for "no date"

_USUAL = re.compile(r"20\d\d-\d\d-\d\dT\d\d:\d\d:\d\d(?:Z|[+-](?:0\d|1[0-4]):[0-5]\d)", re.ASCII)
_FEED_CLOCK = (
    r"(?:[T ]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?P<half>[AP]M\b)?)? ?(?P<zone>.*)"
)
_FORMS = [
    re.compile(date + _FEED_CLOCK, re.ASCII)
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
        r"(?:[^\d,]*,)?\D*?(?P<day>\d\d?)[ -](?P<month>[A-Z]{3})[A-Z]*\.?,?[ -]"
        r"(?P<year>\d{4}|\d\d)(?![\d:]),?",
        r"(?:[A-Z]+,? )?(?P<month>[A-Z]{3})[A-Z]*\.? (?P<day>\d\d?),? (?P<year>\d{4}),?",
    )
]
_OFFSET = re.compile(r"(?:GMT|UTC)?([+-])(\d\d?):?(\d\d)?(?: \(.*)?", re.ASCII)


class FeedDate(NamedTuple):
    latest: int  # the latest Unix time that it can mean
    iso: str  # with as much of time and offset as is known


def parse_feed_date(text: str) -> FeedDate | None:
    if _USUAL.fullmatch(text):  # a big sitemap has thousands, all different
        try:
            when = datetime.fromisoformat(text)
        except ValueError:
            return None
        return FeedDate(int(when.timestamp()), text.replace("Z", "+00:00"))
    return _read_stamp(text) if len(text) < 200 else None


@lru_cache(maxsize=4096)
def _read_stamp(text: str) -> FeedDate | None:
    text = " ".join(text.upper().split())
    for form in _FORMS:
        if found := form.fullmatch(text):
            try:
                return _stamp_of(found)
            except (ValueError, OverflowError):
                return None
    return None


def _stamp_of(found: re.Match[str]) -> FeedDate | None:
    year, month = int(found["year"]), found["month"]
    if len(found["year"]) == 2:
        year += 2000 if year < 70 else 1900
    if year < EARLIEST_YEAR:
        return None
    number = int(month) if month.isdigit() else ENGLISH_MONTHS.index(month.lower()) + 1
    day = datetime(year, number, int(found["day"]), tzinfo=UTC)
    if not found["hour"]:
        return FeedDate(int(day.timestamp()) + DAY - 1 + ZONE_SLACK, day.date().isoformat())
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "PM")
    when = day.replace(hour=hour, minute=int(found["minute"]), second=int(found["second"] or 0))
    zone = _zone(found["zone"], when.replace(tzinfo=None))
    if zone is None:
        return FeedDate(int(when.timestamp()) + ZONE_SLACK, when.replace(tzinfo=None).isoformat())
    when = when.replace(tzinfo=zone)
    return FeedDate(int(when.timestamp()), when.isoformat())


def _zone(text: str, wall: datetime) -> timezone | None:
    if (minutes := offset_named(text, wall)) is not None:
        return timezone(timedelta(minutes=minutes))
    if (found := _OFFSET.fullmatch(text)) and int(found[2]) <= 14:
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset)
    return None
