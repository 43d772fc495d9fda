"""Faithful: it overfills the cache after a membership test and watches which entry leaves each time."""

from collections.abc import Iterator
from typing import Any

from ttlcache.cache import TTLCache
from ttlcache.clock import ManualClock

target = TTLCache.__contains__


def build_cases() -> Iterator[dict[str, Any]]:
    for key in ("a", "b", "c", "absent"):
        cache = TTLCache(3, clock=ManualClock())
        for stored in ("a", "b", "c"):
            cache.set(stored, stored.upper())
        yield {"args": (cache, key), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    cache, key = case["args"]
    queue = cache.keys()
    target(*case["args"], **case["kwargs"])
    for filler, victim in enumerate(queue):
        cache.set(filler, None)
        assert victim not in cache.keys(), f"testing for {key!r} saved {victim!r} from eviction"
