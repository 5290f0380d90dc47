"""Carry out `--ignore-test`."""

from collections.abc import Callable, Sequence

from repromatrix.report.compare import without_tests
from repromatrix.results import Run
from repromatrix.text import one_line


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
