import unittest

from ttlcache.cache import Stats, TTLCache
from ttlcache.clock import ManualClock
from ttlcache.memo import memoize


class CacheTests(unittest.TestCase):
    def setUp(self) -> None:
        self.clock = ManualClock()
        self.cache = TTLCache(2, 10, clock=self.clock)

    def test_hits_and_misses(self) -> None:
        self.cache.set("a", 1)
        self.assertEqual(self.cache.get("a"), 1)
        self.assertEqual(self.cache.get("b", "none"), "none")
        self.assertEqual(self.cache.stats.hit_rate, 0.5)

    def test_overwrite(self) -> None:
        self.cache.set("a", 1)
        self.cache.set("a", 2)
        self.assertEqual((self.cache.get("a"), len(self.cache)), (2, 1))

    def test_expiry(self) -> None:
        self.cache.set("a", 1)
        self.cache.set("b", 2, ttl=60)
        self.clock.advance(11)
        self.assertIsNone(self.cache.get("a"))
        self.assertNotIn("a", self.cache)
        self.assertIn("b", self.cache)
        self.assertEqual(self.cache.stats, Stats(misses=1, expirations=1))

    def test_no_ttl(self) -> None:
        cache = TTLCache(1, clock=self.clock)
        cache.set("a", 1)
        self.clock.advance(1e9)
        self.assertEqual(cache.get("a"), 1)

    def test_least_recently_used_is_evicted(self) -> None:
        self.cache.set("a", 1)
        self.cache.set("b", 2)
        self.cache.get("a")
        self.cache.set("c", 3)
        self.assertEqual(self.cache.keys(), ["a", "c"])
        self.assertEqual(self.cache.stats.evictions, 1)

    def test_purge(self) -> None:
        self.cache.set("a", 1)
        self.clock.advance(11)
        self.assertEqual(self.cache.purge(), 1)
        self.assertEqual(len(self.cache), 0)

    def test_bad_arguments(self) -> None:
        with self.assertRaises(ValueError):
            TTLCache(0)
        with self.assertRaises(ValueError):
            self.cache.set("a", 1, ttl=0)

    def test_memoize(self) -> None:
        calls = []

        @memoize(self.cache)
        def area(width: int, height: int) -> int:
            calls.append((width, height))
            return width * height

        self.assertEqual([area(width=2, height=3), area(height=3, width=2), area(4, 5)], [6, 6, 20])
        self.assertEqual(len(calls), 2)
        self.clock.advance(11)
        area(4, 5)
        self.assertEqual(len(calls), 3)
        self.assertEqual(area.__name__, "area")
