from pathlib import Path
from typing import Annotated

import typer

from repromatrix.cli.answers import deliver
from repromatrix.cli.flags import Out, Verbose, shared_flags
from repromatrix.cli.output import JsonFlag
from repromatrix.cli.progress import show_progress
from repromatrix.commands.options import Execution, Selection
from repromatrix.commands.outputs import check_out_folder
from repromatrix.hunt.commands import run_blame


@shared_flags(without=("quick",))
def blame(
    selection: Selection,
    execution: Execution,
    bad: Annotated[
        str, typer.Option(metavar="FILE|CELL", help="A package list, or python=3.11,jax=0.5.0.")
    ],
    good: Annotated[
        str | None, typer.Option(metavar="FILE|CELL", help="Default: the nearest green cell.")
    ] = None,
    out: Out = Path("reports"),
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Find which of the differences between two environments matter."""
    check_out_folder(out)
    with show_progress(verbose) as progress:
        answer = run_blame(selection, execution, progress, good, bad, out)
    deliver(answer, out / f"blame-{answer.repro}.md", as_json)
