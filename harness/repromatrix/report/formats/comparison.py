"""Show a comparison of two runs, as text and as the document of `diff --json`."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field

from repromatrix.report.compare import CellChange, Comparison, Differences
from repromatrix.report.coordinates import cell_as_flags, gpu_model
from repromatrix.report.departures import departures_of
from repromatrix.report.marks import explanation, mark_of
from repromatrix.results import Failure, Outcome, Record, ReproCell, Result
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
}


def describe(comparison: Comparison) -> str:
    lines = []
    for name, heading in _HEADINGS.items():
        changes: list[CellChange] = getattr(comparison, name)
        if changes:
            lines.append(f"{heading} ({len(changes):,}):")
            lines += [line for change in changes for line in _describe_change(change)]
            lines.append("")
    if comparison.departures:
        lines.append(f"Not as asked ({len(comparison.departures):,}):")
        lines += [line for change in comparison.departures for line in _describe_departures(change)]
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
    if any(
        _is_dropped(*pair) for change in comparison.regressions for pair in change.tests.values()
    ):
        lines.append("If a test was removed, renamed or skipped on purpose, add --ignore-test ID.")
    if comparison.uncompared:
        lines += [*comparison.uncompared, "If that is intended, make the new results the baseline."]
    return "\n".join(lines)


def _is_dropped(old: str | None, new: str | None) -> bool:
    return old == "passed" and new != "failed"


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
    yield from (f"    {each}" for each in change.numbers[:_MOST_LISTED])
    moves = [
        one_line(f"{name} {old or 'absent'} -> {new or 'absent'}")
        for name, (old, new) in change.packages.items()
    ]
    if moves:
        yield f"    packages: {listed(moves, _MOST_LISTED)}"
    elif all(result and result.packages for result in sides.values()):
        # Only a lock says which files a version came from.
        yield "    packages: the same" + (
            "" if change.old_lock and change.new_lock else " versions"
        )


def _describe_departures(change: CellChange) -> Iterator[str]:
    yield f"  {one_line(change.subject.repro)} {cell_as_flags(change.subject)}"
    old, new = (departures_of(result) if result else [] for result in (change.old, change.new))
    for each in dict.fromkeys([*old, *new]):
        yield f"    {'was' if each not in new else 'still' if each in old else 'now'}: {each}"


class OldAndNew(Record):
    old: str | None
    """The value in the earlier run, or null if it had none."""
    new: str | None
    """The value in the later run, or null if it has none."""


class ComparedResult(Record):
    outcome: Outcome
    """The job's outcome in that run."""
    reason: str
    """Why it had that outcome."""
    error: Failure | None
    """The failure, if there was one."""
    control: bool
    """Whether a repro whose known failure needs a GPU ran on the CPU."""
    departures: list[str] | None = Field(default=None, exclude_if=lambda found: found is None)
    """How what ran differs from what was asked for. It is absent if neither side has any."""


class ComparedCell(ReproCell):
    gpu: str | None
    """The GPU's model, if the job had one."""
    old: ComparedResult | None
    """The earlier result, or null if that run lacks the job."""
    new: ComparedResult | None
    """The later result, or null if that run lacks the job."""
    tests: dict[str, OldAndNew]
    """The tests whose outcome changed, by id."""
    numbers: dict[str, OldAndNew]
    """The numbers that moved, as text so that NaN survives JSON."""
    packages: dict[str, OldAndNew]
    """The packages whose version changed. One that kept it and has other files says where from."""

    @classmethod
    def of(cls, change: CellChange) -> Self:
        def side(result: Result) -> ComparedResult:
            departs = any(each and each.departures for each in (change.old, change.new))
            return ComparedResult(
                outcome=result.outcome,
                reason=result.reason,
                error=result.error,
                control=result.control,
                departures=result.departures if departs else None,
            )

        def both(differences: Differences) -> dict[str, OldAndNew]:
            return {name: OldAndNew(old=old, new=new) for name, (old, new) in differences.items()}

        return cls(
            repro=change.subject.repro,
            cell=change.subject.cell,
            gpu=gpu_model(change.subject) or None,
            old=side(change.old) if change.old else None,
            new=side(change.new) if change.new else None,
            tests=both(change.tests),
            numbers=both({each.name: (repr(each.old), repr(each.new)) for each in change.numbers}),
            packages=both(change.packages),
        )


class Diff(Record):
    regressions: list[ComparedCell]
    """The jobs that passed and now fail, or in which a test that passed no longer does."""
    fixes: list[ComparedCell]
    """The jobs that failed and now pass."""
    changed: list[ComparedCell]
    """The jobs that now fail in another way."""
    moved: list[ComparedCell]
    """The jobs with the same verdict, in which a number moved."""
    host_errors: list[ComparedCell]
    """The jobs whose new outcome is `error`."""
    lost: list[ComparedCell]
    """The jobs that had a verdict and now have none."""
    added: list[ComparedCell]
    """The jobs that had no verdict and now have one."""
    departures: list[ComparedCell] = Field(default=[], exclude_if=lambda found: not found)
    """The jobs with a departure in either run. It is absent if there are none."""
    unchanged: int
    """The number of jobs whose verdict is the same, including those in `moved`."""
    uncompared: list[str]
    """What could not be compared, in sentences. If there are any, the exit code is 1."""

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        kinds = (*_HEADINGS, "departures")
        cells = {kind: list(map(ComparedCell.of, getattr(comparison, kind))) for kind in kinds}
        return cls(**cells, unchanged=comparison.unchanged, uncompared=comparison.uncompared)
