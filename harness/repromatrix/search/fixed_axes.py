"""Choose the repro, and the values at which the other axes are held during a search."""

from collections.abc import Callable, Sequence

from repromatrix.commands.placement import cpu_only_notice
from repromatrix.commands.workbench import Workbench
from repromatrix.errors import InputError
from repromatrix.results import Outcome
from repromatrix.runner.job import State
from repromatrix.search.prober import Trial
from repromatrix.study.cells import CPU, CUDA, PYTHON, package_axes, value_order, wants_gpu
from repromatrix.study.matrix import find_axis
from repromatrix.study.model import Repro
from repromatrix.system.parallel import map_in_parallel

_MAX_TRIES = 4


def sole_repro(bench: Workbench) -> Repro:
    repros = {pairing.repro.name: pairing.repro for pairing in bench.pairings}
    if len(repros) > 1:
        raise InputError(f"a search takes one repro. Add --repro with one of: {', '.join(repros)}.")
    has_both = len({wants_gpu(pairing.cell) for pairing in bench.pairings}) == 2
    if has_both and bench.planner.site.gpus:
        bench.listener.say(cpu_only_notice(bench.planner.site.gpus))
    return bench.pairings[0].repro


def candidate_cells(bench: Workbench, searched: Sequence[str]) -> list[dict[str, str]]:
    """The selected cells without the searched axes: on the CPU if any is, and the newest first."""
    cells = [
        {
            axis: value
            for axis, value in pairing.cell.items()
            if not find_axis(dict.fromkeys(searched), axis)
        }
        for pairing in bench.pairings
    ]
    cells = [cell for cell in cells if cell[CUDA] == CPU] or cells
    cells = list({tuple(cell.items()): cell for cell in cells}.values())
    cells.sort(key=lambda cell: [value_order(value) for value in cell.values()], reverse=True)
    repro = bench.pairings[0].repro
    names_python = any(axis.name == PYTHON for axis in (*bench.study.grid.axes, *repro.grid.axes))
    if names_python or PYTHON in searched:
        return cells
    # Nothing asked for this Python, so another will do where the ends need it.
    return cells + [
        cell | {PYTHON: str(python)}
        for python in reversed(bench.tools.pythons.minors)
        for cell in cells
    ]


def choose_cell(
    cells: Sequence[dict[str, str]],
    ends: Callable[[dict[str, str]], Sequence[Trial]],
    bench: Workbench,
) -> dict[str, str]:
    """One in which both ends can run and, if the packages differ, the bad end shows the failure."""
    by_packages: dict[object, dict[str, str]] = {}
    for cell in cells:
        packages = tuple(package_axes(cell).items())
        if packages not in by_packages and all(t.job.state is State.RUNNABLE for t in ends(cell)):
            by_packages[packages] = cell
    usable = list(by_packages.values()) or list(cells[:1])
    for cell in usable[:_MAX_TRIES] if len(usable) > 1 else ():
        bad = ends(cell)[-1]
        bench.listener.say(f"looking for the failure in {bad.job.label}")
        (result,) = map_in_parallel(
            lambda trial: bench.evaluator.evaluate(trial.job, source=trial.source).result,
            [bad],
            1,
            bench.tools.stop,
        )
        bench.listener.finished(bad.job.label, None)
        if result.outcome is (Outcome.REPRODUCED if bad.job.repro.spec.expect else Outcome.FAIL):
            return cell
    return usable[0]
