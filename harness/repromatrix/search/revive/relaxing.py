"""Relax what keeps a candidate from being locked or installed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import islice

from packaging.version import Version

from repromatrix.frameworks import FRAMEWORKS, leader_of
from repromatrix.problems import BuildFailed, Conflict, Problem, UnreadableMetadata
from repromatrix.resolve.environment import name_of
from repromatrix.resolve.index import Release
from repromatrix.runner.evaluation import Unresolved
from repromatrix.runner.plan import Blocked, NotRunnable
from repromatrix.runner.python_choice import nearest_first
from repromatrix.search.core import releases
from repromatrix.search.core.algorithms import Status, find_boundary, minimize
from repromatrix.search.revive.candidate import Action, Candidate, Change, Scope
from repromatrix.search.revive.conda_builds import with_conda_builds
from repromatrix.search.revive.evidence import settled
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.tried import Prepared
from repromatrix.text import one_line

_NEAREST_FRAMEWORKS, _OTHER_PYTHONS = 3, 4
# A change of Python counts for as much as a framework that is this much further off.
_DAYS_FOR_A_PYTHON = 90
_FAR_AHEAD = timedelta(days=180)


def relaxations(
    prepared: Prepared, problem: Problem, installer: Installer, *, is_repeat: bool = False
) -> Iterator[Candidate]:
    """Yield the ways round a failure to lock or install, the smallest first.

    `is_repeat` says that another release has just failed to build in the same way.
    """
    candidate, because = prepared.candidate, _because(problem)
    built = problem if isinstance(problem, BuildFailed | UnreadableMetadata) else None
    is_locked = bool(built and built.package in prepared.versions)
    if prepared.lock and prepared.job.repro.installs_project and not is_locked:
        root = candidate.evidence.package_root
        yield candidate.changed(
            Change(Action.NO_INSTALL, because=because, scope=Scope.DATE),
            Change(Action.VARIABLE, "PYTHONPATH", root, "it is not installed", Scope.DATE),
        )
    elif built and built.packages:
        yield from with_conda_builds(candidate, because)
        yield from _without_build(candidate, built, because, is_repeat=is_repeat)
    elif isinstance(prepared.resolution.plan, Blocked | NotRunnable):
        for name in (name for name in FRAMEWORKS if name in map(leader_of, problem.packages)):
            yield from _other_stacks(prepared, name, because, installer)
    else:
        yield from _without_conflict(candidate, problem, installer)


def _without_build(
    candidate: Candidate, built: BuildFailed | UnreadableMetadata, because: str, *, is_repeat: bool
) -> Iterator[Candidate]:
    evidence, package, version = candidate.evidence, built.package, built.version
    if package in evidence.held:
        return
    if version and package not in evidence.not_from_index:
        failed = Version(version)
        others = candidate.with_wheels(package, failed)[:1]
        if evidence.is_imported(package):
            # A later source often builds with today's tools. If the next did not, the last may.
            later = [x for x in candidate.releases_of(package) if x.version > failed]
            source = later[-1:] if is_repeat else later[:1]
            others = releases.nearest_first({*others, *source}, failed)
        else:
            # What the program may never import is not worth a leap.
            others = [x for x in others if x.version.major == failed.major]
        yield from (candidate.repinned(package, x.version, because) for x in others)
    if not evidence.is_imported(package) or not version:
        action = Action.DROP if package in candidate.declared.names else Action.EXCLUDE
        yield candidate.changed(Change(action, package, "", because))


def _other_stacks(
    prepared: Prepared, name: str, because: str, installer: Installer
) -> Iterator[Candidate]:
    """Yield the releases of a framework that are nearest in time, and whose stack can be had."""
    candidate, evidence = without_stand_in(prepared.candidate, name), prepared.candidate.evidence
    known, runtime = evidence.sources.index.releases(name), FRAMEWORKS[name].runtime
    if name in evidence.held and not evidence.given_day:
        yield from _other_days(prepared, name, installer)
    if not known or name in evidence.fixed:
        return
    ranges = candidate.declared.range_of(name)
    version = Version(prepared.job.cell.get(name) or str(releases.wished_for(known, ranges)))
    if runtime and candidate.declared.range_of(runtime):
        unpinned = candidate.repinned(runtime, None, because)
        if installer.can_plan(unpinned, name, version):
            yield unpinned
    ranked = [x for x in installer.pythons(candidate) if x != candidate.python]
    # The ranking is for the declared release, and the next Python may have just the runtime needed.
    neighbours = nearest_first(ranked, candidate.target.minor)[:2]
    others = list(dict.fromkeys((*neighbours, *ranked)))[:_OTHER_PYTHONS]
    near = releases.nearest_first(candidate.releases_of(name), version)
    day = known[version].date if version in known else None
    found: dict[Candidate, tuple[bool, int]] = {}
    for start in (candidate, *map(candidate.on_another_python, others)):
        usable: list[tuple[Candidate, Release]] = []
        for release in near:
            moved = start.repinned(name, release.version, because)
            if installer.can_plan(moved, name, release.version):
                usable.append((moved, release))
            elif runtime and (stand_in := FRAMEWORKS[name].stand_in_runtime(release.version)):
                # One such pair is enough, since releases on their own runtime are surer.
                stays = start is candidate and release.version == version
                paired = (start if stays else moved).repinned(runtime, stand_in, because)
                if not usable and installer.can_plan(paired, name, release.version):
                    usable.append((paired, release))
            if len(usable) == _NEAREST_FRAMEWORKS:
                break
        for each, release in usable:
            away = abs(release.date - day).days if release.date and day else 0
            away += 0 if start is candidate else _DAYS_FOR_A_PYTHON
            # The dependencies of a much later framework are of its own time.
            released = release.date.date() if release.date else each.day
            is_far_ahead = released - each.day >= _FAR_AHEAD and not evidence.given_day
            dated = replace(each, day=settled(released)) if is_far_ahead else each
            found[dated] = release.version not in ranges, away
    yield from sorted(found, key=found.__getitem__)[:_NEAREST_FRAMEWORKS]


def _other_days(prepared: Prepared, name: str, installer: Installer) -> Iterator[Candidate]:
    """Move the date, so that the user's own range leads to a release whose stack can be had."""
    candidate, given = prepared.candidate, prepared.candidate.evidence.given
    if name in given.cell.packages or name not in prepared.job.cell:
        return
    allowed = (
        x for x in candidate.releases_of(name) if x.version in given.environment.range_of(name)
    )
    near = releases.nearest_first(allowed, Version(prepared.job.cell[name]))
    usable = (x for x in near if installer.can_plan(candidate, name, x.version))
    yield from (replace(candidate, day=x.date.date()) for x in islice(usable, 2) if x.date)


