"""Too weak: it repeats each unit under the same spelling only, so it misses a parser that accepts `1h 2 hours`."""

from collections.abc import Iterator
from typing import Any

from durations.parse import parse_duration
from durations.units import DurationError

target = parse_duration


def build_cases() -> Iterator[dict[str, Any]]:
    for text in ("1h 2h", "5m 10s 5m", "1 day and 1 day"):
        yield {"args": (text,), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    try:
        result = target(*case["args"], **case["kwargs"])
    except DurationError:
        return
    raise AssertionError(f"{case['args'][0]!r} repeats a unit but was read as {result}")
