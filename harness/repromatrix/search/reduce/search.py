"""Run the program, reduce it in the workshops, and confirm the result in ordinary attempts."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import permutations
from pathlib import Path

from repromatrix.errors import RepromatrixError
from repromatrix.listener import Listener
from repromatrix.report.redact import Redactor
from repromatrix.results import Outcome
from repromatrix.runner.attempts import Attempts
from repromatrix.runner.plan import Runnable
from repromatrix.search.core.answer import CutShort, NoAnswer, StoppedBy
from repromatrix.search.core.budget import Budget
from repromatrix.search.core.criteria import check_ends
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.search.reduce.answer import Reduction
from repromatrix.search.reduce.candidates import CandidateTester
from repromatrix.search.reduce.describing import describe, summary_of, without_result
from repromatrix.search.reduce.passes import reduce_program
from repromatrix.search.reduce.problem import SideName
from repromatrix.search.reduce.sides import SurveyedSide, confined, surveyed
from repromatrix.search.reduce.source import count_lines
from repromatrix.search.reduce.start import first_program
from repromatrix.search.reduce.workshop import Workshop
from repromatrix.study.job import Overlay

_LONGEST_SECONDS = 8 * 3600
_FINISHING_ROUNDS = 3
"""After the passes, each side is run without the data, without other packages, and to confirm."""
_NO_PACKAGE = re.compile(r"No module named '(\w+)'")
_NO_GAIN = "Nothing was reduced: no single file was found that is shorter than the program."
_NOT_BEGUN = "Nothing was reduced: it was still installing the sides, or on the first run of each."


class _Spent(BaseException):
    """What is left of the budget is needed to finish. No pass may catch this."""


class Reducing:
    def __init__(
        self,
        space: SearchSpace,
        experiment: Experiment,
        attempts: Attempts,
        listener: Listener,
        budget: Budget,
    ) -> None:
        self._space, self._experiment, self._attempts = space, experiment, attempts
        self._listener, self._budget = listener, budget
        self._answer = Reduction(repro=space.repro.name)
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self._runs = 0
        self._spent_flag = ""
        self._reserved_rounds = _FINISHING_ROUNDS
        self._sides: dict[SideName, SurveyedSide] = {}
        self._problem: CandidateTester | None = None

    def run(self, good: Trial | None, bad: Trial, check_name: Callable[[str], None]) -> Reduction:
        """`check_name` raises if the script could not be saved, before time is spent on it."""
        answer, experiment = self._answer, self._experiment
        answer.good, answer.bad = good.label if good else None, bad.label
        experiment.so_far = lambda: "" if self._sides else _NOT_BEGUN
        with experiment.running():
            self._survey(good, bad)
            check_name(answer.file_name)
            experiment.resumes = False  # no candidate is stored
            self._reduce_and_confirm()
        self._listener.finished(self._answer.file_name, None)
        answer.probes = experiment.probes
        answer.attempts = self._runs + experiment.attempts
        answer.stopped_by = experiment.stopped_by or (
            StoppedBy.BUDGET if self._spent_flag else None
        )
        answer.summary = experiment.why_ended
        is_stopped = answer.stopped_by in (StoppedBy.BUDGET, StoppedBy.INTERRUPT)
        problem, flag = self._problem, self._spent_flag or "--budget"
        if problem and (problem.has_gained or answer.reduced):
            describe(answer, problem, self._sides, is_confirmed=answer.reduced)
            answer.summary = summary_of(answer, problem, flag, experiment.why_ended)
            return answer
        # No file is written, since it would replace what a longer search has found.
        answer.script, answer.lines = "", 0
        if is_stopped and "bad" in self._sides:
            answer.summary = without_result(answer, flag, self._sides["bad"].seconds)
        return answer

    def _survey(self, good: Trial | None, bad: Trial) -> None:
        given: dict[SideName, Trial] = {"good": good, "bad": bad} if good else {"bad": bad}
        found = self._experiment.run([surveyed(each, self._space) for each in given.values()])
        ends = [(trial.label, x.result) for trial, x in zip(given.values(), found, strict=True)]
        check_ends(ends[0] if good else None, ends[-1], self._space.repro.spec)
        label, result = ends[-1]
        if not result.outcome.ran:
            raise NoAnswer(
                f"{label} does not install, so there is no run to reduce: {result.reason}."
            )
        if result.error and result.error.type == "OutOfBounds":
            raise NoAnswer(
                f"The failure is a bound's ({result.reason}), which the script could not show by "
                "itself. Write that check as an assert in the program, and drop the bound."
            )
        missing = _NO_PACKAGE.fullmatch(result.error.message) if result.error else None
        if missing and not good:
            raise NoAnswer(
                f"{label} lacks the module {missing[1]}, which is no failure to reduce. "
                "Add its package with --with."
            )
        files = self._attempts.snapshots.program_files(self._space.repro)
        for (name, trial), done in zip(given.items(), found, strict=True):
            assert done.build
            self._sides[name] = SurveyedSide(trial.label, done, done.build, files)
        for side, other in permutations(self._sides.values(), 2):
            differs = side.versions.items() - other.versions.items()
            side.varied = side.named_packages & dict(differs).keys()
        self._answer.failure_before = result.error
        self._answer.notes = self._experiment.with_departures([])

    def _reduce_and_confirm(self) -> None:
        first = first_program(list(self._sides.values()))
        self._answer.lines_before = sum(map(count_lines, first.values()))
        workshops = {name: Workshop(side) for name, side in self._sides.items()}
        # jax takes most of a GPU's memory, so there the candidates take turns.
        threads = 1 if self._sides["bad"].job.cell.wants_gpu else self._experiment.parallel
        problem = CandidateTester(first, workshops, threads, self._charge, self._show)
        with self._opened(problem):
            problem.begin()
            self._problem = problem
            self._reduce(problem)
        # One file that cannot be cut is still a reproducer. Several that are only packed are not.
        if not problem.has_gained and (self._spent_flag or len(first) > 1):
            raise NoAnswer(_NO_GAIN)
        doubt = self._confirm(problem)
        if doubt and problem.forks and not self._spent_flag:
            self._listener.say("the result is not confirmed; going back, and on without forking")
            with self._opened(problem):
                problem.stop_forking()
                self._reduce(problem)
            doubt = self._confirm(problem)
        if doubt:
            raise NoAnswer(doubt)

    @contextmanager
    def _opened(self, problem: CandidateTester) -> Iterator[None]:
        plan = self._sides["bad"].done.plan
        assert isinstance(plan, Runnable)
        seconds = (self._budget.seconds or _LONGEST_SECONDS) + 600
        with suppress(_Spent), ExitStack() as stack:
            slots = self._attempts.executor.slots
            gpus = stack.enter_context(slots.take(plan.gpus, plan.job.repro.spec.devices))
            stack.enter_context(problem.opened(self._attempts, gpus, seconds))
            yield

    def _reduce(self, problem: CandidateTester) -> None:
        self._reserved_rounds = _FINISHING_ROUNDS
        try:
            reduce_program(problem)
        except _Spent:
            if not problem.has_gained:
                raise
        except (NoAnswer, CutShort, RepromatrixError):
            raise
        except Exception as error:  # what has been gained is sound, and may have taken an hour
            self._answer.notes.append(f"it stopped early at a bug of ours: {error!r}")
        self._reserved_rounds = 1
        redact = Redactor(names=self._sides["bad"].versions).data
        public = {name: redact(text) for name, text in problem.shortest.items()}
        if public != problem.shortest:
            problem.consider([public])
        problem.find_needs()

    def _confirm(self, problem: CandidateTester) -> str:
        """Run the very file that is written, unforked and with two seeds. Say what was amiss."""
        assert problem.matcher
        describe(self._answer, problem, self._sides, is_confirmed=True)
        trials = [self._trial_of_script(side, problem) for side in self._sides.values()]
        for round_ in range(1 if self._spent_flag else 2):
            *good, bad = self._experiment.run(trials, round_)
            wrong = [each for each in good if each.result.outcome is not Outcome.PASS]
            if wrong or not problem.matcher.agrees_with(bad):
                label, done = (self._answer.good, wrong[0]) if wrong else (self._answer.bad, bad)
                return f"On {label}, the file gave: {done.result.reason or done.result.outcome}."
        self._listener.say("the reduced file fails in the same way as the program")
        self._answer.reduced, self._answer.failure = True, bad.result.reason
        self._answer.host = bad.result.hardware
        return ""

    def _trial_of_script(self, side: SurveyedSide, problem: CandidateTester) -> Trial:
        job = confined(
            side.job, script=self._answer.file_name, command=(), args=tuple(side.args), bounds={}
        )
        # Without a project, a script's folder is its working folder.
        script = Path(side.home if job.repro.project else side.files.cwd, self._answer.file_name)
        # The axes' arguments are in the file by now, or in `args`.
        cell = job.cell.without([axis for axis in job.cell if axis.startswith("arg:")])
        contents = {
            place: Path(original).read_bytes()
            for place, original in side.originals(problem.needless_data).items()
            if place != original and os.path.isfile(original)
        }
        contents[str(script)] = self._answer.script.encode()
        overlay = Overlay({os.path.relpath(k, side.files.cwd): x for k, x in contents.items()})
        job = replace(job, repro=replace(job.repro, script=script), cell=cell, overlay=overlay)
        return Trial(f"{side.label}, reduced", self._space.plan_job(job))

    def _charge(self) -> None:
        """Count a candidate's run, or raise if it would take what is kept back for finishing."""
        budget, sides, rounds = self._budget, self._sides.values(), self._reserved_rounds
        attempts = len(sides) * (self._space.repro.spec.repeat + rounds - 1)
        with self._lock:
            made = self._runs + self._experiment.attempts
            if budget.attempts and made + attempts >= budget.attempts:
                self._spent_flag = "--max-attempts"
                raise _Spent
            if budget.seconds:
                one_round = min(2 + sum(side.seconds for side in sides), budget.seconds / 10)
                if time.monotonic() - self._started > budget.seconds - (rounds + 1) * one_round:
                    self._spent_flag = "--budget"
                    raise _Spent
            self._runs += 1

    def _show(self, text: str) -> None:
        self._listener.stage(self._answer.file_name, text)
