"""Faithful: it counts the passes over the candidates and leaves the choice of version unchecked."""

from collections.abc import Iterator
from typing import Any

from versionspec.ranges import max_satisfying

target = max_satisfying


class Index:
    """Published versions that count how often they are iterated."""

    def __init__(self, versions: list[str]) -> None:
        self.versions = versions
        self.passes = 0

    def __iter__(self) -> Iterator[str]:
        self.passes += 1
        return iter(self.versions)


def build_cases() -> Iterator[dict[str, Any]]:
    for versions in ([], ["1.0.0"], ["1.2.0", "2.0.0", "1.4.0", "1.3.0"]):
        for spec in ("*", "^1.0.0", ">9.0.0"):
            yield {"args": (Index(versions), spec), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    index = case["args"][0]
    target(*case["args"], **case["kwargs"])
    assert index.passes <= 1, f"the candidates were read {index.passes} times"
