"""Write durations as text."""

from __future__ import annotations

from datetime import timedelta

from .units import SECOND, UNITS, Unit


def format_duration(duration: timedelta, *, style: str = "short", max_units: int | None = None) -> str:
    """Describe `duration`, largest unit first, leaving out units whose count is zero.

    The style is `short` (`1h 30m`) or `long` (`1 hour and 30 minutes`). A negative duration
    starts with a minus sign, and an empty one is written as zero seconds. An unknown style,
    or a `max_units` below one, raises `ValueError`.

    In the long style, `format_duration` puts a unit's name in the plural for every count other than one.

    Given `max_units`, `format_duration` keeps that many of the largest units whose count is not zero,
    or all of them if there are fewer. The remainder is dropped without rounding.
    """
    if style not in ("short", "long"):
        raise ValueError(f"unknown style {style!r}")
    if max_units is not None and max_units < 1:
        raise ValueError("max_units must be at least 1")
    parts = _split(abs(duration), max_units) or [(0, SECOND)]
    if style == "short":
        text = " ".join(f"{count}{unit.symbol}" for count, unit in parts)
    else:
        text = _join([_spell(count, unit) for count, unit in parts])
    return "-" + text if duration < timedelta(0) else text


def _split(duration: timedelta, max_units: int | None) -> list[tuple[int, Unit]]:
    """Break a non-negative duration into non-zero counts, largest unit first."""
    rest = duration // timedelta(microseconds=1)
    parts = []
    for unit in UNITS:
        count, rest = divmod(rest, unit.microseconds)
        if count:
            parts.append((count, unit))
        if len(parts) == max_units:
            break
    return parts


def _spell(count: int, unit: Unit) -> str:
    """Write a count with its unit's full name."""
    if count == 1:
        return f"{count} {unit.name}"
    return f"{count} {unit.name}s"


def _join(phrases: list[str]) -> str:
    """Join phrases with commas and a final "and"."""
    if len(phrases) == 1:
        return phrases[0]
    return ", ".join(phrases[:-1]) + " and " + phrases[-1]
