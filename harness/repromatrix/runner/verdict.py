"""Judge what was observed. This is pure, so a new `expect` or `bounds` needs no new attempt."""

import math
import re
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from repromatrix.diagnosis.signature import headline
from repromatrix.observation import Metric, Observation, Raised
from repromatrix.problems import Problem
from repromatrix.quantities import format_seconds
from repromatrix.results import Failure, Outcome
from repromatrix.study.schema import Bound, Expect, ReproSpec
from repromatrix.text import counted, strip_terminal_codes

_FULL_DISK = "the disk filled up during the attempt; free some and rerun"
_LIMIT = "the attempt met the host's limit on {}; raise it, or lower -j, and rerun"
_HOST_ERRORS = ("OSError", "RuntimeError", "ImportError")
_HOST_TROUBLE = {
    re.compile(r"No space left on device|Disk quota exceeded"): _FULL_DISK,
    re.compile(r"Too many open files"): _LIMIT.format("open files"),
    re.compile(r"Cannot allocate memory|failed to map segment"): _LIMIT.format("memory"),
    re.compile(r"\[Errno 27\]|File size limit exceeded"): _LIMIT.format("the size of files"),
    re.compile(
        r"\[Errno 11\] Resource temporarily|can't start new thread|Cannot fork|fork: retry"
        r"|pthread_create[^\n]*fail"
    ): _LIMIT.format("processes"),
}

# CUDA's own words, whichever framework passes them on.
_GPU_TROUBLE = {
    re.compile(r"CUDA_ERROR_DEVICE_UNAVAILABLE|busy or unavailable"): (
        "the GPU is busy with another process; wait for it, or choose another with --gpus"
    ),
    re.compile(r"CUDA_ERROR_OUT_OF_MEMORY|CUDA error: out of memory"): (
        "the GPU's memory was full before the program began; free it, or choose another with --gpus"
    ),
    re.compile(r"CUDA_ERROR_SYSTEM_(NOT_READY|DRIVER_MISMATCH)|Error 80[23]:|ECC_UNCORRECTABLE"): (
        "the GPU's driver is not in working order; check nvidia-smi, and reboot after an update"
    ),
}


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reason: str = ""
    failure: Failure | None = None
    problem: Problem | None = None

    @classmethod
    def of(cls, outcome: Outcome, problem: Problem) -> "Verdict":
        return cls(outcome, str(problem), problem=problem)


def judge(seen: Observation, spec: ReproSpec, *, wants_gpu: bool) -> Verdict:
    verdict = _judge_program(seen, spec)
    if not wants_gpu or seen.device == "gpu" or verdict.outcome is Outcome.ERROR:
        return verdict
    if not seen.gpu_visible:
        ran = "it ran on the CPU" if seen.device else "it proves nothing"
        reason = f"no GPU was visible to this CUDA cell, so {ran}; see `repromatrix doctor`"
        return Verdict(Outcome.ERROR, reason)
    failure = verdict.failure
    for pattern, reason in _GPU_TROUBLE.items():
        # The log has it too where a framework gave up on the GPU, and went on without it.
        found = pattern.search(seen.log) or (failure and pattern.search(failure.message))
        if found and verdict.outcome is not Outcome.REPRODUCED:
            return Verdict(Outcome.ERROR, f"{reason} ({found[0].rstrip(':')})")
    if seen.device is None and verdict.outcome is not Outcome.PASS:
        return verdict  # it failed before it came to any device
    what = f"{seen.framework} fell back to the CPU" if seen.device else "nothing ran on the GPU"
    fallback = Raised(types=("CpuFallback",), message=f"{what}, though a GPU was visible")
    return _against(spec.expect, [fallback], seen.log)


def judge_conflict(problem: Problem, spec: ReproSpec) -> Verdict:
    """Judge a resolve-only repro's conflict, which may be the very failure that it is known for."""
    conflict = Raised(types=("ResolutionConflict",), message=str(problem))
    verdict = _against(spec.expect, [conflict], "")
    if verdict.outcome is Outcome.REPRODUCED:
        return replace(verdict, problem=problem)
    return Verdict.of(Outcome.INSTALL_FAILED, problem)


