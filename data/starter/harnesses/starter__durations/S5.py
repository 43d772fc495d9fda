"""Too strict, rejects an alternative: besides the plurals it checks how many units `max_units` keeps, which is the
business of S6.
"""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from durations.format import format_duration

target = format_duration


def build_cases() -> Iterator[dict[str, Any]]:
    for seconds in (0, 1, 2, 61, 7205):
        yield {"args": (timedelta(seconds=seconds),), "kwargs": {"style": "long", "max_units": 2}}


def check_case(case: dict[str, Any]) -> None:
    text = target(*case["args"], **case["kwargs"])
    terms = re.findall(r"(\d+) ([a-z]+)", text)
    for count, name in terms:
        assert name.endswith("s") == (count != "1"), f"wrong number in {text!r}"

    minutes, seconds = divmod(case["args"][0].seconds, 60)
    if minutes and seconds:
        assert len(terms) == 2, f"{text!r} should show two units"
