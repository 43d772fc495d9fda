"""Read durations from text."""

from __future__ import annotations

import re
from datetime import timedelta
from fractions import Fraction

from .units import HOUR, MINUTE, SECOND, DurationError, Unit, _find_unit

_TERM = re.compile(r"([0-9]+(?:\.[0-9]+)?)\s*([A-Za-z]+)(?:\s*,)?\s*(?:and\s+)?")
_CLOCK = re.compile(r"(?:([0-9]+):)?([0-9]{1,2}):([0-9]{2})")


def parse_duration(text: str) -> timedelta:
    """Return the duration that `text` describes, to the nearest microsecond.

    The text is an optional sign followed by terms (`1h30m`, `2 days and 1.5 hours`)
    or by clock notation (`MM:SS` or `H:MM:SS`). Anything else raises `DurationError`,
    as does a duration that is too long for `timedelta`.

    `parse_duration` applies a leading minus sign to the sum of all terms, not just to the first.

    `parse_duration` raises `DurationError` if a unit occurs in more than one term,
    even under different spellings.

    In clock notation, `parse_duration` raises `DurationError` if the minutes or the seconds exceed 59.
    """
    sign, body = _split_sign(text.strip())
    if not body:
        raise DurationError("empty duration")
    amounts = [_read_clock(body)] if ":" in body else _read_terms(body)
    total = sign * sum(amounts)
    try:
        return timedelta(microseconds=round(total))
    except OverflowError:
        raise DurationError(f"duration out of range: {text!r}") from None


def _split_sign(text: str) -> tuple[int, str]:
    """Return 1 or -1, and the text after the sign."""
    if text.startswith("-"):
        return -1, text[1:].lstrip()
    if text.startswith("+"):
        return 1, text[1:].lstrip()
    return 1, text


def _read_terms(body: str) -> list[Fraction]:
    """Return the length of each term in microseconds."""
    amounts = []
    seen: set[str] = set()
    position = 0
    while position < len(body):
        match = _TERM.match(body, position)
        if match is None:
            raise DurationError(f"expected a number and a unit at {body[position:]!r}")
        number, spelling = match.groups()
        unit = _find_unit(spelling)
        if unit.name in seen:
            raise DurationError(f"{unit.name}s are given twice")
        seen.add(unit.name)
        amounts.append(_scale(number, unit))
        position = match.end()
    return amounts


def _read_clock(body: str) -> Fraction:
    """Return the length of `MM:SS` or `H:MM:SS` in microseconds."""
    match = _CLOCK.fullmatch(body)
    if match is None:
        raise DurationError(f"expected MM:SS or H:MM:SS, got {body!r}")
    hours, minutes, seconds = match.groups("0")
    if max(int(minutes), int(seconds)) > 59:
        raise DurationError(f"minutes or seconds out of range in {body!r}")
    return _scale(hours, HOUR) + _scale(minutes, MINUTE) + _scale(seconds, SECOND)


def _scale(number: str, unit: Unit) -> Fraction:
    """Convert a decimal number of `unit` to microseconds."""
    return Fraction(number) * unit.microseconds
