"""`repromatrix floors`: find the oldest release of each declared dependency that works."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import typer
from packaging.utils import canonicalize_name

from repromatrix.commands.shared.console import JsonFlag, MaxAttempts, TimeBudget, show_progress
from repromatrix.commands.shared.flags import Verbose, shared_flags
from repromatrix.commands.shared.outputs import redactor_for
from repromatrix.commands.shared.repository import folder_and_program
from repromatrix.commands.shared.searching import deliver, experiment_in, space_of
from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.errors import InputError, suggest
from repromatrix.listener import Listener
from repromatrix.search.core.budget import Budget
from repromatrix.search.floors.answer import Floors
from repromatrix.search.floors.declared import read_dependencies
from repromatrix.search.floors.search import find_floors
from repromatrix.study.axes import PYTHON
from repromatrix.study.flags import Selection, choose_study

MAX_RELEASES = 40
_NOT_FOR_FLOORS = (
    *("only", "repro", "quick", "axis", "in_env"),
    *("source", "expect", "try_unsupported"),
)


@shared_flags(without=_NOT_FOR_FLOORS, words=("[DIR] -- COMMAND", "The project (default: here)."))
def floors(
    selection: Selection,
    execution: Execution,
    package: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Search only this dependency. Repeatable."),
    ] = None,
    max_releases: Annotated[
        int,
        typer.Option(metavar="N", help="Releases of a package to run on each side of its bound."),
    ] = MAX_RELEASES,
    max_attempts: MaxAttempts = None,
    budget: TimeBudget = None,
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Find the oldest release of each dependency that works. Exits 1 if a bound is false."""
    limits = Budget.of_flags(max_attempts, budget)
    with show_progress(verbose, wraps=True) as progress:
        answer = run_floors(selection, execution, progress, package or (), max_releases, limits)
    deliver(answer, as_json)


def run_floors(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    packages: Sequence[str],
    max_releases: int,
    budget: Budget,
) -> Floors:
    if max_releases < 1:
        raise InputError("--max-releases: give 1 or more.")
    folder, selection = folder_and_program(selection, "floors")
    selection = replace(selection, project=folder)
    study = replace(choose_study(selection), folder=folder)
    with open_study(selection, execution, listener, is_search=True, study=study) as opened:
        job = opened.jobs[0]
        if len({each.cell.without([PYTHON]) for each in opened.jobs}) > 1:
            raise InputError("floors searches on one device. Give --cuda one value.")
        copy = opened.snapshots.project(job.repro)
        repro, dependencies = read_dependencies(job, copy.path if copy else None, opened.sources)
        if not dependencies:
            raise InputError(
                f"{folder} declares no dependencies. Name the folder that holds the project's "
                "pyproject.toml, setup.py or requirements.txt."
            )
        known = dict.fromkeys(each.name for each in dependencies)
        names = [canonicalize_name(name.strip()) for text in packages for name in text.split(",")]
        for name in (name for name in names if name not in known):
            raise InputError(f"--package: the project declares no '{name}'. {suggest(name, known)}")
        jobs = [replace(x, repro=repro, environment=repro.environment) for x in opened.jobs]
        with experiment_in(opened, listener, budget) as experiment:
            space = space_of(replace(opened, jobs=jobs), listener)
            answer = find_floors(space, experiment, dependencies, names, max_releases)
        return redactor_for(jobs).keeping(known).answer(answer)
