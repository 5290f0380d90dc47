"""Make the runs that show whether a port kept the results, and what brings them back if not."""

import re
from dataclasses import replace

from repromatrix.search.bisect.switches import Switch, Switchboard
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.search.port.proof.comparison import Comparison, Findings
from repromatrix.search.port.proof.record import Record
from repromatrix.search.revive.tried import Tried
from repromatrix.study.axes import VARIABLE_KIND
from repromatrix.study.job import STDERR, STDOUT

STREAMS = (STDOUT, STDERR)
"""A job that has these as its `outputs` need not be run again to be compared."""
_SEED = "REPROMATRIX_SEED"
_MOST_OLD_RUNS = 4
_OF_RANDOM_NUMBERS = re.compile("THREEFRY|RAND")


class Proof:
    def __init__(self, space: SearchSpace, experiment: Experiment, old: Tried) -> None:
        self._space = space
        self._experiment = experiment
        self._old = old
        self._olds: list[Record] = []
        self._found: dict[tuple[object, int], Findings] = {}

    def differences(self, ported: Tried) -> list[str]:
        """Say how a run's results differ from the old ones, with no search for switches."""
        return self._findings(ported.trial).differences

    def compare(self, ported: Tried) -> Comparison:
        found, settings = self._findings(ported.trial), []
        if found.differences:
            board = Switchboard(ported.trial, (self._old.result, ported.result), self._space)
            if switches := self._restoring(board, found):
                found = self._findings(board.trial_with(switches))
                settings = board.settings(switches)
        return Comparison(found.same, found.compared, found.differences, settings)

    def _restoring(self, board: Switchboard, plain: Findings) -> list[Switch]:
        """Return the fewest switches that bring the results nearest to the old ones."""

        def findings(switches: list[Switch]) -> Findings:
            return self._findings(board.trial_with(switches))

        if not (switches := board.of_frameworks):
            return []
        # Most programs that move draw other random numbers, which one run can show.
        likely = [each for each in switches if _OF_RANDOM_NUMBERS.search(each[0])]
        if likely and not findings(likely).differences:
            switches = likely
        best = findings(switches)
        if best.differences == plain.differences:
            return []
        if best.differences and switches[1:]:
            # One switch may spoil what another restores. Then go without it, or with one alone.
            alone = [[each] for each in switches]
            without = [[x for x in switches if x != each] for each in switches]
            for fewer in (*alone, *(without if best.badness >= plain.badness else ())):
                if best.differences and findings(fewer).badness < best.badness:
                    switches, best = fewer, findings(fewer)
        if best.badness >= plain.badness:
            return []
        return board.fewest(switches, lambda x: self._findings(x).badness <= best.badness)

    def _findings(self, trial: Trial) -> Findings:
        """Compare a trial's run. The old one is repeated only to tell noise from a difference."""
        if not self._olds:
            self._olds.append(self._record(self._old.trial))
        key = trial.key, len(self._olds)
        if key in self._found:
            return self._found[key]
        new = self._record(trial)
        found = Findings(self._olds, new)
        # Where there is noise, two runs may agree by chance.
        while found.differences and len(self._olds) < (_MOST_OLD_RUNS if found.has_noise else 2):
            self._olds.append(self._record(self._seeded(self._old.trial), len(self._olds)))
            found = Findings(self._olds, new)
        self._found[trial.key, len(self._olds)] = found
        return found

    def _seeded(self, trial: Trial) -> Trial:
        """Keep the first round's seed, or a program that takes it would seem to be all noise."""
        job = trial.plan.job
        program = job.program()
        if _SEED in (*program.variables, *program.passed, *program.unset):
            return trial
        cell = job.cell | {VARIABLE_KIND.prefix + _SEED: "0"}
        plan = self._space.plan_job(replace(job, cell=cell))
        return replace(trial, label=f"{trial.label}, again", plan=plan)

    def _record(self, trial: Trial, round_: int = 0) -> Record:
        job = trial.plan.job
        if not set(STREAMS) <= set(job.outputs):
            plan = self._space.plan_job(replace(job, outputs=(*job.outputs, *STREAMS)))
            trial = replace(trial, plan=plan)
        self._experiment.expects_noise = True
        with self._experiment.checking():
            return Record(self._experiment.run([trial], round_)[0])
