"""Find what changed between two runs, and whether a gate may pass."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

from repromatrix.errors import ExitCode
from repromatrix.report.causes import failure_signature
from repromatrix.report.coordinates import CellKey, cell_key, gpu_label, gpu_model
from repromatrix.report.marks import PASS, failed, mark_of, measured
from repromatrix.report.numbers import Moved, moved_numbers
from repromatrix.report.provenance import missing_shards
from repromatrix.report.redact import Redactor
from repromatrix.report.summary import flag_controls
from repromatrix.results import Outcome, Result, Run
from repromatrix.text import counted, listed, one_line

Differences = dict[str, tuple[str | None, str | None]]
"""The old and the new value by name. A value is None where that side lacks the name."""

_LOCKED = re.compile(r"^([\w.-]+)(?:===?\S+| @ (\S+))((?:[ \\\n]+--hash=\S+)*)", re.MULTILINE)


@dataclass(frozen=True)
class CellChange:
    """One cell's results in two runs. At most one of them is None."""

    old: Result | None
    new: Result | None
    old_lock: str | None
    new_lock: str | None

    @property
    def subject(self) -> Result:
        subject = self.new or self.old
        assert subject is not None
        return subject

    @property
    def packages(self) -> Differences:
        """Each package, Python or GPU driver that changed, if both results list their packages."""
        if not (self.old and self.new and self.old.packages and self.new.packages):
            return {}
        # A tool that only one side has says no more than that a package was built there.
        old, new = _build_tools(self.old), _build_tools(self.new)
        tools = {name: pair for name, pair in _differences(old, new).items() if all(pair)}
        old, new = _versions(self.old), _versions(self.new)
        for name, (was, now) in _replaced(self.old_lock or "", self.new_lock or "").items():
            if name in old and old[name] == new.get(name):
                old[name], new[name] = _with_files(old[name], was), _with_files(new[name], now)
        return _differences(old, new) | tools

    @cached_property
    def tests(self) -> Differences:
        """Each test whose outcome changed, if the old result ran tests and the new is a verdict."""
        if not (self.old and self.new and self.old.tests and measured(self.new)):
            return {}
        return _differences(self.old.tests, self.new.tests)

    @property
    def numbers(self) -> list[Moved]:
        return moved_numbers(self.old, self.new) if self.old and self.new else []

    @property
    def loses_a_test(self) -> bool:
        """Whether a test that passed now fails, is skipped or is absent."""
        return any(old == "passed" for old, _ in self.tests.values())

    @property
    def could_regress(self) -> bool:
        old = self.old
        return old is not None and (old.outcome is Outcome.PASS or "passed" in old.tests.values())


_Files = tuple[str, list[str]]
"""A locked package's address, which is empty if it is from the index, and its hashes."""


def _replaced(old_lock: str, new_lock: str) -> dict[str, tuple[_Files, _Files]]:
    """Return the packages that the two locks take from different files."""
    old, new = (
        {name: (url, re.findall(r":(\w+)", hashes)) for name, url, hashes in _LOCKED.findall(lock)}
        for lock in (old_lock, new_lock)
    )

    def differ(was: _Files, now: _Files) -> bool:
        # A release may gain wheels, and the same file may move to another address.
        return set(was[1]).isdisjoint(now[1]) if was[1] and now[1] else was[0] != now[0]

    return {x: (old[x], new[x]) for x in old if x in new and differ(old[x], new[x])}


def _with_files(version: str, files: _Files) -> str:
    url, hashes = files
    digest = f" (sha256 {hashes[0][:8]})" if hashes else ""
    return f"{version} from {url or 'the index'}{digest}"


def _differences(old: dict[str, str], new: dict[str, str]) -> Differences:
    pairs = {name: (old.get(name), new.get(name)) for name in sorted(old | new)}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


