"""Filters as users give them, to a command or to the library."""

from collections.abc import Callable, Iterable
from datetime import date, timedelta

from newscrawl.errors import UsageError
from newscrawl.store.protocol import Selection
from newscrawl.store.query import compile_queries
from newscrawl.store.values import storable
from newscrawl.times import parse_since, parse_until

Names = str | Iterable[str] | None
Moment = str | date | timedelta | None


def selection_of(
    site: Names,
    since: Moment,
    until: Moment,
    language: Names,
    words: Names,
    after: int | None,
    now: float,
) -> Selection:
    queries = _names(words)
    compile_queries(queries)  # a bad one should fail here, not at the first article
    return Selection(
        sites=_names(site),
        since=_time(since, now, parse_since),
        until=_time(until, now, parse_until),
        languages=tuple(tag for name in _names(language) for tag in name.replace(",", " ").split()),
        words=queries,
        after=None if after is None else int(after),  # a DataFrame gives NumPy's integers
    )


def _names(given: Names) -> tuple[str, ...]:
    if given is None:
        return ()
    return tuple(storable(name) for name in ([given] if isinstance(given, str) else given))


def _time(given: Moment, now: float, parse: Callable[[str, float], float | None]) -> float | None:
    if given is None:
        return None
    if isinstance(given, timedelta):
        return now - given.total_seconds()
    if not isinstance(given, str | date):
        raise UsageError(f"{given!r} is not a time: give an age such as '2d', a date or a datetime")
    return parse(given if isinstance(given, str) else given.isoformat(), now)
