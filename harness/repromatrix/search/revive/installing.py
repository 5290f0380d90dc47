"""Give a candidate its Python and its lock, having changed what the listings alone rule out."""

import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.version import Version

from repromatrix.errors import HostError
from repromatrix.frameworks import FRAMEWORKS, framework_of
from repromatrix.listener import Listener
from repromatrix.resolve.environment import exact_version, name_of, parse
from repromatrix.resolve.index import Index, Release
from repromatrix.results import Outcome
from repromatrix.runner.evaluation import Unresolved
from repromatrix.runner.evaluator import Evaluator
from repromatrix.runner.plan import Blocked
from repromatrix.runner.python_choice import PythonChooser
from repromatrix.search.core import releases
from repromatrix.search.core.trial import Trial
from repromatrix.search.revive.candidate import (
    Action,
    Candidate,
    Change,
    Scope,
    declared,
    environment_of,
    job_of,
)
from repromatrix.search.revive.evidence import Evidence
from repromatrix.search.revive.pythons import AllowedPythons
from repromatrix.search.revive.tried import Prepared

_GPU_ONLY = re.compile(r"nvidia-.*-cu\d+|nvidia-cu.*|jax-cuda.*|cupy-cuda.*|libtpu.*")


class Installer:
    def __init__(
        self,
        evidence: Evidence,
        index: Index,
        evaluator: Evaluator,
        chooser: PythonChooser,
        listener: Listener,
    ) -> None:
        self.pythons = AllowedPythons(evidence, index, chooser)
        self._evidence = evidence
        self._index = index
        self._evaluator = evaluator
        self._listener = listener

    def prepare(self, candidate: Candidate) -> Prepared | None:
        """Choose a Python, relax what the index shows to be hopeless, and lock. None: no Python."""
        if self.pythons.can_stay(candidate):
            return self._on_its_python(candidate)
        candidate = candidate.on_another_python()
        if not (pythons := self.pythons.of(candidate)):
            return None
        first = self._on_its_python(replace(candidate, python=pythons[0]))
        # Only the lock shows what the dependencies' own dependencies would have to compile.
        compiled = self._compiled(first) if pythons[0] != self._evidence.python else []
        for other in (replace(candidate, python=x) for x in pythons[1:3] if compiled):
            if all(releases.has_wheel(release, other.target) for _, release in compiled):
                second = self._on_its_python(other)
                is_better = second.lock and len(self._compiled(second)) < len(compiled)
                return second if is_better else first
        return first

    def lock(self, candidate: Candidate) -> Prepared:
        """Lock a candidate as it is, with the frameworks that it leads to as its axes."""
        lists = environment_of(self._evidence, candidate)
        for name in (name for name in FRAMEWORKS if name in lists.names):
            # Resolving can take a minute, and is in vain beside a stack that cannot be had.
            pin = exact_version(f"{name}{lists.range_of(name)}")
            if pin and not self.can_plan(candidate, name, pin):
                return self._resolved(candidate, {name: str(pin)})
        first = self._resolved(candidate, None)
        if first.lock is None:
            return first
        versions = first.lock.versions
        return self._resolved(candidate, {x: versions[x] for x in FRAMEWORKS if x in versions})

    def moved(
        self, candidate: Candidate, package: str, ranges: str, because: str, scope: Scope
    ) -> Candidate | None:
        """Keep a package in a range, giving up what is declared of it only if that lies outside."""
        candidate = candidate.changed(Change(Action.BOUND, package, ranges, because, scope))
        inside = candidate.releases_of(package, self._index)
        if not inside or package in self._evidence.fixed:
            return None
        known = self._index.releases(package)
        wished = declared(self._evidence, candidate).range_of(package)
        if any(each.version in wished for each in inside):
            return candidate
        usable = [x for x in inside if releases.is_usable(x, candidate.target)] or inside
        near = releases.nearest_first(usable, releases.wished_for(known, wished))[0]
        why = f"{package}{wished} is declared, and {because}"
        return candidate.changed(Change(Action.REPIN, package, f"=={near.version}", why, scope))

    def _on_its_python(self, candidate: Candidate) -> Prepared:
        candidate = self._within_bounds(candidate)
        prepared = self.lock(candidate.changed(*self._hopeless(candidate)))
        if spared := list(self._long_builds(prepared)):
            with_wheels = self.lock(prepared.candidate.changed(*spared))
            return with_wheels if with_wheels.lock else prepared
        return prepared

    def _within_bounds(self, candidate: Candidate) -> Candidate:
        """Move again each declared pin that a failure ruled out, and a new Python brought back."""
        for bound in candidate.of(Action.BOUND):
            name = bound.subject
            wished = declared(self._evidence, candidate).range_of(name)
            if not any(each.version in wished for each in candidate.releases_of(name, self._index)):
                moved = self.moved(candidate, name, bound.value, bound.because, bound.scope)
                candidate = moved or candidate
        return candidate

    def _resolved(self, candidate: Candidate, frameworks: dict[str, str] | None) -> Prepared:
        job = job_of(self._evidence, candidate, frameworks)
        trial = Trial(str(candidate), self._evaluator.plan(job), is_strict=True)
        resolution = self._evaluator.resolve(trial.plan)
        self._listener.finished(job.label, None)
        if isinstance(resolution, Unresolved) and resolution.outcome is Outcome.ERROR:
            raise HostError(resolution.problem)
        return Prepared(candidate, trial, resolution)

    def _hopeless(self, candidate: Candidate) -> Iterator[Change]:
        """Yield a change for each declared requirement that the listings alone rule out."""
        lists, target = declared(self._evidence, candidate), candidate.target
        on_cpu = not self._evidence.given.cell.wants_gpu
        by_url = {name_of(text) for text in lists.requires if parse(text).url}
        for name in dict.fromkeys(map(name_of, (*lists.requires, *lists.constraints))):
            owner, is_required = framework_of(name), name in lists.names
            if on_cpu and is_required and _GPU_ONLY.fullmatch(name):
                yield _certain(Action.DROP, name, "", "it is only for a GPU, and this is the CPU")
                continue
            if name in by_url or (owner and owner.is_released_elsewhere(name)):
                continue
            known, ranges = self._index.releases(name), lists.range_of(name)
            inside = releases.within(known, ranges)
            if name in self._evidence.held or any(
                releases.is_usable(each, target) for each in inside
            ):
                continue
            lack = f"has no wheel for Python {target.minor}" if inside else "is not on the index"
            because = f"{name}{ranges} {lack}"
            usable = [
                x for x in candidate.releases_of(name, self._index) if releases.is_usable(x, target)
            ]
            if usable:
                near = releases.nearest_first(usable, releases.wished_for(known, ranges))[0]
                yield _certain(Action.REPIN, name, f"=={near.version}", because)
            elif is_required and not (inside and self._evidence.is_imported(name)):
                yield _certain(Action.DROP, name, "", because)

    def _compiled(self, prepared: Prepared) -> list[tuple[str, Release]]:
        """Return the locked releases that have wheels for other Pythons, and none for this."""
        built = (x for x in prepared.lock.packages if x.from_source) if prepared.lock else ()
        return [
            (each.name, release)
            for each in built
            if not each.url
            and (release := self._index.releases(each.name).get(Version(each.version)))
            and releases.is_compiled(release)
        ]

    def _long_builds(self, prepared: Prepared) -> Iterator[Change]:
        candidate = prepared.candidate
        for name, release in self._compiled(prepared):
            if releases.is_long_build(release) and name not in self._evidence.held:
                because = f"{name} {release.version} has no wheel for Python {candidate.python}"
                for near in self.with_wheels(candidate, name, release.version)[:1]:
                    yield _certain(Action.REPIN, name, f"=={near.version}", because)

    def with_wheels(self, candidate: Candidate, package: str, near: Version) -> list[Release]:
        listed = candidate.releases_of(package, self._index)
        ready = (x for x in listed if x.version != near and releases.has_wheel(x, candidate.target))
        return releases.nearest_first(ready, near)

    def can_plan(self, candidate: Candidate, framework: str, version: Version) -> bool:
        job = job_of(self._evidence, candidate, {framework: str(version)})
        return not isinstance(self._evaluator.plan(job), Blocked)


def _certain(action: Action, package: str, value: str, because: str) -> Change:
    return Change(action, package, value, because, is_certain=True)
