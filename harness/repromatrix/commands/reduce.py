"""`repromatrix reduce`: shrink a failing program to one short file."""

from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.console import (
    JsonFlag,
    MaxAttempts,
    TimeBudget,
    show_progress,
)
from repromatrix.commands.shared.flags import Out, Verbose, shared_flags
from repromatrix.commands.shared.outputs import check_out_folder, redactor_for
from repromatrix.commands.shared.reducing import reduce_between
from repromatrix.commands.shared.searching import deliver, space_of
from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.errors import InputError
from repromatrix.listener import Listener
from repromatrix.report.folder import ReportFolder
from repromatrix.search.blame.ends import read_ends
from repromatrix.search.core.budget import Budget
from repromatrix.search.reduce.answer import Reduction, script_name
from repromatrix.study.flags import Selection

_SIDE = "FILE|ENV|CELL"


@shared_flags(without=("quick",))
def reduce(
    selection: Selection,
    execution: Execution,
    good: Annotated[
        str | None, typer.Option(metavar=_SIDE, help="Where the result must still pass.")
    ] = None,
    bad: Annotated[
        str | None, typer.Option(metavar=_SIDE, help="As jax=0.5.0, a package list, or .venv.")
    ] = None,
    max_attempts: MaxAttempts = None,
    budget: TimeBudget = None,
    out: Out = Path("reports"),
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Shrink a failing program to one short file that fails in the same way."""
    check_out_folder(out)
    limits = Budget.of_flags(max_attempts, budget)
    with show_progress(verbose, wraps=True) as progress:
        answer = run_reduce(selection, execution, progress, good, bad, limits, out)
    deliver(answer, as_json)


def run_reduce(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    good: str | None,
    bad: str | None,
    budget: Budget,
    out: Path | None = None,
) -> Reduction:
    with open_study(selection, execution, listener, out=out, is_search=True) as opened:
        space = space_of(opened, listener)
        if space.repro.spec.resolve_only:
            raise InputError("a resolve_only repro has no program to reduce. Choose another.")
        if not bad and len(cells := space.fixed_axes([])) > 1:
            raise InputError(f"{len(cells)} cells are selected. Name one, as --bad {cells[0]}.")
        if out:
            ReportFolder(out).check([script_name(space.repro.name)])
        ends = read_ends(({"--good": good} if good else {}) | {"--bad": bad or ""}, space)
        sides = ends[0].trial if good else None, ends[-1].trial
        answer = reduce_between(*sides, opened, space, listener, budget, out)
        answer.notes += [note for end in ends for note in end.notes]
        return redactor_for(opened.jobs).answer(answer)
