"""Write a job's Dockerfile or Apptainer definition, with its files, in a reports folder."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from repromatrix.backends.build_context import BuildContext, render_context
from repromatrix.backends.protocol import DEFINITION, DOCKERFILE
from repromatrix.commands.shared.copies import Original, copy_redacted, files_in, release_folder
from repromatrix.commands.shared.setup import OpenStudy
from repromatrix.errors import HostError, UnavailableError
from repromatrix.report.folder import ReportFolder
from repromatrix.report.redact import Redactor
from repromatrix.report_files import DOCKERFILES
from repromatrix.resolve.lock import Lock, LockRequest
from repromatrix.results import Outcome, ReproCell
from repromatrix.runner.evaluation import Resolved
from repromatrix.runner.plan import Blocked, NotRunnable, Plan
from repromatrix.study.cells import slug
from repromatrix.study.job import Job
from repromatrix.text import listed


class Rendering(ReproCell):
    dockerfile: str | None
    """The Dockerfile's path, if one was written."""
    definition: str | None
    """The Apptainer definition's path, if one was written."""
    reason: str
    """Why nothing was written, or why it is not locked."""
    text: str | None = Field(exclude=True)
    """What was written, followed by its script, as a result holds it."""


@dataclass(frozen=True)
class DockerfileWriter:
    opened: OpenStudy
    out: ReportFolder
    redactor: Redactor

    def write(self, plan: Plan) -> Rendering:
        job, folder = plan.job, build_folder(plan.job)
        # Before anything is removed, so that a refusal leaves the folder whole.
        self.out.check_build_folder(folder)
        self.out.remove(self.out.files_under(folder))
        context, reason = self._write(plan, folder)
        paths = {context.recipe: str(self.out.path / folder / context.recipe)} if context else {}
        return Rendering(
            repro=job.repro.name,
            cell=dict(job.cell),
            dockerfile=paths.get(DOCKERFILE),
            definition=paths.get(DEFINITION),
            reason=reason,
            text=context.files[context.recipe] + context.files.get("install.sh", "")
            if context
            else None,
        )

    def _write(self, plan: Plan, folder: str) -> tuple[BuildContext | None, str]:
        """Return what was written, and why that is nothing, is not locked or lacks a file."""
        job = plan.job
        if reason := _why_no_image(plan):
            return None, reason
        resolved = self.opened.evaluator.resolve(plan)
        plan = resolved.plan
        if (reason := _why_no_image(plan)) or isinstance(plan, Blocked):
            return None, reason
        packages = plan.packages
        if isinstance(resolved, Resolved):
            packages = resolved.build.lock
        elif resolved.outcome is Outcome.INSTALL_FAILED:
            return None, resolved.reason
        elif isinstance(plan, NotRunnable) and not plan.lockable:
            linked = " or ".join(packages.linked)
            reason = f"not locked, since this host cannot reach its {linked}"
        else:
            reason = f"not locked: {resolved.reason}"
        project = self.opened.snapshots.project(job.repro)
        recipe = self.opened.backend.capabilities.recipe
        try:
            context = render_context(plan.base, packages, project, self.opened.sources, recipe)
        except (UnavailableError, HostError) as error:
            return None, str(error)
        redactor = self.redactor.keeping(packages.versions if isinstance(packages, Lock) else ())
        for name, text in redacted_files(context, redactor).items():
            self.out.write(f"{folder}/{name}", text, 0o644)  # the mode is part of a layer's key
        differences = self._write_project(job, context, redactor)
        return context, "; ".join(filter(None, (reason, *differences)))

    def _write_project(self, job: Job, context: BuildContext, redactor: Redactor) -> list[str]:
        """Write the project beside the Dockerfile, and say how the copy differs from it."""
        if not context.project:
            return []
        repro = job.repro
        original = Original(
            repro.project or repro.folder, repro.spec.files, release=release_folder(repro)
        )
        with tempfile.TemporaryDirectory() as draft:
            changed, left_out = copy_redacted(context.project.path, original, Path(draft), redactor)
            for name in files_in(Path(draft)):
                path, place = Path(draft, name), f"{build_folder(job)}/project/{name}"
                if path.is_symlink():
                    self.out.link(place, os.readlink(path))
                else:
                    self.out.write(place, path.read_bytes(), path.stat().st_mode)
        kinds = {"left out as private": list(left_out), "private values removed from": changed}
        return [f"{kind}: {listed(names)}" for kind, names in kinds.items() if names]


def build_folder(job: Job) -> str:
    return f"{DOCKERFILES}/{job.repro.name}/{slug(job.cell)}"


def _why_no_image(plan: Plan) -> str:
    if isinstance(plan, Blocked):
        return plan.reason
    if plan.job.repro.spec.resolve_only:
        return "it only resolves, so it has no image"
    if not isinstance(plan.packages, LockRequest):
        return "it runs in an existing environment"
    return ""


def redacted_files(context: BuildContext, redactor: Redactor) -> dict[str, str]:
    """Return the recipe and the requirements and certificates that lie beside it."""
    files = {}
    for name, text in context.files.items():
        redact = redactor.data if name in (context.recipe, "install.sh") else redactor.lock
        files[name] = text if name.endswith(".crt") else redact(text)
    return files
