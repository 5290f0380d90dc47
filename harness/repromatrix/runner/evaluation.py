"""What resolving and evaluating a job return, and how a `Result` is made from what was found."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from packaging.version import Version

from repromatrix.backends.protocol import BuildSpec
from repromatrix.cuda.runtime import loaded_libraries
from repromatrix.diagnosis.catalogue import Entry, diagnose
from repromatrix.diagnosis.signature import failure_of
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.observation import Observation
from repromatrix.problems import Problem
from repromatrix.resolve.lock import PROJECT, Lock, LockRequest
from repromatrix.results import Outcome, Preflight, Result, Sample, text_key
from repromatrix.runner.attempts import FoundAttempt
from repromatrix.runner.locks import FoundLock
from repromatrix.runner.observe import excerpt
from repromatrix.runner.plan import Described, NotRunnable, Plan, Runnable
from repromatrix.runner.verdict import Verdict, combine, judge, judge_conflict, judge_hidden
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
class Unresolved:
    plan: Plan
    outcome: Outcome
    problem: Problem
    log: str = ""
    found: FoundLock | None = None
    """When the packages were found to conflict, if they do."""

    @property
    def reason(self) -> str:
        return str(self.problem)


Resolution: TypeAlias = Resolved | Unresolved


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

    def with_text(self, name: str, text: str) -> "Evaluation":
        key = text_key(text)
        result = self.result.model_copy(update={"files": self.result.files | {name: key}})
        return replace(self, result=result, texts={**self.texts, key: text}) if text else self


def not_attempted(
    plan: Plan, outcome: Outcome, problem: Problem, build: BuildSpec | None = None
) -> Evaluation:
    return _evaluation(plan, _result(plan, Verdict.of(outcome, problem), build), build)


def of_preflight(
    plan: NotRunnable, build: BuildSpec | None, found: Preflight, log: str
) -> Evaluation:
    result = _result(plan, Verdict.of(plan.outcome, plan.problem), build)
    return _evaluation(plan, _updated(result, preflight=found), build, excerpt(log))


def of_unresolved(unresolved: Unresolved, diagnoses: Sequence[Entry]) -> Evaluation:
    plan, found, spec = unresolved.plan, unresolved.found, unresolved.plan.job.repro.spec
    verdict, log = Verdict.of(unresolved.outcome, unresolved.problem), excerpt(unresolved.log)
    if found is None:
        return not_attempted(plan, unresolved.outcome, unresolved.problem)
    if spec.resolve_only:
        verdict = judge_conflict(unresolved.problem, spec)
    request = plan.packages if isinstance(plan, Described) else None
    result = _resolved_at(_result(plan, verdict, None), found)
    result = _updated(
        result,
        as_of=(request.as_of if isinstance(request, LockRequest) else None) or found.resolved,
        diagnosis=diagnose(verdict.failure, log, diagnoses),
        build_tools={} if isinstance(found.outcome, Lock) else found.outcome.build_tools,
    )
    return _evaluation(plan, result, None, log)


def of_resolving_alone(resolved: Resolved) -> Evaluation:
    verdict = Verdict(Outcome.PASS, "it resolves; nothing was installed or run")
    result = _resolved_at(_result(resolved.plan, verdict, resolved.build), resolved.found)
    return _evaluation(resolved.plan, result, resolved.build)


def of_attempts(
    plan: Runnable,
    build: BuildSpec,
    attempts: Sequence[FoundAttempt],
    backend: str,
    diagnoses: Sequence[Entry],
) -> Evaluation:
    spec, on_gpu = plan.job.repro.spec, plan.job.cell.wants_gpu

    def version_of(package: str) -> Version | None:
        return as_version((build.lock.versions | {PYTHON: build.lock.python}).get(package, ""))

    def result_of(verdict: Verdict, log: str) -> Result:
        is_finding = verdict.outcome not in (Outcome.PASS, Outcome.ERROR)
        return _updated(
            _result(plan, verdict, build),
            cached=all(each.cached for each in attempts),
            finished=attempts[-1].entry.finished,
            backend=backend,
            base_image=build.base.image if attempts[0].base_digest else None,
            base_digest=attempts[0].base_digest,
            diagnosis=diagnose(verdict.failure, log, diagnoses, version_of) if is_finding else [],
        )

    if failure := next((each.entry.failure for each in attempts if each.entry.failure), None):
        result = result_of(Verdict.of(Outcome.INSTALL_FAILED, failure.problem), failure.log)
        return _evaluation(plan, result, build, failure.log)
    observed = [each.entry.observation for each in attempts if each.entry.observation]
    verdicts = [judge(each, spec, wants_gpu=on_gpu) for each in observed]
    failed = [n for n, each in enumerate(verdicts) if each.outcome is not Outcome.PASS]
    shown = failed[0] if failed else 0
    seen, verdict = observed[shown], combine(verdicts)
    control = spec.gpu_only and not on_gpu and not failed
    if control:
        verdict = Verdict(Outcome.PASS, "a CPU control: the known failure needs a GPU")
    samples = tuple(
        Sample(
            outcome=v.outcome,
            error=v.failure,
            seconds=x.seconds,
            peak_memory=x.peak_memory,
            metrics=_last_metrics(x),
            tests=x.tests or {},
            unreadable={k: text for k, text in x.unreadable_metrics.items() if not x.last(k)},
            series={name: lines.split("\n") for name, lines in x.series.items()},
        )
        for v, x in zip(verdicts, observed, strict=True)
    )
    result = result_of(verdict, seen.log)
    departures = [*_unpassed_variables(plan.job.program()), *_changed_packages(observed)]
    result = _updated(
        result,
        departures=[*result.departures, *departures],
        notes=[
            *departures,
            *result.notes,
            *_went_on(seen),
            *_built_undated(seen),
            *_not_isolated(seen),
        ],
        device=seen.device if on_gpu else "cpu",
        control=control,
        python=seen.python,
        seconds=round(sum(each.seconds for each in observed), 2),
        peak_memory=max(filter(None, (each.peak_memory for each in observed)), default=None),
        attempts=len(attempts),
        failed_attempts=len(failed),
        hardware=attempts[shown].entry.hardware,
        loaded_libraries=loaded_libraries(seen.libraries, build.lock.versions),
        tests=seen.tests or {},
        skips=seen.skips,
        metrics=_last_metrics(seen),
        ranges=_ranges(samples),
        build_tools={k: x for k, x in result.build_tools.items() if k not in seen.built_undated},
        built_undated=list(seen.built_undated),
    )
    done = _evaluation(plan, result, build, seen.log)
    dependencies = [name for each in attempts for name in each.entry.dependencies]
    return replace(
        done,
        dependencies=dependencies,
        samples=samples,
        full_log=attempts[shown].log,
        observed=tuple(observed),
        files=attempts[shown].outputs,
    )


def strictly(done: Evaluation) -> Evaluation:
    """Fail a program with the first exception that any of its Python processes died of."""
    result = done.result
    seen = next((each for each in done.observed if each.hidden), None)
    verdict = seen and judge_hidden(seen)
    if not (seen and verdict and result.outcome in (Outcome.PASS, Outcome.FAIL)):
        return done
    versions = result.packages | {PYTHON: seen.python}
    found = diagnose(verdict.failure, seen.log, (), lambda name: as_version(versions.get(name, "")))
    result = _updated(
        result,
        outcome=verdict.outcome,
        reason=verdict.reason,
        error=verdict.failure,
        diagnosis=found,
    )
    return replace(done, result=result).with_text("log", seen.log)


def may_hide_something(done: Evaluation) -> bool:
    """Tell whether a stored pass shows a traceback or a skip that was not recorded with it."""
    return done.result.outcome is Outcome.PASS and any(
        seen.hidden is None
        and ("Traceback" in seen.log or "skipped" in (seen.tests or {}).values())
        for seen in done.observed
    )


def _result(plan: Plan, verdict: Verdict, build: BuildSpec | None) -> Result:
    """Return the fields of a result that hold whether or not anything ran."""
    job, lock = plan.job, build.lock if build else None
    described = plan if isinstance(plan, Described) else None
    departures = list(described.departures) if described else []
    return Result(
        repro=job.repro.name,
        cell=dict(job.cell),
        outcome=verdict.outcome,
        latest=sorted(job.latest),
        reason=verdict.reason,
        problem=verdict.problem,
        error=verdict.failure,
        notes=[*departures, *(described.notes if described else ()), *(lock.notes if lock else ())],
        departures=departures,
        cuda_libraries=described.base.cuda_libraries if described else None,
        as_of=(lock.dates.as_of or lock.resolved) if lock and _was_resolved(plan) else None,
        packages=lock.versions if lock else {},
        moved=sorted(lock.dates.later.keys() & lock.versions.keys()) if lock else [],
        conda_packages={each.name: each.version for each in lock.conda} if lock else {},
        build_tools=lock.build_tools if lock else {},
    )


def _evaluation(plan: Plan, result: Result, build: BuildSpec | None, log: str = "") -> Evaluation:
    done = Evaluation(
        plan, result, (Sample(outcome=result.outcome, error=failure_of(result)),), build
    )
    lock = build.lock.requirements() if build and _was_resolved(plan) else ""
    return done.with_text("log", log).with_text("lock", lock)


def _was_resolved(plan: Plan) -> bool:
    """Tell whether the job's lock is a real one, and not the list of an existing environment."""
    return isinstance(plan, Described) and isinstance(plan.packages, LockRequest)


