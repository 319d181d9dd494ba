"""The time of day and the zone that stand next to a date."""

import re
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from newscrawl.dates.partial import zone_named

_MORNING = r"上午|凌晨|早上|午前|오전"
_AFTERNOON = r"下午|晚上|晚间|中午|午後|오후"
_CLOCK = re.compile(
    rf"(?:(?P<before>{_MORNING}|{_AFTERNOON}|\b[AP]M)\s?)?"
    r"(?<![\d:+])(?P<hour>\d\d?)"
    r"(?:(?:\s?[:：]\s?|\s?[hH]\s?|[时時点시]\s?|(?P<dot>\.))(?P<minute>\d\d|\d(?=[分분]))"
    r"(?:[:：分](?P<second>\d\d)(?:[.,]\d{1,9})?)?(?!\d|[./]\d)[分秒분]?"
    r"|(?=\s?[apAP]\.?[mM]\b))"
    r"(?:\s?(?P<after>[apAP])\.?\s?[mM]\b\.?|\s?(?P<arabic>[صم])(?:باحا|ساء|\b))?"
    r"(?:\s?(?:Uhr|uur|hrs?|hs|h)\b\.?)?"
    r"(?:,?\s?\(?(?P<zone>[A-ZМСКİ]{1,4}|мск)\b\)?)?"
    r"(?:\s?(?P<sign>[+−-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?(?![\d.:/-]))?"
)
# What may stand between a date and its time: punctuation, a weekday, "at" in many languages.
_GAP = re.compile(
    r"[\W_T]{0,6}(?:(?:[(（]\w{1,3}[)）]|(?:星期|周|週)\w|\w요일|[^\W\d]{1,10})\W{0,4}){0,2}"
)
_LONGEST_GAP = 22
_LONGEST_CLOCK = 40
_NOT_A_GAP = re.compile(r"updat|aktual|actual|atual|modif|更新|수정|обнов", re.IGNORECASE)

# The abbreviations of time zones, by minutes east of UTC
_USUAL = {
    -600: "HST",
    -540: "AKST",
    -480: "PST AKDT",
    -420: "PDT MST",
    -360: "MDT",
    -300: "EST CDT",
    -240: "EDT",
    -180: "ADT BRT ART",
    0: "Z UT UTC GMT WET",
    60: "CET MEZ MET BST WEST WAT",
    120: "CEST MESZ MEST EET SAST CAT",
    180: "EEST MSK МСК EAT TRT IDT TSİ",
    300: "PKT",
    420: "WIB ICT",
    480: "HKT SGT MYT PHT WITA AWST",
    540: "JST KST WIT",
    570: "ACST",
    600: "AEST",
    630: "ACDT",
    660: "AEDT",
    720: "NZST",
    780: "NZDT",
}
_OFFSETS = {name: minutes for minutes, names in _USUAL.items() for name in names.split()}
# Everything that an abbreviation means somewhere. The site's own zone picks among these.
_MEANINGS = {
    "AST": (-240, 180),
    "BST": (60, 360),
    "CDT": (-300, -240),
    "CST": (-360, -300, 480, 570),
    "EDT": (-240, 660),
    "EST": (-300, 600),
    "IST": (60, 120, 330),
    "MST": (-420, 480),
    "PST": (-480, 300, 480),
}
_BY_LANGUAGE = {("CST", "en"): -360, ("CST", "es"): -360, ("CST", "zh"): 480, ("IST", "hi"): 330}
_BROKEN_HOURS = frozenset({-570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825})
_SEASONAL = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
}


class Clock(NamedTuple):
    time: time
    offset: int | None
    start: int
    end: int


def clock_after(
    text: str, position: int, day: date, language: str | None, zone: tzinfo | None
) -> Clock | None:
    found = _CLOCK.search(text, position, position + _LONGEST_GAP + _LONGEST_CLOCK)
    if found and _is_gap(text[position : found.start()]):
        return _read(found, day, language, zone)
    return None


def clock_before(
    text: str, start: int, position: int, day: date, language: str | None, zone: tzinfo | None
) -> Clock | None:
    """The time in `text[start:position]` that leads up to the date at `position`."""
    start = max(start, position - _LONGEST_GAP - _LONGEST_CLOCK)
    for found in _CLOCK.finditer(text, start, position):
        if _is_gap(text[found.end() : position]):
            return _read(found, day, language, zone)
    return None


def is_offset(minutes: int) -> bool:
    """Whether some place's clocks are so far ahead of UTC."""
    return minutes in _BROKEN_HOURS or (minutes % 60 == 0 and -660 <= minutes <= 840)


def _is_gap(text: str) -> bool:
    return len(text) <= _LONGEST_GAP and bool(_GAP.fullmatch(text)) and not _NOT_A_GAP.search(text)


def _read(
    found: re.Match[str], day: date, language: str | None, zone: tzinfo | None
) -> Clock | None:
    if found["dot"] and found.string.startswith(" min", found.end()):
        return None
    hour = int(found["hour"])
    if half := found["after"] or found["before"] or found["arabic"]:
        afternoon = half in ("p", "P", "PM", "م") or half in _AFTERNOON
        if hour <= 12 and not (half == "中午" and hour == 11):
            hour = hour % 12 + 12 * afternoon
    try:
        clock = time(hour, int(found["minute"] or 0), int(found["second"] or 0))
    except ValueError:
        return None
    offset = _offset(found, datetime.combine(day, clock), language, zone)
    return Clock(clock, offset, *found.span())


def _offset(
    found: re.Match[str], wall: datetime, language: str | None, zone: tzinfo | None
) -> int | None:
    name = (found["zone"] or "").upper()
    # Without seconds or a zone, "10:00-12:00" is a span of time.
    if found["sign"] and (name or found["second"] or found["sign"] == "+" or _is_formal(found)):
        minutes = int(found["hours"]) * 60 + int(found["minutes"] or 0)
        if minutes <= 14 * 60:
            return minutes if found["sign"] == "+" else -minutes
    return _offset_named(name, wall, language, zone)


def _is_formal(found: re.Match[str]) -> bool:
    """Whether it is written as in ISO 8601 or in mail: T10:00-05:00, or 10:00 -0500."""
    return found.string.endswith("T", 0, found.start()) or found[0][-6:-4] == " -"


def _offset_named(
    name: str, wall: datetime, language: str | None = None, zone: tzinfo | None = None
) -> int | None:
    """Minutes east of UTC at a local time, or None. `zone` is the site's."""
    if zone and (own := _offset_in(zone, wall)) in _MEANINGS.get(name, ()):
        return own
    if seasonal := zone_named(_SEASONAL.get(name)):
        return _offset_in(seasonal, wall)
    return _OFFSETS.get(name, _BY_LANGUAGE.get((name, language or "")))


def _offset_in(zone: tzinfo, wall: datetime) -> int:
    return (zone.utcoffset(wall) or timedelta()) // timedelta(minutes=1)
