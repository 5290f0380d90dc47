"""Give each job whose study names no Python the usual one, or another where that does not suit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from repromatrix.resolve.environment import EnvironmentSpec
from repromatrix.runner.python_choice import DEFAULT_PYTHON, PythonChooser
from repromatrix.study.axes import PYTHON
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job
from repromatrix.study.model import Study
from repromatrix.text import listed


def evidence_of(job: Job) -> EnvironmentSpec:
    """Return a job's environment, bounded also by the Pythons that its package lists declare."""
    ranges = (job.environment.requires_python, job.repro.listed_requires_python)
    bound = ",".join(dict.fromkeys(filter(None, ranges)))
    return replace(job.environment, requires_python=bound or None)


def with_chosen_pythons(
    study: Study, jobs: Sequence[Job], chooser: PythonChooser
) -> tuple[list[Job], dict[str, str]]:
    """Return the jobs, and by label why any of them has another Python than the usual one."""
    choose = cache(chooser.choose)
    free = {repro.name for repro in study.repros if not study.names_python(repro)}
    chosen, reasons = [], {}
    for job in jobs:
        python, why = job.cell.python, None
        if job.repro.name in free:
            # A candidate is compared with a release, so it must get the same Python.
            others = (each.cell for each in jobs if each.repro.name == job.repro.name)
            versions = Cell((job.cell.released_among(others) or job.cell).packages)
            python, why = choose(evidence_of(job), versions, job.repro.named_python)
        chosen.append(replace(job, cell=job.cell | {PYTHON: python}) if why else job)
        if why:
            reasons[chosen[-1].label] = why
    return chosen, reasons


def announce_pythons(
    jobs: Sequence[Job], reasons: dict[str, str], say: Callable[[str], None]
) -> None:
    """Say once for each repro and Python why it was chosen."""
    groups: dict[tuple[str, str], list[Job]] = {}
    for job in (job for job in jobs if job.label in reasons):
        groups.setdefault((job.repro.name, job.cell.python), []).append(job)
    for (name, python), own in groups.items():
        cells = list(dict.fromkeys(str(Cell(job.cell.packages)) for job in own))
        where = f" for {listed(cells, 4)}" if any(cells) else ""
        say(f"{name}: {instead_of_default(python, reasons[own[0].label], where)}")


def instead_of_default(python: str, why: str, where: str = "") -> str:
    return f"using Python {python}{where}; on {DEFAULT_PYTHON}, {why}"
