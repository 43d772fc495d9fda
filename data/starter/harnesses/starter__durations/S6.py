"""Too strict, rejects gold: it demands exactly `max_units` units, though the specification allows fewer when the
duration has no more.
"""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from durations.format import format_duration

target = format_duration


def build_cases() -> Iterator[dict[str, Any]]:
    for seconds in (3725, 3605, 3600):
        yield {"args": (timedelta(seconds=seconds),), "kwargs": {"max_units": 2}}


def check_case(case: dict[str, Any]) -> None:
    text = target(*case["args"], **case["kwargs"])
    limit = case["kwargs"]["max_units"]
    assert len(text.split()) == limit, f"{text!r} should show {limit} units"
