"""Durations and dates as users type them. A date without an offset is in UTC."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime

from newscrawl.errors import UsageError

DAY = 86400
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": DAY, "w": 7 * DAY, "y": 365 * DAY}
_NUMBER = re.compile(r"\d{1,9}(?:\.\d+)?")
_TERM = re.compile(rf"({_NUMBER.pattern}) ?([smhdwy])")


def iso(instant: float) -> str:
    return datetime.fromtimestamp(instant, UTC).isoformat(timespec="seconds")


def parse_duration(text: str) -> float:
    """Seconds in `90`, `45s`, `6h` or `1h30m`."""
    seconds = _duration(f"{text}s" if _NUMBER.fullmatch(text.strip()) else text)
    if seconds is None:
        raise UsageError(f"{text!r} is not a duration such as 90s, 30m, 1h30m or 2d")
    return seconds


def parse_interval(text: str) -> float:
    """A bare number could mean minutes as well as seconds."""
    if (seconds := _duration(text)) is None or seconds < 1:
        raise UsageError(f"{text!r} is not an interval such as 15m or 1h, of at least a second")
    return seconds


def parse_ages(texts: Iterable[str]) -> tuple[float, ...]:
    return tuple(sorted(map(parse_duration, texts)))


def parse_since(text: str, now: float) -> float | None:
    """The start of a period: `2d` ago, a date or a time. None for `all`."""
    if text.strip().lower() == "all":
        return None
    if (seconds := _duration(text)) is not None:
        return now - seconds
    try:
        instant = datetime.fromisoformat(text.strip())
    except ValueError:
        raise UsageError(
            f"{text!r} is not a time: give an age such as 2d or 6h, a date as YYYY-MM-DD, or all"
        ) from None
    return (instant if instant.tzinfo else instant.replace(tzinfo=UTC)).timestamp()


def parse_until(text: str, now: float) -> float | None:
    """The end of a period. A date alone includes the whole of that day."""
    start = parse_since(text, now)
    try:
        date.fromisoformat(text.strip())
    except ValueError:
        return start
    return None if start is None else start + DAY - 0.001


def _duration(text: str) -> float | None:
    text = text.strip().lower()
    if not text or _TERM.sub("", text).strip():
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in _TERM.findall(text))
