"""What resolving and evaluating a job return, and how a `Result` is made from what was found."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from packaging.version import Version

from repromatrix.backends.protocol import BuildSpec
from repromatrix.cuda.runtime import loaded_libraries
from repromatrix.diagnosis.catalogue import Entry, diagnose
from repromatrix.diagnosis.signature import failure_of
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.guest import executable_stack
from repromatrix.observation import Observation
from repromatrix.problems import Problem
from repromatrix.resolve.lock import PROJECT, Lock, LockRequest
from repromatrix.results import FailedTests, Outcome, Result, Sample, text_key
from repromatrix.runner.attempts import FoundAttempt
from repromatrix.runner.journal import joined
from repromatrix.runner.locks import FoundLock
from repromatrix.runner.observe import excerpt
from repromatrix.runner.plan import Described, NotRunnable, Plan, Runnable, WithProblem
from repromatrix.runner.verdict import Verdict, combine, judge_conflict, judge_hidden, signal_name
from repromatrix.study.axes import PYTHON, as_version
from repromatrix.study.job import Program
from repromatrix.system.machine import this_host
from repromatrix.text import listed


@dataclass(frozen=True)
class Resolved:
    plan: Runnable | NotRunnable
    build: BuildSpec
    found: FoundLock


@dataclass(frozen=True)
class Unresolved(WithProblem):
    plan: Plan
    outcome: Outcome
    problem: Problem
    log: str = ""
    found: FoundLock | None = None
    """When the packages were found to conflict, if they do."""


@dataclass(frozen=True)
class Evaluation:
    plan: Plan
    result: Result
    samples: tuple[Sample, ...]
    """One for each attempt; for a job with no attempt, one that says why."""
    build: BuildSpec | None = None
    texts: Mapping[str, str] = field(default_factory=dict)
    """The texts that `result.files` names, by key."""
    full_log: Path | None = None
    dependencies: Sequence[str] = ()
    """What the attempts depended on."""
    observed: tuple[Observation, ...] = ()
    files: Mapping[str, Path] = field(default_factory=dict)
    """The store's copies of the job's `outputs`, from the attempt that the result shows."""

    @property
    def log(self) -> str:
        return self.texts.get(self.result.files.get("log", ""), "")

    def with_result(self, **fields: Any) -> "Evaluation":
        """Return this with some of the result's fields replaced."""
        return replace(self, result=self.result.model_copy(update=fields))

    def with_text(self, name: str, text: str) -> "Evaluation":
        if not text:
            return self
        key = text_key(text)
        named = self.with_result(files=self.result.files | {name: key})
        return replace(named, texts={**self.texts, key: text})


def not_attempted(
    plan: Plan, outcome: Outcome, problem: Problem, build: BuildSpec | None = None, log: str = ""
) -> Evaluation:
    return _evaluation(plan, Verdict.of(outcome, problem), build, log)


def of_unresolved(unresolved: Unresolved, diagnoses: Sequence[Entry]) -> Evaluation:
    plan, found, spec = unresolved.plan, unresolved.found, unresolved.plan.job.repro.spec
    verdict, log = Verdict.of(unresolved.outcome, unresolved.problem), excerpt(unresolved.log)
    if found is None:
        return _evaluation(plan, verdict, None)
    if spec.resolve_only:
        verdict = judge_conflict(unresolved.problem, spec)
    request = plan.packages if isinstance(plan, Described) else None
    return _resolved_at(_evaluation(plan, verdict, None, log), found).with_result(
        as_of=(request.as_of if isinstance(request, LockRequest) else None) or found.resolved,
        diagnosis=diagnose(verdict.failure, log, diagnoses),
        build_tools={} if isinstance(found.outcome, Lock) else found.outcome.build_tools,
    )


def of_resolving_alone(resolved: Resolved) -> Evaluation:
    verdict = Verdict(Outcome.PASS, "it resolves; nothing was installed or run")
    return _resolved_at(_evaluation(resolved.plan, verdict, resolved.build), resolved.found)


