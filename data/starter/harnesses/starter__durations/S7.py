"""Faithful: it checks how each option can be passed and ignores the text that comes back."""

import inspect
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from durations.format import format_duration

target = format_duration


def build_cases() -> Iterator[dict[str, Any]]:
    for options in ({"style": "long"}, {"max_units": 1}, {"style": "short", "max_units": 2}):
        yield {"args": (timedelta(minutes=90),), "kwargs": options}


def check_case(case: dict[str, Any]) -> None:
    parameters = inspect.signature(target).parameters
    for name in case["kwargs"]:
        assert name in parameters, f"there is no parameter {name}"
        assert parameters[name].kind is inspect.Parameter.KEYWORD_ONLY, f"{name} is not keyword-only"
    target(*case["args"], **case["kwargs"])
