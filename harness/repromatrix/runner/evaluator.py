"""Plan, lock, attempt and judge one job. Whatever goes wrong becomes that job's result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from repromatrix.backends.protocol import BuildSpec
from repromatrix.diagnosis.catalogue import Entry
from repromatrix.errors import HostError, RepromatrixError, UnavailableError
from repromatrix.inputs.snapshot import Snapshot, Snapshots
from repromatrix.listener import Listener
from repromatrix.problems import Obstacle, Problem
from repromatrix.resolve.lock import Lock, LockRequest
from repromatrix.results import Outcome
from repromatrix.runner import evaluation
from repromatrix.runner.attempts import Attempts
from repromatrix.runner.evaluation import Evaluation, Resolution, Resolved, Unresolved
from repromatrix.runner.locks import FoundLock, Locks
from repromatrix.runner.plan import (
    Blocked,
    Described,
    NotRunnable,
    Plan,
    Planner,
    Runnable,
    outcome_of,
)
from repromatrix.study.job import Job


@dataclass(frozen=True)
class Evaluator:
    planner: Planner
    offline_planner: Planner | None
    """Plans from kept listings as if no source were closed, to find what the store already has."""
    locks: Locks
    attempts: Attempts
    snapshots: Snapshots
    diagnoses: Sequence[Entry]
    listener: Listener

    def plan(self, job: Job) -> Plan:
        """Plan a job. One that needs a closed source is runnable if its result is stored."""
        plan = self.planner.plan(job)
        if isinstance(plan, Runnable) or not (self.offline_planner and _may_lack_source(plan)):
            return plan
        offline = self.offline_planner.plan(job)
        if isinstance(offline, Runnable):
            offline = replace(offline, closed_source=plan.problem)
            return offline if self.is_stored(offline) else plan
        return offline if offline.outcome is Outcome.IMPOSSIBLE else plan

    def resolve(self, plan: Plan) -> Resolution:
        """Return the job's lock with its final plan, or else why it has none."""
        if isinstance(plan, Blocked) or (isinstance(plan, NotRunnable) and not plan.lockable):
            return Unresolved(plan, plan.outcome, plan.problem)
        job = plan.job
        self.listener.stage(job.label, "locking")
        try:
            project = self.snapshots.project(job.repro, job.overlay)
            closed_source = plan.closed_source if isinstance(plan, Runnable) else None
            to_lock = self.snapshots.project_to_lock(job.repro, job.overlay)
            if isinstance(plan.packages, LockRequest) and not self.locks.stored(
                plan.packages, to_lock
            ):
                self.attempts.source_builds.before_locking(plan.packages)
            found = self.locks.get(plan.packages, to_lock, closed_source)
        except (UnavailableError, HostError, OSError) as error:
            return Unresolved(plan, outcome_of(error), _problem_of(error))
        if note := found.age_note(plan.packages):
            plan = replace(plan, notes=(*plan.notes, note))
        if not isinstance(lock := found.outcome, Lock):
            return Unresolved(plan, Outcome.INSTALL_FAILED, lock.problem, lock.log, found)
        return self._complete(plan, found, BuildSpec(plan.base, lock, project), note)

    def _complete(
        self, plan: Runnable | NotRunnable, found: FoundLock, build: BuildSpec, age: str | None
    ) -> Resolution:
        """Plan again where the lock holds a framework or a companion that nothing pinned."""
        job, pins = plan.job, plan.missing_pins(build.lock)
        requires = job.environment.requires
        if set(pins) <= set(requires):
            return Resolved(plan, build, found)
        pinned = replace(job.environment, requires=(*requires, *pins))
        next_plan = self.plan(replace(job, environment=pinned))
        if not isinstance(next_plan, Blocked) and _adds_only(pins, plan, next_plan, build.lock):
            notes = (*next_plan.notes, *filter(None, [age]))
            kept = replace(next_plan, packages=plan.packages, notes=notes)
            if isinstance(kept, Runnable) or kept.lockable:
                return self._complete(kept, found, replace(build, base=kept.base), age)
        again = self.resolve(next_plan)
        if age and isinstance(again, Resolved):
            # The first lock chose the framework's release, so its age is the one to give.
            second = again.found.age_note(again.plan.packages)
            notes = (*(each for each in again.plan.notes if each != second), age)
            return replace(again, plan=replace(again.plan, notes=notes))
        return again

    def evaluate(
        self,
        plan: Plan,
        *,
        source: Snapshot | None = None,
        round_: int = 0,
        fresh: bool = False,
        charge: Callable[[], None] | None = None,
    ) -> Evaluation:
        """Get a job's result. Each round has its own attempts; `source` replaces the checkout.

        `fresh` attempts are made now, whatever the store has. `charge` is called before each
        attempt that is made, and may raise to prevent it.
        """
        if not isinstance(plan, Runnable):
            return evaluation.not_attempted(plan, plan.outcome, plan.problem)
        resolved = self.resolve(plan)
        if isinstance(resolved, Unresolved):
            return evaluation.of_unresolved(resolved, self.diagnoses)
        final, build = resolved.plan, resolved.build
        if not isinstance(final, Runnable):
            return evaluation.not_attempted(final, final.outcome, final.problem)
        if final.job.repro.spec.resolve_only:
            return evaluation.of_resolving_alone(resolved)
        try:
            found = [
                self.attempts.get(final, build, source, x, fresh=fresh, charge=charge)
                for x in _seeds(final.job, round_)
            ]
        except (UnavailableError, HostError, OSError) as error:
            return evaluation.not_attempted(final, outcome_of(error), _problem_of(error), build)
        backend = self.attempts.backend.name
        return evaluation.of_attempts(final, build, found, backend, self.diagnoses)

    def stored_lock(self, plan: Runnable) -> Lock | None:
        project = self.snapshots.project_to_lock(plan.job.repro, plan.job.overlay)
        found = self.locks.stored(plan.packages, project)
        return found.outcome if found and isinstance(found.outcome, Lock) else None

    def is_stored(self, plan: Plan) -> bool:
        """Tell whether `evaluate` would neither resolve nor run anything."""
        if not isinstance(plan, Runnable):
            return False
        project = self.snapshots.project_to_lock(plan.job.repro, plan.job.overlay)
        if not self.locks.stored(plan.packages, project):
            return False
        try:
            resolved = self.resolve(plan)
            if isinstance(resolved, Unresolved):
                return resolved.outcome is Outcome.INSTALL_FAILED
            final = resolved.plan
            return isinstance(final, Runnable) and (
                final.job.repro.spec.resolve_only
                or all(self.attempts.is_stored(final, resolved.build, x) for x in _seeds(final.job))
            )
        except (RepromatrixError, OSError):
            return False
        finally:
            self.listener.finished(plan.job.label, None)


def _adds_only(pins: Sequence[str], old: Described, new: Described, lock: Lock) -> bool:
    """Tell whether a new plan asks for nothing more than versions that the lock already has."""
    before, after = old.packages, new.packages
    if not (isinstance(before, LockRequest) and isinstance(after, LockRequest)):
        return False
    added = set(after.requirements) - set(before.requirements)
    is_locked = set(pins) <= {f"{name}=={version}" for name, version in lock.versions.items()}
    rest = replace(after, requirements=before.requirements, exempt=before.exempt)
    return is_locked and added <= set(pins) and rest == before


def _problem_of(error: RepromatrixError | OSError) -> Problem:
    return error.problem if isinstance(error, RepromatrixError) else Obstacle(str(error))


def _may_lack_source(plan: Blocked | NotRunnable) -> bool:
    return plan.outcome is Outcome.NOT_RUN if isinstance(plan, Blocked) else not plan.lockable


def _seeds(job: Job, round_: int = 0) -> range:
    repeat = job.repro.spec.repeat
    return range(round_ * repeat, (round_ + 1) * repeat)
