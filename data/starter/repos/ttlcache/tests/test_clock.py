import unittest

from ttlcache.clock import ManualClock


class ManualClockTests(unittest.TestCase):
    def test_stands_still(self) -> None:
        clock = ManualClock(5)
        self.assertEqual([clock(), clock()], [5, 5])

    def test_advances(self) -> None:
        clock = ManualClock()
        clock.advance(1.5)
        clock.advance(2)
        self.assertEqual(clock(), 3.5)

    def test_cannot_go_backwards(self) -> None:
        with self.assertRaises(ValueError):
            ManualClock().advance(-1)
