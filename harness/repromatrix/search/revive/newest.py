"""Move an environment that runs to newer releases, as far as it goes, and name what stops it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from itertools import islice

from packaging.version import Version

from repromatrix.search.core.algorithms import COARSE, Status, find_boundary
from repromatrix.search.names.search import NameProbes
from repromatrix.search.revive.blockers import Blocker, Dissection
from repromatrix.search.revive.candidate import Candidate
from repromatrix.search.revive.caps import Cap, Uncapping
from repromatrix.search.revive.goal import Goal
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.remedies import Remedies
from repromatrix.search.revive.route import DAY, Route, Waypoint, versions_in
from repromatrix.search.revive.suspects import (
    first_lacking,
    fixes_for,
    holder_of_missing,
    kind_of_failure,
    suspects,
    with_new_failure,
)
from repromatrix.search.revive.tried import Prepared, Tried
from repromatrix.study.axes import PYTHON
from repromatrix.text import listed

_MAX_BLOCKERS, _MAX_MENDS, _REMEDIES = 4, 6, 2


class Advance:
    """Holds the best so far, which is still there when the experiment is cut short."""

    def __init__(
        self,
        installer: Installer,
        start: Tried,
        attempt: Callable[[Prepared], Tried],
        is_good: Callable[[Tried], bool],
    ) -> None:
        self.reached = start
        """The newest environment that is good."""
        self.at_goal: Tried | None = None
        """The last attempt at the goal itself."""
        self.has_arrived = False
        self.blockers: list[Blocker] = []
        self._start = start
        self._installer = installer
        self._say = installer.experiment.say
        self._attempt = attempt
        self._is_good = is_good
        self._tried: dict[object, Tried] = {_identity(start): start}
        self._attempted = {start.trial.key}
        self._hopeless: set[str] = set()
        """The kinds of failure that no remedy has changed."""
        self._route: Route

    def go(self, goal: Goal) -> None:
        self._say("looking for the newest releases that fit together")
        self._route = route = Route(self._installer, self.reached, goal)
        end, caps = self._try_goal()
        self.has_arrived = self._is_good(end) and not caps
        found: list[Blocker] = []
        while not self._is_good(end) and len(found) < _MAX_BLOCKERS:
            beside = tuple(dict.fromkeys(x.package for x in found))
            blocker = self._blocker(end)
            found.append(replace(blocker, beside=tuple(x for x in beside if x != blocker.package)))
            # A package that is held back further has only one boundary that matters.
            found = list({x.package: x for x in found}.values())
            self.blockers = [*found, *caps]
            self._say(f"blocked: {found[-1]}")
            if not self._hold(blocker):
                return
            before, end = end, self._try(route.end(), is_end=True)
            if _identity(end) == _identity(before):
                return
        if self._is_good(end):
            for blocker in found[:-1]:
                self._check(blocker)

    def _try_goal(self, *, may_drop: bool = True) -> tuple[Tried, list[Blocker]]:
        """Return how the goal's environment fares, and the libraries whose caps hold it down."""
        route, start = self._route, self.reached
        prepared = route.end()
        if not prepared.lock and route.pins:
            below = route.prepare(Waypoint(prepared.candidate.target.python, route.day))
            prepared = below if below.lock else prepared
        uncapped = Uncapping(route, prepared, may_drop).run()
        self.blockers = caps = [self._of_cap(x, uncapped.prepared) for x in uncapped.caps]
        base = route.base
        route.base = base.changed(*uncapped.dropped)
        end = self._try(uncapped.prepared, is_end=True, is_goal=True)
        if end.lock and (first := self._tried.get(_identity(uncapped.prepared))):
            # A release that does not install is mended with an earlier one.
            old, new = versions_in(end), versions_in(first)
            lower = (x for x in route.important(old) if old[x] < new.get(x, old[x]))
            caps += [Blocker(x, str(old[x]), str(new[x]), first) for x in lower]
        if uncapped.dropped and not self._is_good(end):
            # No import shows that a program needs a plugin, or a package's command.
            without = self._installer.lock(start.candidate.changed(*uncapped.dropped))
            if without.lock and not self._is_good(self._run(without)):
                route.base = base
                return self._try_goal(may_drop=False)
        return end, caps

    def _of_cap(self, cap: Cap, prepared: Prepared) -> Blocker:
        version, refused = str(versions_in(prepared)[cap.library]), self._run(cap.refused)
        if cap.library == cap.package:
            return Blocker(cap.library, version, str(cap.wanted), refused)
        return Blocker(cap.library, version, None, refused, f"{cap.package} {cap.wanted}")

    def _hold(self, blocker: Blocker) -> bool:
        """Keep a blocker at its last good release, if it has one that can be asked for."""
        can_hold = blocker.package in (PYTHON, *versions_in(self.reached))
        if not (can_hold and blocker.last_good and blocker.first_bad):
            return False
        because = f"{blocker.first_bad} fails: {blocker.failed.because}"
        self._route.hold(blocker.package, blocker.last_good, because)
        return True

    def _check(self, blocker: Blocker) -> None:
        """Let a blocker go if a later release has cured it, so that only the others matter."""
        route = self._route
        route.release(blocker.package)
        prepared = route.end()
        is_new = prepared.lock and _identity(prepared) != _identity(self.reached)
        if not (is_new and self._is_good(self._try(prepared, is_end=True))):
            self._hold(blocker)
            return
        self.blockers = [
            replace(x, beside=tuple(name for name in x.beside if name != blocker.package))
            for x in self.blockers
            if x.package != blocker.package or x.capped
        ]

    def _blocker(self, end: Tried) -> Blocker:
        """Go as far as is good on the way to a failing end, and dissect the next step."""
        route, first = self._route, self.reached.candidate
        days = self._days(end)
        low, high = Waypoint(first.target.python, first.day), None
        bad, guessed = end, set[str]()
        # A failure mostly tells which release brought it, and two attempts then settle that.
        while (kind := kind_of_failure(bad)) not in guessed:
            guessed.add(kind)
            likely = self._likely_day(bad)
            days |= {likely - DAY, likely} if likely else set()
            for step in self._likely_steps(bad, likely, route.steps(low, high, end, days)[:-1]):
                tried = self._try(route.prepare(step))
                if self._is_good(tried):
                    low = step
                elif tried.result.outcome.ran:
                    high, bad = step, tried
                    break
        bad = self._bisect(route.steps(low, high, end, days), bad)
        return Dissection(self.reached, bad, self._installer, self._run, self._is_good).blocker()

    def _bisect(self, steps: list[Waypoint], bad: Tried) -> Tried:
        """Return the first failure after what is reached. The last step is known to fail."""
        route, last = self._route, len(steps) - 1
        failures, kinds, passed = {last: bad}, {kind_of_failure(bad)}, -1

        def status(at: int) -> Status:
            nonlocal passed
            if at <= passed:
                return Status.GOOD
            failures[at] = tried = self._try(route.prepare(steps[at]))
            if self._is_good(tried):
                passed = at
                return Status.GOOD
            if (kind := kind_of_failure(tried)) in kinds:
                return Status.BAD
            if not tried.result.outcome.ran:
                return Status.SKIP
            # Another failure may be one that some release had for a while, and no blocker.
            kinds.add(kind)
            later = (at + min(x for x in failures if x > at)) // 2
            return Status.GOOD if later > at and status(later) is Status.GOOD else Status.BAD

        # What is reached comes before the first step, which may have had pins lifted.
        ends = {-1: Status.GOOD, last: Status.BAD}
        found = find_boundary(ends, lambda x: list(map(status, x)), resolution=COARSE // 4)
        return failures[found.first_bad]

    def _days(self, end: Tried) -> set[date]:
        """Return a day of each month in which a package that differs at the end had a release."""
        old, new = versions_in(self.reached), versions_in(end)
        moved = (name for name in old if old[name] != new.get(name))
        listed = (x for name in moved for x in self._route.releases_of(name))
        days = sorted(x.date.date() for x in listed if x.date)
        return set({(x.year, x.month): x for x in days}.values())

    def _likely_day(self, bad: Tried) -> date | None:
        """Return the day of the release that a failure points to."""
        old, new = versions_in(self.reached), versions_in(bad)
        probes = NameProbes(self._installer.space, self._installer.experiment)
        for name in (x for x in suspects(bad) if x in old and old[x] < new.get(x, old[x])):
            days = {x.version: x.date for x in self._route.releases_of(name)}
            versions = [old[name], *(x for x in days if old[name] < x < new[name]), new[name]]
            if (found := first_lacking(bad, name, versions, probes)) and (day := days.get(found)):
                return day.date()
        return None

    def _likely_steps(self, bad: Tried, day: date | None, steps: list[Waypoint]) -> list[Waypoint]:
        """Return the steps on either side of the likely boundary, the earlier first."""
        if day:
            before = [x for x in steps if x.day < day][-1:]
            return [*before, *[x for x in steps if x.day >= day][:1]]
        if PYTHON in suspects(bad) and (pythons := sorted({Version(x.python) for x in steps})):
            probes = NameProbes(self._installer.space, self._installer.experiment)
            versions = [*pythons, Version(bad.candidate.target.python)]
            if found := first_lacking(bad, PYTHON, versions, probes):
                before = [x for x in steps if Version(x.python) < found][-1:]
                return [*before, *[x for x in steps if Version(x.python) >= found][:1]]
        # Perhaps only the Python is in the way.
        return [x for x in steps if x.day == self._route.day][:1]

    def _try(self, prepared: Prepared, *, is_end: bool = False, is_goal: bool = False) -> Tried:
        """Try a step, and mend what can be mended without going back."""
        tried = self._run(prepared)
        for _ in range(_MAX_MENDS):
            if is_goal and tried.lock:
                self.at_goal = tried
            if self._is_good(tried) or not (mended := self._mended(tried)):
                break
            tried, prepared = mended
            self._route.keep(prepared.candidate)
        if self._is_good(tried) and (is_end or _identity(tried) != _identity(self.reached)):
            # A lock that was met before may have been described by another date, or other bounds.
            if prepared.trial.key not in self._attempted:
                tried = self._attempt(prepared)
            self.reached = tried
        if is_goal and tried.lock:
            self.at_goal = tried
        return tried

    def _mended(self, failed: Tried) -> tuple[Tried, Prepared] | None:
        """Return the attempt of the first remedy that gets past a failure."""
        if (kind := kind_of_failure(failed)) in self._hopeless or not failed.lock:
            return None
        for candidate in islice(self._remedies(failed), _REMEDIES):
            prepared = self._route.locked(candidate)
            if prepared.lock and _identity(prepared) != _identity(failed):
                new = [str(x) for x in candidate.changes if x not in failed.candidate.changes]
                self._say(f"next: {listed(new, 3)}")
                tried = self._run(prepared)
                is_worse = failed.result.outcome.ran and not tried.result.outcome.ran
                if self._is_good(tried) or (kind_of_failure(tried) != kind and not is_worse):
                    return tried, prepared
        self._hopeless.add(kind)
        return None

    def _remedies(self, failed: Tried) -> Iterator[Candidate]:
        # The remedy for a name that is gone is an older release, which takes long to find.
        if holder_of_missing(failed) and not any(x.add or x.env for x in fixes_for(failed)):
            return iter(())
        found = Remedies(failed, self._installer).known()
        return (x for x in found if self._route.may_follow(x, failed.candidate))

    def _run(self, prepared: Prepared) -> Tried:
        """Attempt each lock once. What has no lock is only described."""
        if not prepared.lock:
            return self._route.described(prepared)
        if (key := _identity(prepared)) not in self._tried:
            self._tried[key] = self._attempt(prepared)
            self._attempted.add(prepared.trial.key)
        known = self._tried[key]
        if self._is_good(known):
            return known
        return with_new_failure(replace(known, candidate=prepared.candidate), self._start)


def _identity(prepared: Prepared) -> object:
    return prepared.identity, prepared.lock and repr(prepared.lock.build_tools)
