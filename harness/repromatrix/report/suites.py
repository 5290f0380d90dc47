"""Arrange one repro's tests as a grid of test by cell, grouped by what made them fail."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property

from repromatrix.diagnosis.signature import headline, signature
from repromatrix.report.coordinates import in_cell_order
from repromatrix.report.marks import tally_line
from repromatrix.results import FailedTests, Failure, Result
from repromatrix.text import counted, one_line

# unittest makes up these ids for a module that does not import, and for a fixture that fails.
_UNITTEST_GROUP = re.compile(r"unittest\.loader\.\w+\.(.+)|(?:setUp|tearDown)\w+ \((.+)\)")
_PARAMETERS = re.compile(r"[\[(]| \(")
_SEPARATOR = re.compile(r"::|[/.]")


class State(StrEnum):
    """What became of a test in a cell."""

    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    FLAKY = "flaky"
    SKIPPED = "skipped"
    XFAILED = "xfailed"
    XPASSED = "xpassed"
    NOT_RUN = "not run"
    COLLECTED = "collected"
    """It is a file or a class, whose tests have states of their own in this cell."""
    OTHER_CAUSE = "other cause"
    """Only in a row: it fails here too, and is listed under another cause."""


FAILING = (State.FAILED, State.ERROR, State.FLAKY)
_RECORDED = {x.value: x for x in (State.PASSED, State.FAILED, State.SKIPPED, State.XFAILED)}
GLYPHS = {
    State.PASSED: "✓",
    State.FAILED: "F",
    State.ERROR: "E",
    State.FLAKY: "≈",
    State.SKIPPED: "s",
    State.XFAILED: "x",
    State.XPASSED: "X",
    State.NOT_RUN: "?",
    State.COLLECTED: "c",
    State.OTHER_CAUSE: "f",
}
"""These are pytest's letters, where it has one."""
MEANINGS = {state: state.value for state in State} | {
    State.NOT_RUN: "not run or not finished",
    State.COLLECTED: "collected without error",
    State.OTHER_CAUSE: "fails with another cause",
}


@dataclass(frozen=True)
class SuiteRow:
    """Tests that share a cause, and have the same state as each other in every cell."""

    tests: list[str]
    states: tuple[State, ...]
    """One for each of the suite's columns."""

    def first_names(self, most: int) -> tuple[list[str], int]:
        """Return the first ids, and how many tests they leave out.

        The cases of a parametrised test have one name, with their number: `test_a[…] (12)`.
        """
        cases = defaultdict(list)
        for test in self.tests:
            cases[_without_parameters(test)].append(test)
        shown = list(cases.items())[:most]
        names = [f"{name}[…] ({len(x):,})" if x[1:] else x[0] for name, x in shown]
        return names, len(self.tests) - sum(len(tests) for _, tests in shown)


@dataclass(frozen=True)
class SuiteCause:
    failure: FailedTests | None
    """The first of its failures, whose numbers and paths may vary. None if none was recorded."""
    rows: list[SuiteRow]
    """The largest first."""
    messages: int = 1
    """How many different first lines its failures have."""

    @property
    def title(self) -> str:
        words = failure_in_words(self.failure)
        return f"{words} (one of {self.messages:,} messages)" if self.messages > 1 else words

    @property
    def size(self) -> int:
        return sum(len(row.tests) for row in self.rows)


class SuiteColumn:
    """One cell's tests."""

    def __init__(self, result: Result, known: Iterable[str], groups: Mapping[str, str]) -> None:
        self.result = result
        self.distinct_failures = _failures_of(result)
        self.failures: dict[str, list[FailedTests]] = defaultdict(list)
        """Each failing test's failures, where they were recorded."""
        for failure in self.distinct_failures:
            for test in failure.tests:
                self.failures[test].append(failure)
        self.states = dict.fromkeys(known, State.NOT_RUN)
        """The state of every test that any cell has."""
        if groups:
            parents = _parents_of([*result.tests, *result.unfinished_tests])
            self.states |= {x: State.COLLECTED for x, name in groups.items() if name in parents}
        self.states |= {x: _RECORDED.get(said, State.NOT_RUN) for x, said in result.tests.items()}
        self.states |= dict.fromkeys(result.xpassed_tests, State.XPASSED)
        for test, failures in self.failures.items():
            in_call = any(failure.when == "call" for failure in failures)
            self.states[test] = State.FAILED if in_call else State.ERROR
        self.states |= dict.fromkeys(result.flaky_tests, State.FLAKY)
        # A file that only another cell reports is no test that this one lacks.
        self.tests = [
            x for x in self.states if x not in groups or x in result.tests or x in self.failures
        ]
        counts = Counter(map(self.states.__getitem__, self.tests))
        self.counts = {state: counts[state] for state in State if counts[state]}

    @property
    def counts_in_words(self) -> str:
        return (
            ", ".join(
                f"{count:,} {'errors' if state is State.ERROR and count > 1 else state}"
                for state, count in self.counts.items()
            )
            or "no tests"
        )


