"""Find the shortest rule that separates some cells from the rest, and put it in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from packaging.version import Version

from repromatrix.report.bisections import Bisected
from repromatrix.report.coordinates import (
    GPU,
    AxisValue,
    axis_name,
    axis_values,
    coordinates_of,
    is_setting,
    value_in_words,
)
from repromatrix.report.marks import Mark
from repromatrix.study.axes import CUDA, PYTHON, as_version, kind_of
from repromatrix.text import listed, one_line

Clause = dict[str, list[AxisValue]]
"""A clause holds at a point where every axis that it names has one of its listed values."""

_MOST_CLAUSES = 3
_MOST_CONDITIONS = 4
_MOST_LISTED = 5
# Where two rules fit, a package is the likeliest cause, and then a setting.
_AXIS_PRIORITY = {PYTHON: 1, CUDA: 2, GPU: 3}


@dataclass(frozen=True)
class Range:
    """One axis of a clause, with the releases that bisections tried at its ends."""

    axis: str
    chosen: list[AxisValue]
    known: list[AxisValue]
    exceptions: list[str]
    """The releases inside the range that had another outcome."""


class RuleFinder:
    """Finds rules that separate some of the tested points from the rest.

    A set of points is a bit mask, which keeps thousands of them quick to search.
    """

    def __init__(self, points: Sequence[Mapping[str, str]]) -> None:
        values = axis_values(points)
        order = sorted(values, key=lambda axis: (_AXIS_PRIORITY.get(axis, 0), is_setting(axis)))
        self.values = {axis: values[axis] for axis in order if len(values[axis]) > 1}
        self._all = (1 << len(points)) - 1
        self._masks = {axis: dict.fromkeys(values[axis], 0) for axis in self.values}
        for index, point in enumerate(points):
            for axis, masks in self._masks.items():
                masks[point.get(axis)] |= 1 << index

    def rule(self, chosen: Sequence[bool]) -> list[Clause] | None:
        """Return a few clauses that hold at exactly the chosen points, or None if none do."""
        wanted = sum(1 << index for index, is_chosen in enumerate(chosen) if is_chosen)
        clauses: list[Clause] = []
        left = wanted
        while left:
            first = left & -left
            clause = self._smallest_clause(left, wanted) or self._widest_clause(first, wanted)
            if not clause or len(clauses) == _MOST_CLAUSES:
                return None
            clauses.append(self._close_gaps(clause, wanted))
            left &= ~self._matches(clause)
        return clauses

    def equivalents(self, clause: Clause) -> list[Clause]:
        """Return the clauses on other axes that hold at the same points as this one."""
        wanted = self._matches(clause)
        others = [
            {axis: seen} for axis, seen in self._values_at(wanted).items() if axis not in clause
        ]
        return [other for other in others if GPU not in other and self._matches(other) == wanted]

    def words(self, clause: Clause, bisected: Range | None = None) -> str | None:
        """Return the clause as a phrase such as `on jax 0.5.0`, or None if it is too long."""
        versions, settings = [], []
        several_settings = sum(map(is_setting, clause)) > 1
        for axis, chosen in clause.items():
            if bisected and axis == bisected.axis:
                words = self._condition(axis, bisected.chosen, bisected.known)
                if words and bisected.exceptions:
                    words += f" (but not {listed(bisected.exceptions, _MOST_LISTED)})"
            else:
                words = self._condition(axis, chosen, self.values[axis])
            if words is None:
                return None
            if not is_setting(axis):
                versions.append(words)
            else:
                settings.append(f"({words})" if several_settings and len(chosen) > 1 else words)
        on = "on " + " with ".join(versions) if versions else ""
        joiner = "and" if len(versions) > 1 else "with"
        return f"{on} {joiner} {' and '.join(settings)}".lstrip() if settings else on

    def _condition(self, axis: str, chosen: list[AxisValue], known: list[AxisValue]) -> str | None:
        """Return one axis's values as a range or a list, or None if the list is too long."""
        name = axis_name(axis)
        start = known.index(chosen[0])
        shown = [one_line(value or "", 40) for value in chosen]
        numeric = all(kind_of(axis).sort_key(value or "")[0] for value in chosen)
        # A setting's numbers are often switches, so they make a range only in place of a long list.
        if is_setting(axis) and len(chosen) <= _MOST_LISTED:
            numeric = False
        unbroken = numeric and known[start : start + len(chosen)] == chosen
        if len(chosen) > 1 and unbroken and chosen[-1] == known[-1]:
            return f"{name} ≥ {shown[0]}"
        if len(chosen) > 1 and unbroken and start == 0:
            return f"{name} ≤ {shown[-1]}"
        if len(chosen) > 2 and unbroken:
            return f"{name} {shown[0]} to {shown[-1]}"
        if len(chosen) > _MOST_LISTED:
            return None
        if numeric:
            return f"{name} {' or '.join(shown)}"
        return " or ".join(value_in_words(axis, value) for value in chosen)

    def _matches(self, clause: Clause) -> int:
        found = self._all
        for axis, values in clause.items():
            found &= sum(self._masks[axis][value] for value in values)
        return found

    def _fits(self, clause: Clause, wanted: int) -> bool:
        return not self._matches(clause) & ~wanted

    def _values_at(self, points: int) -> Clause:
        return {
            axis: [value for value, mask in masks.items() if mask & points]
            for axis, masks in self._masks.items()
        }

    def _smallest_clause(self, points: int, wanted: int) -> Clause | None:
        """Return the clause on the fewest axes that holds at these points and no unwanted one."""
        seen = self._values_at(points)
        if self._fits(seen, wanted):
            for size in range(1, _MOST_CONDITIONS + 1):
                for axes in combinations(seen, size):
                    clause = {axis: seen[axis] for axis in axes}
                    if self._fits(clause, wanted):
                        return clause
        return None

    def _widest_clause(self, seed: int, wanted: int) -> Clause | None:
        """Return a clause that holds at the seed, widened as far as the wanted points allow."""
        clause = self._smallest_clause(seed, wanted)
        if clause is None:
            return None
        for axis in clause:
            clause[axis] = [
                value
                for value in self.values[axis]
                if (found := self._matches(clause | {axis: [value]})) and not found & ~wanted
            ]
        return clause

    def _close_gaps(self, clause: Clause, wanted: int) -> Clause:
        """Turn a list into a range where no result speaks against it."""
        for axis, chosen in list(clause.items()):
            known = self.values[axis]
            closed = clause | {axis: known[known.index(chosen[0]) : known.index(chosen[-1]) + 1]}
            if len(chosen) > 2 and not is_setting(axis) and self._fits(closed, wanted):
                clause = closed
        return clause


