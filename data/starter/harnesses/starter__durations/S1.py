"""Faithful: it compares negative text with the same text unsigned, so only the reach of the sign matters."""

from collections.abc import Iterator
from typing import Any

from durations.parse import parse_duration

target = parse_duration


def build_cases() -> Iterator[dict[str, Any]]:
    for body in ("45s", "1h30m", "2 days, 3 hours and 5 seconds", "1.5h 10s", "1:02:03"):
        yield {"args": ("-" + body,), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    (text,) = case["args"]
    negative = target(*case["args"], **case["kwargs"])
    positive = target(text[1:])
    assert negative == -positive, f"{text!r} gave {negative}, which is not minus {positive}"
