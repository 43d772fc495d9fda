"""Too weak: it tries several false results but never None, so it misses a decorator that takes None for a cache
miss.
"""

from collections.abc import Iterator
from typing import Any

from ttlcache.cache import TTLCache
from ttlcache.clock import ManualClock
from ttlcache.memo import memoize

target = memoize


def build_cases() -> Iterator[dict[str, Any]]:
    for ttl in (None, 60):
        yield {"args": (TTLCache(8, ttl, clock=ManualClock()),), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    runs: list[object] = []

    @target(*case["args"], **case["kwargs"])
    def echo(value: object) -> object:
        runs.append(value)
        return value

    for value in (42, "text", 0, "", ()):
        echo(value)
        echo(value)
        assert runs.count(value) == 1, f"the function ran again for {value!r}"
