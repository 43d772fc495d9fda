"""Faithful: it varies the build metadata of releases and pre-releases while everything else stays the same."""

import itertools
from collections.abc import Iterator
from typing import Any

from versionspec.version import compare_versions

target = compare_versions


def build_cases() -> Iterator[dict[str, Any]]:
    for version in ("0.1.0", "1.2.3", "2.0.0-rc.1"):
        for left, right in itertools.permutations(("", "+1", "+linux.007"), 2):
            yield {"args": (version + left, version + right), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    order = target(*case["args"], **case["kwargs"])
    assert order == 0, f"{case['args']} compared as {order}"
