"""`repromatrix reduce`: shrink a failing program to one short file."""

from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.flags import OptionalOut
from repromatrix.commands.shared.outputs import redactor_for
from repromatrix.commands.shared.reducing import reduce_between
from repromatrix.commands.shared.searching import (
    SearchRequest,
    open_search,
    search_command,
    space_of,
)
from repromatrix.report.folder import ReportFolder
from repromatrix.search.core.ends import read_ends
from repromatrix.search.reduce.answer import Reduction, script_name

_SIDE = "FILE|ENV|CELL"


def run_reduce(
    request: SearchRequest,
    good: Annotated[
        str | None, typer.Option(metavar=_SIDE, help="Where the result must still pass.")
    ] = None,
    bad: Annotated[
        str | None, typer.Option(metavar=_SIDE, help="As jax=0.5.0, a package list, or .venv.")
    ] = None,
    out: OptionalOut = Path("reports"),
) -> Reduction:
    """Shrink a failing program to one short file that fails in the same way."""
    # `reduce_between` starts an experiment of its own, as it must after a bisection.
    with open_search(request, out=out) as (opened, _):
        space = space_of(opened, request.listener)
        space.require_running("reduce")
        if out:
            ReportFolder(out).check([script_name(space.repro.name)])
        ends = read_ends({"--good": good, "--bad": bad} if good else {"--bad": bad}, space)
        sides = ends[0].trial if good else None, ends[-1].trial
        answer = reduce_between(*sides, opened, space, request.listener, request.budget, out)
        notes = [*answer.notes, *(note for end in ends for note in end.notes)]
        return redactor_for(opened.jobs).answer(answer.model_copy(update={"notes": notes}))


reduce = search_command(run_reduce)
