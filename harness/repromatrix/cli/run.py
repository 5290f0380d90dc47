from pathlib import Path
from typing import Annotated

import typer

from repromatrix.cli.flags import Out, Verbose, shared_flags
from repromatrix.cli.output import JsonFlag, console, say
from repromatrix.cli.progress import show_progress
from repromatrix.commands.options import Execution, Selection
from repromatrix.commands.run import run_study
from repromatrix.errors import ExitCode, InputError, suggest
from repromatrix.report.compare import compare, describe
from repromatrix.report.document import dump_run, load_run
from repromatrix.report.formats.terminal import print_grid
from repromatrix.report.inject import check_markers
from repromatrix.report.inject import inject as inject_table
from repromatrix.results import Outcome


@shared_flags()
def run(
    selection: Selection,
    execution: Execution,
    out: Out = Path("reports"),
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Run one part of N.")] = None,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(metavar="OUTCOME[,OUTCOME]", help="Exit 1 on this outcome. Repeatable."),
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Exit 1 on a regression from these results.")
    ] = None,
    inject: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Refresh the tables in this Markdown file.")
    ] = None,
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Run the repros in every cell, and write the reports."""
    gates = {_outcome(word.strip()) for listed in fail_on or () for word in listed.split(",")}
    old = load_run(baseline) if baseline else None
    if inject:
        check_markers(inject)
    with show_progress(verbose) as progress:
        done = run_study(selection, execution, progress, out, shard)
    if as_json:
        print(dump_run(done))
    else:
        print_grid(done, console())
    say(f"reports: {out / 'index.html'}, with results.json, compatibility.md and heatmap.png")
    if done.interrupted:
        say("interrupted; the same command resumes")
        raise typer.Exit(ExitCode.INTERRUPTED)
    if inject:
        inject_table(done, inject)
    outcomes = {result.outcome for result in done.results}
    if tripped := gates & outcomes:
        say(f"--fail-on: some results are {', '.join(sorted(tripped))}")
    comparison = compare(old, done) if old else None
    if comparison:
        say(describe(comparison))
    if Outcome.ERROR in outcomes - gates:
        raise typer.Exit(ExitCode.HOST_ERROR)
    if tripped or (comparison and comparison.regressions):
        raise typer.Exit(ExitCode.GATE)


def _outcome(word: str) -> Outcome:
    try:
        return Outcome(word)
    except ValueError:
        raise InputError(f"--fail-on: '{word}' is no outcome. {suggest(word, Outcome)}") from None
