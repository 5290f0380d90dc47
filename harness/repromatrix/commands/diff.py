"""`repromatrix diff`: compare two runs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.baseline import IgnoreTest, as_run, ignoring
from repromatrix.commands.shared.console import JsonFlag, print_json, say
from repromatrix.report.compare import Diff, compare, compare_candidates
from repromatrix.report.formats.comparison import describe
from repromatrix.results import Run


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
    comparison = run_diff(old, new, ignore_test or (), say)
    if as_json:
        print_json(comparison.model_dump())
    else:
        print(describe(comparison, has_baseline=bool(new)))
    raise typer.Exit(comparison.exit_code)


def run_diff(
    old: Run | Path | str,
    new: Run | Path | str | None,
    ignored_tests: Sequence[str],
    say: Callable[[str], None],
) -> Diff:
    run = ignoring(as_run(old), ignored_tests, say)
    return compare(run, as_run(new)) if new else compare_candidates(run)
