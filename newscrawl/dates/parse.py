"""Dates as they are written in text, metadata and feeds. Nothing is filled in from the clock."""

import re
from collections.abc import Iterator
from datetime import date, datetime, tzinfo
from functools import lru_cache
from typing import NamedTuple

from newscrawl.dates.clocks import clock_after, clock_before
from newscrawl.dates.partial import FIRST_YEAR, LAST_YEAR, PartialTime, time_at, zone_named
from newscrawl.dates.relative import find_relative
from newscrawl.dates.words import (
    BUDDHIST_ERA,
    ERAS,
    MONTHS,
    PERSIAN_MONTHS,
    PUBLISHED,
    UPDATED,
    before_date,
    from_persian,
)

NO_YEAR = 1904  # stands in for a missing year; a leap year, so that 29 February exists
_LONGEST_VALUE = 300
_FIRST_YEAR_IN_FEEDS = 1981  # 1970 and 1980 are what programs print for "no date"

_WORD = (
    r"(?:(?:كانون|تشرين) ال(?:[أا]ول|ثاني)"  # Levantine names of two words
    r"|[\u0e01-\u0e4e]{1,2}\.[\u0e01-\u0e4e]"  # Thai abbreviations
    r"|(?:[^\W\d_]|[\u0900-\u0e4e]){2,12}+)"  # Indic and Thai vowel signs are not `\w`
)
_ORDINAL = r"(?:\s?(?:st|nd|rd|th|er|ST|ND|RD|TH)\b|[º°.]|-?го)?"
_NUMBER = re.compile(r"\d+")
_YEAR_FIRST = re.compile(
    r"(?P<year>\d{2,4})(?:\s?[年년]\s?|\s?[-/.•]\s?|\s(?=\d\d\s?/))"
    r"(?P<month>\d\d?)\s?[-/.•月월]\s?(?P<day>\d\d?)(?:\s?[日일号]|(?=\d\d:\d\d)|(?!\d))"
)
_REPUBLIC_YEAR = re.compile(
    r"(1[0-3]\d)\s?[-/.年]\s?(\d\d?)\s?[-/.月]\s?(\d\d?)(?:\s?日|(?![\d-]))"
)
_LABELLED = (PUBLISHED, UPDATED)
_YEAR_THEN_NAME = re.compile(rf"(?P<year>\d{{4}})[.,]?[\s/-](?P<name>{_WORD})\.?[\s/-](\d\d?)\b")
_YEAR_LAST = re.compile(
    r"(\d\d?)\s?(?P<mark>[./-])\s?(\d\d?)\s?(?P=mark)\s?(?P<year>\d{4}|\d\d(?![:.]\d))(?!\d)"
)
_DAY_THEN_NAME = re.compile(
    rf"(?P<day>\d\d?){_ORDINAL}(?:,\s(?=\w+,\s\d{{4}})|[\s/-]{{0,2}})"
    rf"(?:(?:de|of|DE)\s|d['’])?(?P<name>{_WORD})\.?"
    r"(?:\s?/\s?[\u0621-\u064a]{3,9})?"  # Arabic may give the month's name in both its forms
    r"(?:[\s,/'’،-]{0,3}(?:(?:del?|DE|พ\.ศ\.)\s)?(?P<year>\d{4}|\d\d(?=,?\s\d\d?:\d\d|\s?\)|$)|(?<=[-.'’])\d\d)(?![\d:]))?"
)
_NAME_BEFORE = re.compile(rf"(?<![^\W\d_])({_WORD})\.?[\s/-]?$")
_DAY_THEN_YEAR = re.compile(
    rf"(?P<day>\d\d?){_ORDINAL}(?:[\s,/-]{{1,3}}(?P<year>\d{{4}}))?(?![\d:])"
)
_VIETNAMESE = re.compile(r"(\d\d?)\s[Tt]háng\s(\d\d?)(?:,|\snăm)?\s(\d{4})")
_MONTH_THEN_DAY = re.compile(r"(\d\d?)(?:[月월]\s?(\d\d?)[日일]|[-/](\d\d)(?=\s\d\d?:\d\d))")
_YEAR_AFTER_CLOCK = re.compile(r"\s(\d{4})\b")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[T ]?(\d\d):?(\d\d):?(\d\d)?(.{0,6}))?")
_USUAL_IN_FEEDS = re.compile(
    r"20\d\d-\d\d-\d\dT\d\d:\d\d:\d\d(?:Z|[+-](?:0\d|1[0-4]):[0-5]\d)", re.ASCII
)
_USUAL_IN_RSS = re.compile(r"\w{3}, (\d\d) (\w{3}) (\d{4}) ([\d:]{8}) (?:GMT|([+-]\d\d)(\d\d))")
_JAPANESE_YEAR = re.compile(r"(令和|平成)(\d|元)年$")
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3}|\.\d{1,6})?")


