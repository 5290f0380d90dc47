"""What a search moves through: one repro's cells, and the releases, dates or commits to try."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.errors import InputError
from repromatrix.frameworks import frameworks_among
from repromatrix.inputs.checkouts import Checkout
from repromatrix.inputs.git import Commit, Git
from repromatrix.inputs.snapshot import Snapshot, Snapshots
from repromatrix.resolve.environment import EnvironmentSpec
from repromatrix.resolve.sources import Sources
from repromatrix.results import Outcome
from repromatrix.runner.default_python import evidence_of, instead_of_default
from repromatrix.runner.evaluation import Evaluation
from repromatrix.runner.plan import Plan, Runnable
from repromatrix.runner.python_choice import DEFAULT_PYTHON, PythonChooser, PythonFit, nearest_first
from repromatrix.search.core import history
from repromatrix.search.core.experiment import Trial, TrialRunner
from repromatrix.search.core.history import Ends, Step
from repromatrix.study.axes import PYTHON, kind_of
from repromatrix.study.cells import Cell, find_axis
from repromatrix.study.job import Job
from repromatrix.study.load import axis_name
from repromatrix.study.model import Axis, Repro, Study
from repromatrix.study.schema import is_name

RELEASES, DATES, COMMITS = "releases", "dates", "commits"
_MAX_TRIES = 4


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
    contrast: Callable[[Sequence[Evaluation]], float] | None = None
    """How far apart two ends are, in a search for something other than a failure."""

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

    def fixed_axes(self, searched: Sequence[str]) -> list[Cell]:
        """Return the cells without the searched axes: on the CPU if any is, the newest first."""
        # A Python that was chosen for one of the study's cells says nothing of the search's ends.
        usual = {PYTHON: DEFAULT_PYTHON} if self.python_is_free else {}
        cells = list(dict.fromkeys((cell | usual).without(searched) for cell in self.cells))
        cells = [cell for cell in cells if not cell.wants_gpu] or cells
        cells.sort(key=lambda cell: [kind_of(a).sort_key(x) for a, x in cell.items()], reverse=True)
        if self.python_axis or PYTHON in searched:
            return cells
        # Nothing asked for this Python, so another will do where the ends need it.
        return cells + [cell | {PYTHON: python} for python in self._pythons for cell in cells]

    @property
    def _pythons(self) -> list[str]:
        named = self.repro.named_python
        others = nearest_first(map(str, self.sources.pythons.minors), named or DEFAULT_PYTHON)
        return list(dict.fromkeys([DEFAULT_PYTHON, *others]))

    def suits(self, plan: Plan) -> bool:
        """Tell whether a plan can run with none of its pins dropped or needlessly built."""
        return isinstance(plan, Runnable) and self._fit(plan.job).suits

    def shared_python(self, ends: Sequence[Job]) -> str | None:
        """Return the Python that suits all these ends, if there is one and the study names none."""

        def on(python: str) -> list[Plan]:
            return [self.plan_job(replace(job, cell=job.cell | {PYTHON: python})) for job in ends]

        for python in self._pythons if self.python_is_free and ends else ():
            if all(map(self.suits, on(python))):
                self._announce(python, on(DEFAULT_PYTHON))
                return python
        return None

    def _fit(self, job: Job) -> PythonFit:
        return self.chooser.fit(job.cell.python, evidence_of(job), job.cell.packages)

    def _announce(self, python: str, usual: Sequence[Plan]) -> None:
        """Say why the search is not on the usual Python, on which its ends have these plans."""
        unsuited = (plan for plan in usual if python != DEFAULT_PYTHON and not self.suits(plan))
        if plan := next(unsuited, None):
            why = self._fit(plan.job).reason if isinstance(plan, Runnable) else plan.reason
            self.say(instead_of_default(python, why.partition(";")[0]))

    def choose_fixed_axes(
        self, searched: Sequence[str], ends: Callable[[Cell], Sequence[Trial]], trials: TrialRunner
    ) -> Cell:
        """Prefer values with which both ends can run, and the bad end shows the failure."""
        cells, is_free = self.fixed_axes(searched), self.python_is_free and PYTHON not in searched
        runnable: dict[Cell, Cell] = {}
        suited: dict[Cell, Cell] = {}
        for cell in cells:
            kind = Cell(cell.packages | cell.settings)
            plans = [] if kind in suited else [trial.plan for trial in ends(cell)]
            if plans and all(isinstance(plan, Runnable) for plan in plans):
                runnable.setdefault(kind, cell)
                if not is_free or all(map(self.suits, plans)):
                    suited[kind] = cell
        chosen = self._with_the_failure(
            list((runnable | suited).values()) or cells[:1], ends, trials
        )
        if is_free:
            usual = ends(chosen | {PYTHON: DEFAULT_PYTHON})
            self._announce(chosen.python, [trial.plan for trial in usual])
        return chosen

    def _with_the_failure(
        self, usable: Sequence[Cell], ends: Callable[[Cell], Sequence[Trial]], trials: TrialRunner
    ) -> Cell:
        if (contrast := self.contrast) and len(usable) > 1:
            trials.listener.say("looking for the cell in which the ends differ most")
            return max(usable[:_MAX_TRIES], key=lambda x: contrast(list(map(trials.peek, ends(x)))))
        sought = [Outcome.FAIL, Outcome.TIMEOUT, Outcome.FLAKY]
        sought = [Outcome.REPRODUCED] if self.repro.spec.expect else sought
        for cell in usable[:_MAX_TRIES] if len(usable) > 1 else ():
            bad = ends(cell)[-1]
            trials.listener.say(f"looking for the failure in {bad.plan.job.label}")
            if trials.peek(bad).result.outcome in sought:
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


@dataclass(frozen=True)
class CommitSource:
    """The checkout that `--source` gives the repro, with the means to read its commits."""

    checkout: Checkout
    git: Git
    snapshots: Snapshots

    @property
    def check_out(self) -> Callable[[str], Snapshot]:
        return partial(self.snapshots.of_commit, self.checkout.folder)


@dataclass(frozen=True)
class Subject:
    """What a bisection is over, with its steps from the good end to the bad."""

    kind: str
    name: str
    fixed_axes: Cell
    steps: list[Step]
    finds_fix: bool
    commits: tuple[Commit, ...] = ()


def choose_subject(
    space: SearchSpace,
    trials: TrialRunner,
    repository: CommitSource | None,
    package: str | None,
    ends: Ends,
    *,
    every_release: bool,
) -> Subject:
    source = space.repro.spec.source
    given = [end for end in (ends.good, ends.bad) if end]
    if package is None and any(map(history.looks_like_day, given)):
        return _dates(space, ends)
    axes = list(space.cells[0].packages)
    framework = next((each.name for each in frameworks_among(axes)), None)
    are_versions = bool(given) and all("." in end and end[0].isdigit() for end in given)
    if source and (package == source or (package is None and not (framework and are_versions))):
        return _commits(space, trials, repository, source, ends)
    package = package or (axes[0] if len(axes) == 1 else framework)
    if package is None:
        raise InputError(
            "say what to search: --package NAME for releases, dates such as --good 2024-03-01, "
            "or --source NAME=PATH for commits."
        )
    if not kind_of(package).changes_lock:
        raise InputError(f"--package: {package} has no releases. `blame` compares its values.")
    if not is_name(package):
        raise InputError(f"--package: {package!r} is not the name of a package. Write it as jax.")
    return _releases(space, trials, axis_name(package), ends, every_release)


def into_merge(subject: Subject, newer: int, repository: CommitSource) -> Subject | None:
    """Return the commits that the newer side of a boundary brought in, if it is a merge."""
    merge = subject.commits[newer]
    if len(merge.parents) < 2:
        return None
    commits = repository.git.merged_by(repository.checkout.folder, merge)
    commits = commits[:: -1 if subject.finds_fix else 1]
    steps = history.commit_steps(commits, subject.steps[0].trial().plan, repository.check_out)
    return replace(subject, steps=steps, commits=tuple(commits)) if len(commits) > 1 else None


def _releases(
    space: SearchSpace, trials: TrialRunner, package: str, ends: Ends, every: bool
) -> Subject:
    space.require_installing("a search over releases")
    releases = history.releases_between(package, ends, space.sources, every_release=every)
    axis = find_axis(space.cells[0], package) or package

    def steps_in(cell: Cell) -> list[Step]:
        steps = history.release_steps(releases, lambda version: space.plan(cell | {axis: version}))
        # With no --bad, the end is the newest release that this cell can run.
        ends_at = (x for x in reversed(steps) if ends.bad or isinstance(x.trial().plan, Runnable))
        last = steps.index(next(ends_at, steps[-1]))
        return steps[: last + 1] if last else steps

    def ends_in(cell: Cell) -> list[Trial]:
        steps = steps_in(cell)
        return [step.trial() for step in (steps[:1] if ends.good else []) + steps[-1:]]

    cell = space.choose_fixed_axes([package], ends_in, trials)
    steps = steps_in(cell)
    finds_fix = Version(steps[0].label) > Version(steps[-1].label)
    return Subject(RELEASES, canonicalize_name(package), cell, steps, finds_fix)


def _dates(space: SearchSpace, ends: Ends) -> Subject:
    space.require_installing("a search over dates")
    cells, spec = [cell.packages for cell in space.cells], space.repro.environment
    # An axis that was not narrowed to one value moves with the date.
    moving = [axis for axis in cells[0] if len({cell.get(axis) for cell in cells}) > 1]
    spec = replace(spec, requires=(*spec.requires, *moving))
    if not (spec.requires or spec.no_deps or space.repro.installs_project):
        raise InputError("over dates, something must be free to move. Name it, as in --with jax.")
    cell = space.fixed_axes(moving)[0]

    def plan(day: date) -> Plan:
        return space.plan(cell, replace(spec, as_of=str(day)))

    steps = history.day_steps(ends, plan)
    given = [step.trial().plan.job for step in (steps[:1] if ends.good else []) + steps[-1:]]
    if python := space.shared_python(given):
        cell |= {PYTHON: python}
        steps = history.day_steps(ends, plan)
    return Subject(DATES, "the index", cell, steps, steps[0].label > steps[-1].label)


def _commits(
    space: SearchSpace,
    trials: TrialRunner,
    repository: CommitSource | None,
    source: str,
    ends: Ends,
) -> Subject:
    if repository is None:
        raise InputError(f"a search over commits needs the checkout. Give --source {source}=PATH.")
    folder, git = repository.checkout.folder, repository.git
    commits = history.commits_between(ends, folder, repository.checkout.commit or "HEAD", git)

    def steps_in(cell: Cell) -> list[Step]:
        return history.commit_steps(commits, space.plan(cell), repository.check_out)

    def ends_in(cell: Cell) -> list[Trial]:
        steps = steps_in(cell)
        return [step.trial() for step in (steps[:1] if space.contrast else []) + steps[-1:]]

    cell = space.choose_fixed_axes([], ends_in, trials)
    finds_fix = not git.history(folder, commits[0].sha, commits[-1].sha)
    return Subject(COMMITS, source, cell, steps_in(cell), finds_fix, tuple(commits))