class Suite:
    """One repro's tests in all of its cells."""

    def __init__(self, results: Sequence[Result]) -> None:
        ran = in_cell_order([result for result in results if result.outcome.ran])
        self.tests = list(dict.fromkeys(test for result in ran for test in _tests_in(result)))
        groups = _groups_among(self.tests)
        self.columns = [SuiteColumn(result, self.tests, groups) for result in ran]
        """One for each cell where the program ran, even if it came to no test."""
        self.left_out = [result for result in results if not result.outcome.ran]

    @property
    def counted_states(self) -> list[State]:
        """The states to count for each cell: passes, failures, skips, and any other that occurs."""
        found = {state for column in self.columns for state in column.counts}
        return [x for x in State if x in found or x in (State.PASSED, State.FAILED, State.SKIPPED)]

    @cached_property
    def failing(self) -> list[str]:
        """The tests that fail in any cell."""
        found = {x for each in self.columns for x, state in each.states.items() if state in FAILING}
        return [test for test in self.tests if test in found]

    @cached_property
    def causes(self) -> list[SuiteCause]:
        """The causes of failure, with the one that has the most tests first."""
        failures = [failure for column in self.columns for failure in column.distinct_failures]
        # A failure holds a list, and so cannot be a key itself.
        keys = dict(zip(map(id, failures), _cause_keys(failures), strict=True))
        alike = defaultdict(list)
        for failure in failures:
            alike[keys[id(failure)]].append(failure)
        rows: dict[object, dict[tuple[State, ...], list[str]]] = defaultdict(dict)
        for test in self.failing:
            states = [column.states[test] for column in self.columns]
            places = defaultdict(set)
            for index, column in enumerate(self.columns):
                if states[index] in FAILING:
                    for key in [keys[id(x)] for x in column.failures.get(test, ())] or [None]:
                        places[key].add(index)
            for key, here in places.items():
                pattern = tuple(
                    State.OTHER_CAUSE if index not in here and state in FAILING else state
                    for index, state in enumerate(states)
                )
                rows[key].setdefault(pattern, []).append(test)
        causes = [
            SuiteCause(
                next(iter(alike[key]), None),
                _largest_first(found),
                len({headline(failure.message) for failure in alike[key]}),
            )
            for key, found in rows.items()
        ]
        return sorted(causes, key=lambda cause: (cause.failure is None, -cause.size))

    def alike_columns(self, most: int) -> list[list[int]]:
        """Group the columns by index. Beyond `most`, those that no row tells apart are joined."""
        if len(self.columns) <= most:
            return [[index] for index in range(len(self.columns))]
        patterns = {row.states: None for cause in self.causes for row in cause.rows}
        alike = defaultdict(list)
        for index in range(len(self.columns)):
            alike[tuple(states[index] for states in patterns)].append(index)
        return list(alike.values())

    @property
    def in_words(self) -> str:
        """A sentence on how many tests fail, and on the cells that have no column."""
        words = "No test failed."
        if self.failing:
            where = " in one cell or more" if self.columns[1:] else ""
            words = f"{counted(len(self.failing), 'test')} failed{where}."
        if self.left_out:
            cells = counted(len(self.left_out), "other cell")
            words += f" There are no tests from {cells} ({tally_line(self.left_out)})."
        return words


def suite_of(results: Sequence[Result]) -> Suite | None:
    """Return the suite of one repro's results, or None if it has no tests."""
    has_tests = any(x.outcome.ran and (x.tests or x.unfinished_tests) for x in results)
    return Suite(results) if has_tests else None


def failure_in_words(failure: FailedTests | None) -> str:
    if failure is None:
        return "The cause was not recorded; see the cell's log"
    line = ": ".join(filter(None, (failure.type, headline(failure.message))))
    if not failure.message and failure.frame:
        line += f" at {failure.frame}"
    return one_line(line if failure.when == "call" else f"In {failure.when}, {line}")


def _tests_in(result: Result) -> Iterator[str]:
    yield from result.tests
    yield from result.unfinished_tests
    # A test may have run only in an attempt other than the one that is shown.
    yield from (test for failure in result.test_failures for test in failure.tests)


def _failures_of(result: Result) -> list[FailedTests]:
    """Return the tests' failures. Earlier releases recorded only the one that the cell shows."""
    error = result.error
    if result.test_failures or not (error and error.test):
        return result.test_failures
    if result.tests.get(error.test, "failed") != "failed":
        return []
    fields = error.model_dump(exclude={"test"})
    return [FailedTests(**fields, tests=[error.test])]


def _cause_keys(failures: Sequence[FailedTests]) -> Iterator[object]:
    """Yield a key for each failure, which those with one cause share."""
    gist = cache(lambda message: signature(Failure(type="", message=headline(message))).message)
    at_frame = defaultdict(set)
    for failure in failures:
        if failure.frame and failure.type == "AssertionError":
            at_frame[failure.type, failure.frame].add(gist(failure.message))
    for failure in failures:
        # One assertion quotes other values in each case of a parametrised test.
        varies = len(at_frame[failure.type, failure.frame or ""]) > 1
        said = "" if varies else gist(failure.message)
        yield failure.when, failure.type, said or (failure.frame,)


def _largest_first(rows: Mapping[tuple[State, ...], list[str]]) -> list[SuiteRow]:
    found = (SuiteRow(tests, states) for states, tests in rows.items())
    return sorted(found, key=lambda row: -len(row.tests))


def _without_parameters(test: str) -> str:
    return test if _UNITTEST_GROUP.fullmatch(test) else _PARAMETERS.split(test, maxsplit=1)[0]


def _parents_of(tests: Iterable[str]) -> set[str]:
    """Return the folders, files, modules and classes that these tests are in."""
    names = {test.partition("[")[0] for test in tests}
    ends = {name[: max(map(name.rfind, ("::", "/", ".")))] + "/" for name in names}
    return {end[: found.start()] for end in ends for found in _SEPARATOR.finditer(end)}


def _groups_among(tests: Sequence[str]) -> dict[str, str]:
    """Return the ids that stand for many tests, such as a file's, each with the parent it names."""
    parents = _parents_of(tests)
    groups = {test: test for test in tests if test in parents}
    made_up = filter(None, map(_UNITTEST_GROUP.fullmatch, tests))
    return groups | {found[0]: found[1] or found[2] for found in made_up}