class FoundDate(NamedTuple):
    """A date that was found in a text, and where."""

    when: PartialTime
    start: int
    end: int
    other_day: date | None = None  # the other reading of 03/05/2024


class FeedDate(NamedTuple):
    latest: int  # the latest Unix time that it can mean
    iso: str  # with as much of time and offset as is known


def parse_published(
    text: str,
    *,
    fetched: float | None = None,
    timezone: str | None = None,
    language: str | None = None,
) -> str | None:
    """The first whole date in a text as ISO 8601, or a relative one where `fetched` is known."""
    zone = zone_named(timezone)
    dated = read_value(text, language, (timezone or "").startswith("America/"), zone)
    when = dated.when if dated else None
    if when is None and fetched is not None:
        when = find_relative(text[:_LONGEST_VALUE], fetched, zone)
    return when.placed_in(zone).iso() if when else None


def parse_feed_date(text: str) -> FeedDate | None:
    """A date in a feed or a sitemap. What is in doubt is unknown, and unknown is not old."""
    # A big sitemap has thousands, all different, so the two usual forms take a short cut.
    if (rss := _USUAL_IN_RSS.fullmatch(text)) and (month := _month(rss[2])):
        text = f"{rss[3]}-{month:02}-{rss[1]}T{rss[4]}{rss[5] or '+00'}:{rss[6] or '00'}"
    if _USUAL_IN_FEEDS.fullmatch(text):
        try:
            instant = datetime.fromisoformat(text).timestamp()
        except ValueError:
            return None
        return FeedDate(int(instant), text.replace("Z", "+00:00"))
    return _feed_date(text) if len(text) < _LONGEST_VALUE else None


def read_value(
    text: str, language: str | None = None, month_first: bool = False, zone: tzinfo | None = None
) -> FoundDate | None:
    """The first date with a year in an attribute, a JSON value or a short text."""
    text = text[:_LONGEST_VALUE].strip()
    if when := _machine_date(text):
        return FoundDate(when, 0, len(text))
    dates = find_dates(" ".join(text.split()), language, month_first, zone)
    return next((dated for dated in dates if dated.when.day.year != NO_YEAR), None)


def find_dates(
    text: str, language: str | None = None, month_first: bool = False, zone: tzinfo | None = None
) -> Iterator[FoundDate]:
    """Every date in a text whose spaces are collapsed. A missing year reads as NO_YEAR."""
    done = 0
    for number in _NUMBER.finditer(text):
        start = number.start()
        if start < done or number.end() - start > 4:
            continue
        if dated := _day_at(text, start, month_first) or _in_taiwan(text, start, language):
            dated = _with_clock(text, dated, done, language, zone)
            done = dated.end
            yield dated


@lru_cache(maxsize=4096)
def _feed_date(text: str) -> FeedDate | None:
    dated = read_value(text.upper())
    if dated is None or dated.other_day or dated.when.day.year < _FIRST_YEAR_IN_FEEDS:
        return None
    return FeedDate(int(dated.when.latest()), dated.when.iso())


@lru_cache(maxsize=64)  # a page states one time in several places
def _machine_date(text: str) -> PartialTime | None:
    is_number = text[:8].isdigit()
    if is_number and (unix := _UNIX_TIME.fullmatch(text)):
        return time_at(int(unix[1]))
    if is_number and (compact := _COMPACT.fullmatch(text)):
        year, month, day, hour, minute, second, zone = compact.groups()
        text = f"{year}-{month}-{day}" + (
            f"T{hour}:{minute}:{second or '00'}{zone}" if hour else ""
        )
    if text[4:5] != "-" or text[7:8] != "-" or text[10:11] not in ("", "T", " "):
        return None
    try:
        when = PartialTime.from_iso(text)
    except ValueError:
        return None
    return when if FIRST_YEAR <= when.day.year <= LAST_YEAR else None


def _day_at(text: str, start: int, month_first: bool) -> FoundDate | None:
    return (
        _year_first(text, start)
        or _year_last(text, start, month_first)
        or _with_month_name(text, start)
        or _with_month_number(text, start)
    )


def _year_first(text: str, start: int) -> FoundDate | None:
    if found := _YEAR_FIRST.match(text, start):
        year = int(found["year"])
        if era := ERAS.get(text[max(start - 2, 0) : start]):
            year += era
        elif year < 100 and ("年" in found[0] or "년" in found[0]):
            year += 2000
        return _dated(year, int(found["month"]), int(found["day"]), *found.span())
    if (found := _YEAR_THEN_NAME.match(text, start)) and (month := _month(found["name"])):
        return _dated(int(found["year"]), month, int(found[3]), *found.span())
    return None


