"""`repromatrix diff`: compare two runs."""

from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.console import JsonFlag, print_json, say
from repromatrix.commands.shared.ignored_tests import ignoring
from repromatrix.report.compare import compare, compare_candidates
from repromatrix.report.document import load_run
from repromatrix.report.formats.comparison import describe

IgnoreTest = Annotated[
    list[str] | None,
    typer.Option(metavar="ID", help="Do not compare this test. * matches anything. Repeatable."),
]


def diff(
    old: Annotated[Path, typer.Argument(help="The earlier results.json.")],
    new: Annotated[
        Path | None,
        typer.Argument(help="The later one. Without it, candidates are compared with releases."),
    ] = None,
    ignore_test: IgnoreTest = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare two runs. Exits 1 on a regression, or on what could not be compared."""
    run = ignoring(load_run(old), ignore_test or (), say)
    comparison = compare(run, load_run(new)) if new else compare_candidates(run)
    if as_json:
        print_json(comparison.model_dump())
    else:
        print(describe(comparison, has_baseline=bool(new)))
    raise typer.Exit(comparison.exit_code)
