"""`repromatrix diff`: compare two runs."""

from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.console import JsonFlag, print_json
from repromatrix.errors import ExitCode
from repromatrix.report.compare import as_document, compare, describe
from repromatrix.report.document import load_run


def diff(
    old: Annotated[Path, typer.Argument(help="The earlier results.json.")],
    new: Annotated[Path, typer.Argument(help="The later results.json.")],
    as_json: JsonFlag = False,
) -> None:
    """Compare two runs. Exits 1 on a regression, or else 3 if the new run has a host error."""
    comparison = compare(load_run(old), load_run(new))
    if as_json:
        print_json(as_document(comparison))
    else:
        print(describe(comparison))
    if comparison.regressions:
        raise typer.Exit(ExitCode.GATE)
    if comparison.host_errors:
        raise typer.Exit(ExitCode.HOST_ERROR)
