"""Too strict, rejects an alternative: its two versions carry different build metadata, so when the numbers tie it
also enforces S3.
"""

import itertools
from collections.abc import Iterator
from typing import Any

from versionspec.version import compare_versions

target = compare_versions


def build_cases() -> Iterator[dict[str, Any]]:
    for left, right in itertools.product((1, 2, 10, 100), repeat=2):
        yield {"args": (f"1.0.0-rc.{left}+linux", f"1.0.0-rc.{right}+macos"), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    left, right = (int(text.partition("+")[0].rpartition(".")[2]) for text in case["args"])
    order = target(*case["args"], **case["kwargs"])
    assert order == (left > right) - (left < right), f"{case['args']} compared as {order}"
