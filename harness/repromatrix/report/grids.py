"""Arrange one repro's results as grids: one for each device, all with the same rows and columns."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from repromatrix.report.coordinates import (
    AxisValue,
    Machine,
    axis_values,
    is_setting,
    machine_of,
    setting_labels,
    sort_key,
    stands_for,
    value_in_words,
)
from repromatrix.report.marks import explanation, failed, measured, tally_line
from repromatrix.results import Outcome, Result
from repromatrix.study.axes import CUDA, PACKAGE_KIND, PYTHON, kind_of
from repromatrix.study.cells import Cell
from repromatrix.text import listed, sentence

Row = tuple[AxisValue, ...]
_Cells = dict[tuple[Row, AxisValue], Result]


@dataclass(frozen=True)
class Grid:
    """A grid holds one repro's results on one device."""

    device: str
    cells: _Cells
    """The results are keyed by row and column, and an excluded cell is absent."""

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
    """A panel holds one repro's grids, and the rows and columns that they share."""

    def __init__(self, results: Sequence[Result]) -> None:
        values = axis_values(result.cell for result in results)
        packages = [axis for axis in values if kind_of(axis) is PACKAGE_KIND]
        settings = list(filter(is_setting, values))
        across = max(packages, key=lambda axis: len(values[axis]), default=PYTHON)
        if len(values.get(across, ())) == 1 and len(values.get(PYTHON, ())) > 1:
            across = PYTHON
        self.column_axis, self.columns = across, values.get(across, [None])
        self.row_axes = [x for x in (*packages, PYTHON, *settings) if x in values and x != across]
        self.setting_labels = {axis: setting_labels(axis, values[axis]) for axis in settings}
        """Each variable and argument axis maps its values to short, distinct labels."""

        devices: dict[str, dict[Machine, _Cells]] = defaultdict(lambda: defaultdict(dict))
        ranks = {}
        # Where a file holds one cell twice, the failure is the one to show.
        for result in sorted(results, key=lambda result: (measured(result), failed(result))):
            row = tuple(result.cell.get(axis) for axis in self.row_axes)
            ranks[row] = [values[axis].index(result.cell.get(axis)) for axis in self.row_axes]
            slot = row, result.cell.get(across)
            devices[Cell(result.cell).cuda][machine_of(result)][slot] = result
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
            value_in_words(axis, value, self.setting_labels.get(axis, {}).get(value))
            for axis, value in zip(self.row_axes, row, strict=True)
        )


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
