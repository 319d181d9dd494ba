"""The time at which the page says that its story was last changed."""

from datetime import date, timedelta, tzinfo

from newscrawl.extraction.fields.date_candidates import DateCandidate
from newscrawl.extraction.fields.published import sharpen

_ORIGINS = ("json-ld", "meta", "time", "text")  # the most trusted first; "an hour ago" is none
_ELSEWHERE = frozenset({"zone:away", "after_link", "ld:later", "meta:many", "yearless"})


def choose_modified(
    candidates: list[DateCandidate], published: str | None, zone: tzinfo | None
) -> str | None:
    """A day before that of publication is a template's or a draft's, and says nothing."""
    updates = [
        one
        for one in candidates
        if "updated" in one.features
        and one.origin in _ORIGINS
        and _ELSEWHERE.isdisjoint(one.features)
    ]
    if updates and published:
        eve = date.fromisoformat(published[:10]) - timedelta(1)  # it may be told in another zone
        updates = [one for one in updates if one.when.day >= eve]
    updates.sort(key=lambda one: _ORIGINS.index(one.origin))
    return sharpen(updates[0].when, updates).placed_in(zone).iso() if updates else None
