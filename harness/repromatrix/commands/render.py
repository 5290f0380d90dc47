"""`repromatrix render`: write each job's Dockerfile, in a folder that `docker build` takes."""

from dataclasses import dataclass, replace
from pathlib import Path

from repromatrix.backends.docker.backend import DockerBackend
from repromatrix.backends.docker.dockerfile import render_context
from repromatrix.commands.shared.console import JsonFlag, print_json, show_progress
from repromatrix.commands.shared.flags import Out, shared_flags
from repromatrix.commands.shared.outputs import check_out_folder, redactor_for, write_context
from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.inputs.snapshot import Snapshots
from repromatrix.report.redact import Redactor
from repromatrix.resolve.lock import LockRequest
from repromatrix.results import Outcome
from repromatrix.runner.evaluation import Resolved
from repromatrix.runner.evaluator import Evaluator
from repromatrix.runner.plan import Blocked, NotRunnable, Plan
from repromatrix.settings import Settings
from repromatrix.study.cells import slug
from repromatrix.study.flags import Selection
from repromatrix.study.job import Job
from repromatrix.system.folders import remove_tree
from repromatrix.system.process import map_in_parallel


@dataclass(frozen=True)
class Rendered:
    folder: Path | None = None
    dockerfile: str | None = None
    reason: str = ""
    """Why there is no Dockerfile, or why it is not locked."""


@shared_flags(without=("force", "executor", "in_env"))
def render(
    selection: Selection,
    execution: Execution,
    out: Out = Path("reports"),
    as_json: JsonFlag = False,
) -> None:
    """Lock each job and write its Dockerfile. Needs no engine and no GPU."""
    check_out_folder(out)
    execution = replace(execution, backend=DockerBackend.name)
    with (
        show_progress() as progress,
        open_study(selection, execution, progress, out=out, runs_nothing=True) as opened,
    ):
        jobs, evaluator = opened.jobs, opened.evaluator
        writer = DockerfileWriter(
            evaluator, opened.snapshots, opened.sources.settings, out, redactor_for(jobs)
        )

        def work(job: Job) -> Rendered:
            rendered = writer.write(evaluator.plan(job))
            progress.finished(job.label, None)
            return rendered

        done = list(
            zip(jobs, map_in_parallel(work, jobs, opened.parallel, opened.stop), strict=True)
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


@dataclass(frozen=True)
class DockerfileWriter:
    evaluator: Evaluator
    snapshots: Snapshots
    settings: Settings
    out: Path
    redactor: Redactor

    def write(self, plan: Plan) -> Rendered:
        job = plan.job
        folder = self.out / "dockerfiles" / job.repro.name / slug(job.cell)
        remove_tree(folder)
        if reason := _why_no_image(plan):
            return Rendered(reason=reason)
        resolved = self.evaluator.resolve(plan)
        plan = resolved.plan
        if (reason := _why_no_image(plan)) or isinstance(plan, Blocked):
            return Rendered(reason=reason)
        packages = plan.packages
        if isinstance(resolved, Resolved):
            packages = resolved.build.lock
        elif resolved.outcome is Outcome.INSTALL_FAILED:
            return Rendered(reason=resolved.reason)
        elif isinstance(plan, NotRunnable) and not plan.lockable:
            linked = " or ".join(packages.linked)
            reason = f"not locked, since this host cannot reach its {linked}"
        else:
            reason = f"not locked: {resolved.reason}"
        project = self.snapshots.project(job.repro)
        context = render_context(plan.base, packages, project, self.settings)
        write_context(context, folder, self.redactor)
        return Rendered(folder, context.dockerfile, reason)


def _why_no_image(plan: Plan) -> str:
    if isinstance(plan, Blocked):
        return plan.reason
    if plan.job.repro.spec.resolve_only:
        return "it only resolves, so it has no image"
    if not isinstance(plan.packages, LockRequest):
        return "it runs in an existing environment"
    if conda := plan.packages.conda:
        return f"its {conda.name} comes from conda-forge, which images do not use"
    return ""
