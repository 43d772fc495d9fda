"""Faithful: it moves the leftmost non-zero number both ways in each of the three positions, including 0.0.x."""

from collections.abc import Iterator
from typing import Any

from versionspec.ranges import satisfies

target = satisfies


def build_cases() -> Iterator[dict[str, Any]]:
    for layout in ("{}.2.3", "0.{}.3", "0.0.{}"):
        for changed in (3, 5, 40):
            yield {"args": (layout.format(changed), "^" + layout.format(4)), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    version, spec = case["args"]
    assert not target(*case["args"], **case["kwargs"]), f"{spec} accepted {version}"
