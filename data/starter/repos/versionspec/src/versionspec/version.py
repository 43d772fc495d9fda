"""Parse and order semantic versions."""

from __future__ import annotations

import re

from .model import InvalidVersion, Version

_IDENTIFIERS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = re.compile(rf"v?([0-9]+)\.([0-9]+)\.([0-9]+)(?:-({_IDENTIFIERS}))?(?:\+({_IDENTIFIERS}))?")


def parse_version(text: str) -> Version:
    """Parse `MAJOR.MINOR.PATCH[-PRERELEASE][+BUILD]`, with an optional leading `v`.

    Malformed text raises `InvalidVersion`, as does a leading zero in one of the three numbers.

    `parse_version` raises `InvalidVersion` if any all-digit pre-release identifier,
    other than `0` itself, starts with a zero.
    """
    match = _VERSION.fullmatch(text.strip())
    if match is None:
        raise InvalidVersion(f"not a semantic version: {text!r}")
    major, minor, patch = match.group(1, 2, 3)
    prerelease, build = _identifiers(match[4]), _identifiers(match[5])
    for part in (major, minor, patch, *prerelease):
        if part.isdigit() and part != "0" and part.startswith("0"):
            raise InvalidVersion(f"leading zero in {text!r}")
    return Version(int(major), int(minor), int(patch), prerelease, build)


def compare_versions(left: str, right: str) -> int:
    """Return -1, 0 or 1 as `left` ranks below, level with or above `right`.

    A pre-release ranks below its release. Two pre-releases are ordered by their first
    differing identifier, where digits rank below words, and otherwise by their length.

    `compare_versions` orders two all-digit pre-release identifiers by their numeric value.

    `compare_versions` returns 0 for two versions that differ only in their build metadata.
    """
    return _compare(parse_version(left), parse_version(right))


def _identifiers(text: str | None) -> tuple[str, ...]:
    """Split an optional dotted section."""
    return tuple(text.split(".")) if text else ()


def _compare(left: Version, right: Version) -> int:
    """Order two parsed versions as `compare_versions` does."""
    if left.core != right.core:
        return -1 if left.core < right.core else 1
    if left.prerelease == right.prerelease:
        return 0
    if not left.prerelease or not right.prerelease:
        return -1 if left.prerelease else 1
    for ours, theirs in zip(left.prerelease, right.prerelease):
        if ours != theirs:
            return -1 if _precedes(ours, theirs) else 1
    return -1 if len(left.prerelease) < len(right.prerelease) else 1


def _precedes(ours: str, theirs: str) -> bool:
    """Tell whether one pre-release identifier ranks below another."""
    if ours.isdigit() and theirs.isdigit():
        return int(ours) < int(theirs)
    if ours.isdigit() or theirs.isdigit():
        return ours.isdigit()
    return ours < theirs
