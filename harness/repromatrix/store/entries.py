"""What the store holds, and which of its attempts a change to the probe has outdated."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from repromatrix.observation import Observation
from repromatrix.resolve.lock import CacheInputs, Lock
from repromatrix.results import Hardware, Record, SearchSummary
from repromatrix.study.job import Program


class InstallFailure(Record):
    reason: str
    log: str
    build_tools: dict[str, dict[str, str]] = Field(default_factory=dict)
    """The tools of the build that ended a resolution, if one did."""


class StoredLock(Record):
    lock: Lock | None = None
    failure: InstallFailure | None = None
    resolved: datetime | None = None
    grounds: CacheInputs | None = None
    """Null in the entries of the first release, which did not record them."""


class StoredAttempt(Record):
    finished: datetime
    hardware: Hardware
    observation: Observation | None = None
    failure: InstallFailure | None = None
    dependencies: dict[str, str] = Field(default_factory=dict)
    """The state of each file that the attempt read or looked for."""
    revision: int = 0
    """How many of `REVISIONS` the probe had when it watched this attempt."""
    only_for: str | None = None
    """The one invocation that may reuse it, where `dependencies` may not be all."""


class StoredSearch(Record):
    repro_key: str
    """A digest of the repro as it was, since an edit voids the answer."""
    summary: SearchSummary


class Timing(Record):
    seconds: float


@dataclass(frozen=True)
class Revision:
    """A change to the probe or the supervisor that could change some verdicts."""

    change: str
    could_affect: Callable[[Program, Observation, bool], bool]
    """Tells whether an earlier attempt, which passed or did not, might be judged differently."""


# Append only, since stored attempts count these.
REVISIONS: list[Revision] = [
    Revision(
        "A GPU that fails to start is no CPU fallback, and LD_LIBRARY_PATH's driver is passed on.",
        lambda program, seen, _: program.wants_gpu and seen.device != "gpu",
    ),
    Revision(
        "torch says whether it used the GPU, where a CUDA context once decided.",
        lambda program, seen, _: program.wants_gpu and not seen.framework,
    ),
    Revision(
        "The kernel shows what native code looked for, and whether the network was involved.",
        lambda program, seen, passed: not passed,
    ),
    Revision(
        "A source line that a traceback quotes is no match for `pass_after`.",
        lambda program, seen, _: isinstance(program.pass_after, str) and "Traceback" in seen.log,
    ),
]


def is_outdated(entry: StoredAttempt, program: Program, *, passed: bool) -> bool:
    seen = entry.observation
    later = REVISIONS[entry.revision :]
    return seen is not None and any(each.could_affect(program, seen, passed) for each in later)
