"""A host's /.well-known/tdmrep.json, in which it reserves paths against text and data mining.

Few hosts have one, so the answer is kept in the pool, and asked for again only rarely.
"""

import msgspec

from newscrawl.fetch.robots import covers
from newscrawl.pool.schema import HostRecord
from newscrawl.records import Outcome, Reason

PATH = "/.well-known/tdmrep.json"

_DAY = 86_400
_DAYS_IF_PRESENT = 7
_DAYS_IF_ABSENT = 30
_FIRST_WAIT = 0.75  # days, so that the next night's harvest asks again; it doubles
_MOST_RULES = 1000


def note_answer(host: HostRecord, outcome: Outcome, now: float) -> None:
    """Anything but a list of rules, such as the site's own error page, reserves nothing."""
    host.tdm_rules = _rules(outcome.robots) if outcome.reason is Reason.READ else []
    host.tdm_failures = 0
    host.tdm_due = now + _DAY * (_DAYS_IF_PRESENT if host.tdm_rules else _DAYS_IF_ABSENT)


def note_failure(host: HostRecord, now: float) -> None:
    """What the file last said still holds."""
    days = min(_FIRST_WAIT * 2**host.tdm_failures, _DAYS_IF_ABSENT)
    host.tdm_failures += days < _DAYS_IF_ABSENT
    host.tdm_due = now + _DAY * days


def reserves(host: HostRecord, url: str) -> bool:
    """The first rule that matches decides."""
    return next((reserved for path, reserved in host.tdm_rules if covers(path, url)), False)


def _rules(text: str) -> list[tuple[str, bool]]:
    try:
        data = msgspec.json.decode(text.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return []
    return [
        (rule["location"], rule["tdm-reservation"] in (1, "1"))
        for rule in (data[:_MOST_RULES] if isinstance(data, list) else [data])
        if isinstance(rule, dict)
        and isinstance(rule.get("location"), str)
        and rule.get("tdm-reservation") in (0, 1, "0", "1")
    ]
