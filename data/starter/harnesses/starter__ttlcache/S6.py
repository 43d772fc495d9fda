"""Faithful: it counts the stored entries around hits and misses while other keys hold expired ones."""

from collections.abc import Iterator
from typing import Any

from ttlcache.cache import TTLCache
from ttlcache.clock import ManualClock

target = TTLCache.get


def build_cases() -> Iterator[dict[str, Any]]:
    for key in ("live", "stale", "absent"):
        clock = ManualClock()
        cache = TTLCache(8, 10, clock=clock)
        cache.set("live", 1, ttl=100)
        for stored in ("stale", "other", "another"):
            cache.set(stored, 2)
        clock.advance(20)
        yield {"args": (cache, key), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    cache, key = case["args"]
    before = len(cache)
    target(*case["args"], **case["kwargs"])
    removed = before - len(cache)
    assert removed <= 1, f"looking up {key!r} removed {removed} entries"
