"""Write jobs' Dockerfiles, each in a folder that plain `docker build` takes."""

from dataclasses import dataclass
from pathlib import Path

from repromatrix.backends.docker.dockerfile import render_context
from repromatrix.backends.protocol import Recipe
from repromatrix.commands.outputs import write_context
from repromatrix.commands.workbench import Workbench
from repromatrix.errors import HostError, InstallError, UnavailableError
from repromatrix.report.redact import Redactor
from repromatrix.runner.evaluator import Replanned
from repromatrix.runner.job import Job
from repromatrix.study.cells import slug
from repromatrix.system.folders import remove_tree


@dataclass(frozen=True)
class Rendered:
    folder: Path | None = None
    dockerfile: str | None = None
    reason: str = ""
    """Why there is none, or why it is not locked."""


def render(
    bench: Workbench, job: Job, out: Path, redactor: Redactor, recipe: Recipe | None = None
) -> Rendered:
    folder = out / "dockerfiles" / job.repro.name / slug(job.cell)
    remove_tree(folder)
    if job.request is None or job.repro.spec.resolve_only:
        return Rendered(reason=job.reason or "it only resolves, so it has no image")
    if job.request.conda_jaxlib:
        return Rendered(reason="its jaxlib comes from conda-forge, which images do not use")
    reason = ""
    try:
        if recipe is None and job.lockable:
            recipe = bench.evaluator.recipe(job)
    except Replanned as replanned:
        return render(bench, replanned.job, out, redactor)
    except InstallError as error:
        return Rendered(reason=str(error))
    except (HostError, UnavailableError) as error:
        reason = f": {error}"
    if recipe:
        context = render_context(recipe.job, recipe.lock, recipe.project, bench.tools.settings)
    else:
        reason = f"not locked{reason or ', since this host cannot reach its jaxlib'}"
        context = render_context(
            job, None, bench.evaluator.project(job.repro), bench.tools.settings
        )
    write_context(context, folder, redactor)
    return Rendered(folder, context.dockerfile, reason)
