"""Say in words what one repro's results show, and claim nothing that was not run."""

from collections.abc import Sequence

from repromatrix.report.coordinates import (
    GPU,
    axis_name,
    axis_values,
    coordinates_of,
    is_setting,
    value_in_words,
)
from repromatrix.report.layout import why_nothing_ran
from repromatrix.report.marks import CONTROL, PASS, Mark, mark_of, measured, tally
from repromatrix.report.rules import Evidence
from repromatrix.results import Outcome, Result
from repromatrix.study.axes import CUDA, PYTHON
from repromatrix.text import counted, listed, one_line

_VERBS = {
    "reproduced": "Reproduces",
    "fail": "Fails",
    "timeout": "Times out",
    "flaky": "Is flaky",
    "install-failed": "Fails to install",
}


def verdict(results: Sequence[Result], *, has_known_failure: bool) -> str:
    tried = [result for result in results if measured(result)]
    if not tried:
        return why_nothing_ran(results)
    marks = tally(tried)
    evidence = Evidence([coordinates_of(result) for result in tried])
    verbs = _VERBS
    if has_known_failure or any(mark.key == "reproduced" for mark in marks):
        verbs = _VERBS | {"fail": "Fails in another way"}
    sentences = [
        f"{verbs[mark.key]} {_where(mark, tried, evidence)}." for mark in marks if mark.key in verbs
    ]
    if PASS in marks:
        where = f"in the other {counted(marks[PASS], 'cell')} tried"
        if len(marks) == 1 or CONTROL in marks:
            where = _where(PASS, tried, evidence)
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
    moved = {pin for r in tried for pin in r.packages.items() if pin[0] in r.moved}
    return [f"{name} {version}" for name, version in sorted(moved - passing)]


def _where(mark: Mark, tried: Sequence[Result], evidence: Evidence) -> str:
    chosen = [mark_of(result) is mark for result in tried]
    if all(chosen):
        return "in the one cell tried" if len(tried) == 1 else f"in all {len(tried):,} cells tried"
    clauses = evidence.rule(chosen) or []
    parts = [words for clause in clauses if (words := evidence.words(clause))]
    if not clauses or len(parts) < len(clauses):
        return f"in {sum(chosen):,} of {len(tried):,} cells tried"
    only_settings = all(is_setting(axis) for clause in clauses for axis in clause)
    rule = "only " + ", or ".join(parts) if only_settings else ", and ".join(parts)
    if len(clauses) > 1:
        return rule
    if rivals := [
        words for rival in evidence.rivals(clauses[0]) if (words := evidence.words(rival))
    ]:
        return f"{parts[0]} (or {rivals[0]}: the results cannot tell which matters)"
    cells = (result.cell for result, is_chosen in zip(tried, chosen, strict=True) if is_chosen)
    pythons = axis_values(cells).get(PYTHON, [])
    if PYTHON in clauses[0] or len(pythons) < 2:
        return rule
    if pythons == evidence.values[PYTHON]:
        return f"{rule}, on every Python tested"
    return (
        f"{rule}, on every Python tested with it ({one_line(listed([x or '' for x in pythons]))})"
    )


def coverage(results: Sequence[Result]) -> str:
    """What the verdict rests on; empty where nothing was tried."""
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
