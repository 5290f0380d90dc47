"""Arrange one repro's results as grids: one for each device, all with the same rows and columns."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from repromatrix.report.marks import explanation, failed, measured, tally_line
from repromatrix.report.places import axis_order, axis_values, gpu_of, setting
from repromatrix.results import Outcome, Result
from repromatrix.study.cells import CPU, CUDA, PYTHON, package_axes
from repromatrix.text import listed, sentence

Row = tuple[str, ...]
_Slot = tuple[Row, str]


@dataclass(frozen=True)
class Grid:
    device: str
    cells: dict[_Slot, Result]
    """By row and column. An excluded cell is absent."""

    @property
    def measured(self) -> bool:
        return any(map(measured, self.cells.values()))


@dataclass(frozen=True)
class Panel:
    row_axes: list[str]
    rows: list[Row]
    column_axis: str
    columns: list[str]
    grids: list[Grid]

    @property
    def measured(self) -> bool:
        return any(grid.measured for grid in self.grids)

    def rows_of(self, grid: Grid) -> list[Row]:
        used = {row for row, _ in grid.cells}
        return [row for row in self.rows if row in used]


def lay_out(results: Sequence[Result]) -> Panel:
    values = axis_values(result.cell for result in results)
    packages = list(package_axes(dict.fromkeys(values, "")))
    column_axis = max(packages, key=lambda axis: len(values[axis]), default=PYTHON)
    if len(values.get(column_axis, ())) == 1 and len(values.get(PYTHON, ())) > 1:
        column_axis = PYTHON
    row_axes = [axis for axis in (*packages, PYTHON) if axis in values and axis != column_axis]

    devices: dict[str, dict[str, dict[_Slot, Result]]] = defaultdict(lambda: defaultdict(dict))
    rows = set()
    # Where a file holds one cell twice, the failure is the one to show.
    for result in sorted(results, key=lambda result: (measured(result), failed(result))):
        row = tuple(result.cell.get(axis, "") for axis in row_axes)
        rows.add(row)
        slot = row, result.cell.get(column_axis, "")
        devices[result.cell.get(CUDA, CPU)][gpu_of(result)][slot] = result

    rank = {axis: {value: i for i, value in enumerate(values[axis])} for axis in row_axes}
    return Panel(
        row_axes,
        sorted(rows, key=lambda row: [rank[a][v] for a, v in zip(row_axes, row, strict=True)]),
        column_axis,
        values.get(column_axis, [""]),
        [grid for cuda in sorted(devices, key=axis_order) for grid in _grids(cuda, devices[cuda])],
    )


def _grids(cuda: str, by_gpu: dict[str, dict[_Slot, Result]]) -> list[Grid]:
    device = setting(CUDA, cuda)
    # What never reached a GPU (impossible, not run) holds for each of them.
    shared = by_gpu.pop("", {})
    grids = [Grid(f"{device}, {gpu}", shared | by_gpu[gpu]) for gpu in sorted(by_gpu)]
    hidden = {s: r for s, r in shared.items() if all(s in cells for cells in by_gpu.values())}
    return [*grids, Grid(device, hidden)] if hidden else grids


def why_nothing_ran(results: Sequence[Result]) -> str:
    """One line for a panel or a grid that has no verdict."""
    obstacles = [result for result in results if result.outcome is not Outcome.IMPOSSIBLE]
    # A CUDA cell's reason is usually the missing GPU, which hides what stopped the CPU cells.
    on_cpu = [result for result in obstacles if result.cell.get(CUDA, CPU) == CPU]
    reasons = Counter(filter(None, map(explanation, on_cpu or obstacles or results)))
    commonest = listed([reason for reason, _ in reasons.most_common(1)])
    return sentence(f"Nothing ran ({tally_line(results)}){': ' if reasons else ''}{commonest}")
