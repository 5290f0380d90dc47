"""What each kind of bisection finds, before anything is blamed for it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from repromatrix.results import Failure
from repromatrix.search.core.algorithms import Boundary
from repromatrix.search.core.answer import Measurement, NoAnswer, Rates
from repromatrix.search.core.criteria import Criterion
from repromatrix.search.core.experiment import SamplingCriterion


@dataclass(frozen=True)
class Located:
    boundary: Boundary
    criterion: Criterion | SamplingCriterion
    """Tells whether another environment is like the boundary's good side, or like its bad."""
    describe: Callable[[str, str], str]
    """Says what happens at the boundary, given the names of its good side and its bad."""
    error: Failure | None = None
    confidence: float | None = None
    rates: Rates | None = None
    metric: Measurement | None = None
    notes: list[str] = field(default_factory=list)


class NoBoundary(NoAnswer):
    """A number has no boundary. What was measured is worth showing all the same."""

    def __init__(self, why: str, metric: Measurement) -> None:
        super().__init__(why)
        self.metric = metric
