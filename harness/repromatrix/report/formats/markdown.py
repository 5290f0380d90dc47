"""Render the report as GitHub-flavoured Markdown."""

import html
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from urllib.parse import quote

from repromatrix.report.bisections import probes_in_order
from repromatrix.report.causes import CauseGroup
from repromatrix.report.coordinates import AxisValue, axis_name, cell_in_words, cells_in_brief
from repromatrix.report.formats.plots import charts_of
from repromatrix.report.grids import Grid, Panel, why_nothing_ran
from repromatrix.report.marks import mark_of
from repromatrix.report.numbers import names_of_numbers, number_text, numbers_in_words
from repromatrix.report.rerun import rerun_instruction, study_commands
from repromatrix.report.suites import FAILING, State, Suite
from repromatrix.report.summary import ABOUT, ONLY_TESTED, ReproSection, Summary
from repromatrix.report_files import ReportFile
from repromatrix.results import DivergenceSummary, Result, SearchSummary
from repromatrix.text import counted, listed, one_line, plain, sentence

# An underscore inside a word is no markup. Braces are to Jekyll, and dollars are to GitHub.
_MARKUP = re.compile(r"[\\`*\[\]|~${}#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_OPENING = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= |$))")
_MOST_CAUSES, _MOST_METRICS = 50, 12
_MOST_TEST_CAUSES, _MOST_TEST_ROWS, _MOST_TEST_NAMES = 20, 10, 5
_MOST_NAMED_COLUMNS = 8


