"""Read a repro's stored bisections beside its cells, and keep those that the cells bear out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from repromatrix.diagnosis.signature import failure_of, signature
from repromatrix.report.marks import PASS, Mark, mark_of, measured
from repromatrix.results import Outcome, Result, SearchProbe, SearchSummary
from repromatrix.study.axes import CPU, CUDA, PACKAGE_KIND, as_version, axis_identity, kind_of
from repromatrix.study.cells import Cell, find_axis

_STEADY = (Outcome.REPRODUCED, Outcome.FAIL, Outcome.TIMEOUT, Outcome.INSTALL_FAILED)


@dataclass(frozen=True)
class Bisected:
    """A bisection over releases that was held at cells of the run, and agrees with them."""

    search: SearchSummary
    axis: str
    """The package that was searched, as the cells spell it."""
    good: Version
    bad: Version
    sought_from: Version
    """The release nearest to `good` with the failure that was sought. `bad` may have another."""
    probes: dict[Version, Mark]
    """The releases that gave a verdict."""
    line: list[tuple[Version, Result]]
    """The results that differ from the search's cell only in this package, oldest first."""

    @property
    def held(self) -> dict[str, str]:
        return self.search.cell or {}

    @property
    def finds_fix(self) -> bool:
        return self.good > self.bad

    @property
    def exact(self) -> bool:
        """Tell whether no release lies between the two sides."""
        yanked = filter(None, map(as_version, self.search.yanked))
        return self.search.exact and not any(map(self.lies_within, yanked))

    def lies_within(self, version: Version) -> bool:
        return min(self.good, self.bad) < version < max(self.good, self.bad)

    def brought(self, result: Result) -> bool:
        """Tell whether this result has the failure that the search traced to `sought_from`."""
        later = [(version, each) for version, each in self.line if version >= self.sought_from]
        if self.finds_fix or not any(x is result and v == later[0][0] for v, x in later):
            return False
        between = (x for v, x in self.probes.items() if self.sought_from <= v <= later[0][0])
        if any(mark is not mark_of(result) for mark in between):
            return False
        if result.outcome in (Outcome.REPRODUCED, Outcome.TIMEOUT):
            return True
        sought, found = self.search.error, failure_of(result)
        if sought and found:
            return str(signature(sought)) == str(signature(found))
        # A conflict of requirements has no signature, so only the very release is known to have it.
        return not (sought or found) and later[0][0] == self.sought_from


def find_boundaries(searches: Sequence[SearchSummary], results: Sequence[Result]) -> list[Bisected]:
    """Return the searches for a steady failure that say more about these results."""
    steady = (search for search in searches if not search.metric and search.confidence is None)
    found = (_boundary(search, results) for search in steady)
    return [boundary for boundary in found if boundary]


def probes_in_order(search: SearchSummary) -> list[SearchProbe]:
    """Return a search's probes by version or by day. Commits stay in the order they were tried."""
    steps = [probe.version for probe in search.probes]
    if all(re.fullmatch(r"\d{4}-\d\d-\d\d\S*", step) for step in steps):
        return sorted(search.probes, key=lambda probe: probe.version)
    if all(as_version(step) is not None for step in steps):
        return sorted(search.probes, key=lambda probe: PACKAGE_KIND.sort_key(probe.version))
    return search.probes


def version_in(result: Result, package: str) -> Version | None:
    """Return the result's version of a package, whether or not that is an axis."""
    for versions in (result.cell, result.packages):
        if name := find_axis(versions, package):
            return as_version(versions[name])
    return None


def line_of(cell: dict[str, str], axis: str) -> frozenset[tuple[str, object]]:
    """Return a key that cells share when they differ only on this axis."""
    others = Cell({CUDA: CPU, **cell}).without([axis])
    return frozenset(
        (axis_identity(name), kind_of(name).value_identity(value) or value)
        for name, value in others.items()
    )


def _boundary(search: SearchSummary, results: Sequence[Result]) -> Bisected | None:
    labels = (search.last_good, search.first_bad, search.signature_from or search.first_bad)
    good, bad, sought_from = (as_version(label or "") for label in labels)
    if search.kind != "releases" or search.cell is None or not (good and bad and sought_from):
        return None
    tried = {version: x for x in search.probes if (version := as_version(x.version))}
    if not {good, bad, sought_from} <= tried.keys():
        return None
    if mark_of(tried[good]) is not PASS or tried[bad].outcome not in _STEADY:
        return None
    probes = {
        version: mark_of(probe)
        for version, probe in tried.items()
        if probe.outcome.ran or probe.outcome is tried[sought_from].outcome
    }
    held = line_of(search.cell, search.package)
    line = [
        (version, result)
        for result in results
        if result.repro == search.repro
        and measured(result)
        and line_of(result.cell, search.package) == held
        and (version := version_in(result, search.package))
    ]
    if not line:
        return None
    line.sort(key=lambda each: each[0])
    axis = find_axis(line[0][1].cell, search.package) or search.package
    boundary = Bisected(search, axis, good, bad, sought_from, probes, line)
    for version, result in line:
        # A stored search may be older than the run, and then the run is right.
        if probes.get(version, mark_of(result)) is not mark_of(result):
            return None
        if result.outcome.ran and boundary.lies_within(version):
            return None
    return boundary
