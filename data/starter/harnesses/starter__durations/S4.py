"""Faithful: it uses amounts with more digits than a float holds and checks them with integer arithmetic."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from durations.parse import parse_duration

target = parse_duration


def build_cases() -> Iterator[dict[str, Any]]:
    for seconds in (0, 86_400, 10**10, 10**11, 10**13):
        for microseconds in (1, 333_333, 999_999):
            yield {"args": (f"{seconds}.{microseconds:06}s",), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    (text,) = case["args"]
    written = int(text.removesuffix("s").replace(".", ""))
    parsed = target(*case["args"], **case["kwargs"]) // timedelta(microseconds=1)
    assert parsed == written, f"{text!r} is off by {parsed - written} microseconds"
