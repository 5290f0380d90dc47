"""What a search moves through: one repro's cells, and the Pythons that suit others near them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from repromatrix.errors import InputError
from repromatrix.inputs.checkouts import Checkout
from repromatrix.inputs.git import Git
from repromatrix.inputs.snapshot import Snapshot, Snapshots
from repromatrix.resolve.environment import EnvironmentSpec
from repromatrix.resolve.sources import Sources
from repromatrix.runner.default_python import evidence_of, instead_of_default
from repromatrix.runner.plan import Plan, Runnable
from repromatrix.runner.python_choice import DEFAULT_PYTHON, PythonChooser, PythonFit, nearest_first
from repromatrix.study.axes import PYTHON, kind_of
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job
from repromatrix.study.model import Axis, Repro


@dataclass(frozen=True)
class CommitSource:
    """A checkout, with the means to read its commits."""

    checkout: Checkout
    git: Git
    snapshots: Snapshots

    def check_out(self, commit: str) -> Snapshot:
        return self.snapshots.of_commit(self.checkout.folder, commit)


@dataclass(frozen=True)
class SearchSpace:
    """The selected cells of one repro, and the means to plan others near them."""

    jobs: Sequence[Job]
    python_axis: Axis | None
    """The study's or the flags' Python axis, if either has one."""
    sources: Sources
    plan_job: Callable[[Job], Plan]
    can_install: bool
    """False in an existing environment, where no package can be varied."""
    chooser: PythonChooser
    python_is_free: bool
    """Whether neither the study nor a flag says anything about the Python."""
    say: Callable[[str], None]
    repository: CommitSource | None = None
    """The checkout that `--source` gives the repro."""

    @property
    def python_is_from_flag(self) -> bool:
        return bool(self.python_axis and self.python_axis.is_from_flag)

    @property
    def repro(self) -> Repro:
        return self.jobs[0].repro

    @property
    def cells(self) -> list[Cell]:
        return [job.cell for job in self.jobs]

    def plan(self, cell: Cell, environment: EnvironmentSpec | None = None) -> Plan:
        return self.plan_job(self.jobs[0].at(cell, environment))

    def on_python(self, job: Job, python: str) -> Plan:
        return self.plan_job(replace(job, cell=job.cell | {PYTHON: python}))

    def with_only_dated_tools(self) -> "SearchSpace":
        """Return the space in which no failed build is tried again with today's tools."""
        spec = replace(self.repro.environment, only_dated_tools=True)
        repro = replace(self.repro, environment=spec)
        return replace(
            self, jobs=[replace(job, repro=repro, environment=spec) for job in self.jobs]
        )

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

    def require_running(self, what: str) -> None:
        if self.repro.spec.resolve_only:
            raise InputError(
                f"{what} needs a program, and a resolve_only repro runs nothing. Choose another."
            )

    def fixed_axes(self, searched: Sequence[str]) -> list[Cell]:
        """Return the cells without the searched axes: on the CPU if any is, the newest first."""
        # A Python that was chosen for one of the study's cells says nothing of the search's ends.
        usual = {PYTHON: DEFAULT_PYTHON} if self.python_is_free else {}
        cells = list(dict.fromkeys((cell | usual).without(searched) for cell in self.cells))
        cells = [cell for cell in cells if not cell.wants_gpu] or cells
        cells.sort(key=lambda cell: [kind_of(a).sort_key(x) for a, x in cell.items()], reverse=True)
        return cells

    def pythons_for(
        self,
        jobs: Sequence[Job],
        among: Iterable[str] | None = None,
        *,
        near: str | None = None,
        of_their_day: bool = False,
    ) -> Iterator[str]:
        """Yield the Pythons on which all these jobs run, with no pin dropped or needlessly built.

        They come in the order of `among`, or else by their distance from `near`. With neither, the
        usual one is first. `of_their_day` asks that each package had a wheel at the job's date.
        """
        if among is None:
            nearest = near or self.repro.named_python or DEFAULT_PYTHON
            others = nearest_first(self.chooser.pythons, nearest)
            among = dict.fromkeys([near or DEFAULT_PYTHON, *others])
        for python in among:
            plans = (self.on_python(job, python) for job in jobs)
            fits = (isinstance(x, Runnable) and self._fit(x.job, of_their_day) for x in plans)
            if all(fit and fit.suits and not (of_their_day and fit.late_wheels) for fit in fits):
                yield python

    def shared_python(self, ends: Sequence[Job]) -> str | None:
        """Return the Python that suits all these ends, if there is one and the study names none."""
        python = next(self.pythons_for(ends), None) if self.python_is_free and ends else None
        if python:
            self.announce_python(python, ends)
        return python

    def announce_python(self, python: str, ends: Sequence[Job]) -> None:
        """Say why a search between these ends is not on the usual Python."""
        unsuited = (job for job in ends if not any(self.pythons_for([job], [DEFAULT_PYTHON])))
        if python != DEFAULT_PYTHON and (job := next(unsuited, None)):
            plan = self.on_python(job, DEFAULT_PYTHON)
            why = self._fit(plan.job).reason if isinstance(plan, Runnable) else plan.problem.cause
            self.say(instead_of_default(python, why))

    def _fit(self, job: Job, thorough: bool = False) -> PythonFit:
        cell = job.cell
        return self.chooser.fit(cell.python, evidence_of(job), cell.packages, thorough=thorough)
