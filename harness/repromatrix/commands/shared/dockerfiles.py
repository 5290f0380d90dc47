"""Write a job's Dockerfile or Apptainer definition, with its files, in a reports folder."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from repromatrix.backends.build_context import BuildContext, render_context
from repromatrix.backends.protocol import DOCKERFILE
from repromatrix.commands.shared.copies import Original, copy_redacted, files_in
from repromatrix.commands.shared.outputs import redacted_files
from repromatrix.commands.shared.setup import OpenStudy
from repromatrix.errors import HostError, UnavailableError
from repromatrix.report.folder import ReportFolder
from repromatrix.report.redact import Redactor
from repromatrix.report_files import DOCKERFILES
from repromatrix.resolve.lock import Lock, LockRequest
from repromatrix.results import Outcome
from repromatrix.runner.evaluation import Resolved
from repromatrix.runner.plan import Blocked, NotRunnable, Plan
from repromatrix.study.cells import slug
from repromatrix.study.job import Job
from repromatrix.text import listed


@dataclass(frozen=True)
class Rendered:
    folder: Path | None = None
    dockerfile: str | None = None
    reason: str = ""
    """Why there is no Dockerfile, why it is not locked, or what its folder lacks."""
    recipe: str = DOCKERFILE

    def path_of(self, recipe: str) -> str | None:
        return str(self.folder / recipe) if self.folder and recipe == self.recipe else None


@dataclass(frozen=True)
class DockerfileWriter:
    opened: OpenStudy
    out: ReportFolder
    redactor: Redactor

    def write(self, plan: Plan) -> Rendered:
        job = plan.job
        folder = build_folder(job)
        # Before anything is removed, so that a refusal leaves the folder whole.
        self.out.check_build_folder(folder)
        self.out.remove(self.out.files_under(folder))
        if reason := _why_no_image(plan):
            return Rendered(reason=reason)
        resolved = self.opened.evaluator.resolve(plan)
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
        project = self.opened.snapshots.project(job.repro)
        recipe = self.opened.backend.capabilities.recipe
        try:
            context = render_context(plan.base, packages, project, self.opened.sources, recipe)
        except (UnavailableError, HostError) as error:
            return Rendered(reason=str(error))
        redactor = self.redactor.keeping(packages.versions if isinstance(packages, Lock) else ())
        for name, text in redacted_files(context, redactor).items():
            self.out.write(f"{folder}/{name}", text, 0o644)  # the mode is part of a layer's key
        if left_out := self._write_project(job, context, redactor):
            reason = "; ".join(filter(None, (reason, f"left out as private: {listed(left_out)}")))
        text = context.files[context.recipe] + context.files.get("install.sh", "")
        return Rendered(self.out.path / folder, text, reason, context.recipe)

    def _write_project(self, job: Job, context: BuildContext, redactor: Redactor) -> list[str]:
        """Write the project beside the Dockerfile, and return the files that were left out."""
        if not context.project:
            return []
        repro = job.repro
        original = Original(repro.project or repro.folder, repro.spec.files)
        with tempfile.TemporaryDirectory() as draft:
            copied = copy_redacted(context.project.path, original, Path(draft), redactor)
            for name in files_in(Path(draft)):
                path, place = Path(draft, name), f"{build_folder(job)}/project/{name}"
                if path.is_symlink():
                    self.out.link(place, os.readlink(path))
                else:
                    self.out.write(place, path.read_bytes(), path.stat().st_mode)
        return list(copied.left_out)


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
