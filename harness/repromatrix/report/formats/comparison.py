"""Show a comparison of two runs, as text."""

from collections.abc import Iterator

from repromatrix.quantities import format_move
from repromatrix.report.changes import CellChange
from repromatrix.report.compare import Diff
from repromatrix.report.coordinates import cell_as_flags
from repromatrix.report.marks import explanation, mark_of
from repromatrix.report.remarks import departures_of
from repromatrix.results import unit_of
from repromatrix.text import counted, listed, one_line

_MOST_LISTED = 40
_HEADINGS = {
    "regressions": "Regressions",
    "fixes": "Fixes",
    "changed": "Changed failures",
    "moved": "Numbers that moved",
    "host_errors": "Host errors, not counted as regressions",
    "lost": "No longer measured",
    "added": "Newly measured",
    "departures": "Not as asked",
}


def describe(comparison: Diff, *, has_baseline: bool = True) -> str:
    lines = []
    for name, heading in _HEADINGS.items():
        describe_one = _describe_departures if name == "departures" else _describe_change
        if changes := getattr(comparison, name):
            lines.append(f"{heading} ({len(changes):,}):")
            lines += [line for change in changes for line in describe_one(change)]
            lines.append("")
    fixes = len(comparison.fixes)
    totals = [
        counted(len(comparison.regressions), "regression"),
        f"{fixes:,} {'fix' if fixes == 1 else 'fixes'}",
        counted(len(comparison.changed), "changed failure"),
        counted(len(comparison.host_errors), "host error"),
        f"{comparison.unchanged:,} unchanged",
    ]
    if comparison.moved:
        totals.append(f"{len(comparison.moved):,} of them with a number that moved")
    lines.append(f"{', '.join(totals)}.")
    tests = (pair for change in comparison.regressions for pair in change.tests.values())
    if any(old == "passed" and new not in ("failed", "flaky") for old, new in tests):
        lines.append("If a test was removed, renamed or skipped on purpose, add --ignore-test ID.")
    lines += comparison.uncompared
    if comparison.uncompared and has_baseline:
        lines.append("If that is intended, make the new results the baseline.")
    return "\n".join(lines)


def _describe_change(change: CellChange) -> Iterator[str]:
    sides = {"was": change.old, "now": change.new}
    marks = " -> ".join(mark_of(result).key if result else "absent" for result in sides.values())
    yield f"  {one_line(change.subject.repro)} {cell_as_flags(change.subject)}: {marks}"
    for when, result in sides.items():
        if result and (why := explanation(result)):
            yield f"    {when}: {why}"
    # Those that passed come first, since they decide the exit code.
    tests = sorted(change.tests.items(), key=lambda test: test[1][0] != "passed")
    for name, (old, new) in tests[:_MOST_LISTED]:
        yield "    " + one_line(f"test {name}: {old or 'absent'} -> {new or 'absent'}")
    if more := len(tests[_MOST_LISTED:]):
        yield f"    and {counted(more, 'more test')}"
    for name, values in list(change.numbers.items())[:_MOST_LISTED]:
        unit = unit_of(name, change.subject.metrics)
        yield f"    {one_line(name, 80)} went {format_move(*values, unit)}"
    moves = [
        one_line(f"{name} {old or 'absent'} -> {new or 'absent'}")
        for name, (old, new) in change.packages.items()
    ]
    if moves:
        yield f"    packages: {listed(moves, _MOST_LISTED)}"
    elif all(result and result.packages for result in sides.values()):
        # Only a lock says which files a version came from.
        has_locks = change.old_lock and change.new_lock
        yield "    packages: the same" if has_locks else "    packages: the same versions"


def _describe_departures(change: CellChange) -> Iterator[str]:
    yield f"  {one_line(change.subject.repro)} {cell_as_flags(change.subject)}"
    old, new = (departures_of(result) if result else [] for result in (change.old, change.new))
    for each in dict.fromkeys([*old, *new]):
        yield f"    {'was' if each not in new else 'still' if each in old else 'now'}: {each}"
