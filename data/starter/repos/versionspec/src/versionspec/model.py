"""The version record and the package's errors."""

from __future__ import annotations

from dataclasses import dataclass


class InvalidVersion(ValueError):
    """The text is not a semantic version."""


class InvalidRange(ValueError):
    """The text is not a version range."""


@dataclass(frozen=True)
class Version:
    """The parts of `MAJOR.MINOR.PATCH[-PRERELEASE][+BUILD]`."""

    major: int
    minor: int
    patch: int
    prerelease: tuple[str, ...] = ()
    build: tuple[str, ...] = ()

    @property
    def core(self) -> tuple[int, int, int]:
        """The major, minor and patch numbers."""
        return self.major, self.minor, self.patch

    def __str__(self) -> str:
        text = f"{self.major}.{self.minor}.{self.patch}"
        if self.prerelease:
            text += "-" + ".".join(self.prerelease)
        if self.build:
            text += "+" + ".".join(self.build)
        return text
