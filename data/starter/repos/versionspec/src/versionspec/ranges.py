"""Match versions against ranges."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .model import InvalidRange, InvalidVersion, Version
from .version import _compare, parse_version

#: For each operator, the results of comparing a version with the bound that satisfy it.
_ACCEPTS = {"<": (-1,), "<=": (-1, 0), "=": (0,), ">=": (0, 1), ">": (1,)}


class _Comparator(NamedTuple):
    operator: str
    bound: Version


def satisfies(version: str, spec: str) -> bool:
    """Tell whether `version` lies in the range `spec`.

    A range is one or more clauses separated by `||`, of which one must hold. A clause is
    one or more terms separated by spaces, of which all must hold. A term is `*`, or a full
    version after one of `<`, `<=`, `=` (the default), `>=`, `>`, `~` and `^`. A tilde allows
    later patches of the same minor version. A malformed range raises `InvalidRange`.

    For a caret range such as `^1.2.3`, `satisfies` rejects every version that changes the
    leftmost non-zero number of the three.

    `satisfies` accepts a pre-release version only through a clause that itself names
    a pre-release with the same major, minor and patch numbers.
    """
    return _matches(parse_version(version), _parse_range(spec))


def max_satisfying(candidates: Iterable[str], spec: str) -> str | None:
    """Return the highest candidate in the range `spec`, or None. The first of equals wins.

    A malformed candidate raises `InvalidVersion`.

    `max_satisfying` makes a single pass over `candidates`.
    """
    clauses = _parse_range(spec)
    best: tuple[Version, str] | None = None
    for text in candidates:
        version = parse_version(text)
        if _matches(version, clauses) and (best is None or _compare(version, best[0]) > 0):
            best = version, text
    return None if best is None else best[1]


def _parse_range(spec: str) -> list[list[_Comparator]]:
    """Return the comparators of each clause."""
    clauses = []
    for clause in spec.split("||"):
        terms = clause.split()
        if not terms:
            raise InvalidRange(f"empty clause in {spec!r}")
        clauses.append([comparator for term in terms for comparator in _expand(term)])
    return clauses


def _expand(term: str) -> list[_Comparator]:
    """Rewrite one term as plain comparators."""
    if term == "*":
        return []
    text = term.lstrip("<=>~^")
    operator = term[: len(term) - len(text)] or "="
    try:
        bound = parse_version(text)
    except InvalidVersion as error:
        raise InvalidRange(f"bad version in {term!r}") from error
    if operator in _ACCEPTS:
        return [_Comparator(operator, bound)]
    if operator == "~":
        return [_Comparator(">=", bound), _Comparator("<", Version(bound.major, bound.minor + 1, 0))]
    if operator == "^":
        return [_Comparator(">=", bound), _Comparator("<", _caret_ceiling(bound))]
    raise InvalidRange(f"unknown operator {operator!r}")


def _caret_ceiling(floor: Version) -> Version:
    """Return the lowest release above the range `^floor`."""
    if floor.major:
        return Version(floor.major + 1, 0, 0)
    if floor.minor:
        return Version(0, floor.minor + 1, 0)
    return Version(0, 0, floor.patch + 1)


def _matches(version: Version, clauses: list[list[_Comparator]]) -> bool:
    """Tell whether any clause admits `version`."""
    for clause in clauses:
        if version.prerelease and not any(bound.prerelease and bound.core == version.core for _, bound in clause):
            continue
        if all(_compare(version, bound) in _ACCEPTS[operator] for operator, bound in clause):
            return True
    return False
