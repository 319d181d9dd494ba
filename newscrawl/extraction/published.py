"""The time of first publication, weighed from all the witnesses of it."""

import re
from collections import defaultdict
from datetime import date, time, timedelta, timezone, tzinfo
from typing import NamedTuple

from newscrawl.extraction import cues, witnesses
from newscrawl.extraction.dates import NO_YEAR
from newscrawl.extraction.moments import Moment, moment_at
from newscrawl.extraction.ranking import flags, ranked
from newscrawl.extraction.structured import Structured
from newscrawl.extraction.surroundings import Surroundings
from newscrawl.extraction.witnesses import Reader, Witness

_DAY = 86400
_FIRST_YEAR = 1971  # earlier ones are the zero of some system's clock
_MONTH_IN_URL = re.compile(r"/((?:19|20)\d\d)[/-]?(0[1-9]|1[0-2])(?:/|-\d\d/)")
_SHOWN = ("text", "time", "relative")


class Published(NamedTuple):
    iso: str | None = None
    origin: str | None = None


def date_candidates(
    around: Surroundings, data: Structured, reader: Reader, url: str | None, hint: str | None
) -> list[Witness]:
    found = [*witnesses.in_json_ld(data, reader), *witnesses.in_metas(data, reader)]
    found = [one for one in found if _is_possible(one, reader)]
    stated = any("stated" in one.features for one in found)
    found += witnesses.in_elements(around, reader, everywhere=not stated)
    found += witnesses.in_text(around, reader, everywhere=not stated)
    found += reader.witness(hint, "feed", "feed")
    if url and (day := cues.day_in_url(url)):
        found.append(Witness(Moment(day), "url", {"url"}))
    if not stated and not any("zone:head" in one.features for one in found):
        found += witnesses.in_scripts(around, reader)

    _settle_days(found, reader)
    found = [one for one in found if _is_possible(one, reader) and _may_date_story(one.features)]
    _compare(found, url or "")
    return found


def choose_published(candidates: list[Witness], zone: tzinfo | None) -> Published:
    order = ranked("published", candidates)
    first = [one for one in order if "updated" not in one.features]
    if not order:
        return Published()
    best = order[0]
    if "updated" in best.features:
        earlier = (one for one in first if one.moment.day <= best.moment.day and _is_firm(one))
        best = next(earlier, best)
    moment = _sharpen(best.moment, first)
    origin = "updated" if "updated" in best.features else best.origin
    return Published(moment.placed_in(zone).iso(), origin)


def _is_firm(witness: Witness) -> bool:
    return bool({"stated", "cue:published", "url", "feed"} & witness.features)


def _is_possible(witness: Witness, reader: Reader) -> bool:
    if witness.moment.day.year < _FIRST_YEAR:
        return False
    return reader.fetched is None or witness.moment.earliest() <= reader.fetched + _DAY


def _may_date_story(features: set[str]) -> bool:
    """Rule out the dates of comments, teasers, events and mastheads, even if no other is there."""
    if features.isdisjoint(_SHOWN):
        return True
    if features & {"in:comment", "cue:other", "named_today"} and "cue:published" not in features:
        return (
            "cue:other" not in features
            and "named_published" in features
            and "zone:head" in features
        )
    if features & {"cue:published", "updated"}:
        return "sentence" not in features or "rest>100" not in features
    if "sentence" in features:
        return False
    if "zone:head" in features or "with_headline" in features:
        return not ("after_link" in features and "in:teaser" in features)
    if features & {"after_link", "in:teaser", "in:menu"}:
        return False
    if "zone:away" in features:
        return "named_date" in features and features.isdisjoint(("in:side", "in:footer"))
    return True


def _settle_days(found: list[Witness], reader: Reader) -> None:
    """Read 03/05/2024 and dates without a year as the page's other dates suggest."""
    sure = {one.moment.day for one in found if not one.other_day and one.moment.day.year != NO_YEAR}
    for one in found:
        day = one.moment.day
        if day.year == NO_YEAR:
            same = (
                other for other in sorted(sure) if (other.month, other.day) == (day.month, day.day)
            )
            one.moment = one.moment._replace(day=next(same, day))
        elif one.other_day and day not in sure:
            if one.other_day in sure or not _is_possible(one, reader):
                one.moment = one.moment._replace(day=one.other_day)


def _compare(found: list[Witness], url: str) -> None:
    """Add the features that say how each witness stands to the others."""
    by_day: dict[date, set[str]] = defaultdict(set)
    for one in found:
        if "updated" not in one.features:
            by_day[one.moment.day].add("head" if "zone:head" in one.features else one.origin)
    firm = [one for one in found if _is_firm(one) or "zone:head" in one.features]
    earliest = min((one.moment.day for one in firm), default=None)
    updates = {one.moment for one in found if "updated" in one.features}
    month = _MONTH_IN_URL.search(url, 0, 2000)
    for one in found:
        day, clock, offset = one.moment
        own = "head" if "zone:head" in one.features else one.origin
        one.features |= {f"agrees:{origin}" for origin in by_day[day] if origin != own}
        in_month = month and (day.year, day.month) == (int(month[1]), int(month[2]))
        one.features |= flags(
            clock=clock not in (None, time.min),
            offset=offset is not None,
            local_offset=offset,
            earliest=day == earliest,
            also_update="updated" not in one.features and one.moment in updates,
            in_url_month=in_month,
            outside_url_month=month and not in_month,
            before_the_web=day.year < 1996,
            new_year=(day.month, day.day) == (1, 1),
        )


def _sharpen(moment: Moment, others: list[Witness]) -> Moment:
    """Take the hour and the offset from the witnesses that agree and say more."""
    near = [one for one in others if one.features.isdisjoint(("zone:away", "after_link"))]
    if moment.clock in (None, time.min):
        timed = (one.moment for one in near if "clock" in one.features and one.origin != "relative")
        moment = next((other for other in timed if other.day == moment.day), moment)
    if moment.clock is None:
        return moment
    minute = moment.clock.replace(second=0)
    for one in near:
        other = one.moment
        if other.clock is None or other.offset is None:
            continue
        if moment.offset is None and (other.day, other.clock.replace(second=0)) == (
            moment.day,
            minute,
        ):
            return other
        # The same instant on the outlet's own clock may fall on another day than in UTC.
        if moment.offset == 0 and other.offset and abs(other.earliest() - moment.earliest()) < 60:
            return moment_at(moment.earliest(), timezone(timedelta(minutes=other.offset)))
    return moment
