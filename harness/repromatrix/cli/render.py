from dataclasses import replace
from pathlib import Path

from repromatrix.cli.flags import Out, shared_flags
from repromatrix.cli.output import JsonFlag, print_json
from repromatrix.cli.progress import show_progress
from repromatrix.commands.options import Execution, Selection
from repromatrix.commands.outputs import check_out_folder, redactor_for
from repromatrix.commands.render import Rendered
from repromatrix.commands.render import render as render_job
from repromatrix.commands.workbench import open_workbench
from repromatrix.runner.job import Job
from repromatrix.system.parallel import map_in_parallel


@shared_flags(without=("force", "executor"))
def render(
    selection: Selection,
    execution: Execution,
    out: Out = Path("reports"),
    as_json: JsonFlag = False,
) -> None:
    """Lock each job and write its Dockerfile. Needs no engine and no GPU."""
    check_out_folder(out)
    execution = replace(execution, backend="docker")
    with (
        show_progress() as progress,
        open_workbench(selection, execution, progress, out=out, needs_engine=False) as bench,
    ):
        jobs = bench.jobs()
        redactor = redactor_for(jobs)

        def work(job: Job) -> Rendered:
            rendered = render_job(bench, job, out, redactor)
            progress.finished(job.label, None)
            return rendered

        done = list(
            zip(jobs, map_in_parallel(work, jobs, bench.parallel, bench.tools.stop), strict=True)
        )
    if as_json:
        entries = [
            {
                "repro": job.repro.name,
                "cell": dict(job.cell),
                "dockerfile": str(each.folder / "Dockerfile") if each.folder else None,
                "reason": each.reason,
            }
            for job, each in done
        ]
        print_json({"jobs": entries})
        return
    for job, each in done:
        place = each.folder / "Dockerfile" if each.folder else "no Dockerfile"
        print(f"{job.label}: {place}" + f" ({each.reason})" * bool(each.reason))
