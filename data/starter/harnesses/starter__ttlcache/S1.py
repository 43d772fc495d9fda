"""Faithful: it looks an entry up exactly at its deadline as well as after it."""

from collections.abc import Iterator
from typing import Any

from ttlcache.cache import TTLCache
from ttlcache.clock import ManualClock

target = TTLCache.get


def build_cases() -> Iterator[dict[str, Any]]:
    for ttl in (0.5, 10, 3600):
        for overdue in (0, 0.25, 100):
            clock = ManualClock()
            cache = TTLCache(2, ttl, clock=clock)
            cache.set("key", "stored")
            clock.advance(ttl + overdue)
            yield {"args": (cache, "key"), "kwargs": {"default": object()}}


def check_case(case: dict[str, Any]) -> None:
    cache = case["args"][0]
    value = target(*case["args"], **case["kwargs"])
    assert value is case["kwargs"]["default"], f"still live at age {cache.clock()} with ttl {cache.ttl}"
