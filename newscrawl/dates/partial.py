"""A point in time that is known only as far as a page states it."""

from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

FIRST_YEAR, LAST_YEAR = 1900, 2099
_LAST_ZONE = timezone(timedelta(hours=-12))
_FIRST_ZONE = timezone(timedelta(hours=14))


class PartialTime(NamedTuple):
    day: date
    clock: time | None = None
    offset: int | None = None  # minutes east of UTC; only with a clock

    @classmethod
    def of(cls, value: datetime) -> Self:
        offset = value.utcoffset()
        minutes = None if offset is None else int(offset.total_seconds() / 60)
        return cls(value.date(), time(value.hour, value.minute, value.second), minutes)

    @classmethod
    def from_iso(cls, text: str) -> Self:
        """Raises ValueError if the text is not ISO 8601."""
        value = datetime.fromisoformat(text)
        return cls.of(value) if len(text) > len("YYYY-MM-DD") else cls(value.date())

    @property
    def is_timed(self) -> bool:
        """Midnight is what programs write when they know only the day."""
        return self.clock is not None and self.clock != time.min

    def iso(self) -> str:
        if self.clock is None:
            return self.day.isoformat()
        return datetime.combine(self.day, self.clock, self._zone(None)).isoformat()

    def placed_in(self, zone: tzinfo | None) -> Self:
        """The same wall clock, with the zone's offset if it had none."""
        if zone is None or self.clock is None or self.offset is not None:
            return self
        return self.of(datetime.combine(self.day, self.clock, zone))

    def earliest(self, zone: tzinfo | None = None) -> float:
        """The first Unix time that this can mean."""
        clock = self.clock or time.min
        return datetime.combine(self.day, clock, self._zone(zone or _FIRST_ZONE)).timestamp()

    def latest(self, zone: tzinfo | None = None) -> float:
        """The last Unix time that this can mean: in `zone`, or else anywhere on earth."""
        clock = self.clock or time(23, 59, 59)
        return datetime.combine(self.day, clock, self._zone(zone or _LAST_ZONE)).timestamp()

    def _zone(self, otherwise: tzinfo | None) -> tzinfo | None:
        return otherwise if self.offset is None else timezone(timedelta(minutes=self.offset))


def period(published: str | None) -> tuple[float, float] | None:
    """The first and the last instant that a publication time can mean."""
    if not published:
        return None
    try:
        when = PartialTime.from_iso(published)
    except ValueError:
        return None
    return when.earliest(UTC), when.latest(UTC)


def time_at(instant: float, zone: tzinfo | None = None) -> PartialTime:
    return PartialTime.of(datetime.fromtimestamp(instant, zone or UTC))


@lru_cache(maxsize=256)
def zone_named(name: str | None) -> tzinfo | None:
    """The zone of an IANA name; None for no name or an unknown one."""
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        return None
