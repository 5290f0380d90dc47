"""Say in words what one repro's results show, and claim nothing that was not run.

The advice is the shortest rule that separates the cells with one outcome from all the others.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

from repromatrix.report.coordinates import (
    GPU,
    AxisValue,
    axis_name,
    axis_values,
    coordinates_of,
    is_setting,
    value_in_words,
)
from repromatrix.report.grids import why_nothing_ran
from repromatrix.report.marks import CONTROL, PASS, Mark, mark_of, measured, tally
from repromatrix.results import Outcome, Result
from repromatrix.study.axes import CUDA, PYTHON, kind_of
from repromatrix.text import counted, listed, one_line

_VERBS = {
    "reproduced": "Reproduces",
    "fail": "Fails",
    "timeout": "Times out",
    "flaky": "Is flaky",
    "install-failed": "Fails to install",
}

Clause = dict[str, list[AxisValue]]
"""A clause holds at a point where every axis that it names has one of its listed values."""

_MOST_CLAUSES = 3
_MOST_CONDITIONS = 4
_MOST_LISTED = 5
# Where two rules fit, a package is the likeliest cause, and then a setting.
_AXIS_PRIORITY = {PYTHON: 1, CUDA: 2, GPU: 3}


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
        wanted = _mask(chosen)
        clauses: list[Clause] = []
        left = wanted
        while left:
            clause = self._smallest_clause(left, wanted) or self._widest_clause(
                left & -left, wanted
            )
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

    def words(self, clause: Clause) -> str | None:
        """Return the clause as a phrase such as `on jax 0.5.0`, or None if it is too long."""
        versions, settings = [], []
        several_settings = sum(map(is_setting, clause)) > 1
        for axis, chosen in clause.items():
            words = self._condition(axis, chosen)
            if words is None:
                return None
            if not is_setting(axis):
                versions.append(words)
            else:
                settings.append(f"({words})" if several_settings and len(chosen) > 1 else words)
        on = "on " + " with ".join(versions) if versions else ""
        joiner = "and" if len(versions) > 1 else "with"
        return f"{on} {joiner} {' and '.join(settings)}".lstrip() if settings else on

    def _condition(self, axis: str, chosen: list[AxisValue]) -> str | None:
        """Return one axis's values as a range or a list, or None if the list is too long."""
        name, known = axis_name(axis), self.values[axis]
        start = known.index(chosen[0])
        shown = [one_line(value or "", 40) for value in chosen]
        numeric = all(kind_of(axis).sort_key(value or "")[0] for value in chosen)
        # A setting's numbers are often switches, so they make a range only in point of a long list.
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


def _mask(chosen: Sequence[bool]) -> int:
    return int("0" + "".join("1" if flag else "0" for flag in reversed(chosen)), 2)


def verdict(results: Sequence[Result], *, has_known_failure: bool) -> str:
    tried = [result for result in results if measured(result)]
    if not tried:
        return why_nothing_ran(results)
    marks = tally(tried)
    finder = RuleFinder([coordinates_of(result) for result in tried])
    verbs = _VERBS
    if has_known_failure or any(mark.key == "reproduced" for mark in marks):
        verbs = _VERBS | {"fail": "Fails in another way"}
    sentences = [
        f"{verbs[mark.key]} {_where_found(mark, tried, finder)}."
        for mark in marks
        if mark.key in verbs
    ]
    if PASS in marks:
        where = f"in the other {counted(marks[PASS], 'cell')} tried"
        if len(marks) == 1 or CONTROL in marks:
            where = _where_found(PASS, tried, finder)
        elif marks[PASS] == 1:
            where = "in the other cell tried"
        sentences.append(f"Passes {where}.")
    if suspects := _moved_only_in_failures(tried):
        sentences.append(
            f"Only failing cells have {one_line(listed(suspects, 5))}, taken from after their "
            "date cut-off, which may be the cause."
        )
    if CONTROL in marks:
        sentences.append(
            f"The known failure needs a GPU: {counted(marks[CONTROL], 'CPU control')} "
            "ran to the end, which says nothing of it."
        )
    if errors := sum(result.outcome is Outcome.ERROR for result in results):
        sentences.append(f"Host errors left {counted(errors, 'cell')} untested.")
    return " ".join(sentences)


def _moved_only_in_failures(tried: Sequence[Result]) -> list[str]:
    passing = {pin for r in tried if r.outcome is Outcome.PASS for pin in r.packages.items()}
    if not any(result.outcome is Outcome.PASS for result in tried):
        return []
    moved = {pin for r in tried for pin in r.packages.items() if pin[0] in r.moved}
    return [f"{name} {version}" for name, version in sorted(moved - passing)]


def _where_found(mark: Mark, tried: Sequence[Result], finder: RuleFinder) -> str:
    chosen = [mark_of(result) is mark for result in tried]
    if all(chosen):
        return "in the one cell tried" if len(tried) == 1 else f"in all {len(tried):,} cells tried"
    clauses = finder.rule(chosen) or []
    parts = [words for clause in clauses if (words := finder.words(clause))]
    if not clauses or len(parts) < len(clauses):
        return f"in {sum(chosen):,} of {len(tried):,} cells tried"
    only_settings = all(is_setting(axis) for clause in clauses for axis in clause)
    rule = "only " + ", or ".join(parts) if only_settings else ", and ".join(parts)
    if len(clauses) > 1:
        return rule
    if equivalents := [
        words for rival in finder.equivalents(clauses[0]) if (words := finder.words(rival))
    ]:
        return f"{parts[0]} (or {equivalents[0]}: the results cannot tell which matters)"
    cells = (result.cell for result, is_chosen in zip(tried, chosen, strict=True) if is_chosen)
    pythons = axis_values(cells).get(PYTHON, [])
    if PYTHON in clauses[0] or len(pythons) < 2:
        return rule
    if pythons == finder.values[PYTHON]:
        return f"{rule}, on every Python tested"
    return (
        f"{rule}, on every Python tested with it ({one_line(listed([x or '' for x in pythons]))})"
    )


def coverage(results: Sequence[Result]) -> str:
    """Return a sentence that lists the values tried, or "" if nothing was tried."""
    parts, settings = [], []
    for axis, values in axis_values(coordinates_of(r) for r in results if measured(r)).items():
        named = [value for value in values if value]
        if is_setting(axis):
            settings.append(listed([value_in_words(axis, x) for x in values if x is not None], 10))
        elif axis in (CUDA, GPU):
            parts.append(listed([value_in_words(axis, value) for value in named]))
        elif len(named) > 10:
            parts.append(f"{len(named)} versions of {axis_name(axis)}, {named[0]} to {named[-1]}")
        else:
            parts.append(f"{axis_name(axis)} {', '.join(named)}")
    versions = one_line("; ".join(filter(None, parts)), 600)
    tested = "; ".join(filter(None, [versions, *settings]))
    return f"Tried: {tested}. Untested versions are not covered." if tested else ""
