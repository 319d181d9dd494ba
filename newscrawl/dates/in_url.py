"""Finds the dates in addresses. Ids are not dates, and what is in doubt is none."""

import calendar
import re
from datetime import date
from functools import lru_cache

from newscrawl.dates.words import MONTHS
from newscrawl.times import DAY

# A day ends last twelve hours behind UTC, and some sites number their pages the evening before.
ZONE_SLACK = DAY // 2

ENGLISH_MONTHS = (
    "jan",
    "feb",
    "mar",
    "apr",
    "may",
    "jun",
    "jul",
    "aug",
    "sep",
    "oct",
    "nov",
    "dec",
)
_YEAR = r"(?P<year>199\d|20[0-4]\d)"
_MONTH = r"(?P<month>1[0-2]|0?[1-9])"
_MM = r"(?P<month>1[0-2]|0[1-9])"
_DD = r"(?P<day>[12]\d|3[01]|0[1-9])"
_NAME = rf"(?P<month>{'|'.join(ENGLISH_MONTHS)})[a-z]{{0,6}}"

_HAS_YEAR = re.compile(r"199\d|20[0-4]\d")
_DAY_IN_PAGE = [
    re.compile(pattern)
    for pattern in (
        # The last segment of /2024/05/17 may be a story's number as well as a day.
        rf"/{_YEAR}[/_-]{_MONTH}[/_-](?P<day>[12]\d|3[01]|0?[1-9])/",
        rf"/{_YEAR}-{_MM}-{_DD}(?:$|[?._-])",
        rf"/{_YEAR}/{_MM}{_DD}/.",
        rf"/{_YEAR}{_MM}/{_DD}/.",
        rf"/{_YEAR}{_MM}/t(?P=year)(?P=month){_DD}_",
        rf"/{_YEAR}{_MM}{_DD}/[^?]*(?:\d{{4}}|\.s?html?)",
        rf"/{_YEAR}/{_NAME}/{_DD}/",
        rf"/{_DD}{_NAME}{_YEAR}/",
    )
]
_IN_PAGE = [
    *_DAY_IN_PAGE,
    re.compile(rf"/{_YEAR}[/-]{_MM}(?:/|$)"),
    re.compile(rf"[?&](?:date|day|month)={_YEAR}-{_MM}(?:-{_DD})?(?:&|$)"),
]
_IN_SITEMAP = [
    re.compile(pattern)
    for pattern in (
        rf"(?<!\d){_YEAR}(?P<gap>[/_-]?){_MM}(?P=gap){_DD}(?!\d)",
        rf"(?<!\d){_YEAR}[/_-]{_MM}(?!\d)",
        rf"(?<!\d){_YEAR}{_MM}(?!\d)",
        rf"(?<!\d){_YEAR}[/_-]{_NAME}\b",
        rf"\b(?:year|yyyy|y)={_YEAR}&(?:month|mm|m)={_MONTH}(?:&(?:day|dd|d)={_DD})?(?!\d)",
    )
]
_YEAR_OF_SITEMAP = re.compile(rf"(?:\byear=|/){_YEAR}(?:/|$)")
_OPEN_ENDED = re.compile(r"(?<![a-z])(?:from|since|after|start)[a-z_]{0,5}[=/_-]?\0[^\0]*$")
_DAY_IN_URL = re.compile(
    r"(?<!\d)((?:19|20)\d\d)"
    r"(?:[/_-](\d\d?|[a-z]{3})[/_-](\d\d?)(?!\d)|/?(\d\d)[/-]?(\d\d)(?!\d{1,3}(?!\d)))"
    r"|/(1[3-9]|[23]\d)-(\d\d)-(20\d\d)(?![^/])"
)
_LONG_NUMBER = re.compile(r"\d{5}")


def date_in_url(url: str) -> int | None:
    """The latest Unix time within the day, month or year that the address names."""
    path = url[url.find("/", 8) :]
    if not _HAS_YEAR.search(path):
        return None
    is_sitemap = "sitemap" in path and path.partition("?")[0].endswith((".xml", ".gz", ".txt"))
    return date_of_sitemap(url) if is_sitemap else _first_date(_IN_PAGE, path)


def end_of_day_in_url(url: str) -> int | None:
    """The same for a page's address, if it names a single day."""
    return _first_date(_DAY_IN_PAGE, url[url.find("/", 8) :])


def day_in_url(url: str) -> date | None:
    """The day in /2024/05/03/, /2024/may/03/, /2024/0503/, /t20240503_1.html or /23-05-2024/."""
    own = max(url.rfind("://"), 0)  # an archive puts its own date before the page's address
    for found in _DAY_IN_URL.finditer(url, own, own + 2000):
        year, month, day = (part for part in found.groups() if part)
        if len(day) == 4:
            year, day = day, year
        try:
            return date(int(year), MONTHS.get(month) or int(month), int(day))
        except ValueError:
            continue
    return None


def date_of_sitemap(url: str) -> int | None:
    """The same for an address that is known to be a sitemap's. A range ends with its last date."""
    rest = url[url.find("/", 8) :].lower()
    dates: list[re.Match[str]] = []
    for pattern in _IN_SITEMAP:
        dates += pattern.finditer(rest)
        rest = pattern.sub("\0", rest)
    dates = dates or list(_YEAR_OF_SITEMAP.finditer(rest))
    if not dates or _OPEN_ENDED.search(rest):
        return None
    # 200001 is no month beside 250000, and 2020-01 is not the end of 2020-01-2026.
    if _LONG_NUMBER.search(rest) and any(one[0].isdigit() for one in dates):
        return None
    if max(_HAS_YEAR.findall(rest), default="") > max(one["year"] for one in dates):
        return None
    ends = [_end_of_match(one) for one in dates]
    return None if None in ends else max(filter(None, ends))


def end_of_year(year: int) -> int | None:
    return _end_of(str(year), None, None)


def _first_date(patterns: list[re.Pattern[str]], path: str) -> int | None:
    path = path.lower()
    for pattern in patterns:
        if found := pattern.search(path):
            return _end_of_match(found)
    return None


def _end_of_match(found: re.Match[str]) -> int | None:
    parts = found.groupdict()
    return _end_of(parts["year"], parts.get("month"), parts.get("day"))


@lru_cache(maxsize=4096)
def _end_of(year: str, month: str | None, day: str | None) -> int | None:
    number = 12 if not month else int(month) if month.isdigit() else ENGLISH_MONTHS.index(month) + 1
    days = calendar.monthrange(int(year), number)[1]
    if day and int(day) > days:
        return None
    return calendar.timegm((int(year), number, int(day or days), 23, 59, 59)) + ZONE_SLACK
