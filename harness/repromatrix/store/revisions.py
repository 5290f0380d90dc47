"""Changes to the probe or the supervisor, each of which voids only the attempts it could affect."""

from collections.abc import Callable
from dataclasses import dataclass

from repromatrix.observation import Observation
from repromatrix.store.entries import StoredAttempt
from repromatrix.study.job import Program


@dataclass(frozen=True)
class Revision:
    change: str
    could_affect: Callable[[Program, Observation], bool]
    """Tells whether an attempt from before the change might be judged differently after it."""


# Append only, since stored attempts count these.
REVISIONS: list[Revision] = []


def is_outdated(entry: StoredAttempt, program: Program) -> bool:
    seen = entry.observation
    later = REVISIONS[entry.revision :]
    return seen is not None and any(revision.could_affect(program, seen) for revision in later)