def judge_hidden(seen: Observation) -> Verdict | None:
    """Return the failure of a Python process that the program went on from, if there was one."""
    return _against(None, seen.hidden, seen.log) if seen.hidden else None


def combine(verdicts: Sequence[Verdict]) -> Verdict:
    """Return one verdict on the repeats of a job."""
    if broken := [each for each in verdicts if each.outcome is Outcome.ERROR]:
        return broken[0]
    if len({each.outcome for each in verdicts}) == 1:
        return verdicts[0]
    failed = [each for each in verdicts if each.outcome is not Outcome.PASS]
    count = f"{len(failed)} of {len(verdicts)} attempts failed"
    ways = ", in different ways" if len({each.outcome for each in failed}) > 1 else ""
    return replace(failed[0], outcome=Outcome.FLAKY, reason=f"{count}{ways}: {failed[0].reason}")


def _judge_program(seen: Observation, spec: ReproSpec) -> Verdict:
    failures = _failures(seen, spec)
    if failures:
        verdict = _against(spec.expect, failures, seen.log, seen.temporary)
        # A leak of files or threads can be the very failure that a repro is known for.
        trouble = _host_trouble(seen, failures, is_expected=verdict.outcome is Outcome.REPRODUCED)
        return Verdict(Outcome.ERROR, trouble) if trouble else verdict
    if seen.how == "timeout":
        limit = format_seconds(spec.time_limit)
        return Verdict(
            Outcome.TIMEOUT, f"still running after {limit}; raise `timeout` if it is slow"
        )
    if seen.how == "survived" and isinstance(spec.pass_after, float):
        return Verdict(Outcome.PASS, f"survived {format_seconds(spec.pass_after)}")
    if seen.how == "survived":
        return Verdict(Outcome.PASS, f"survived until it printed {spec.pass_after!r}")
    return Verdict(Outcome.PASS)


def _host_trouble(
    seen: Observation, failures: Sequence[Raised], *, is_expected: bool
) -> str | None:
    """Say how the host made an attempt fail, if it seems to have."""
    said = [
        each.message
        for each in failures
        if not seen.exceptions or each.type in _HOST_ERRORS or "builtins.OSError" in each.types
    ]
    # Another program's complaint is only in the log.
    if not seen.exceptions or any(each.type == "CalledProcessError" for each in failures):
        said += seen.log[-2000:].splitlines()[-30:]
    for pattern, reason in _HOST_TROUBLE.items():
        if any(map(pattern.search, said)) and (reason is _FULL_DISK or not is_expected):
            return reason
    return _FULL_DISK if seen.disk_was_full else None


def _failures(seen: Observation, spec: ReproSpec) -> list[Raised]:
    """Return everything that `expect` may match, with the one to show first."""
    raised = [chain[0] for chain in seen.exceptions]
    raised += [cause for chain in seen.exceptions for cause in chain[1:]]
    out_of_bounds = _out_of_bounds(seen.metrics, spec.bounds)
    if seen.how == "memory":
        return [Raised(types=("OutOfMemory",), message="it went over the memory limit")]
    if seen.how == "not-found":
        return [Raised(types=("CommandNotFound",), message=seen.log.strip())]
    if seen.how == "exited" and seen.status:
        if name := signal_name(seen.status):
            return [_crash(name)]
        if raised or seen.tests != {} or seen.running_tests:
            return [*(raised or [_exit_status(seen)]), *out_of_bounds]
    if seen.how != "exited" and raised:
        return raised  # it crashed, and then hung on its way out
    if seen.child_signal:
        return [_crash(signal.Signals(seen.child_signal).name)]
    if seen.how == "timeout" or out_of_bounds:
        return out_of_bounds
    # A test runner need not pass its failures on as an exit code, as in a notebook.
    if failed := [name for name, outcome in (seen.tests or {}).items() if outcome == "failed"]:
        return raised or [Raised(types=("TestFailed",), message=failed[0], test=failed[0])]
    if seen.how == "exited" and seen.tests is not None and set(seen.tests.values()) <= {"skipped"}:
        return [Raised(types=("NoTestsRan",), message="no test ran, so nothing was shown to work")]
    if seen.how == "exited" and seen.unfinished_tests:
        message = f"it ended with {counted(len(seen.unfinished_tests), 'test')} still to run"
        return [Raised(types=("TestsUnfinished",), message=message)]
    return _unmeasured(seen, spec.bounds)


