"""One thing that a search wants to know: how a program fares in an environment."""

from dataclasses import dataclass
from functools import cached_property

from repromatrix.inputs.snapshot import Snapshot
from repromatrix.runner.plan import Plan


@dataclass(frozen=True)
class Trial:
    label: str
    """What progress and the answer call it."""
    plan: Plan
    """Its job holds the program, the environment, the settings and any edited files."""
    source: Snapshot | None = None
    """The commit to use in place of the repro's checkout."""
    is_strict: bool = False
    """Whether it fails if any of its Python processes dies, whatever its exit code."""
    is_stopped: bool = False
    """Whether we stop it part of the way, so that its outcome says nothing of the program."""

    @cached_property
    def key(self) -> object:
        return self.label, repr(self.plan.job), self.source and self.source.path
