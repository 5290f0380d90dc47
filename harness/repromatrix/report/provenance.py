"""Say when, on what and with what date cut-off a run was measured, and what it leaves out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from repromatrix.report.coordinates import gpu_label
from repromatrix.report.marks import measured, preflight_of
from repromatrix.results import Result, Run
from repromatrix.study.cells import Cell
from repromatrix.text import counted, listed, one_line

DATE_RULE_SEPARATOR = " or "
"""A merged run's `as_of` holds the date rules of its parts, joined by this separator."""

_GPU_PACKAGES = frozenset({"jax", "torch", "tensorflow", "cupy", "numba", "triton", "onnxruntime"})
_INSTALLED = "installed"
_DATE_RULES = {
    "release": "each cell's release date",
    "today": "the day each lock was made",
}


def ran_on_gpu(result: Result) -> bool:
    if not result.outcome.ran:
        return False
    # A crash can come before the device is known; a fall-back to the CPU is known.
    return result.device == "gpu" or (result.device is None and bool(gpu_label(result)))


def could_use_a_gpu(run: Run) -> bool:
    """Tell whether a reader might take the results to hold on a GPU."""
    return any(info.gpu_only for info in run.repros.values()) or any(
        Cell(result.cell).wants_gpu or _GPU_PACKAGES.intersection([*result.cell, *result.packages])
        for result in run.results
    )


def gpu_statement(results: Sequence[Result]) -> str:
    on_gpu = [result for result in results if ran_on_gpu(result)]
    if not on_gpu:
        asked = any(Cell(result.cell).wants_gpu for result in results)
        return "Nothing ran on a GPU" + (", so no CUDA version is vouched for." if asked else ".")
    gpus = sorted({one_line(gpu_label(result), 80) or "model not recorded" for result in on_gpu})
    return f"{counted(len(on_gpu), 'result')} ran on a GPU: {listed(gpus)}."


def preflight_statement(results: Sequence[Result]) -> str:
    checks = [check for check in map(preflight_of, results) if check]
    broken = sum(not check.ok for check in checks)
    found = f"it is broken in {broken:,}" if broken else "it loads"
    words = f"In {counted(len(checks), 'cell')} not run, the CUDA stack was checked with no GPU"
    return f"{words}, and {found}." if checks else ""


def provenance_statement(results: Sequence[Result], date_rule: str) -> str:
    """Say when and on what the results were measured, and where their packages came from.

    The dates are the results' own, so a run served from the cache reads the same.
    """
    machines = {
        one_line(f"{machine.cpu} ({counted(machine.cores, 'core')}, {machine.platform})", 120)
        for result in results
        if (machine := result.hardware) and result.outcome.ran
    }
    days = _days(result.finished for result in results if result.outcome.ran)
    where = listed(sorted(machines), 4, "; ") or "unrecorded hardware"
    when = f"Measured {days or 'at an unrecorded time'} on {where}."
    if not any(result.outcome.ran for result in results):
        when = "No program was executed."
    return f"{when} {_origin_of_packages(results, date_rule)}"


def _origin_of_packages(results: Sequence[Result], date_rule: str) -> str:
    rules = [rule for rule in date_rule.split(DATE_RULE_SEPARATOR) if rule != _INSTALLED]
    # Every result that came from a lock has a date.
    existing = sum(measured(r) and not r.as_of for r in results) if _INSTALLED in date_rule else 0
    locked = any(result.as_of for result in results)
    as_installed = "packages were as installed in an existing environment."
    if not rules or (existing and not locked):
        return f"The {as_installed}"
    date_rule = DATE_RULE_SEPARATOR.join(rules)
    cut_offs = _days(result.as_of for result in results)
    rule = _DATE_RULES.get(date_rule) or one_line(date_rule, 60)
    dates = f" (cut-off {cut_offs})" if cut_offs and cut_offs != rule else ""
    if any(result.moved for result in results):
        dates += ", or later where nothing by then suits the cell"
    others = f" For {counted(existing, 'result')}, the {as_installed}" if existing else ""
    return f"Dependencies as of {rule}{dates}.{others}"


def _days(moments: Iterable[datetime | None]) -> str:
    days = {(m.astimezone(UTC) if m.tzinfo else m).date().isoformat() for m in moments if m}
    return " to ".join(dict.fromkeys((min(days), max(days)))) if days else ""


def shards_present(labels: Iterable[str | None]) -> dict[int, set[int]]:
    """Map each total number of shards to the shards present, from labels like `2/3` or `1,3/4`."""
    present: dict[int, set[int]] = defaultdict(set)
    for label in labels:
        for parts, total in re.findall(r"\b(\d{1,4}(?:,\d{1,4})*)/(\d{1,4})\b", label or ""):
            present[int(total)] |= set(map(int, parts.split(",")))
    return dict(present)


def missing_shards(label: str | None) -> list[str]:
    return [
        f"{part}/{total}"
        for total, parts in sorted(shards_present([label]).items())
        for part in range(1, total + 1)
        if part not in parts
    ]


def incompleteness_notes(run: Run) -> list[str]:
    found = ["The run was interrupted, so these results are incomplete."] if run.interrupted else []
    if missing := missing_shards(run.shard):
        which = "shard {} is" if len(missing) == 1 else "shards {} are"
        found.append(f"Incomplete: {which.format(listed(missing, 30))} missing.")
    return found
