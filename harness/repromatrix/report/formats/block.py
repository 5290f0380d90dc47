"""Render the block for a README: the badge, the table, one line and a link.

It holds no date, time or machine, so it changes only when an outcome or a version does.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from repromatrix.report.formats import markdown
from repromatrix.report.formats.badge import badge_words
from repromatrix.report.grids import Grid, Panel
from repromatrix.report.marks import CONTROL, PASS, failed, mark_of, measured
from repromatrix.report.provenance import could_use_a_gpu, ran_on_gpu
from repromatrix.report.suites import State
from repromatrix.report.summary import ReproSection, Summary
from repromatrix.results import Outcome, Result
from repromatrix.text import counted, listed, one_line

_Table = list[list[str]]
"""Rows of plain text, of which the first is the header."""
_NamedRow = tuple[list[str], list[str]]
"""The parts of a row's label, and its cells."""
_DEPARTED = "†"
_LINK = "Full report"
_RST_BADGE = "|repromatrix badge|"
_RST_MARKUP = re.compile(r"[\\`*|:@]|_(?![^\W_])")
_RST_OPENING = re.compile(r"^(?=[!-/;-?\[\]^{}~•]|\w+[.)](?: |$))")


@dataclass(frozen=True)
class Links:
    """Addresses, or quoted paths from the README's folder."""

    badge: str
    report: str


def markdown_block(summary: Summary, links: Links) -> str:
    parts = [f"[![{markdown.escape(badge_words(summary))}]({links.badge})]({links.report})"]
    for header, *rows in _tables(summary):
        lines = [list(map(markdown.escape, line)) for line in (header, *rows)]
        lines.insert(1, [":--"] * len(header))
        parts.append(markdown.table_rows(lines))
    parts.append(f"{markdown.escape(_line(summary))} [{_LINK}]({links.report})")
    return "\n\n".join(parts) + "\n"


def rst_block(summary: Summary, links: Links) -> str:
    # An address that ends in an underscore would be read as the name of another link.
    report = links.report.replace("_", "%5F") if links.report.endswith("_") else links.report
    # By itself, an image is no paragraph, and would touch the table.
    image = f"image:: {links.badge}\n   :alt: {badge_words(summary)}\n   :target: {report}"
    parts = [_RST_BADGE, f".. {_RST_BADGE} {image}"]
    for table in _tables(summary):
        lines = [
            f"   {' ' if column else '*'} - {_escape_rst(text)}".rstrip()
            for row in table
            for column, text in enumerate(row)
        ]
        parts += [".. list-table::\n   :header-rows: 1", "\n".join(lines)]
    parts.append(f"{_escape_rst(_line(summary))} `{_LINK} <{report}>`__")
    return "\n\n".join(parts) + "\n"


def _escape_rst(text: str) -> str:
    return _RST_OPENING.sub(r"\\", _RST_MARKUP.sub(r"\\\g<0>", one_line(text, 8000)))


def _tables(summary: Summary) -> Iterator[_Table]:
    """Yield one table for all the repros and devices that have the same columns."""
    shown = [(x, grid) for x in summary.sections for grid in _grids_to_show(x.panel)]
    names_devices = any(grid.device != "CPU" for _, grid in shown)
    by_columns: dict[tuple[str, ...], list[_NamedRow]] = defaultdict(list)
    for section, grid in shown:
        names = [section.name] if summary.sections[1:] else []
        if names_devices:
            names.append(grid.device)
        columns = tuple(map(section.panel.column_in_words, section.panel.columns))
        by_columns[columns] += _rows(section, grid, names)
    for columns, rows in by_columns.items():
        # What all the rows have in common goes in the corner.
        shared = [x for x in rows[0][0][:-1] if all(x in names[:-1] for names, _ in rows)]
        table = [[", ".join(shared), *columns]]
        table += [[", ".join(x for x in names if x and x not in shared), *c] for names, c in rows]
        yield table if any(row[0] for row in table) else [row[1:] for row in table]


def _rows(section: ReproSection, grid: Grid, names: list[str]) -> Iterator[_NamedRow]:
    panel = section.panel
    counts = {id(x.result): x.counts for x in section.suite.columns} if section.suite else {}
    for row in panel.rows_of(grid):
        cells = []
        for column in panel.columns:
            result = grid.cells.get((row, column))
            words = _outcome(result, counts.get(id(result), {})) if result else ""
            if version := panel.version_in(result, column):
                words += f" ({version})"
            cells.append(f"{words} {_DEPARTED}" if result and _departs(result) else words)
        yield [*names, panel.row_in_words(row)], cells


def _grids_to_show(panel: Panel) -> list[Grid]:
    """Leave out the devices on which nothing ran, but never a whole repro."""
    return [grid for grid in panel.grids if grid.measured] or panel.grids[:1]


def _outcome(result: Result, tests: Mapping[State, int]) -> str:
    if result.outcome is Outcome.IMPOSSIBLE:
        return "n/a"
    if not measured(result):
        return "not run"
    mark = mark_of(result)
    if result.outcome is Outcome.FAIL:
        # A file that cannot be collected is one error, however many tests it has.
        failures = tests.get(State.FAILED, 0) + tests.get(State.FLAKY, 0)
        errors = tests.get(State.ERROR, 0)
        found = [f"{counted(failures, 'test')} failed"] if failures else []
        found += [counted(errors, "error")] if errors else []
        return f"{mark.emoji} {', '.join(found) or mark.key}"
    return f"{mark.emoji} {mark.key if mark is CONTROL else mark.meaning}"


def _departs(result: Result) -> bool:
    return measured(result) and bool(result.departures)


def _line(summary: Summary) -> str:
    results = summary.run.results
    marks = list(map(mark_of, results))
    passes, controls = marks.count(PASS), marks.count(CONTROL)
    tried = passes + sum(map(failed, results))
    not_run = sum(x.outcome in (Outcome.NOT_RUN, Outcome.ERROR) for x in results)
    sentences = [] if tried or controls else ["Nothing was run."]
    if tried:
        sentences.append(f"Passes in {passes:,} of {counted(tried, 'combination')} tested.")
    if not_run and (tried or controls):
        sentences.append(f"{not_run:,} more {'was' if not_run == 1 else 'were'} not run.")
    if names := [x.name for x in summary.sections if x.info.resolve_only]:
        sentences.append(f"For {listed(names)}, packages were only resolved.")
    if could_use_a_gpu(summary.run) and not any(map(ran_on_gpu, results)):
        sentences.append("Nothing ran on a GPU.")
    if controls:
        sentences.append("A control ran on the CPU, which says nothing of a failure on a GPU.")
    if any(map(_departs, results)):
        sentences.append(f"{_DEPARTED} Not run exactly as asked.")
    return " ".join([*sentences, *summary.gaps])
