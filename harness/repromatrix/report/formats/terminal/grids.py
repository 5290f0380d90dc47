"""Draw a summary's grids and their legend as coloured lines, no wider than the terminal."""

from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from repromatrix.report.coordinates import axis_name
from repromatrix.report.formats.terminal.screen import Screen
from repromatrix.report.grids import Grid, Panel, why_nothing_ran
from repromatrix.report.marks import STACK_BROKEN, Mark, mark_of, tally, tally_line
from repromatrix.report.numbers import names_of_numbers, number_text
from repromatrix.report.summary import Summary
from repromatrix.text import one_line

_MOST_METRICS = 6


def draw_grids(summary: Summary, screen: Screen, *, brief: bool) -> Iterator[Text]:
    """Yield the lines. If `brief`, leave out time, memory and the grids of stacks that all load."""
    for section in summary.sections:
        panel = section.panel
        if not panel.is_shown:
            continue
        yield from screen.wrap(Text(section.name, "bold"))
        has_verdicts = any(grid.measured for grid in panel.grids)
        for grid in panel.grids:
            results, device = list(grid.cells.values()), one_line(grid.device)
            if not grid.is_shown:
                line = Text(f"{device}: {why_nothing_ran(results)}", "dim")
                yield from screen.wrap(line, indent=2, hang=2)
            elif brief and has_verdicts and not (grid.measured or STACK_BROKEN in tally(results)):
                line = Text(f"{device}: Nothing ran ({tally_line(results)}).", "dim")
                yield from screen.wrap(line, indent=2, hang=2)
            else:
                yield from screen.wrap(Text(device), indent=2)
                yield from _grid(panel, grid, screen, brief=brief)
        yield Text()
    yield from _legend(summary, screen.width)


def _legend(summary: Summary, width: int) -> list[Text]:
    lines: list[Text] = []
    for mark, count in tally(summary.run.results).items():
        entry = Text.assemble(_swatch(mark, 3), f" {mark.meaning} ({count:,})")
        if lines and lines[-1].cell_len + 2 + entry.cell_len <= width:
            lines[-1] = Text.assemble(lines[-1], "  ", entry)
        else:
            lines.append(entry)
    return lines


def _swatch(mark: Mark, width: int) -> Text:
    style = f"bold {mark.ink} on {mark.fill}" if mark.emoji else "dim"
    return Text(mark.glyph.center(width), style)


def _grid(panel: Panel, grid: Grid, screen: Screen, *, brief: bool) -> Iterator[Text]:
    rows = {row: panel.row_in_words(row) for row in panel.rows_of(grid)}
    names = {column: one_line(column or "", 20) for column in panel.columns}
    corner = one_line(axis_name(panel.column_axis), 30)
    numbers = {
        name: f"  {one_line(name, 20)}"
        for name in names_of_numbers(grid.cells.values(), _MOST_METRICS)
        if not brief or any(name in result.metrics for result in grid.cells.values())
    }
    values = (number_text(result, name) for result in grid.cells.values() for name in numbers)
    each = max(5, *map(cell_len, [*names.values(), *values]))
    # A label that leaves no room for a column gets a line of its own, above its cells.
    beside = [label for label in rows.values() if cell_len(label) + 3 + each <= screen.width]
    left = max(map(cell_len, [corner, *beside, *numbers.values()]))
    fitting = max(1, (screen.width - left - 2) // (each + 1))
    for start in range(0, len(panel.columns), fitting):
        columns = panel.columns[start : start + fitting]
        yield Text(f"  {corner:>{left}} " + " ".join(names[c].center(each) for c in columns), "dim")
        for row, label in rows.items():
            if cell_len(label) > left:
                yield from screen.wrap(Text(label), indent=2, hang=2)
            results = [grid.cells.get((row, column)) for column in columns]
            cells = [_swatch(mark_of(r), each) if r else Text(" " * each) for r in results]
            opening = set_cell_size(label if cell_len(label) <= left else "", left)
            yield Text(" ").join([Text(f"  {opening}"), *cells])
            for name, heading in numbers.items():
                if any(texts := [number_text(result, name) for result in results]):
                    line = " ".join(text.center(each) for text in texts)
                    yield Text(f"  {set_cell_size(heading, left)} {line}", "dim")
