"""Plot each repro's numbers across the versions of its grid's columns."""

from collections.abc import Callable

from repromatrix.report.coordinates import axis_name
from repromatrix.report.formats.chart import Chart, Series, render_charts
from repromatrix.report.numbers import names_of_numbers
from repromatrix.report.summary import ReproSection, Summary
from repromatrix.results import TIME, Curve, Outcome, Result, unit_of

_MOST_METRICS = 10


def charts_of(section: ReproSection, key_of: Callable[[Result], str] = lambda _: "") -> list[Chart]:
    """Return a chart for each number that two or more columns have. `key_of` names the points."""
    panel, charts = section.panel, []
    rows = [(grid, row) for grid in panel.grids if grid.measured for row in panel.rows_of(grid)]
    for name in names_of_numbers(section.results, _MOST_METRICS):
        unit = unit_of(name, {each for result in section.results for each in result.metrics})
        lines = []
        plotted: list[Result] = []
        for grid, row in rows:
            results = [grid.cells.get((row, column)) for column in panel.columns]
            values = [_values(result, name, unit) for result in results]
            points = [x if found else None for x, found in zip(results, values, strict=True)]
            if any(values):
                label = ", ".join(filter(None, (grid.device, panel.row_in_words(row))))
                lines.append(Series(label, values, [key_of(x) if x else "" for x in points]))
                plotted += filter(None, points)
        if sum(map(any, zip(*(line.values for line in lines), strict=True))) > 1:
            title = f"{name} in {section.name}, by {axis_name(panel.column_axis)}"
            labels = [panel.column_labels[x] or "default" for x in panel.columns]
            charts.append(Chart(title, unit, labels, lines, _notes(name, plotted) if unit else []))
    return charts


def _notes(name: str, plotted: list[Result]) -> list[str]:
    """Say how much a point of time or memory is worth."""
    most = max(result.attempts for result in plotted)
    what = "one attempt"
    if most > 1:
        count = most if all(result.attempts == most for result in plotted) else f"up to {most}"
        what = f"the {'mean' if name == TIME else 'highest'} of {count} attempts"
    if name == TIME:
        return [
            f"Rough: each point is {what}, with imports,",
            "and other cells may have run beside it.",
        ]
    return [f"Rough: each point is {what}."]


def _values(result: Result | None, name: str, unit: str) -> list[float]:
    # The time of a program that crashed is not the time of its work.
    if result is None or (unit and result.outcome is not Outcome.PASS):
        return []
    return [result.numbers[name]] if name in result.numbers else []


def render_plots(summary: Summary) -> str:
    charts = [chart for section in summary.sections for chart in charts_of(section)]
    return render_charts(charts) if charts else ""


def chart_of_curve(curve: Curve) -> Chart:
    series = Series("", [[value] if value > 0 else [] for value in curve.values])
    notes = ["The relative difference. Where there is no point, it is zero."]
    return Chart(curve.title, "", curve.labels, [series], notes, is_logarithmic=True)
