"""Find what changed between two runs, and the package changes behind it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from repromatrix.report.causes import failure_signature
from repromatrix.report.coordinates import CellKey, cell_as_flags, cell_key, gpu_label, gpu_model
from repromatrix.report.departures import departures_of
from repromatrix.report.marks import PASS, explanation, failed, mark_of, measured
from repromatrix.report.numbers import Moved, moved_numbers
from repromatrix.report.redact import Redactor
from repromatrix.report.summary import flag_controls
from repromatrix.results import Outcome, Result, Run
from repromatrix.text import counted, listed, one_line


@dataclass(frozen=True)
class Change:
    old: Result | None
    new: Result | None

    @property
    def subject(self) -> Result:
        subject = self.new or self.old
        assert subject is not None
        return subject

    @property
    def packages(self) -> dict[str, tuple[str | None, str | None]]:
        """Return the old and new version of each changed package, Python or GPU driver.

        The mapping is empty unless both results list their packages.
        """
        if not (self.old and self.new and self.old.packages and self.new.packages):
            return {}
        # A result from before tools were recorded has none, which is no change.
        old, new = _build_tools(self.old), _build_tools(self.new)
        tools = {name: pair for name, pair in _differences(old, new).items() if all(pair)}
        return _differences(_versions(self.old), _versions(self.new)) | tools

    @property
    def tests(self) -> dict[str, tuple[str | None, str | None]]:
        """Return the old and new outcome of each changed test, if both results ran tests."""
        if not (self.old and self.new and self.old.tests and self.new.tests):
            return {}
        return _differences(self.old.tests, self.new.tests)

    @property
    def numbers(self) -> list[Moved]:
        return moved_numbers(self.old, self.new) if self.old and self.new else []

    @property
    def breaks_a_test(self) -> bool:
        return ("passed", "failed") in self.tests.values()


def _differences(
    old: dict[str, str], new: dict[str, str]
) -> dict[str, tuple[str | None, str | None]]:
    pairs = {name: (old.get(name), new.get(name)) for name in sorted(old | new)}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


@dataclass
class Comparison:
    regressions: list[Change] = field(default_factory=list)
    """These cells, or one of their tests, passed before and now fail in any way."""
    fixes: list[Change] = field(default_factory=list)
    changed: list[Change] = field(default_factory=list)
    """These cells failed, and now fail differently or run to the end as CPU controls."""
    host_errors: list[Change] = field(default_factory=list)
    """These cells have an `error` in the new run, which says nothing of any version."""
    lost: list[Change] = field(default_factory=list)
    """These cells had a verdict, and are now absent, not run or impossible."""
    added: list[Change] = field(default_factory=list)
    """These cells have a verdict only in the new run."""
    unchanged: int = 0
    moved: list[Change] = field(default_factory=list)
    """These cells count as unchanged, and a number of theirs is not what it was."""
    departures: list[Change] = field(default_factory=list)
    """These cells did not run as asked in one run or both, whatever else is said of them."""


_HEADINGS = {
    "regressions": "Regressions",
    "fixes": "Fixes",
    "changed": "Changed failures",
    "moved": "Numbers that moved",
    "host_errors": "Host errors, not counted as regressions",
    "lost": "No longer measured",
    "added": "Newly measured",
}


def _versions(result: Result) -> dict[str, str]:
    beside = {"python": result.python, "GPU driver": result.hardware and result.hardware.driver}
    return result.packages | result.conda_packages | {k: v for k, v in beside.items() if v}


def _build_tools(result: Result) -> dict[str, str]:
    return {f"build:{k}": x for tools in result.build_tools.values() for k, x in tools.items()}


def compare(old: Run, new: Run) -> Comparison:
    comparison = Comparison()
    # A published run is redacted and a fresh one is not, which must not read as a change.
    redactor = Redactor()
    for change in _pairs(*(flag_controls(redactor.run(run)) for run in (old, new))):
        before, after = change.old, change.new
        if (before and before.departures) or (after and after.departures):
            comparison.departures.append(change)
        if after and after.outcome is Outcome.ERROR:
            comparison.host_errors.append(change)
        elif not (before and measured(before)):
            if after and measured(after):
                comparison.added.append(change)
        elif not (after and measured(after)):
            comparison.lost.append(change)
        elif (failed(after) and not failed(before)) or change.breaks_a_test:
            comparison.regressions.append(change)
        elif failed(before) and mark_of(after) is PASS:
            comparison.fixes.append(change)
        elif failed(before) and (_failure(before) != _failure(after) or change.tests):
            comparison.changed.append(change)
        else:
            comparison.unchanged += 1
            comparison.moved += [change] * bool(change.numbers)
    return comparison


def _failure(result: Result) -> object:
    return result.outcome, failure_signature(result)


def _requested_cell_key(result: Result) -> CellKey:
    cell = result.cell | dict.fromkeys(result.latest, "latest")
    return cell_key(result.model_copy(update={"cell": cell}))


def _pairs(old: Run, new: Run) -> Iterator[Change]:
    cells: dict[CellKey, tuple[list[Result], list[Result]]] = defaultdict(lambda: ([], []))
    for side, run in ((1, new), (0, old)):
        for result in run.results:
            cells[cell_key(result)][side].append(result)
    # A cell that follows `latest` is the same cell after a release, and may have regressed.
    followed = {_requested_cell_key(result): result for result in old.results if result.latest}
    for result in new.results:
        befores = cells[cell_key(result)][0]
        if not befores and (earlier := followed.get(_requested_cell_key(result))):
            befores.append(earlier)
            if not cells[cell_key(earlier)][1]:
                cells[cell_key(earlier)][0].clear()
    for befores, afters in cells.values():
        matched = set()
        for after in afters:
            near = [r for r in befores if _may_share_platform(r, after)]
            # Two GPU models are never compared. A result that reached no GPU stands for any.
            partners = (
                [r for r in near if gpu_label(r) == gpu_label(after)]
                or [r for r in near if gpu_model(r) == gpu_model(after)]
                or [r for r in near if not (gpu_model(r) and gpu_model(after))]
            )
            matched |= set(map(id, partners))
            yield from [Change(before, after) for before in partners] or [Change(None, after)]
        yield from (Change(before, None) for before in befores if id(before) not in matched)


def _may_share_platform(old: Result, new: Result) -> bool:
    """Tell whether two results compare, which across platforms they do unless a merge has both."""
    if not (old.hardware and new.hardware and (old.platform or new.platform)):
        return True
    return old.hardware.platform == new.hardware.platform


def describe(comparison: Comparison) -> str:
    lines = []
    for name, heading in _HEADINGS.items():
        changes: list[Change] = getattr(comparison, name)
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
    moved = f", {len(comparison.moved):,} of them with a number that moved" * bool(comparison.moved)
    lines.append(f"{', '.join(totals)}{moved}.")
    if not (comparison.unchanged or comparison.regressions or fixes or comparison.changed):
        lines.append("No cell has a verdict in both runs, so nothing was compared.")
    return "\n".join(lines)


def _describe_change(change: Change) -> Iterator[str]:
    sides = {"was": change.old, "now": change.new}
    marks = " -> ".join(mark_of(result).key if result else "absent" for result in sides.values())
    yield f"  {one_line(change.subject.repro)} {cell_as_flags(change.subject)}: {marks}"
    for when, result in sides.items():
        if result and (why := explanation(result)):
            yield f"    {when}: {why}"
    for name, (old, new) in list(change.tests.items())[:40]:
        yield "    " + one_line(f"test {name}: {old or 'absent'} -> {new or 'absent'}")
    yield from (f"    {each}" for each in change.numbers[:40])
    moves = [
        one_line(f"{name} {old or 'absent'} -> {new or 'absent'}")
        for name, (old, new) in change.packages.items()
    ]
    if moves:
        yield f"    packages: {listed(moves, 40)}"
    elif all(result and result.packages for result in sides.values()):
        yield "    packages: the same"


def _describe_departures(change: Change) -> Iterator[str]:
    yield f"  {one_line(change.subject.repro)} {cell_as_flags(change.subject)}"
    old, new = (departures_of(result) if result else [] for result in (change.old, change.new))
    for each in dict.fromkeys([*old, *new]):
        yield f"    {'was' if each not in new else 'still' if each in old else 'now'}: {each}"


def as_document(comparison: Comparison) -> dict[str, object]:
    """Return the document that `diff --json` prints."""
    lists = {name: [_entry(change) for change in getattr(comparison, name)] for name in _HEADINGS}
    if comparison.departures:
        lists["departures"] = [_entry(change) for change in comparison.departures]
    return {**lists, "unchanged": comparison.unchanged}


def _entry(change: Change) -> dict[str, object]:
    shown = {"outcome", "control", "reason", "error"}
    if any(result and result.departures for result in (change.old, change.new)):
        shown.add("departures")
    return {
        "repro": change.subject.repro,
        "cell": change.subject.cell,
        "gpu": gpu_model(change.subject) or None,
        "old": change.old and change.old.model_dump(include=shown),
        "new": change.new and change.new.model_dump(include=shown),
        "tests": {name: {"old": a, "new": b} for name, (a, b) in change.tests.items()},
        # As text, like a result's metrics, so that NaN survives JSON.
        "numbers": {x.name: {"old": repr(x.old), "new": repr(x.new)} for x in change.numbers},
        "packages": {name: {"old": a, "new": b} for name, (a, b) in change.packages.items()},
    }
