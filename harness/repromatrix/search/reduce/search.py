"""Run the program, reduce it in the workshops, and confirm the result in ordinary attempts."""

import ast
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from repromatrix.frameworks import FRAMEWORKS
from repromatrix.listener import Listener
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
from repromatrix.search.reduce.candidates import Candidates
from repromatrix.search.reduce.passes import reduce_program
from repromatrix.search.reduce.problem import MAIN, SideName
from repromatrix.search.reduce.sameness import Sameness, with_named_assert
from repromatrix.search.reduce.script import (
    command_for,
    count_lines,
    imported_names,
    pins_of,
    with_header,
)
from repromatrix.search.reduce.sides import Side, confined, surveyed
from repromatrix.search.reduce.start import first_program
from repromatrix.search.reduce.workshop import Workshop
from repromatrix.secrets.door import hide
from repromatrix.study.job import Overlay
from repromatrix.text import counted, listed

_LONGEST_SECONDS = 8 * 3600


class _Spent(BaseException):
    """What is left of the budget is needed to confirm the result. No pass may catch this."""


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
        self._name = script_name(space.repro.name)
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self._runs = 0
        self._spent_flag = ""
        self._sides: dict[SideName, Side] = {}
        self._problem: Candidates | None = None
        self._needs_data = True

    def run(self, good: Trial | None, bad: Trial, notes: Sequence[str]) -> Reduction:
        answer, experiment = self._answer, self._experiment
        answer.good, answer.bad = good and good.label, bad.label
        experiment.so_far = lambda: "Nothing is reduced yet."
        with experiment.running():
            self._survey(good, bad)
            self._reduce_and_confirm()
        self._listener.finished(self._name, None)
        answer.probes = experiment.probes
        answer.attempts = self._runs + self._ordinary_attempts()
        answer.notes = experiment.with_departures([*notes, *answer.notes])
        answer.stopped_by = experiment.stopped_by or (
            StoppedBy.BUDGET if self._spent_flag else None
        )
        answer.summary = experiment.why_ended
        if self._problem:
            self._describe(self._problem)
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
        files = self._attempts.snapshots.program_files(self._space.repro)
        for (name, trial), done in zip(given.items(), found, strict=True):
            assert done.build
            self._sides[name] = Side(trial.label, done, done.build, files)

    def _reduce_and_confirm(self) -> None:
        first = first_program(list(self._sides.values()))
        self._answer.lines_before = sum(map(count_lines, first.values()))
        workshops = {name: Workshop(side) for name, side in self._sides.items()}
        bad = self._sides["bad"]
        kept = bad.with_needs([*self._suspects(), *FRAMEWORKS])
        modules = frozenset(
            x for k in kept for x in bad.distributions.get(k, {}).get("modules", ())
        )
        # jax takes most of a GPU's memory, so there the candidates take turns.
        threads = 1 if bad.job.cell.wants_gpu else self._experiment.parallel
        problem = Candidates(first, workshops, modules, threads, self._charge, self._show)
        with self._opened(problem):
            self._begin(problem)
            self._reduce(problem)
        if not self._problem:
            raise CutShort(StoppedBy.BUDGET, f"The budget is spent. Raise {self._spent_flag}.")
        if not self._confirm(problem) and problem.forks and not self._spent_flag:
            self._listener.say("the result holds only after a fork; going back, and on without")
            with self._opened(problem):
                problem.stop_forking()
                self._reduce(problem)
            self._confirm(problem)

    @contextmanager
    def _opened(self, problem: Candidates) -> Iterator[None]:
        plan = self._sides["bad"].done.plan
        assert isinstance(plan, Runnable)
        seconds = (self._budget.seconds or _LONGEST_SECONDS) + 600
        with suppress(_Spent), ExitStack() as stack:
            slots = self._attempts.executor.slots
            gpus = stack.enter_context(slots.take(plan.gpus, plan.job.repro.spec.devices))
            stack.enter_context(problem.opened(self._attempts, gpus, seconds))
            yield

    def _begin(self, problem: Candidates) -> None:
        """Check that the program fails on its own as it did, and note how."""
        bad, original = self._sides["bad"], problem.best
        for problem.forks in (True, False):
            ending = problem.ending_of(original, "bad")
            if not (ending.failure and Sameness.like(ending, frozenset()).agrees_with(bad.done)):
                side, seen = bad, ending.failure
                continue
            first = with_named_assert(original, ending)
            side, seen = bad, problem.ending_of(first, "bad").failure
            if seen and "good" in self._sides:
                side, seen = self._sides["good"], problem.ending_of(first, "good").failure
            if bool(seen) == (side is bad):
                ending = problem.ending_of(first, "bad")
                problem.history = [first]
                problem.sameness = Sameness.like(ending, problem.kept_packages)
                self._problem = problem
                return
        how = f"fails with {seen.type}: {seen.message.strip()[:300]}" if seen else "passes"
        raise NoAnswer(
            f"The program does not end as it did once it is confined: on {side.label}, it "
            f"{how.rstrip('.: ')}. A candidate is one Python process with no test runner, no "
            "network, and no way to write outside its folder. Make it fail without those."
        )

    def _reduce(self, problem: Candidates) -> None:
        self._needs_data = True
        reduce_program(problem)
        self._needs_data = problem.needs_data(problem.shortest)

    def _confirm(self, problem: Candidates) -> bool:
        """Run the very file that is written, with no fork, and with two seeds."""
        assert problem.sameness
        self._describe(problem)
        trials = [self._trial_of_script(side) for side in self._sides.values()]
        for round_ in range(1 if self._spent_flag else 2):
            *good, bad = self._experiment.run(trials, round_)
            passes = all(each.result.outcome is Outcome.PASS for each in good)
            if not (passes and problem.sameness.agrees_with(bad)):
                return False
        self._answer.reduced, self._answer.failure = True, bad.result.reason
        return True

    def _trial_of_script(self, side: Side) -> Trial:
        job = confined(side.job, script=self._name, command=(), args=tuple(side.args), bounds={})
        repro, cwd = job.repro, Path(side.files.cwd)
        # The axes' arguments are in the file by now, or in `args`.
        cell = job.cell.without([axis for axis in job.cell if axis.startswith("arg:")])
        overlay = Overlay({self._name: self._answer.script.encode()})
        job = replace(
            job, repro=replace(repro, script=cwd / self._name), cell=cell, overlay=overlay
        )
        return Trial(f"{side.label}, reduced", self._space.plan_job(job))

    def _suspects(self) -> set[str]:
        """Return the packages to blame, as far as the sides tell."""
        bad, good = self._sides["bad"], self._sides.get("good")
        named = bad.with_needs(bad.job.cell.packages) & set(bad.job.cell.packages)
        if not good:
            return named
        changed = {k for k, x in bad.versions.items() if good.versions.get(k) != x}
        return changed & named or changed & FRAMEWORKS.keys() or changed

    def _ordinary_attempts(self) -> int:
        made = (done for _, done in self._experiment.evaluated() if not done.result.cached)
        return sum(len(done.observed) for done in made)

    def _charge(self) -> None:
        budget, sides = self._budget, self._sides.values()
        needed = len(sides) * self._space.repro.spec.repeat
        with self._lock:
            if (
                budget.attempts
                and self._runs + self._ordinary_attempts() + needed >= budget.attempts
            ):
                self._spent_flag = "--max-attempts"
            spare = min(5 + 2 * sum(side.seconds for side in sides), (budget.seconds or 0) / 3)
            if budget.seconds and time.monotonic() - self._started > budget.seconds - spare:
                self._spent_flag = "--budget"
            if self._spent_flag:
                raise _Spent
            self._runs += 1

    def _show(self, text: str) -> None:
        self._listener.stage(self._name, text)

    def _describe(self, problem: Candidates) -> None:
        answer, bad, good = self._answer, self._sides["bad"], self._sides.get("good")
        body = hide(problem.shortest)
        texts = [body] if body == hide(problem.best[MAIN]) else [body, *problem.best.values()]
        modules = [name for text in texts for name in imported_names(ast.parse(text))]
        packages = bad.packages_of(modules)
        packages |= self._suspects() & set(bad.job.cell.packages)
        answer.lines, answer.requires = count_lines(body), pins_of(bad, packages)
        inlined = sorted(bad.packages_of(problem.credited))
        answer.inlined = [f"{name} {bad.versions[name]}" for name in inlined]
        used = (x for x in (*bad.data, *bad.mounts) if os.path.isfile(x) or x in bad.mounts)
        answer.needs_files = [os.path.relpath(x, bad.files.cwd) for x in used if self._needs_data]
        remarks = [f"Fails on {bad.label}:", f"    {command_for(bad, self._name)}"]
        if good:
            answer.good_requires = pins_of(good, packages | good.packages_of(modules))
            command = command_for(good, self._name, answer.good_requires)
            remarks += [f"Passes on {good.label}:", f"    {command}"]
        if answer.inlined:
            remarks.append(f"It has code from {', '.join(answer.inlined)}, whose licences apply.")
        if answer.needs_files:
            remarks.append(f"It may read {listed(answer.needs_files)}.")
        answer.script = hide(with_header(body, bad, answer.requires, remarks))
        answer.summary = self._summary()

    def _summary(self) -> str:
        answer = self._answer
        size = f"{counted(answer.lines_before, 'line')} to {answer.lines}"
        if answer.reduced:
            passes = f", and passes on {answer.good}" if answer.good else ""
            told = f"Reduced from {size}. It fails on {answer.bad} with {answer.failure}{passes}."
        else:
            told = f"It went from {size}, but no ordinary attempt has confirmed the result."
        if answer.stopped_by is StoppedBy.BUDGET:
            flag = self._spent_flag or "--budget"
            return f"{told} The budget is spent; raise {flag}, or reduce that file further."
        if answer.stopped_by is StoppedBy.INTERRUPT:
            return f"{told} It was interrupted; reduce that file to go on."
        return f"{told} {self._experiment.why_ended}".strip()


def script_name(repro: str) -> str:
    return f"reduce-{repro}.py"
