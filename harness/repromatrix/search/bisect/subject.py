"""What a bisection is over: the releases, days or commits, and the cell that is held still."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import islice

from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.errors import InputError
from repromatrix.frameworks import frameworks_among
from repromatrix.inputs.git import Commit
from repromatrix.results import Outcome
from repromatrix.runner.plan import Plan, Runnable
from repromatrix.runner.python_choice import DEFAULT_PYTHON
from repromatrix.search.bisect.answer import HistoryKind
from repromatrix.search.bisect.metric import contrast
from repromatrix.search.bisect.steps import commit_steps, commits_between, day_steps, looks_like_day
from repromatrix.search.core.algorithms import Boundary
from repromatrix.search.core.criteria import Criterion
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.history import (
    Endpoints,
    History,
    Step,
    release_steps,
    releases_between,
)
from repromatrix.search.core.space import CommitSource, SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.study.axes import LATEST, PYTHON, kind_of
from repromatrix.study.cells import Cell, find_axis
from repromatrix.study.ends import Ends
from repromatrix.study.load import axis_name
from repromatrix.study.schema import is_name

_MAX_TRIES = 4


@dataclass(frozen=True)
class Question:
    """What to bisect, and how."""

    package: str | None
    ends: Endpoints
    try_all: bool = False
    every_release: bool = False
    flaky: bool = False
    metric: str | None = None

    def __post_init__(self) -> None:
        given = {"--all": self.try_all, "--flaky": self.flaky, "--metric": self.metric is not None}
        if len(flags := [flag for flag, is_given in given.items() if is_given]) > 1:
            raise InputError(f"{' and '.join(flags)} are different searches. Give one of them.")
        if self.metric is not None and not re.fullmatch(r"[\w.-]{1,80}", self.metric, re.ASCII):
            raise InputError("--metric: give a name that the program prints, or time or memory.")


@dataclass(frozen=True)
class Subject:
    """What a bisection is over, with its steps from the good end to the bad."""

    kind: HistoryKind
    name: str
    fixed_axes: Cell
    steps: list[Step]
    finds_fix: bool
    commits: tuple[Commit, ...] = ()
    newer: Sequence[Step] = ()
    """The releases after the bad end, which was not given, that cannot run in this cell."""
    steps_of: Callable[[Sequence[Commit]], list[Step]] | None = None
    """Makes the steps for other commits, such as those of a merged branch."""

    def later_side(self, boundary: Boundary, repository: CommitSource) -> int:
        """Return the side of a boundary whose commit descends from the other's."""
        good, bad = boundary.last_good, boundary.first_bad
        shas = self.commits[good].sha, self.commits[bad].sha
        return bad if repository.git.is_ancestor(repository.checkout.folder, *shas) else good

    def labels(self, boundary: Boundary) -> tuple[str, str]:
        return self.steps[boundary.last_good].label, self.steps[boundary.first_bad].label

    def name_at(self, at: int) -> str:
        label = self.steps[at].label
        return f"the index of {label}" if self.kind is HistoryKind.DATES else f"{self.name} {label}"


def choose_subject(question: Question, space: SearchSpace, experiment: Experiment) -> Subject:
    source, package, ends = space.repro.spec.source, question.package, question.ends
    given = [end for end in (ends.good, ends.bad) if end]
    if package is None and any(map(looks_like_day, given)):
        return _dates(space, ends)
    axes = list(space.cells[0].packages)
    framework = next((each.name for each in frameworks_among(axes)), None)
    are_versions = bool(given) and all("." in end and end[0].isdigit() for end in given)
    if source and (package == source or (package is None and not (framework and are_versions))):
        return _commits(question, space, experiment, source)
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
    return _releases(question, space, experiment, axis_name(package))


def within_merges(
    subject: Subject,
    history: History,
    boundary: Boundary,
    criterion: Criterion,
    repository: CommitSource,
) -> tuple[Subject, History, Boundary]:
    """Go on into the branch of a guilty merge, and return the innermost search."""
    later = subject.later_side(boundary, repository)
    merge = subject.commits[later]
    if len(merge.parents) < 2 or not subject.steps_of:
        return subject, history, boundary
    is_cure = later == boundary.last_good
    before = subject.commits[boundary.first_bad if is_cure else boundary.last_good]
    for branch in repository.git.merged_by(repository.checkout.folder, merge, before.sha):
        commits = tuple(branch[::-1] if is_cure else branch)
        inner = replace(subject, steps=subject.steps_of(commits), commits=commits)
        steps = History(inner.steps, history.experiment, of_releases=False, width=history.width)
        if len(commits) > 1 and steps.has_good_and_bad_ends(criterion):
            return within_merges(inner, steps, steps.search(criterion), criterion, repository)
    return subject, history, boundary  # the merge itself is the answer


