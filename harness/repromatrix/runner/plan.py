"""What planning a job gives: a plan that can run here, one that cannot, or none at all."""

from dataclasses import dataclass, fields
from datetime import timedelta
from typing import TypeAlias

from packaging.version import Version

from repromatrix.backends.protocol import BaseSystem
from repromatrix.cuda.gpus import Gpu
from repromatrix.errors import ImpossibleError, UnavailableError
from repromatrix.problems import Problem
from repromatrix.resolve.environment import exact_version, name_of
from repromatrix.resolve.lock import Lock, LockRequest
from repromatrix.results import Outcome
from repromatrix.study.job import Job

SETTLING_TIME = timedelta(days=7)
"""How long after a release its cell is resolved, so that its dependents have caught up."""


class WithProblem:
    problem: Problem

    @property
    def reason(self) -> str:
        return str(self.problem)


@dataclass(frozen=True)
class Blocked(WithProblem):
    """A job for which no environment can be described."""

    job: Job
    outcome: Outcome
    """`impossible`, `not-run`, or `error` where the index did not answer."""
    problem: Problem


@dataclass(frozen=True, kw_only=True)
class Described:
    """A job whose environment is known, whether or not it can run here."""

    job: Job
    base: BaseSystem
    packages: LockRequest | Lock
    """What to resolve, or what an existing environment already has."""
    notes: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()
    """How the environment differs from what was asked for."""
    unpinned: tuple[str, ...] = ()
    """The frameworks that the job must be planned for again, if its lock turns out to hold one."""
    if_locked: tuple[str, ...] = ()
    """The pins to plan again with, if its lock has another version of one of these packages."""

    def missing_pins(self, lock: Lock) -> list[str]:
        """Return what the lock shows that the job must be planned again with."""
        has = lock.versions
        # One framework at a time, since its stack may change which release the next one gets.
        frameworks = [f"{name}=={has[name]}" for name in self.unpinned if name in has]
        return frameworks[:1] or [
            pin
            for pin in self.if_locked
            if name_of(pin) in has and Version(has[name_of(pin)]) != exact_version(pin)
        ]


@dataclass(frozen=True, kw_only=True)
class Runnable(Described):
    gpus: tuple[Gpu, ...] = ()
    """The GPUs that can run it."""
    closed_source: Problem | None = None
    """Why only the store can answer for it, where it needs a source that is closed."""

    def prevented(self, problem: Problem, *, lockable: bool = True) -> "NotRunnable":
        described = {each.name: getattr(self, each.name) for each in fields(Described)}
        return NotRunnable(**described, problem=problem, lockable=lockable)


@dataclass(frozen=True, kw_only=True)
class NotRunnable(Described, WithProblem):
    """A job that this host cannot run, though it can write its Dockerfile."""

    problem: Problem
    lockable: bool = True
    outcome: Outcome = Outcome.NOT_RUN


Plan: TypeAlias = Runnable | NotRunnable | Blocked


def outcome_of(error: Exception) -> Outcome:
    """Return the outcome of a job that an error kept from being planned, locked or attempted."""
    if isinstance(error, ImpossibleError):
        return Outcome.IMPOSSIBLE
    return Outcome.NOT_RUN if isinstance(error, UnavailableError) else Outcome.ERROR