def of_attempts(
    plan: Runnable, build: BuildSpec, attempts: Sequence[FoundAttempt], diagnoses: Sequence[Entry]
) -> Evaluation:
    identity, on_gpu = attempts[0].identity, plan.job.cell.wants_gpu

    def evaluation_of(verdict: Verdict, log: str) -> Evaluation:
        is_finding = verdict.outcome not in (Outcome.PASS, Outcome.ERROR)
        version_of = _version_finder(build.lock.versions, build.lock.python)
        return _evaluation(plan, verdict, build, log).with_result(
            cached=all(each.cached for each in attempts),
            finished=attempts[-1].entry.finished,
            backend=identity.backend,
            base_image=build.base.image if identity.base_digest else None,
            base_digest=identity.base_digest,
            diagnosis=diagnose(verdict.failure, log, diagnoses, version_of) if is_finding else [],
        )

    for each in attempts:
        if each.entry.failure:
            return evaluation_of(each.verdict, each.entry.failure.log)
    observed = [each.entry.observation for each in attempts if each.entry.observation]
    verdicts = [each.verdict for each in attempts]
    failed = [n for n, each in enumerate(verdicts) if each.outcome is not Outcome.PASS]
    shown = failed[0] if failed else 0
    seen, verdict = observed[shown], combine(verdicts)
    control = plan.job.repro.spec.gpu_only and not on_gpu and not failed
    if control:
        verdict = Verdict(Outcome.PASS, "a CPU control: the known failure needs a GPU")
    samples = tuple(map(_sample, verdicts, observed))
    done = evaluation_of(verdict, seen.log)
    departures = list(_departures(plan.job.program(), observed))
    done = done.with_result(
        departures=[*plan.departures, *departures],
        notes=[*departures, *done.result.notes, *_notes(seen)],
        device=seen.device if on_gpu else "cpu",
        control=control,
        python=seen.python,
        seconds=round(sum(each.seconds for each in observed), 2),
        peak_memory=max(filter(None, (each.peak_memory for each in observed)), default=None),
        attempts=len(attempts),
        failed_attempts=len(failed),
        hardware=attempts[shown].entry.hardware,
        loaded_libraries=loaded_libraries(seen.libraries, build.lock.versions),
        **_tests(observed, shown),
        metrics=samples[shown].metrics,
        ranges=_ranges(samples),
        build_tools={
            k: x for k, x in build.lock.build_tools.items() if k not in seen.built_undated
        },
        built_undated=list(seen.built_undated),
    )
    return replace(
        done,
        dependencies=[name for each in attempts for name in each.entry.dependencies],
        samples=samples,
        full_log=attempts[shown].log,
        observed=tuple(observed),
        files=attempts[shown].outputs,
    )


def strictly(done: Evaluation) -> Evaluation:
    """Fail a program with the first exception that any of its Python processes died of."""
    seen = next((each for each in done.observed if each.hidden), None)
    verdict = seen and judge_hidden(seen)
    if not (seen and verdict and done.result.outcome in (Outcome.PASS, Outcome.FAIL)):
        return done
    version_of = _version_finder(done.result.packages, seen.python)
    return done.with_text("log", seen.log).with_result(
        outcome=verdict.outcome,
        reason=verdict.reason,
        error=verdict.failure,
        diagnosis=diagnose(verdict.failure, seen.log, (), version_of),
    )


def may_hide_something(done: Evaluation) -> bool:
    """Tell whether a stored pass shows a traceback or a skip that was not recorded with it."""
    return done.result.outcome is Outcome.PASS and any(
        seen.hidden is None
        and ("Traceback" in seen.log or "skipped" in (seen.tests or {}).values())
        for seen in done.observed
    )


def _evaluation(plan: Plan, verdict: Verdict, build: BuildSpec | None, log: str = "") -> Evaluation:
    """Return all that holds whether or not anything ran."""
    job, lock = plan.job, build.lock if build else None
    described = plan if isinstance(plan, Described) else None
    departures = list(described.departures) if described else []
    # An existing environment's lock is only a list of what it has.
    real_lock = lock if described and isinstance(described.packages, LockRequest) else None
    result = Result(
        repro=job.repro.name,
        cell=dict(job.cell),
        outcome=verdict.outcome,
        latest=sorted(job.latest),
        lowest=sorted(job.lowest),
        reason=verdict.reason,
        problem=verdict.problem,
        error=verdict.failure,
        notes=[*departures, *(described.notes if described else ()), *(lock.notes if lock else ())],
        departures=departures,
        cuda_libraries=described.base.cuda_libraries if described else None,
        as_of=(real_lock.dates.as_of or real_lock.resolved) if real_lock else None,
        packages=lock.versions if lock else {},
        moved=sorted(lock.dates.later.keys() & lock.versions.keys()) if lock else [],
        yanked=list(lock.yanked) if lock else [],
        conda_packages={each.name: each.version for each in lock.conda} if lock else {},
        build_tools=lock.build_tools if lock else {},
    )
    sample = Sample(outcome=result.outcome, error=failure_of(result))
    done = Evaluation(plan, result, (sample,), build).with_text("log", log)
    return done.with_text("lock", real_lock.requirements()) if real_lock else done


