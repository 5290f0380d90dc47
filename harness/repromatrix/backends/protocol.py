"""What every backend offers."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from repromatrix.cuda.gpus import Gpu
from repromatrix.inputs.snapshot import Snapshot
from repromatrix.resolve.lock import Lock
from repromatrix.runner.attempt import Attempt
from repromatrix.runner.job import Job


class EnvironmentChanged(Exception):
    """Some attempt wrote to shared installed files while this one ran."""


class AttemptLost(Exception):
    """A cluster cancelled, pre-empted or lost the attempt."""


@dataclass(frozen=True)
class Recipe:
    """All that an environment is made from."""

    job: Job
    lock: Lock
    project: Snapshot | None = None


@dataclass(frozen=True)
class Identity:
    key: str
    """Differs for any two environments that could give different results."""
    base_digest: str | None = None


class Environment(Protocol):
    @property
    def name(self) -> str:
        """Its folder or its image."""

    def run(self, attempt: Attempt, gpus: Sequence[Gpu]) -> None:
        """Leave the supervisor's records in the attempt's folder."""

    def shell(self, attempt: Attempt, gpus: Sequence[Gpu], command: Sequence[str]) -> int: ...


class Backend(Protocol):
    name: str

    def identify(self, recipe: Recipe) -> Identity:
        """Without building it."""

    def environment(
        self, recipe: Recipe, log: Callable[[str], object], *, private: bool = False
    ) -> AbstractContextManager[Environment]:
        """A `private` one shares no file with any other, and is used once."""
