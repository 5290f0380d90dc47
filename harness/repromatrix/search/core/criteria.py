"""What a search looks for. A criterion judges the samples of one step."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from repromatrix.diagnosis.signature import Signature, failure_of, signature
from repromatrix.results import Failure, Outcome, Result, Sample
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.answer import NoAnswer
from repromatrix.study.schema import ReproSpec


class Criterion(Protocol):
    def judge(self, samples: Sequence[Sample]) -> Status | None:
        """Say which side these attempts of one step are on, or return None to get more."""


@dataclass(frozen=True)
class SameFailure:
    """The criterion of a steady failure: the repro's `expect`, or else one signature."""

    signature: Signature | None
    installs_count: bool
    """Whether a failure to install is a failure, and not a step that cannot be run."""

    @classmethod
    def like(cls, bad: Result, spec: ReproSpec) -> "SameFailure":
        by_expect = bad.outcome is Outcome.REPRODUCED
        installs_count = spec.resolve_only or bad.outcome is Outcome.INSTALL_FAILED
        return cls(None if by_expect else signature_of(bad), installs_count)

    def judge(self, samples: Sequence[Sample]) -> Status:
        first = samples[0]  # a search ends at repeats that disagree
        if first.outcome is Outcome.PASS:
            return Status.GOOD
        if not has_failed(first, self.installs_count):
            return Status.SKIP
        if self.signature is None:
            return Status.BAD if first.outcome is Outcome.REPRODUCED else Status.OTHER
        return Status.BAD if signature_of(first) == self.signature else Status.OTHER


@dataclass(frozen=True)
class SameTest:
    """The criterion of one test's failure, whatever becomes of the others."""

    test: str

    def judge(self, samples: Sequence[Sample]) -> Status:
        first = samples[0]
        known = {"passed": Status.GOOD, "failed": Status.BAD}
        return known.get(
            first.tests.get(self.test, ""), Status.OTHER if first.outcome.ran else Status.SKIP
        )


def has_failed(seen: Result | Sample, installs_count: bool) -> bool:
    if seen.outcome is Outcome.INSTALL_FAILED:
        return installs_count
    return seen.outcome.ran and seen.outcome is not Outcome.PASS


def signature_of(seen: Result | Sample) -> Signature:
    """Return a failure's signature. A timeout or a conflict has one of its own kind."""
    error = failure_of(seen) if isinstance(seen, Result) else seen.error
    return signature(error or Failure(type=seen.outcome.value, message=""))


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
