"""The time at which the page says that its story was last changed."""

from datetime import tzinfo

from newscrawl.dates.partial import PartialTime
from newscrawl.extraction.fields.date_candidates import DateCandidate
from newscrawl.extraction.fields.published import sharpen

_ORIGINS = ("json-ld", "meta", "time", "text")  # the most trusted first; "an hour ago" is none
_ELSEWHERE = frozenset({"zone:away", "after_link", "ld:later", "meta:many", "yearless"})


def choose_modified(
    candidates: list[DateCandidate], published: str | None, zone: tzinfo | None
) -> str | None:
    """A day before that of publication is a template's or a draft's, and says nothing."""
    first = PartialTime.from_iso(published).day if published else None
    updates = [
        one
        for origin in _ORIGINS
        for one in candidates
        if one.origin == origin
        and "updated" in one.features
        and _ELSEWHERE.isdisjoint(one.features)
        and (first is None or one.when.latest() >= PartialTime(first).earliest())
    ]
    return sharpen(updates[0].when, updates).placed_in(zone).iso() if updates else None
