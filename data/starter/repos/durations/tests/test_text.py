import unittest
from datetime import timedelta

from durations.format import format_duration
from durations.parse import parse_duration
from durations.units import DurationError


class ParseTests(unittest.TestCase):
    def test_terms(self) -> None:
        self.assertEqual(parse_duration("1h30m"), timedelta(minutes=90))
        self.assertEqual(parse_duration("2 Days, 3 hrs and 5 sec"), timedelta(days=2, hours=3, seconds=5))

    def test_decimal_amount(self) -> None:
        self.assertEqual(parse_duration("1.5h"), timedelta(minutes=90))

    def test_sign(self) -> None:
        self.assertEqual(parse_duration("-45s"), timedelta(seconds=-45))
        self.assertEqual(parse_duration("+ 2w"), timedelta(weeks=2))

    def test_clock_notation(self) -> None:
        self.assertEqual(parse_duration("04:05"), timedelta(minutes=4, seconds=5))
        self.assertEqual(parse_duration("26:00:59"), timedelta(hours=26, seconds=59))

    def test_bad_text(self) -> None:
        for text in ("", "-", "soon", "12", "3 fortnights", "1h 2h", "1:75", "1:2:3:4", "9999999999w"):
            with self.subTest(text=text), self.assertRaises(DurationError):
                parse_duration(text)


class FormatTests(unittest.TestCase):
    def test_short_style(self) -> None:
        self.assertEqual(format_duration(timedelta(days=8, seconds=5)), "1w 1d 5s")
        self.assertEqual(format_duration(timedelta(0)), "0s")
        self.assertEqual(format_duration(timedelta(minutes=-90)), "-1h 30m")

    def test_long_style(self) -> None:
        self.assertEqual(format_duration(timedelta(hours=2), style="long"), "2 hours")
        self.assertEqual(format_duration(timedelta(seconds=3725), style="long"), "1 hour, 2 minutes and 5 seconds")

    def test_max_units(self) -> None:
        self.assertEqual(format_duration(timedelta(seconds=3779), max_units=2), "1h 2m")

    def test_bad_options(self) -> None:
        with self.assertRaises(ValueError):
            format_duration(timedelta(0), style="iso")
        with self.assertRaises(ValueError):
            format_duration(timedelta(0), max_units=0)

    def test_round_trip(self) -> None:
        duration = timedelta(days=10, minutes=1, microseconds=2500)
        for style in ("short", "long"):
            self.assertEqual(parse_duration(format_duration(duration, style=style)), duration)
