"""Find an environment in which the program passes, for a blame that was given only a bad one."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from packaging.version import Version

from repromatrix.errors import HostError, InputError
from repromatrix.frameworks import FRAMEWORKS, comes_with, leader_of
from repromatrix.resolve.environment import (
    EnvironmentSpec,
    exact_version,
    name_of,
    parse,
    with_version,
)
from repromatrix.resolve.index import Index, Releases
from repromatrix.results import Outcome, Result
from repromatrix.runner.default_python import evidence_of
from repromatrix.runner.plan import SETTLING_TIME, Runnable
from repromatrix.runner.python_choice import nearest_first
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.experiment import Trial, TrialRunner
from repromatrix.search.core.space import SearchSpace
from repromatrix.study.axes import PYTHON, kind_of
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job

_MAX_NEIGHBOURS = 8
_DAYS_BACK = (30, 180, 365, 2 * 365, 3 * 365, 5 * 365)


def neighbours(bad: Job, space: SearchSpace) -> list[Trial]:
    """Return the study's other cells that can run, the nearest to the bad one first."""
    red = bad.cell
    cells = [cell for cell in space.cells if cell.cuda == red.cuda]

    def distance(cell: Cell) -> tuple[int, int]:
        steps = []
        for axis in (axis for axis in cell if cell[axis] != red.get(axis, cell[axis])):
            values = {red[axis], *(each[axis] for each in cells if axis in each)}
            order = sorted(values, key=kind_of(axis).sort_key)
            steps.append(abs(order.index(cell[axis]) - order.index(red[axis])))
        return len(steps), sum(steps)

    # A package list has a cell too, but the study's own environment in that cell is another.
    is_listed = bad.environment != space.repro.environment
    near = (cell for cell in sorted(cells, key=distance) if is_listed or cell != red)
    plans = [plan for plan in map(space.plan_as_in_study, near) if isinstance(plan, Runnable)]
    if not plans and not space.can_install:
        raise InputError(
            "there is no other cell that can run here to compare --bad with. "
            "Name a good environment with --good."
        )
    return [Trial(str(plan.job.cell), plan) for plan in plans]


def find_passing_side(
    near: list[Trial], bad: Job, failed: Result, space: SearchSpace, trials: TrialRunner
) -> tuple[Trial, Result, list[str]]:
    """Try the neighbours, then the same packages at other dates, then on other Pythons.

    Return the first that passes, with a note on what was tried if it is no cell of the study.
    """
    tried: list[str] = []

    def first_to_pass(candidates: Iterable[Trial]) -> tuple[Trial, Result] | None:
        for trial in candidates:
            result = trials.run([trial])[0].result
            if result.outcome is Outcome.PASS:
                return trial, result
            tried.append(f"{trial.label} ({result.outcome})")
        return None

    cheap = (x for n, x in enumerate(near) if n < _MAX_NEIGHBOURS or trials.is_stored(x))
    if found := first_to_pass(cheap):
        return *found, []
    if space.can_install:
        trials.listener.say("no cell passes, so trying the same packages at other dates")
        others = (_at_other_dates(bad, failed, space), _on_other_pythons(bad, space))
        if found := first_to_pass(trial for each in others for trial in each):
            before = f", after trying {', '.join(tried)}" if tried else ""
            return *found, [f"the good side is {found[0].label}{before}"]
    raise NoAnswer(
        f"No environment near the bad one passes. Tried: {', '.join(tried) or 'none could run'}. "
        "The script itself may be broken; otherwise name a good environment with --good."
    )


def _at_other_dates(bad: Job, failed: Result, space: SearchSpace) -> Iterator[Trial]:
    index, today = space.sources.index, datetime.now(UTC).date()
    cell = bad.cell.without(bad.cell.packages)
    # An axis's version gives way as a pin does.
    pins = (f"{name}=={version}" for name, version in bad.cell.packages.items())
    spec = replace(bad.environment, requires=(*pins, *bad.environment.requires))
    for day in _days_to_try(failed, index, today):
        then = _unpinned(spec, day, index)
        if not (then.requires or then.no_deps or bad.repro.installs_project):
            continue
        job = bad.at(cell, replace(then, as_of="today" if day == today else str(day)))
        python = _python_for(job, space)
        plan = space.plan(cell | {PYTHON: python}, job.environment)
        where = "" if python == cell.python else f" on Python {python}"
        yield Trial(f"the packages as of {job.environment.as_of}{where}", plan)


def _days_to_try(failed: Result, index: Index, today: date) -> list[date]:
    """Return a framework's own week, the eve of the newest release, today, and earlier days."""
    days = {}
    for name, version in failed.packages.items():
        release = _releases(index, name).get(Version(Version(version).public))
        if release and release.date:
            days[name] = release.date.date()
    if not days:
        return [today]
    newest = max(days.values())
    own_weeks = [day + SETTLING_TIME for name, day in days.items() if name in FRAMEWORKS]
    earlier = (newest - timedelta(days=number) for number in _DAYS_BACK)
    eve = newest - timedelta(days=1)
    return list(dict.fromkeys([*(x for x in own_weeks if x < newest), eve, today, *earlier]))


def _unpinned(spec: EnvironmentSpec, day: date, index: Index) -> EnvironmentSpec:
    """Lift every pin, and leave out what did not yet exist or comes with a framework anyway."""
    names = set(map(name_of, (*spec.requires, *spec.no_deps)))

    def is_wanted(name: str) -> bool:
        leader = leader_of(name)
        if leader != name and leader in names and comes_with(name, leader):
            return False
        first = min(filter(None, (x.date for x in _releases(index, name).values())), default=None)
        return first is None or first.date() <= day

    def lifted(listed: Iterable[str]) -> Iterator[str]:
        for text in listed:
            if not exact_version(text):
                yield text
            elif is_wanted(name_of(text)):
                marker = parse(text).marker
                yield with_version(text, None) + (f"; {marker}" if marker else "")

    return replace(
        spec,
        requires=tuple(dict.fromkeys(lifted(spec.requires))),
        no_deps=tuple(lifted(spec.no_deps)),
        constraints=tuple(text for text in spec.constraints if not exact_version(text)),
    )


def _python_for(job: Job, space: SearchSpace) -> str:
    """Keep the bad side's Python, so that it is no suspect, unless the date lacks its wheels."""
    own, spec = job.cell.python, evidence_of(job)
    if space.python_is_from_flag:
        return own
    kept = space.chooser.fit(own, spec, thorough=True)
    if kept.suits and not kept.late_wheels:
        return own
    return next((fit.python for fit in space.chooser.rank(spec)), own)


def _on_other_pythons(bad: Job, space: SearchSpace) -> Iterator[Trial]:
    """Yield the very same requirements on the nearest other Python that suits them."""
    pythons = () if space.python_is_from_flag else space.chooser.pythons
    for python in nearest_first(pythons, bad.cell.python):
        plan = space.plan(bad.cell | {PYTHON: python}, bad.environment)
        if Version(python).minor != Version(bad.cell.python).minor and space.suits(plan):
            yield Trial(f"the same packages on Python {python}", plan)
            return


def _releases(index: Index, name: str) -> Releases:
    with suppress(HostError):
        return index.releases(name)
    return {}
