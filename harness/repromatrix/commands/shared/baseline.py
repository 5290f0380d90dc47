"""Read the run that another is compared with, less the tests that `--ignore-test` names."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from repromatrix.errors import InputError
from repromatrix.report.compare import without_tests
from repromatrix.report.document import load_run
from repromatrix.results import Run
from repromatrix.text import one_line

IgnoreTest = Annotated[
    list[str] | None,
    typer.Option(metavar="ID", help="Do not compare this test. * matches anything. Repeatable."),
]


def as_run(run: Run | Path | str) -> Run:
    return run if isinstance(run, Run) else load_run(run)


def load_baseline(
    baseline: Run | Path | str | None, ignored_tests: Sequence[str], say: Callable[[str], None]
) -> Run | None:
    if ignored_tests and not baseline:
        raise InputError("--ignore-test: no tests are compared. Add --baseline old/results.json.")
    return ignoring(as_run(baseline), ignored_tests, say) if baseline else None


def ignoring(baseline: Run, patterns: Sequence[str], say: Callable[[str], None]) -> Run:
    """Return a baseline without some tests, and name each pattern that matches none."""

    def tests_of(run: Run) -> set[str]:
        return {test for result in run.results for test in result.tests}

    tests = tests_of(baseline)
    # This is no error, since a pattern for a removed test outlives the baseline that had it.
    for pattern in (x for x in patterns if tests_of(without_tests(baseline, [x])) == tests):
        near = min((test for test in tests if pattern in test), default=None)
        advice = f" Give its whole id, as in '{one_line(near)}', or use *." if near else ""
        say(f"--ignore-test {pattern}: no test of the baseline matches.{advice}")
    return without_tests(baseline, patterns)
