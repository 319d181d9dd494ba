"""The time of day and the zone that stand next to a date."""

import re
from datetime import date, datetime, time, tzinfo
from typing import NamedTuple

from newscrawl.dates.zones import offset_named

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
    if found["sign"] and (name or found["second"] or found["sign"] == "+" or _is_iso(found)):
        minutes = int(found["hours"]) * 60 + int(found["minutes"] or 0)
        if minutes <= 14 * 60:
            return minutes if found["sign"] == "+" else -minutes
    return offset_named(name, wall, language, zone)


def _is_iso(found: re.Match[str]) -> bool:
    return found.string.endswith("T", 0, found.start())
