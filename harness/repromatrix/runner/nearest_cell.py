"""Where no selected cell can run, find the nearest one that can."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from packaging.version import Version

from repromatrix.errors import HostError
from repromatrix.frameworks import FRAMEWORKS, framework_of
from repromatrix.problems import NeedsPython
from repromatrix.resolve.environment import requirements_in_cell
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target
from repromatrix.results import Outcome
from repromatrix.runner.plan import Blocked, NotRunnable, Plan, Runnable
from repromatrix.runner.python_choice import PythonChooser, nearest_first
from repromatrix.study.axes import PYTHON
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job

_MAX_STARTS = 8
_MAX_RELEASES = 100


def nearest_cell_advice(
    plans: Sequence[Plan], plan_job: Callable[[Job], Plan], sources: Sources
) -> str | None:
    """Name the nearest cell that can run, if none of these can for its Python or its versions."""
    if any(isinstance(plan, Runnable) for plan in plans):
        return None
    starts = [plan.job for plan in plans if _is_for_versions(plan)]
    if len(starts) > _MAX_STARTS:
        starts = starts[:: len(starts) // _MAX_STARTS]
    chooser = PythonChooser(sources)
    for changes in (_other_pythons, _other_releases):
        for job in starts:
            for cell in changes(job, sources):
                plan = plan_job(job.at(cell))
                if isinstance(plan, Runnable):
                    # A plan does not look up the pins that are no axis.
                    if not chooser.fit(cell.python, job.environment, cell.packages).obstacles:
                        return _advice(job, cell)
                elif plan.outcome is Outcome.ERROR:
                    return None
    return None


def _is_for_versions(plan: Plan) -> bool:
    if isinstance(plan, NotRunnable):
        return isinstance(plan.problem, NeedsPython)
    return isinstance(plan, Blocked) and plan.outcome is not Outcome.ERROR


def _other_pythons(job: Job, sources: Sources) -> Iterator[Cell]:
    for python in nearest_first(map(str, sources.pythons.minors), job.cell.python):
        yield job.cell | {PYTHON: python}


def _other_releases(job: Job, sources: Sources) -> Iterator[Cell]:
    """Move a framework, or else each package axis, by ever more releases either way."""
    target = Target.on_host(job.cell.python)
    pins = requirements_in_cell(job.environment, {}, target, framework_of).pins
    held = {name: x for name, x in pins.items() if name in FRAMEWORKS}
    held |= {axis: Version(value) for axis, value in job.cell.packages.items()}
    for name in sorted(held, key=lambda name: name not in FRAMEWORKS):
        versions = [held[name]]
        with suppress(HostError):
            releases = sources.index.releases(name)
            versions = sorted({held[name], *(x for x in releases if releases[x].ordinary)})
        at = versions.index(held[name])
        order = sorted(range(len(versions)), key=lambda n: (abs(n - at), -n))
        for number in order[1:_MAX_RELEASES]:
            moved = job.at(job.cell | {name: str(versions[number])})
            yield from _other_pythons(moved, sources)


def _advice(job: Job, cell: Cell) -> str:
    # The Python is always given, since a study that names none may choose it anew.
    flags = [f"--python {cell.python}"]
    flags += [f"--axis {a}={x}" for a, x in cell.packages.items() if job.cell.get(a) != x]
    return f"the nearest cell that can run is {job.repro.name} {cell}: give {' '.join(flags)}"
