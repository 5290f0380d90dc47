"""Find the installed packages that lie between a program and a culprit."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches

from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.diagnosis.distributions import curated, holder_among
from repromatrix.diagnosis.origin import Origin, origin_of, variable_that_shows_frames
from repromatrix.diagnosis.signature import signature
from repromatrix.frameworks import leader_of
from repromatrix.resolve.environment import name_of
from repromatrix.resolve.sources import Sources
from repromatrix.results import Failure, Result
from repromatrix.search.blame.mixes import Mixes
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.releases import is_long_build
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.search.names.source.parsing import Unclear
from repromatrix.search.names.wheel_source import unpacked
from repromatrix.settings import Source
from repromatrix.study.axes import VARIABLE_KIND

_MOST_WHEELS = 8


def trace(
    error: Failure, space: SearchSpace, experiment: Experiment
) -> tuple[Origin, Result] | None:
    """Say where a failure came from, with a result that had it, if a trial so far has had it."""
    alike = [
        (trial, done)
        for trial, done in experiment.evaluated()
        if signature(error) in map(signature, failures_in(done.result))
    ]
    if not alike:
        return None
    trial, done = min(alike, key=lambda each: each[1].result.error != error)
    if variable := variable_that_shows_frames(done.log):
        name, value = variable
        job = trial.plan.job
        plan = space.plan_job(replace(job, cell=job.cell | {VARIABLE_KIND.prefix + name: value}))
        (whole,) = experiment.run([Trial(f"{trial.label} with {name}={value}", plan, trial.source)])
        if error.type in (each.type for each in failures_in(whole.result)):
            done = whole
    return origin_of(error, done.log), done.result


def failures_in(result: Result) -> Iterator[Failure]:
    """Yield a result's own error, and then that of each test that failed."""
    if result.error:
        yield result.error
    for each in result.test_failures:
        for test in each.tests:
            yield Failure(type=each.type, message=each.message, frame=each.frame, test=test)


def package_with(module: str, result: Result, sources: Sources) -> str | None:
    """Return the installed package that holds a module. If no name tells, look in the wheels."""
    installed, parts = result.packages, module.split(".")
    in_namespace = canonicalize_name("-".join(parts[:2]))
    if found := holder_among(module, installed):
        return found
    if in_namespace in installed:
        return in_namespace
    unknown = [name for name in installed if not curated(name.replace("-", "_"))]
    for name in get_close_matches(parts[0], unknown, _MOST_WHEELS, cutoff=0):
        if not sources.settings.allows(Source.INDEX):
            break
        release = sources.index.releases(name).get(Version(installed[name]))
        if release and not is_long_build(release):
            with suppress(Unclear), unpacked(name, release, sources) as wheel:
                if wheel.holds(module):
                    return name
    return None


def dependents(culprit: str, among: Collection[str], mixes: Mixes) -> Iterator[str]:
    """Yield the packages among these that the resolver names when it is denied the culprit."""
    cell, spec = mixes.diff.between(mixes.diff.changed)
    pins = [x for x in (*spec.requires, *spec.no_deps) if leader_of(name_of(x)) != culprit]
    spec = replace(spec, constraints=(*pins, f"{culprit}<0"), no_deps=(), overrides=())
    # The project may need the culprit itself, which would be the only conflict ever named.
    repro = replace(mixes.space.repro, installs_project=False)
    job = replace(mixes.space.jobs[0].at(cell), repro=repro)
    spec, left = replace(spec, declared=(), extras=()), set(among)
    while left:
        asked = replace(spec, requires=tuple(pin for pin in pins if name_of(pin) in left))
        (conflict,) = mixes.experiment.conflicts([mixes.space.plan_job(job.at(cell, asked))])
        if not (conflict and (named := left.intersection(conflict.problem.packages))):
            return
        yield from sorted(named)
        left -= named
