"""`repromatrix blame`: find which of the differences between two environments matter."""

from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.bug_report import check_bug_report, write_bug_report
from repromatrix.commands.shared.flags import OptionalOut
from repromatrix.commands.shared.outputs import redactor_for
from repromatrix.commands.shared.searching import (
    SearchRequest,
    open_search,
    search_command,
    space_of,
)
from repromatrix.search.blame.answer import Blame
from repromatrix.search.blame.search import blame as search


def run_blame(
    request: SearchRequest,
    bad: Annotated[
        str,
        typer.Option(
            metavar="FILE|ENV|CELL",
            help="A package list, - for standard input, .venv, or jax=0.5.0.",
        ),
    ],
    good: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|ENV|CELL", help="Default: the nearest green cell, or another date."
        ),
    ] = None,
    out: OptionalOut = Path("reports"),
) -> Blame:
    """Find which of the differences between two environments matter."""
    with open_search(request, out=out) as (opened, experiment):
        space = space_of(opened, request.listener)
        check_bug_report("blame", space.repro.name, out)
        answer = redactor_for(opened.jobs).answer(search(space, experiment, good, bad))
    if out:
        write_bug_report("blame", answer, out)
    return answer


blame = search_command(run_blame)
