"""Render the results as CSV, one row each."""

import csv
import io
import re

from repromatrix.report.coordinates import (
    PLATFORM,
    axis_values,
    gpu_label,
    is_setting,
    spell_setting,
)
from repromatrix.report.departures import departures_of
from repromatrix.report.marks import explanation, mark_of, preflight_of
from repromatrix.report.summary import ReproSection, Summary
from repromatrix.results import Result
from repromatrix.text import one_line

_LONGEST_FIELD = 2000
_NEGATIVE_NUMBER = re.compile(r"-\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_COLUMNS = (
    "outcome",
    "reason",
    "error_type",
    "diagnosis",
    "device",
    "gpu",
    "cpu",
    "backend",
    "finished",
    "as_of",
    "seconds",
    "advice",
    "limits",
    "departures",
    "preflight",
    "peak_memory",
)


def render_csv(summary: Summary) -> str:
    axes = list(axis_values(result.cell for result in summary.run.results))
    if any(result.platform for result in summary.run.results):
        axes.append(PLATFORM)
    headings = [f"{axis} (axis)" if axis in ("repro", *_COLUMNS) else axis for axis in axes]
    metrics = list(dict.fromkeys(name for x in summary.run.results for name in x.metrics))
    rows = [["repro", *headings, *_COLUMNS, *(f"metric:{name}" for name in metrics)]]
    rows += [
        [result.repro, *(_axis_field(result, a) for a in axes), *_fields(summary, section, result)]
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


def _fields(summary: Summary, section: ReproSection, result: Result) -> list[str]:
    is_checked = preflight_of(result) is not None
    return [
        result.outcome if is_checked else mark_of(result).key,
        explanation(result, 1000),
        result.error.type if result.error else "",
        " ".join(finding.id for finding in result.diagnosis),
        result.device or "",
        gpu_label(result),
        result.hardware.cpu if result.hardware else "",
        result.backend or "",
        result.finished.isoformat(timespec="seconds") if result.finished else "",
        result.as_of.date().isoformat() if result.as_of else "",
        "" if result.seconds is None else f"{result.seconds:.1f}",
        section.advice,
        summary.caveats,
        " ".join(departures_of(result)),
        mark_of(result).key if is_checked else "",
        str(result.peak_memory or ""),
    ]


def _escape_formula(field: str) -> str:
    """Put an apostrophe before a field that a spreadsheet would otherwise run as a formula."""
    field = one_line(field, _LONGEST_FIELD)
    is_formula = field.startswith(("=", "+", "-", "@")) and not _NEGATIVE_NUMBER.fullmatch(field)
    return f"'{field}" if is_formula else field
