"""Faithful: it compares signatures before and after decorating, without caring how the wrapper gets its own."""

import inspect
from collections.abc import Iterator
from typing import Any

from ttlcache.cache import TTLCache
from ttlcache.clock import ManualClock
from ttlcache.memo import memoize

target = memoize


def ping() -> bool:
    return True


def fetch(path: str, /, limit: int = 10, *, retries: int = 3) -> str:
    return path


def build_cases() -> Iterator[dict[str, Any]]:
    yield {"args": (TTLCache(8, clock=ManualClock()),), "kwargs": {}}


def check_case(case: dict[str, Any]) -> None:
    decorate = target(*case["args"], **case["kwargs"])
    for function in (ping, fetch):
        shown = inspect.signature(decorate(function))
        assert shown == inspect.signature(function), f"{function.__name__} shows the signature {shown}"
