"""Plot each repro's numbers across the versions of its grid's columns."""

from repromatrix.report.coordinates import axis_name
from repromatrix.report.formats.chart import Chart, Series, render_charts
from repromatrix.report.numbers import names_of_numbers
from repromatrix.report.summary import ReproSection, Summary
from repromatrix.results import Outcome, Result, unit_of

_MOST_METRICS = 10


def charts_of(section: ReproSection) -> list[Chart]:
    """Return a chart for each number that two or more columns have."""
    panel, charts = section.panel, []
    grids = [grid for grid in panel.grids if grid.measured]
    devices = [grid.device if len(grids) > 1 else "" for grid in grids]
    for name in names_of_numbers(section.results, _MOST_METRICS):
        unit = unit_of(name, {each for result in section.results for each in result.metrics})
        lines = [
            Series(
                ", ".join(filter(None, (device, panel.row_in_words(row)))),
                [_values(grid.cells.get((row, column)), name, unit) for column in panel.columns],
            )
            for grid, device in zip(grids, devices, strict=True)
            for row in panel.rows_of(grid)
        ]
        lines = [line for line in lines if any(line.values)]
        if sum(map(any, zip(*(line.values for line in lines), strict=True))) > 1:
            title = f"{name} in {section.name}, by {axis_name(panel.column_axis)}"
            charts.append(Chart(title, unit, [x or "default" for x in panel.columns], lines))
    return charts


def _values(result: Result | None, name: str, unit: str) -> list[float]:
    # The time of a program that crashed is not the time of its work.
    if result is None or (unit and result.outcome is not Outcome.PASS):
        return []
    return [result.numbers[name]] if name in result.numbers else []


def render_plots(summary: Summary) -> str:
    charts = [chart for section in summary.sections for chart in charts_of(section)]
    return render_charts(charts) if charts else ""
