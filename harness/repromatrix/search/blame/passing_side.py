"""Find an environment in which the program passes, for a blame that was given only a bad one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from itertools import islice

from packaging.version import Version

from repromatrix.errors import InputError
from repromatrix.frameworks import FRAMEWORKS, comes_with, leader_of
from repromatrix.resolve.environment import (
    EnvironmentSpec,
    exact_version,
    name_of,
    parse,
    with_version,
)
from repromatrix.resolve.index import Index
from repromatrix.results import Outcome, Result
from repromatrix.runner.plan import SETTLING_TIME, Runnable
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.releases import release_day
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.study.axes import PYTHON, kind_of
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job
from repromatrix.system.days import today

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
    near: list[Trial], bad: Job, failed: Result, space: SearchSpace, experiment: Experiment
) -> tuple[Trial, Result, list[str]]:
    """Try the neighbours, then the same packages at other dates, then on other Pythons.

    Return the first that passes, with a note on what was tried if it is no cell of the study.
    """
    tried: list[str] = []

    def first_to_pass(candidates: Iterable[Trial]) -> tuple[Trial, Result] | None:
        for trial in candidates:
            result = experiment.run([trial])[0].result
            if result.outcome is Outcome.PASS:
                return trial, result
            tried.append(f"{trial.label} ({result.outcome})")
        return None

    cheap = (x for n, x in enumerate(near) if n < _MAX_NEIGHBOURS or experiment.is_stored(x))
    if found := first_to_pass(cheap):
        return *found, []
    if space.can_install:
        experiment.say("no cell passes, so trying the same packages at other dates")
        others = (_at_other_dates(bad, failed, space), _on_other_pythons(bad, space))
        if found := first_to_pass(trial for each in others for trial in each):
            before = f", after trying {', '.join(tried)}" if tried else ""
            return *found, [f"the good side is {found[0].label}{before}"]
    raise NoAnswer(
        f"No environment near the bad one passes. Tried: {', '.join(tried) or 'none could run'}. "
        "The script itself may be broken; otherwise name a good environment with --good."
    )


def _at_other_dates(bad: Job, failed: Result, space: SearchSpace) -> Iterator[Trial]:
    index = space.sources.index
    cell = bad.cell.without(bad.cell.packages)
    # An axis's version gives way as a pin does.
    pins = (f"{name}=={version}" for name, version in bad.cell.packages.items())
    spec = replace(bad.environment, requires=(*pins, *bad.environment.requires))
    for day in _days_to_try(failed, index, today()):
        then = _unpinned(spec, day, index)
        if not (then.requires or then.no_deps or bad.repro.installs_project):
            continue
        job = bad.at(cell, replace(then, as_of="today" if day == today() else str(day)))
        # The bad side's Python is no suspect, so it stays unless the date lacks its wheels.
        among = [cell.python] if space.python_is_from_flag else None
        suited = space.pythons_for([job], among, near=cell.python, of_their_day=True)
        python = next(suited, cell.python)
        plan = space.plan(cell | {PYTHON: python}, job.environment)
        where = "" if python == cell.python else f" on Python {python}"
        yield Trial(f"the packages as of {job.environment.as_of}{where}", plan)


def _days_to_try(failed: Result, index: Index, today: date) -> list[date]:
    """Return a framework's own week, the eve of the newest release, today, and earlier days."""
    dated = ((name, release_day(index, name, x)) for name, x in failed.packages.items())
    days = {name: day for name, day in dated if day}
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
        return (release_day(index, name) or day) <= day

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


def _on_other_pythons(bad: Job, space: SearchSpace) -> Iterator[Trial]:
    """Yield the very same requirements on the nearest other Python that suits them."""
    own = bad.cell.python
    suited = () if space.python_is_from_flag else space.pythons_for([bad], near=own)
    for python in islice((x for x in suited if Version(x).minor != Version(own).minor), 1):
        yield Trial(f"the same packages on Python {python}", space.on_python(bad, python))
