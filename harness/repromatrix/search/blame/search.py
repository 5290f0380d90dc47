"""A blame: read the two environments, check them, and find the culprits."""

from collections.abc import Sequence
from dataclasses import replace

from repromatrix.diagnosis.signature import failed_build_of, failure_of
from repromatrix.errors import InputError
from repromatrix.resolve.environment import name_of
from repromatrix.resolve.lock import LockRequest
from repromatrix.results import Outcome, Result
from repromatrix.runner.nearest_cell import nearest_cell_advice
from repromatrix.runner.plan import Described, Plan
from repromatrix.search.blame.answer import Blame, Cause, further, numbered_culprits
from repromatrix.search.blame.causes import find_causes
from repromatrix.search.blame.ends import read_ends
from repromatrix.search.blame.environment_diff import EnvironmentDiff, can_compare, values_of
from repromatrix.search.blame.forward import WayForward
from repromatrix.search.blame.mixes import Mixes
from repromatrix.search.blame.passing_side import find_passing_side, neighbours
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.criteria import check_ends
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial


def blame(space: SearchSpace, experiment: Experiment, good: str | None, bad: str) -> Blame:
    ends = read_ends({"--good": good, "--bad": bad} if good else {"--bad": bad}, space)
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
        optional_indexes=(*spec.optional_indexes, *other.optional_indexes),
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


def _without_dependencies(end: Trial, space: SearchSpace) -> Trial:
    """Install a list as it is, since pip lets an environment break its own packages' bounds."""
    job = end.plan.job
    spec = job.environment
    alone = replace(
        spec, requires=(), no_deps=(*spec.no_deps, *spec.requires, *_listed_addresses(end.plan))
    )
    return Trial(end.label, space.plan(job.cell, alone))
