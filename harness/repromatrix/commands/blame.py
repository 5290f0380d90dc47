"""`repromatrix blame`: find which of the differences between two environments matter."""

from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.console import JsonFlag, show_progress
from repromatrix.commands.shared.flags import Out, Verbose, shared_flags
from repromatrix.commands.shared.outputs import check_out_folder, redactor_for
from repromatrix.commands.shared.searching import (
    answer_file,
    check_answer_file,
    deliver,
    start_search,
)
from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.listener import Listener
from repromatrix.search.blame.search import blame as search
from repromatrix.search.core.answer import Blame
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
    out: Out = Path("reports"),
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Find which of the differences between two environments matter."""
    check_out_folder(out)
    with show_progress(verbose) as progress:
        answer = run_blame(selection, execution, progress, good, bad, out)
    deliver(answer, out / answer_file("blame", answer.repro), as_json)


def run_blame(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    good: str | None,
    bad: str,
    out: Path | None = None,
) -> Blame:
    with open_study(selection, execution, listener, out=out, is_search=True) as opened:
        check_answer_file("blame", opened, out)
        answer = search(*start_search(opened, listener), good, bad)
        return redactor_for(opened.jobs).answer(answer)
