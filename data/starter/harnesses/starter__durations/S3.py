"""Faithful: it tries the first value past the limit in each field, and asks for nothing but the error."""

from collections.abc import Iterator
from typing import Any

from durations.parse import parse_duration
from durations.units import DurationError

target = parse_duration


def build_cases() -> Iterator[dict[str, Any]]:
    for value in (60, 61, 99):
        for layout in ("00:{}", "{}:00", "1:00:{}", "1:{}:00"):
            yield {"args": (layout.format(value),), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    try:
        result = target(*case["args"], **case["kwargs"])
    except DurationError:
        return
    raise AssertionError(f"{case['args'][0]!r} has a field above 59 but was read as {result}")
