"""Make the runs that show whether a port kept the results, and what brings them back if not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from repromatrix.runner.evaluation import Evaluation
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.criteria import Criterion
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.search.port.proof.comparison import Findings, ProofResult
from repromatrix.search.port.proof.transcript import Transcript
from repromatrix.search.revive.tried import Tried
from repromatrix.search.switches import SwitchSearch
from repromatrix.search.switches.board import Switch
from repromatrix.study.axes import VARIABLE_KIND
from repromatrix.study.job import STDERR, STDOUT

STREAMS = (STDOUT, STDERR)
"""A job that has these as its `outputs` need not be run again to be compared."""
_SEED = "REPROMATRIX_SEED"
_MOST_OLD_RUNS = 4


@dataclass(frozen=True)
class _Nearer(Criterion):
    """A run is good if its results are nearer to the old ones than the best so far."""

    findings: Callable[[Evaluation], Findings]
    best: Findings

    def judge(self, trial: Trial, done: Evaluation) -> Status:
        found = self.findings(done)
        if found.badness < self.best.badness:
            return Status.GOOD
        return Status.BAD if found.differences == self.best.differences else Status.OTHER


class Proof:
    def __init__(self, space: SearchSpace, experiment: Experiment, old: Tried) -> None:
        self._space = space
        self._experiment = experiment
        self._old = old
        self._olds: list[Transcript] = []

    def differences(self, ported: Tried) -> list[str]:
        """Say how a run's results differ from the old ones, with no search for switches."""
        return self._findings(self._run(ported.trial)).differences

    def comparisons(self, ported: Tried) -> Iterator[ProofResult]:
        """Yield the plain run's, and then one for each switch that brings the results nearer."""
        found, switches = self._findings(self._run(ported.trial)), list[Switch]()
        yield ProofResult(found.same, found.compared, found.differences)
        old, new = self._old.trial, self._seeded(self._with_streams(ported.trial))
        sides = self._old.result, ported.result
        search = SwitchSearch(old, new, sides, self._space, self._experiment)
        while found.differences:
            with self._experiment.checking():
                more = search.find(_Nearer(self._findings, found), switches)
            if not more:
                return
            switches += more
            found = self._findings(self._run(search.board.trial_with(switches)))
            settings = search.board.settings(switches)
            yield ProofResult(found.same, found.compared, found.differences, settings)

    def _findings(self, done: Evaluation) -> Findings:
        """Compare a run. The old one is repeated only to tell noise from a difference."""
        if not self._olds:
            self._olds.append(Transcript(self._run(self._old.trial)))
        new = Transcript(done)
        found = Findings(self._olds, new)
        # Where there is noise, two runs may agree by chance.
        while found.differences or found.strays:
            if len(self._olds) >= (_MOST_OLD_RUNS if found.has_noise else 2):
                break
            again = replace(self._seeded(self._old.trial), label=f"{self._old.trial.label}, again")
            self._olds.append(Transcript(self._run(again, len(self._olds))))
            found = Findings(self._olds, new)
        return found

    def _seeded(self, trial: Trial) -> Trial:
        """Keep the first round's seed, or a program that takes it would seem to be all noise."""
        job = trial.plan.job
        program = job.program()
        if _SEED in (*program.variables, *program.passed, *program.unset):
            return trial
        cell = job.cell | {VARIABLE_KIND.prefix + _SEED: "0"}
        return replace(trial, plan=self._space.plan_job(replace(job, cell=cell)))

    def _with_streams(self, trial: Trial) -> Trial:
        job = trial.plan.job
        if set(STREAMS) <= set(job.outputs):
            return trial
        plan = self._space.plan_job(replace(job, outputs=(*job.outputs, *STREAMS)))
        return replace(trial, plan=plan)

    def _run(self, trial: Trial, round_: int = 0) -> Evaluation:
        self._experiment.expects_noise = True
        with self._experiment.checking():
            return self._experiment.run([self._with_streams(trial)], round_)[0]
