"""The time of first publication, weighed from all the dates that the page gives."""

import re
from collections import defaultdict
from datetime import date, time, timedelta, timezone, tzinfo
from typing import NamedTuple

from newscrawl.dates.clocks import is_offset
from newscrawl.dates.in_url import day_in_url
from newscrawl.dates.parse import NO_YEAR
from newscrawl.dates.partial import PartialTime, time_at
from newscrawl.extraction.fields.context import Context
from newscrawl.extraction.fields.date_candidates import (
    DateCandidate,
    DateReader,
    in_elements,
    in_json_ld,
    in_metas,
    in_scripts,
    in_text,
)
from newscrawl.extraction.fields.ranking import flags, ranked
from newscrawl.extraction.structured_data import StructuredData
from newscrawl.times import DAY

_FIRST_YEAR = 1971  # earlier ones are the zero of some system's clock
_MONTH_IN_URL = re.compile(r"/((?:19|20)\d\d)[/-]?(0[1-9]|1[0-2])(?:/|-\d\d/)")
_FIRM = frozenset({"stated", "cue:published", "url", "feed"})
_SHOWN = ("text", "time", "relative")


class Published(NamedTuple):
    iso: str | None = None
    origin: str | None = None


def date_candidates(
    context: Context, data: StructuredData, reader: DateReader, url: str | None, hint: str | None
) -> list[DateCandidate]:
    found = [*in_json_ld(data, reader), *in_metas(data, reader)]
    found += reader.candidate(hint, "feed", "feed")
    if url and (day := day_in_url(url)):
        found.append(DateCandidate(PartialTime(day), "url", {"url"}))
    stated = [one for one in found if "stated" in one.features and _is_possible(one, reader)]
    # Beside a stated time, "2 hours ago" adds nothing.
    lines = reader._replace(fetched=None) if stated else reader
    if reader.language != "zh" and _is_settled(stated, found):
        shown = _further_times(context, lines, stated, found)
        shown = [one for one in shown if _may_date_story(one.features)]
        _settle_days(found + shown, reader, None)
        found += filter(_is_update, shown)
        found = [one for one in found if _is_possible(one, reader)]
        _localise(found, shown)
        return found

    for area in context.areas():
        shown = [*in_elements(context, lines, area), *in_text(context, lines, area)]
        found += shown
        if stated or any(map(_is_dateline, shown)):
            break
    else:
        found += in_scripts(context, reader)
    month = _month_in(url)
    _settle_days(found, reader, month)
    found = [one for one in found if _is_possible(one, reader) and _may_date_story(one.features)]
    _localise(found, [])
    if len(found) > 1:
        _compare(found, month)
    return found


