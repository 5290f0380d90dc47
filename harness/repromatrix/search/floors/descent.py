"""Go down one package's releases from one that passes, and say what they show of its bound."""

from collections.abc import Iterator, Sequence

from packaging.version import Version

from repromatrix.frameworks import framework_of
from repromatrix.resolve.environment import public_version
from repromatrix.search.core.algorithms import COARSE, Status, find_boundary
from repromatrix.search.core.criteria import SameFailure, how_it_fails
from repromatrix.search.core.experiment import CONFIRMATIONS
from repromatrix.search.floors.answer import Floor, FloorVerdict
from repromatrix.search.floors.declared import Dependency
from repromatrix.search.floors.environments import Environments, Pins, Probe, Setting
from repromatrix.text import counted, listed, one_line, sentence

# What keeps this many releases in a row from installing will keep the older ones too.
_UNINSTALLABLE_IN_A_ROW = 3


class Descent:
    def __init__(
        self, line: Dependency, others: Sequence[Dependency], environments: Environments, limit: int
    ) -> None:
        """`others` are the package's lines that hold beside this one, none with a higher bound."""
        assert environments.start
        self.name, self.line = line.name, line
        self._environments, self._limit = environments, limit
        self._top = public_version(environments.start.result.packages[self.name])
        self.seen = {self._top: environments.start}
        ranges = line.with_floor(None).allowed
        self._others_allow = line.with_floor(None).allowed
        for other in others:
            ranges &= other.with_floor(None).allowed
            if other.floor != line.floor:
                self._others_allow &= other.allowed
        listed = list(ranges.filter(reversed(environments.releases(self.name))))
        self._has_newer = any(x > self._top for x in listed)
        self._older = [x for x in listed if x < self._top]
        allowed = line.allowed.filter(self._older)
        usable = [x for x in allowed if environments.can_install({self.name: x})]
        self._unavailable = {
            x: why for x in usable if (why := environments.why_unavailable(self.name, x))
        }
        self._candidates = [x for x in usable if x not in self._unavailable]
        framework, oldest = framework_of(self.name), min(listed, default=self._top)
        is_elsewhere = bool(framework and framework.is_released_elsewhere(self.name))
        self._allows_unlisted = is_elsewhere and not (line.floor and line.floor >= oldest)

    @property
    def failing(self) -> Version | None:
        return max((x for x, seen in self.seen.items() if seen.status is Status.BAD), default=None)

    @property
    def passing(self) -> list[Version]:
        """The releases that passed, newest first, as far down as the first that failed."""
        passed, failing = (x for x, seen in self.seen.items() if seen.passed), self.failing
        return sorted((x for x in passed if not failing or x > failing), reverse=True)

    @property
    def goes_on_unlisted(self) -> bool:
        """Whether nothing failed, and the line allows older releases that the index has deleted."""
        return self._allows_unlisted and not self.failing

    def trying(self, version: Version) -> tuple[Pins, Setting | None, Setting]:
        """Return a release, and where to attempt it: in its own time, or as the one above it."""
        above = self.seen[min(x for x in self.passing if x > version)]
        # A day older than one that was too old takes long to lock, and can refute no bound.
        is_dated = above.is_in_own_time or version in self.line.allowed
        return {self.name: version}, None if is_dated else above.setting, above.setting

    def walk(self) -> Iterator[Version]:
        """Yield the releases to run, newest first. Each must be in `seen` before the next."""
        count, misses = min(len(self._candidates), self._limit), 0
        for step in range(1, count + 1):
            if misses < _UNINSTALLABLE_IN_A_ROW or (step == count and self.line.floor):
                yield (version := self._candidates[len(self._candidates) * step // count - 1])
                if self.failing:
                    return
                misses = misses + 1 if self.seen[version].status is Status.SKIP else 0
        for version in [x for x in self._older if x not in self.line.allowed][: self._limit]:
            if self._unproven(version) or self._why_not_lowered_to(version):
                return
            yield version

    def settle(self) -> None:
        """Narrow a failure that the walk reached by a stride, and repeat it to rule out chance."""
        if not (failing := self.failing):
            return
        between = [x for x in self._candidates if failing < x < self.passing[-1]]

        def oracle(positions: Sequence[int]) -> list[Status]:
            versions = [between[at] for at in positions]
            found = self._environments.attempt(list(map(self.trying, versions)))
            self.seen.update(zip(versions, found, strict=True))
            return [self.seen[x].status for x in versions]

        find_boundary({-1: Status.GOOD, len(between): Status.BAD}, oracle, resolution=COARSE)
        trial = self.seen[self.failing or failing].trial
        times = CONFIRMATIONS if failing in self.line.allowed else 1
        self._environments.experiment.confirm([trial], SameFailure(), times)

    def floor(self, line: Dependency) -> Floor:
        """Return what was found, for this line or another with the same bound."""
        floor, failing, verdict = self.passing[-1], self.failing, self._verdict()
        below = next((x for x in self._older if x < floor), None)
        python, unproven = self.seen[floor].setting.python, self._unproven(floor)
        bound = f"The declared {line.floor}"
        opening = {
            FloorVerdict.TRUE: f"{bound} is right.",
            FloorVerdict.FALSE: f"{bound} is false." if line.floor else "It needs a lower bound.",
            FloorVerdict.TOO_HIGH: f"{bound} is higher than it need be.",
            FloorVerdict.MISSING: "It has no lower bound.",
            FloorVerdict.UNINSTALLABLE: f"{bound} cannot be installed here, so it is not tested.",
            FloorVerdict.UNPROVEN: f"{bound} is neither proven nor refuted.",
        }
        sentences = [opening[verdict], f"{floor} passes on Python {python}."]
        sentences += map(self._fate, dict.fromkeys(filter(None, (below, failing))))
        if self._allows_unlisted and not below:
            sentences.append("Older releases were not run, since the index has deleted them.")
        if unproven:
            sentences.append(f"Not shown to pass above it: {listed(list(map(str, unproven)))}.")
            sentences.append(self._fate(unproven[0]))
        if self._has_newer:
            sentences.append(f"Releases after {self._top} are not covered.")
        if not failing and verdict in (FloorVerdict.TOO_HIGH, FloorVerdict.MISSING):
            sentences.append("No release failed, so check that the command uses it.")
        advised = self._advised(verdict)
        if advised and advised != floor:
            sentences.append(f"The new bound rules out only what failed, so it is {advised}.")
        return Floor(
            package=self.name,
            declared=str(line.floor) if line.floor else None,
            floor=str(floor),
            exact=below == failing and bool(below or not self._allows_unlisted),
            verdict=verdict,
            summary=" ".join(sentences),
            python=python,
            last_failing=str(failing) if failing else None,
            unproven=list(map(str, unproven)),
            extra=line.extra,
            requirement=(line.with_floor(advised) if advised else line).requirement,
        )

    def _advised(self, verdict: FloorVerdict) -> Version | None:
        """Return the bound to declare, or None to keep the line. Only a failure raises a bound."""
        floor, failing = self.passing[-1], self.failing
        if failing and verdict is FloorVerdict.FALSE:
            return min(self.line.allowed.filter(x for x in (floor, *self._older) if x > failing))
        if verdict is FloorVerdict.MISSING:
            return None if self._ends_at_hosts_limit() else floor
        return floor if verdict is FloorVerdict.TOO_HIGH else None

    def _ends_at_hosts_limit(self) -> bool:
        """Tell whether another host might run a release that is allowed, and below the floor."""
        beyond = [*self._unavailable, *(x for x, seen in self.seen.items() if seen.is_beyond_host)]
        below = (x for x in self.line.allowed.filter(beyond) if x < self.passing[-1])
        return self._allows_unlisted or any(below)

    def _unproven(self, low: Version) -> list[Version]:
        """Return the releases above one that were not run, or not on all the tests."""
        passing = self.passing
        return [x for x in self._older if x > low and x not in passing]

    def _why_not_lowered_to(self, version: Version) -> str | None:
        if version not in self._others_allow:
            return "another line rules it out"
        releases = self._environments.releases(self.name)
        wheels = {x for x, release in releases.items() if any(f.is_wheel for f in release.files)}
        # Old source archives seldom build with today's tools, so no user would gain by it.
        return "it has no wheel" if self._top in wheels and version not in wheels else None

    def _verdict(self) -> FloorVerdict:
        floor, allowed = self.passing[-1], self.line.allowed
        if self.failing and self.failing in allowed:
            return FloorVerdict.FALSE
        if self.line.floor is None:
            return FloorVerdict.MISSING
        if floor not in allowed:
            return FloorVerdict.TOO_HIGH
        if self._ends_at_hosts_limit():
            return FloorVerdict.UNPROVEN
        if not (below := [x for x in allowed.filter(self._older) if x < floor]):
            return FloorVerdict.UNPROVEN if self._unproven(floor) else FloorVerdict.TRUE
        has_run = any(self.seen[x].status is Status.OTHER for x in below if x in self.seen)
        return FloorVerdict.UNPROVEN if has_run else FloorVerdict.UNINSTALLABLE

    def _fate(self, version: Version) -> str:
        """Say why a release is not among those that pass."""
        if probe := self.seen.get(version):
            return sentence(f"{version} {how_it_went(probe)}")
        if version in self._unavailable:
            return sentence(f"{version} cannot be tried: {self._unavailable[version]}")
        if version not in self.line.allowed and (why := self._why_not_lowered_to(version)):
            return f"{version} was not run, since {why}."
        if not self._environments.can_install({self.name: version}):
            return f"{version} cannot be tried: it has no wheel for the project's Pythons."
        is_long = max(len(self._candidates), len(self.seen) - 1) >= self._limit
        return f"{version} was not run{'; raise --max-releases for that' if is_long else ''}."


def how_it_went(probe: Probe) -> str:
    """Return a predicate for a probe that did not pass."""
    if probe.status is Status.OTHER:
        return f"skips or lacks {counted(len(probe.lost), 'test')}: {listed(probe.lost, 2)}"
    if probe.status is Status.SKIP:
        return f"cannot be tried: {one_line(probe.result.reason, 200)}"
    return one_line(how_it_fails(probe.result), 200)
