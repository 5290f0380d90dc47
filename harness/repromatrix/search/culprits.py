"""Which of the differences between a good and a bad environment matter, and from which release."""

from collections.abc import Sequence

from repromatrix.runner.plan import Plan
from repromatrix.search.advice import changes_link, pin_for
from repromatrix.search.answers import Culprit, NoAnswer
from repromatrix.search.boundary import Status
from repromatrix.search.criteria import Criterion
from repromatrix.search.environment_diff import EnvironmentDiff
from repromatrix.search.history import Ends, History, release_steps, releases_between
from repromatrix.search.minimize import Changes, Minimal, minimize
from repromatrix.search.space import SearchSpace
from repromatrix.search.trials import Trial, TrialRunner
from repromatrix.study.axes import PYTHON, kind_of
from repromatrix.study.cells import quote_value


def find_culprits(
    diff: EnvironmentDiff, criterion: Criterion, space: SearchSpace, trials: TrialRunner
) -> tuple[list[Culprit], list[str]]:
    """Return the culprits, and notes on them."""

    def oracle(sets: Sequence[Changes], round_: int = 0) -> list[Status]:
        batch = [Trial(_label(diff, each), space.plan(*diff.between(each))) for each in sets]
        return trials.statuses(batch, criterion, round_)

    if not diff.changes:
        raise NoAnswer("The two environments have the same packages, so the program may be flaky.")
    minimal = minimize(diff.changes, oracle, trials.parallel)
    needed = (*minimal.culprits, *minimal.prerequisites)
    if oracle([(), needed], round_=1) != [Status.GOOD, Status.BAD]:
        raise NoAnswer(
            f"The changes to {', '.join(minimal.culprits)} seemed to matter, but a second attempt "
            "disagreed. The program may be flaky: try --repeat 5."
        )
    notes = []
    if others := ", ".join(minimal.prerequisites):
        notes.append(f"{others} had to move too, for that to install and run")
    culprits = [_narrow(x, minimal, diff, criterion, space, trials) for x in minimal.culprits]
    return culprits, notes


def describe_culprits(culprits: Sequence[Culprit]) -> str:
    def describe(culprit: Culprit) -> str:
        name, good, bad = culprit.package, culprit.last_good, culprit.first_bad
        if good is None or bad is None:
            return f"{'removing' if bad is None else 'adding'} {name}"
        span = f"{name} {quote_value(name, good)} → {quote_value(name, bad)}"
        return span if culprit.exact else f"{span} (or a release between)"

    described = " together with ".join(map(describe, culprits))
    return f"The culprit is {described}."


def _label(diff: EnvironmentDiff, applied: Changes) -> str:
    values = {name: diff.changed[name][1] for name in applied[:3]}
    names = [f"{k} {'removed' if x is None else quote_value(k, x)}" for k, x in values.items()]
    more = f" and {len(applied) - 3} more" if len(applied) > 3 else ""
    return f"good + {', '.join(names)}{more}" if applied else "good"


def _narrow(
    name: str,
    minimal: Minimal,
    diff: EnvironmentDiff,
    criterion: Criterion,
    space: SearchSpace,
    trials: TrialRunner,
) -> Culprit:
    """Bisect one culprit's releases, with the other culprits at their bad versions."""
    good, bad = diff.changed[name]
    if good is None or bad is None or not kind_of(name).changes_lock:
        return Culprit(package=name, last_good=good, first_bad=bad, exact=True)
    needed = {*minimal.culprits, *minimal.prerequisites}

    def plan(version: str) -> Plan:
        if version in (good, bad):
            return space.plan(*diff.between(needed if version == bad else needed - {name}))
        return space.plan(*diff.between(minimal.culprits, {name: version}, minimal.prerequisites))

    steps = release_steps(releases_between(name, Ends(good, bad), space.sources), plan, f"{name} ")
    history, exact = History(steps, trials, of_releases=True), False
    # Otherwise it cannot move alone, and the range stays as it is.
    if history.has_good_and_bad_ends(criterion):
        found = history.search(criterion)
        good, bad, exact = steps[found.last_good].label, steps[found.first_bad].label, found.exact
    return Culprit(
        package=name,
        last_good=good,
        first_bad=bad,
        exact=exact,
        pin=pin_for(name, good, bad, exact),
        link=changes_link(name, (good, bad), diff.bad.cell[PYTHON], space.sources),
    )
