"""What a search looks for. A criterion says on which side of a boundary a trial is."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass

from repromatrix.diagnosis.signature import Signature, failure_of, signature
from repromatrix.results import Failure, Outcome, Result, Sample
from repromatrix.runner.evaluation import Evaluation
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.trial import Trial
from repromatrix.study.schema import ReproSpec


class Criterion:
    takes_own_samples = False
    """Whether it attempts a trial until it is sure, so that no repeat is needed."""

    def judge(self, trial: Trial, done: Evaluation) -> Status:
        raise NotImplementedError

    def glance(self, trial: Trial, done: Evaluation) -> Status:
        """Judge cheaply, only to steer. BAD is for what is like the bad side, and OTHER is not."""
        return self.judge(trial, done)


@dataclass(frozen=True)
class BySampling(Criterion):
    """The criterion of a rate or a noisy number."""

    decide: Callable[[Trial], Status]
    guess: Callable[[Trial, Evaluation], Status] | None = None
    takes_own_samples = True

    def glance(self, trial: Trial, done: Evaluation) -> Status:
        return (self.guess or self.judge)(trial, done)

    def judge(self, trial: Trial, done: Evaluation) -> Status:
        return self.decide(trial) if done.result.outcome.ran else Status.SKIP


@dataclass(frozen=True)
class SameFailure(Criterion):
    """The criterion of a steady failure: one test's, or one signature, or else `expect`."""

    signature: Signature | None = None
    installs_count: bool = False
    """Whether a failure to install is a failure, and not a step that cannot be run."""
    test: str | None = None
    """The test that is followed, whatever becomes of the others."""
    test_outcome: str | None = None
    """What becomes of that test on the bad side. None: it does not run at all."""

    @classmethod
    def like(cls, bad: Result, spec: ReproSpec) -> "SameFailure":
        by_expect = bad.outcome is Outcome.REPRODUCED
        installs_count = spec.resolve_only or bad.outcome is Outcome.INSTALL_FAILED
        return cls(None if by_expect else signature_of(bad), installs_count)

    @classmethod
    def since(cls, good: Result, bad: Result, spec: ReproSpec) -> "SameFailure | None":
        """Return what one result does worse than another, or None if it does nothing worse."""
        if has_failed(bad, True) and (good.outcome is Outcome.PASS or not bad.outcome.ran):
            return cls.like(bad, spec)
        passed = [test for test, outcome in good.tests.items() if outcome == "passed"]
        lost = [test for test in passed if bad.outcome.ran and bad.tests.get(test) != "passed"]
        lost.sort(key=lambda test: bad.tests.get(test) != "failed")
        return cls(test=lost[0], test_outcome=bad.tests.get(lost[0])) if lost else None

    def judge(self, trial: Trial, done: Evaluation) -> Status:
        result = done.result
        if self.test and result.outcome.ran:
            sides = {"passed": Status.GOOD, self.test_outcome: Status.BAD}
            return sides.get(result.tests.get(self.test), Status.OTHER)
        if result.outcome is Outcome.PASS:
            return Status.GOOD
        if not has_failed(result, self.installs_count):
            return Status.SKIP
        if self.signature is None:
            return Status.BAD if result.outcome is Outcome.REPRODUCED else Status.OTHER
        return Status.BAD if signature_of(result) == self.signature else Status.OTHER


def has_failed(seen: Result | Sample, installs_count: bool) -> bool:
    if seen.outcome is Outcome.INSTALL_FAILED:
        return installs_count
    return seen.outcome.ran and seen.outcome is not Outcome.PASS


def signature_of(seen: Result | Sample) -> Signature:
    """Return a failure's signature. A timeout or a conflict has one of its own kind."""
    error = failure_of(seen) if isinstance(seen, Result) else seen.error
    return signature(error or Failure(type=seen.outcome.value, message=""))


def how_it_fails(result: Result, verb: str = "fails", place: str = "") -> str:
    """Return a predicate, such as "fails at lib 2.0 with KeyError"."""
    reason = result.reason.rstrip(" .:")
    if result.outcome is Outcome.TIMEOUT:
        return f"hangs{place}: it was {reason}"
    if result.outcome is Outcome.INSTALL_FAILED:
        return f"does not install{place}: {reason}"
    return f"{verb}{place} with {reason}"


def check_ends(
    good: tuple[str, Result] | None, bad: tuple[str, Result], spec: ReproSpec
) -> SameFailure:
    """Return the failure to seek, or raise with the reason why these ends allow no search."""
    bad_label, bad_result = bad
    for end in filter(None, (bad, good)):
        label, result = end
        installs_count = spec.resolve_only or (end is bad and not spec.expect)
        if result.outcome is not Outcome.PASS and not has_failed(result, installs_count):
            raise NoAnswer(f"{label} cannot be run: {result.reason}. Choose another end.")
    good_fails = good is not None and good[1].outcome is not Outcome.PASS
    if bad_result.outcome is Outcome.PASS:
        if good and good_fails:
            flags = shlex.join(["--good", bad_label, "--bad", good[0]])
            raise NoAnswer(
                f"The ends are swapped: {good[0]} fails and {bad_label} passes. Give {flags}."
            )
        advice = (
            "The known failure needs a GPU: add --cuda 12."
            if bad_result.control
            else "If it fails only at times, use `bisect --flaky`. If it fails for someone else, "
            "their other versions may matter: give their `pip freeze` with -r, or to `blame "
            "--bad`. A bug may also have lived between the ends: `bisect --all` tries every one."
        )
        raise NoAnswer(
            f"{'Both ends pass' if good else f'The bad end, {bad_label}, passes'}. {advice}"
        )
    if good and good_fails:
        doubt = "the script itself may be broken, or lack a requirement (--with)"
        if good[1].moved:
            doubt += (
                f"; or it is that {good[0]} has a later {', '.join(good[1].moved)} than its date "
                "gives, which an older --python may avoid"
            )
        raise NoAnswer(
            f"Both ends fail, so {doubt}. {good[0]}: {good[1].reason.rstrip('.')}. "
            f"{bad_label}: {bad_result.reason.rstrip('.')}."
        )
    if spec.expect and bad_result.outcome is not Outcome.REPRODUCED:
        raise NoAnswer(
            f"{bad_label} fails, but not with the expected {spec.expect}: {bad_result.reason}. "
            "Choose another --bad, or change `expect`."
        )
    return SameFailure.like(bad_result, spec)
