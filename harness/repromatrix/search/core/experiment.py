"""Run a search's trials, and keep everything about them that is the same in every search."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from repromatrix.diagnosis.signature import failed_build_of
from repromatrix.errors import HostError
from repromatrix.quantities import format_seconds
from repromatrix.results import Outcome
from repromatrix.runner.evaluation import (
    Evaluation,
    Resolved,
    Unresolved,
    may_hide_something,
    of_unresolved,
    strictly,
)
from repromatrix.runner.evaluator import Evaluator
from repromatrix.runner.plan import Plan, Runnable
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.answer import CutShort, Disagreement, NoAnswer, StoppedBy, TrialRecord
from repromatrix.search.core.budget import SAMPLING, Budget
from repromatrix.search.core.criteria import Criterion
from repromatrix.search.core.progress import StageTimer, TrialProgress
from repromatrix.search.core.trial import Trial
from repromatrix.system.process import Stop, Stopped, in_parallel, map_in_parallel
from repromatrix.text import counted, sentence

# Two sides that fail equally often get through one more attempt each at most 1 time in 4.
CONFIRMATIONS = 4
_CHEAP_SECONDS = 60
# The rounds below this are those of a steady search, which chose them by how they came out.
_FIRST_SAMPLED_ROUND = 10


class Experiment:
    """The only way in which a search runs anything.

    A search does its work inside `running()`. There, any call may end it: when the budget is
    spent, the user presses Ctrl-C or the host breaks. The search then words its answer from what
    it had kept, and from `why_ended` and `stopped_by`.

    A trial is attempted in rounds, each with its own seeds. No round is run or recorded twice.
    """

    def __init__(
        self, evaluator: Evaluator, listener: StageTimer, budget: Budget, parallel: int, stop: Stop
    ) -> None:
        """The evaluator must tell its stages to the same listener."""
        self.parallel = parallel
        self.say = listener.say
        self.progress = TrialProgress(listener)
        self.so_far: Callable[[], str] = str
        """Says what is known, for a search that is cut short. The search keeps this up to date."""
        self.why_ended = ""
        """Why the search did not come to its end, in sentences. Empty if it did."""
        self.stopped_by: StoppedBy | None = None
        self.attempts = 0
        """How many attempts were made, and so counted against the budget."""
        self.expects_noise = False
        """Whether the repeats of one round may disagree without ending the search."""
        self.resumes = True
        """Whether a rerun goes on from what this one stored."""
        self._evaluator = evaluator
        self._listener = listener
        self._budget = budget
        self._stop = stop
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self._rounds = count(_FIRST_SAMPLED_ROUND)
        self._done: dict[tuple[object, int], Evaluation] = {}
        self._trials: dict[object, Trial] = {}
        self._conflicts: dict[str, Unresolved | None] = {}
        self._probes: dict[object, TrialRecord] = {}
        self._checks: dict[object, TrialRecord] = {}
        self._records = self._probes
        self._departures: list[str] = []

    @property
    def probes(self) -> list[TrialRecord]:
        """A record of each trial, with the samples of all its rounds."""
        return list(self._probes.values())

    @property
    def checks(self) -> list[TrialRecord]:
        """The same for what was run inside `checking()`."""
        return list(self._checks.values())

    def with_departures(self, notes: Sequence[str]) -> list[str]:
        """Return an answer's notes, followed by how any trial differed from what was asked for."""
        return list(dict.fromkeys((*notes, *self._departures)))

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep to the time budget, and note in `why_ended` whatever ends the block early."""
        self._start_timer()
        try:
            yield
        except NoAnswer as why:
            self.why_ended = str(why)
        except CutShort as cut:
            self._note(cut)
        except HostError as error:  # the index is also asked between trials
            self._note(CutShort(StoppedBy.HOST, sentence(str(error))))
        except KeyboardInterrupt:
            advice = "Rerun to resume" if self.resumes else "A rerun measures it all anew"
            self._note(CutShort(StoppedBy.INTERRUPT, f"It was interrupted. {advice}."))
        except Stopped:
            if not (self._timer and self._budget.seconds):
                raise
            stage = self._listener.longest_stage(at_least=self._budget.seconds / 2)
            self._note(self._spent(format_seconds(self._budget.seconds), "--budget", stage))
        finally:
            if self._timer:
                self._timer.cancel()
                self._timer.join()
            self._stop.clear()  # the answer has yet to be written

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Record the trials of a block apart from the probes, as checks of what those found."""
        before, self._records = self._records, self._checks
        try:
            yield
        finally:
            self._records = before

    def run(self, trials: Sequence[Trial], round_: int = 0) -> list[Evaluation]:
        """Evaluate trials in parallel."""
        return self._run([(trial, round_) for trial in trials])

    def judge(self, trials: Sequence[Trial], criterion: Criterion, round_: int = 0) -> list[Status]:
        return list(map(criterion.judge, trials, self.run(trials, round_)))

    def confirm(
        self, trials: Sequence[Trial], criterion: Criterion, times: int = CONFIRMATIONS
    ) -> int:
        """Attempt trials again while that is cheap, and return how often. Raise if one changes."""
        if criterion.takes_own_samples:
            return times
        firsts, made, seconds = self.run(trials), 0, 0.0
        for round_ in count(1):
            again = self._run([(trial, round_) for trial in trials], quietly=True)
            if any(done.result.outcome is Outcome.NOT_RUN for done in again):
                break  # only the store can answer here
            for trial, first, second in zip(trials, firsts, again, strict=True):
                if criterion.judge(trial, first) is not criterion.judge(trial, second):
                    old, new = (x.result.reason or x.result.outcome for x in (first, second))
                    raise Disagreement(
                        f"The program is flaky: {trial.label} gave {old}, and then {new}."
                    )
            if not all(done.result.outcome.ran for done in again):
                return times  # no seed changes how an install goes, and each may take long
            made += len(again[0].samples)
            seconds += sum(done.result.seconds or 0 for done in again)
            if made >= times or seconds >= _CHEAP_SECONDS:
                break
        return made

    def sample(self, trials: Sequence[Trial]) -> list[Evaluation]:
        """Attempt each with a new seed, or a failure that a seed decides would count twice."""
        self._expect_sampling()
        return self._run([(trial, next(self._rounds)) for trial in trials])

    def measure(self, trials: Sequence[Trial]) -> list[Evaluation]:
        """Attempt each now and alone, as a timing needs, and all with one new seed."""
        self._expect_sampling()
        self.resumes = False
        round_ = next(self._rounds)
        return [self._run([(trial, round_)], fresh=True)[0] for trial in trials]

    def peek(self, trial: Trial, *, counts: bool = True) -> Evaluation:
        """Evaluate a trial that only steers the search, and so is neither shown nor recorded."""

        def evaluate(_: object) -> Evaluation | CutShort:
            return self._evaluate(trial, 0, counts=counts)

        return self._checked(trial, map_in_parallel(evaluate, [trial], 1, self._stop)[0])

    def known(self, trial: Trial) -> Evaluation | None:
        """Return a trial's first round, if this experiment has run it."""
        return self._done.get((trial.key, 0))

    def evaluated(self) -> list[tuple[Trial, Evaluation]]:
        """Return every round that was run, with its trial."""
        return [(self._trials[key], done) for (key, _), done in self._done.items()]

    def is_stored(self, trial: Trial) -> bool:
        return self._evaluator.is_stored(trial.plan)

    def resolve(self, plan: Plan) -> Resolved | Unresolved:
        try:
            return self._evaluator.resolve(plan)
        finally:
            self._listener.finished(plan.job.label, None)

    def conflicts(self, plans: Sequence[Plan]) -> list[Unresolved | None]:
        """Say for each plan why its packages cannot be had together, without installing them."""

        def conflict(plan: Plan) -> Unresolved | None:
            found = self.resolve(plan)
            if not isinstance(found, Unresolved):
                if isinstance(final := found.plan, Runnable):
                    return None
                return Unresolved(final, final.outcome, final.problem)
            # An attempt is what reports the host's trouble, and a build may be what is sought.
            is_build = failed_build_of(of_unresolved(found, ()).result)
            return None if is_build or found.outcome is Outcome.ERROR else found

        self._stop.check()
        keys = [repr(plan.job) for plan in plans]
        new = {k: plan for k, plan in zip(keys, plans, strict=True) if k not in self._conflicts}
        found = map_in_parallel(conflict, list(new.values()), self.parallel, self._stop)
        self._conflicts.update(zip(new, found, strict=True))
        return [self._conflicts[key] for key in keys]

    def _charge(self) -> None:
        """Count one attempt against the budget, or raise if that is spent."""
        self._stop.check()
        with self._lock:
            if self._budget.attempts and self.attempts >= self._budget.attempts:
                raise self._spent(counted(self._budget.attempts, "attempt"), "--max-attempts")
            self.attempts += 1

    def _run(
        self, rounds: Sequence[tuple[Trial, int]], *, fresh: bool = False, quietly: bool = False
    ) -> list[Evaluation]:
        self._stop.check()
        asked = {(trial.key, round_): (trial, round_) for trial, round_ in rounds}
        found: dict[tuple[object, int], Evaluation | CutShort] = {
            key: self._done[key] for key in asked if key in self._done and not fresh
        }
        new = [key for key in asked if key not in found]

        def keep(key: tuple[object, int], done: Evaluation | CutShort) -> None:
            found[key] = done
            if isinstance(done, Evaluation) and not quietly:
                self.progress.show(asked[key][0], done.result)

        def evaluate(key: tuple[object, int]) -> Evaluation | CutShort:
            return self._evaluate(*asked[key], fresh=fresh)

        try:
            in_parallel(evaluate, [(new, self.parallel)], self._stop, keep)
        except Exception:
            self._stop.clear()  # the other threads have ended, and the search may go on
            raise
        finally:
            for key in new:  # in the order asked, so that the answer is the same at any -j
                if isinstance(done := found.get(key), Evaluation):
                    self._done[key] = done
                    self._record(asked[key][0], done)
        evaluations = [self._checked(trial, found[trial.key, round_]) for trial, round_ in rounds]
        for (trial, _), each in zip(rounds, evaluations, strict=True):
            if each.result.outcome is Outcome.FLAKY and not self.expects_noise:
                raise Disagreement(f"The program is flaky at {trial.label}: {each.result.reason}.")
        return evaluations

    def _evaluate(
        self, trial: Trial, round_: int, *, fresh: bool = False, counts: bool = True
    ) -> Evaluation | CutShort:
        """A spent budget is returned, since raising would stop the attempts that it paid for."""
        try:
            done = self._evaluator.evaluate(
                trial.plan,
                source=trial.source,
                round_=round_,
                fresh=fresh,
                charge=self._charge if counts else None,
            )
        except CutShort as cut:
            return cut
        finally:
            self._listener.finished(trial.plan.job.label, None)
        if trial.is_strict and not fresh and may_hide_something(done):
            return self._evaluate(trial, round_, fresh=True, counts=False)
        return strictly(done) if trial.is_strict else done

    def _record(self, trial: Trial, done: Evaluation) -> None:
        result, self._trials[trial.key] = done.result, trial
        record = TrialRecord(
            version=trial.label,
            outcome=result.outcome,
            cached=result.cached,
            reason=result.reason,
            control=result.control,
            samples=list(done.samples),
        )
        earlier = self._records.get(trial.key)
        self._records[trial.key] = earlier.with_more(record) if earlier else record
        self._departures += [f"{trial.label}: {each}" for each in result.departures]

    def _expect_sampling(self) -> None:
        self.expects_noise, given = True, self._budget
        self._budget = Budget(
            given.attempts or SAMPLING.attempts, given.seconds or SAMPLING.seconds
        )
        self._start_timer()

    def _start_timer(self) -> None:
        if self._budget.seconds and not self._timer:
            self._timer = threading.Timer(self._budget.seconds, self._stop.set)
            self._timer.daemon = True
            self._timer.start()

    def _note(self, cut: CutShort) -> None:
        self.stopped_by, self.why_ended = cut.by, f"{self.so_far()} {cut}".lstrip()

    def _spent(self, limit: str, flag: str, stage: str | None = None) -> CutShort:
        advice = f"Rerun to resume, or raise {flag}" if self.resumes else f"Raise {flag}"
        mostly = f", mostly on {stage}" if stage else ""
        return CutShort(StoppedBy.BUDGET, f"The budget of {limit} is spent{mostly}. {advice}.")

    def _checked(self, trial: Trial, done: Evaluation | CutShort) -> Evaluation:
        if isinstance(done, CutShort):
            raise done
        if done.result.outcome is Outcome.ERROR:
            advice = "Rerun to resume" if self.resumes else "A rerun starts anew"
            why = f"The host broke at {trial.label}: {done.result.reason.rstrip('.')}. {advice}."
            raise CutShort(StoppedBy.HOST, why)
        return done
