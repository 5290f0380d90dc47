"""Check the CUDA stack of a cell that cannot run here, in the cell's real environment."""

import threading
from dataclasses import replace
from pathlib import Path

from repromatrix.backends.protocol import BuildSpec
from repromatrix.errors import HostError, InstallError, RepromatrixError, UnavailableError
from repromatrix.frameworks import FRAMEWORKS, framework_of, frameworks_among, preflight
from repromatrix.frameworks.protocol import Framework
from repromatrix.problems import Obstacle, Problem
from repromatrix.quantities import format_seconds
from repromatrix.results import Outcome, Preflight
from repromatrix.runner.attempts import NotStored
from repromatrix.runner.evaluation import Evaluation, Resolved, Unresolved, not_attempted
from repromatrix.runner.evaluator import Evaluator
from repromatrix.runner.observe import excerpt
from repromatrix.runner.plan import Plan, Runnable
from repromatrix.study.axes import PYTHON
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job
from repromatrix.study.model import Repro
from repromatrix.study.schema import ReproSpec

_IMPORTED_WITH_A_FRAMEWORK = ("numpy", "scipy", "ml-dtypes")
_SEARCH_PATHS = ("LD_LIBRARY_PATH", "LD_PRELOAD", "CUDA_ROOT", "PATH")


class Preflights:
    """Checks one stack at a time, since each takes gigabytes, and each stack once."""

    def __init__(self, evaluator: Evaluator, empty_folder: Path) -> None:
        """Take an evaluator that plans as if this host had a GPU that suits every cell."""
        self._evaluator = evaluator
        self._folder = empty_folder
        self._checked: dict[object, tuple[Preflight, str]] = {}
        self._to_check: dict[object, BuildSpec] = {}
        """For each stack with no stored check, the environment that it will be checked in."""
        self._checking = threading.Lock()

    def add_to(self, done: Evaluation, *, stored_only: bool) -> Evaluation:
        """Return a CUDA cell that was not run with its check, and any other job as it is."""
        job = done.plan.job
        why_not_run = done.result.problem if done.result.outcome is Outcome.NOT_RUN else None
        if not (why_not_run and job.cell.wants_gpu) or job.repro.spec.resolve_only:
            return done
        try:
            with self._checking:
                return self._check(job, why_not_run, stored_only)
        except UnavailableError as error:
            note = f"its stack was not checked: {error}"
            return done.with_result(notes=[*done.result.notes, note])
        except (HostError, OSError) as error:
            problem = Obstacle(f"in the preflight: {error}")
            return not_attempted(done.plan, Outcome.ERROR, problem)

    def _check(self, job: Job, why_not_run: Problem, stored_only: bool) -> Evaluation:
        # Only the program needs its checkout.
        plan = self._evaluator.planner.plan(replace(job, repro=job.repro.with_keys(source=None)))
        resolved = self._evaluator.resolve(_runnable(plan))
        plan, build = _runnable(resolved.plan), None
        try:
            if isinstance(resolved, Unresolved):
                raise _as_error(resolved.outcome, resolved.problem, resolved.log)
            build, key = resolved.build, _stack(resolved)
            if stored_only and key in self._to_check:
                raise NotStored(self._to_check[key])
            if key not in self._checked:
                self._checked[key] = self._run(plan, build, stored_only)
            found, log = self._checked[key]
        except NotStored as lacking:
            self._to_check[key] = lacking.build
            raise
        except InstallError as error:
            # This is not shared, since the repro's own packages may be to blame.
            found = Preflight(ok=False, reason=f"its packages do not install: {error}")
            log = error.log
        prevented = replace(plan, job=job).prevented(why_not_run)
        done = not_attempted(prevented, Outcome.NOT_RUN, why_not_run, build, excerpt(log))
        return done.with_result(preflight=found)

    def _run(self, plan: Runnable, build: BuildSpec, stored_only: bool) -> tuple[Preflight, str]:
        attempts = self._evaluator.attempts
        frameworks = [each for each in frameworks_among(build.lock.versions) if each.preflight]
        if not frameworks:
            raise UnavailableError(f"it has no {' or '.join(FRAMEWORKS)} to check")
        answers, logs = [], []
        for framework in frameworks:
            job = self._job(plan, framework)
            try:
                attempt = attempts.get(
                    replace(plan, job=job), build, None, 0, stored_only=stored_only
                )
            finally:
                attempts.listener.finished(job.label, None)
            entry, verdict = attempt.entry, attempt.verdict
            if entry.observation is None:
                assert entry.failure
                raise InstallError(entry.failure.problem, entry.failure.log)
            if verdict.outcome is Outcome.TIMEOUT:
                raise HostError(f"still running after {format_seconds(preflight.TIME_LIMIT)}")
            if verdict.outcome is Outcome.ERROR:
                raise HostError(verdict.reason)
            logs.append(entry.observation.log)
            answers.append(preflight.read_answer(framework, logs[-1], verdict.reason))
        found = preflight.conclude(answers)
        where = {"backend": attempts.backend.name, "finished": entry.finished}
        return found.model_copy(update=where), "" if found.ok else "\n".join(logs)

    def _job(self, plan: Runnable, framework: Framework) -> Job:
        """Return the check as a CPU job, so that it is run and stored like any other."""
        job, origin = plan.job, plan.base.cuda_libraries or preflight.ANY_ORIGIN
        spec = ReproSpec.model_construct(
            command=("python", *preflight.python_arguments(framework, job.cell.cuda, origin)),
            env=_search_paths(job),
            timeout=preflight.TIME_LIMIT,
        )
        name = f"preflight of {framework.name} on CUDA {job.cell.cuda}:"
        cell = Cell({PYTHON: job.cell.python, **job.cell.packages, **job.cell.candidates})
        repro = Repro(name, spec, self._folder, job.environment, candidates=job.repro.candidates)
        return Job(repro, cell, job.environment)


def _runnable(plan: Plan) -> Runnable:
    if not isinstance(plan, Runnable):
        raise _as_error(plan.outcome, plan.problem)
    return plan


def _as_error(outcome: Outcome, problem: Problem, log: str = "") -> RepromatrixError:
    if outcome is Outcome.INSTALL_FAILED:
        return InstallError(problem, log)
    return HostError(problem) if outcome is Outcome.ERROR else UnavailableError(problem)


def _search_paths(job: Job) -> dict[str, str]:
    """Return those of a job's variables that decide which libraries it would load."""
    program = job.program()
    given = {**program.variables, **program.passed}
    return {name: given[name] for name in _SEARCH_PATHS if name in given}


def _stack(resolved: Resolved) -> object:
    """Return all that a check depends on, which leaves out a repro's own packages."""
    packages = frozenset(
        (name, version)
        for name, version in resolved.build.lock.versions.items()
        if framework_of(name)
        or name.startswith(("nvidia-", "cuda-"))
        or name in _IMPORTED_WITH_A_FRAMEWORK
    )
    return resolved.build.base, packages, tuple(_search_paths(resolved.plan.job).items())
