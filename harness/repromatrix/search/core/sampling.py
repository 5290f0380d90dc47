"""Make attempt after attempt within a budget, each with a seed that no earlier one had."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from repromatrix.runner.evaluation import Evaluation
from repromatrix.search.core.budget import Budget, BudgetSpent
from repromatrix.search.core.experiment import Trial, TrialRunner

# The rounds below this are those of a steady search, which chose them by how they came out.
_FIRST_ROUND = 10


class Sampler:
    def __init__(self, trials: TrialRunner, budget: Budget) -> None:
        self.trials = replace(trials, expects_noise=True)
        """Where its attempts are recorded. A search replaces this once it has its boundary."""
        self._budget = budget
        self._rounds = count(_FIRST_ROUND)
        self._deadline = time.monotonic() + budget.seconds
        self._new = 0

    def side_by_side(self, trials: Sequence[Trial]) -> list[Evaluation]:
        """Attempt each. Their seeds differ, or a failure that a seed decides would count twice."""
        self._check_budget(resumes=True)
        rounds = [(trial, next(self._rounds)) for trial in trials]
        return self._counted(self.trials.run_rounds(rounds))

    def in_turn(self, trials: Sequence[Trial]) -> list[Evaluation]:
        """Attempt each now and alone, as a timing needs, and all with one seed."""
        self._check_budget(resumes=False)
        round_ = next(self._rounds)
        return self._counted([self.trials.run_rounds([(x, round_)], fresh=True)[0] for x in trials])

    def _check_budget(self, *, resumes: bool) -> None:
        if self._new >= self._budget.attempts:
            raise BudgetSpent.of_attempts(self._budget.attempts, resumes=resumes)
        if time.monotonic() > self._deadline:
            raise BudgetSpent.of_time(self._budget.seconds, resumes=resumes)

    def _counted(self, evaluations: list[Evaluation]) -> list[Evaluation]:
        self._new += sum(each.result.attempts for each in evaluations if not each.result.cached)
        return evaluations
