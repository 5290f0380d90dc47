"""Bisect a failure that comes only at times."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from repromatrix.diagnosis.signature import Signature
from repromatrix.results import Outcome, Record, Sample
from repromatrix.search.core.algorithms import Boundary, Status
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.criteria import BySampling, signature_of
from repromatrix.search.core.history import History, Located
from repromatrix.search.core.rates import CONFIDENCE, Belief, Evidence, Sampler, Tally, find_rise
from repromatrix.search.core.trial import Trial
from repromatrix.study.schema import ReproSpec
from repromatrix.text import counted

_ENOUGH_TO_KNOW_THE_FAILURE = 3
_MOST_OTHER_FAILURES = 4
"""After this many attempts that all fail in another way, a step is passed over."""
_MOST_TO_JUDGE = 200


class Rate(Record):
    failed: int
    """The number of attempts that had the failure."""
    attempts: int
    """The number of attempts."""


class Rates(Record):
    """How often the failure came on each side of the boundary, and at each step that was tried."""

    good: Rate
    """The rate on the good side."""
    bad: Rate
    """The rate on the bad side."""
    steps: dict[str, Rate]
    """The rate at each step."""


class FlakySearch:
    """Searches the steps from `start` to the bad end."""

    def __init__(
        self, history: History, spec: ReproSpec, start: int = 0, *, finds_fix: bool = False
    ) -> None:
        self.rates: Rates | None = None
        self._history = history
        self._experiment = history.experiment
        self._spec = spec
        self._finds_fix = finds_fix
        self._start, self._last = start, history.last
        self._length = history.last - start + 1
        self._samples: dict[int, list[Sample]] = defaultdict(list)
        self._signatures: set[Signature] = set()
        """Those of the bad end's first failures, to which every sample is compared."""

    def locate(self) -> Located:
        self._experiment.expects_noise = True
        self._experiment.so_far = lambda: self._in_words(self._belief(lambda _: None))
        belief = self._belief(self._attempt)
        if belief is None or belief.confidence < CONFIDENCE:
            raise NoAnswer(self._in_words(belief))
        good, bad = belief.last_good + self._start, belief.first_bad + self._start
        self._history.run([good, bad])
        tallies = self._tallies()
        before = sum((x for at, x in tallies.items() if at <= good), Tally())
        after = sum((x for at, x in tallies.items() if at >= bad), Tally())
        failure = next(x for x in self._samples[self._last] if self._is_sought(x))
        what = str(signature_of(failure)) if failure.error else "a hang"

        def describe(good: str, bad: str) -> str:
            sides = ("from", "up to") if self._finds_fix else ("up to", "from")
            return (
                f"Fails in {before.failed} of {counted(before.attempts, 'attempt')} {sides[0]} "
                f"{good}, and in {after.failed} of {after.attempts} {sides[1]} {bad}, with {what}"
            )

        steps = sorted(tallies.items(), reverse=self._finds_fix)
        self.rates = Rates(
            good=_rate(before),
            bad=_rate(after),
            steps={self._history.steps[at].label: _rate(x) for at, x in steps if x.attempts},
        )
        return Located(
            Boundary(good, bad, bad, tuple(range(good + 1, bad)), 0),
            BySampling(lambda trial: self._judge(trial, before.rate, after.rate)),
            describe,
            failure.error,
            belief.confidence,
        )

    def _belief(self, oracle: Sampler) -> Belief | None:
        return find_rise(self._length, self._evidence(), oracle, self._experiment.parallel)

    def _attempt(self, chosen: Sequence[int]) -> Evidence:
        self._sample([at + self._start for at in chosen])
        # A failure of another kind may be one more form of the bad end's.
        if any(not self._is_telling(x) for each in self._samples.values() for x in each):
            for _ in range(_MOST_TO_JUDGE):
                if not 0 < len(self._failures()) < _ENOUGH_TO_KNOW_THE_FAILURE:
                    break
                self._sample([self._last])
        evidence = self._evidence()
        if self._length - 1 in evidence.skipped:
            label, why = self._history.steps[-1].label, self._history.results[self._last].reason
            raise NoAnswer(f"{label} fails, but not with the expected {self._spec.expect}: {why}.")
        return evidence

    def _sample(self, positions: Sequence[int]) -> None:
        found = self._experiment.sample(self._history.trials(positions))
        for at, done in zip(positions, found, strict=True):
            self._history.done.setdefault(at, done)
            self._samples[at] += done.samples
            if at == self._last and not done.result.outcome.ran:
                label, why = self._history.steps[at].label, done.result.reason
                raise NoAnswer(f"{label} cannot be run: {why}. Choose another end.")
        self._signatures = set(map(signature_of, self._failures()[:20]))

    def _failures(self) -> list[Sample]:
        """Return the bad end's failures, which show what is sought."""
        return [x for x in self._samples[self._last] if x.outcome is not Outcome.PASS]

    def _is_sought(self, sample: Sample) -> bool:
        """Go by `expect`, or by the bad end's one signature, or else by its kinds of error."""
        if self._spec.expect or sample.outcome is Outcome.PASS:
            return sample.outcome is Outcome.REPRODUCED
        known, own = self._signatures, signature_of(sample)
        return own in known or (len(known) > 1 and any(own.type == x.type for x in known))

    def _is_telling(self, sample: Sample) -> bool:
        return sample.outcome is Outcome.PASS or (sample.outcome.ran and self._is_sought(sample))

    def _tally(self, samples: Iterable[Sample]) -> Tally:
        passed = [x.outcome is Outcome.PASS for x in samples if self._is_telling(x)]
        return Tally(passed.count(False), passed.count(True))

    def _tallies(self) -> dict[int, Tally]:
        return {at: self._tally(samples) for at, samples in self._samples.items()}

    def _evidence(self) -> Evidence:
        tallies = self._tallies()
        skipped = [
            at
            for at, samples in self._samples.items()
            if samples and not tallies[at].attempts
            if len(samples) >= _MOST_OTHER_FAILURES or not samples[0].outcome.ran
        ]
        return Evidence(
            {at - self._start: tally for at, tally in tallies.items()},
            [at - self._start for at in (*skipped, *self._history.unrunnable) if at >= self._start],
        )

    def _judge(self, trial: Trial, good: float, bad: float) -> Status:
        """Attempt another environment until it is 99 times likelier to have one of two rates."""
        samples: list[Sample] = []
        while len(samples) < _MOST_TO_JUDGE:
            samples += self._experiment.sample([trial])[0].samples
            tally = self._tally(samples)
            if not tally.attempts and len(samples) >= _MOST_OTHER_FAILURES:
                return Status.OTHER
            odds = tally.failed * math.log(bad / good)
            odds += tally.passed * math.log((1 - bad) / (1 - good))
            if abs(odds) >= math.log(CONFIDENCE / (1 - CONFIDENCE)):
                return Status.BAD if odds > 0 else Status.GOOD
        return Status.SKIP

    def _in_words(self, belief: Belief | None) -> str:
        """Say what is known, where it is not enough for an answer."""
        steps, total = self._history.steps, sum(self._tallies().values(), Tally())
        seen = f"{total.failed} of {counted(total.attempts, 'attempt')} failed"
        if belief is None:
            return "Only the bad end can be run, or all else fails in another way."
        if not total.failed:
            return (
                f"The bad end, {steps[-1].label}, passed all {counted(total.attempts, 'attempt')}. "
                "If it fails for someone else, their other versions may matter: give their "
                "`pip freeze` with -r."
            )
        if total.failed == total.attempts and belief.is_settled:
            return f"All {total.attempts} attempts failed, so the script itself may be broken."
        if belief.no_change > belief.confidence:
            return (
                f"It fails no more often at {steps[-1].label} than at {steps[self._start].label}, "
                f"with a confidence of {belief.no_change:.0%}: {seen}."
            )
        good, bad = (steps[at + self._start].label for at in (belief.last_good, belief.first_bad))
        return (
            f"No boundary is sure: {seen}, and the likeliest, {good} → {bad}, "
            f"has a confidence of only {belief.confidence:.0%}."
        )


def _rate(tally: Tally) -> Rate:
    return Rate(failed=tally.failed, attempts=tally.attempts)
