"""Render the report as one HTML file that needs no server and loads nothing."""

import base64
import hashlib
import json
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from repromatrix.report.coordinates import (
    GPU,
    AxisValue,
    axis_name,
    axis_values,
    coordinates_of,
    ends_of,
    value_in_words,
    value_labels,
)
from repromatrix.report.formats.chart import render_charts
from repromatrix.report.formats.page.entries import filter_value, result_entries, search_entry
from repromatrix.report.formats.page.suite import STATES, SuiteEncoder
from repromatrix.report.formats.plots import chart_of_curve, charts_of
from repromatrix.report.marks import MARKS, tally
from repromatrix.report.rerun import rerun_instruction, study_commands
from repromatrix.report.summary import ABOUT, ReproSection, Summary
from repromatrix.results import Result
from repromatrix.text import counted, sentence

# They make one script, in this order.
_SCRIPTS = ("details.js", "tests.js", "filters.js", "page.js")


def render_page(summary: Summary) -> str:
    results = summary.run.results
    axes = axis_values(map(coordinates_of, results))
    # Results hold dictionaries and so cannot be keys themselves.
    numbers = {id(result): number for number, result in enumerate(results)}
    entries, package_sets = result_entries(summary)
    searches = {id(search): search_entry(summary.run, search) for search in summary.run.searches}

    def number_of(result: Result) -> int:
        return numbers[id(result)]

    def plots_of(section: ReproSection) -> list[str]:
        charts = charts_of(section, lambda result: str(number_of(result)))
        return [render_charts([chart]) for chart in charts]

    data = {
        "results": entries,
        "steps": [step for search in searches.values() for step in search["steps"]],
        "suites": [x.suite and SuiteEncoder(x.suite, number_of).encode() for x in summary.sections],
        "states": STATES,
        "packageSets": package_sets,
        "texts": summary.run.texts,
        "axes": [[a, [filter_value(a, x) for x in axes[a]], axis_name(a)] for a in axes],
        "marks": {key: {"glyph": m.glyph, "meaning": m.meaning} for key, m in MARKS.items()},
    }
    script = "\n".join(map(_asset, _SCRIPTS))
    commands = "\n".join(study_commands(summary.run))
    return _template().render(
        summary=summary,
        about=ABOUT,
        commands=commands,
        rerun_instruction=rerun_instruction(commands),
        marks=MARKS,
        legend=tally(results),
        filters={
            axis: _filter_options(axis, values, results)
            for axis, values in axes.items()
            if len(values) > 1 and (axis != GPU or len(values) > 2)
        },
        number_of=number_of,
        entry_of=lambda search: searches[id(search)],
        entries=entries,
        # No "<" reaches the parser, so no text can close the element that holds it.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        axis_name=axis_name,
        counted=counted,
        plots_of=plots_of,
        plot_of_curve=lambda curve: render_charts([chart_of_curve(curve)]),
        sentence=sentence,
        # A file's text is in its link, so it can be saved from disk, or from this page sent alone.
        data_url=lambda text: f"data:text/plain;charset=utf-8,{quote(text, errors='replace')}",
        file_name=lambda path: PurePosixPath(path).name,
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("index.html.j2")


def _filter_options(axis: str, values: list[AxisValue], results: list[Result]) -> dict[str, str]:
    """Return the text of each choice in an axis's filter, by the choice's value."""
    labels = value_labels(axis, values)
    ends = sorted({end for result in results for end in ends_of(result, axis)})
    return {
        chosen: value_in_words(axis, value, labels.get(value))
        for value in (*values, *ends)
        if (chosen := filter_value(axis, value))
    }


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
