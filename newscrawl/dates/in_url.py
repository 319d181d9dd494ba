"""Finds the dates in addresses. Ids are not dates, and what is in doubt is none."""

import calendar
import re
from datetime import date
from functools import lru_cache

from newscrawl.dates.partial import PartialTime
from newscrawl.dates.words import MONTHS

_YEAR = r"(?P<year>199\d|20[0-4]\d)"
_MONTH = r"(?P<month>1[0-2]|0?[1-9])"
_MM = r"(?P<month>1[0-2]|0[1-9])"
_DD = r"(?P<day>[12]\d|3[01]|0[1-9])"
_NAME = r"(?P<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"

_LONGEST_PATH = 2000
_HAS_YEAR = re.compile(r"199\d|20[0-4]\d")
_MAY_HAVE_YEAR = re.compile(r"(?:19|20)\d\d")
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
# These may also be ids: /news-2024-05-03, /t20240503_1.html, /23-05-2024/.
_LIKELY_DAY = [
    re.compile(pattern)
    for pattern in (
        r"(?<!\d)(?P<year>(?:19|20)\d\d)[/_-](?P<month>\d\d?|[a-z]{3})[/_-](?P<day>\d\d?)(?!\d)",
        r"(?<!\d)(?P<year>(?:19|20)\d\d)/?(?P<month>\d\d)(?:[/-](?!\d{3}))?(?P<day>\d\d)"
        r"(?!\d{1,3}(?!\d))",
        r"/(?P<day>1[3-9]|[23]\d)-(?P<month>\d\d)-(?P<year>20\d\d)(?![^/])",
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
_LONG_NUMBER = re.compile(r"\d{5}")


def date_in_url(url: str) -> int | None:
    """The latest Unix time within the day, month or year that the address names."""
    path = url[url.find("/", 8) :]
    if not _HAS_YEAR.search(path):
        return None
    is_sitemap = "sitemap" in path and path.partition("?")[0].endswith((".xml", ".gz", ".txt"))
    if is_sitemap:
        return date_of_sitemap(url)
    path = path.lower()
    for pattern in _IN_PAGE:
        if found := pattern.search(path):
            return _end_of_match(found)
    return None


def day_in_url(url: str, *, strict: bool = False) -> date | None:
    """The day that a page's address names. `strict` passes over the forms that may be ids."""
    own = url.partition("?")[0].rfind("://")  # an archive puts its own date before the address
    path = url[url.find("/", max(own + 3, 8)) :][:_LONGEST_PATH].lower()
    if not _MAY_HAVE_YEAR.search(path):
        return None
    for pattern in _DAY_IN_PAGE if strict else (*_DAY_IN_PAGE, *_LIKELY_DAY):
        for found in pattern.finditer(path):
            if day := _last_day(found["year"], found["month"], found["day"]):
                return day
    return None


def date_of_sitemap(url: str) -> int | None:
    """Like `date_in_url`, for a known sitemap's address. A range ends with its last date."""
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


def _end_of_match(found: re.Match[str]) -> int | None:
    parts = found.groupdict()
    return _end_of(parts["year"], parts.get("month"), parts.get("day"))


@lru_cache(maxsize=4096)
def _end_of(year: str, month: str | None, day: str | None) -> int | None:
    last = _last_day(year, month, day)
    return int(PartialTime(last).latest()) if last else None


def _last_day(year: str, month: str | None, day: str | None) -> date | None:
    try:
        number = MONTHS.get(month or "dec") or int(month or "")
        return date(int(year), number, int(day or calendar.monthrange(int(year), number)[1]))
    except ValueError:
        return None
