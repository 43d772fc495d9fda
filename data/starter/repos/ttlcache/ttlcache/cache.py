"""The cache and its statistics."""

from __future__ import annotations

import time
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from .clock import Clock, _deadline


@dataclass
class Stats:
    """Running totals. An eviction removes a live entry, an expiration a dead one."""

    hits: int = 0
    misses: int = 0
    evictions: int = 0
    expirations: int = 0

    @property
    def hit_rate(self) -> float:
        """The share of lookups that were hits, or 0.0 before the first lookup."""
        lookups = self.hits + self.misses
        return self.hits / lookups if lookups else 0.0


class _Entry(NamedTuple):
    value: Any
    deadline: float


class TTLCache:
    """Holds up to `maxsize` entries, each for `ttl` seconds of `clock` (None: for ever)."""

    def __init__(self, maxsize: int, ttl: float | None = None, *, clock: Clock = time.monotonic) -> None:
        if maxsize < 1:
            raise ValueError("maxsize must be at least 1")
        if ttl is not None and ttl <= 0:
            raise ValueError("ttl must be positive")
        self.maxsize = maxsize
        self.ttl = ttl
        self.clock = clock
        self.stats = Stats()
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()

    def __len__(self) -> int:
        """Count the stored entries, including expired ones that have not been removed yet."""
        return len(self._entries)

    def __contains__(self, key: Hashable) -> bool:
        """Tell whether `key` has a live entry. This is neither a hit nor a miss.

        Testing for a key with `TTLCache.__contains__` does not change the order in which
        live entries are evicted.
        """
        return self._find(key) is not None

    def get(self, key: Hashable, default: Any = None) -> Any:
        """Return the live value of `key` and mark it as most recently used, or return `default`.

        `TTLCache.get` treats an entry as expired from the moment its age equals its time to live.
        """
        entry = self._find(key)
        if entry is None:
            self.stats.misses += 1
            return default
        self.stats.hits += 1
        self._entries.move_to_end(key)
        return entry.value

    def set(self, key: Hashable, value: Any, ttl: float | None = None) -> None:
        """Store `value` as the most recently used entry. `ttl` overrides the cache's own.

        Calling `TTLCache.set` on a key that is already stored starts its time to live afresh.

        When the cache is full, `TTLCache.set` evicts a live entry only if no stored entry has expired.
        The victim is the least recently used one.
        """
        deadline = _deadline(self.clock, self.ttl if ttl is None else ttl)
        if key in self._entries:
            self._entries.move_to_end(key)
        elif len(self._entries) >= self.maxsize:
            self._make_room()
        self._entries[key] = _Entry(value, deadline)

    def keys(self) -> list[Hashable]:
        """List the keys of the live entries, least recently used first, without changing anything."""
        now = self.clock()
        return [key for key, entry in self._entries.items() if now < entry.deadline]

    def purge(self) -> int:
        """Remove every expired entry and return how many there were."""
        now = self.clock()
        expired = [key for key, entry in self._entries.items() if entry.deadline <= now]
        for key in expired:
            self._expire(key)
        return len(expired)

    def _find(self, key: Hashable) -> _Entry | None:
        """Return the live entry of `key`, removing the entry if it has expired."""
        entry = self._entries.get(key)
        if entry is not None and self.clock() >= entry.deadline:
            self._expire(key)
            return None
        return entry

    def _expire(self, key: Hashable) -> None:
        """Remove an expired entry."""
        del self._entries[key]
        self.stats.expirations += 1

    def _make_room(self) -> None:
        """Free at least one slot."""
        if self.purge() == 0:
            self._entries.popitem(last=False)
            self.stats.evictions += 1
