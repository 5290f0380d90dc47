"""Find which differences between two environments matter, and from which release."""

from collections.abc import Sequence
from dataclasses import dataclass

from repromatrix.results import Culprit
from repromatrix.runner.plan import Plan
from repromatrix.search.bisect.narrative import about_yanked
from repromatrix.search.blame.environment_diff import TOOL, EnvironmentDiff
from repromatrix.search.blame.needs import Needs, find_needs
from repromatrix.search.blame.pins import changes_link, pin_for
from repromatrix.search.core.algorithms import Changes, Status, minimize
from repromatrix.search.core.answer import Disagreement, NoAnswer
from repromatrix.search.core.criteria import Criterion
from repromatrix.search.core.experiment import SamplingCriterion, Trial, TrialRunner
from repromatrix.search.core.history import (
    Ends,
    History,
    release_steps,
    releases_between,
    yanked_within,
)
from repromatrix.search.core.space import SearchSpace
from repromatrix.study.axes import PYTHON, kind_of
from repromatrix.study.cells import quote_value


def find_culprits(
    diff: EnvironmentDiff,
    criterion: Criterion | SamplingCriterion,
    space: SearchSpace,
    trials: TrialRunner,
) -> tuple[list[Culprit], list[str]]:
    """Return the culprits, the least disruptive to pin first, and notes on them."""

    def oracle(sets: Sequence[Changes], round_: int = 0) -> list[Status]:
        mixes = [Trial(_label(diff, each), space.plan(*diff.between(each))) for each in sets]
        conflicts = trials.conflicts([mix.plan for mix in mixes])
        sound = [mix for mix, conflict in zip(mixes, conflicts, strict=True) if not conflict]
        statuses = iter(trials.statuses(sound, criterion, round_))
        return [Status.SKIP if conflict else next(statuses) for conflict in conflicts]

    if not diff.changes:
        raise NoAnswer("The two environments have the same packages, so the program may be flaky.")
    needs = find_needs(diff, space, trials)
    # Packages that can only move together go by the one that asks for the others.
    changes = sorted(diff.changes, key=needs.dependencies.__contains__)
    minimal = minimize(changes, oracle, trials.parallel, needs.of)
    failing = tuple(x for x in changes if x in (*minimal.culprits, *minimal.prerequisites))
    if oracle([(), failing], round_=1) != [Status.GOOD, Status.BAD]:
        raise Disagreement(
            f"The changes to {', '.join(minimal.culprits)} seemed to matter, but a second attempt "
            "disagreed. The program may be flaky."
        )
    in_step = set().union(*(needs.of.get(x, set()) & needs.needing(x) for x in minimal.culprits))
    names = [x for x in failing if x in minimal.culprits or x in in_step - needs.dependencies]
    others = tuple(x for x in failing if x not in names)
    narrowing = _Narrowing(diff, failing, others, needs, criterion, space, trials)
    ranked = sorted(map(narrowing.narrow, names), key=lambda each: each.disruption)
    notes = [f"{', '.join(others)} had to move too, for that to install and run"] * bool(others)
    notes += [note for each in ranked for note in each.notes]
    notes += filter(None, (space.sources.index.why_outdated(x.culprit.package) for x in ranked))
    return [each.culprit for each in ranked], notes


def describe_culprits(culprits: Sequence[Culprit]) -> str:
    def describe(culprit: Culprit) -> str:
        name, good, bad = culprit.package, culprit.last_good, culprit.first_bad
        if good is None or bad is None:
            return f"{'removing' if bad is None else 'adding'} {name}"
        span = f"{name} {quote_value(name, good)} → {quote_value(name, bad)}"
        span = f"the build tool {span}" if culprit.build_tool else span
        return span if culprit.exact else f"{span} (or a release between)"

    described = " together with ".join(map(describe, culprits))
    return f"The culprit is {described}."


def _label(diff: EnvironmentDiff, applied: Changes) -> str:
    values = {name: diff.changed[name][1] for name in applied[:3]}
    names = [f"{k} {'removed' if x is None else quote_value(k, x)}" for k, x in values.items()]
    more = f" and {len(applied) - 3} more, up to {applied[-1]}" if len(applied) > 3 else ""
    return f"good + {', '.join(names)}{more}" if applied else "good"


@dataclass(frozen=True)
class _Narrowed:
    culprit: Culprit
    disruption: tuple[int, int]
    """How many other packages its pin takes along, and how many of its releases it gives up."""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class _Narrowing:
    diff: EnvironmentDiff
    failing: Changes
    """The fewest changes that bring the failure."""
    prerequisites: Changes
    needs: Needs
    criterion: Criterion | SamplingCriterion
    space: SearchSpace
    trials: TrialRunner

    def narrow(self, change: str) -> _Narrowed:
        """Bisect one culprit's releases, with the other culprits at their bad versions."""
        diff, name = self.diff, change.removeprefix(TOOL)
        good, bad = diff.changed[change]
        tied = self.needs.of.get(change, set()) | self.needs.needing(change)
        moved = len(diff.changed) if change == PYTHON else len(tied)
        if good is None or bad is None or not kind_of(name).changes_lock:
            whole = Culprit(package=name, last_good=good, first_bad=bad, exact=True)
            return _Narrowed(whole, (moved, 0))
        if (name, good) in diff.addresses or (name, bad) in diff.addresses:
            # What an address holds has no place among the index's releases.
            return _Narrowed(Culprit(package=name, last_good=good, first_bad=bad), (moved, 0))
        spec, space = diff.environment, self.space
        sources = space.sources.serving(spec.indexes, spec.find_links, spec.optional_places)
        without = set(self.failing) - {change, *self.needs.needing(change)}
        sides = {good: without, bad: set(self.failing)}

        def plan(version: str) -> Plan:
            if version in sides:
                return space.plan(*diff.between(sides[version]))
            return space.plan(*diff.between(self.failing, {change: version}, self.prerequisites))

        steps = release_steps(releases_between(name, Ends(good, bad), sources), plan, f"{name} ")
        history = History(steps, self.trials, of_releases=True, skips_conflicts=True)
        exact, given_up = False, len(steps) - 1
        # Otherwise it cannot move alone, and the range stays as it is.
        if history.has_good_and_bad_ends(self.criterion):
            found = history.search(self.criterion)
            good, bad = steps[found.last_good].label, steps[found.first_bad].label
            exact, given_up = found.exact, given_up - found.last_good
        culprit = Culprit(
            package=name,
            last_good=good,
            first_bad=bad,
            exact=exact,
            pin=pin_for(name, good, bad, exact),
            link=changes_link(name, (good, bad), diff.bad.cell[PYTHON], space.sources),
            build_tool=name != change,
        )
        notes = about_yanked(name, yanked_within(name, (good, bad), sources), (good, bad))
        if culprit.build_tool:
            notes.append(
                f"{name} is not installed, and only builds another package. Give '{culprit.pin}' "
                "with --build-constraint, or in the file that uv's or pip's flag of that name reads"
            )
        return _Narrowed(culprit, (moved, given_up), notes)
