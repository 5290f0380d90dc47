from pathlib import Path
from typing import Annotated

import typer

from repromatrix.cli.answers import deliver
from repromatrix.cli.flags import Out, Verbose, shared_flags
from repromatrix.cli.output import JsonFlag
from repromatrix.cli.progress import show_progress
from repromatrix.commands.options import Execution, Selection
from repromatrix.commands.outputs import check_out_folder
from repromatrix.hunt.commands import run_bisect
from repromatrix.search.histories import Ends

_END = "RELEASE|DATE|COMMIT"


@shared_flags(without=("quick",))
def bisect(
    selection: Selection,
    execution: Execution,
    package: Annotated[
        str | None, typer.Option(metavar="NAME", help="Search its releases; or python.")
    ] = None,
    good: Annotated[
        str | None, typer.Option(metavar=_END, help="Passes. Default: step back to one.")
    ] = None,
    bad: Annotated[
        str | None, typer.Option(metavar=_END, help="Fails. Default: the newest.")
    ] = None,
    try_all: Annotated[
        bool, typer.Option("--all", help="Try every one, and list each change.")
    ] = False,
    every_release: Annotated[
        bool, typer.Option("--pre", "--yanked", help="Include pre-releases and yanked releases.")
    ] = False,
    out: Out = Path("reports"),
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Find the release, date or commit at which a program broke, or was fixed."""
    check_out_folder(out)
    with show_progress(verbose) as progress:
        answer = run_bisect(
            selection,
            execution,
            progress,
            package,
            Ends(good, bad),
            try_all=try_all,
            every_release=every_release,
            out=out,
        )
    deliver(answer, out / f"bisect-{answer.repro}.md", as_json)