@dataclass
class Comparison:
    regressions: list[CellChange] = field(default_factory=list)
    """These cells passed and now fail, or have a test that passed and no longer does."""
    fixes: list[CellChange] = field(default_factory=list)
    changed: list[CellChange] = field(default_factory=list)
    """These cells failed, and now fail differently or run to the end as CPU controls."""
    host_errors: list[CellChange] = field(default_factory=list)
    """These cells have an `error` in the new run, which says nothing of any version."""
    lost: list[CellChange] = field(default_factory=list)
    """These cells had a verdict, and are now absent, not run or impossible."""
    added: list[CellChange] = field(default_factory=list)
    """These cells have a verdict only in the new run."""
    unchanged: int = 0
    moved: list[CellChange] = field(default_factory=list)
    """These cells count as unchanged, and a number of theirs is not what it was."""
    departures: list[CellChange] = field(default_factory=list)
    """These cells did not run as asked in one run or both, whatever else is said of them."""
    uncompared: list[str] = field(default_factory=list)
    """Each is a sentence on something that may have regressed unseen."""

    @property
    def exit_code(self) -> ExitCode:
        if self.regressions or self.uncompared:
            return ExitCode.GATE
        return ExitCode.HOST_ERROR if self.host_errors else ExitCode.DONE


def _versions(result: Result) -> dict[str, str]:
    beside = {"python": result.python, "GPU driver": result.hardware and result.hardware.driver}
    return result.packages | result.conda_packages | {k: v for k, v in beside.items() if v}


def _build_tools(result: Result) -> dict[str, str]:
    return {f"build:{k}": x for tools in result.build_tools.values() for k, x in tools.items()}


def without_tests(baseline: Run, patterns: Sequence[str]) -> Run:
    """Forget the tests whose ids are or match these patterns, so that none of them can be lost."""

    def is_ignored(test: str) -> bool:
        return any(test == pattern or fnmatchcase(test, pattern) for pattern in patterns)

    results = [
        each.model_copy(
            update={"tests": {k: x for k, x in each.tests.items() if not is_ignored(k)}}
        )
        for each in baseline.results
    ]
    return baseline.model_copy(update={"results": results})


def compare(old: Run, new: Run, other_shards: Run | None = None) -> Comparison:
    """Sort the cells by how they changed.

    Where `new` is a shard of a run that is under way, `other_shards` has the rest of its cells.
    """
    comparison = Comparison()
    # A published run is redacted and a fresh one is not, which must not read as a change.
    redactor = Redactor()
    old, new = (flag_controls(redactor.run(run)) for run in (old, new))
    elsewhere = list(_pairs(old, redactor.run(other_shards))) if other_shards else []
    left_to_others = [change.old for change in elsewhere if change.old and change.new]
    not_ours = set(map(id, left_to_others))
    changes = [
        change for change in _pairs(old, new) if change.new or id(change.old) not in not_ours
    ]
    for change in changes:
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
        elif (failed(after) and not failed(before)) or change.loses_a_test:
            comparison.regressions.append(change)
        elif failed(before) and mark_of(after) is PASS:
            comparison.fixes.append(change)
        elif failed(before) and (_failure(before) != _failure(after) or change.tests):
            comparison.changed.append(change)
        else:
            comparison.unchanged += 1
            if change.numbers:
                comparison.moved.append(change)
    # The other shards compare their own cells, unless each has only a part of the baseline.
    covered = {each.repro for each in left_to_others if measured(each) and not old.shard}
    comparison.uncompared += _nothing_in_common(changes, covered)
    comparison.uncompared += _lost_verdicts(comparison.lost, None if other_shards else new.shard)
    return comparison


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
    if (absent := len(passes) - not_run) and (missing := missing_shards([shards])):
        yield f"Without shard {listed(missing)}, the run lacks {counted(absent, 'passing cell')}."


def _failure(result: Result) -> object:
    return result.outcome, failure_signature(result)


def _requested_cell_key(result: Result) -> CellKey:
    cell = result.cell | dict.fromkeys(result.latest, "latest")
    return cell_key(result.model_copy(update={"cell": cell}))


def _pairs(old: Run, new: Run) -> Iterator[CellChange]:
    def change(before: Result | None, after: Result | None) -> CellChange:
        old_lock = old.text(before, "lock") if before else None
        return CellChange(before, after, old_lock, new.text(after, "lock") if after else None)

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
            yield from [change(before, after) for before in partners] or [change(None, after)]
        yield from (change(before, None) for before in befores if id(before) not in matched)


def _may_share_platform(old: Result, new: Result) -> bool:
    """Tell whether two results compare, which across platforms they do unless a merge has both."""
    if not (old.hardware and new.hardware and (old.platform or new.platform)):
        return True
    return old.hardware.platform == new.hardware.platform
