"""Give a candidate its Python and its lock, having changed what the listings alone rule out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from repromatrix.diagnosis.distributions import curated
from repromatrix.errors import HostError
from repromatrix.frameworks import FRAMEWORKS, framework_of
from repromatrix.resolve.environment import EnvironmentSpec, exact_version, name_of, parse
from repromatrix.resolve.index import Release
from repromatrix.resolve.lock import Lock
from repromatrix.results import Outcome
from repromatrix.runner.evaluation import Unresolved
from repromatrix.runner.plan import Blocked
from repromatrix.search.core import releases
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.search.revive.candidate import Action, Candidate, Change
from repromatrix.search.revive.tried import Prepared
from repromatrix.system.days import today

_GPU_ONLY = re.compile(r"nvidia-.*-cu\d+|nvidia-cu.*|jax-cuda.*|cupy-cuda.*|libtpu.*")


@dataclass(frozen=True)
class Installer:
    space: SearchSpace
    experiment: Experiment

    def pythons(self, candidate: Candidate, pins: Sequence[str] = ()) -> list[str]:
        """Return those that the user and the failures so far allow, in the chooser's order."""
        anew, asked = candidate.on_another_python(), candidate.evidence.pythons
        named = None if anew.of(Action.UNPIN) else candidate.evidence.python
        ranked = [fit.python for fit in self.space.chooser.rank(_likely(anew, pins), None, named)]
        allowed = (x for x in dict.fromkeys((*ranked, *asked)) if x in (asked or ranked))
        return [x for x in allowed if _is_in_bounds(replace(anew, python=x))]

    def prepare(self, candidate: Candidate) -> Prepared | None:
        """Get a Python, relax what the index shows to be hopeless, and lock. None: no Python."""
        if self._keeps_python(candidate):
            return self.on_its_python(candidate)
        if not (pythons := self.pythons(candidate)):
            return None
        first = self.on_its_python(candidate.on_another_python(pythons[0]))
        # Only the lock shows what the dependencies' own dependencies would have to compile.
        compiled = [f"{name}=={release.version}" for name, release in _compiled(first)]
        if not compiled or pythons[0] == candidate.evidence.python:
            return first
        python = self.pythons(candidate, compiled)[0]
        second = self.on_its_python(candidate.on_another_python(python))
        return second if second.lock and len(_compiled(second)) < len(compiled) else first

    def lock(self, candidate: Candidate) -> Prepared:
        """Lock a candidate as it is, with the frameworks that it leads to as its axes."""
        lists = candidate.environment
        for name in (name for name in FRAMEWORKS if name in lists.names):
            # Resolving can take a minute, and is in vain beside a stack that cannot be had.
            pin = exact_version(f"{name}{lists.range_of(name)}")
            if pin and not self.can_plan(candidate, name, pin):
                return self._resolved(candidate, {name: str(pin)})
        first = self._resolved(candidate, None)
        if first.lock is None:
            return first
        if (spared := _without_yanked(candidate, first.lock)) != candidate:
            other = self.lock(spared)
            if other.lock:
                return other
        versions = first.lock.versions
        return self._resolved(candidate, {x: versions[x] for x in FRAMEWORKS if x in versions})

    def can_plan(self, candidate: Candidate, framework: str, version: Version) -> bool:
        plan = self.space.plan_job(candidate.job({framework: str(version)}))
        return not isinstance(plan, Blocked)

    def _keeps_python(self, candidate: Candidate) -> bool:
        """Tell whether it has a Python, and no range that failures have shown needs another."""
        if not (candidate.python and _is_in_bounds(candidate)):
            return False
        fit, anew = self.space.chooser.fit, candidate.on_another_python()
        if candidate.of(Action.BOUND) and fit(candidate.python, _likely(candidate)).obstacles:
            return all(fit(python, _likely(anew)).obstacles for python in self.pythons(anew))
        return True

    def on_its_python(self, candidate: Candidate) -> Prepared:
        """Relax what the index shows to be hopeless, and lock, whatever its Python lacks."""
        # A new Python may have brought back a declared pin that a failure ruled out.
        for bound in candidate.of(Action.BOUND):
            wished = candidate.declared.range_of(bound.subject)
            if not any(each.version in wished for each in candidate.releases_of(bound.subject)):
                candidate = candidate.bounded(bound) or candidate
        prepared = self.lock(candidate.changed(*_hopeless(candidate)))
        if spared := list(_long_builds(prepared)):
            with_wheels = self.lock(prepared.candidate.changed(*spared))
            return with_wheels if with_wheels.lock else prepared
        return prepared

    def _resolved(self, candidate: Candidate, frameworks: dict[str, str] | None) -> Prepared:
        plan = self.space.plan_job(candidate.job(frameworks))
        resolution = self.experiment.resolve(plan)
        if isinstance(resolution, Unresolved) and resolution.outcome is Outcome.ERROR:
            raise HostError(resolution.problem)
        return Prepared(candidate, Trial(str(candidate), plan, is_strict=True), resolution)


