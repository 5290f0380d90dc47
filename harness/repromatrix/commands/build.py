"""`repromatrix build`: make each job's environment or image, and attempt nothing."""

from dataclasses import asdict, dataclass, replace

import typer

from repromatrix.backends.protocol import Backend, BuildLog, EnvironmentChanged
from repromatrix.commands.shared.console import JsonFlag, print_json, show_progress
from repromatrix.commands.shared.flags import Verbose, shared_flags
from repromatrix.commands.shared.setup import Execution, open_study, way_out
from repromatrix.commands.shared.venvs import VenvFlag, check_venv_path, leave_venv, venv_job
from repromatrix.errors import ExitCode, HostError, InstallError, UnavailableError
from repromatrix.listener import Listener
from repromatrix.results import Outcome
from repromatrix.runner.attempts import build_log
from repromatrix.runner.evaluation import Unresolved
from repromatrix.runner.evaluator import Evaluator
from repromatrix.runner.plan import Runnable
from repromatrix.study.flags import Selection
from repromatrix.study.job import Job
from repromatrix.system.process import map_in_parallel


@dataclass(frozen=True)
class Built:
    state: str
    reason: str = ""
    environment: str | None = None


@shared_flags(without=("force", "executor", "skip_gpu_check", "in_env"))
def build(
    selection: Selection,
    execution: Execution,
    venv: VenvFlag = None,
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Build each job's image or environment, and run nothing. Needs no GPU."""
    if venv:
        check_venv_path(venv)
    execution = replace(execution, skip_gpu_check=True)
    with show_progress(verbose) as progress, open_study(selection, execution, progress) as opened:

        def work(job: Job) -> Built:
            log = build_log(job, opened.store, progress)
            built = _build(job, opened.evaluator, opened.backend, log, progress)
            progress.finished(job.label, None)
            return built

        jobs = opened.jobs
        if venv:
            leave_venv(opened, venv_job(opened), venv, progress)
            made = [Built("built", environment=str(venv.expanduser().absolute()))]
        else:
            made = map_in_parallel(work, jobs, opened.parallel, opened.stop)
            if advice := way_out(list(map(opened.evaluator.plan, jobs)), opened.evaluator):
                progress.say(advice)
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


def _build(
    job: Job, evaluator: Evaluator, backend: Backend, log: BuildLog, listener: Listener
) -> Built:
    if job.repro.spec.resolve_only:
        return Built(Outcome.NOT_RUN, "it only resolves, so there is nothing to build")
    resolved = evaluator.resolve(evaluator.plan(job))
    if isinstance(resolved, Unresolved):
        return Built(resolved.outcome, resolved.reason)
    if isinstance(resolved.plan, Runnable) and resolved.plan.closed_source:
        return Built(Outcome.NOT_RUN, str(resolved.plan.closed_source))
    if reason := backend.why_cannot_build():
        return Built(Outcome.NOT_RUN, reason)
    evaluator.attempts.source_builds.before_installing(resolved.build.lock)
    listener.stage(job.label, "installing")
    try:
        with backend.environment(resolved.build, log) as made:
            return Built("built", environment=made.name)
    except EnvironmentChanged:
        # The spoilt files are now out of the cache.
        return _build(job, evaluator, backend, log, listener)
    except InstallError as error:
        return Built(Outcome.INSTALL_FAILED, str(error))
    except UnavailableError as error:
        return Built(Outcome.NOT_RUN, str(error))
    except (HostError, OSError) as error:
        return Built(Outcome.ERROR, str(error))
