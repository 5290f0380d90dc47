"""Turn a repro's tests into what the page's script reads, with each id written once."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from repromatrix.report.formats.page.entries import ScriptData
from repromatrix.report.suites import (
    FAILING,
    GLYPHS,
    MEANINGS,
    State,
    Suite,
    SuiteColumn,
    failure_in_words,
)
from repromatrix.results import FailedTests, Result

STATES = {
    GLYPHS[state]: {
        "name": state.name.lower(),
        "words": MEANINGS[state],
        "fails": state in FAILING,
    }
    for state in State
}
"""What each letter in a row of states stands for."""


class SuiteEncoder:
    """Writes tests and failures as their numbers, and states as a letter for each column."""

    def __init__(self, suite: Suite, number_of: Callable[[Result], int]) -> None:
        self._suite, self._number_of = suite, number_of
        self._tests = {test: number for number, test in enumerate(suite.tests)}
        self._failures: dict[tuple[tuple[str, str | None], ...], int] = {}

    def encode(self) -> ScriptData:
        suite = self._suite
        columns = list(map(self._column, suite.columns))
        causes = [
            {
                "failure": self._failure(cause.failure),
                "rows": [
                    [
                        "".join(map(GLYPHS.__getitem__, row.states)),
                        [self._tests[x] for x in row.tests],
                    ]
                    for row in cause.rows
                ],
            }
            for cause in suite.causes
        ]
        return {
            "tests": suite.tests,
            "counted": [GLYPHS[state] for state in suite.counted_states],
            "columns": columns,
            "leftOut": list(map(self._number_of, suite.left_out)),
            "causes": causes,
            "failures": list(map(dict, self._failures)),
        }

    def _column(self, column: SuiteColumn) -> ScriptData:
        failures, skips = defaultdict(list), defaultdict(list)
        numbers: dict[int, int] = {}  # by identity, since a failure holds a list
        for test, state in column.states.items():
            if state is State.SKIPPED:
                skips[column.result.skips.get(test, "")].append(self._tests[test])
            elif state in FAILING:
                own: Sequence[FailedTests | None] = column.failures.get(test, ())
                for failure in own or [None]:
                    if id(failure) not in numbers:
                        numbers[id(failure)] = self._failure(failure)
                    failures[numbers[id(failure)]].append(self._tests[test])
        return {
            "result": self._number_of(column.result),
            "states": "".join(GLYPHS[column.states[test]] for test in self._suite.tests),
            "counts": {GLYPHS[state]: count for state, count in column.counts.items()},
            "countsInWords": column.counts_in_words,
            "failures": list(failures.items()),
            "skips": list(skips.items()),
        }

    def _failure(self, failure: FailedTests | None) -> int:
        fields = failure.model_dump(exclude={"tests"}) if failure else {}
        key = (("title", failure_in_words(failure)), *fields.items())
        return self._failures.setdefault(key, len(self._failures))