def _resolved_at(done: Evaluation, found: FoundLock) -> Evaluation:
    return done.with_result(cached=found.cached, finished=found.resolved, hardware=this_host())


def _version_finder(packages: dict[str, str], python: str) -> Callable[[str], Version | None]:
    return lambda name: as_version(python if name == PYTHON else packages.get(name, ""))


def _sample(verdict: Verdict, seen: Observation) -> Sample:
    metrics = {name: metric.last for name, metric in seen.metrics.items() if metric.last}
    return Sample(
        outcome=verdict.outcome,
        error=verdict.failure,
        seconds=seen.seconds,
        peak_memory=seen.peak_memory,
        metrics=metrics,
        tests=seen.tests or {},
        unreadable={k: text for k, text in seen.unreadable_metrics.items() if k not in metrics},
        series={name: lines.split("\n") for name, lines in seen.series.items()},
    )


def _tests(observed: Sequence[Observation], shown: int) -> dict[str, object]:
    """Return a result's fields about tests: the shown attempt's outcomes, and every failure."""
    observed = list(map(_with_fatal_test, observed))
    seen = observed[shown]
    outcomes = [pair for each in observed for pair in (each.tests or {}).items()]
    failed = {test for test, outcome in outcomes if outcome == "failed"}
    flaky = (test for test, outcome in outcomes if outcome == "passed" and test in failed)
    return {
        "tests": seen.tests or {},
        "skips": seen.skips,
        "test_failures": joined(x for each in (seen, *observed) for x in each.test_failures),
        "xpassed_tests": list(seen.xpassed_tests),
        "flaky_tests": list(dict.fromkeys(flaky)),
        "unfinished_tests": list(seen.unfinished_tests),
    }


def _with_fatal_test(seen: Observation) -> Observation:
    """Fail the test in which the program died, unless several were under way."""
    if not (seen.how == "exited" and seen.status and len(seen.running_tests) == 1):
        return seen
    (test,) = seen.running_tests
    kind = signal_name(seen.status) or "ExitStatus"
    fatal = FailedTests(type=kind, message="the process ended during this test", tests=[test])
    fields = {
        "tests": {**(seen.tests or {}), test: "failed"},
        "test_failures": (*seen.test_failures, fatal),
        "unfinished_tests": tuple(x for x in seen.unfinished_tests if x != test),
    }
    return seen.model_copy(update=fields)


def _departures(program: Program, observed: Sequence[Observation]) -> Iterator[str]:
    """Say which variables would have changed a framework, and what else a run by hand lacks."""
    prefixes = tuple(prefix for each in FRAMEWORKS.values() for prefix in each.variable_prefixes)
    for name in sorted(os.environ.keys() - {*program.variables, *program.passed, *program.unset}):
        if name.startswith(prefixes):
            remedy = f"give --env {name}=VALUE, or unset it"
            yield f"{name} is set in your shell and was not passed on; {remedy}"
    removed = sorted({name for seen in observed for name in seen.packages_removed})
    added = sorted({name for seen in observed for name in seen.packages_added})
    changes = [f"{verb} {listed(x)}" for verb, x in (("removed", removed), ("added", added)) if x]
    if changes:
        yield f"the program changed its own packages: it {' and '.join(changes)}"
    # A container's older glibc loads them too, but its user may go on to run them on this host.
    is_refused = executable_stack.glibc_refuses() or any(
        seen.allowed_executable_stack for seen in observed
    )
    is_chosen = executable_stack.TUNABLE in program.variables.get(executable_stack.VARIABLE, "")
    libraries = sorted({name for seen in observed for name in seen.need_executable_stack})
    if libraries and is_refused and not is_chosen:
        yield executable_stack.advice(listed(libraries, 3))


def _notes(seen: Observation) -> Iterator[str]:
    if verdict := judge_hidden(seen):
        yield f"it went on after a Python process died of {verdict.reason}"
    if names := ["the project" if name == PROJECT else name for name in seen.built_undated]:
        yield f"the locked tools could not build {listed(names)}, so today's did"
    if seen.running_tests and not (seen.how == "exited" and seen.status):
        yield f"it ended during {listed(seen.running_tests, 3)}"
    if seen.had_network:
        yield "it could reach the network, which this host does not let us cut off"


def _ranges(samples: Sequence[Sample]) -> dict[str, tuple[str, str]]:
    ranges = {}
    for name in dict.fromkeys(name for each in samples for name in each.metrics):
        values = [each.numbers[name] for each in samples if name in each.metrics]
        if min(values) < max(values):
            ranges[name] = repr(min(values)), repr(max(values))
    return ranges
