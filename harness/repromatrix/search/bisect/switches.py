"""Find a variable that makes the bad side of a boundary behave as the good."""

from collections.abc import Iterator
from dataclasses import replace

from packaging.version import Version

from repromatrix.frameworks import frameworks_among
from repromatrix.results import Result
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.criteria import Criterion
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.study.axes import UNSET, VARIABLE_KIND, kind_of
from repromatrix.study.job import Job


def find_switches(
    bad: Trial,
    sides: tuple[Result, Result],
    criterion: Criterion,
    space: SearchSpace,
    experiment: Experiment,
) -> Iterator[str]:
    """Yield each setting with which two rounds of attempts of the bad side are good."""
    job = bad.plan.job
    # With a switch, the program is another one, and its flakiness says nothing of the search.
    experiment.expects_noise = True
    for name, value in dict.fromkeys((*_of_frameworks(job, *sides), *_of_axes(job, space))):
        cell = job.cell | {VARIABLE_KIND.prefix + name: value}
        setting = f"{name} unset" if value == UNSET else f"{name}={value}"
        plan = space.plan_job(replace(job, cell=cell))
        trial = Trial(f"{bad.label} with {setting}", plan, bad.source)
        if all(experiment.judge([trial], criterion, n) == [Status.GOOD] for n in range(2)):
            yield setting


def _of_frameworks(job: Job, good: Result, bad: Result) -> Iterator[tuple[str, str]]:
    program = job.program()
    variables = {**program.variables, **program.passed}
    for framework in frameworks_among(good.packages.keys() & bad.packages.keys()):
        old, new = (Version(side.packages[framework.name]) for side in (good, bad))
        for name, value in framework.switches(old, new) if old < new else ():
            if value.startswith("--"):
                value = f"{variables.get(name, '')} {value}".lstrip()
            if value != variables.get(name):
                yield name, value


def _of_axes(job: Job, space: SearchSpace) -> Iterator[tuple[str, str]]:
    for cell in space.cells:
        for axis, value in cell.items():
            if kind_of(axis) is VARIABLE_KIND and value != job.cell.get(axis):
                yield axis.removeprefix(VARIABLE_KIND.prefix), value
