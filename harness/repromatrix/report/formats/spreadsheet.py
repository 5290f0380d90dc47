"""Render the results as CSV, one row each."""

import csv
import io
import re
from collections.abc import Callable

from repromatrix.report.coordinates import (
    PLATFORM,
    axis_values,
    gpu_label,
    is_setting,
    spell_setting,
)
from repromatrix.report.marks import explanation, mark_of, preflight_of
from repromatrix.report.remarks import departures_of
from repromatrix.report.summary import Summary
from repromatrix.results import Result
from repromatrix.text import one_line

_LONGEST_FIELD = 2000
_NEGATIVE_NUMBER = re.compile(r"-\d+(?:\.\d+)?(?:e[-+]?\d+)?")


def render_csv(summary: Summary) -> str:
    results = summary.run.results
    axes = list(axis_values(result.cell for result in results))
    if any(result.platform for result in results):
        axes.append(PLATFORM)
    columns = _columns(summary)
    headings = [f"{axis} (axis)" if axis in ("repro", *columns) else axis for axis in axes]
    metrics = list(dict.fromkeys(name for result in results for name in result.metrics))
    rows = [["repro", *headings, *columns, *(f"metric:{name}" for name in metrics)]]
    rows += [
        [result.repro, *(_axis_field(result, axis) for axis in axes)]
        + [field(result) or "" for field in columns.values()]
        + [result.metrics.get(name, "") for name in metrics]
        for section in summary.sections
        for result in section.results
    ]
    output = io.StringIO()
    csv.writer(output, quoting=csv.QUOTE_ALL).writerows(map(_escape_formula, row) for row in rows)
    return output.getvalue()


def _axis_field(result: Result, axis: str) -> str:
    """Return the cell's value, quoted if it could be taken for another value or for none."""
    value = result.platform if axis == PLATFORM else result.cell.get(axis)
    if value is None or not is_setting(axis):
        return value or ""
    is_tidy = value and one_line(value, _LONGEST_FIELD) == value
    return value if is_tidy and value[0] not in "\"'$" else spell_setting(axis, value)


def _columns(summary: Summary) -> dict[str, Callable[[Result], str | None]]:
    """Return what gives each column's field, by its heading."""
    advice = {section.repro: section.advice for section in summary.sections}
    return {
        "outcome": lambda x: x.outcome if preflight_of(x) else mark_of(x).key,
        "reason": lambda x: explanation(x, 1000),
        "error_type": lambda x: x.error.type if x.error else None,
        "diagnosis": lambda x: " ".join(finding.id for finding in x.diagnosis),
        "device": lambda x: x.device,
        "gpu": gpu_label,
        "cpu": lambda x: x.hardware.cpu if x.hardware else None,
        "backend": lambda x: x.backend,
        "finished": lambda x: x.finished.isoformat(timespec="seconds") if x.finished else None,
        "as_of": lambda x: x.as_of.date().isoformat() if x.as_of else None,
        "seconds": lambda x: None if x.seconds is None else f"{x.seconds:.1f}",
        "advice": lambda x: advice[x.repro],
        "limits": lambda _: summary.caveats,
        "departures": lambda x: " ".join(departures_of(x)),
        "preflight": lambda x: mark_of(x).key if preflight_of(x) else None,
        "peak_memory": lambda x: str(x.peak_memory or ""),
    }


def _escape_formula(field: str) -> str:
    """Put an apostrophe before a field that a spreadsheet would otherwise run as a formula."""
    field = one_line(field, _LONGEST_FIELD)
    is_formula = field.startswith(("=", "+", "-", "@")) and not _NEGATIVE_NUMBER.fullmatch(field)
    return f"'{field}" if is_formula else field