def _releases(
    question: Question, space: SearchSpace, experiment: Experiment, package: str
) -> Subject:
    space.require_installing("a search over releases")
    axis = find_axis(space.cells[0], package) or package
    ends = Endpoints(
        _as_in_a_run(question.ends.good, "--good", axis, space),
        _as_in_a_run(question.ends.bad, "--bad", axis, space),
    )
    releases = releases_between(package, ends, space.sources, every_release=question.every_release)

    def steps_in(cell: Cell) -> tuple[list[Step], list[Step]]:
        steps = release_steps(releases, lambda version: space.plan(cell | {axis: version}))
        # With no --bad, the end is the newest release that this cell can run.
        ends_at = (x for x in reversed(steps) if ends.bad or isinstance(x.trial().plan, Runnable))
        count = (steps.index(next(ends_at, steps[-1])) or len(steps) - 1) + 1
        return steps[:count], steps[count:]

    def ends_in(cell: Cell) -> list[Trial]:
        steps = steps_in(cell)[0]
        return [step.trial() for step in (steps[:1] if ends.good else []) + steps[-1:]]

    cell = _cell_to_hold([package], ends_in, question, space, experiment)
    steps, newer = steps_in(cell)
    finds_fix = Version(steps[0].label) > Version(steps[-1].label)
    name = canonicalize_name(package)
    return Subject(HistoryKind.RELEASES, name, cell, steps, finds_fix, newer=newer)


def _as_in_a_run(end: str | None, flag: str, axis: str, space: SearchSpace) -> str | None:
    """Return an end, with `latest` as the release that the study's newest cell would have."""
    if end is None or end.lower() != LATEST:
        return end
    ends = Ends(space.repro, space.sources, python_is_free=space.python_is_free)
    cell, notes = ends.settle(space.fixed_axes([axis])[0] | {axis: LATEST}, {axis: flag})
    for note in notes:
        space.say(note)
    return cell[axis]


def _dates(space: SearchSpace, ends: Endpoints) -> Subject:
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

    steps = day_steps(ends, plan)
    given = [step.trial().plan.job for step in (steps[:1] if ends.good else []) + steps[-1:]]
    if python := space.shared_python(given):
        cell |= {PYTHON: python}
        steps = day_steps(ends, plan)
    return Subject(HistoryKind.DATES, "the index", cell, steps, steps[0].label > steps[-1].label)


def _commits(
    question: Question, space: SearchSpace, experiment: Experiment, source: str
) -> Subject:
    if (repository := space.repository) is None:
        raise InputError(f"a search over commits needs the checkout. Give --source {source}=PATH.")
    folder, git = repository.checkout.folder, repository.git
    commits = commits_between(question.ends, folder, repository.checkout.commit or "HEAD", git)

    def steps_in(cell: Cell) -> list[Step]:
        return commit_steps(commits, space.plan(cell), repository.check_out)

    def ends_in(cell: Cell) -> list[Trial]:
        steps = steps_in(cell)
        return [step.trial() for step in (steps[:1] if question.metric else []) + steps[-1:]]

    cell = _cell_to_hold([], ends_in, question, space, experiment)
    finds_fix = not git.is_ancestor(folder, commits[0].sha, commits[-1].sha)
    steps_of = partial(commit_steps, plan=space.plan(cell), check_out=repository.check_out)
    return Subject(
        HistoryKind.COMMITS,
        source,
        cell,
        steps_of(commits),
        finds_fix,
        tuple(commits),
        steps_of=steps_of,
    )


def _cell_to_hold(
    searched: Sequence[str],
    ends: Callable[[Cell], Sequence[Trial]],
    question: Question,
    space: SearchSpace,
    experiment: Experiment,
) -> Cell:
    """Prefer values with which both ends can run, and the bad end shows what is sought."""
    cells, is_free = space.fixed_axes(searched), not (space.python_axis or PYTHON in searched)
    choices: dict[Cell, list[Cell]] = {}
    for cell in cells:
        pythons = [cell | {PYTHON: x} for x in space.pythons_for([])] if is_free else []
        choices.setdefault(Cell(cell.packages | cell.settings), []).extend([cell, *pythons])

    def can_run(cell: Cell) -> bool:
        return all(isinstance(trial.plan, Runnable) for trial in ends(cell))

    def suits(cell: Cell) -> bool:
        return any(space.pythons_for([trial.plan.job for trial in ends(cell)], [cell.python]))

    tests = [suits, can_run] if is_free and space.python_is_free else [can_run]
    best = (next((x for test in tests for x in each if test(x)), None) for each in choices.values())
    usable = list(islice(filter(None, best), _MAX_TRIES)) or cells[:1]
    chosen = _showing_most(usable, ends, question.metric, experiment) if usable[1:] else usable[0]
    if is_free and space.python_is_free:
        usual = ends(chosen | {PYTHON: DEFAULT_PYTHON})
        space.announce_python(chosen.python, [trial.plan.job for trial in usual])
    return chosen


def _showing_most(
    cells: Sequence[Cell],
    ends: Callable[[Cell], Sequence[Trial]],
    metric: str | None,
    experiment: Experiment,
) -> Cell:
    if metric:
        experiment.say("looking for the cell in which the ends differ most")
        return max(cells, key=lambda x: contrast(metric, list(map(experiment.peek, ends(x)))))
    for cell in cells:
        bad = ends(cell)[-1]
        experiment.say(f"looking for the failure in {bad.plan.job.label}")
        outcome = experiment.peek(bad).result.outcome
        is_failure = outcome.ran and outcome is not Outcome.PASS
        if outcome is Outcome.REPRODUCED if bad.plan.job.repro.spec.expect else is_failure:
            return cell
    return cells[0]
