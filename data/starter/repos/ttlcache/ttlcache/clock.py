"""Sources of time."""

from __future__ import annotations

import math
from collections.abc import Callable

#: Returns the current time in seconds and never goes backwards.
Clock = Callable[[], float]


class ManualClock:
    """A clock that moves only when told to, for tests and simulations."""

    def __init__(self, start: float = 0.0) -> None:
        self._now = start

    def __call__(self) -> float:
        return self._now

    def advance(self, seconds: float) -> None:
        """Move forward by `seconds`. A negative amount raises `ValueError`."""
        if seconds < 0:
            raise ValueError("a clock cannot go backwards")
        self._now += seconds


def _deadline(clock: Clock, ttl: float | None) -> float:
    """Return the time at which a lifetime that starts now ends. None never ends."""
    if ttl is None:
        return math.inf
    if ttl <= 0:
        raise ValueError("ttl must be positive")
    return clock() + ttl
