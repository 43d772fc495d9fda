"""Too weak: every range has a single clause, so it misses a matcher that lets one clause admit pre-releases for
another.
"""

from collections.abc import Iterator
from typing import Any

from versionspec.ranges import satisfies

target = satisfies


def build_cases() -> Iterator[dict[str, Any]]:
    for spec in ("*", ">=1.0.0", "<=1.5.0", "^1.0.0", ">=1.4.0-beta"):
        yield {"args": ("1.5.0-rc.1", spec), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    version, spec = case["args"]
    assert not target(*case["args"], **case["kwargs"]), f"{spec} accepted {version}"
