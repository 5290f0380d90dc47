from pathlib import Path

from repromatrix.cli.flags import Out, shared_flags
from repromatrix.cli.output import JsonFlag, print_json
from repromatrix.cli.progress import show_progress
from repromatrix.commands.export import export as export_cell
from repromatrix.commands.options import Execution, Selection
from repromatrix.commands.outputs import check_out_folder
from repromatrix.commands.workbench import open_workbench


@shared_flags(without=("jobs", "executor"))
def export(
    selection: Selection, execution: Execution, out: Out = Path("export"), as_json: JsonFlag = False
) -> None:
    """Write a folder that reproduces one cell without repromatrix."""
    check_out_folder(out)
    with (
        show_progress() as progress,
        open_workbench(selection, execution, progress, out=out) as bench,
    ):
        result = export_cell(bench, out).result
    if as_json:
        print_json({"folder": str(out), "outcome": result.outcome})
    else:
        print(f"{out}: {result.outcome}. {out / 'run.sh'} runs it; README.md is the report's text.")
