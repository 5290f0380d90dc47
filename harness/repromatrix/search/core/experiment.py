"""Run a search's trials in parallel, say how each went, and keep the list of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from repromatrix.diagnosis.signature import failed_build_of
from repromatrix.inputs.snapshot import Snapshot
from repromatrix.listener import Listener
from repromatrix.results import Outcome, Sample
from repromatrix.runner.evaluation import Evaluation, Unresolved, of_unresolved
from repromatrix.runner.evaluator import Evaluator
from repromatrix.runner.plan import Plan, Runnable
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.answer import Disagreement, NoAnswer, TrialRecord
from repromatrix.search.core.criteria import Criterion
from repromatrix.system.process import Stop, map_in_parallel
from repromatrix.text import one_line


@dataclass(frozen=True)
class Trial:
    label: str
    plan: Plan
    source: Snapshot | None = None
    """The commit to use in place of the repro's checkout."""


@dataclass(frozen=True)
class SamplingCriterion:
    """A criterion that makes its own attempts of a trial, as a rate or a noisy number needs."""

    judge: Callable[[Trial], Status]


@dataclass(frozen=True)
class TrialRunner:
    evaluator: Evaluator
    listener: Listener
    parallel: int
    stop: Stop
    records: list[TrialRecord] = field(default_factory=list)
    departures: list[str] = field(default_factory=list)
    """How the trials differed from what was asked for. `with_own_records` shares this list."""
    expects_noise: bool = False
    """Whether repeats may disagree without ending the search."""

    def with_own_records(self) -> "TrialRunner":
        return replace(self, records=[])

    def with_departures(self, notes: Sequence[str]) -> list[str]:
        """Return an answer's notes, followed by the departures that they do not yet give."""
        return list(dict.fromkeys((*notes, *self.departures)))

    def is_stored(self, trial: Trial) -> bool:
        return self.evaluator.is_stored(trial.plan)

    def run(self, trials: Sequence[Trial], round_: int = 0) -> list[Evaluation]:
        return self.run_rounds([(trial, round_) for trial in trials])

    def run_rounds(
        self, rounds: Sequence[tuple[Trial, int]], *, fresh: bool = False
    ) -> list[Evaluation]:
        """Evaluate trials, each in its round. A broken host or repeats that disagree raise."""

        def evaluate(asked: tuple[Trial, int]) -> Evaluation:
            done = self._evaluate(*asked, fresh=fresh)
            stored = " (stored)" * done.result.cached
            why = "" if done.result.outcome is Outcome.PASS else one_line(done.result.reason, 80)
            why = why or one_line(" ".join(map("=".join, done.result.metrics.items())), 80)
            said = f"{asked[0].label}: {done.result.outcome}{stored}"
            self.listener.say(f"{said}, {why}" if why else said)
            return done

        evaluations = map_in_parallel(evaluate, rounds, self.parallel, self.stop)
        records = [
            TrialRecord(
                version=trial.label,
                outcome=done.result.outcome,
                cached=done.result.cached,
                reason=done.result.reason,
                control=done.result.control,
                samples=list(done.samples),
            )
            for (trial, _), done in zip(rounds, evaluations, strict=True)
        ]
        self.records.extend(records)
        for record, done in zip(records, evaluations, strict=True):
            self.departures.extend(f"{record.version}: {each}" for each in done.result.departures)
        for each in records:
            if each.outcome is Outcome.ERROR:
                raise NoAnswer(f"The host broke at {each.version}: {each.reason}. Rerun to resume.")
        for each in records:
            if each.outcome is Outcome.FLAKY and not self.expects_noise:
                raise Disagreement(f"The program is flaky at {each.version}: {each.reason}.")
        return evaluations

    def judge(
        self,
        trial: Trial,
        samples: list[Sample],
        criterion: Criterion | SamplingCriterion,
        round_: int = 0,
    ) -> Status:
        """Judge a round's samples, adding those of later rounds until the criterion decides."""
        if isinstance(criterion, SamplingCriterion):
            return criterion.judge(trial) if samples[0].outcome.ran else Status.SKIP
        while (status := criterion.judge(samples)) is None:
            round_ += 1
            samples += self.run([trial], round_)[0].samples
        return status

    def statuses(
        self, trials: Sequence[Trial], criterion: Criterion | SamplingCriterion, round_: int = 0
    ) -> list[Status]:
        return [
            self.judge(trial, list(done.samples), criterion, round_)
            for trial, done in zip(trials, self.run(trials, round_), strict=True)
        ]

    def peek(self, trial: Trial) -> Evaluation:
        """Evaluate a trial that only chooses where to search, and so is left off the list."""
        return map_in_parallel(self._evaluate, [trial], 1, self.stop)[0]

    def conflicts(self, plans: Sequence[Plan]) -> list[str | None]:
        """Say for each plan why its packages cannot be had together, without installing them."""

        def conflict(plan: Plan) -> str | None:
            found = self.evaluator.resolve(plan)
            self.listener.finished(plan.job.label, None)
            if not isinstance(found, Unresolved):
                return None if isinstance(found.plan, Runnable) else found.plan.reason
            # An attempt is what reports the host's trouble, and a build may be what is sought.
            is_build = failed_build_of(of_unresolved(found, ()).result)
            return None if is_build or found.outcome is Outcome.ERROR else found.reason

        return map_in_parallel(conflict, plans, self.parallel, self.stop)

    def _evaluate(self, trial: Trial, round_: int = 0, *, fresh: bool = False) -> Evaluation:
        done = self.evaluator.evaluate(trial.plan, source=trial.source, round_=round_, fresh=fresh)
        self.listener.finished(trial.plan.job.label, None)
        return done