def bisected_range(
    clause: Clause, mark: Mark, finder: RuleFinder, boundaries: Sequence[Bisected]
) -> Range | None:
    """Return the first axis of the clause that was bisected through one of the clause's cells.

    Only one axis is widened, since nothing ran at the corner of two.
    """
    for axis, chosen in clause.items():
        probes: dict[Version, set[Mark]] = {}
        for boundary in boundaries:
            points = (coordinates_of(result) for _, result in boundary.line)
            if boundary.axis == axis and any(_holds(clause, point) for point in points):
                for version, found in boundary.probes.items():
                    probes.setdefault(version, set()).add(found)
        agrees = {version: marks == {mark} for version, marks in probes.items()}
        if any(agrees.values()) and (found_range := _widened(axis, chosen, finder, agrees)):
            return found_range
    return None


def _holds(clause: Clause, point: Mapping[str, str]) -> bool:
    return all(point.get(axis) in values for axis, values in clause.items())


def _widened(
    axis: str, chosen: list[AxisValue], finder: RuleFinder, agrees: Mapping[Version, bool]
) -> Range | None:
    """Extend a range of cells over the probes that agree with it, up to anything that does not."""
    in_cells = {version: x for x in finder.values[axis] if (version := as_version(x or ""))}
    inside = [version for version, value in in_cells.items() if value in chosen]
    if len(inside) < len(chosen):
        return None
    labels = {version: str(version) for version in agrees} | in_cells
    order = sorted(labels)
    low, high = order.index(inside[0]), order.index(inside[-1])
    if any(x in in_cells and x not in inside for x in order[low:high]):
        return None  # a list claims nothing of the releases between
    exceptions = [x for x in order[low:high] if x not in in_cells and not agrees[x]]
    while low > 0 and order[low - 1] not in in_cells and agrees[order[low - 1]]:
        low -= 1
    while high + 1 < len(order) and order[high + 1] not in in_cells and agrees[order[high + 1]]:
        high += 1
    return Range(
        axis,
        chosen=[labels[x] for x in order[low : high + 1] if x not in exceptions],
        known=[labels[x] for x in order if x not in exceptions],
        exceptions=list(map(str, exceptions)),
    )
