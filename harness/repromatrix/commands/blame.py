"""`repromatrix blame`: find which of the differences between two environments matter."""

from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.bug_report import check_bug_report, write_bug_report
from repromatrix.commands.shared.console import JsonFlag, MaxAttempts, TimeBudget, show_progress
from repromatrix.commands.shared.flags import Out, Verbose, shared_flags
from repromatrix.commands.shared.outputs import check_out_folder, redactor_for
from repromatrix.commands.shared.searching import deliver, experiment_in, space_of
from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.listener import Listener
from repromatrix.search.blame.answer import Blame
from repromatrix.search.blame.search import blame as search
from repromatrix.search.core.budget import Budget
from repromatrix.study.flags import Selection


@shared_flags(without=("quick",))
def blame(
    selection: Selection,
    execution: Execution,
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
    max_attempts: MaxAttempts = None,
    budget: TimeBudget = None,
    out: Out = Path("reports"),
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Find which of the differences between two environments matter."""
    check_out_folder(out)
    limits = Budget.of_flags(max_attempts, budget)
    with show_progress(verbose, wraps=True) as progress:
        answer = run_blame(selection, execution, progress, good, bad, limits, out)
    write_bug_report("blame", answer, out)
    deliver(answer, as_json)


def run_blame(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    good: str | None,
    bad: str,
    budget: Budget,
    out: Path | None = None,
) -> Blame:
    with (
        open_study(selection, execution, listener, out=out, is_search=True) as opened,
        experiment_in(opened, listener, budget) as experiment,
    ):
        space = space_of(opened, listener)
        check_bug_report("blame", space.repro.name, out)
        return redactor_for(opened.jobs).answer(search(space, experiment, good, bad))
