"""Faithful: it puts the leading zero in every position of the pre-release, not only the first."""

from collections.abc import Iterator
from typing import Any

from versionspec.model import InvalidVersion
from versionspec.version import parse_version

target = parse_version


def build_cases() -> Iterator[dict[str, Any]]:
    for number in ("00", "01", "007"):
        for layout in ("{}", "{}.rc", "rc.{}", "rc.1.{}+linux"):
            yield {"args": ("1.2.3-" + layout.format(number),), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    try:
        result = target(*case["args"], **case["kwargs"])
    except InvalidVersion:
        return
    raise AssertionError(f"{case['args'][0]!r} has a leading zero but was read as {result}")
