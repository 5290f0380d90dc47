"""Read what the probe wrote about tests as they ran, which outlives a crash or a timeout."""

import ast
import json
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from repromatrix.diagnosis.tracebacks import find_exception
from repromatrix.results import FailedTests

# Thousands of tests may each fail in words of their own, so later messages keep less.
_LONG_MESSAGES, _LONG, _SHORT = 100, 2000, 200
_PHASES = {"collect": "collection", "setup": "setup", "teardown": "teardown"}
# unittest reports these as tests, under ids that it makes up.
_UNITTEST_PHASES = {
    "unittest.loader.": "collection",
    "setUpClass (": "setup",
    "setUpModule (": "setup",
    "tearDownClass (": "teardown",
    "tearDownModule (": "teardown",
}
_TYPE_AND_MESSAGE = re.compile(r"(?:\w+\.)*(\w*(?:Error|Exception)): (.*)", re.DOTALL)

# Python 3.11 may raise SystemError when two threads build syntax trees at once.
_PARSING = threading.Lock()
_Phase = tuple[str, str]
"""A test, and the runner's word for a part of it, such as `setup`."""


def read_literal(text: str) -> Any:
    """Read a value that the probe wrote, with `?` for each byte of a name that is not UTF-8."""
    with _PARSING:
        value = ast.literal_eval(text)
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


class SuiteJournal:
    """One process's tests."""

    def __init__(self, text: str) -> None:
        self.collected: list[str] = []
        self.running: list[str] = []
        """The tests that were started by a suite that never finished."""
        self.outcomes: dict[str, str] = {}
        self.skips: dict[str, str] = {}
        self.failed: dict[_Phase, str] = {}
        """What the runner said of each failure."""
        self.raised: dict[_Phase, list[Mapping[str, Any]]] = defaultdict(list)
        # The last line is empty, or else was being written when the process ended.
        for event in map(read_literal, text.split("\n")[:-1]):
            match event:
                case "collected", tests:
                    self.collected += tests
                case "started", test:
                    self.running.append(test)
                case ("finished",):
                    self.collected += self.running
                    self.running = []
                case "failed", test, when, said:
                    self.outcomes[test] = "failed"
                    self.failed.setdefault((test, when), said)
                case "raised", test, when, exception:
                    self.raised[test, when].append(exception)
                case "skipped", test, reason:
                    self.outcomes[test] = "skipped"
                    self.skips[test] = reason.removeprefix("Skipped: ")
                case outcome, test:
                    self.outcomes[test] = outcome


def observed_tests(
    journals: Sequence[SuiteJournal], aliased: Callable[[str], str]
) -> dict[str, object]:
    """Return an observation's fields about tests. With xdist, several processes report each."""
    failed = {phase: said for each in journals for phase, said in each.failed.items()}
    raised = {phase: found for each in journals for phase, found in each.raised.items()}
    outcomes = {test: outcome for each in journals for test, outcome in each.outcomes.items()}
    outcomes |= {test: "failed" for test, _ in failed}
    skips = {test: reason for each in journals for test, reason in each.skips.items()}
    running = [test for each in journals for test in each.running if test not in outcomes]
    collected = [test for each in journals for test in each.collected if test not in outcomes]
    failures = (
        _failure(test, when, exception, aliased)
        for (test, when), said in failed.items()
        for exception in raised.get((test, when)) or [_as_exception(said)]
    )
    # An id may hold a path as its parameter.
    skips = {aliased(test): why for test, why in skips.items() if outcomes[test] == "skipped"}
    outcomes = {aliased(test): outcome for test, outcome in outcomes.items()}
    running, collected = list(map(aliased, running)), list(map(aliased, collected))
    return {
        "tests": {test: "passed" if x == "xpassed" else x for test, x in outcomes.items()},
        "skips": {test: aliased(why) for test, why in skips.items()},
        "test_failures": joined(failures),
        "xpassed_tests": [test for test, outcome in outcomes.items() if outcome == "xpassed"],
        "unfinished_tests": list(dict.fromkeys(collected + running)),
        "running_tests": list(dict.fromkeys(running)),
    }


def joined(failures: Iterable[FailedTests]) -> list[FailedTests]:
    """Return each distinct failure once, with all its tests, and a frame if they share one."""
    alike: dict[object, list[FailedTests]] = defaultdict(list)
    for each in failures:
        alike[each.when, each.type, each.message or (each.frame,)].append(each)
    return [
        FailedTests(
            type=first.type,
            message=_cut(first.message, _LONG if number < _LONG_MESSAGES else _SHORT),
            frame=first.frame if all(each.frame == first.frame for each in rest) else None,
            when=first.when,
            tests=list(dict.fromkeys(test for each in (first, *rest) for test in each.tests)),
        )
        for number, (first, *rest) in enumerate(alike.values())
    ]


def _failure(
    test: str, when: str, exception: Mapping[str, Any], aliased: Callable[[str], str]
) -> FailedTests:
    made_up = next((x for start, x in _UNITTEST_PHASES.items() if test.startswith(start)), None)
    kind, message = exception["types"][0].rpartition(".")[2], exception["message"]
    # unittest puts the traceback of a failed import into the message of an error of its own.
    if made_up == "collection" and (cause := find_exception(message)):
        kind, message = cause.type, cause.message
    return FailedTests.model_validate(
        {
            "type": kind,
            "message": aliased(message).strip(),
            "frame": exception.get("frame"),
            "when": made_up or _PHASES.get(when, "call"),
            "tests": [aliased(test)],
        }
    )


def _as_exception(said: str) -> Mapping[str, Any]:
    """Stand in for the exception of a failure that raised none, or did so in another process."""
    found = _TYPE_AND_MESSAGE.fullmatch(said)
    return {"types": [found[1] if found else "Failed"], "message": found[2] if found else said}


def _cut(message: str, limit: int) -> str:
    """Cut between words, since a part of a secret would not be recognised in the store."""
    if len(message) <= limit:
        return message
    return re.sub(r"(?<!\S)\S*\Z", "…", message[:limit], count=1)
