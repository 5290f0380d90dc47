"""A blame: read the two environments, check them, and find the culprits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from os.path import exists
from pathlib import Path

from repromatrix.diagnosis.signature import failed_build_of, failure_of
from repromatrix.errors import InputError
from repromatrix.package_lists.given import STANDARD_INPUT, read_given
from repromatrix.resolve.direct import given_name
from repromatrix.resolve.environment import exact_version, name_of, parse
from repromatrix.resolve.lock import LockRequest
from repromatrix.results import Outcome, Result
from repromatrix.runner.nearest_cell import nearest_cell_advice
from repromatrix.runner.plan import Described, Plan, Runnable
from repromatrix.search.blame.answer import Blame, Cause, further, numbered_culprits
from repromatrix.search.blame.causes import find_causes
from repromatrix.search.blame.environment_diff import EnvironmentDiff, can_compare, values_of
from repromatrix.search.blame.forward import WayForward
from repromatrix.search.blame.mixes import Mixes
from repromatrix.search.blame.passing_side import find_passing_side, neighbours
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.criteria import check_ends
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.study.axes import CUDA, LATEST, PYTHON, is_candidate, kind_of
from repromatrix.study.candidates import with_candidate
from repromatrix.study.cells import find_axis
from repromatrix.study.ends import Ends
from repromatrix.study.flag_syntax import parse_cell
from repromatrix.study.model import UserText
from repromatrix.study.repro import with_addresses
from repromatrix.study.schema import check_requirement
from repromatrix.study.versions import axis_values


@dataclass(frozen=True)
class _End:
    """One of the two environments, as it was given."""

    label: str | None
    """None for a cell, which goes by its own name."""
    plan: Plan
    names_python: bool
    notes: tuple[str, ...] = ()

    @property
    def trial(self) -> Trial:
        return Trial(self.label or str(self.plan.job.cell), self.plan)

    @property
    def is_freeze(self) -> bool:
        requires = self.plan.job.environment.requires
        return bool(self.label) and all(exact_version(x) or parse(x).url for x in requires)


def blame(space: SearchSpace, experiment: Experiment, good: str | None, bad: str) -> Blame:
    if good == bad == STANDARD_INPUT:
        raise InputError("only one of --good and --bad can be standard input. Save the other.")
    ends = [_read_end(bad, "--bad", space)]
    ends = _with_pythons([_read_end(good, "--good", space), *ends] if good else ends, space)
    notes = [note for end in reversed(ends) for note in end.notes]
    bad_end = ends[-1].trial
    if good:
        _check_comparable(ends[0].plan, bad_end.plan)
    near = [] if good else neighbours(bad_end.plan.job, space)
    diff: EnvironmentDiff | None = None
    causes: list[Cause] = []
    way = WayForward()
    with experiment.running():
        results = [done.result for done in experiment.run([end.trial for end in ends])]
        conflicts = any(
            x.outcome is Outcome.INSTALL_FAILED and not failed_build_of(x) for x in results
        )
        as_listed = conflicts and all(end.is_freeze for end in ends)
        if as_listed:
            notes.append("an environment's packages conflict, so both are installed just as listed")
            alone = [_without_dependencies(end.trial, space) for end in ends]
            results = [done.result for done in experiment.run(alone)]
        if not can_compare(results[-1]) and not space.repro.spec.resolve_only:
            raise NoAnswer(
                f"{bad_end.label} cannot be run: {results[-1].reason}. Choose another end."
            )
        good_end = ends[0].trial
        if not good:
            check_ends(None, (bad_end.label, results[0]), space.repro.spec)
            good_end, passed, more = find_passing_side(
                near, bad_end.plan.job, results[0], space, experiment
            )
            results, notes = [passed, *results], notes + more
        named = (good_end.label, results[0]), (bad_end.label, results[1])
        criterion = check_ends(*named, space.repro.spec)
        diff = _diff(good_end.plan, bad_end.plan, results, as_listed)
        for cause in find_causes(Mixes(diff, space, experiment), criterion):
            causes.append(cause)
        way.find(causes[0], space, experiment)
    for end in ends if space.can_install and not diff and not experiment.stopped_by else ():
        notes += filter(None, [nearest_cell_advice([end.plan], space.plan_job, space.sources)])
    sentences = [*(each.summary for each in causes[:1]), way.sentence, *further(causes)]
    notes += [*(note for each in causes for note in each.notes), *way.notes]
    return Blame(
        repro=space.repro.name,
        answered=bool(causes),
        summary=" ".join(filter(None, [*sentences, experiment.why_ended])),
        stopped_by=experiment.stopped_by,
        error=causes[0].error if causes else failure_of(diff.bad) if diff else None,
        culprits=numbered_culprits(causes),
        changed=diff.changed if diff else {},
        probes=experiment.probes,
        confirmations=experiment.checks,
        notes=experiment.with_departures(notes),
        raised_in=way.raised_in,
        forward=way.upgrades,
        port=way.port,
    )


def _diff(good: Plan, bad: Plan, results: Sequence[Result], as_listed: bool) -> EnvironmentDiff:
    """Compare two ends. What lies between them may take a package from where either does."""
    other, spec = good.job.environment, bad.job.environment
    spec = replace(
        spec,
        indexes=tuple(dict.fromkeys((*spec.indexes, *other.indexes))),
        find_links=tuple(dict.fromkeys((*spec.find_links, *other.find_links))),
        optional_places=(*spec.optional_places, *other.optional_places),
        direct=(),
        overrides=(*spec.overrides, *good.job.candidates, *bad.job.candidates),
    )
    addresses = {
        (name, values_of(result)[name]): text
        for plan, result in zip((good, bad), results, strict=True)
        for name, text in _listed_addresses(plan).items()
        if name in result.packages
    }
    return EnvironmentDiff(spec, results[0], results[1], as_listed, addresses)


def _listed_addresses(plan: Plan) -> dict[str, str]:
    """Return by name the addresses that a plan took from package lists, and its candidates."""
    if not isinstance(plan, Described) or not isinstance(plan.packages, LockRequest):
        return {}
    spec = plan.job.environment
    typed = (*spec.requires, *spec.overrides, *spec.declared)
    listed = {name_of(x): x for x in plan.packages.addressed if spec.direct and x not in typed}
    return listed | {name: f"{name} @ {url}" for name, url in plan.job.candidates.items()}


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


def _read_end(text: str, flag: str, space: SearchSpace) -> _End:
    """Read a cell, a package list or an environment that exists."""
    if "=" in text and not exists(text):
        return _End(None, _plan_cell(text, flag, space), PYTHON in parse_cell(text, flag))
    space.require_installing(f"{flag} {text}")
    listed = read_given(Path(text), flag)
    label = "standard input" if text == STANDARD_INPUT else text
    try:
        requires = tuple(map(check_requirement, listed.requirements))
    except ValueError as error:
        raise InputError(f"{label}: {error}.") from None
    if not (requires or listed.direct):
        raise InputError(f"{label}: lists no package. Give the output of `pip freeze`.")
    fixed = space.fixed_axes([])[0]
    cell = fixed.without([*fixed.packages, *fixed.candidates])
    if listed.python and not space.python_is_from_flag:
        cell |= {PYTHON: listed.python}
    own = space.repro.environment
    named = {*map(name_of, requires), *filter(None, map(given_name, listed.direct))}
    # The list says where its packages come from, whatever the study's own list does.
    own = replace(own, direct=tuple(each for each in own.direct if given_name(each) not in named))
    environment = replace(
        with_addresses(own, listed, space.repro.project),
        requires=(*requires, *(each for each in own.requires if name_of(each) not in named)),
        constraints=listed.constraints,
        no_deps=tuple(
            next((each for each in requires if name_of(each) == name_of(alone)), alone)
            for alone in own.no_deps
        ),
    )
    return _End(
        label, space.plan(cell, environment), bool(listed.python), listed.notes_if_installed
    )


def _with_pythons(ends: Sequence[_End], space: SearchSpace) -> list[_End]:
    """Give the ends that name no Python one that suits both, so that it is no suspect."""
    shared = space.shared_python([end.plan.job for end in ends if not end.names_python])

    def moved(end: _End) -> _End:
        job = end.plan.job
        python = None if end.names_python else shared or space.shared_python([job])
        if python is None:
            return end
        return replace(end, plan=space.on_python(job, python))

    return list(map(moved, ends))


def _plan_cell(text: str, flag: str, space: SearchSpace) -> Plan:
    """Plan a typed cell, taking its other axes from the first of the study's that can run."""
    given, latest, repro = {}, set(), space.repro
    for typed, value in parse_cell(text, flag).items():
        axis = find_axis(space.cells[0], typed) or typed
        if kind_of(axis).changes_lock and axis != CUDA and not space.can_install:
            if space.cells[0].get(axis) != value:
                space.require_installing(f"{flag} {text}")
            continue
        if is_candidate(axis, value):
            repro, given[axis] = with_candidate(repro, axis, UserText(value, flag), Path.cwd())
            continue
        given[axis] = axis_values(axis, UserText(value, flag), space.sources)[-1]
        if kind_of(axis).changes_lock and value.lower() == LATEST:
            given[axis] = LATEST
            latest.add(axis)
    space = replace(space, jobs=[replace(job, repro=repro) for job in space.jobs])
    rests = space.fixed_axes([axis for axis in given if axis != CUDA])
    if not space.python_axis:  # nothing asked for this Python, so another will do
        rests += [rest | {PYTHON: x} for x in space.pythons_for([]) for rest in rests]
    is_free = space.python_is_free and PYTHON not in given
    ends = Ends(repro, space.sources, python_is_free=is_free)
    cells = (ends.settle(rest | given, dict.fromkeys(latest, flag))[0] for rest in rests)
    plans = (space.plan_as_in_study(cell, frozenset(latest)) for cell in cells)
    first = next(plans)
    return next((plan for plan in chain([first], plans) if isinstance(plan, Runnable)), first)


def _without_dependencies(end: Trial, space: SearchSpace) -> Trial:
    """Install a list as it is, since pip lets an environment break its own packages' bounds."""
    job = end.plan.job
    spec = job.environment
    alone = replace(
        spec, requires=(), no_deps=(*spec.no_deps, *spec.requires, *_listed_addresses(end.plan))
    )
    return Trial(end.label, space.plan(job.cell, alone))