def _in_taiwan(text: str, start: int, language: str | None) -> FoundDate | None:
    """A year of the Republic without the era's name. A file's number may look the same."""
    if language != "zh" or not (found := _REPUBLIC_YEAR.match(text, start)):
        return None
    stands_alone = start == 0 and not any(map(str.isalpha, text[found.end() :][:2]))
    if not (stands_alone or "年" in found[0] or before_date(text[:start]) in _LABELLED):
        return None
    year, month, day = map(int, found.groups())
    return _dated(year + ERAS["民國"], month, day, *found.span())


def _year_last(text: str, start: int, month_first: bool) -> FoundDate | None:
    found = _YEAR_LAST.match(text, start)
    if not found or (len(found["year"]) == 2 and _is_version(text, found)):
        return None
    first, second, year = int(found[1]), int(found[3]), _full_year(found["year"])
    usual, other = (
        _dated(year, *pair, *found.span()) for pair in ((second, first), (first, second))
    )
    if month_first and found["mark"] != ".":
        usual, other = other, usual
    if usual and other and first != second:
        return usual._replace(other_day=other.when.day)
    return usual or other


def _is_version(text: str, found: re.Match[str]) -> bool:
    """Whether 1.2.10 is a version or part of a longer number, and not a short date."""
    before = text[max(found.start() - 8, 0) : found.start()].lower()
    unpadded = found["mark"] != "/" and len(found[1]) == len(found[3]) == 1
    named = before[-2:-1].isalpha() and not before.endswith((" am ", " den ", " vom "))
    return (unpadded and named) or before.endswith(("v", ".", "-", "/", "version "))


def _with_month_name(text: str, start: int) -> FoundDate | None:
    yearless = None
    if found := _DAY_THEN_NAME.match(text, start):
        name, day = found["name"], int(found["day"])
        if month := _month(name) or PERSIAN_MONTHS.get(name.replace("ي", "ی")):
            if found["year"]:
                return _dated(_full_year(found["year"]), month, day, *found.span())
            yearless = _dated(NO_YEAR, month, day, *found.span())
    before = _NAME_BEFORE.search(text, max(start - 14, 0), start)
    if before and (month := _month(before[1])) and (found := _DAY_THEN_YEAR.match(text, start)):
        year = int(found["year"] or NO_YEAR)
        return _dated(year, month, int(found["day"]), before.start(), found.end())
    return yearless


def _with_month_number(text: str, start: int) -> FoundDate | None:
    if found := _MONTH_THEN_DAY.match(text, start):
        year = NO_YEAR
        if era := _JAPANESE_YEAR.search(text, max(start - 4, 0), start):
            year = ERAS[era[1]] + (1 if era[2] == "元" else int(era[2]))
        return _dated(year, int(found[1]), int(found[2] or found[3]), *found.span())
    if found := _VIETNAMESE.match(text, start):
        return _dated(int(found[3]), int(found[2]), int(found[1]), *found.span())
    return None


def _with_clock(
    text: str, dated: FoundDate, after: int, language: str | None, zone: tzinfo | None
) -> FoundDate:
    day = dated.when.day
    clock = clock_after(text, dated.end, day, language, zone)
    clock = clock or clock_before(text, after, dated.start, day, language, zone)
    if clock is None:
        return dated
    start, end = min(dated.start, clock.start), max(dated.end, clock.end)
    # As in "Fri May 3 08:57:00 UTC 2024".
    if day.year == NO_YEAR and (year := _YEAR_AFTER_CLOCK.match(text, end)):
        whole = _dated(int(year[1]), day.month, day.day, start, end)
        day, end = (whole.when.day, year.end()) if whole else (day, end)
    return FoundDate(PartialTime(day, clock.time, clock.offset), start, end, dated.other_day)


def _month(name: str) -> int | None:
    return MONTHS.get(name.replace("İ", "i").lower())


def _full_year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < 70 else 1900)


def _dated(year: int, month: int, day: int, start: int, end: int) -> FoundDate | None:
    if 1370 <= year <= 1450 and 1 <= month <= 12 and 1 <= day <= 31:
        return FoundDate(PartialTime(from_persian(year, month, day)), start, end)
    if 2530 <= year <= 2620:
        year -= BUDDHIST_ERA
    if not FIRST_YEAR <= year <= LAST_YEAR:
        return None
    try:
        return FoundDate(PartialTime(date(year, month, day)), start, end)
    except ValueError:
        return None
