"""`repromatrix merge`: join the results of several runs."""

from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.console import JsonFlag, console, say
from repromatrix.commands.shared.outputs import check_out_folder, safe_by_default
from repromatrix.report.document import dump_run, load_run
from repromatrix.report.folder import check_results_file
from repromatrix.report.formats.terminal import print_grid
from repromatrix.report.merge import merge_runs
from repromatrix.report.publish import publish
from repromatrix.report.redact import Redactor
from repromatrix.system.textfile import write_text


def merge(
    files: Annotated[list[Path], typer.Argument(help="The results.json of each shard or machine.")],
    out: Annotated[
        Path,
        typer.Option(
            help="A folder for every report, or a .json file for the results alone.",
            callback=safe_by_default,
        ),
    ] = Path("reports"),
    as_json: JsonFlag = False,
) -> None:
    """Join results from several shards or machines, keeping GPUs and platforms apart."""
    redactor = Redactor()
    merged = merge_runs([redactor.run(load_run(file)) for file in files])
    if out.suffix == ".json" and not out.is_dir():
        check_out_folder(out.parent)
        check_results_file(out)
        write_text(out, dump_run(merged.run))
    else:
        publish(merged.run, out)
    if as_json:
        print(dump_run(merged.run), end="")
    else:
        print_grid(merged.run, console())
    for warning in merged.warnings:
        say(f"warning: {warning}")
    say(f"Merged into {out}.")
