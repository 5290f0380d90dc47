"""The environments on the way from a start to a goal, each locked and none older than the start."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache
from itertools import chain, islice

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from repromatrix.diagnosis.distributions import holder_among
from repromatrix.errors import InputError
from repromatrix.frameworks import FRAMEWORKS, leader_of
from repromatrix.resolve.environment import name_of, parse, public_version
from repromatrix.resolve.index import Release
from repromatrix.resolve.pythons import python_release_day
from repromatrix.resolve.target import Target
from repromatrix.runner.evaluation import Unresolved
from repromatrix.search.core import releases
from repromatrix.search.revive.candidate import Action, Candidate, Change, Scope
from repromatrix.search.revive.conda_builds import with_conda_builds
from repromatrix.search.revive.evidence import settled
from repromatrix.search.revive.goal import Goal
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.lifting import lasting, lifted
from repromatrix.search.revive.remedies import Remedies
from repromatrix.search.revive.suspects import leader_among
from repromatrix.search.revive.tried import Prepared, Tried
from repromatrix.study.axes import PYTHON
from repromatrix.system.days import today

DAY = timedelta(days=1)
_MAX_RELAXATIONS, _WAYS_ROUND = 4, 3


@dataclass(frozen=True)
class Waypoint:
    python: str
    day: date


def versions_in(prepared: Prepared) -> dict[str, Version]:
    """Return what a lock has from an index, but for a framework's companions, which follow it."""
    if not (lock := prepared.lock):
        return {}
    by_url = {x.name for x in lock.packages if x.url} - FRAMEWORKS.keys()
    return {
        name: public_version(version)
        for name, version in lock.versions.items()
        if name not in by_url and leader_of(name) not in lock.versions.keys() - {name}
    }


