"""Runs one harness against the code in the working directory.

The job arrives on stdin. Events go to the original stdout, each after the job's token, and all that the harness
prints goes to stderr. An event is sent the moment it happens, so that nothing after it can take it back.
"""

from __future__ import annotations

import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Iterator

# Bound now, because a harness may leave any of these mocked while one of its cases is checked.
from json import dumps, load
from os import _exit, getpid, statvfs, write
from time import monotonic
from types import ModuleType
from typing import Any, Callable

from specguard_measure import Measurement
from specguard_rules import broken_rule

MAX_MESSAGE = 8000


class Outcome:
    def __init__(self, token: str) -> None:
        self.channel = os.dup(1)
        os.dup2(2, 1)
        self.token = token
        self.pid = getpid()
        self.failed = False
        self.repo = os.open(".", os.O_RDONLY)
        self.cases = {"seen": 0, "passed": 0, "failed": 0, "truncated": False}

    def send(self, event: str, **fields: object) -> None:
        # A harness that forks returns here in both processes.
        if getpid() != self.pid:
            _exit(0)
        line = f"\n{self.token}{dumps({'event': event, **fields})}\n".encode()
        while line:
            line = line[write(self.channel, line) :]

    def fail(self, kind: str, reason: str | BaseException) -> None:
        if not self.failed:
            self.failed = True
            self.send("failure", kind=kind, diskFull=statvfs(self.repo).f_bavail == 0)
            self.send("message", text=(reason if isinstance(reason, str) else describe(reason))[-MAX_MESSAGE:])


def describe(error: BaseException) -> str:
    try:
        below_driver = error.__traceback__.tb_next if error.__traceback__ else None
        return "".join(traceback.format_exception(type(error), error, below_driver))
    except Exception:
        return type(error).__name__


def is_case(case: object) -> bool:
    return (
        isinstance(case, dict)
        and set(case) == {"args", "kwargs"}
        and isinstance(case["args"], (list, tuple))
        and isinstance(case["kwargs"], dict)
        and all(isinstance(name, str) for name in case["kwargs"])
    )


def check(check_case: Callable[[object], object], case: object, outcome: Outcome) -> bool:
    if not is_case(case):
        outcome.fail("invalid_case", 'A case must be a dict of exactly "args" (list or tuple) and "kwargs" (dict).')
        return False
    try:
        result = check_case(case)
    except SystemExit as error:
        outcome.fail("infra_error", error)
    except BaseException as error:
        # pytest.raises and pytest.fail report through an exception that is not an Exception.
        unexpected = isinstance(error, Exception) and not isinstance(error, AssertionError)
        outcome.fail("test_exception" if unexpected else "assertion", error)
    else:
        if not (inspect.iscoroutine(result) or inspect.isgenerator(result) or inspect.isasyncgen(result)):
            return True
        outcome.fail("invalid_certificate", "check_case returned a coroutine or generator, so its checks never ran.")
    return False


def check_all(harness: ModuleType, deadline: float, outcome: Outcome) -> None:
    cases: Iterator[object] = iter(harness.build_cases())
    for case in cases:
        if monotonic() >= deadline:
            outcome.cases["truncated"] = True
            break
        outcome.cases["seen"] += 1
        outcome.cases["passed" if check(harness.check_case, case, outcome) else "failed"] += 1
    if inspect.isgenerator(cases):
        cases.close()


def run_harness(path: str, deadline: float, outcome: Outcome) -> None:
    spec = importlib.util.spec_from_file_location("specguard_harness", path)
    assert spec and spec.loader
    harness = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(harness)
    except BaseException as error:
        return outcome.fail("collection_error", error)
    if not all(callable(getattr(harness, name, None)) for name in ("build_cases", "check_case")):
        return outcome.fail("invalid_certificate", "build_cases and check_case must both be callable.")
    try:
        check_all(harness, deadline, outcome)
    except BaseException as error:
        outcome.fail("infra_error", error)
    if outcome.cases["seen"] == 0:
        outcome.fail("invalid_certificate", "No case ran.")


def main() -> None:
    job: dict[str, Any] = load(sys.stdin)
    deadline = monotonic() + job["budgetSeconds"]
    outcome = Outcome(job.pop("token"))
    with open(job["harness"], "rb") as file:
        rule = broken_rule(file.read())
    if rule:
        return outcome.send("rejected", text=rule)

    measurement = Measurement(job["coverageTool"], job["functions"], job["lines"])
    sys.path[0] = os.getcwd()
    outcome.send("started")
    measurement.start()
    run_harness(job["harness"], deadline, outcome)
    outcome.send("finished", cases=outcome.cases)
    if "unittest.mock" in sys.modules:
        # A patch that was started and left would break the analysis.
        sys.modules["unittest.mock"].patch.stopall()
    outcome.send("coverage", **measurement.finish())


main()
for stream in (sys.__stdout__, sys.__stderr__):
    if stream and not stream.closed:
        stream.flush()
# Threads and exit handlers that the harness left must not hold up the arm.
_exit(0)
