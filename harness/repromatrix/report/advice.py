"""Say in words what one repro's results show, and claim nothing that was not run.

The advice is the shortest rule that separates the cells with one outcome from all the others.
Where a bisection ran releases between the cells, the rule's range ends where that found it to.
"""

from collections.abc import Sequence

from repromatrix.report.bisections import Bisected
from repromatrix.report.coordinates import (
    GPU,
    axis_name,
    axis_values,
    coordinates_of,
    is_setting,
    value_in_words,
)
from repromatrix.report.grids import why_nothing_ran
from repromatrix.report.marks import CONTROL, PASS, Mark, mark_of, measured, tally
from repromatrix.report.rules import Clause, Range, RuleFinder, bisected_range
from repromatrix.results import Outcome, Result
from repromatrix.study.axes import CUDA, PYTHON
from repromatrix.text import counted, listed, one_line

_VERBS = {
    # Not "reproduces", which people who are choosing a version read as "works".
    "reproduced": "Fails in the known way",
    "fail": "Fails",
    "timeout": "Times out",
    "flaky": "Is flaky",
    "install-failed": "Fails to install",
}


def verdict(
    results: Sequence[Result], boundaries: list[Bisected], *, has_known_failure: bool
) -> str:
    """Return sentences on where each outcome was found, and on what bisections add to that."""
    tried = [result for result in results if measured(result)]
    if not tried:
        return why_nothing_ran(results)
    marks = tally(tried)
    finder = RuleFinder([coordinates_of(result) for result in tried])
    verbs = _VERBS
    if has_known_failure or any(mark.key == "reproduced" for mark in marks):
        verbs = _VERBS | {"fail": "Fails in another way"}
    sentences = [
        f"{verbs[mark.key]} {_where_found(mark, tried, finder, boundaries)}."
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
    sentences += _turning_points(boundaries, finder)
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
    # A companion of the cell's own version, such as jaxlib, was asked for. Only its file is late.
    moved = {
        (name, version)
        for r in tried
        for name, version in r.packages.items()
        if name in r.moved and not _is_companion(name, version, r)
    }
    return [f"{name} {version}" for name, version in sorted(moved - passing)]


def _is_companion(name: str, version: str, result: Result) -> bool:
    return any(name.startswith(axis) and version == value for axis, value in result.cell.items())


def _where_found(
    mark: Mark, tried: Sequence[Result], finder: RuleFinder, boundaries: Sequence[Bisected] = ()
) -> str:
    chosen = [mark_of(result) is mark for result in tried]
    if all(chosen):
        every = {1: "the one cell", 2: "both cells"}.get(len(tried), f"all {len(tried):,} cells")
        return f"in {every} tried"
    clauses = finder.rule(chosen) or []
    rivals = finder.equivalents(clauses[0]) if len(clauses) == 1 else []
    # A bisection varies one axis alone, which tells what the cells cannot.
    bisected = (x for x in (*clauses, *rivals) if bisected_range(x, mark, finder, boundaries))
    if rivals and (settled := next(bisected, None)):
        clauses, rivals = [settled], []
    ranges = [bisected_range(clause, mark, finder, boundaries) for clause in clauses]
    parts = [x for each in zip(clauses, ranges, strict=True) if (x := finder.words(*each))]
    if not clauses or len(parts) < len(clauses):
        return f"in {sum(chosen):,} of {len(tried):,} cells tried"
    only_settings = all(is_setting(axis) for clause in clauses for axis in clause)
    rule = "only " + ", or ".join(parts) if only_settings else ", and ".join(parts)
    if len(clauses) > 1:
        return rule
    if equivalents := [words for rival in rivals if (words := finder.words(rival))]:
        return f"{parts[0]} (or {equivalents[0]}: the results cannot tell which matters)"
    cells = (result.cell for result, is_chosen in zip(tried, chosen, strict=True) if is_chosen)
    pythons = axis_values(cells).get(PYTHON, [])
    if PYTHON in clauses[0] or len(pythons) < 2:
        return rule
    everywhere = f"{rule}, {_part_in_cells(clauses[0], ranges[0])}on every Python tested"
    if pythons == finder.values[PYTHON]:
        return everywhere
    return f"{everywhere} with it ({one_line(listed([x or '' for x in pythons]))})"


def _part_in_cells(clause: Clause, bisected: Range | None) -> str:
    """Return the words that keep a claim about every Python to the releases that cells have."""
    if bisected is None:
        return ""
    first, last = clause[bisected.axis][0], clause[bisected.axis][-1]
    starts_earlier, ends_later = bisected.chosen[0] != first, bisected.chosen[-1] != last
    if not (starts_earlier or ends_later):
        return ""
    name = axis_name(bisected.axis)
    if first == last:
        return f"and with {name} {first} "
    if starts_earlier:
        return f"and from {name} {first} " + (f"to {last} " if ends_later else "")
    return f"and up to {name} {last} "


def _turning_points(boundaries: Sequence[Bisected], finder: RuleFinder) -> list[str]:
    """Return a sentence for each release that a bisection found, and say where it was held."""
    places: dict[str, list[str]] = {}
    for each in sorted(boundaries, key=lambda each: each.finds_fix):
        older, newer = sorted((each.good, each.bad))
        name = axis_name(each.axis)
        when = f"in {name} {newer}" if each.exact else f"between {name} {older} and {newer}"
        turn = f"{'Fixed' if each.finds_fix else 'Broke'} {when}"
        if each.sought_from != each.bad:
            way = "up to" if each.finds_fix else "from"
            turn += f", with this failure {way} {each.sought_from}"
        held = [value_in_words(a, x) for a, x in each.held.items() if a in finder.values]
        places.setdefault(turn, []).append(" with ".join(held))
    return [
        f"{turn} ({' on '.join(filter(None, ['bisected', listed(held, 3)]))})."
        for turn, held in places.items()
    ]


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
