"""`--venv PATH`: leave a job's environment in a folder of the user's."""

import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from repromatrix.backends import AUTO, choose_backend
from repromatrix.backends.protocol import BuildSpec
from repromatrix.backends.standalone import StandaloneVenv
from repromatrix.commands.shared.one_job import refusal, resolve_or_refuse, sole_plan
from repromatrix.commands.shared.setup import OpenStudy
from repromatrix.commands.shared.venv_folder import check_venv_path, drafted, real_path
from repromatrix.errors import HostError, InputError, InstallError, UnavailableError
from repromatrix.guest import executable_stack
from repromatrix.listener import Listener
from repromatrix.package_lists.installed import read_installed
from repromatrix.resolve.lock import Lock, LockRequest
from repromatrix.resolve.target import platform_for
from repromatrix.results import Outcome
from repromatrix.runner.attempts import build_log
from repromatrix.runner.evaluation import Evaluation, strictly
from repromatrix.study.job import Job
from repromatrix.text import listed, one_line

VenvFlag = Annotated[
    Path | None, typer.Option(metavar="PATH", help="Leave the one cell's environment here.")
]


def venv_job(opened: OpenStudy) -> Job:
    """Return the one job that `--venv` is for, or raise if the study selects no such job."""
    _require_installing(opened)
    return sole_plan(opened).job


def leave_venv(
    opened: OpenStudy, job: Job, path: Path, listener: Listener, ran: Evaluation | None = None
) -> None:
    """Leave at `path` an ordinary environment with the job's lock, and its project editable.

    A program that passed when it `ran` must pass there too. On any failure the path is unchanged.
    """
    _require_installing(opened)
    check_venv_path(path)
    maker, repro, folder = StandaloneVenv(opened.backend.context), job.repro, real_path(path)
    if reason := opened.sources.pythons.why_unavailable(job.cell.python):
        raise refusal(job, Outcome.NOT_RUN, str(reason))
    project = repro.project.resolve() if repro.project else None
    import_path = [project] if project and not repro.installs_project else []
    checkout = opened.snapshots.checkout_of(repro)
    if checkout and checkout.commit:
        listener.say(f"{path} lacks {repro.spec.source}: check that commit out, and import from it")
    elif checkout:
        import_path += [x for x in (checkout.folder, checkout.folder / "src") if x.is_dir()]
    try:
        build = _build_for_host(opened, job, maker, listener)
        opened.evaluator.attempts.source_builds.before_installing(build.lock)
        listener.stage(job.label, "installing")
        with drafted(folder) as prefix:
            maker.make(build, prefix, folder, import_path, build_log(job, opened.store, listener))
            _add_tools(maker, job, build.lock, prefix, listener)
            try_out = partial(_try_out, opened, job, ran, prefix, listener)
            if project and build.project:
                snapshot = build.project.path
                maker.add_project(project, snapshot, build.lock, prefix, try_out, listener.say)
            else:
                try_out()
    except InstallError as error:
        raise InstallError(f"--venv: {path} is left as it was: {error}", error.log) from None
    except UnavailableError as error:
        raise refusal(job, Outcome.NOT_RUN, str(error)) from None
    except OSError as error:
        raise HostError(f"--venv: {path} was not written ({error}). Check the disk.") from None
    finally:
        listener.finished(job.label, None)
    listener.say(f"environment: {path}; activate it with `. {shlex.quote(f'{path}/bin/activate')}`")
    if variables := job.program().variables:
        listener.say(f"the repro also sets {', '.join(variables)}, which activating does not")
    if executable_stack.glibc_refuses():
        files = executable_stack.files_under(str(folder))
        if libraries := executable_stack.libraries_in_need(files):
            listener.say(executable_stack.advice(listed(libraries, 3)))


def _add_tools(
    maker: StandaloneVenv, job: Job, lock: Lock, prefix: Path, listener: Listener
) -> None:
    """Add what people expect of an environment, and no attempt needs. It is of use without."""
    # With no pip of its own, `pip install` would change whichever environment is next on PATH.
    # An old pip fails on a later Python, while a kernel must suit the lock's IPython.
    tools: dict[tuple[str, ...], bool] = {("pip",): False}
    if (job.repro.spec.script or "").endswith(".ipynb"):
        tools |= {("nbformat", "ipykernel"): True}
    for names, dated in tools.items():
        try:
            maker.add_tools(names, lock, prefix, dated=dated)
        except (InstallError, UnavailableError, HostError) as error:
            listener.say(f"the environment lacks {listed(names)}: {one_line(str(error), 200)}")


def _try_out(
    opened: OpenStudy, job: Job, ran: Evaluation | None, prefix: Path, listener: Listener
) -> None:
    """Raise InstallError if a program that passed does not pass in the environment at `prefix`."""
    if ran is None or ran.result.outcome is not Outcome.PASS or job.repro.spec.resolve_only:
        return
    installed = read_installed(str(prefix), "--venv")
    context = replace(opened.backend.context, installed=installed)
    backend, _ = choose_backend(AUTO, context, [job.cell.python], needs_gpu=job.cell.wants_gpu)
    evaluator = opened.evaluator_on(replace(opened.site, backend=backend))
    done = evaluator.evaluate(evaluator.plan(job), fresh=True)
    result = (strictly(done) if strictly(ran).result.outcome is Outcome.PASS else done).result
    if result.outcome is Outcome.NOT_RUN:
        listener.say(f"the program cannot be tried in the new environment: {result.reason}")
    elif result.outcome is Outcome.ERROR:
        raise HostError(result.reason)
    elif result.outcome is not Outcome.PASS:
        raise InstallError(f"the program does not pass in the new environment ({result.reason})")


def _require_installing(opened: OpenStudy) -> None:
    if not opened.backend.capabilities.installs:
        raise InputError("--venv makes an environment, and --in-env installs nothing. Drop one.")


def _build_for_host(
    opened: OpenStudy, job: Job, maker: StandaloneVenv, listener: Listener
) -> BuildSpec:
    """Return the job's own lock, or its versions locked again where that only suits an image."""
    found = resolve_or_refuse(opened.evaluator, opened.evaluator.plan(job))
    request, build = found.plan.packages, found.build
    is_for_host = isinstance(request, LockRequest) and (
        request.target.platform == platform_for(container=False)
    )
    if is_for_host and build.base.cuda_libraries != "image":
        return build
    listener.say("the job's lock is for an image, so its versions are locked again for this host")
    evaluator = opened.evaluator_on(replace(opened.site, backend=maker, skip_gpu_check=True))
    pins = (f"{x.name}=={x.version.partition('+')[0]}" for x in build.lock.packages if not x.url)
    held = replace(job.environment, constraints=(*job.environment.constraints, *pins))
    return resolve_or_refuse(evaluator, evaluator.plan(replace(job, environment=held))).build