def escape(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", html.escape(one_line(text, 8000), quote=False))
    return _LIST_OPENING.sub(r"\1\\\2", escaped)


def code_block(text: str, language: str = "") -> str:
    """Return the text as a code block, fenced by more backticks than it holds in a row."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{plain(text).rstrip()}\n{fence}"


def full_report(summary: Summary, *, with_pictures: bool = False, reports: str | None = ".") -> str:
    """Return the whole report. `reports` is the path to the reports folder, for links."""
    blocks = [f"# {escape(summary.title)}", *_advice(summary)]
    if with_pictures:
        blocks.append(f"![Heatmap of the tables below]({ReportFile.HEATMAP_SVG})")
    for section in summary.sections:
        if section.panel.is_shown or section.searches or section.divergences:
            blocks += [f"## {escape(section.name)}", escape(section.info.description)]
            blocks += [*_tables(section.panel), escape(section.coverage)]
            blocks += _install(section, reports)
            blocks += [_numbers(section.results), *map(_search, section.searches)]
            blocks += map(divergence_block, section.divergences)
            blocks += _tests(section.suite) if section.suite else []
    if with_pictures and any(map(charts_of, summary.sections)):
        blocks += [
            "## Numbers across versions",
            f"![Plots of the numbers above]({ReportFile.PLOTS})",
        ]
    if summary.other_searches:
        blocks += ["## Other bisections", *map(_search, summary.other_searches)]
    blocks += _causes("Failures by cause", [c for c in summary.causes if c.is_failure])
    blocks += _causes("What was not run", [c for c in summary.causes if not c.is_failure])
    return _join([*blocks, *_about(summary)])


def divergence_block(found: DivergenceSummary) -> str:
    facts = "\n".join(f"- **{escape(name)}:** {escape(value)}" for name, value in found.facts)
    traceback = code_block("\n".join(found.traceback)) if found.traceback else ""
    return _join([f"### {escape(found.title)}", escape(found.summary), facts, traceback]).rstrip()


def advice_only(summary: Summary) -> str:
    return _join([f"# {escape(summary.title)}", *_advice(summary)])


def _join(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def table_rows(lines: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _advice(summary: Summary) -> list[str]:
    lines = []
    for section in summary.sections:
        lines.append(f"- **{escape(section.name)}**: {escape(section.advice)}")
        lines += [f"  - {escape(each)}" for each in section.departures + section.skips]
    conditions = f"**{escape(summary.caveats)}** {escape(summary.provenance)} {ONLY_TESTED}"
    return ["\n".join(lines) or "There are no results.", conditions]


def _tables(panel: Panel) -> Iterator[str]:
    """Yield a table or a sentence for each grid."""
    for grid in panel.grids:
        if grid.is_shown:
            yield _table(panel, grid)
        elif panel.is_shown:
            yield f"{escape(grid.device)}: {escape(why_nothing_ran(grid.results))}"


def _table(panel: Panel, grid: Grid) -> str:
    columns = map(panel.column_in_words, panel.columns)
    header = list(map(escape, (grid.device, *columns)))
    lines = [header, [":--"] + [":-:"] * len(panel.columns)]
    for row in panel.rows_of(grid):
        cells = [_cell(panel, grid.cells.get((row, column)), column) for column in panel.columns]
        lines.append([escape(panel.row_in_words(row)), *cells])
    return table_rows(lines)


def _cell(panel: Panel, result: Result | None, column: AxisValue) -> str:
    if result is None:
        return ""
    mark, version = mark_of(result), panel.version_in(result, column)
    words = f"{mark.emoji} {mark.key}" if mark.emoji else f"*{mark.meaning}*"
    return f"{words} ({escape(version)})" if version else words


def _tests(suite: Suite) -> Iterator[str]:
    """Yield each cell's counts, and a grid of the failing tests for each cause."""
    names = [escape(x) for x in cells_in_brief([column.result for column in suite.columns])]
    groups = suite.alike_columns(_MOST_NAMED_COLUMNS)
    is_numbered = bool(suite.causes) and len(names) > _MOST_NAMED_COLUMNS
    states = suite.counted_states
    lines = [["column", "cell", *states], ["--:", ":--"] + ["--:"] * len(states)]
    for number, group in enumerate(groups, 1):
        for index in group:
            column = suite.columns[index]
            cell = f"{mark_of(column.result).emoji} {names[index]}"
            lines.append([str(number), cell, *(f"{column.counts.get(x, 0):,}" for x in states)])
    yield "### Tests"
    yield escape(suite.in_words)
    yield table_rows(lines if is_numbered else (line[1:] for line in lines))
    headings = [str(n) for n, _ in enumerate(groups, 1)] if is_numbered else names
    shown = suite.causes[:_MOST_TEST_CAUSES]
    for cause in shown:
        lines = [["test", *headings], [":--"] + [":-:"] * len(groups)]
        for row in cause.rows[:_MOST_TEST_ROWS]:
            tests, rest = row.first_names(_MOST_TEST_NAMES)
            label = [escape(one_line(test, 200)) for test in tests]
            label += [f"and {rest:,} more"] if rest else []
            lines.append(["<br>".join(label), *(_state(row.states[x[0]]) for x in groups)])
        yield f"**{counted(cause.size, 'test')}:** {escape(cause.title)}"
        yield table_rows(lines)
        if rest := sum(len(row.tests) for row in cause.rows[_MOST_TEST_ROWS:]):
            yield f"And {counted(rest, 'more test')} with this cause."
    if rest := len(suite.causes[_MOST_TEST_CAUSES:]):
        yield f"And {counted(rest, 'more cause')}."
    if shown:
        yield f"`{ReportFile.JUNIT}` and the HTML report have every test."


def _state(state: State) -> str:
    if state in FAILING:
        return f"{'🎲' if state is State.FLAKY else '❌'} {state}"
    return {State.PASSED: "✅", State.OTHER_CAUSE: f"❌ *{state}*"}.get(state, f"*{state}*")


def _numbers(results: list[Result]) -> str:
    """Return a table of the cells' numbers, or with no metrics, a list that is folded away."""
    cells = [(f"{mark_of(x).emoji} {escape(cell_in_words(x))}", x) for x in results if x.numbers]
    if not any(result.metrics for result in results):
        listing = "\n".join(f"- {cell}: {numbers_in_words(result)}" for cell, result in cells)
        return listing and f"<details><summary>Time and memory</summary>\n\n{listing}\n\n</details>"
    names = names_of_numbers(results, _MOST_METRICS)
    lines = [["cell", *map(escape, names)], [":--"] + ["--:"] * len(names)]
    lines += [[cell, *(number_text(result, name) for name in names)] for cell, result in cells]
    return table_rows(lines)


def _install(section: ReproSection, reports: str | None) -> Iterator[str]:
    install = section.recommendation and section.recommendation.install
    if not install:
        return
    if install.lock_file is None:
        yield "To install what was tested, run this in the study's folder:"
    else:
        # The file's name has only letters, digits, dashes and underscores.
        lock = f"`{install.lock_file}` from the run's reports"
        if reports is not None:
            path = PurePosixPath(reports, install.lock_file)
            lock = f"[`{path.name}`]({quote(os.fsencode(path))})"
        yield f"To install what was tested, save the lock {lock} and run this beside it:"
    yield code_block(install.command, "sh")
    yield escape(" ".join(install.notes))


def _about(summary: Summary) -> Iterator[str]:
    yield "## About this report"
    yield ABOUT
    if commands := "\n".join(study_commands(summary.run)):
        yield escape(rerun_instruction(commands))
        yield code_block(commands, "sh")


def _search(search: SearchSummary) -> str:
    subject = f"{axis_name(search.package)} in {search.repro}"
    probes = listed([f"{x.version} {mark_of(x).key}" for x in probes_in_order(search)], 30)
    tried = f" Tried: {probes}." if probes else ""
    return f"**Bisection of {escape(subject)}:** {escape(sentence(search.summary) + tried)}"


def _causes(heading: str, causes: list[CauseGroup]) -> list[str]:
    lines = []
    for cause in causes[:_MOST_CAUSES]:
        where = f"{counted(len(cause.results), 'cell')} of {listed(cause.repros, 5)}"
        if cause.first_release:
            where += f", first seen in {cause.first_release}"
        lines.append(f"- **{cause.mark.key}**, {escape(where)}: {escape(cause.title)}")
        lines += [
            f"  - {escape(sentence(finding.cause))} **Remedy:** {escape(finding.remedy)}"
            for finding in cause.findings
        ]
    if len(causes) > _MOST_CAUSES:
        lines.append(f"- and {len(causes) - _MOST_CAUSES:,} more, in the HTML report")
    return [f"## {heading}", "\n".join(lines)] if lines else []
