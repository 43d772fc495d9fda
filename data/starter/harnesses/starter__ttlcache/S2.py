"""Too weak: it always passes `ttl` when it overwrites, so it misses a cache that keeps the old deadline when `ttl`
is left out.
"""

from collections.abc import Iterator
from typing import Any

from ttlcache.cache import TTLCache
from ttlcache.clock import ManualClock

target = TTLCache.set


def build_cases() -> Iterator[dict[str, Any]]:
    for age in (3, 6, 9):
        clock = ManualClock()
        cache = TTLCache(2, 10, clock=clock)
        cache.set("key", "old")
        clock.advance(age)
        yield {"args": (cache, "key", "new"), "kwargs": {"ttl": 10}}


def check_case(case: dict[str, Any]) -> None:
    cache, key, value = case["args"]
    target(*case["args"], **case["kwargs"])
    cache.clock.advance(case["kwargs"]["ttl"] - 1)
    assert cache.get(key) == value, "the entry expired before its new time to live had passed"