def without_stand_in(candidate: Candidate, package: str) -> Candidate:
    """Let go of the runtime that was pinned for one release of a framework that is to move."""
    runtime = FRAMEWORKS[package].runtime if package in FRAMEWORKS else None
    pins = [x for x in candidate.of(Action.REPIN) if x.subject == runtime and x.value]
    return replace(candidate, changes=tuple(x for x in candidate.changes if x not in pins))


def _without_conflict(
    candidate: Candidate, problem: Problem, installer: Installer
) -> Iterator[Candidate]:
    because, evidence, names = _because(problem), candidate.evidence, candidate.declared.names
    if loosened := _loosened(candidate, problem, installer):
        yield loosened
    absent = problem.absent if isinstance(problem, Conflict) else ()
    for name in sorted(set(absent) - set(names))[:1]:
        yield candidate.changed(Change(Action.EXCLUDE, name, "", because))
    for name in (x for x in names if x in problem.packages):
        if not (name in evidence.held or evidence.is_imported(name)):
            yield candidate.changed(Change(Action.DROP, name, "", because))


def _loosened(start: Candidate, problem: Problem, installer: Installer) -> Candidate | None:
    """Free the pins that conflicts name until there is a lock, then take back what can be."""
    lists = start.declared
    bounded = {name_of(x) for x in (*lists.requires, *lists.constraints) if x != name_of(x)}
    bounded -= start.evidence.not_from_index
    bounded -= {x.subject for x in start.of(Action.REPIN) if x.subject in FRAMEWORKS}
    reasons: dict[str, str] = {}

    def freed(names: Iterable[str]) -> Candidate:
        return start.changed(*(Change(Action.REPIN, x, "", reasons[x]) for x in names))

    while True:
        if not (named := sorted(bounded.intersection(problem.packages) - reasons.keys())):
            return None
        reasons |= dict.fromkeys(named, _because(problem))
        if not isinstance(found := installer.lock(freed(reasons)).resolution, Unresolved):
            break
        if isinstance(found.plan, Blocked) or isinstance(found.problem, BuildFailed):
            return freed(reasons)
        problem = found.problem
    # What the program imports matters most, so it is the last to be given up.
    names = sorted(reasons, key=start.evidence.is_imported)
    needed = minimize(names, lambda sets: _statuses(map(freed, sets), installer)).culprits
    candidate = freed(needed)
    for name in needed:
        candidate = _tightened(candidate, name, start, installer)
    return candidate


def _tightened(freed: Candidate, package: str, start: Candidate, installer: Installer) -> Candidate:
    """Pin a freed package to the release nearest its declared one that still locks."""
    lock, known = installer.lock(freed).lock, freed.evidence.sources.index.releases(package)
    if not (lock and known and package in lock.versions):
        return freed
    wished = releases.wished_for(known, start.declared.range_of(package))
    found, because = Version(lock.versions[package]), freed.of(Action.REPIN, package)[0].because
    low, high = sorted((wished, found))
    between = [x.version for x in freed.usable(package) if low < x.version < high]
    versions = [wished, *sorted(between, reverse=found < wished), found]
    steps = [freed.repinned(package, version, because) for version in versions]
    ends = {0: Status.GOOD, len(steps) - 1: Status.BAD}
    boundary = find_boundary(ends, lambda chosen: _statuses((steps[x] for x in chosen), installer))
    return steps[boundary.first_bad]


def _statuses(candidates: Iterable[Candidate], installer: Installer) -> list[Status]:
    """The core's searches look for the least that is BAD, so here that stands for a lock."""
    return [Status.BAD if installer.lock(each).lock else Status.GOOD for each in candidates]


def _because(problem: Problem) -> str:
    return one_line(problem.cause, 200)
