"""Broken: it imports `FakeClock`, but the class is called `ManualClock`, so no case ever runs."""

from collections.abc import Iterator
from typing import Any

from ttlcache.cache import TTLCache
from ttlcache.clock import FakeClock

target = TTLCache.set


def build_cases() -> Iterator[dict[str, Any]]:
    clock = FakeClock()
    cache = TTLCache(2, 100, clock=clock)
    cache.set("lasting", 1)
    cache.set("brief", 2, ttl=5)
    clock.advance(20)
    yield {"args": (cache, "new", 3), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    cache = case["args"][0]
    live = set(cache.keys())
    target(*case["args"], **case["kwargs"])
    assert live <= set(cache.keys()), "a live entry was evicted while an expired one was stored"
