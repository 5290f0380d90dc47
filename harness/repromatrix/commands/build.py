"""`repromatrix build`: make each job's environment or image, and attempt nothing."""

import os
from dataclasses import replace

import typer

from repromatrix.backends.protocol import BuildSpec, EnvironmentChanged
from repromatrix.commands.shared.console import JsonFlag, print_json, show_progress
from repromatrix.commands.shared.flags import Verbose, shared_flags
from repromatrix.commands.shared.setup import Execution, OpenStudy, open_study
from repromatrix.commands.shared.venv_folder import check_venv_path
from repromatrix.commands.shared.venvs import VenvFlag, leave_venv, venv_job
from repromatrix.errors import ExitCode, HostError, InstallError, UnavailableError
from repromatrix.listener import Listener
from repromatrix.results import Outcome, Record, ReproCell
from repromatrix.runner.attempts import build_log
from repromatrix.runner.evaluation import Unresolved
from repromatrix.runner.plan import Runnable, outcome_of
from repromatrix.runner.schedule import Schedule
from repromatrix.study.flags import Selection
from repromatrix.study.job import Job
from repromatrix.system.process import map_in_parallel

_MOST_BUILDS = 3


class BuiltJob(ReproCell):
    state: str
    """`built`, or the outcome that says why it was not, such as `install-failed`."""
    reason: str
    """Why it was not built."""
    environment: str | None
    """The name of the image or the environment."""


class BuiltJobs(Record):
    jobs: list[BuiltJob]
    """One entry for each job."""


@shared_flags(without=("force", "executor", "skip_gpu_check", "in_env"))
def build(
    selection: Selection,
    execution: Execution,
    venv: VenvFlag = None,
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Build each job's image or environment, and run nothing. Needs no GPU."""
    check_venv_path(venv)
    execution = replace(execution, skip_gpu_check=True)
    with show_progress(verbose) as progress, open_study(selection, execution, progress) as opened:
        jobs = opened.jobs
        if venv:
            leave_venv(opened, venv_job(opened), venv, progress)
            made = [_entry(jobs[0], "built", environment=os.path.abspath(os.path.expanduser(venv)))]
        else:
            made = _build_all(opened, progress)
            if advice := opened.nearest_cell_advice(list(map(opened.evaluator.plan, jobs))):
                progress.say(advice)
    if as_json:
        print_json(BuiltJobs(jobs=made).model_dump())
    else:
        for job, each in zip(jobs, made, strict=True):
            print(f"{job.label}: {each.state}: {each.environment or each.reason}")
    if any(each.state == Outcome.ERROR for each in made):
        raise typer.Exit(ExitCode.HOST_ERROR)


def _entry(job: Job, state: str, reason: str = "", environment: str | None = None) -> BuiltJob:
    name, cell = job.repro.name, dict(job.cell)
    return BuiltJob(repro=name, cell=cell, state=state, reason=reason, environment=environment)


def _build_all(opened: OpenStudy, listener: Listener) -> list[BuiltJob]:
    """Lock every job, and then build the environments, stack by stack."""
    jobs = {job.label: job for job in opened.jobs}

    def lock(job: Job) -> BuildSpec | BuiltJob:
        found = _lock(job, opened)
        listener.finished(job.label, None)
        return found

    def make(label: str) -> BuiltJob:
        with schedule.turn(label):
            built = _build(jobs[label], specs[label], opened, listener)
        listener.finished(label, None)
        return built

    locked = map_in_parallel(lock, opened.jobs, opened.parallel, opened.stop)
    found = dict(zip(jobs, locked, strict=True))
    specs = {label: each for label, each in found.items() if isinstance(each, BuildSpec)}
    schedule = Schedule(specs, opened.backend, opened.budget, listener)
    made = map_in_parallel(make, schedule.order, opened.parallel, opened.stop)
    found |= zip(schedule.order, made, strict=True)
    for label, problem in schedule.too_large.items():
        found[label] = _entry(jobs[label], Outcome.ERROR, str(problem))
    return [each for each in found.values() if isinstance(each, BuiltJob)]


def _lock(job: Job, opened: OpenStudy) -> BuildSpec | BuiltJob:
    """Return what to build for a job, or else the entry that says why there is nothing."""
    evaluator = opened.evaluator
    if job.repro.spec.resolve_only:
        return _entry(job, Outcome.NOT_RUN, "it only resolves, so there is nothing to build")
    resolved = evaluator.resolve(evaluator.plan(job))
    if isinstance(resolved, Unresolved):
        return _entry(job, resolved.outcome, resolved.reason)
    if isinstance(resolved.plan, Runnable) and resolved.plan.closed_source:
        return _entry(job, Outcome.NOT_RUN, str(resolved.plan.closed_source))
    if reason := opened.backend.why_cannot_build():
        return _entry(job, Outcome.NOT_RUN, reason)
    return resolved.build


def _build(job: Job, spec: BuildSpec, opened: OpenStudy, listener: Listener) -> BuiltJob:
    opened.evaluator.attempts.source_builds.before_installing(spec.lock)
    listener.stage(job.label, "installing")
    for _ in range(_MOST_BUILDS):
        try:
            with opened.backend.environment(spec, build_log(job, opened.store, listener)) as made:
                return _entry(job, "built", environment=made.name)
        except EnvironmentChanged:
            continue  # the changed files are now out of the cache
        except InstallError as error:
            return _entry(job, Outcome.INSTALL_FAILED, str(error))
        except (UnavailableError, HostError, OSError) as error:
            return _entry(job, outcome_of(error), str(error))
    why = "its installed files keep changing; rerun when nothing else writes to the cache"
    return _entry(job, Outcome.ERROR, why)
