"""Group results by what went wrong, so that forty red cells read as two causes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from packaging.version import Version

from repromatrix.diagnosis.signature import Signature, signature
from repromatrix.report.bisections import Bisected, find_boundaries, line_of, version_in
from repromatrix.report.coordinates import Machine, axis_name, machine_of
from repromatrix.report.marks import MARKS, NOT_TRIED, PASS, Mark, explanation, failed, mark_of
from repromatrix.results import Failure, Finding, Outcome, Result, SearchSummary
from repromatrix.study.axes import PYTHON, as_version
from repromatrix.study.cells import Cell

_Line = tuple[str, Machine, Hashable]
"""Results lie on one line if they share a repro, a machine and every axis but one."""
_Lines = dict[_Line, list[tuple[Version, Result]]]
"""What ran on each line, by its version on the axis that varies."""

TITLE_LENGTH = 300


@dataclass(frozen=True)
class CauseGroup:
    mark: Mark
    title: str
    results: list[Result]
    first_release: str = ""
    """The release that brought it, or "" if the results point to none.

    It is `jax 0.4.4` where a bisection found it. From the cells alone it is
    `jax 0.4.13 (the first tested after 0.4.3)`, or `jax 0.4.3 (no older release passed)`.
    A failure of old Pythons alone has `Python 3.8 (no longer seen in 3.9)`.
    """
    first_releases: dict[str, str] = field(default_factory=dict)
    """The same for each repro, from its own results."""

    @property
    def is_failure(self) -> bool:
        return self.results[0].outcome not in NOT_TRIED

    @property
    def repros(self) -> list[str]:
        return list(dict.fromkeys(result.repro for result in self.results))

    @property
    def findings(self) -> list[Finding]:
        # Later findings may be troubles that the program survived.
        found = {each.id: each for result in self.results for each in result.diagnosis[:1]}
        return [finding for finding in found.values() if not finding.harmless]


def failure_signature(result: Result) -> Signature:
    return signature(result.error or Failure(type=result.outcome, message=result.reason))


def group_causes(
    results: Sequence[Result], searches: Sequence[SearchSummary] = ()
) -> list[CauseGroup]:
    """Group the results that did not pass, ordered by outcome and then by size."""
    groups: dict[Hashable, list[Result]] = defaultdict(list)
    for result in results:
        if result.outcome in NOT_TRIED:
            # The version numbers in these reasons are their whole point.
            groups[mark_of(result).key, explanation(result, 8000)].append(result)
        elif result.outcome is not Outcome.PASS:
            # Two repros can meet one error on different lines; a bare `assert` has only its line.
            found = failure_signature(result)
            groups[result.outcome, found.type, found.message or found.frame].append(result)

    @cache
    def lines(axis: str) -> _Lines:
        found = defaultdict(list)
        for each in results:
            if each.outcome.ran and (version := _version_on(each, axis)):
                found[_line(each, axis)].append((version, each))
        return found

    def first_release(group: list[Result]) -> str:
        return _bisected(group, boundaries) or _first_tested(group, lines)

    boundaries, causes = find_boundaries(searches, results), []
    for group in groups.values():
        repros = dict.fromkeys(result.repro for result in group)
        own = {name: first_release([x for x in group if x.repro == name]) for name in repros}
        title = explanation(group[0], TITLE_LENGTH) or "no reason recorded"
        causes.append(CauseGroup(mark_of(group[0]), title, group, first_release(group), own))
    kinds = list(MARKS)
    return sorted(causes, key=lambda cause: (kinds.index(cause.mark.key), -len(cause.results)))


def _line(result: Result, axis: str) -> _Line:
    return result.repro, machine_of(result), line_of(result.cell, axis)


def _version_on(result: Result, axis: str) -> Version | None:
    return as_version(result.cell.get(axis, ""))


def _bisected(group: Sequence[Result], boundaries: Sequence[Bisected]) -> str:
    """Name the release to which a bisection traced the failure, unless an older one has it too."""
    found: dict[str, str] = {}
    traced = [each for each in boundaries if any(map(each.brought, group))]
    for each in sorted(traced, key=lambda each: (each.sought_from, not each.exact)):
        versions = filter(None, (version_in(result, each.axis) for result in group))
        if each.sought_from <= min(versions):
            before = max(version for version in each.probes if version < each.sought_from)
            words = _release(each.axis, each.sought_from, None if each.exact else before)
            found.setdefault(each.axis, words)
    return " with ".join(found.values())


def _first_tested(group: list[Result], lines: Callable[[str], _Lines]) -> str:
    """Name the oldest release with the failure, on each axis where an older one passes.

    If there is no such axis, name a package whose upgrade alone cures it, or else the Python.
    """
    if not failed(group[0]):
        return ""
    after_a_pass, before_any_pass = [], []
    repros = {result.repro for result in group}
    packages = dict.fromkeys(axis for result in group for axis in Cell(result.cell).packages)
    for axis in (*packages, PYTHON):
        failures = [(v, x) for x in group if (v := _version_on(x, axis))]
        if not failures:
            continue
        first = min(version for version, _ in failures)
        own_lines = {_line(each, axis) for version, each in failures if version == first}
        beside = _passes(lines(axis), own_lines)
        if older := [version for version in beside if version < first]:
            after_a_pass.append(_release(axis, first, max(older)))
        elif axis in packages and beside:
            anywhere = _passes(lines(axis), (line for line in lines(axis) if line[0] in repros))
            if first < min(anywhere):
                before_any_pass.append(f"{axis_name(axis)} {first} (no older release passed)")
    return " with ".join(after_a_pass or before_any_pass[:1]) or _old_python(group, lines(PYTHON))


def _passes(lines: _Lines, chosen: Iterable[_Line]) -> list[Version]:
    return [version for line in chosen for version, x in lines.get(line, []) if mark_of(x) is PASS]


def _old_python(group: list[Result], lines: _Lines) -> str:
    """Name the oldest Python with the failure, if the same cells lack it on a newer one."""
    pythons = [version for result in group if (version := _version_on(result, PYTHON))]
    if not pythons:
        return ""
    beside = (pair for line in {_line(x, PYTHON) for x in group} for pair in lines.get(line, []))
    newer = [(version, result) for version, result in beside if version > max(pythons)]
    # A cell shows the error of one test, behind which this one may still fail.
    tests = {result.error.test for result in group if result.error and result.error.test}
    if not newer or any(x.tests.get(test) != "passed" for _, x in newer for test in tests):
        return ""
    return f"Python {min(pythons)} (no longer seen in {min(version for version, _ in newer)})"


def _release(axis: str, version: Version, tested_before: Version | None) -> str:
    doubt = f" (the first tested after {tested_before})" if tested_before else ""
    return f"{axis_name(axis)} {version}{doubt}"