class Route:
    def __init__(self, installer: Installer, start: Tried, goal: Goal) -> None:
        self.base = lifted(start, frees_given=goal.frees_given)
        """What every step is made from. The changes that mend a step are added to it."""
        evidence = self.base.evidence
        self._installer = installer
        self._platform = self.base.target.platform
        self._has_stack = cache(self._can_plan)
        self._floors = versions_in(start)
        self.pins = goal.versions(evidence.sources)
        """The releases that the goal names."""
        given = evidence.given.environment
        ranged = (x for x in (*given.requires, *given.constraints) if parse(x).specifier)
        self.fixed = {*map(name_of, ranged), *evidence.given.cell.packages}
        """The packages whose versions the user's flags have fixed."""
        self._holds: dict[str, Change] = {}
        self._conda = start.candidate.of(Action.CONDA)
        self._goal = goal
        self._refuse_going_back(start)
        self.day = self._last_day()
        self._pythons = self._pythons_ahead()

    def important(self, packages: Collection[str]) -> list[str]:
        """Return those of some packages that the program imports or stands on, frameworks first."""
        possible = self.base.evidence.imports.possible
        imported = {holder_among(module, packages) for module in possible}
        # Where nothing is known of the program, it may import whatever is declared.
        named = sorted(filter(None, imported)) if possible else self.base.declared.names
        found = (leader_among(x, packages) for x in named)
        return [x for x in dict.fromkeys((*FRAMEWORKS, *found)) if x in packages]

    def hold(self, package: str, version: str, because: str) -> None:
        """Keep a package, or Python, at most at a version from now on."""
        if package == PYTHON:
            self._pythons = [x for x in self._pythons if Version(x) <= Version(version)]
        else:
            bound = Change(
                Action.BOUND, package, f"<={version}", because, Scope.ALWAYS, is_certain=True
            )
            self._holds[package] = bound

    def release(self, package: str) -> None:
        if package == PYTHON:
            self._pythons = self._pythons_ahead()
        self._holds.pop(package, None)

    def keep(self, mended: Candidate) -> None:
        """Make in every later step the changes that have mended one."""
        self.base = self.base.changed(*lasting(mended))

    def end(self) -> Prepared:
        """Lock the goal, with what is held back, on the Python that suits it best."""
        first = self.prepare(Waypoint(self._last_python(self._floors), self.day), is_end=True)
        # Only a lock shows what the newest releases bring in, and what they no longer do.
        python = self._last_python(versions_in(first) or self._floors)
        second = self.prepare(Waypoint(python, self.day), is_end=True)
        others = (x for x in reversed(self._last_pythons()) if x != python)
        further = (self.prepare(Waypoint(x, self.day), is_end=True) for x in islice(others, 2))
        return next((x for x in chain((second, first), further) if x.lock), second)

    def steps(
        self, first: Waypoint, last: Waypoint | None, end: Prepared, days: Iterable[date]
    ) -> list[Waypoint]:
        """Return the way to the end, or as far as `last`. A step moves the Python or the date.

        Python goes up only when the releases of a day need it, and else last of all.
        """
        ends = Version(first.python), Version(end.candidate.python or first.python)
        pythons = [x for x in self._pythons if ends[0] <= Version(x) <= ends[1]] or [first.python]
        needed = self.important(versions_in(end) or self._floors)
        steps = [Waypoint(pythons[0], first.day)]
        for day in sorted({*(x for x in days if first.day < x < self.day), self.day}):
            python = self._best(pythons, needed, day)[0]
            steps += [Waypoint(x, steps[-1].day) for x in pythons[1 : pythons.index(python) + 1]]
            steps.append(Waypoint(python, day))
            pythons = pythons[pythons.index(python) :]
        steps += [Waypoint(x, self.day) for x in pythons[1:]]
        last = last or steps[-1]
        before = (x for x in steps if x.day <= last.day and _minor(x.python) <= _minor(last.python))
        return list(dict.fromkeys((*before, last)))

    def prepare(self, step: Waypoint, *, is_end: bool = False) -> Prepared:
        """Lock a step. What the goal names is exact at the end, and a limit on the way there."""
        action, sign = (Action.REPIN, "==") if is_end else (Action.BOUND, "<=")
        named = (
            Change(
                action, name, f"{sign}{version}", "--to asks for it", Scope.ALWAYS, is_certain=True
            )
            for name, version in self.pins.items()
            if name not in self._holds
        )
        candidate = replace(self.base, python=step.python, day=step.day)
        candidate = candidate.changed(*named, *self._holds.values())
        # A conda build is of one Python and one time, so each step has its own.
        built = with_conda_builds(candidate, self._conda[0].because) if self._conda else iter(())
        return self.locked(next(built, candidate))

    def locked(self, candidate: Candidate) -> Prepared:
        """Lock a candidate on its own Python, getting round what cannot be had if need be."""
        first = prepared = self.as_it_is(candidate)
        for _ in range(_MAX_RELAXATIONS):
            if not isinstance(prepared.resolution, Unresolved):
                return prepared
            ways = Remedies(self.described(prepared), self._installer).known()
            allowed = (x for x in ways if self.may_follow(x, prepared.candidate))
            tried = list(map(self.as_it_is, islice(allowed, _WAYS_ROUND)))
            if not (found := next((x for x in tried if x.lock), None) or next(iter(tried), None)):
                break
            prepared = found
        return prepared if prepared.lock else first

    def described(self, prepared: Prepared) -> Tried:
        """Return the result of what has no lock, which takes no attempt."""
        done = self._installer.experiment.peek(prepared.trial)
        return Tried(prepared.candidate, prepared.trial, prepared.resolution, done)

    def as_it_is(self, candidate: Candidate) -> Prepared:
        """Lock a candidate, with a lower bound on each package that would otherwise go back."""
        while True:
            prepared = self._installer.on_its_python(candidate)
            floors = [
                Change(
                    Action.BOUND, name, f">={old}", "it ran with that", Scope.DATE, is_certain=True
                )
                for name, version in versions_in(prepared).items()
                if version < (old := self._floors.get(name, version))
            ]
            if (bounded := candidate.changed(*floors)) == candidate:
                return prepared
            candidate = bounded

    def may_follow(self, new: Candidate, old: Candidate) -> bool:
        """Tell whether a remedy keeps the step's Python and date, and the versions asked for."""
        changes = [x for x in new.changes if x not in old.changes]
        decided = {*self.pins, *self._holds}
        return (new.python, new.day) == (old.python, old.day) and not any(
            x.action in (Action.BOUND, Action.PYTHON) or x.subject in decided for x in changes
        )

    def releases_of(self, package: str) -> list[Release]:
        listed = self.base.evidence.sources.index.releases(package)
        return [x for x in listed.values() if x.ordinary]

    def newest(self, package: str) -> Release | None:
        """Return the last release by the goal's day that one of the goal's Pythons can have."""
        listed = reversed(self._out_by(package, self.day))
        pythons = self._last_pythons()
        return next((x for x in listed if any(self._has(package, x, y) for y in pythons)), None)

    def _out_by(self, package: str, day: date) -> list[Release]:
        hold, pin = self._holds.get(package), self.pins.get(package)
        limit = SpecifierSet(hold.value if hold else f"<={pin}" if pin else "")
        limit &= self.base.evidence.given.environment.range_of(package)
        if version := self.base.evidence.given.cell.packages.get(package):
            limit &= f"=={version}"
        is_exempt = pin and day == self.day
        listed = (x for x in self.releases_of(package) if x.version in limit)
        return [x for x in listed if is_exempt or not x.date or x.date.date() <= day]

    def _has(self, package: str, release: Release, python: str, day: date | None = None) -> bool:
        """Tell whether a release can be had on a Python with nothing to compile."""
        target = Target(python, self._platform)
        if package in FRAMEWORKS and not self._has_stack(package, release.version, python):
            return False
        if not release.is_compiled:
            return releases.is_usable(release, target)
        # A release's wheels are uploaded over some days, and those for a new Python much later.
        last = settled(day or self.day)
        files = (x for x in release.files if not x.uploaded or x.uploaded.date() <= last)
        return any(map(target.takes, files))

    def _can_plan(self, framework: str, version: Version, python: str) -> bool:
        candidate = replace(self.base, python=python).repinned(framework, None, "")
        return self._installer.can_plan(candidate, framework, version)

    def _best(self, pythons: list[str], packages: Collection[str], day: date) -> list[str]:
        """Return the Pythons that have the most of a day's newest releases, the oldest first."""
        newest = {x: listed[-1] for x in packages if (listed := self._out_by(x, day))}
        asked = {*self.pins, *self._holds, *self.fixed}
        ranks = (asked, FRAMEWORKS, self.important(packages), packages)

        def lacks(python: str) -> list[int]:
            lacked = {x for x, release in newest.items() if not self._has(x, release, python, day)}
            return [len(lacked.intersection(rank)) for rank in ranks]

        out = [x for x in pythons if python_release_day(x) <= day or x == pythons[0]]
        scores = {python: lacks(python) for python in out}
        return [python for python in out if scores[python] == min(scores.values())]

    def _last_pythons(self) -> list[str]:
        return self._pythons[-1:] if self._goal.python else self._pythons

    def _last_python(self, packages: Collection[str]) -> str:
        pythons = self._last_pythons()
        if not self.pins:
            return self._best(pythons, packages, self.day)[-1]
        if pythons[0] in self._best(pythons, {*self.pins, *self._holds}, self.day):
            return pythons[0]
        return self._best(pythons, packages, self.day)[0]

    def _pythons_ahead(self) -> list[str]:
        """Return the start's Python, and the later ones that the user and the goal allow."""
        first, last = self.base.target, self._goal.python
        listed = self.base.evidence.pythons or self._installer.space.chooser.pythons
        later = sorted((x for x in listed if _minor(x) > _minor(first.python)), key=Version)
        if last is None or last == first.minor:
            return [first.python, *([] if last else later)]
        return [*(x for x in (first.python, *later) if _minor(x) < _minor(last)), last]

    def _last_day(self) -> date:
        evidence, index = self.base.evidence, self.base.evidence.sources.index
        days = (releases.release_day(index, name, str(x)) for name, x in self.pins.items())
        of_pins = max((settled(day or today()) for day in days), default=today())
        return max(self._goal.day or evidence.given_day or of_pins, self.base.day)

    def _refuse_going_back(self, start: Tried) -> None:
        goal, python, has = self._goal, self.base.target.minor, start.versions
        older = [f"Python {python}"] if goal.python and _minor(goal.python) < _minor(python) else []
        if goal.day and goal.day < self.base.day:
            older.append(f"the releases of {self.base.day}")
        for name, version in self.pins.items():
            if name not in has:
                raise InputError(
                    f"--to: the program runs without {name}. Check the name, or add --with {name}."
                )
            if version < public_version(has[name]):
                older.append(f"{name} {has[name]}")
        if older:
            raise InputError(
                f"--to: the program already runs on {older[0]}, and this only goes forward. Name "
                "something newer, or give an older start with --as-of, --python or --with."
            )


def _minor(python: str) -> tuple[int, ...]:
    return Version(python).release[:2]
