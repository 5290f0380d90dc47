"""Find what changed between two runs, and whether a gate may pass."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import Field, InstanceOf, PlainSerializer

from repromatrix.errors import ExitCode
from repromatrix.report.causes import failure_signature
from repromatrix.report.changes import CellChange, ComparedCell
from repromatrix.report.coordinates import CellKey, cell_key, gpu_label, gpu_model
from repromatrix.report.marks import PASS, failed, mark_of, measured
from repromatrix.report.provenance import missing_shards
from repromatrix.report.redact import Redactor
from repromatrix.report.summary import flag_controls
from repromatrix.results import Outcome, Record, Result, Run
from repromatrix.study.axes import LATEST, LOWEST
from repromatrix.study.cells import Cell
from repromatrix.text import counted, listed, one_line

_KINDS = ("regressions", "fixes", "changed", "host_errors", "lost", "added")
_Changes = list[Annotated[InstanceOf[CellChange], PlainSerializer(ComparedCell.of, ComparedCell)]]


class Diff(Record):
    regressions: _Changes
    """The jobs that passed and now fail, or in which a test that passed no longer does."""
    fixes: _Changes
    """The jobs that failed and now pass."""
    changed: _Changes
    """The jobs that now fail in another way."""
    moved: _Changes
    """The jobs with the same verdict, in which a number moved."""
    host_errors: _Changes
    """The jobs whose new outcome is `error`."""
    lost: _Changes
    """The jobs that had a verdict and now have none."""
    added: _Changes
    """The jobs that had no verdict and now have one."""
    departures: _Changes = Field(default=[], exclude_if=lambda found: not found)
    """The jobs with a departure in either run. It is absent if there are none."""
    unchanged: int
    """The number of jobs whose verdict is the same, including those in `moved`."""
    uncompared: list[str]
    """What could not be compared, in sentences. If there are any, the exit code is 1."""

    @property
    def exit_code(self) -> ExitCode:
        if self.regressions or self.uncompared:
            return ExitCode.GATE
        return ExitCode.HOST_ERROR if self.host_errors else ExitCode.DONE


def without_tests(baseline: Run, patterns: Sequence[str]) -> Run:
    """Forget the tests whose ids are or match these patterns, so that none of them can be lost."""
    results = [
        each.model_copy(
            update={"tests": {k: x for k, x in each.tests.items() if not _is_among(k, patterns)}}
        )
        for each in baseline.results
    ]
    return baseline.model_copy(update={"results": results, "ignored_tests": tuple(patterns)})


def _is_among(test: str, patterns: Sequence[str]) -> bool:
    return any(test == pattern or fnmatchcase(test, pattern) for pattern in patterns)


def compare(old: Run, new: Run, other_shards: Run | None = None) -> Diff:
    """Sort the cells by how they changed.

    Where `new` is a shard of a run that is under way, `other_shards` has the rest of its cells.
    """
    # A published run is redacted and a fresh one is not, which must not read as a change.
    redactor, ignored = Redactor(), old.ignored_tests
    old, new = (flag_controls(redactor.run(run)) for run in (old, new))
    elsewhere = list(_pairs(old, redactor.run(other_shards))) if other_shards else []
    left_to_others = [change.old for change in elsewhere if change.old and change.new]
    not_ours = set(map(id, left_to_others))
    changes = [
        change for change in _pairs(old, new) if change.new or id(change.old) not in not_ours
    ]
    kinds = defaultdict(list)
    for change in changes:
        kinds[_kind_of(change, ignored)].append(change)
    # The other shards compare their own cells, unless each has only a part of the baseline.
    covered = {each.repro for each in left_to_others if measured(each) and not old.shard}
    return Diff(
        **{kind: kinds[kind] for kind in _KINDS},
        moved=[change for change in kinds["unchanged"] if change.numbers],
        departures=[change for change in changes if change.departs],
        unchanged=len(kinds["unchanged"]),
        uncompared=[
            *_nothing_in_common(changes, covered),
            *_lost_verdicts(kinds["lost"], None if other_shards else new.shard),
        ],
    )


def compare_candidates(run: Run) -> Diff:
    """Compare each candidate of a run with the newest release that stands beside it."""
    by_repro: dict[str, dict[Cell, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in run.results:
        by_repro[result.repro][Cell(result.cell)].append(result)
    releases, candidates, uncompared = [], [], []
    for repro, cells in by_repro.items():
        for cell in (cell for cell in cells if cell.candidates):
            released = cell.released_among(cells)
            beside = cells[released] if released else []
            # `latest` must not pair a cell with any other.
            as_candidate = {"cell": dict(cell), "latest": [], "lowest": []}
            releases += [each.model_copy(update=as_candidate) for each in beside]
            candidates += cells[cell]
            label = one_line(f"{repro} {cell}", 500)
            if any(map(measured, cells[cell])) and not any(x.outcome.ran for x in beside):
                uncompared.append(f"No release ran beside {label}.")
            elif any(x.outcome is Outcome.INSTALL_FAILED for x in cells[cell]):
                uncompared.append(f"The candidate of {label} could not be installed.")
            elif any(map(failed, cells[cell])) and all(map(_passed_no_test, beside)):
                uncompared.append(f"No test passed with the release beside {label}.")
    old = run.model_copy(update={"results": releases})
    found = compare(old, run.model_copy(update={"results": candidates}))
    if not candidates:
        uncompared = [
            "No cell has a folder, a wheel or a git URL on an axis, as in lib=1.2,../lib."
        ]
    if missing := missing_shards(run.shard):
        uncompared.append(f"The run lacks shard {listed(missing)}.")
    return found.model_copy(update={"uncompared": uncompared or found.uncompared})


def _passed_no_test(result: Result) -> bool:
    """Tell whether a test suite showed nothing to work, so that nothing could get worse."""
    is_suite = bool(result.tests or (result.error and result.error.type == "NoTestsRan"))
    return is_suite and failed(result) and "passed" not in result.tests.values()


def _kind_of(change: CellChange, ignored: Sequence[str]) -> str | None:
    """Return the field of `Diff` in which a cell counts, or None if neither run has a verdict."""
    before, after = change.old, change.new
    if after and after.outcome is Outcome.ERROR:
        return "host_errors"
    if not (before and measured(before)):
        return "added" if after and measured(after) else None
    if not (after and measured(after)):
        return "lost"
    loses_a_test = any(old == "passed" for old, _ in change.tests.values())
    loses_all = change.could_regress and failed(after) and not after.outcome.ran
    starts_failing = failed(after) and not failed(before) and not _fails_only(after, ignored)
    if loses_a_test or loses_all or starts_failing:
        return "regressions"
    if not failed(before):
        return "unchanged"
    if mark_of(after) is PASS:
        return "fixes"
    was, now = ((each.outcome, failure_signature(each)) for each in (before, after))
    return "changed" if was != now or change.tests else "unchanged"


def _fails_only(result: Result, patterns: Sequence[str]) -> bool:
    """Tell whether a result fails for nothing but tests that match these patterns."""
    if not (result.error and result.error.test):
        return False
    failing = (test for test, outcome in result.tests.items() if outcome == "failed")
    return all(_is_among(x, patterns) for x in (result.error.test, *failing, *result.flaky_tests))


def _nothing_in_common(changes: Sequence[CellChange], covered: set[str]) -> Iterator[str]:
    """Say so if no cell at all was compared, or none of a repro that both runs have."""
    # A host error fails the gate by itself, with a code of its own.
    compared = covered | {
        x.new.repro
        for x in changes
        if x.new
        and (x.new.outcome is Outcome.ERROR or (x.old and measured(x.old) and measured(x.new)))
    }
    in_old = {x.old.repro for x in changes if x.old and measured(x.old)}
    in_new = {x.new.repro for x in changes if x.new and measured(x.new)}
    if not compared:
        yield "No cell has a verdict in both runs, so nothing was compared."
    elif repros := sorted((in_old & in_new) - compared):
        yield f"No cell of {one_line(listed(repros))} has a verdict in both runs."


def _lost_verdicts(lost: Sequence[CellChange], shards: str | None) -> Iterator[str]:
    """Count the passes that were not tried again. One that the user left out is no loss."""
    passes = [change for change in lost if change.could_regress]
    if not_run := sum(change.new is not None for change in passes):
        yield f"{counted(not_run, 'cell')} that passed, in whole or in part, could not be run."
    if (absent := len(passes) - not_run) and (missing := missing_shards(shards)):
        yield f"Without shard {listed(missing)}, the run lacks {counted(absent, 'passing cell')}."


def _requested_cell_keys(result: Result) -> list[CellKey]:
    """Return the cell in each way that it was asked for, with `latest` and `lowest` as words."""
    latest, lowest = dict.fromkeys(result.latest, LATEST), dict.fromkeys(result.lowest, LOWEST)
    # One release may be both, and results of earlier releases do not record `lowest`.
    spellings = (words for words in (lowest | latest, latest | lowest, latest) if words)
    return [cell_key(result.model_copy(update={"cell": result.cell | x})) for x in spellings]


def _pairs(old: Run, new: Run) -> Iterator[CellChange]:
    def change(before: Result | None, after: Result | None) -> CellChange:
        old_lock = old.text(before, "lock") if before else None
        return CellChange(before, after, old_lock, new.text(after, "lock") if after else None)

    cells: dict[CellKey, tuple[list[Result], list[Result]]] = defaultdict(lambda: ([], []))
    for side, run in ((1, new), (0, old)):
        for result in run.results:
            cells[cell_key(result)][side].append(result)
    # A cell that follows `latest` or `lowest` stays the same cell, and may have regressed.
    followed = {key: result for result in old.results for key in _requested_cell_keys(result)}
    for result in new.results:
        befores = cells[cell_key(result)][0]
        earlier = next((followed[x] for x in _requested_cell_keys(result) if x in followed), None)
        if earlier and not befores:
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
            yield from [change(before, after) for before in partners] or [change(None, after)]
        yield from (change(before, None) for before in befores if id(before) not in matched)


def _may_share_platform(old: Result, new: Result) -> bool:
    """Tell whether two results compare, which across platforms they do unless a merge has both."""
    if not (old.hardware and new.hardware and (old.platform or new.platform)):
        return True
    return old.hardware.platform == new.hardware.platform
