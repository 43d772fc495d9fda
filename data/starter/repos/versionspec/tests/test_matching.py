import unittest

from versionspec.model import InvalidRange, InvalidVersion, Version
from versionspec.ranges import max_satisfying, satisfies
from versionspec.version import compare_versions, parse_version


class VersionTests(unittest.TestCase):
    def test_parse(self) -> None:
        self.assertEqual(parse_version("v1.2.3-rc.1+007"), Version(1, 2, 3, ("rc", "1"), ("007",)))

    def test_bad_versions(self) -> None:
        for text in ("", "1.2", "1.02.3", "1.2.3-", "1.2.3-01", "1.2.3-a..b"):
            with self.subTest(text=text), self.assertRaises(InvalidVersion):
                parse_version(text)

    def test_order(self) -> None:
        ascending = ["1.0.0-1", "1.0.0-alpha", "1.0.0-alpha.1", "1.0.0-alpha.2", "1.0.0-rc", "1.0.0", "1.9.0", "1.10.0"]
        for lower, higher in zip(ascending, ascending[1:]):
            with self.subTest(lower=lower):
                self.assertEqual(compare_versions(lower, higher), -1)
                self.assertEqual(compare_versions(higher, lower), 1)
                self.assertEqual(compare_versions(lower, lower), 0)


class RangeTests(unittest.TestCase):
    def test_inside_and_outside(self) -> None:
        for spec, inside, outside in [
            ("1.2.3", "1.2.3", "1.2.4"),
            (">=1.2.0 <2.0.0", "1.2.0", "2.0.0"),
            ("<=1.0.0 || >3.0.0", "3.0.1", "3.0.0"),
            ("~1.2.3", "1.2.9", "1.3.0"),
            ("^1.2.3", "1.9.0", "2.0.0"),
            ("^0.2.3", "0.2.9", "0.3.0"),
            ("*", "4.5.6", "4.5.6-rc.1"),
            (">=1.0.0-beta", "1.0.0-rc", "1.0.0-alpha"),
        ]:
            with self.subTest(spec=spec):
                self.assertTrue(satisfies(inside, spec))
                self.assertFalse(satisfies(outside, spec))

    def test_bad_ranges(self) -> None:
        for spec in ("", "1.0.0 ||", "=>1.0.0", "^1.2"):
            with self.subTest(spec=spec), self.assertRaises(InvalidRange):
                satisfies("1.0.0", spec)

    def test_max_satisfying(self) -> None:
        published = ["1.2.0", "1.10.1", "2.0.0", "1.4.0"]
        self.assertEqual(max_satisfying(published, "^1.0.0"), "1.10.1")
        self.assertIsNone(max_satisfying(published, ">2.0.0"))

    def test_bad_candidate(self) -> None:
        with self.assertRaises(InvalidVersion):
            max_satisfying(["1.0.0", "latest"], "*")
