"""Plan, lock, attempt and judge one job. Whatever goes wrong becomes that job's result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from repromatrix.backends.protocol import BuildSpec
from repromatrix.diagnosis.catalogue import Entry
from repromatrix.errors import HostError, RepromatrixError, UnavailableError
from repromatrix.inputs.snapshot import Snapshot
from repromatrix.problems import Obstacle, Problem
from repromatrix.resolve.lock import Lock, LockRequest
from repromatrix.results import Outcome
from repromatrix.runner import evaluation
from repromatrix.runner.attempts import Attempts
from repromatrix.runner.evaluation import Evaluation, Resolved, Unresolved
from repromatrix.runner.locks import Locks
from repromatrix.runner.plan import Blocked, Described, NotRunnable, Plan, Runnable, outcome_of
from repromatrix.runner.planner import Planner
from repromatrix.study.job import Job


@dataclass(frozen=True)
class Evaluator:
    planner: Planner
    offline_planner: Planner | None
    """Plans from kept listings as if no source were closed, to find what the store already has."""
    locks: Locks
    attempts: Attempts
    diagnoses: Sequence[Entry]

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

    def resolve(self, plan: Plan, first_age: str | None = None) -> Resolved | Unresolved:
        """Return the job's lock with its final plan, or else why it has none.

        Where the lock holds a framework or a companion that nothing pinned, the job is planned
        again. The first lock chose that release, so `first_age` is the note on age to give.
        """
        if isinstance(plan, Blocked) or (isinstance(plan, NotRunnable) and not plan.lockable):
            return Unresolved(plan, plan.outcome, plan.problem)
        self.attempts.listener.stage(plan.job.label, "locking")
        try:
            project = self.attempts.snapshots.project(plan.job.repro, plan.job.overlay)
            found = self.locks.get(plan, self.attempts.source_builds.before_locking)
        except (UnavailableError, HostError, OSError) as error:
            return Unresolved(plan, outcome_of(error), _problem_of(error))
        lock, age = found.outcome, found.age_note(plan.packages)
        if not isinstance(lock, Lock):
            noted = _with_note(plan, age)
            return Unresolved(noted, Outcome.INSTALL_FAILED, lock.problem, lock.log, found)
        while not set(pins := plan.missing_pins(lock)) <= set(plan.job.environment.requires):
            pinned = replace(plan.job.environment, requires=(*plan.job.environment.requires, *pins))
            again = self.plan(replace(plan.job, environment=pinned))
            if isinstance(again, Blocked) or not _adds_only(pins, plan, again, lock):
                return self.resolve(again, first_age or age)
            plan = replace(again, packages=plan.packages)
        build = BuildSpec(plan.base, lock, project)
        return Resolved(_with_note(plan, first_age or age), build, found)

    def evaluate(
        self,
        plan: Plan,
        *,
        source: Snapshot | None = None,
        round_: int = 0,
        fresh: bool = False,
        charge: Callable[[], None] | None = None,
        stored_only: bool = False,
    ) -> Evaluation:
        """Get a job's result. Each round has its own attempts; `source` replaces the checkout.

        `fresh` attempts are made now, whatever the store has. `charge` is called before each
        attempt that is made, and may raise to prevent it. With `stored_only`, NotStored is raised
        in place of making one.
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
                self.attempts.get(
                    final, build, source, x, fresh=fresh, charge=charge, stored_only=stored_only
                )
                for x in _seeds(final.job, round_)
            ]
        except (UnavailableError, HostError, OSError) as error:
            return evaluation.not_attempted(final, outcome_of(error), _problem_of(error), build)
        return evaluation.of_attempts(final, build, found, self.diagnoses)

    def stored_lock(self, plan: Runnable) -> Lock | None:
        found = self.locks.stored(plan)
        return found.outcome if found and isinstance(found.outcome, Lock) else None

    def is_stored(self, plan: Plan) -> bool:
        """Tell whether `evaluate` would neither resolve nor run anything."""
        if not (isinstance(plan, Runnable) and self.locks.stored(plan)):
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
            self.attempts.listener.finished(plan.job.label, None)


def _adds_only(pins: Sequence[str], old: Described, new: Described, lock: Lock) -> bool:
    """Tell whether a new plan asks for nothing more than versions that the lock already has."""
    before, after = old.packages, new.packages
    if isinstance(new, NotRunnable) and not new.lockable:
        return False
    if not (isinstance(before, LockRequest) and isinstance(after, LockRequest)):
        return False
    added = set(after.requirements) - set(before.requirements)
    is_locked = set(pins) <= {f"{name}=={version}" for name, version in lock.versions.items()}
    rest = replace(after, requirements=before.requirements, exempt=before.exempt)
    return is_locked and added <= set(pins) and rest == before


def _with_note(plan: Runnable | NotRunnable, note: str | None) -> Runnable | NotRunnable:
    return replace(plan, notes=(*plan.notes, note)) if note else plan


def _problem_of(error: RepromatrixError | OSError) -> Problem:
    return error.problem if isinstance(error, RepromatrixError) else Obstacle(str(error))


def _may_lack_source(plan: Blocked | NotRunnable) -> bool:
    return plan.outcome is Outcome.NOT_RUN if isinstance(plan, Blocked) else not plan.lockable


def _seeds(job: Job, round_: int = 0) -> range:
    repeat = job.repro.spec.repeat
    return range(round_ * repeat, (round_ + 1) * repeat)
