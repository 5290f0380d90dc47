"""The three states in which planning leaves a job."""

from dataclasses import dataclass
from typing import TypeAlias

from repromatrix.backends.protocol import BaseSystem
from repromatrix.cuda.gpus import Gpu
from repromatrix.resolve.lock import Lock, LockRequest
from repromatrix.results import Outcome
from repromatrix.study.job import Job


@dataclass(frozen=True)
class Blocked:
    """A job for which no environment can be described."""

    job: Job
    outcome: Outcome
    """`impossible`, `not-run`, or `error` where the index did not answer."""
    reason: str


@dataclass(frozen=True, kw_only=True)
class Described:
    """A job whose environment is known, whether or not it can run here."""

    job: Job
    base: BaseSystem
    packages: LockRequest | Lock
    """What to resolve, or what an existing environment already has."""
    notes: tuple[str, ...] = ()
    unpinned: tuple[str, ...] = ()
    """The frameworks that the job must be planned for again, if its lock turns out to hold one."""


@dataclass(frozen=True, kw_only=True)
class Runnable(Described):
    gpus: tuple[Gpu, ...] = ()
    """The GPUs that can run it."""
    closed_source: str | None = None
    """Why only the store can answer for it, where it needs a source that is closed."""

    def prevented(self, reason: str, *, lockable: bool = True) -> "NotRunnable":
        return NotRunnable(
            job=self.job,
            base=self.base,
            packages=self.packages,
            notes=self.notes,
            unpinned=self.unpinned,
            reason=reason,
            lockable=lockable,
        )


@dataclass(frozen=True, kw_only=True)
class NotRunnable(Described):
    """A job that this host cannot run, though it can write its Dockerfile."""

    reason: str
    lockable: bool = True
    outcome: Outcome = Outcome.NOT_RUN


Plan: TypeAlias = Runnable | NotRunnable | Blocked
