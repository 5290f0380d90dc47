"""Open a study on this host: choose its backend and executor, and wire up its evaluator."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from repromatrix.backends import AUTO, choose_backend
from repromatrix.backends.disk_budget import DiskBudget
from repromatrix.backends.protocol import Backend, BackendContext
from repromatrix.commands.shared.cache import settings_with_cache
from repromatrix.cuda.gpus import Gpu
from repromatrix.digest import digest
from repromatrix.errors import HostError, InputError, InstallError, RepromatrixError, suggest
from repromatrix.executors import EXECUTORS
from repromatrix.executors.protocol import Executor
from repromatrix.inputs.checkouts import Checkout, find_checkouts
from repromatrix.inputs.git import Git
from repromatrix.inputs.selection import Skip
from repromatrix.inputs.snapshot import Snapshots
from repromatrix.listener import Listener
from repromatrix.package_lists.installed import read_installed
from repromatrix.resolve.listings import Listings
from repromatrix.resolve.sources import Sources, open_sources
from repromatrix.results import Outcome
from repromatrix.runner.attempts import Attempts
from repromatrix.runner.default_python import announce_pythons, with_chosen_pythons
from repromatrix.runner.evaluator import Evaluator
from repromatrix.runner.locks import Locks
from repromatrix.runner.nearest_cell import nearest_cell_advice
from repromatrix.runner.plan import Blocked, NotRunnable, Plan, Runnable
from repromatrix.runner.planner import Planner
from repromatrix.runner.python_choice import PythonChooser
from repromatrix.runner.site import Site
from repromatrix.runner.source_builds import SourceBuildWarnings
from repromatrix.secrets.door import note_addresses
from repromatrix.settings import Source
from repromatrix.store.database import Store
from repromatrix.store.unfinished import Invocation
from repromatrix.study.cells import quote_value
from repromatrix.study.filters import select_jobs
from repromatrix.study.flags import Selection, choose_study, unused_study_notice
from repromatrix.study.in_env import fit_to_environment
from repromatrix.study.job import Job
from repromatrix.study.matrix import expand
from repromatrix.study.model import IN_ENV, Study
from repromatrix.study.versions import verify_requirements
from repromatrix.system.folders import scratch_folder
from repromatrix.system.process import Stop


@dataclass(frozen=True, kw_only=True)
class Execution:
    """How to run. Each field is a flag, and a keyword of the Python API."""

    backend: str = AUTO
    jobs: int | None = None
    force: bool = False
    refresh: bool = False
    gpus: str | None = None
    skip_gpu_check: bool = False
    executor: str = "local"


@dataclass(frozen=True)
class OpenStudy:
    """The parts that a command hands to the code below it. Only commands see this whole."""

    study: Study
    jobs: Sequence[Job]
    sources: Sources
    git: Git
    checkouts: Mapping[str, Checkout | None]
    snapshots: Snapshots
    store: Store
    budget: DiskBudget
    backend: Backend
    executor: Executor
    site: Site
    evaluator: Evaluator
    chooser: PythonChooser
    parallel: int
    stop: Stop

    def evaluator_on(self, site: Site) -> Evaluator:
        """Return an evaluator for another backend, or for other GPUs."""
        attempts = replace(self.evaluator.attempts, backend=site.backend)
        planner = Planner(self.sources, site)
        return replace(self.evaluator, planner=planner, offline_planner=None, attempts=attempts)


@contextmanager
def open_study(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    *,
    out: Path | None = None,
    runs_nothing: bool = False,
    is_search: bool = False,
    study: Study | None = None,
) -> Iterator[OpenStudy]:
    """Yield the study, ready to run. Every mistake of the user's is raised before that."""
    if execution.jobs is not None and execution.jobs < 1:
        raise InputError("-j: give 1 or more.")
    if execution.executor not in EXECUTORS:
        advice = suggest(execution.executor, EXECUTORS)
        raise InputError(f"--executor: there is no '{execution.executor}'. {advice}")
    if study is None:
        study = choose_study(selection)
        if notice := unused_study_notice(study):
            listener.say(notice)
    stop = Stop()
    note_addresses(repr((study, selection)))
    settings = settings_with_cache(study.settings)
    store = Store(study.folder, listener.say)
    listings = Listings(settings, store.folder / "listings", listener.say)
    sources, git = open_sources(settings, stop, listings), Git(settings.cache, stop)

    with ExitStack() as stack:
        stack.callback(store.close)
        scratch = stack.enter_context(scratch_folder(settings.cache))
        executor = EXECUTORS[execution.executor](
            settings, scratch, stop, listener.say, execution.jobs, execution.gpus
        )
        installed = read_installed(str(selection.in_env), IN_ENV) if selection.in_env else None
        if installed:
            study = fit_to_environment(
                study, selection, installed, listener.say, has_gpu=bool(executor.gpus)
            )
        may_have_stored = store.exists and not installed and settings.sources != set(Source)
        chooser = PythonChooser(sources, as_if_all_open=may_have_stored)
        jobs, reasons = with_chosen_pythons(study, expand(study, sources), chooser)
        jobs = select_jobs(jobs, selection, study, has_gpu=bool(executor.gpus))
        if not is_search:  # a search chooses for its own ends
            announce_pythons(jobs, reasons, listener.say)
        known = {repro.spec.source for repro in study.repros if repro.spec.source}
        checkouts = find_checkouts(selection.source, known, git, settings)
        for repro in () if installed else {job.repro.name: job.repro for job in jobs}.values():
            verify_requirements(repro, sources)
        study_file = frozenset([study.file.resolve()] if study.file else [])
        skip = Skip(settings.cache.resolve(), out.resolve() if out else None, study_file)
        snapshots = Snapshots(scratch, git, checkouts, skip, listener.say)

        devices = max((job.repro.spec.devices for job in jobs if job.cell.wants_gpu), default=0)
        announce = Listener().say if runs_nothing else listener.say
        if executor.gpus and not devices:
            announce(cpu_only_notice(executor.gpus, installed.cuda if installed else None))
        pythons = list(dict.fromkeys(job.cell.python for job in jobs))
        budget = DiskBudget(sources, stop, listener.say)
        context = BackendContext(
            sources,
            scratch,
            stop,
            is_remote=executor.is_remote,
            installed=installed,
            list_project=snapshots.list_folder,
            is_search=is_search,
            note_build=budget.note_build,
            note_pull=budget.note_pull,
        )
        backend, why = choose_backend(
            execution.backend, context, pythons, needs_gpu=bool(executor.gpus and devices)
        )
        budget.find_disk = lambda: backend.disk().folder
        announce(f"backend: {backend.name} ({why})")
        executor.survey(devices, backend.host_paths(pythons) if executor.is_remote else [])

        uses_gpus = executor.gpus and devices and not (runs_nothing or execution.skip_gpu_check)
        no_access = backend.why_no_gpu_access(executor.gpus) if uses_gpus else None
        site = Site(backend, executor.gpus, execution.skip_gpu_check, checkouts, no_access)
        source_builds = SourceBuildWarnings(chooser, listener.say)
        invocation = Invocation(store.folder, digest(repr(selection), backend.name, is_search))
        evaluator = Evaluator(
            planner=Planner(sources, site),
            offline_planner=Planner(sources.as_if_all_open(), site) if may_have_stored else None,
            locks=Locks(
                sources, store, snapshots, refresh=execution.refresh, force=execution.force
            ),
            attempts=Attempts(
                backend,
                executor,
                store,
                snapshots,
                listener,
                execution.force,
                source_builds,
                invocation,
            ),
            diagnoses=study.diagnoses,
        )
        yield OpenStudy(
            study=study,
            jobs=jobs,
            sources=sources,
            git=git,
            checkouts=checkouts,
            snapshots=snapshots,
            store=store,
            budget=budget,
            backend=backend,
            executor=executor,
            site=site,
            evaluator=evaluator,
            chooser=chooser,
            parallel=executor.slots.count,
            stop=stop,
        )
        if not stop.is_set():
            invocation.finish()
        with suppress(OSError):  # the copies only serve a later run with no network
            if store.exists:
                listings.copy_to_study()


