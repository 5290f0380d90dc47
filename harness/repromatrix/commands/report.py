"""`repromatrix report`: write the reports again from a results file."""

from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.console import JsonFlag, console, say
from repromatrix.commands.shared.outputs import safe_by_default
from repromatrix.commands.shared.readme import InjectFlag, check_readme, refresh_readme
from repromatrix.errors import InputError
from repromatrix.report.document import dump_run, load_run, results_file
from repromatrix.report.formats.terminal import print_grid
from repromatrix.report.publish import publish
from repromatrix.report.redact import Redactor, drop_logs
from repromatrix.report_files import ReportFile


def report(
    file: Annotated[
        Path,
        typer.Argument(
            help="A results.json, or the folder that holds it.", callback=safe_by_default
        ),
    ] = Path("reports", ReportFile.RESULTS),
    out: Annotated[
        Path | None, typer.Option(help="Where to write the reports. Default: beside the file.")
    ] = None,
    inject: InjectFlag = None,
    without_logs: Annotated[
        list[str] | None,
        typer.Option(metavar="REPRO", help="Leave out its logs, which quote its code. Repeatable."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write every report again from a results file, running nothing."""
    run = Redactor().run(load_run(file))
    if without_logs:
        if out is None:
            raise InputError("--without-logs: the logs would be lost. Name a folder with --out.")
        run = drop_logs(run, without_logs)
    if out is None:
        file = results_file(file)
        out = file.parent
        beside = out / ReportFile.RESULTS
        is_another = beside.is_file() and not beside.samefile(file)
        if is_another and beside.read_bytes() != dump_run(run).encode():
            raise InputError(
                f"{beside}: holds another run, which the report of {file.name} would replace. "
                f"Choose a folder with --out (--out {out} to replace it)."
            )
    if inject:
        check_readme(inject, out)
    publish(run, out)
    if inject:
        refresh_readme(run, inject, out)
    if as_json:
        print(dump_run(run), end="")
    else:
        print_grid(run, console())
    say(f"Reports are in {out}; open {out / ReportFile.PAGE}.")
