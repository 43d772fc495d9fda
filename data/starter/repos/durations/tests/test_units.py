import unittest
from datetime import timedelta

from durations.units import HOUR, MINUTE, UNITS, WEEK, truncate


class UnitTests(unittest.TestCase):
    def test_units_are_listed_largest_first(self) -> None:
        lengths = [unit.microseconds for unit in UNITS]
        self.assertEqual(lengths, sorted(lengths, reverse=True))

    def test_symbols_are_unique(self) -> None:
        self.assertEqual(len({unit.symbol for unit in UNITS}), len(UNITS))

    def test_times(self) -> None:
        self.assertEqual(WEEK.times(2), timedelta(days=14))

    def test_truncate_rounds_towards_zero(self) -> None:
        self.assertEqual(truncate(timedelta(seconds=119), MINUTE), timedelta(minutes=1))
        self.assertEqual(truncate(timedelta(minutes=-90), HOUR), timedelta(hours=-1))