def _is_settled(stated: list[DateCandidate], found: list[DateCandidate]) -> bool:
    """Whether the metadata gives one exact time, and neither the address nor a feed dissents."""
    times = {one.when for one in stated if one.when.is_timed}
    is_confirmed = len({one.origin for one in stated}) > 1
    if not times or not (is_confirmed or any(when.offset is not None for when in times)):
        return False
    if len(times) > 1 and len({when.earliest() // 60 for when in times}) > 1:
        return False
    days = {when.day for when in times}
    return all(one.when.day in days for one in found if _is_firm(one))


def _further_times(
    context: Context, reader: DateReader, stated: list[DateCandidate], found: list[DateCandidate]
) -> list[DateCandidate]:
    """Read by the headline only what the metadata lacks: the local time, or that of an update."""
    offsets = {one.when.offset for one in stated}
    has_update = any(map(_is_update, found))
    if has_update and (any(offsets) or 0 not in offsets):
        return []
    area = next(context.areas())
    times = list(in_elements(context, reader, area, only_local=has_update))
    if has_update and any(one.when.offset for one in times):
        return times
    return [*times, *in_text(context, reader, area, only_local=has_update)]


def _is_update(candidate: DateCandidate) -> bool:
    return "updated" in candidate.features


def _is_dateline(candidate: DateCandidate) -> bool:
    features = candidate.features
    if candidate.when.day.year == NO_YEAR or "updated" in features or not _may_date_story(features):
        return False
    if features & {"cue:published", "named_published"}:
        return True
    # A date in a long line below the headline may be a caption's, so the search goes on.
    return bool(features & {"below<=1", "below<=4", "above<=1"}) and not _is_wordy(features)


def _is_wordy(features: set[str]) -> bool:
    signs = {"named_date", "timed_line", "cue:published", "opening", "leads_line"}
    return features.isdisjoint(signs) and bool(features & {"rest<=100", "rest>100"})


def choose_published(candidates: list[DateCandidate], zone: tzinfo | None) -> Published:
    order = ranked("published", candidates)
    first = [one for one in order if "updated" not in one.features]
    best = next(iter(first), None)
    updates = (one for one in order if "updated" in one.features and one.origin in _SHOWN)
    shown_update = next(updates, None)
    if shown_update and not (best and _may_precede(best, shown_update)):
        # The dateline says "Updated", and nothing says when the story first appeared.
        return Published(shown_update.when.placed_in(zone).iso(), "updated")
    if best is None:
        return Published()
    if best.origin in (*_SHOWN, "meta") and "chinese_dateline" not in best.features:
        # That picked the day; other metadata of that day may know the second and the zone.
        timed = (one for one in first if "stated" in one.features and one.when.is_timed)
        same_day = (one for one in timed if one.when.day == best.when.day)
        best = max(same_day, key=_exactness, default=best)
    when = _with_exact_time(sharpen(best.when, first), first, zone)
    return Published(when.placed_in(zone).iso(), best.origin)


def _exactness(candidate: DateCandidate) -> int:
    """A time with an offset is best, and one that only repeats that of an update is worst."""
    return 2 if candidate.when.offset is not None else int("also_update" not in candidate.features)


def _is_firm(candidate: DateCandidate) -> bool:
    return not _FIRM.isdisjoint(candidate.features)


def _may_precede(candidate: DateCandidate, update: DateCandidate) -> bool:
    """Whether a date is surely the story's own, and not merely the best that the page has."""
    close = candidate.features & {
        "zone:head",
        "below<=1",
        "above<=1",
        "above<=3",
        "named_published",
    }
    own = candidate.origin not in _SHOWN or bool(close)
    return _is_firm(candidate) or (own and candidate.when.day <= update.when.day)


def _is_possible(candidate: DateCandidate, reader: DateReader) -> bool:
    if candidate.when.day.year < _FIRST_YEAR:
        return False
    return reader.fetched is None or candidate.when.earliest() <= reader.fetched + DAY


def _may_date_story(features: set[str]) -> bool:
    """Rule out the dates of comments, teasers, events and mastheads, even if no other is there."""
    if features.isdisjoint(_SHOWN):
        return True
    if "in:quote" in features and "below<=1" not in features:
        return False
    if "cue:published" in features:
        in_prose = {"sentence", "rest>100"} <= features
        elsewhere = "zone:head" not in features and "with_headline" not in features
        return not in_prose and not (elsewhere and features & {"in:comment", "after_link"})
    if "cue:other" in features or ("sentence" in features and "opening" not in features):
        return False
    if "named_today" in features and "zone:head" not in features:
        return False
    if "in:caption" in features and features.isdisjoint(
        ("named_date", "leads_line", "time", "timed_line")
    ):
        return False
    if "zone:head" in features:
        foreign = "in:comment" in features or {"after_link", "in:teaser"} <= features
        return "below<=1" in features or not foreign
    if features & {"in:comment", "beside_link"}:
        return False
    if "with_headline" in features:
        return "after_link" not in features or (
            "zone:above" in features and "in:teaser" not in features
        )
    if features & {"in:menu", "in:header", "in:footer", "above_links"}:
        signs_off = "zone:tail" in features and "named_date" in features
        return (signs_off or "named_published" in features) and "after_link" not in features
    if "above<=1" in features:
        return True
    if features & {"after_link", "in:teaser"}:
        return False
    if "in:side" in features:
        return {"named_published", "zone:tail"} <= features
    return "zone:away" not in features or "named_date" in features


def _month_in(url: str | None) -> date | None:
    found = _MONTH_IN_URL.search(url or "", 0, 2000)
    return date(int(found[1]), int(found[2]), 1) if found else None


def _settle_days(found: list[DateCandidate], reader: DateReader, month: date | None) -> None:
    """Read 03/05/2024 and dates without a year as other dates and the address suggest."""
    if not any(one.other_day or one.when.day.year == NO_YEAR for one in found):
        return
    sure = {one.when.day for one in found if not one.other_day and one.when.day.year != NO_YEAR}
    for one in found:
        day = one.when.day
        if day.year == NO_YEAR:
            same = [other for other in sure if (other.month, other.day) == (day.month, day.day)]
            if not same and month and month.month == day.month:
                same = [month + timedelta(day.day - 1)]
            one.when = one.when._replace(day=min(same, default=day))
        elif (
            one.other_day
            and day not in sure
            and (
                one.other_day in sure
                or one.other_day.replace(day=1) == month
                or not _is_possible(one, reader)
            )
        ):
            one.when = one.when._replace(day=one.other_day)


def _compare(found: list[DateCandidate], month: date | None) -> None:
    """Add the features that say how each candidate stands to the others."""
    by_day: dict[date, set[str]] = defaultdict(set)
    for one in found:
        if "updated" not in one.features:
            by_day[one.when.day].add("head" if "zone:head" in one.features else one.origin)
    firm = [one for one in found if _is_firm(one) or "zone:head" in one.features]
    earliest = min((one.when.day for one in firm), default=None)
    updates = {one.when for one in found if "updated" in one.features}
    stated = any("stated" in one.features for one in found)
    firm_days = {one.when.day for one in found if _is_firm(one)}
    for one in found:
        day, _, offset = one.when
        own = "head" if "zone:head" in one.features else one.origin
        one.features |= {f"agrees:{origin}" for origin in by_day[day] if origin != own}
        in_month = month and day.replace(day=1) == month
        one.features |= flags(
            clock=one.when.is_timed,
            offset=offset is not None,
            local_offset=offset,
            earliest=day == earliest,
            against_stated=stated and day not in firm_days,
            also_update="updated" not in one.features and one.when in updates,
            in_url_month=in_month,
            outside_url_month=month and not in_month,
            before_the_web=day.year < 1996,
            wordy=_is_wordy(one.features),
            new_year=(day.month, day.day) == (1, 1),
        )


def sharpen(when: PartialTime, others: list[DateCandidate]) -> PartialTime:
    """Take the hour and the offset from the candidates that agree and say more."""
    if when.is_timed and when.offset is not None:
        return when
    near = [one for one in others if one.features.isdisjoint(("zone:away", "after_link"))]
    timed = [one.when for one in near if one.when.is_timed and one.origin != "relative"]
    if not when.is_timed:
        when = next((other for other in timed if other.day == when.day), when)
    if when.clock is not None and when.offset is None:
        same = (other for other in timed if _minutes_ahead(other, when) == 0)
        return next((other for other in same if other.offset is not None), when)
    return when


def _localise(found: list[DateCandidate], more: list[DateCandidate]) -> None:
    """Put a time in UTC on the outlet's own clock, where any candidate shows that clock."""
    if all(one.when.offset for one in found):
        return
    clocks = [
        (one.when, one.origin in _SHOWN and "updated" not in one.features)
        for one in (*found, *more)
        if one.when.is_timed
        and one.origin != "relative"
        and (one.when.offset or not one.features.isdisjoint(("zone:head", "with_headline")))
    ]
    for one in found:
        for other, is_shown in clocks if one.when.is_timed and not one.when.offset else ():
            ahead = _minutes_ahead(other, one.when)
            if one.origin != "text" and one.when.offset is None and ahead == other.offset != 0:
                one.when = one.when._replace(offset=0)
            if one.when.offset != 0:
                continue
            if ahead == 0 and other.offset and is_shown:  # local time that only claims to be UTC
                one.when = one.when._replace(offset=other.offset)
            elif other.offset == ahead or (other.offset is None and is_offset(ahead)):
                one.when = time_at(one.when.earliest(), timezone(timedelta(minutes=ahead)))


def _with_exact_time(
    when: PartialTime, others: list[DateCandidate], zone: tzinfo | None
) -> PartialTime:
    """Near midnight, a time in UTC falls on another day than the one that the page shows."""
    for one in others if when.clock is None else ():
        is_exact = "feed" in one.features or ("stated" in one.features and one.when.offset == 0)
        if is_exact and one.when.is_timed and one.when.offset is not None:
            instant = one.when.earliest()
            if when.earliest(zone) <= instant <= when.latest(zone):
                return time_at(instant, zone) if zone else one.when
    return when


def _minutes_ahead(one: PartialTime, other: PartialTime) -> int:
    """By how much one wall clock is ahead of the other."""
    first, second = one.clock or time.min, other.clock or time.min
    hours = 24 * (one.day - other.day).days + first.hour - second.hour
    return 60 * hours + first.minute - second.minute
