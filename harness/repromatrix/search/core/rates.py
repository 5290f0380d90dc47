"""Find where a failure's rate rose, as a pure function of an oracle."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

CONFIDENCE = 0.99
"""What an answer needs."""
# For middling rates, a search that stopped on first reaching 99% would be wrong 2 times in 100.
_SETTLED = 0.995


@dataclass(frozen=True)
class Tally:
    failed: int = 0
    passed: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.failed + other.failed, self.passed + other.passed)

    @property
    def attempts(self) -> int:
        return self.failed + self.passed

    @property
    def rate(self) -> float:
        """An estimate that is never 0 or 1, however few the attempts."""
        return (self.failed + 0.5) / (self.attempts + 1)


@dataclass(frozen=True)
class Evidence:
    tallies: Mapping[int, Tally]
    skipped: Collection[int] = ()
    """The positions at which an attempt tells nothing."""


@dataclass(frozen=True)
class Belief:
    """The likeliest boundary. Only skipped positions lie between its two sides."""

    last_good: int
    first_bad: int
    confidence: float
    no_change: float
    """The probability that the rate is the same everywhere."""

    @property
    def is_settled(self) -> bool:
        return max(self.confidence, self.no_change) >= _SETTLED


Sampler = Callable[[Sequence[int]], Evidence | None]
"""Makes an attempt at each position and returns all that is known, or None if it may not."""


def find_rise(length: int, known: Evidence, oracle: Sampler, width: int = 1) -> Belief | None:
    """Attempt the most telling positions until the belief is settled or the oracle refuses.

    Return None if fewer than two positions can be attempted.
    """
    from repromatrix.search.core.posterior import Posterior  # most searches never need numpy

    evidence, last = known, length - 1
    while len(set(evidence.skipped)) < length - 1:
        posterior = Posterior(length, evidence)
        belief = posterior.belief()
        # Until the bad end has failed, it is not known which failure is sought.
        has_failed = evidence.tallies.get(last, Tally()).failed or last in evidence.skipped
        chosen = posterior.most_telling(width) if has_failed else [last] * width
        if belief.is_settled or not (more := oracle(chosen)):
            return belief
        evidence = more
    return None
