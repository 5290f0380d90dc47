"""Print the report as coloured grids on a terminal, or as plain lines for a pipe."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from repromatrix.report.causes import CauseGroup
from repromatrix.report.coordinates import axis_name, cell_as_flags, cells_in_brief, ends_of
from repromatrix.report.formats.terminal_tests import SuiteGrid
from repromatrix.report.grids import Grid, Panel, why_nothing_ran
from repromatrix.report.marks import (
    CONTROL,
    NOT_TRIED,
    STACK_BROKEN,
    Mark,
    explanation,
    mark_of,
    tally,
    tally_line,
)
from repromatrix.report.numbers import names_of_numbers, number_text, numbers_in_words
from repromatrix.report.summary import ONLY_TESTED, Summary
from repromatrix.results import Outcome, Result, Run
from repromatrix.text import ASCII_SIGNS, counted, listed, one_line, sentence

_MOST_CAUSES, _MOST_METRICS = 12, 6
_DIAGNOSES_IN_BRIEF = 3
_LINES_OF_AN_ERROR = 2
_MOST_REASONS, _REASONS_IN_BRIEF = 8, 3


def print_grid(run: Run, console: Console) -> None:
    summary = Summary(run)
    lines = _Report(summary, console, brief=False).lines()
    if console.is_terminal and len(lines) > console.height:
        lines = min(lines, _Report(summary, console, brief=True).lines(), key=len)
    # Text objects are never read as markup, whatever the console's settings.
    console.print(_encodable(Text("\n").join(lines), console), soft_wrap=True)


class _Report:
    def __init__(self, summary: Summary, console: Console, *, brief: bool) -> None:
        self._summary, self._console, self._brief = summary, console, brief
        self._width = max(console.width, 20)
        self._failures = _distinct_failures(summary)

    def lines(self) -> list[Text]:
        results = self._grids() if self._console.is_terminal else self._plain()
        lines = [*results, *self._causes(), *self._tests(), *self._advice()]
        if self._brief:
            notice = "Shortened for this screen. The HTML report has it all."
            lines += self._wrap(Text(notice, "dim"))
        return lines

    def _grids(self) -> Iterator[Text]:
        """Yield the lines. In brief, leave out time, memory and grids of stacks that all load."""
        for section in self._summary.sections:
            panel = section.panel
            if not panel.is_shown:
                continue
            yield from self._wrap(Text(section.name, "bold"))
            has_verdicts = any(grid.measured for grid in panel.grids)
            explained: set[str] = set()
            for grid in panel.grids:
                results, device = grid.results, one_line(grid.device)
                has_no_finding = not (grid.measured or STACK_BROKEN in tally(results))
                if not grid.is_shown:
                    line = Text(f"{device}: {why_nothing_ran(results)}", "dim")
                    yield from self._wrap(line, indent=2, hang=2)
                elif self._brief and has_verdicts and has_no_finding:
                    line = Text(f"{device}: Nothing ran ({tally_line(results)}).", "dim")
                    yield from self._wrap(line, indent=2, hang=2)
                else:
                    yield from self._wrap(Text(device), indent=2)
                    yield from self._grid(panel, grid, explained)
                    yield from self._obstacles(results, explained)
            yield Text()
        yield from self._legend()

    def _legend(self) -> list[Text]:
        lines: list[Text] = []
        for mark, count in tally(self._summary.run.results).items():
            entry = Text.assemble(_swatch(mark, 3), f" {mark.meaning} ({count:,})")
            if lines and lines[-1].cell_len + 2 + entry.cell_len <= self._width:
                lines[-1] = Text.assemble(lines[-1], "  ", entry)
            else:
                lines.append(entry)
        return lines

    def _grid(self, panel: Panel, grid: Grid, explained: set[str]) -> Iterator[Text]:
        """Yield the lines, and add to `explained` each reason that fits beside its row."""
        rows = {row: panel.row_in_words(row) for row in panel.rows_of(grid)}
        names = panel.column_labels
        versions = {slot: panel.version_in(result, slot[1]) for slot, result in grid.cells.items()}
        corner = one_line(axis_name(panel.column_axis), 30)
        numbers = {
            name: f"  {one_line(name, 20)}"
            for name in names_of_numbers(grid.cells.values(), _MOST_METRICS)
            if not self._brief or any(name in result.metrics for result in grid.cells.values())
        }
        values = (number_text(result, name) for result in grid.cells.values() for name in numbers)
        # A heading's remark, such as `(latest)`, goes under it, so as not to widen every column.
        heads = {column: name.partition(" (") for column, name in names.items()}
        headings = [{x: head[0] for x, head in heads.items()}]
        if any(head[1] for head in heads.values()):
            headings.append({x: f"({head[2]}" if head[1] else "" for x, head in heads.items()})
        texts = [name for heading in headings for name in heading.values()]
        texts += [f" x {version} " for version in versions.values()]
        each = max(5, *map(cell_len, [*texts, *values]))
        # A label that leaves no room for a column gets a line of its own, above its cells.
        beside = [label for label in rows.values() if cell_len(label) + 3 + each <= self._width]
        left = max(map(cell_len, [corner, *beside, *numbers.values()]))
        fitting = max(1, (self._width - left - 2) // (each + 1))
        for start in range(0, len(panel.columns), fitting):
            columns = panel.columns[start : start + fitting]
            for heading, opening in zip(headings, (corner, ""), strict=False):
                if (line := " ".join(heading[x].center(each) for x in columns)).strip() or opening:
                    yield Text(f"  {opening:>{left}} {line}", "dim")
            for row, label in rows.items():
                if cell_len(label) > left:
                    yield from self._wrap(Text(label), indent=2, hang=2)
                results = [grid.cells.get((row, column)) for column in columns]
                cells = [
                    _swatch(mark_of(r), each, versions[row, column]) if r else Text(" " * each)
                    for r, column in zip(results, columns, strict=True)
                ]
                opening = set_cell_size(label if cell_len(label) <= left else "", left)
                marks = Text(" ").join([Text(f"  {opening}"), *cells])
                yield self._with_reason(marks, filter(None, results), explained)
                for name, title in numbers.items():
                    if any(texts := [number_text(result, name) for result in results]):
                        line = " ".join(text.center(each) for text in texts)
                        yield Text(f"  {set_cell_size(title, left)} {line}", "dim")

    def _with_reason(self, row: Text, results: Iterable[Result], explained: set[str]) -> Text:
        """Put beside a row why some of its cells did not run, if one reason says it and fits."""
        reasons = {explanation(x, 1000) for x in results if mark_of(x).key in NOT_TRIED}
        beside = Text.assemble(row, "  ", (" ".join(reasons), "dim"))
        if len(reasons) != 1 or _encodable(beside, self._console).cell_len > self._width:
            return row
        explained |= reasons
        return beside

    def _obstacles(self, results: list[Result], explained: set[str]) -> Iterator[Text]:
        """Yield the reasons for a grid's cells that did not run, but for those already given."""
        cells: dict[tuple[Mark, str], list[str]] = defaultdict(list)
        for result, name in zip(results, cells_in_brief(results), strict=True):
            if mark_of(result).key in NOT_TRIED:
                cells[mark_of(result), explanation(result, 1000)].append(name)
        fresh = [(mark, reason) for mark, reason in cells if reason and reason not in explained]
        most = _REASONS_IN_BRIEF if self._brief else _MOST_REASONS
        for mark, reason in fresh[:most]:
            explained.add(reason)
            first, *others = cells[mark, reason]
            where = counted(len(others) + 1, "cell") if others else first
            yield from self._wrap(Text(f"{mark.glyph} {where}: {reason}", "dim"), indent=2, hang=2)
        if more := len(fresh[most:]):
            line = Text(f"and {counted(more, 'more reason')}, in the HTML report", "dim")
            yield from self._wrap(line, indent=4)

    def _tests(self) -> Iterator[Text]:
        width = self._width if self._console.is_terminal else None
        for section in self._summary.sections:
            if section.suite:
                yield Text()
                grid = SuiteGrid(section.suite, width, self._wrap, brief=self._brief)
                yield from grid.lines(section.name)

    def _plain(self) -> Iterator[Text]:
        """Yield a line for each result that was tried, which points to its cause by number."""
        shown = enumerate(self._failures[:_MOST_CAUSES], 1)
        # Results hold dictionaries and so cannot be keys themselves.
        numbers = {id(result): number for number, cause in shown for result in cause.results}
        for result in self._summary.run.results:
            if result.outcome in NOT_TRIED:
                continue
            line = f"{mark_of(result).key:<14} {one_line(result.repro)} {cell_as_flags(result)}"
            if ends := [f"{word} {x}" for x in result.cell for word in ends_of(result, x)]:
                line += f" ({one_line(', '.join(ends))})"
            why = "" if mark_of(result) is CONTROL else explanation(result)
            if id(result) in numbers:
                why = f"cause {numbers[id(result)]}"
                if result.outcome is Outcome.FLAKY and result.attempts:
                    why += f", in {result.failed_attempts} of {result.attempts} attempts"
            yield Text(f"{line}: {why}" if why else line)
            if measurements := numbers_in_words(result):
                yield Text(f"{'':<14} {measurements}")
        for cause in self._summary.causes:
            if not cause.is_failure:
                where = f"{counted(len(cause.results), 'cell')} of {listed(cause.repros, 5)}"
                number = numbers.get(id(cause.results[0]))
                why = f"cause {number}" if number else cause.title
                yield Text(f"{cause.mark.key:<14} {one_line(where)}: {why}")
        yield Text(tally_line(self._summary.run.results) or "There are no results.")

    def _causes(self) -> Iterator[Text]:
        if self._failures:
            yield Text()
        diagnosed: dict[str, int] = {}
        for number, cause in enumerate(self._failures[:_MOST_CAUSES], 1):
            marks = " or ".join(mark.key for mark in tally(cause.results))
            opening = f"{number}. {counted(len(cause.results), 'cell')}, {marks}: "
            error = Text.assemble((opening, "bold"), cause.title)
            # Our own reasons are short, and end in what to do.
            most = _LINES_OF_AN_ERROR if cause.results[0].error else 0
            yield from self._wrap(error, hang=3, most=most)
            if self._brief and number > _DIAGNOSES_IN_BRIEF:
                continue
            for finding in cause.findings:
                words = f"{one_line(sentence(finding.cause))} {one_line(finding.remedy, 600)}"
                if (first := diagnosed.setdefault(words, number)) != number:
                    words = f"See the diagnosis of cause {first}."
                yield from self._wrap(Text(words, "dim"), indent=3)
        if left_out := len(self._failures[_MOST_CAUSES:]):
            yield Text(f"and {counted(left_out, 'more cause')}, in the HTML report")

    def _advice(self) -> Iterator[Text]:
        yield Text()
        with_commands = not self._brief or len(self._summary.sections) == 1
        for section in self._summary.sections:
            advice = Text.assemble((f"{section.name}: ", "bold"), section.advice)
            yield from self._wrap(advice, hang=2)
            for statement in (*section.departures, *section.skips):
                yield from self._wrap(Text(statement, "yellow"), indent=2)
            if with_commands and section.recommendation and section.recommendation.command:
                # The terminal folds it, so that it is still one line when it is copied.
                command, needs = section.recommendation.command, section.recommendation.needs
                where = "For its dependencies alone, in" if needs else "In"
                yield Text.assemble(f"  {where} the reports folder: ", (command, "cyan"))
                for statement in needs:
                    yield from self._wrap(Text(statement), indent=2)
        caveats = Text.assemble((self._summary.caveats, "bold"), f" {ONLY_TESTED}")
        yield from self._wrap(caveats)

    def _wrap(self, text: Text, *, indent: int = 0, hang: int = 0, most: int = 0) -> list[Text]:
        """Break text between words, and cut it after `most` lines if that is given.

        Lines after the first are indented by `hang` more. A pipe gets one whole line, for grep.
        """
        text = _encodable(text, self._console)
        if not self._console.is_terminal:
            return [Text.assemble(" " * indent, text)]
        room = self._width - indent - hang
        lines = list(text.wrap(self._console, room, overflow="fold", no_wrap=False))
        for line in lines:
            line.rstrip()
        if most and len(lines) > most:
            del lines[most:]
            lines[-1].truncate(room - 3)
            lines[-1].append("…")
        return [Text.assemble(" " * (indent + (hang if n else 0)), x) for n, x in enumerate(lines)]


def _distinct_failures(summary: Summary) -> list[CauseGroup]:
    """Return the failures, with those joined that would read the same here."""
    by_title: dict[str, CauseGroup] = {}
    for cause in summary.causes:
        if cause.is_failure or cause.mark is STACK_BROKEN:
            same = by_title.get(cause.title)
            joined = same and replace(same, results=same.results + cause.results)
            by_title[cause.title] = joined or cause
    return list(by_title.values())


def _swatch(mark: Mark, width: int, version: str = "") -> Text:
    style = f"bold {mark.ink} on {mark.fill}" if mark.emoji else "dim"
    return Text(f"{mark.glyph} {version}".strip().center(width), style)


def _encodable(text: Text, console: Console) -> Text:
    try:
        text.plain.encode(console.encoding)
    except UnicodeEncodeError:
        return Text(text.plain.translate(ASCII_SIGNS).encode("ascii", "replace").decode())
    return text
