"""A blame: read the two environments, check them, and find the culprits."""

from dataclasses import replace
from itertools import chain
from os.path import exists, isfile
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.package_lists import read_package_list
from repromatrix.resolve.environment import exact_version, name_of
from repromatrix.results import Outcome
from repromatrix.runner.plan import Described, Plan, Runnable
from repromatrix.search.answers import Blame, Culprit, NoAnswer
from repromatrix.search.criteria import check_ends
from repromatrix.search.culprits import EnvironmentDiff, describe_culprits, find_culprits
from repromatrix.search.space import SearchSpace
from repromatrix.search.trials import Trial, TrialRunner
from repromatrix.study.axes import CUDA, LATEST, PYTHON, kind_of
from repromatrix.study.cells import Cell, find_axis
from repromatrix.study.flags import parse_cell
from repromatrix.study.model import UserText
from repromatrix.study.schema import check_requirement
from repromatrix.study.versions import axis_values

_MAX_NEIGHBOURS = 8


def blame(space: SearchSpace, trials: TrialRunner, good: str | None, bad: str) -> Blame:
    bad_end, notes = _read_end(bad, "--bad", space)
    good_end, more = _read_end(good, "--good", space) if good else (None, [])
    notes += more
    if good_end:
        _check_comparable(good_end.plan, bad_end.plan)
    diff: EnvironmentDiff | None = None
    culprits: list[Culprit] = []
    try:
        ends = [good_end or _nearest_green(bad_end, space, trials), bad_end]
        results = [done.result for done in trials.run(ends)]
        conflicts = any(result.outcome is Outcome.INSTALL_FAILED for result in results)
        as_listed = conflicts and all(map(_is_a_freeze, ends))
        if as_listed:
            notes.append("an environment's packages conflict, so both are installed just as listed")
            alone = [_without_dependencies(end, space) for end in ends]
            results = [done.result for done in trials.run(alone)]
        named = (ends[0].label, results[0]), (bad_end.label, results[1])
        criterion = check_ends(*named, space.repro.spec)
        diff = EnvironmentDiff(bad_end.plan.job.environment, results[0], results[1], as_listed)
        culprits, more = find_culprits(diff, criterion, space, trials)
        notes += more
        summary = f"{describe_culprits(culprits)} It fails with {results[1].reason.rstrip(' .:')}."
    except NoAnswer as why:
        summary = str(why)
    return Blame(
        repro=space.repro.name,
        answered=bool(culprits),
        summary=summary,
        error=diff.bad.error if diff else None,
        culprits=culprits,
        changed=diff.changed if diff else {},
        probes=trials.records,
        notes=trials.with_departures(notes),
    )


def _check_comparable(good: Plan, bad: Plan) -> None:
    if good.job.cell.cuda != bad.job.cell.cuda:
        raise InputError(
            "--good and --bad differ in CUDA, and blame moves packages only. Match them."
        )
    if not isinstance(good, Described) or not isinstance(bad, Described):
        return
    if good.job == bad.job or (
        good.packages == bad.packages and good.job.cell.settings == bad.job.cell.settings
    ):
        raise InputError("--good and --bad are the same environment. Give two that differ.")


def _read_end(text: str, flag: str, space: SearchSpace) -> tuple[Trial, list[str]]:
    """Read a cell or a package list. Return it with notes on what was left out of it."""
    if "=" in text and not exists(text):
        plan = _plan_cell(text, flag, space)
        return Trial(str(plan.job.cell), plan), []
    space.require_installing(f"{flag} {text}")
    listed = read_package_list(Path(text))
    try:
        requires = tuple(map(check_requirement, listed.requirements))
    except ValueError as error:
        raise InputError(f"{text}: {error}.") from None
    if not requires:
        raise InputError(f"{text}: lists no package. Give the output of `pip freeze`.")
    fixed = space.fixed_axes([])[0]
    cell = fixed.without(fixed.packages)
    if listed.python and not (space.python_axis and space.python_axis.is_from_flag):
        cell |= {PYTHON: listed.python}
    own, named = space.repro.environment, set(map(name_of, requires))
    environment = replace(
        own,
        requires=(*requires, *(each for each in own.requires if name_of(each) not in named)),
        constraints=listed.constraints,
        no_deps=tuple(
            next((each for each in requires if name_of(each) == name_of(alone)), alone)
            for alone in own.no_deps
        ),
    )
    return Trial(text, space.plan(cell, environment)), list(listed.skipped)


def _plan_cell(text: str, flag: str, space: SearchSpace) -> Plan:
    """Plan a typed cell, taking its other axes from the first of the study's that can run."""
    given, latest = {}, set()
    for typed, value in parse_cell(text, flag).items():
        axis = find_axis(space.cells[0], typed) or typed
        if kind_of(axis).changes_lock and axis != CUDA and not space.can_install:
            if space.cells[0].get(axis) != value:
                space.require_installing(f"{flag} {text}")
            continue
        given[axis] = axis_values(axis, UserText(value, flag), space.sources)[-1]
        if kind_of(axis).changes_lock and value.lower() == LATEST:
            latest.add(axis)
    rests = space.fixed_axes([axis for axis in given if axis != CUDA])
    plans = (space.plan_as_in_study(rest | given, frozenset(latest)) for rest in rests)
    first = next(plans)
    return next((plan for plan in chain([first], plans) if isinstance(plan, Runnable)), first)


def _nearest_green(bad: Trial, space: SearchSpace, trials: TrialRunner) -> Trial:
    red = bad.plan.job.cell
    cells = [cell for cell in space.cells if cell.cuda == red.cuda]

    def distance(cell: Cell) -> tuple[int, int]:
        steps = []
        for axis in (axis for axis in cell if cell[axis] != red.get(axis, cell[axis])):
            values = {red[axis], *(each[axis] for each in cells if axis in each)}
            order = sorted(values, key=kind_of(axis).sort_key)
            steps.append(abs(order.index(cell[axis]) - order.index(red[axis])))
        return len(steps), sum(steps)

    # A package list has a cell too, but the study's own environment in that cell is another.
    is_listed = bad.plan.job.environment != space.repro.environment
    near = (cell for cell in sorted(cells, key=distance) if is_listed or cell != red)
    plans = [plan for plan in map(space.plan_as_in_study, near) if isinstance(plan, Runnable)]
    if not plans:
        raise InputError(
            "there is no other cell that can run here to compare --bad with. "
            "Name a good environment with --good."
        )
    for number, plan in enumerate(plans):
        trial = Trial(str(plan.job.cell), plan)
        is_worth_it = number < _MAX_NEIGHBOURS or trials.is_stored(trial)
        if is_worth_it and trials.run([trial])[0].result.outcome is Outcome.PASS:
            trials.records.pop()  # the check of both ends lists it
            return trial
    raise NoAnswer(
        f"No cell near the bad one passes, of the {len(trials.records)} tried. "
        "Name a good environment with --good."
    )


def _is_a_freeze(end: Trial) -> bool:
    return isfile(end.label) and all(map(exact_version, end.plan.job.environment.requires))


def _without_dependencies(end: Trial, space: SearchSpace) -> Trial:
    """Install a list as it is, since pip lets an environment break its own packages' bounds."""
    job = end.plan.job
    spec = job.environment
    alone = replace(spec, requires=(), no_deps=(*spec.no_deps, *spec.requires))
    return Trial(end.label, space.plan(job.cell, alone))
