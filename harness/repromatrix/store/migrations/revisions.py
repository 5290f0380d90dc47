"""Tell which stored attempts a later change to the probe or the supervisor has outdated."""

from collections.abc import Callable
from dataclasses import dataclass

from repromatrix.guest.output import EXACT_INTEGERS
from repromatrix.observation import Observation
from repromatrix.store.entries import StoredAttempt
from repromatrix.study.job import Program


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
    Revision(
        "No earlier value stands in for a metric's last, and a large integer is not rounded.",
        lambda program, seen, _: any(
            name in seen.unreadable_metrics or abs(float(metric.last or 0)) >= EXACT_INTEGERS
            for name, metric in seen.metrics.items()
        ),
    ),
]


def is_outdated(entry: StoredAttempt, program: Program, *, passed: bool) -> bool:
    seen = entry.observation
    later = REVISIONS[entry.revision :]
    return seen is not None and any(each.could_affect(program, seen, passed) for each in later)
