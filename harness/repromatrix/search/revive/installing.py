"""Give a candidate its Python and its lock, and relax what stands in the way of installing it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from repromatrix.diagnosis import distributions
from repromatrix.errors import HostError, InputError
from repromatrix.frameworks import FRAMEWORKS, framework_of, leader_of
from repromatrix.listener import Listener
from repromatrix.problems import BuildFailed, Conflict, Problem, UnreadableMetadata
from repromatrix.resolve.environment import EnvironmentSpec, exact_version, name_of, parse
from repromatrix.resolve.index import Release
from repromatrix.resolve.lock import Lock
from repromatrix.resolve.sources import Sources
from repromatrix.results import Outcome
from repromatrix.runner.evaluation import Resolution, Resolved, Unresolved
from repromatrix.runner.evaluator import Evaluator
from repromatrix.runner.plan import SETTLING_TIME, Blocked, NotRunnable
from repromatrix.runner.python_choice import PythonChooser
from repromatrix.search.core import releases
from repromatrix.search.revive.candidate import (
    Action,
    Candidate,
    Change,
    Scope,
    all_lists,
    declared_lists,
    study_document,
)
from repromatrix.search.revive.evidence import Evidence, today
from repromatrix.study.axes import CPU, CUDA
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job
from repromatrix.study.load import build_study
from repromatrix.text import one_line

_GPU_ONLY = re.compile(r"nvidia-.*-cu\d+|nvidia-cu.*|jax-cuda.*|cupy-cuda.*|libtpu.*")
_NEAREST_FRAMEWORKS, _OTHER_PYTHONS = 3, 4
# A change of Python counts for as much as a framework that is this much further off.
_DAYS_FOR_A_PYTHON = 90
_FAR_AHEAD = timedelta(days=180)


@dataclass(frozen=True)
class Prepared:
    candidate: Candidate
    document: dict[str, Any]
    job: Job
    resolution: Resolution

    @property
    def lock(self) -> Lock | None:
        return self.resolution.build.lock if isinstance(self.resolution, Resolved) else None


class Installer:
    def __init__(
        self,
        evidence: Evidence,
        sources: Sources,
        evaluator: Evaluator,
        chooser: PythonChooser,
        listener: Listener,
    ) -> None:
        self._evidence = evidence
        self._index = sources.index
        self._evaluator = evaluator
        self._chooser = chooser
        self._listener = listener

    def prepare(self, candidate: Candidate) -> Prepared | None:
        """Choose a Python, relax what the index shows to be hopeless, and lock. None: no Python."""
        if candidate.python and self._suits(candidate) and not self._is_outgrown(candidate):
            return self._on_its_python(candidate)
        candidate = candidate.on_another_python()
        if not (pythons := self.pythons(candidate)):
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

    def pythons(self, candidate: Candidate) -> list[str]:
        """Return the Pythons that the user and the failures so far allow, the best first."""
        evidence = self._evidence
        named = None if candidate.of(Action.UNPIN) else evidence.python
        ranked = [fit.python for fit in self._chooser.rank(self._spec(candidate), None, named)]
        if asked := evidence.request.pythons:
            ranked = sorted(asked, key=lambda x: ranked.index(x) if x in ranked else len(ranked))
        return [x for x in ranked if self._suits(replace(candidate, python=x))]

    def lock(self, candidate: Candidate) -> Prepared:
        """Lock a candidate as it is, with the frameworks that it leads to as its axes."""
        lists = all_lists(self._evidence, candidate)
        for name in (name for name in FRAMEWORKS if name in lists.names):
            # Resolving can take a minute, and is in vain beside a stack that cannot be had.
            pin = exact_version(f"{name}{lists.range_of(name)}")
            if pin and not self._can_plan(candidate, name, pin):
                return self._resolved(candidate, {name: str(pin)})
        first = self._resolved(candidate, None)
        if first.lock is None:
            return first
        versions = first.lock.versions
        return self._resolved(candidate, {x: versions[x] for x in FRAMEWORKS if x in versions})

    def relaxed(self, prepared: Prepared, problem: Problem) -> Iterator[Candidate]:
        """Yield the ways round a failure to lock or install, the smallest first."""
        built = problem if isinstance(problem, BuildFailed | UnreadableMetadata) else None
        is_locked = bool(built and prepared.lock and built.package in prepared.lock.versions)
        if prepared.lock and prepared.job.repro.installs_project and not is_locked:
            because, root = _because(problem), self._evidence.package_root
            yield prepared.candidate.changed(
                Change(Action.NO_INSTALL, because=because, scope=Scope.DATE),
                Change(Action.VARIABLE, "PYTHONPATH", root, "it is not installed", Scope.DATE),
            )
        elif built and built.packages:
            yield from self._without_build(prepared.candidate, built)
        elif isinstance(prepared.resolution.plan, Blocked | NotRunnable):
            yield from self._other_frameworks(prepared, problem)
        else:
            yield from self._without_conflict(prepared.candidate, problem)

    def moved(
        self, candidate: Candidate, package: str, ranges: str, because: str, scope: Scope
    ) -> Candidate | None:
        """Keep a package in a range, giving up what is declared of it only if that lies outside."""
        known, wanted = self._index.releases(package), candidate.bounds_on(package) & ranges
        inside = [x for x in releases.within(known, wanted) if x.ordinary]
        if not inside or package in self._evidence.fixed:
            return None
        candidate = candidate.changed(Change(Action.BOUND, package, ranges, because, scope))
        declared = declared_lists(self._evidence, candidate).range_of(package)
        if any(each.version in declared for each in inside):
            return candidate
        usable = [x for x in inside if releases.is_usable(x, candidate.target)] or inside
        near = releases.nearest_first(usable, releases.wished_for(known, declared))[0]
        why = f"{package}{declared} is declared, and {because}"
        return candidate.changed(Change(Action.REPIN, package, f"=={near.version}", why, scope))

    def is_imported(self, package: str) -> bool:
        modules = self._evidence.imports.certain
        return any(distributions.holder_among(module, [package]) for module in modules)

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
            declared = declared_lists(self._evidence, candidate).range_of(name)
            if not any(each.version in declared for each in self._in_bounds(candidate, name)):
                moved = self.moved(candidate, name, bound.value, bound.because, bound.scope)
                candidate = moved or candidate
        return candidate

    def _resolved(self, candidate: Candidate, frameworks: dict[str, str] | None) -> Prepared:
        document = study_document(self._evidence, candidate, frameworks)
        job = job_of(document, self._evidence)
        resolution = self._evaluator.resolve(self._evaluator.plan(job))
        self._listener.finished(job.label, None)
        if isinstance(resolution, Unresolved) and resolution.outcome is Outcome.ERROR:
            raise HostError(resolution.reason)
        return Prepared(candidate, document, job, resolution)

    def _spec(self, candidate: Candidate) -> EnvironmentSpec:
        """Describe what the program is likely to end up with, for choosing its Python."""
        evidence = self._evidence
        lists = all_lists(evidence, replace(candidate, python=None))
        known = {x for each in evidence.imports.certain for x in distributions.curated(each)[:1]}
        known |= {x.subject for x in candidate.of(Action.BOUND)}
        # Old code meets fewer surprises on the usual Python than on today's newest.
        is_usual = candidate.day == today() and not candidate.of(Action.UNPIN)
        return EnvironmentSpec(
            requires=(*lists.requires, *sorted(known - set(lists.names))),
            constraints=lists.constraints,
            requires_python=evidence.repository.required.requires_python,
            as_of="today" if is_usual else str(candidate.day),
        )

    def _is_outgrown(self, candidate: Candidate) -> bool:
        """Tell whether the ranges that failures have shown can be had only on another Python."""
        if not candidate.of(Action.BOUND):
            return False
        if not self._chooser.fit(candidate.target.python, self._spec(candidate)).obstacles:
            return False
        anew = candidate.on_another_python()
        return any(not self._chooser.fit(x, self._spec(anew)).obstacles for x in self.pythons(anew))

    def _suits(self, candidate: Candidate) -> bool:
        """Tell whether its Python is in every range that failures have shown, and has them."""
        target = candidate.target
        return all(target.meets(x.value) for x in candidate.of(Action.PYTHON)) and all(
            any(releases.is_usable(x, target) for x in self._in_bounds(candidate, bound.subject))
            for bound in candidate.of(Action.BOUND)
        )

    def _in_bounds(self, candidate: Candidate, package: str) -> list[Release]:
        inside = releases.within(self._index.releases(package), candidate.bounds_on(package))
        return [each for each in inside if each.ordinary]

    def _hopeless(self, candidate: Candidate) -> Iterator[Change]:
        """Yield a change for each declared requirement that the listings alone rule out."""
        lists, target = declared_lists(self._evidence, candidate), candidate.target
        on_cpu = (self._evidence.request.cell or {}).get(CUDA, CPU) == CPU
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
            if name in self._evidence.request.held or any(
                releases.is_usable(each, target) for each in inside
            ):
                continue
            lack = f"has no wheel for Python {target.minor}" if inside else "is not on the index"
            because = f"{name}{ranges} {lack}"
            usable = [x for x in self._in_bounds(candidate, name) if releases.is_usable(x, target)]
            if usable:
                near = releases.nearest_first(usable, releases.wished_for(known, ranges))[0]
                yield _certain(Action.REPIN, name, f"=={near.version}", because)
            elif is_required and not (inside and self.is_imported(name)):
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
            if releases.is_long_build(release) and name not in self._evidence.request.held:
                because = f"{name} {release.version} has no wheel for Python {candidate.python}"
                for near in self._with_wheels(candidate, name, release.version)[:1]:
                    yield _certain(Action.REPIN, name, f"=={near.version}", because)

    def _with_wheels(self, candidate: Candidate, package: str, near: Version) -> list[Release]:
        listed = self._in_bounds(candidate, package)
        ready = (x for x in listed if x.version != near and releases.has_wheel(x, candidate.target))
        return releases.nearest_first(ready, near)

    def _without_build(
        self, candidate: Candidate, problem: BuildFailed | UnreadableMetadata
    ) -> Iterator[Candidate]:
        package, version = problem.package, problem.version
        because, evidence = _because(problem), self._evidence
        is_required = package in declared_lists(evidence, candidate).names
        if package in evidence.request.held:
            return
        others = []
        if version and package not in evidence.not_from_index:
            failed = Version(version)
            others = self._with_wheels(candidate, package, failed)[:1]
            if self.is_imported(package):
                # A later source often builds with today's tools.
                later = [x for x in self._in_bounds(candidate, package) if x.version > failed]
                others = releases.nearest_first({*others, *later[:1]}, failed)
            else:
                # What the program may never import is not worth a leap.
                others = [x for x in others if x.version.major == failed.major]
        for each in others:
            yield candidate.changed(Change(Action.REPIN, package, f"=={each.version}", because))
        if not self.is_imported(package) or not version:
            action = Action.DROP if is_required else Action.EXCLUDE
            yield candidate.changed(Change(action, package, "", because))

    def _other_frameworks(self, prepared: Prepared, problem: Problem) -> Iterator[Candidate]:
        """Yield the nearest releases of a framework whose whole stack can be had."""
        candidate, because = prepared.candidate, _because(problem)
        lists = declared_lists(self._evidence, candidate)
        for name, framework in FRAMEWORKS.items():
            known = self._index.releases(name) if name in map(leader_of, problem.packages) else {}
            if not known or name in self._evidence.fixed:
                continue
            ranges = lists.range_of(name)
            version = Version(
                prepared.job.cell.get(name) or str(releases.wished_for(known, ranges))
            )
            if framework.runtime and lists.range_of(framework.runtime):
                unpinned = candidate.changed(Change(Action.REPIN, framework.runtime, "", because))
                if self._can_plan(unpinned, name, version):
                    yield unpinned
            yield from self._nearest_stacks(candidate, name, version, because)

    def _nearest_stacks(
        self, candidate: Candidate, framework: str, version: Version, because: str
    ) -> list[Candidate]:
        """Return the releases nearest in time, on this Python or on one that has a nearer."""
        anew, known = candidate.on_another_python(), self._index.releases(framework)
        others = (x for x in self.pythons(anew)[:_OTHER_PYTHONS] if x != candidate.python)
        ranges = declared_lists(self._evidence, candidate).range_of(framework)
        near = releases.nearest_first(self._in_bounds(candidate, framework), version)
        day = known[version].date if version in known else None
        found: list[tuple[bool, int, int, Candidate]] = []
        for start in (candidate, *(replace(anew, python=python) for python in others)):
            moved = (
                (start.changed(Change(Action.REPIN, framework, f"=={x.version}", because)), x)
                for x in near
            )
            usable = (pair for pair in moved if self._can_plan(pair[0], framework, pair[1].version))
            for each, release in islice(usable, _NEAREST_FRAMEWORKS):
                away = abs(release.date - day).days if release.date and day else 0
                away += _DAYS_FOR_A_PYTHON * (start is not candidate)
                dated = self._not_long_before(each, release)
                found.append((release.version not in ranges, away, len(found), dated))
        return [each for *_, each in sorted(found)[:_NEAREST_FRAMEWORKS]]

    def _not_long_before(self, candidate: Candidate, release: Release) -> Candidate:
        """Move the date up to a much later framework, whose own dependencies are of its time."""
        day = release.date.date() if release.date else candidate.day
        if self._evidence.request.day or day - candidate.day < _FAR_AHEAD:
            return candidate
        return replace(candidate, day=min(day + SETTLING_TIME, today()))

    def _can_plan(self, candidate: Candidate, framework: str, version: Version) -> bool:
        document = study_document(self._evidence, candidate, {framework: str(version)})
        return not isinstance(self._evaluator.plan(job_of(document, self._evidence)), Blocked)

    def _without_conflict(self, candidate: Candidate, problem: Problem) -> Iterator[Candidate]:
        because = _because(problem)
        lists, held = declared_lists(self._evidence, candidate), self._evidence.request.held
        if loosened := self._loosened(candidate, problem):
            yield loosened
        named = [x for x in lists.names if x in problem.packages and x not in held]
        absent = problem.absent if isinstance(problem, Conflict) else ()
        for name in sorted(set(absent) - set(lists.names))[:1]:
            yield candidate.changed(Change(Action.EXCLUDE, name_of(name), "", because))
        for name in (name for name in named if not self.is_imported(name)):
            yield candidate.changed(Change(Action.DROP, name, "", because))

    def _loosened(self, start: Candidate, problem: Problem) -> Candidate | None:
        """Free the pins that conflicts name until there is a lock, then take back what can be."""
        declared, candidate = declared_lists(self._evidence, start), start
        bounded = {
            name_of(x) for x in (*declared.requires, *declared.constraints) if x != name_of(x)
        }
        bounded -= self._evidence.not_from_index
        bounded -= {x.subject for x in start.of(Action.REPIN) if x.subject in FRAMEWORKS}
        freed: dict[str, str] = {}
        lock = None
        while not lock:
            named = [x for x in sorted(bounded) if x in problem.packages and x not in freed]
            if not named:
                return None
            because = _because(problem)
            freed |= dict.fromkeys(named, because)
            candidate = candidate.changed(*(Change(Action.REPIN, x, "", because) for x in named))
            prepared = self.lock(candidate)
            lock = prepared.lock
            if isinstance(found := prepared.resolution, Unresolved):
                if isinstance(found.plan, Blocked) or isinstance(found.problem, BuildFailed):
                    return candidate
                problem = found.problem
        # What the program imports matters most, so it is pinned again first.
        for name in sorted(freed, key=lambda each: not self.is_imported(each)):
            others = (x for x in candidate.changes if x not in candidate.of(Action.REPIN, name))
            again = replace(candidate, changes=(*others, *start.of(Action.REPIN, name)))
            if restored := self.lock(again).lock:
                candidate, lock = again, restored
                del freed[name]
        for name in (name for name in freed if name in lock.versions):
            candidate = self._tightened(candidate, name, declared.range_of(name), freed[name])
        return candidate

    def _tightened(
        self, candidate: Candidate, package: str, declared: SpecifierSet, because: str
    ) -> Candidate:
        """Pin a freed package to the release nearest its declared one that still locks."""
        lock, known = self.lock(candidate).lock, self._index.releases(package)
        if not (lock and known and package in lock.versions):
            return candidate
        wished, found = releases.wished_for(known, declared), Version(lock.versions[package])
        low, high = sorted((wished, found))
        between = [
            each.version
            for each in self._in_bounds(candidate, package)
            if low < each.version < high and releases.is_usable(each, candidate.target)
        ]
        steps = [*sorted(between, reverse=found < wished), found]

        def pinned(at: int) -> Candidate:
            return candidate.changed(Change(Action.REPIN, package, f"=={steps[at]}", because))

        first, last = 0, len(steps) - 1
        while first < last:
            middle = (first + last) // 2
            first, last = (first, middle) if self.lock(pinned(middle)).lock else (middle + 1, last)
        return pinned(last)


def job_of(document: dict[str, Any], evidence: Evidence) -> Job:
    try:
        (repro,) = build_study(document, evidence.folder, lambda *_: "revive").repros
    except InputError as error:
        raise InputError(str(error).removeprefix("revive: ")) from None
    cell = {CUDA: CPU} | {axis: value for axis, (value,) in document["matrix"].items()}
    return Job(repro, Cell(cell), repro.environment)


def _certain(action: Action, package: str, value: str, because: str) -> Change:
    return Change(action, package, value, because, is_certain=True)


def _because(problem: Problem) -> str:
    return one_line(problem.cause, 200)
