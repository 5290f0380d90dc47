"""What a search looks for. A criterion judges the samples of one step."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from repromatrix.diagnosis.signature import Signature, signature
from repromatrix.results import Failure, Outcome, Result, Sample
from repromatrix.search.algorithms import Status
from repromatrix.search.answers import NoAnswer
from repromatrix.study.schema import ReproSpec


class Criterion(Protocol):
    def judge(self, samples: Sequence[Sample]) -> Status | None:
        """Say which side these attempts of one step are on, or return None to get more."""


@dataclass(frozen=True)
class SameFailure:
    """The criterion of a steady failure: the repro's `expect`, or else one signature."""

    signature: Signature | None
    conflicts_count: bool

    @classmethod
    def like(cls, bad: Result, spec: ReproSpec) -> "SameFailure":
        by_expect = bad.outcome is Outcome.REPRODUCED
        return cls(None if by_expect else signature_of(bad), spec.resolve_only)

    def judge(self, samples: Sequence[Sample]) -> Status:
        first = samples[0]  # a search ends at repeats that disagree
        if first.outcome is Outcome.PASS:
            return Status.GOOD
        if not has_failed(first, self.conflicts_count):
            return Status.SKIP
        if self.signature is None:
            return Status.BAD if first.outcome is Outcome.REPRODUCED else Status.OTHER
        return Status.BAD if signature_of(first) == self.signature else Status.OTHER


def has_failed(seen: Result | Sample, conflicts_count: bool) -> bool:
    if seen.outcome is Outcome.INSTALL_FAILED:
        return conflicts_count
    return seen.outcome.ran and seen.outcome is not Outcome.PASS


def signature_of(seen: Result | Sample) -> Signature:
    """Return a failure's signature. A timeout or a conflict has one of its own kind."""
    return signature(seen.error or Failure(type=seen.outcome.value, message=""))


def check_ends(
    good: tuple[str, Result] | None, bad: tuple[str, Result], spec: ReproSpec
) -> SameFailure:
    """Return the failure to seek, or raise with the reason why these ends allow no search."""
    bad_label, bad_result = bad
    for label, result in filter(None, (bad, good)):
        if result.outcome is not Outcome.PASS and not has_failed(result, spec.resolve_only):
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
            else "A bug may have lived between them: `bisect --all` tries every one."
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
