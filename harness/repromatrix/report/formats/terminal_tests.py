"""Print one repro's tests: each cell's counts, and a grid of the failing tests by cause."""

from collections.abc import Callable, Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from repromatrix.report.coordinates import cells_in_brief
from repromatrix.report.marks import mark_of
from repromatrix.report.suites import FAILING, GLYPHS, MEANINGS, State, Suite, SuiteCause
from repromatrix.report_files import ReportFile
from repromatrix.results import Outcome
from repromatrix.text import counted, one_line

_MOST_SEPARATE_COLUMNS = 12
_LEAST_ROOM_FOR_A_NAME = 40
_STYLES = dict.fromkeys(FAILING, "bold red") | {State.PASSED: "green", State.OTHER_CAUSE: "red"}


class SuiteGrid:
    def __init__(
        self, suite: Suite, width: int | None, wrap: Callable[..., list[Text]], *, brief: bool
    ) -> None:
        """`width` is None for a pipe, where nothing is cut to fit."""
        self._suite, self._width, self._wrap = suite, width or 2000, wrap
        self._most_causes, self._most_rows, self._most_names = (5, 3, 3) if brief else (12, 5, 5)
        self._groups = suite.alike_columns(_MOST_SEPARATE_COLUMNS)
        room = max(self._width - _LEAST_ROOM_FOR_A_NAME - 2, self._width // 3)
        self._gap = " " if 2 * len(self._groups) <= room else ""
        self._fitting = room // len(f"x{self._gap}")

    def lines(self, repro: str) -> Iterator[Text]:
        heading = Text.assemble((f"Test results of {repro}: ", "bold"), self._suite.in_words)
        yield from self._wrap(heading, hang=2)
        yield from self._counts()
        causes = self._suite.causes[: self._most_causes]
        for cause in causes:
            yield Text()
            yield from self._cause(cause)
        if not causes:
            return
        yield Text()
        if rest := len(self._suite.causes) - len(causes):
            yield from self._wrap(Text(f"and {counted(rest, 'more cause')}"), indent=2)
        used = {x for cause in causes for row in cause.rows[: self._most_rows] for x in row.states}
        legend = ", ".join(f"{GLYPHS[x]} {MEANINGS[x]}" for x in State if x in used)
        yield from self._wrap(Text(f"{legend}.", "dim"), indent=2)
        pointer = f"{ReportFile.JUNIT} and the HTML report have every test."
        yield from self._wrap(Text(pointer, "dim"), indent=2)

    def _counts(self) -> Iterator[Text]:
        """Yield a line for each cell, which starts with the number of its column in the grid."""
        columns = self._suite.columns
        names = cells_in_brief([column.result for column in columns])
        left = max((x for x in map(cell_len, names) if x <= self._width // 2), default=0)
        digits = len(str(len(self._groups)))
        for number, group in enumerate(self._groups, 1):
            key = f"{number:>{digits}}  " if self._suite.causes else ""
            for index in group:
                column, name = columns[index], names[index]
                words = column.counts_in_words
                # Tests that all passed must not hide that their cell did not.
                if (
                    mark_of(column.result).key != Outcome.PASS
                    and not column.counts.keys() & FAILING
                ):
                    words += f" (the cell: {mark_of(column.result).key})"
                padded = set_cell_size(name, max(left, cell_len(name)))
                line = Text.assemble((key, "bold"), f"{padded}  {words}")
                if line.cell_len + 2 <= self._width:
                    yield Text.assemble("  ", line)
                else:
                    yield from self._wrap(line, indent=2, hang=len(key) + 2)

    def _cause(self, cause: SuiteCause) -> Iterator[Text]:
        title = Text.assemble((f"{counted(cause.size, 'test')}: ", "bold"), cause.title)
        yield from self._wrap(title, indent=2, hang=2, most=3)
        for start in range(0, len(self._groups), self._fitting):
            groups = self._groups[start : start + self._fitting]
            yield from self._heading(range(start + 1, start + len(groups) + 1))
            for row in cause.rows[: self._most_rows]:
                states = (row.states[group[0]] for group in groups)
                marks = Text(self._gap).join(Text(GLYPHS[x], _STYLES.get(x, "dim")) for x in states)
                names, rest = row.first_names(self._most_names)
                for name in names:
                    yield Text.assemble("  ", marks, "  ", self._fitted(name, marks.cell_len + 4))
                if rest:
                    yield Text.assemble("  ", marks, "  ", (f"and {rest:,} more", "dim"))
        if rest := sum(len(row.tests) for row in cause.rows[self._most_rows :]):
            yield from self._wrap(Text(f"and {counted(rest, 'more test')}", "dim"), indent=2)

    def _heading(self, numbers: Sequence[int]) -> Iterator[Text]:
        """Yield the columns' numbers, each with its digits one above the other."""
        padded = [str(number).rjust(len(str(numbers[-1]))) for number in numbers]
        for digits in zip(*padded, strict=True):
            yield Text(f"  {self._gap.join(digits)}", "dim")

    def _fitted(self, test: str, taken: int) -> str:
        """Cut an id's folders and file first, since its name says more."""
        name, room = one_line(test, 1000), self._width - taken
        if cell_len(name) <= room:
            return name
        path = name.partition("[")[0]
        starts = (n for n, letter in enumerate(path) if letter == "/" or path.startswith("::", n))
        for start in starts:
            if cell_len(name := f"…{one_line(test, 1000)[start:]}") <= room:
                return name
        return set_cell_size(name, room - 1) + "…" if "::" in path else f"…{name[1 - room :]}"
