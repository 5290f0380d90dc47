"""Arrange one repro's results as grids: one for each device, all with the same rows and columns."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from repromatrix.report.coordinates import (
    AxisValue,
    Machine,
    axis_values,
    ends_of,
    is_setting,
    machine_of,
    setting_labels,
    sort_key,
    stands_for,
    value_in_words,
    version_labels,
)
from repromatrix.report.marks import explanation, failed, measured, tally_line
from repromatrix.results import Outcome, Result
from repromatrix.study.axes import (
    CUDA,
    LATEST,
    LOWEST,
    PACKAGE_KIND,
    PYTHON,
    as_version,
    axis_identity,
    kind_of,
)
from repromatrix.study.cells import Cell
from repromatrix.text import listed, one_line, sentence

Row = tuple[AxisValue, ...]
_Cells = dict[tuple[Row, AxisValue], Result]


@dataclass(frozen=True)
class Grid:
    """One repro's results on one device."""

    device: str
    cells: _Cells
    """The results are keyed by row and column, and an excluded cell is absent."""

    @property
    def results(self) -> list[Result]:
        """Each result once, though it may stand both under `latest` and under its version."""
        return list({id(result): result for result in self.cells.values()}.values())

    @property
    def measured(self) -> bool:
        return any(map(measured, self.cells.values()))

    @property
    def has_host_error(self) -> bool:
        return any(result.outcome is Outcome.ERROR for result in self.cells.values())

    @property
    def is_shown(self) -> bool:
        """Whether any of its cells has a verdict or a check, without which a sentence will do."""
        return any(measured(result) or result.preflight for result in self.cells.values())


class Panel:
    """One repro's grids, and the rows and columns that they share."""

    def __init__(self, results: Sequence[Result]) -> None:
        values = axis_values(result.cell for result in results)
        packages = [axis for axis in values if kind_of(axis) is PACKAGE_KIND]
        settings = list(filter(is_setting, values))
        across = max(packages, key=lambda axis: len(values[axis]), default=PYTHON)
        if len(values.get(across, ())) == 1 and len(values.get(PYTHON, ())) > 1:
            across = PYTHON
        self.column_axis = across
        placed = _in_columns(results, across)
        self.columns = sorted({x for _, x in placed} or {None}, key=lambda x: sort_key(across, x))
        """The values of the column axis. One may be `lowest` or `latest`; see `version_in`."""
        self.row_axes = [x for x in (*packages, PYTHON, *settings) if x in values and x != across]
        self.column_labels = _labels(across, placed)
        self.row_labels = {
            axis: setting_labels(axis, values[axis])
            if is_setting(axis)
            else _labels(axis, [(result, result.cell.get(axis)) for result in results])
            for axis in self.row_axes
        }
        self._versions = version_labels(values.get(across, []))

        devices: dict[str, dict[Machine, _Cells]] = defaultdict(lambda: defaultdict(dict))
        ranks = {}
        # Where a file holds one cell twice, the failure is the one to show.
        for result, column in sorted(placed, key=lambda x: (measured(x[0]), failed(x[0]))):
            row = tuple(result.cell.get(axis) for axis in self.row_axes)
            ranks[row] = [values[axis].index(result.cell.get(axis)) for axis in self.row_axes]
            devices[Cell(result.cell).cuda][machine_of(result)][row, column] = result
        self.rows = sorted(ranks, key=lambda row: ranks[row])
        cudas = sorted(devices, key=lambda cuda: sort_key(CUDA, cuda))
        self.grids = [grid for cuda in cudas for grid in _grids(cuda, devices[cuda])]

    @property
    def is_shown(self) -> bool:
        return any(grid.is_shown for grid in self.grids)

    def rows_of(self, grid: Grid) -> list[Row]:
        used = {row for row, _ in grid.cells}
        return [row for row in self.rows if row in used]

    def row_in_words(self, row: Row) -> str:
        return ", ".join(
            value_in_words(axis, value, self.row_labels[axis][value])
            for axis, value in zip(self.row_axes, row, strict=True)
        )

    def column_in_words(self, column: AxisValue) -> str:
        return value_in_words(self.column_axis, column, self.column_labels[column])

    def version_in(self, result: Result | None, column: AxisValue) -> str:
        """Return the version that a cell must show, since its column's heading does not."""
        value = result.cell.get(self.column_axis) if result else column
        return "" if value == column else self._versions[value]


