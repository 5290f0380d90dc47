"""`repromatrix render`: write each job's Dockerfile or Apptainer definition, with its files."""

from dataclasses import replace
from pathlib import Path

from repromatrix.backends import AUTO, BACKENDS
from repromatrix.commands.shared.console import JsonFlag, print_json, show_progress
from repromatrix.commands.shared.dockerfiles import DockerfileWriter, Rendering, build_folder
from repromatrix.commands.shared.flags import Out, shared_flags
from repromatrix.commands.shared.outputs import redactor_for
from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.report.folder import ReportFolder
from repromatrix.results import Record
from repromatrix.study.flags import Selection
from repromatrix.study.job import Job
from repromatrix.system.process import map_in_parallel


class Renderings(Record):
    jobs: list[Rendering]
    """One entry for each job."""


@shared_flags(without=("force", "executor", "in_env"))
def render(
    selection: Selection,
    execution: Execution,
    out: Out = Path("reports"),
    as_json: JsonFlag = False,
) -> None:
    """Lock each job and write its Dockerfile, or its Apptainer definition. Nothing is built."""
    with_images = [name for name, each in BACKENDS.items() if each.capabilities.containers]
    if execution.backend in {AUTO, *BACKENDS} - set(with_images):
        execution = replace(execution, backend=with_images[0])
    with (
        show_progress() as progress,
        open_study(selection, execution, progress, out=out, runs_nothing=True) as opened,
    ):
        jobs, folder = opened.jobs, ReportFolder(out)
        for job in jobs:
            folder.check_build_folder(build_folder(job))
        writer = DockerfileWriter(opened, folder, redactor_for(jobs))

        def work(job: Job) -> Rendering:
            rendered = writer.write(opened.evaluator.plan(job))
            progress.finished(job.label, None)
            return rendered

        done = map_in_parallel(work, jobs, opened.parallel, opened.stop)
        folder.tidy()
    if as_json:
        print_json(Renderings(jobs=done).model_dump())
        return
    for job, each in zip(jobs, done, strict=True):
        line = f"{job.label}: {each.dockerfile or each.definition or 'no Dockerfile'}"
        print(f"{line} ({each.reason})" if each.reason else line)
