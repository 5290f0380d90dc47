"""Tell which stored attempts a later change to the probe or the supervisor has outdated."""

import re
from collections.abc import Callable

from repromatrix.diagnosis.missing_names import NEVER_STARTED
from repromatrix.guest.executable_stack import REFUSAL
from repromatrix.guest.output import EXACT_INTEGERS
from repromatrix.observation import Observation
from repromatrix.store.entries import StoredAttempt
from repromatrix.study.job import Job, Program

_FAILED_TESTS = re.compile(r"\b\d+ (?:failed|errors?)\b|FAILED \(")

# For each change that could alter a verdict, a test of whether an earlier attempt, which passed or
# did not, might now be judged differently. Append only, since stored attempts count these.
REVISIONS: list[Callable[[Program, Observation, bool], bool]] = [
    # A GPU that fails to start is no CPU fallback, and LD_LIBRARY_PATH's driver is passed on.
    lambda program, seen, _: program.wants_gpu and seen.device != "gpu",
    # torch says whether it used the GPU, where a CUDA context once decided.
    lambda program, seen, _: program.wants_gpu and not seen.framework,
    # The kernel shows what native code looked for, and whether the network was involved.
    lambda program, seen, passed: not passed,
    # A source line that a traceback quotes is no match for `pass_after`.
    lambda program, seen, _: isinstance(program.pass_after, str) and "Traceback" in seen.log,
    # No earlier value stands in for a metric's last, and a large integer is not rounded.
    lambda program, seen, _: any(
        name in seen.unreadable_metrics or abs(float(metric.last or 0)) >= EXACT_INTEGERS
        for name, metric in seen.metrics.items()
    ),
    # A Python that found no module or file to run is a process that died.
    lambda program, seen, passed: passed and bool(NEVER_STARTED.search(seen.log)),
    # Errors of collection count, and a test's failure outlives `os._exit`.
    lambda program, seen, passed: passed and bool(_FAILED_TESTS.search(seen.log)),
    # The working copy has what the project's build generated.
    lambda program, seen, passed: not passed,
    # A new glibc is told to load the libraries that need an executable stack.
    lambda program, seen, _: REFUSAL in seen.model_dump_json(),
    # The probe calls no mock of the program's, and reads exceptions that it once could not.
    lambda program, seen, passed: (
        not passed and bool(re.search("[Mm]ock|<unprintable>|in own_frame", repr(seen)))
    ),
]


def is_outdated(entry: StoredAttempt, job: Job, *, passed: bool) -> bool:
    # Earlier releases stored a name that is not UTF-8 with this in it, and so watched another file.
    if any("\ufffd" in name for name in entry.dependencies):
        return True
    seen, later = entry.observation, REVISIONS[entry.revision :]
    return seen is not None and any(affects(job.program(), seen, passed) for affects in later)
