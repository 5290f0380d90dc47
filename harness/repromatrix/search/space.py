"""The space that a search moves in: one repro, its selected cells, and the axes held fixed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from repromatrix.errors import InputError
from repromatrix.resolve.environment import EnvironmentSpec
from repromatrix.resolve.sources import Sources
from repromatrix.results import Outcome
from repromatrix.runner.plan import Plan, Runnable
from repromatrix.search.trials import Trial, TrialRunner
from repromatrix.study.axes import PYTHON, kind_of
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job
from repromatrix.study.model import Axis, Repro, Study

_MAX_TRIES = 4


@dataclass(frozen=True)
class SearchSpace:
    jobs: Sequence[Job]
    python_axis: Axis | None
    """The study's or the flags' Python axis, if either has one."""
    sources: Sources
    plan_job: Callable[[Job], Plan]
    can_install: bool
    """False in an existing environment, where no package can be varied."""

    @property
    def repro(self) -> Repro:
        return self.jobs[0].repro

    @property
    def cells(self) -> list[Cell]:
        return [job.cell for job in self.jobs]

    def plan(self, cell: Cell, environment: EnvironmentSpec | None = None) -> Plan:
        return self.plan_job(self.jobs[0].at(cell, environment))

    def plan_as_in_study(self, cell: Cell, latest: frozenset[str] = frozenset()) -> Plan:
        """Plan a cell with the date that the study gives it, which `latest` moves to today."""
        latest |= {a for job in self.jobs for a in job.latest if cell.get(a) == job.cell[a]}
        return self.plan_job(replace(self.jobs[0].at(cell), latest=latest))

    def require_installing(self, what: str) -> None:
        if not self.can_install:
            raise InputError(
                f"{what} needs other packages, and --in-env installs nothing. Drop --in-env; "
                "with it, only commits, variables and arguments can be searched."
            )

    def fixed_axes(self, searched: Sequence[str]) -> list[Cell]:
        """Return the cells without the searched axes: on the CPU if any is, the newest first."""
        cells = list(dict.fromkeys(cell.without(searched) for cell in self.cells))
        cells = [cell for cell in cells if not cell.wants_gpu] or cells
        cells.sort(key=lambda cell: [kind_of(a).sort_key(x) for a, x in cell.items()], reverse=True)
        if self.python_axis or PYTHON in searched:
            return cells
        # Nothing asked for this Python, so another will do where the ends need it.
        pythons = reversed(self.sources.pythons.minors)
        return cells + [cell | {PYTHON: str(python)} for python in pythons for cell in cells]

    def choose_fixed_axes(
        self, searched: Sequence[str], ends: Callable[[Cell], Sequence[Trial]], trials: TrialRunner
    ) -> Cell:
        """Prefer values with which both ends can run, and the bad end shows the failure."""
        cells = self.fixed_axes(searched)
        distinct: dict[Cell, Cell] = {}
        for cell in cells:
            kind = Cell(cell.packages | cell.settings)
            if kind not in distinct and all(isinstance(t.plan, Runnable) for t in ends(cell)):
                distinct[kind] = cell
        usable = list(distinct.values()) or cells[:1]
        sought = Outcome.REPRODUCED if self.repro.spec.expect else Outcome.FAIL
        for cell in usable[:_MAX_TRIES] if len(usable) > 1 else ():
            bad = ends(cell)[-1]
            trials.listener.say(f"looking for the failure in {bad.plan.job.label}")
            if trials.peek(bad) is sought:
                return cell
        return usable[0]


def sole_repro(jobs: Sequence[Job]) -> Repro:
    names = dict.fromkeys(job.repro.name for job in jobs)
    if len(names) > 1:
        raise InputError(f"a search takes one repro. Add --repro with one of: {', '.join(names)}.")
    return jobs[0].repro


def python_axis(study: Study, repro: Repro) -> Axis | None:
    axes = (*study.matrix.axes, *repro.matrix.axes)
    return next((axis for axis in axes if axis.name == PYTHON), None)
