"""The units of time that the parser and the formatter share."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta


class DurationError(ValueError):
    """The text does not describe a duration."""


@dataclass(frozen=True)
class Unit:
    """A unit of time with a fixed length."""

    symbol: str
    name: str
    microseconds: int
    aliases: tuple[str, ...] = ()

    def times(self, count: int) -> timedelta:
        """Return the duration of `count` of this unit."""
        return timedelta(microseconds=count * self.microseconds)


MICROSECOND = Unit("us", "microsecond", 1, ("usec",))
MILLISECOND = Unit("ms", "millisecond", 1000, ("msec",))
SECOND = Unit("s", "second", 1000 * MILLISECOND.microseconds, ("sec", "secs"))
MINUTE = Unit("m", "minute", 60 * SECOND.microseconds, ("min", "mins"))
HOUR = Unit("h", "hour", 60 * MINUTE.microseconds, ("hr", "hrs"))
DAY = Unit("d", "day", 24 * HOUR.microseconds)
WEEK = Unit("w", "week", 7 * DAY.microseconds, ("wk", "wks"))

#: Every unit, largest first.
UNITS = (WEEK, DAY, HOUR, MINUTE, SECOND, MILLISECOND, MICROSECOND)


def truncate(duration: timedelta, unit: Unit) -> timedelta:
    """Round `duration` towards zero to a whole number of `unit`."""
    whole = unit.times(abs(duration) // unit.times(1))
    return -whole if duration < timedelta(0) else whole


def _find_unit(spelling: str) -> Unit:
    """Look a unit up by symbol, alias or name (singular or plural), ignoring case."""
    wanted = spelling.lower()
    for unit in UNITS:
        if wanted in (unit.symbol, unit.name, unit.name + "s", *unit.aliases):
            return unit
    raise DurationError(f"unknown unit {spelling!r}")
