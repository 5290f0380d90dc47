"""Plan, lock, attempt and judge one job. Whatever goes wrong becomes that job's result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from repromatrix.backends.protocol import BuildSpec
from repromatrix.diagnosis.catalogue import Entry
from repromatrix.errors import HostError, RepromatrixError, UnavailableError
from repromatrix.inputs.snapshot import Snapshot, Snapshots
from repromatrix.listener import Listener
from repromatrix.resolve.lock import Lock
from repromatrix.results import Outcome
from repromatrix.runner import evaluation
from repromatrix.runner.attempts import Attempts
from repromatrix.runner.evaluation import Evaluation, Resolution, Resolved, Unresolved
from repromatrix.runner.locks import Locks
from repromatrix.runner.plan import Blocked, NotRunnable, Plan, Planner, Runnable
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
            offline = replace(offline, closed_source=plan.reason)
            return offline if self.is_stored(offline) else plan
        return offline if offline.outcome is Outcome.IMPOSSIBLE else plan

    def resolve(self, plan: Plan) -> Resolution:
        """Return the job's lock with its final plan, or else why it has none."""
        if isinstance(plan, Blocked) or (isinstance(plan, NotRunnable) and not plan.lockable):
            return Unresolved(plan, plan.outcome, plan.reason)
        job = plan.job
        self.listener.stage(job.label, "locking")
        try:
            project = self.snapshots.project(job.repro)
            closed_source = plan.closed_source if isinstance(plan, Runnable) else None
            found = self.locks.get(plan.packages, project, closed_source)
        except UnavailableError as error:
            return Unresolved(plan, Outcome.NOT_RUN, str(error))
        except (HostError, OSError) as error:
            return Unresolved(plan, Outcome.ERROR, str(error))
        if note := found.age_note(plan.packages):
            plan = replace(plan, notes=(*plan.notes, note))
        if not isinstance(lock := found.outcome, Lock):
            return Unresolved(plan, Outcome.INSTALL_FAILED, lock.reason, lock.log, found)
        # A framework that nothing pinned gets its companions once its version is known.
        requires = job.environment.requires
        pins = [f"{name}=={lock.versions[name]}" for name in plan.unpinned if name in lock.versions]
        if not set(pins) <= set(requires):
            pinned = replace(job.environment, requires=(*requires, *pins))
            again = self.resolve(self.plan(replace(job, environment=pinned)))
            if note and isinstance(again, Resolved):
                # The first lock chose the framework's release, so its age is the one to give.
                second = again.found.age_note(again.plan.packages)
                notes = (*(each for each in again.plan.notes if each != second), note)
                return replace(again, plan=replace(again.plan, notes=notes))
            return again
        return Resolved(plan, BuildSpec(plan.base, lock, project), found)

    def evaluate(
        self, plan: Plan, *, source: Snapshot | None = None, round_: int = 0
    ) -> Evaluation:
        """Get a job's result. Each round has its own attempts; `source` replaces the checkout."""
        if not isinstance(plan, Runnable):
            return evaluation.not_attempted(plan, plan.outcome, plan.reason)
        resolved = self.resolve(plan)
        if isinstance(resolved, Unresolved):
            return evaluation.of_unresolved(resolved, self.diagnoses)
        final, build = resolved.plan, resolved.build
        if not isinstance(final, Runnable):
            return evaluation.not_attempted(final, final.outcome, final.reason)
        if final.job.repro.spec.resolve_only:
            return evaluation.of_resolving_alone(resolved)
        try:
            found = [self.attempts.get(final, build, source, x) for x in _seeds(final.job, round_)]
        except UnavailableError as error:
            return evaluation.not_attempted(final, Outcome.NOT_RUN, str(error), build)
        except (HostError, OSError) as error:
            return evaluation.not_attempted(final, Outcome.ERROR, str(error), build)
        backend = self.attempts.backend.name
        return evaluation.of_attempts(final, build, found, backend, self.diagnoses)

    def stored_lock(self, plan: Runnable) -> Lock | None:
        found = self.locks.stored(plan.packages, self.snapshots.project(plan.job.repro))
        return found.outcome if found and isinstance(found.outcome, Lock) else None

    def is_stored(self, plan: Plan) -> bool:
        """Tell whether `evaluate` would neither resolve nor run anything."""
        if not isinstance(plan, Runnable):
            return False
        if not self.locks.stored(plan.packages, self.snapshots.project(plan.job.repro)):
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


def _may_lack_source(plan: Blocked | NotRunnable) -> bool:
    return plan.outcome is Outcome.NOT_RUN if isinstance(plan, Blocked) else not plan.lockable


def _seeds(job: Job, round_: int = 0) -> range:
    repeat = job.repro.spec.repeat
    return range(round_ * repeat, (round_ + 1) * repeat)
