"""Relax what keeps a candidate from being locked or installed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import islice

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from repromatrix.frameworks import FRAMEWORKS, leader_of
from repromatrix.problems import BuildFailed, Conflict, Problem, UnreadableMetadata
from repromatrix.resolve.environment import name_of
from repromatrix.resolve.index import Index, Release
from repromatrix.runner.evaluation import Unresolved
from repromatrix.runner.plan import SETTLING_TIME, Blocked, NotRunnable
from repromatrix.search.core import releases
from repromatrix.search.core.algorithms import Status, find_boundary
from repromatrix.search.revive.candidate import (
    Action,
    Candidate,
    Change,
    Scope,
    declared,
)
from repromatrix.search.revive.evidence import Evidence, today
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.tried import Prepared
from repromatrix.text import one_line

_NEAREST_FRAMEWORKS, _OTHER_PYTHONS = 3, 4
# A change of Python counts for as much as a framework that is this much further off.
_DAYS_FOR_A_PYTHON = 90
_FAR_AHEAD = timedelta(days=180)


class Relaxations:
    def __init__(self, evidence: Evidence, index: Index, installer: Installer) -> None:
        self._evidence = evidence
        self._index = index
        self._installer = installer

    def of(self, prepared: Prepared, problem: Problem) -> Iterator[Candidate]:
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

    def _without_build(
        self, candidate: Candidate, problem: BuildFailed | UnreadableMetadata
    ) -> Iterator[Candidate]:
        package, version = problem.package, problem.version
        because, evidence = _because(problem), self._evidence
        is_required = package in declared(evidence, candidate).names
        if package in evidence.held:
            return
        others = []
        if version and package not in evidence.not_from_index:
            failed = Version(version)
            others = self._installer.with_wheels(candidate, package, failed)[:1]
            if self._evidence.is_imported(package):
                # A later source often builds with today's tools.
                later = [
                    x for x in candidate.releases_of(package, self._index) if x.version > failed
                ]
                others = releases.nearest_first({*others, *later[:1]}, failed)
            else:
                # What the program may never import is not worth a leap.
                others = [x for x in others if x.version.major == failed.major]
        for each in others:
            yield candidate.changed(Change(Action.REPIN, package, f"=={each.version}", because))
        if not self._evidence.is_imported(package) or not version:
            action = Action.DROP if is_required else Action.EXCLUDE
            yield candidate.changed(Change(action, package, "", because))

    def _other_frameworks(self, prepared: Prepared, problem: Problem) -> Iterator[Candidate]:
        """Yield the nearest releases of a framework whose whole stack can be had."""
        candidate, because = prepared.candidate, _because(problem)
        lists = declared(self._evidence, candidate)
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
                if self._installer.can_plan(unpinned, name, version):
                    yield unpinned
            yield from self._nearest_stacks(candidate, name, version, because)

    def _nearest_stacks(
        self, candidate: Candidate, framework: str, version: Version, because: str
    ) -> list[Candidate]:
        """Return the releases nearest in time, on this Python or on one that has a nearer."""
        anew, known = candidate.on_another_python(), self._index.releases(framework)
        others = (
            x for x in self._installer.pythons.of(anew)[:_OTHER_PYTHONS] if x != candidate.python
        )
        ranges = declared(self._evidence, candidate).range_of(framework)
        near = releases.nearest_first(candidate.releases_of(framework, self._index), version)
        day = known[version].date if version in known else None
        found: list[tuple[bool, int, int, Candidate]] = []
        for start in (candidate, *(replace(anew, python=python) for python in others)):
            moved = (
                (start.changed(Change(Action.REPIN, framework, f"=={x.version}", because)), x)
                for x in near
            )
            usable = (
                pair
                for pair in moved
                if self._installer.can_plan(pair[0], framework, pair[1].version)
            )
            for each, release in islice(usable, _NEAREST_FRAMEWORKS):
                away = abs(release.date - day).days if release.date and day else 0
                away += _DAYS_FOR_A_PYTHON * (start is not candidate)
                dated = self._not_long_before(each, release)
                found.append((release.version not in ranges, away, len(found), dated))
        return [each for *_, each in sorted(found)[:_NEAREST_FRAMEWORKS]]

    def _not_long_before(self, candidate: Candidate, release: Release) -> Candidate:
        """Move the date up to a much later framework, whose own dependencies are of its time."""
        day = release.date.date() if release.date else candidate.day
        if self._evidence.given_day or day - candidate.day < _FAR_AHEAD:
            return candidate
        return replace(candidate, day=min(day + SETTLING_TIME, today()))

    def _without_conflict(self, candidate: Candidate, problem: Problem) -> Iterator[Candidate]:
        because = _because(problem)
        lists, held = declared(self._evidence, candidate), self._evidence.held
        if loosened := self._loosened(candidate, problem):
            yield loosened
        named = [x for x in lists.names if x in problem.packages and x not in held]
        absent = problem.absent if isinstance(problem, Conflict) else ()
        for name in sorted(set(absent) - set(lists.names))[:1]:
            yield candidate.changed(Change(Action.EXCLUDE, name_of(name), "", because))
        for name in (name for name in named if not self._evidence.is_imported(name)):
            yield candidate.changed(Change(Action.DROP, name, "", because))

    def _loosened(self, start: Candidate, problem: Problem) -> Candidate | None:
        """Free the pins that conflicts name until there is a lock, then take back what can be."""
        lists, candidate = declared(self._evidence, start), start
        bounded = {name_of(x) for x in (*lists.requires, *lists.constraints) if x != name_of(x)}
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
            prepared = self._installer.lock(candidate)
            lock = prepared.lock
            if isinstance(found := prepared.resolution, Unresolved):
                if isinstance(found.plan, Blocked) or isinstance(found.problem, BuildFailed):
                    return candidate
                problem = found.problem
        # What the program imports matters most, so it is pinned again first.
        for name in sorted(freed, key=lambda each: not self._evidence.is_imported(each)):
            others = (x for x in candidate.changes if x not in candidate.of(Action.REPIN, name))
            again = replace(candidate, changes=(*others, *start.of(Action.REPIN, name)))
            if restored := self._installer.lock(again).lock:
                candidate, lock = again, restored
                del freed[name]
        for name in (name for name in freed if name in lock.versions):
            candidate = self._tightened(candidate, name, lists.range_of(name), freed[name])
        return candidate

    def _tightened(
        self, candidate: Candidate, package: str, ranges: SpecifierSet, because: str
    ) -> Candidate:
        """Pin a freed package to the release nearest its declared one that still locks."""
        lock, known = self._installer.lock(candidate).lock, self._index.releases(package)
        if not (lock and known and package in lock.versions):
            return candidate
        wished, found = releases.wished_for(known, ranges), Version(lock.versions[package])
        low, high = sorted((wished, found))
        between = [
            each.version
            for each in candidate.releases_of(package, self._index)
            if low < each.version < high and releases.is_usable(each, candidate.target)
        ]
        steps = [wished, *sorted(between, reverse=found < wished), found]

        def pinned(at: int) -> Candidate:
            return candidate.changed(Change(Action.REPIN, package, f"=={steps[at]}", because))

        def locks(chosen: Sequence[int]) -> list[Status]:
            # A boundary goes from GOOD to BAD, so here a lock stands for BAD.
            return [
                Status.BAD if self._installer.lock(pinned(at)).lock else Status.GOOD
                for at in chosen
            ]

        return pinned(find_boundary({0: Status.GOOD, len(steps) - 1: Status.BAD}, locks).first_bad)


def _because(problem: Problem) -> str:
    return one_line(problem.cause, 200)
