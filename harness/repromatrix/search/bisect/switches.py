"""Find the variables that make newer packages behave as older ones did."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from repromatrix.frameworks import frameworks_among
from repromatrix.results import Result
from repromatrix.search.core.algorithms import Changes, Status, minimize
from repromatrix.search.core.criteria import Criterion
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.study.axes import UNSET, VARIABLE_KIND, kind_of
from repromatrix.study.job import Job

Switch = tuple[str, str]
"""A variable and its value. A value that begins with `--` is a flag, to add to those it has."""


@dataclass(frozen=True)
class Switchboard:
    """A trial on the newer side, and the switches that can be tried on it."""

    trial: Trial
    sides: tuple[Result, Result]
    space: SearchSpace

    @property
    def of_frameworks(self) -> list[Switch]:
        """Those that bring back a default which changed between the sides."""
        old, new = (side.packages for side in self.sides)
        found: list[Switch] = []
        for framework in frameworks_among(old.keys() & new.keys()):
            before, after = Version(old[framework.name]), Version(new[framework.name])
            found += framework.switches(before, after) if before < after else ()
        return [(name, value) for name, value in found if value != self._variables.get(name)]

    def settings(self, switches: Sequence[Switch]) -> list[str]:
        """Return each variable with its whole value, as a user is to set it."""
        values = self._values(switches).items()
        return [f"{name} unset" if x == UNSET else f"{name}={x}" for name, x in values]

    def trial_with(self, switches: Sequence[Switch]) -> Trial:
        job = self.trial.plan.job
        axes = {VARIABLE_KIND.prefix + name: x for name, x in self._values(switches).items()}
        label = f"{self.trial.label} with {', '.join(self.settings(switches))}"
        plan = self.space.plan_job(replace(job, cell=job.cell | axes))
        return replace(self.trial, label=label, plan=plan)

    def fewest(self, switches: Sequence[Switch], helps: Callable[[Trial], bool]) -> list[Switch]:
        """Shrink some switches that help together, until none can be spared."""
        named = {" ".join(each): each for each in switches}

        def oracle(sets: Sequence[Changes]) -> list[Status]:
            trials = (self.trial_with([named[x] for x in each]) for each in sets)
            return [Status.BAD if helps(trial) else Status.GOOD for trial in trials]

        return [named[x] for x in minimize(list(named), oracle).culprits]

    @property
    def _variables(self) -> dict[str, str]:
        program = self.trial.plan.job.program()
        return {**program.variables, **program.passed}

    def _values(self, switches: Sequence[Switch]) -> dict[str, str]:
        values: dict[str, str] = {}
        for name, value in switches:
            is_added = value.startswith("--") and (name, value) in self.of_frameworks
            had = values.get(name, self._variables.get(name, "")) if is_added else ""
            values[name] = f"{had} {value}" if had else value
        return values


def find_switches(
    bad: Trial,
    sides: tuple[Result, Result],
    criterion: Criterion,
    space: SearchSpace,
    experiment: Experiment,
) -> Iterator[str]:
    """Yield each setting with which two rounds of attempts of the bad side are good."""
    board = Switchboard(bad, sides, space)
    # With a switch, the program is another one, and its flakiness says nothing of the search.
    experiment.expects_noise = True
    switches = (*board.of_frameworks, *_of_axes(bad.plan.job, space))
    for setting, switch in {board.settings([x])[0]: x for x in switches}.items():
        trial = board.trial_with([switch])
        if all(experiment.judge([trial], criterion, n) == [Status.GOOD] for n in range(2)):
            yield setting


def _of_axes(job: Job, space: SearchSpace) -> Iterator[Switch]:
    for cell in space.cells:
        for axis, value in cell.items():
            if kind_of(axis) is VARIABLE_KIND and value != job.cell.get(axis):
                yield axis.removeprefix(VARIABLE_KIND.prefix), value
