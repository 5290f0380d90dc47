"""Lock, install, attempt and judge one job. Whatever goes wrong becomes that job's result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from repromatrix.backends.protocol import Recipe
from repromatrix.diagnosis.catalogue import Entry, diagnose
from repromatrix.digest import digest
from repromatrix.errors import (
    HostError,
    InputError,
    InstallError,
    RepromatrixError,
    UnavailableError,
)
from repromatrix.evaluation.hardware import loaded_libraries
from repromatrix.inputs.checkouts import Checkout
from repromatrix.inputs.snapshot import Inputs, Snapshot, Snapshots
from repromatrix.results import Outcome, Result, text_key
from repromatrix.runner.attempts import Attempted, Attempts
from repromatrix.runner.job import Job, State
from repromatrix.runner.locks import Locks
from repromatrix.runner.observe import excerpt
from repromatrix.runner.planner import Planner
from repromatrix.runner.verdict import Verdict, combine, judge, judge_conflict
from repromatrix.study.cells import wants_gpu
from repromatrix.study.model import Repro
from repromatrix.system.machine import this_host

_NEEDS_NO_DIAGNOSIS = (Outcome.PASS, Outcome.IMPOSSIBLE, Outcome.NOT_RUN, Outcome.ERROR)


@dataclass(frozen=True)
class Evaluation:
    job: Job
    result: Result
    recipe: Recipe | None = None
    texts: Mapping[str, str] = field(default_factory=dict)
    """The texts that `result.files` names, by key."""
    full_log: Path | None = None


class Replanned(InputError):
    """Locking showed that the job cannot run after all."""

    def __init__(self, job: Job) -> None:
        super().__init__(f"{job.label} is {job.state}: {job.reason}.")
        self.job = job


@dataclass(frozen=True)
class Evaluator:
    planner: Planner
    locks: Locks
    attempts: Attempts
    snapshots: Snapshots
    checkouts: Mapping[str, Checkout | None]
    diagnoses: Sequence[Entry]

    def evaluate(self, job: Job, *, source: Snapshot | None = None, round_: int = 0) -> Evaluation:
        """A later `round_` makes attempts of its own. `source` replaces the repro's checkout."""
        if job.state is not State.RUNNABLE:
            return self._conclude(job, None, Verdict(Outcome(job.state), job.reason))
        recipe = None
        try:
            recipe = self.recipe(job)
            if recipe.job.state is not State.RUNNABLE:
                return self.evaluate(recipe.job)
            if job.repro.spec.resolve_only:
                verdict = Verdict(Outcome.PASS, "it resolves; nothing was installed or run")
                return self._conclude(job, recipe, verdict, **self._resolution(job))
            inputs = self.inputs(job.repro, source)
            repeat = job.repro.spec.repeat
            seeds = range(round_ * repeat, (round_ + 1) * repeat)
            return self._judge(recipe, [self.attempts.get(recipe, inputs, seed) for seed in seeds])
        except Replanned as replanned:
            return self.evaluate(replanned.job)
        except InstallError as error:
            verdict = Verdict(Outcome.INSTALL_FAILED, str(error))
            if job.repro.spec.resolve_only:
                verdict = judge_conflict(str(error), job.repro.spec)
            return self._conclude(job, None, verdict, excerpt(error.log), **self._resolution(job))
        except UnavailableError as error:
            return self._conclude(job, recipe, Verdict(Outcome.NOT_RUN, str(error)))
        except (HostError, OSError) as error:
            return self._conclude(job, recipe, Verdict(Outcome.ERROR, str(error)))

    def is_stored(self, job: Job, source: Snapshot | None = None) -> bool:
        """Whether `evaluate` would neither resolve nor run anything."""
        if job.state is not State.RUNNABLE or not self.locks.stored(job, self.project(job.repro)):
            return False
        try:
            recipe, inputs = self.recipe(job), self.inputs(job.repro, source)
            seeds = range(0 if job.repro.spec.resolve_only else job.repro.spec.repeat)
            return all(self.attempts.stored(recipe, inputs, seed) for seed in seeds)
        except RepromatrixError:
            return False
        finally:
            self.attempts.listener.finished(job.label, None)

    def recipe(self, job: Job) -> Recipe:
        project = self.project(job.repro)
        self.attempts.listener.stage(job.label, "locking")
        lock = self.locks.get(job, project)
        if not job.pairs_jax and "jax" in lock.versions:
            paired = self.planner.with_jax(job, lock.versions["jax"])
            if not paired.lockable:
                raise Replanned(paired)
            return Recipe(paired, self.locks.get(paired, project), project)
        return Recipe(job, lock, project)

    def project(self, repro: Repro) -> Snapshot | None:
        return self.snapshots.of_repro(repro, None).work if repro.installs_project else None

    def inputs(self, repro: Repro, source: Snapshot | None = None) -> Inputs:
        checkout = self.checkouts.get(repro.spec.source or "")
        if source is None and checkout and checkout.commit:
            source = self.snapshots.of_commit(checkout.folder, checkout.commit)
        elif source is None and checkout:
            source = self.snapshots.of_folder(checkout.folder)
        return self.snapshots.of_repro(repro, source)

    def repro_key(self, repro: Repro) -> str:
        """Its files, and what it is run with and judged by."""
        spec = repro.spec.model_dump(
            include={"command", "args", "env", "requires", "expect", "bounds"}
        )
        return digest(self.snapshots.of_repro(repro, None).key, spec)

    def _resolution(self, job: Job) -> dict[str, Any]:
        resolved, cached = self.locks.provenance(job, self.project(job.repro))
        as_of = (job.request and job.request.as_of) or resolved
        return {"cached": cached, "finished": resolved, "as_of": as_of, "hardware": this_host()}

    def _judge(self, recipe: Recipe, tries: Sequence[Attempted]) -> Evaluation:
        job, spec = recipe.job, recipe.job.repro.spec
        details: dict[str, Any] = {
            "cached": all(each.cached for each in tries),
            "finished": tries[-1].entry.finished,
            "backend": self.attempts.backend.name,
            "base_digest": self.attempts.backend.identify(recipe).base_digest,
        }
        if failure := next((each.entry.failure for each in tries if each.entry.failure), None):
            verdict = Verdict(Outcome.INSTALL_FAILED, failure.reason)
            return self._conclude(job, recipe, verdict, failure.log, **details)
        observed = [each.entry.observation for each in tries if each.entry.observation]
        verdicts = [judge(each, spec, wants_gpu=wants_gpu(job.cell)) for each in observed]
        failed = [n for n, each in enumerate(verdicts) if each.outcome is not Outcome.PASS]
        shown = failed[0] if failed else 0
        seen, verdict = observed[shown], combine(verdicts)
        control = spec.gpu_only and not wants_gpu(job.cell) and not failed
        if control:
            verdict = Verdict(Outcome.PASS, "a CPU control: the known failure needs a GPU")
        return self._conclude(
            job,
            recipe,
            verdict,
            seen.log,
            tries[shown].log,
            **details,
            device=seen.device if wants_gpu(job.cell) else "cpu",
            control=control,
            python=seen.python,
            seconds=round(sum(each.seconds for each in observed), 2),
            attempts=len(tries),
            failed_attempts=len(failed),
            hardware=tries[shown].entry.hardware,
            loaded_libraries=loaded_libraries(seen.libraries, recipe.lock.versions),
            tests=seen.tests or {},
            metrics={name: metric.last for name, metric in seen.metrics.items()},
        )

    def _conclude(
        self,
        job: Job,
        recipe: Recipe | None,
        verdict: Verdict,
        log: str = "",
        full_log: Path | None = None,
        **details: Any,
    ) -> Evaluation:
        lock = recipe.lock if recipe else None
        texts = {"log": log, "lock": lock.requirements() if lock else ""}
        if lock:
            details["as_of"] = lock.dates.as_of or lock.resolved
            details["packages"] = lock.versions
            details["moved"] = sorted(lock.dates.later.keys() & lock.versions.keys())
            details["conda_packages"] = {each.name: each.version for each in lock.conda}
        if verdict.outcome not in _NEEDS_NO_DIAGNOSIS:
            details["diagnosis"] = diagnose(verdict.failure, log, self.diagnoses)
        result = Result(
            repro=job.repro.name,
            cell=dict(job.cell),
            outcome=verdict.outcome,
            latest=sorted(job.latest),
            reason=verdict.reason,
            error=verdict.failure,
            notes=[*job.notes, *(lock.notes if lock else ())],
            cuda_libraries=job.cuda_libraries,
            base_image=job.base_image if details.get("base_digest") else None,
            files={name: text_key(text) for name, text in texts.items() if text},
            **details,
        )
        by_key = {text_key(text): text for text in texts.values() if text}
        return Evaluation(job, result, recipe, by_key, full_log)
