from dataclasses import asdict, replace
from functools import partial

import typer

from repromatrix.cli.flags import Verbose, shared_flags
from repromatrix.cli.output import JsonFlag, print_json
from repromatrix.cli.progress import show_progress
from repromatrix.commands.build import build as build_job
from repromatrix.commands.options import Execution, Selection
from repromatrix.commands.workbench import open_workbench
from repromatrix.errors import ExitCode
from repromatrix.results import Outcome
from repromatrix.system.parallel import map_in_parallel


@shared_flags(without=("force", "executor", "skip_gpu_check"))
def build(
    selection: Selection, execution: Execution, as_json: JsonFlag = False, verbose: Verbose = False
) -> None:
    """Build each job's image or environment, and run nothing. Needs no GPU."""
    execution = replace(execution, skip_gpu_check=True)
    with (
        show_progress(verbose) as progress,
        open_workbench(selection, execution, progress) as bench,
    ):
        jobs = bench.jobs()
        made = map_in_parallel(partial(build_job, bench), jobs, bench.parallel, bench.tools.stop)
    done = list(zip(jobs, made, strict=True))
    if as_json:
        entries = [
            {"repro": j.repro.name, "cell": dict(j.cell), **asdict(each)} for j, each in done
        ]
        print_json({"jobs": entries})
    else:
        for job, each in done:
            print(f"{job.label}: {each.state}: {each.environment or each.reason}")
    if any(each.state == Outcome.ERROR for each in made):
        raise typer.Exit(ExitCode.HOST_ERROR)
