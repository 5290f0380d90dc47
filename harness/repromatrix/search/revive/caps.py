"""Find what keeps the goal's lock below the newest releases, and clear what can be cleared."""

from dataclasses import dataclass, field
from datetime import timedelta

from packaging.version import Version

from repromatrix.problems import Conflict, Problem
from repromatrix.runner.evaluation import Unresolved
from repromatrix.search.revive.candidate import Action, Change, Scope
from repromatrix.search.revive.route import Route, versions_in
from repromatrix.search.revive.tried import Prepared

# A package that the program does not import may lag this far without remark.
_ANCIENT = timedelta(days=365)


@dataclass(frozen=True)
class Cap:
    """A library whose own requirements keep a package below a release."""

    library: str
    package: str
    wanted: Version
    refused: Prepared
    """The environment that would have had that release, and cannot be locked."""


@dataclass
class Uncapping:
    route: Route
    prepared: Prepared
    """The newest lock so far."""
    may_drop: bool = True
    """Whether a declared package that the program does not import may make way."""
    caps: list[Cap] = field(default_factory=list)
    dropped: list[Change] = field(default_factory=list)

    def run(self) -> "Uncapping":
        asked: set[str] = set()
        while name := next((x for x in self._behind() if x not in asked), None):
            asked.add(name)
            self._raise(name)
        behind = self._behind()
        caps = {(x.library, x.package): x for x in self.caps if x.package in behind}
        self.caps = list(caps.values())
        return self

    def _behind(self) -> dict[str, Version]:
        """Return the release that is wanted of each package that the lock has an older one of."""
        route, has = self.route, versions_in(self.prepared)
        if route.pins:  # the rest are whatever goes with these
            return {k: x for k, x in route.pins.items() if has.get(k, x) < x}
        important, behind = route.important(has), {}
        limited = {x.subject for x in route.base.of(Action.ADD) if x.value}
        for name in dict.fromkeys((*important, *has)):
            newest = None if name in route.fixed | limited else route.newest(name)
            if not newest or newest.version <= has[name]:
                continue
            day = next((x.date for x in route.releases_of(name) if x.version == has[name]), None)
            if name in important or (day and newest.date and newest.date - day > _ANCIENT):
                behind[name] = newest.version
        return behind

    def _raise(self, name: str) -> None:
        route, has, wanted = self.route, versions_in(self.prepared), self._behind()[name]
        important = route.important(has)
        while True:
            raised = self.prepared.candidate.changed(_at_least(name, wanted))
            alone = route.as_it_is(raised)
            now = versions_in(alone)
            fallen = [_at_least(x, has[x]) for x in important if now.get(x, has[x]) < has[x]]
            together = route.as_it_is(raised.changed(*fallen)) if fallen else alone
            if not isinstance(together.resolution, Unresolved):
                # To meet a bound, a dated lock may take what came out after the goal's day.
                if route.pins or _after_its_day(together) <= _after_its_day(self.prepared):
                    self.prepared = together
                return
            problem = together.resolution.problem
            if route.fixed.intersection(problem.packages):
                return
            if not self._drop(problem):
                break
        others = [x for x in problem.packages if x in has and x != name]
        depended_on = problem.depended_on if isinstance(problem, Conflict) else (name,)
        if name in depended_on:
            if name in important or route.pins:
                # In a chain of dependencies, the last link has the cap.
                library = next((x for x in others if x in depended_on), next(iter(others), name))
                self.caps.append(Cap(library, name, wanted, together))
        elif alone.lock:
            # The resolver went back to before the library had its cap, which only hides that.
            self.prepared = alone
            lower = [x.subject for x in fallen]
            self.caps += [Cap(name, x, has[x], together) for x in lower]
        else:
            self.caps.append(Cap(name, name, wanted, together))

    def _drop(self, problem: Problem) -> bool:
        """Drop a declared package that is party to a conflict, if the program can do without."""
        candidate, has = self.prepared.candidate, versions_in(self.prepared)
        important = self.route.important(has)
        held_back = [x for x in problem.packages if x in important]
        idle = (x for x in problem.packages if x in candidate.declared.names and x not in important)
        if not (self.may_drop and held_back):
            return False
        for each in idle:
            because = f"nothing imports it, and it holds {held_back[0]} back"
            change = Change(Action.DROP, each, "", because, Scope.ALWAYS, is_certain=True)
            without = self.route.as_it_is(candidate.changed(change))
            if without.lock and each not in without.lock.versions:
                self.prepared = without
                self.dropped.append(change)
                return True
        return False


def _after_its_day(prepared: Prepared) -> set[str]:
    return prepared.lock.dates.later.keys() & prepared.lock.versions if prepared.lock else set()


def _at_least(name: str, version: Version) -> Change:
    because = "the resolver would take an older release"
    return Change(Action.BOUND, name, f">={version}", because, Scope.DATE, is_certain=True)
