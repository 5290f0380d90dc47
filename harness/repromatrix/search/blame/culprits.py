"""Find which differences between two environments bring one failure, and from which release."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from repromatrix.diagnosis.signature import failure_of
from repromatrix.results import Culprit, Result
from repromatrix.runner.plan import Plan
from repromatrix.search.blame.answer import Cause
from repromatrix.search.blame.between import failures_in
from repromatrix.search.blame.environment_diff import TOOL
from repromatrix.search.blame.mixes import Mixes
from repromatrix.search.blame.pins import release_culprit
from repromatrix.search.core.algorithms import Changes, Status, minimize
from repromatrix.search.core.answer import Disagreement, NoAnswer
from repromatrix.search.core.criteria import Criterion, SameFailure, how_it_fails
from repromatrix.search.core.flaky import FlakySearch
from repromatrix.search.core.history import (
    Ends,
    History,
    about_yanked,
    release_steps,
    releases_between,
    yanked_within,
)
from repromatrix.study.axes import PYTHON, kind_of
from repromatrix.text import listed, sentence


def find_cause(mixes: Mixes, criterion: Criterion) -> Cause:
    """Return the culprits of one failure, the least disruptive to pin first."""
    experiment, changes = mixes.experiment, mixes.oldest_first()
    if not changes:
        raise NoAnswer("The two environments have the same packages, so the program may be flaky.")
    suspects = tuple(changes)

    def oracle(sets: Sequence[Changes]) -> list[Status]:
        nonlocal suspects
        statuses = mixes.judge(list(map(mixes.trial, sets)), criterion)
        bad = (each for each, status in zip(sets, statuses, strict=True) if status is Status.BAD)
        suspects = min((suspects, *bad), key=len)
        return statuses

    experiment.so_far = lambda: f"So far, the suspects are {listed(sorted(suspects), 12)}."
    minimal = minimize(changes, oracle, experiment.parallel, mixes.completed)
    failing = {*minimal.culprits, *minimal.prerequisites}
    sides = [mixes.trial(()), mixes.trial(failing)]
    if experiment.judge(sides, criterion) != [Status.GOOD, Status.BAD]:
        raise Disagreement(
            f"The changes to {', '.join(minimal.culprits)} seemed to matter, but a further attempt "
            "disagreed. The program may be flaky."
        )
    experiment.confirm(sides, criterion, times=1)
    needs = {each: mixes.completed(frozenset([each])) & failing for each in failing}
    # Packages that can only move together go by the one that asks for the others.
    followers = mixes.dependencies & {x for y in failing for x in needs[y] - {y} if y in needs[x]}
    names = [each for each in minimal.culprits if each not in followers] or minimal.culprits
    others = sorted(failing.difference(names))
    narrowing = _Narrowing(mixes, criterion, needs, others)
    ranked = sorted(map(narrowing.narrow, names), key=lambda each: each.disruption)
    culprits = [culprit for each in ranked for culprit in each.cause.culprits]
    notes = [f"{', '.join(others)} had to move too, for that to install and run"] if others else []
    notes += [note for each in ranked for note in each.cause.notes]
    notes += filter(None, (mixes.space.sources.index.why_outdated(x.package) for x in culprits))
    return replace(ranked[0].cause, culprits=culprits, notes=notes)


def cause_seen_in(result: Result, culprit: Culprit, criterion: Criterion) -> Cause:
    """Return a cause with the failure of the very result that shows it."""
    if not isinstance(criterion, SameFailure):
        return Cause([culprit])
    if criterion.test:  # the result's error may be another test's
        outcomes = {"failed": "fails", None: "no longer runs"}
        how = outcomes.get(result.tests.get(criterion.test), "is skipped")
        error = next((x for x in failures_in(result) if x.test == criterion.test), None)
        failure = f"The test {criterion.test} {how}."
        return Cause([culprit], failure, is_steady=True, test_error=error)
    failure = sentence(f"It {how_it_fails(result)}")
    return Cause([culprit], failure, failure_of(result), is_steady=True)


@dataclass(frozen=True)
class _Narrowed:
    cause: Cause
    disruption: tuple[int, int]
    """How many other packages its pin takes along, and how many of its releases it gives up."""


@dataclass(frozen=True)
class _Narrowing:
    mixes: Mixes
    criterion: Criterion
    needs: dict[str, frozenset[str]]
    """For each of the fewest changes that bring the failure, those that it needs, with itself."""
    prerequisites: Sequence[str]

    def narrow(self, change: str) -> _Narrowed:
        """Bisect one culprit's releases, with the other culprits at their bad versions."""
        diff, space, experiment = self.mixes.diff, self.mixes.space, self.mixes.experiment
        name, failing = change.removeprefix(TOOL), set(self.needs)
        good, bad = diff.changed[change]
        without = {each for each in failing if change not in self.needs[each]}
        tied = self.needs[change] | (failing - without)
        moved = len(diff.changed) if change == PYTHON else len(tied) - 1
        is_whole = good is None or bad is None or not kind_of(name).changes_lock
        # What an address holds has no place among the index's releases.
        if not (good and bad) or is_whole or diff.addresses.keys() & {(name, good), (name, bad)}:
            culprit = Culprit(package=name, last_good=good, first_bad=bad, exact=is_whole)
            return _Narrowed(self._unnarrowed(culprit, without), (moved, 0))
        spec, sides = diff.environment, {good: without, bad: failing}
        sources = space.sources.serving(spec.indexes, spec.find_links, spec.optional_indexes)

        def plan(version: str) -> Plan:
            if version in sides:
                return space.plan(*diff.between(sides[version]))
            return space.plan(*diff.between(failing, {change: version}, self.prerequisites))

        def culprit_of(ends: tuple[str, str], exact: bool) -> Culprit:
            return release_culprit(change, ends, exact, diff.bad.cell[PYTHON], space.sources)

        steps = release_steps(releases_between(name, Ends(good, bad), sources), plan, f"{name} ")
        history = History(steps, experiment, of_releases=True, skips_conflicts=True)
        if history.has_good_and_bad_ends(self.criterion):
            at, cause = self._bisect(history, culprit_of)
        else:  # it cannot move alone, and the range stays as it is
            at, cause = 0, self._unnarrowed(culprit_of((good, bad), False), without)
        (culprit,) = cause.culprits
        ends = (culprit.last_good or good, culprit.first_bad or bad)
        notes = [*cause.notes, *about_yanked(name, yanked_within(name, ends, sources), ends)]
        if culprit.build_tool:
            notes.append(
                f"{name} is not installed, and only builds another package. Give '{culprit.pin}' "
                "with --build-constraint, or in the file that uv's or pip's flag of that name reads"
            )
        return _Narrowed(replace(cause, notes=notes), (moved, history.last - at))

    def _bisect(
        self, history: History, culprit_of: Callable[[tuple[str, str], bool], Culprit]
    ) -> tuple[int, Cause]:
        """Return the position of the last good release, and the cause."""
        criterion, steps, located = self.criterion, history.steps, None
        try:
            found = history.search(criterion)
            history.confirm(found, criterion)
        except Disagreement as why:
            if not isinstance(criterion, SameFailure) or criterion.test:
                raise
            history.experiment.say(f"{why} Searching for where its rate of failure rose.")
            located = FlakySearch(history, self.mixes.space.repro.spec).locate()
            found = located.boundary
        ends = steps[found.last_good].label, steps[found.first_bad].label
        culprit = culprit_of(ends, found.exact)
        if located:
            return found.last_good, Cause([culprit], f"{located.describe(*ends)}.", located.error)
        cause = cause_seen_in(history.results[found.first_bad], culprit, criterion)
        if found.signature_from != found.first_bad and cause.error:
            present, label = (
                history.results[found.signature_from],
                steps[found.signature_from].label,
            )
            cause = replace(cause, notes=[f"from {label} on, it {how_it_fails(present)}"])
        return found.last_good, cause

    def _unnarrowed(self, culprit: Culprit, without: set[str]) -> Cause:
        sides = [self.mixes.trial(without), self.mixes.trial(self.needs)]
        self.mixes.experiment.confirm(sides, self.criterion)
        return cause_seen_in(self.mixes.experiment.run(sides)[1].result, culprit, self.criterion)
