"""A history to search: steps in order from the good end to the bad, tried on demand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial

from repromatrix.results import Result
from repromatrix.runner.job import State
from repromatrix.search.boundary import COARSE, FINE, Boundary, Mark, find_boundary, step_back
from repromatrix.search.prober import Sought, Trial, Trials


@dataclass(frozen=True)
class Step:
    label: str
    trial: Callable[[], Trial]
    day: date | None = None


@dataclass
class Line:
    steps: Sequence[Step]
    trials: Trials
    is_cheap_to_plan: bool = True
    """False for commits and dates, which take a checkout or a lock to look up."""
    results: dict[int, Result] = field(default_factory=dict)
    unrunnable: dict[int, str] = field(default_factory=dict)
    """Why, for each step that the plan rules out."""

    def __post_init__(self) -> None:
        for at, step in enumerate(self.steps if self.is_cheap_to_plan else ()):
            if (job := step.trial().job).state in (State.IMPOSSIBLE, State.NOT_RUN):
                self.unrunnable[at] = job.reason

    def run(self, positions: Sequence[int]) -> list[Result]:
        if untried := [at for at in dict.fromkeys(positions) if at not in self.results]:
            found = self.trials.run([self.steps[at].trial() for at in untried])
            self.results.update(zip(untried, found, strict=True))
        return [self.results[at] for at in positions]

    def recall(self) -> None:
        """Take in what a matrix run or an earlier search has stored."""
        evaluator = self.trials.bench.evaluator
        steps = enumerate(self.steps if self.is_cheap_to_plan else ())
        self.run([at for at, step in steps if evaluator.is_stored(step.trial().job)])

    def marks(self, sought: Sought) -> dict[int, Mark]:
        tried = {at: sought.mark(result) for at, result in self.results.items()}
        return dict.fromkeys(self.unrunnable, Mark.SKIP) | tried

    def seek_good(self, sought: Sought) -> bool:
        marks = step_back(len(self.steps) - 1, self.marks(sought), partial(self._oracle, sought))
        return Mark.GOOD in marks.values()

    def search(self, sought: Sought, start: int = 0) -> Boundary:
        known = {at: mark for at, mark in self.marks(sought).items() if at >= start}
        # Neighbouring days and commits differ less than releases, and there are far more of them.
        resolution = FINE if self.is_cheap_to_plan else COARSE
        oracle = partial(self._oracle, sought)
        return find_boundary(known, oracle, self.trials.bench.parallel, resolution)

    def _oracle(self, sought: Sought, positions: Sequence[int]) -> list[Mark]:
        return [sought.mark(result) for result in self.run(positions)]