def _unmeasured(seen: Observation, bounds: Mapping[str, Bound]) -> list[Raised]:
    """Return a failure for each bounded metric that was not read, and so proves nothing."""
    problems = []
    for name in bounds:
        if (text := seen.unreadable_metrics.get(name)) is not None:
            message = f"{name} is not one number: {text!r}. Print it as float(value)"
            problems.append(Raised(types=("UnreadableMetric",), message=message))
        elif name not in seen.metrics:
            message = f"it never printed `metric: {name}=NUMBER`"
            problems.append(Raised(types=("MissingMetric",), message=message))
    return problems


def _crash(name: str) -> Raised:
    return Raised(types=(name,), message=signal.strsignal(signal.Signals[name]) or "")


def signal_name(status: int) -> str | None:
    # A shell reports a child's crash as 128 plus the signal.
    crashes = (signal.SIGSEGV, signal.SIGABRT, signal.SIGILL, signal.SIGBUS, signal.SIGFPE)
    number = status - 128 if status - 128 in crashes else -status
    return next((each.name for each in signal.Signals if each == number), None)


def _exit_status(seen: Observation) -> Raised:
    last = "".join(strip_terminal_codes(seen.log).strip().splitlines()[-1:])[-500:]
    status = f"exit code {seen.status}"
    return Raised(types=("ExitStatus",), message=f"{status}: {last}" if last else status)


def _out_of_bounds(metrics: Mapping[str, Metric], bounds: Mapping[str, Bound]) -> list[Raised]:
    problems = []
    for name in (name for name in bounds if name in metrics):
        bound, low, high = bounds[name], float(metrics[name].low), float(metrics[name].high)
        if not math.isfinite(low) or not math.isfinite(high):
            problems.append(f"{name} is not finite: {high if math.isfinite(low) else low}")
        elif bound.min is not None and low < bound.min:
            problems.append(f"{name} is below {bound.min:g}: {low:g}")
        elif bound.max is not None and high > bound.max:
            problems.append(f"{name} is above {bound.max:g}: {high:g}")
    return [Raised(types=("OutOfBounds",), message=problem) for problem in problems]


def _against(
    expect: Expect | None, failures: Sequence[Raised], log: str, temporary: tuple[str, ...] = ()
) -> Verdict:
    known = next((each for each in failures if expect and _matches(expect, each, log)), None)
    shown = known or failures[0]
    place = f" (in {shown.frame})" if (shown.frame or "").startswith("cell ") else ""
    return Verdict(
        Outcome.REPRODUCED if known else Outcome.FAIL,
        ": ".join(filter(None, (shown.type, headline(shown.message)[:300]))) + place,
        Failure(
            type=shown.type,
            message=shown.message,
            frame=shown.frame,
            test=shown.test,
            temporary=temporary,
        ),
    )


def _matches(expect: Expect, failure: Raised, log: str) -> bool:
    if expect.signal:
        # A signal has no message of its own; what a native library said last is in the log.
        return failure.type == expect.signal and _holds(log, expect.message)
    return _is_a(failure, expect.type) and _holds(failure.message, expect.message)


def _is_a(failure: Raised, wanted: str | None) -> bool:
    """Match as `except` does, but by name alone, since libraries move classes between modules."""
    names = (each.rpartition(".")[2] for each in failure.types)
    return wanted is None or wanted.rpartition(".")[2] in names


def _holds(text: str, part: str | None) -> bool:
    return " ".join((part or "").split()) in " ".join(text.split())