def _likely(candidate: Candidate, pins: Sequence[str] = ()) -> EnvironmentSpec:
    """Describe for the chooser what the program is likely to end up with."""
    evidence, lists = candidate.evidence, replace(candidate, python=None).environment
    known = {x for each in evidence.imports.certain for x in curated(each)[:1]}
    known |= {x.subject for x in candidate.of(Action.BOUND)}
    # Old code meets fewer surprises on the usual Python than on today's newest.
    is_usual = candidate.day == today() and not candidate.of(Action.UNPIN)
    return EnvironmentSpec(
        requires=(*lists.requires, *sorted(known - set(lists.names)), *pins),
        constraints=lists.constraints,
        requires_python=evidence.requires_python,
        as_of="today" if is_usual else str(candidate.day),
    )


def _without_yanked(candidate: Candidate, lock: Lock) -> Candidate:
    """Keep out what the day brought in and has been yanked since, as the answer is to install."""
    for name in lock.yanked:
        version = lock.versions[name]
        if not exact_version(f"{name}{candidate.environment.range_of(name)}"):
            because = f"{name} {version} has been yanked"
            bound = Change(Action.BOUND, name, f"!={version}", because, is_certain=True)
            candidate = candidate.bounded(bound) or candidate
    return candidate


def _is_in_bounds(candidate: Candidate) -> bool:
    """Tell whether its Python suits every range that failures have shown."""
    is_allowed = all(candidate.target.meets(x.value) for x in candidate.of(Action.PYTHON))
    return is_allowed and all(candidate.usable(x.subject) for x in candidate.of(Action.BOUND))


def _hopeless(candidate: Candidate) -> Iterator[Change]:
    """Yield a change for each declared requirement that the listings alone rule out."""
    evidence, lists, target = candidate.evidence, candidate.declared, candidate.target
    by_url = {name_of(text) for text in lists.requires if parse(text).url}
    for name in dict.fromkeys(map(name_of, (*lists.requires, *lists.constraints))):
        owner, is_required = framework_of(name), name in lists.names
        if is_required and _GPU_ONLY.fullmatch(name) and not evidence.given.cell.wants_gpu:
            because = "it is only for a GPU, and this is the CPU"
            yield Change(Action.DROP, name, "", because, is_certain=True)
            continue
        if name in by_url | evidence.held or (owner and owner.is_released_elsewhere(name)):
            continue
        ranges = lists.range_of(name)
        inside = releases.within(evidence.sources.index.releases(name), ranges)
        if any(releases.is_usable(each, target) for each in inside):
            continue
        lack = f"has no wheel for Python {target.minor}" if inside else "is not on the index"
        because = f"{name}{ranges} {lack}"
        if usable := candidate.usable(name):
            near = candidate.nearest_to_declared(name, usable)
            yield Change(Action.REPIN, name, f"=={near}", because, is_certain=True)
        elif is_required and not (inside and evidence.is_imported(name)):
            yield Change(Action.DROP, name, "", because, is_certain=True)


def _compiled(prepared: Prepared) -> list[tuple[str, Release]]:
    """Return the locked releases that have wheels for other Pythons, and none for this."""
    index = prepared.candidate.evidence.sources.index
    built = (x for x in prepared.lock.packages if x.from_source) if prepared.lock else ()
    found = ((x.name, index.releases(x.name).get(Version(x.version))) for x in built if not x.url)
    return [(name, release) for name, release in found if release and releases.is_compiled(release)]


def _long_builds(prepared: Prepared) -> Iterator[Change]:
    candidate = prepared.candidate
    for name, release in _compiled(prepared):
        if releases.is_long_build(release) and name not in candidate.evidence.held:
            because = f"{name} {release.version} has no wheel for Python {candidate.python}"
            for near in candidate.with_wheels(name, release.version)[:1]:
                yield Change(Action.REPIN, name, f"=={near.version}", because, is_certain=True)
