"""Run a search's trials in parallel, say how each went, and keep the list of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from repromatrix.inputs.snapshot import Snapshot
from repromatrix.listener import Listener
from repromatrix.results import Outcome, Sample
from repromatrix.runner.evaluation import Evaluation
from repromatrix.runner.evaluator import Evaluator
from repromatrix.runner.plan import Plan
from repromatrix.search.algorithms import Status
from repromatrix.search.answers import NoAnswer, TrialRecord
from repromatrix.search.criteria import Criterion
from repromatrix.system.process import Stop, map_in_parallel
from repromatrix.text import one_line


@dataclass(frozen=True)
class Trial:
    label: str
    plan: Plan
    source: Snapshot | None = None
    """The commit to use in place of the repro's checkout."""


@dataclass(frozen=True)
class TrialRunner:
    evaluator: Evaluator
    listener: Listener
    parallel: int
    stop: Stop
    records: list[TrialRecord] = field(default_factory=list)
    departures: list[str] = field(default_factory=list)
    """How the trials differed from what was asked for. `with_own_records` shares this list."""

    def with_own_records(self) -> "TrialRunner":
        return replace(self, records=[])

    def with_departures(self, notes: Sequence[str]) -> list[str]:
        """Return an answer's notes, followed by the departures that they do not yet give."""
        return list(dict.fromkeys((*notes, *self.departures)))

    def is_stored(self, trial: Trial) -> bool:
        return self.evaluator.is_stored(trial.plan)

    def run(self, trials: Sequence[Trial], round_: int = 0) -> list[Evaluation]:
        """Evaluate trials. A broken host or repeats that disagree end the search."""

        def evaluate(trial: Trial) -> Evaluation:
            done = self._evaluate(trial, round_)
            stored = " (stored)" * done.result.cached
            why = "" if done.result.outcome is Outcome.PASS else one_line(done.result.reason, 80)
            said = f"{trial.label}: {done.result.outcome}{stored}"
            self.listener.say(f"{said}, {why}" if why else said)
            return done

        evaluations = map_in_parallel(evaluate, trials, self.parallel, self.stop)
        records = [
            TrialRecord(
                version=trial.label,
                outcome=done.result.outcome,
                cached=done.result.cached,
                reason=done.result.reason,
                control=done.result.control,
                samples=list(done.samples),
            )
            for trial, done in zip(trials, evaluations, strict=True)
        ]
        self.records.extend(records)
        for trial, done in zip(trials, evaluations, strict=True):
            self.departures.extend(f"{trial.label}: {each}" for each in done.result.departures)
        for each in records:
            if each.outcome is Outcome.ERROR:
                raise NoAnswer(f"The host broke at {each.version}: {each.reason}. Rerun to resume.")
            if each.outcome is Outcome.FLAKY:
                raise NoAnswer(f"The program is flaky at {each.version}: {each.reason}.")
        return evaluations

    def judge(
        self, trial: Trial, samples: list[Sample], criterion: Criterion, round_: int = 0
    ) -> Status:
        """Judge a round's samples, adding those of later rounds until the criterion decides."""
        while (status := criterion.judge(samples)) is None:
            round_ += 1
            samples += self.run([trial], round_)[0].samples
        return status

    def statuses(
        self, trials: Sequence[Trial], criterion: Criterion, round_: int = 0
    ) -> list[Status]:
        return [
            self.judge(trial, list(done.samples), criterion, round_)
            for trial, done in zip(trials, self.run(trials, round_), strict=True)
        ]

    def peek(self, trial: Trial) -> Outcome:
        """Evaluate a trial that only chooses where to search, and so is left off the list."""
        return map_in_parallel(self._evaluate, [trial], 1, self.stop)[0].result.outcome

    def _evaluate(self, trial: Trial, round_: int = 0) -> Evaluation:
        done = self.evaluator.evaluate(trial.plan, source=trial.source, round_=round_)
        self.listener.finished(trial.plan.job.label, None)
        return done
