import unittest

from versionspec.model import InvalidRange, InvalidVersion, Version


class ModelTests(unittest.TestCase):
    def test_core(self) -> None:
        self.assertEqual(Version(1, 2, 3, ("rc", "1")).core, (1, 2, 3))

    def test_str(self) -> None:
        self.assertEqual(str(Version(1, 2, 3)), "1.2.3")
        self.assertEqual(str(Version(1, 2, 3, ("rc", "1"), ("linux",))), "1.2.3-rc.1+linux")

    def test_versions_are_hashable(self) -> None:
        self.assertEqual(len({Version(1, 0, 0), Version(1, 0, 0), Version(2, 0, 0)}), 2)

    def test_errors_are_value_errors(self) -> None:
        self.assertTrue(issubclass(InvalidVersion, ValueError))
        self.assertTrue(issubclass(InvalidRange, ValueError))