def _in_columns(results: Sequence[Result], axis: str) -> list[tuple[Result, AxisValue]]:
    """Pair results with their columns. A `latest` that differs by row is still one column."""

    def varies_by_row(word: str) -> bool:
        cells = {Cell(x.cell) for x in results if word in ends_of(x, axis)}
        # In a merge of several days, one row may have had two releases under one word.
        has_one_each = len({cell.without([axis]) for cell in cells}) == len(cells)
        return has_one_each and len({cell.get(axis) for cell in cells}) > 1

    varying = list(filter(varies_by_row, (LOWEST, LATEST)))
    words = [[word for word in ends_of(result, axis) if word in varying] for result in results]
    named = {x.cell.get(axis) for x, own in zip(results, words, strict=True) if not own}
    return [
        (result, column)
        for result, own in zip(results, words, strict=True)
        for column in (*own, *{result.cell.get(axis)} & named)
    ]


def _labels(axis: str, placed: Sequence[tuple[Result, AxisValue]]) -> dict[AxisValue, str]:
    """Label each value with what it stands for, as in `0.5.0 (latest)` or `../lib (1.3.dev0)`."""
    by_value = defaultdict(list)
    for result, value in placed:
        by_value[value].append(result)
    labels = version_labels(list(by_value))
    for value, results in by_value.items():
        if value in (None, LOWEST, LATEST):
            continue
        remarks = [x for x in (LOWEST, LATEST) if all(x in ends_of(r, axis) for r in results)]
        # A wheel's name has its version.
        if not as_version(value) and not value.endswith(".whl"):
            built = {result.packages.get(axis_identity(axis)) for result in results} - {None}
            remarks += [one_line(x, 20) for x in built if x and len(built) == 1]
        if remarks:
            labels[value] += f" ({', '.join(remarks)})"
    return labels


def _grids(cuda: str, by_machine: dict[Machine, _Cells]) -> list[Grid]:
    grids = []
    # What never reached a GPU or a machine (impossible, not run) holds for each of them.
    exact = [x for x in sorted(by_machine) if not any(stands_for(x, y) for y in by_machine)]
    for machine in exact:
        parts = [*(x for x in sorted(by_machine) if stands_for(x, machine)), machine]
        grids.append((machine, {s: r for part in parts for s, r in by_machine[part].items()}))
    shown = {id(result) for _, cells in grids for result in cells.values()}
    for machine, cells in sorted(by_machine.items()):
        if hidden := {slot: result for slot, result in cells.items() if id(result) not in shown}:
            grids.append((machine, hidden))
    device = value_in_words(CUDA, cuda)
    return [
        Grid(", ".join(filter(None, (device, gpu, platform))), cells)
        for (platform, gpu), cells in grids
    ]


def why_nothing_ran(results: Sequence[Result]) -> str:
    """Return one line that says why none of these results has a verdict."""
    obstacles = [result for result in results if result.outcome is not Outcome.IMPOSSIBLE]
    # A CUDA cell's reason is usually the missing GPU, which hides what stopped the CPU cells.
    on_cpu = [result for result in obstacles if not Cell(result.cell).wants_gpu]
    reasons = Counter(filter(None, map(_obstacle, on_cpu or obstacles or results)))
    commonest = listed([reason for reason, _ in reasons.most_common(1)])
    return sentence(f"Nothing ran ({tally_line(results)}){': ' if reasons else ''}{commonest}")


def _obstacle(result: Result) -> str:
    return explanation(result.model_copy(update={"preflight": None}))
