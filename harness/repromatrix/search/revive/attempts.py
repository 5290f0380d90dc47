"""Run candidates within a budget, and say how each went."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from repromatrix.errors import HostError
from repromatrix.listener import Listener
from repromatrix.observation import Observation
from repromatrix.results import Outcome
from repromatrix.runner import evaluation
from repromatrix.runner.evaluation import Evaluation, Unresolved
from repromatrix.runner.evaluator import Evaluator
from repromatrix.search.core.answer import CutShort as BudgetSpent
from repromatrix.search.core.answer import TrialRecord
from repromatrix.search.revive.installing import Prepared
from repromatrix.system.process import Stop, Stopped


class CandidateRuns:
    def __init__(
        self,
        evaluator: Evaluator,
        listener: Listener,
        stop: Stop,
        limit: int,
    ) -> None:
        self._evaluator = evaluator
        self._listener = listener
        self._stop = stop
        self._limit = limit
        self._new = 0
        self._known: dict[object, Evaluation] = {}
        self.records: list[TrialRecord] = []
        """One for each environment in which the program was installed or run."""

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Stop whatever is under way when the time is up."""
        is_late = threading.Event()

        def time_up() -> None:
            is_late.set()
            self._stop.set()

        timer = threading.Timer(seconds, time_up)
        timer.start()
        try:
            yield
        except Stopped:
            if not is_late.is_set():
                raise
            raise BudgetSpent.of_time(seconds) from None
        finally:
            timer.cancel()
            timer.join()
            if is_late.is_set():
                self._stop.clear()

    def has_tried(self, prepared: Prepared) -> bool:
        return _identity(prepared) in self._known

    def run(self, prepared: Prepared) -> Evaluation:
        """Evaluate a candidate. Only what the store lacks counts against the budget."""
        self._stop.check()
        if isinstance(prepared.resolution, Unresolved):
            return evaluation.of_unresolved(prepared.resolution, ())
        plan = self._evaluator.plan(prepared.job)
        if not (self.has_tried(prepared) or self._evaluator.is_stored(plan)):
            if self._new == self._limit:
                raise BudgetSpent.of_attempts(self._limit)
            self._new += 1
        done = self._evaluator.evaluate(plan)
        if done.result.outcome is Outcome.PASS and any(map(_may_hide_something, done.observed)):
            done = self._evaluator.evaluate(plan, fresh=True)
        done = evaluation.strictly(done)
        self._listener.finished(prepared.job.label, None)
        result = done.result
        if result.outcome is Outcome.ERROR:
            raise HostError(f"{result.reason}. Rerun to resume.")
        if not self.has_tried(prepared):
            label = str(prepared.candidate)
            self.records.append(
                TrialRecord(
                    version=label,
                    outcome=result.outcome,
                    cached=result.cached,
                    reason=result.reason,
                )
            )
        self._known[_identity(prepared)] = done
        return done


def _may_hide_something(seen: Observation) -> bool:
    """Tell whether a stored attempt shows a traceback or a skip that was not recorded with it."""
    is_suspect = "Traceback" in seen.log or "skipped" in (seen.tests or {}).values()
    return seen.hidden is None and is_suspect


def _identity(prepared: Prepared) -> object:
    """Return what is equal for two candidates that would run just alike."""
    spec = prepared.job.repro.spec
    return prepared.lock and prepared.lock.key, spec.install, tuple(sorted(spec.env.items()))
