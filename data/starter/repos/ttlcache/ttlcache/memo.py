"""Remember the results of function calls."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from .cache import TTLCache

F = TypeVar("F", bound=Callable[..., Any])

_MISSING = object()


def memoize(cache: TTLCache) -> Callable[[F], F]:
    """Return a decorator that keeps a function's results in `cache`.

    Arguments must be hashable, and the order of keyword arguments does not matter.
    Several functions can share a cache. A call that raises stores nothing.

    A function decorated with `memoize` is not run again while its result for the same
    arguments is in the cache, whatever that result is.
    """

    def decorate(function: F) -> F:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            key = _call_key(function, args, kwargs)
            result = cache.get(key, _MISSING)
            if result is _MISSING:
                result = function(*args, **kwargs)
                cache.set(key, result)
            return result

        functools.update_wrapper(wrapper, function)
        return cast(F, wrapper)

    return decorate


def _call_key(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Hashable:
    """Return the cache key of one call."""
    if not kwargs:
        return function, args
    return function, args, tuple(sorted(kwargs.items()))