def _resolved_at(result: Result, found: FoundLock) -> Result:
    return _updated(result, cached=found.cached, finished=found.resolved, hardware=this_host())


def _updated(result: Result, **fields: Any) -> Result:
    return result.model_copy(update=fields)


def _unpassed_variables(program: Program) -> list[str]:
    """Say which of the shell's variables would have changed a framework, had they been passed."""
    prefixes = tuple(prefix for each in FRAMEWORKS.values() for prefix in each.variable_prefixes)
    decided = {*program.variables, *program.passed, *program.unset}
    return [
        f"{name} is set in your shell and was not passed on; give --env {name}=VALUE, or unset it"
        for name in sorted(os.environ.keys() - decided)
        if name.startswith(prefixes)
    ]


def _changed_packages(observed: Sequence[Observation]) -> list[str]:
    removed = sorted({name for seen in observed for name in seen.packages_removed})
    added = sorted({name for seen in observed for name in seen.packages_added})
    changes = [f"{verb} {listed(x)}" for verb, x in (("removed", removed), ("added", added)) if x]
    return [f"the program changed its own packages: it {' and '.join(changes)}"] if changes else []


def _went_on(seen: Observation) -> list[str]:
    verdict = judge_hidden(seen)
    return [f"it went on after a Python process died of {verdict.reason}"] if verdict else []


def _not_isolated(seen: Observation) -> list[str]:
    note = "it could reach the network, which this host does not let us cut off"
    return [note] if seen.had_network else []


def _built_undated(seen: Observation) -> list[str]:
    names = listed(["the project" if name == PROJECT else name for name in seen.built_undated])
    return [f"the locked tools could not build {names}, so today's did"] if names else []


def _ranges(samples: Sequence[Sample]) -> dict[str, tuple[str, str]]:
    ranges = {}
    for name in dict.fromkeys(name for each in samples for name in each.metrics):
        values = [each.numbers[name] for each in samples if name in each.metrics]
        if min(values) < max(values):
            ranges[name] = repr(min(values)), repr(max(values))
    return ranges


def _last_metrics(seen: Observation) -> dict[str, str]:
    return {name: last for name in seen.metrics if (last := seen.last(name))}