def cpu_only_notice(gpus: Sequence[Gpu], cuda: str | None = None) -> str:
    return f"this runs on the CPU only; add --cuda {cuda or 12} to use the {gpus[0].name}"


def sole_plan(jobs: Sequence[Job], evaluator: Evaluator) -> Runnable | NotRunnable:
    """Plan the one job of a command that takes exactly one cell."""
    first = jobs[0]
    if len(jobs) > 1:
        has_several = any(job.repro is not first.repro for job in jobs)
        flags = [f"--repro {first.repro.name}"] if has_several else []
        flags += [
            f"--only {shlex.quote(f'{axis}={quote_value(axis, value)}')}"
            for axis, value in first.cell.items()
            if any(job.cell.get(axis, value) != value for job in jobs)
        ]
        raise InputError(
            f"this takes one cell, and {len(jobs)} are selected. Add {' '.join(flags)}, say."
        )
    plan = evaluator.plan(first)
    if isinstance(plan, Blocked):
        reason = "; ".join(filter(None, [plan.reason, way_out([plan], evaluator)]))
        raise refusal(first, plan.outcome, reason)
    return plan


def way_out(plans: Sequence[Plan], evaluator: Evaluator) -> str | None:
    """Say what can run here, where none of these plans can for its Python or its versions."""
    backend = evaluator.attempts.backend
    if not backend.capabilities.installs:
        return None
    return nearest_cell_advice(plans, evaluator.planner.plan, backend.context.sources)


def refusal(job: Job, outcome: Outcome, reason: str) -> RepromatrixError:
    """Return the error for a command whose one job cannot be had."""
    if outcome is Outcome.INSTALL_FAILED:
        return InstallError(reason)
    if outcome is Outcome.ERROR:
        return HostError(reason)
    return InputError(f"{job.label} is {outcome}: {reason}.")
