"""Find the causes of a regression: a cell that passed in a baseline, and fails now."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from repromatrix.diagnosis.signature import failure_of
from repromatrix.errors import RepromatrixError
from repromatrix.results import Blamed, Culprit, Failure, Outcome, Result
from repromatrix.runner.evaluation import Evaluation
from repromatrix.search.bisect.narrative import how_it_fails
from repromatrix.search.blame.culprits import describe_culprits, find_culprits
from repromatrix.search.blame.environment_diff import EnvironmentDiff, can_compare, change_name
from repromatrix.search.blame.needs import find_needs
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.criteria import Criterion, SameFailure, SameTest, has_failed
from repromatrix.search.core.experiment import Trial, TrialRunner
from repromatrix.search.core.space import SearchSpace
from repromatrix.text import listed, sentence


def blame_regression(
    old: Result, new: Result, known: Sequence[Blamed], space: SearchSpace, trials: TrialRunner
) -> list[Blamed]:
    """Return each cause of one regression. Those known from other cells are tried first."""
    search = _Search(old, new, space, trials)
    found: list[Blamed] = []
    try:
        search.find_causes(known, found.append)
    except (NoAnswer, RepromatrixError) as why:
        summary = sentence(str(why))
        if found:
            summary = f"There may be a further cause. {summary}"
        found.append(search.entry(summary, None if found else failure_of(new)))
    return found


@dataclass(frozen=True)
class _Search:
    old: Result
    new: Result
    space: SearchSpace
    trials: TrialRunner

    def entry(self, summary: str, error: Failure | None) -> Blamed:
        return Blamed(repro=self.new.repro, cell=self.new.cell, summary=summary, error=error)

    def find_causes(self, known: Sequence[Blamed], keep: Callable[[Blamed], None]) -> None:
        diff = EnvironmentDiff(self.space.jobs[0].environment, self.old, self.new)
        criterion = self._criterion(self.new)
        if not criterion:
            raise NoAnswer("The baseline's name for the test that broke is redacted.")
        self._check_ends(diff, criterion)
        # One cause may hide another, so each is held back, and what still fails is searched again.
        while criterion:
            same = next((x for x in known if self._applies(x.culprits, diff, criterion)), None)
            culprits, notes = (
                (same.culprits, same.notes)
                if same
                else find_culprits(diff, criterion, self.space, self.trials)
            )
            what, error = f"It {how_it_fails(diff.bad)}", failure_of(diff.bad)
            if isinstance(criterion, SameTest):  # the result's error may be another test's
                what, error = f"The test {criterion.test} fails", None
            entry = self.entry(f"{describe_culprits(culprits)} {sentence(what)}", error)
            keep(entry.model_copy(update={"culprits": culprits, "notes": notes}))
            rest = self._without(culprits[0], diff)
            if not rest:
                return
            label = f"today's packages, with {culprits[0].package} held back"
            diff = replace(diff, bad=self._run(label, diff, rest).result)
            criterion = self._criterion(diff.bad) if can_compare(diff.bad) else None

    def _criterion(self, result: Result) -> Criterion | None:
        """Return what a result does worse than the baseline, or None if it does nothing worse."""
        if self.old.outcome is Outcome.PASS:
            failed = has_failed(result, installs_count=True)
            return SameFailure.like(result, self.space.repro.spec) if failed else None
        passed = (test for test, outcome in self.old.tests.items() if outcome == "passed")
        return next((SameTest(x) for x in passed if result.tests.get(x) == "failed"), None)

    def _check_ends(self, diff: EnvironmentDiff, criterion: Criterion) -> None:
        """Raise if the packages cannot be what made the difference."""
        if self.new.outcome is Outcome.FLAKY:
            raise NoAnswer("It now fails only at times. `bisect --flaky` finds where that began.")
        if not can_compare(self.new):
            raise NoAnswer(f"The requirements cannot be installed: {self.new.reason}")
        elsewhere = f"look at the program, the project and the host{self._host_changes}."
        if not diff.changes:
            raise NoAnswer(f"No package has changed, so {elsewhere}")
        again = self._run("the baseline's packages", diff, ())
        if not again.result.outcome.ran and again.result.outcome is not Outcome.PASS:
            raise NoAnswer(f"The baseline's packages cannot be run again: {again.result.reason}")
        if criterion.judge(again.samples) is not Status.GOOD:
            raise NoAnswer(f"It now fails with the baseline's packages too, so {elsewhere}")

    @property
    def _host_changes(self) -> str:
        def facts(result: Result) -> dict[str, str | None]:
            driver = result.hardware.driver if result.hardware else None
            return {"Python": result.python, "GPU driver": driver, "backend": result.backend}

        old, new = facts(self.old), facts(self.new)
        moves = [f"{k} {x} → {new[k]}" for k, x in old.items() if x and new[k] and x != new[k]]
        return f" ({listed(moves)})" if moves else ""

    def _applies(
        self, culprits: Sequence[Culprit], diff: EnvironmentDiff, criterion: Criterion
    ) -> bool:
        """Tell whether another cell's culprit turns this one too, between the same releases."""
        if len(culprits) != 1 or not culprits[0].pin:
            return False
        (culprit,), change = culprits, change_name(culprits[0])
        ends = (culprit.last_good or "", culprit.first_bad or "")
        if change not in diff.changes or not diff.spans(change, ends):
            return False
        plans = [self.space.plan(*diff.between([change], {change: x})) for x in ends]
        if any(self.trials.conflicts(plans)):
            return False
        trials = [Trial(f"{culprit.package} {x}", y) for x, y in zip(ends, plans, strict=True)]
        return self.trials.statuses(trials, criterion) == [Status.GOOD, Status.BAD]

    def _without(self, culprit: Culprit, diff: EnvironmentDiff) -> list[str]:
        """Return the changes that can still be made when a culprit is held back."""
        change = change_name(culprit)
        held = {change, *find_needs(diff, self.space, self.trials).needing(change)}
        return [each for each in diff.changes if each not in held]

    def _run(self, label: str, diff: EnvironmentDiff, applied: Sequence[str]) -> Evaluation:
        return self.trials.run([Trial(label, self.space.plan(*diff.between(applied)))])[0]
