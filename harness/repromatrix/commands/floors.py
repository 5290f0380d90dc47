"""`repromatrix floors`: find the oldest release of each declared dependency that works."""

from dataclasses import replace
from typing import Annotated

import typer
from packaging.utils import canonicalize_name

from repromatrix.commands.shared.outputs import redactor_for
from repromatrix.commands.shared.repository import NOT_FOR_A_REPOSITORY, folder_and_program
from repromatrix.commands.shared.searching import (
    SearchRequest,
    open_search,
    search_command,
    space_of,
)
from repromatrix.errors import InputError, suggest
from repromatrix.search.floors.answer import Floors
from repromatrix.search.floors.declared import read_dependencies
from repromatrix.search.floors.search import find_floors
from repromatrix.study.axes import PYTHON
from repromatrix.study.flags import choose_study

MAX_RELEASES = 40


def run_floors(
    request: SearchRequest,
    package: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Search only this dependency. Repeatable."),
    ] = None,
    max_releases: Annotated[
        int,
        typer.Option(metavar="N", help="Releases of a package to run on each side of its bound."),
    ] = MAX_RELEASES,
) -> Floors:
    """Find the oldest release of each dependency that works. Exits 1 if a bound is false."""
    if max_releases < 1:
        raise InputError("--max-releases: give 1 or more.")
    folder, selection = folder_and_program(request.selection, "floors")
    selection = replace(selection, project=folder)
    study = replace(choose_study(selection), folder=folder)
    with open_search(replace(request, selection=selection), study=study) as (opened, experiment):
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
        names = [canonicalize_name(x.strip()) for text in package or () for x in text.split(",")]
        for name in names:
            if name not in known:
                advice = suggest(name, known)
                raise InputError(f"--package: the project declares no '{name}'. {advice}")
        jobs = [replace(x, repro=repro, environment=repro.environment) for x in opened.jobs]
        space = space_of(replace(opened, jobs=jobs), request.listener)
        answer = find_floors(space, experiment, dependencies, names, max_releases)
        return redactor_for(jobs).keeping(known).answer(answer)


floors = search_command(
    run_floors,
    without=(*NOT_FOR_A_REPOSITORY, "axis"),
    words=("[DIR] -- COMMAND", "The project (default: here)."),
)
