"""Date a program by the names that it uses, where the histories know their releases."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, lru_cache
from itertools import pairwise

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from repromatrix.diagnosis.histories import known_range
from repromatrix.diagnosis.missing_names import MissingName
from repromatrix.search.core import releases
from repromatrix.search.revive.candidate import Candidate
from repromatrix.search.revive.evidence import RepositoryEvidence, settled
from repromatrix.system.days import today


@dataclass(frozen=True)
class Lack:
    """A name that the code uses, and the release of a day that does not have it."""

    name: str
    package: str
    version: Version
    is_certain: bool
    """Whether the program imports the name as it starts, and so cannot run."""

    def __str__(self) -> str:
        return f"the code uses {self.name}, which {self.package} {self.version} lacks"


class Dating:
    """Checks all the names at once, which attempts would meet one by one."""

    def __init__(self, evidence: RepositoryEvidence) -> None:
        self._evidence = evidence
        self._needs: dict[MissingName, SpecifierSet] = {}
        for name in _with_parents(evidence.modules.names_used(evidence.imports)):
            is_free = name.holder != "python" and name.holder not in evidence.fixed
            if is_free and (ranges := known_range(name)):
                self._needs[name] = ranges
        self._certain = set(_with_parents(evidence.imports.certain))
        declared = Candidate(evidence, evidence.day).environment
        self._released: dict[str, dict[Version, date]] = {}
        for package in {name.holder for name in self._needs}:
            listed = evidence.sources.index.releases(package)
            allowed = releases.within(listed, declared.range_of(package))
            self._released[package] = {x.version: x.date.date() for x in allowed if x.date}

    def lacks(self, day: date) -> list[Lack]:
        """Return what the releases of a day lack, the certain first."""
        versions = {
            package: max((x for x in days if days[x] <= day), default=min(days))
            for package, days in self._released.items()
            if days
        }
        found = (
            Lack(str(name), name.holder, version, name in self._certain)
            for name, ranges in self._needs.items()
            if (version := versions.get(name.holder)) and not ranges.contains(version, True)
        )
        return sorted(found, key=lambda lack: not lack.is_certain)

    @cached_property
    def best_day(self) -> date:
        """The day that lacks least, and of those the nearest to the repository's own."""
        own = self._evidence.day
        if not self.lacks(own):
            return own
        days = {own}
        for released in self._released.values():
            for day, following in pairwise([*sorted(released.values()), date.max]):
                days.add(max(day, min(settled(day), following - timedelta(days=1))))

        def distance(day: date) -> tuple[int, int, timedelta, date]:
            lacks = self.lacks(day)
            return sum(x.is_certain for x in lacks), len(lacks), abs(day - own), day

        return min(days, key=distance)

    def mended(self, day: date, other: date) -> list[Lack]:
        """Return what the releases of one day lack, and those of the other have."""
        still = {lack.name for lack in self.lacks(other)}
        return [lack for lack in self.lacks(day) if lack.name not in still]

    def cannot_start(self, day: date) -> bool:
        """Tell whether an import must fail on a day, where on the best day none does."""
        fails = any(lack.is_certain for lack in self.lacks(day))
        return fails and not any(lack.is_certain for lack in self.lacks(self.best_day))

    def first_days(self) -> list[date]:
        """Return the days to start from, in order."""
        evidence = self._evidence
        if evidence.given_day:
            return [evidence.given_day]
        days = [day for day in (evidence.day, today()) if not self.cannot_start(day)]
        # A name may stand in code that never runs, so it only outweighs a file's time.
        is_doubtful = evidence.day not in days or not evidence.is_dated_by_git
        return [self.best_day, *days] if is_doubtful else days


@lru_cache(maxsize=1)
def dating_of(evidence: RepositoryEvidence) -> Dating:
    """Read the code once for a whole search."""
    return Dating(evidence)


def _with_parents(names: frozenset[str]) -> list[MissingName]:
    """Return `a.b` and `a.b.c` for `a.b.c`."""
    split = (name.split(".") for name in sorted(names))
    return [MissingName(".".join(x[:n]), x[n]) for x in split for n in range(1, len(x))]
