"""Render the report as one HTML file that needs no server and loads nothing."""

import base64
import hashlib
import json
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from repromatrix.report.bisections import probes_in_order
from repromatrix.report.coordinates import (
    GPU,
    AxisValue,
    axis_name,
    axis_values,
    cell_in_words,
    cell_key,
    coordinates_of,
    is_setting,
    machine_label,
    setting_labels,
    spell_setting,
    value_in_words,
)
from repromatrix.report.formats.chart import render_charts
from repromatrix.report.formats.plots import charts_of
from repromatrix.report.marks import MARKS, explanation, mark_of, tally
from repromatrix.report.numbers import names_of_numbers, number_text
from repromatrix.report.rerun import (
    checkout_statements,
    rerun_instruction,
    rerun_words,
    study_commands,
)
from repromatrix.report.summary import ABOUT, Summary
from repromatrix.results import Result, text_key
from repromatrix.study.cells import slug
from repromatrix.text import counted, sentence, shell_command

_SHOWN_AS_STORED = set(Result.model_fields) - {"packages", "rerun", "cached"}


def cell_link(result: Result) -> str:
    """Return the cell's anchor in the page, which is the same from one run to the next."""
    repro, cell = cell_key(result)
    gpu = machine_label(result)
    return slug({"cell": repro, **dict(cell), **({"gpu": text_key(gpu)[:8]} if gpu else {})})


def render_page(summary: Summary) -> str:
    results = summary.run.results
    axes = axis_values(map(coordinates_of, results))
    # Results hold dictionaries and so cannot be keys themselves.
    numbers = {id(result): number for number, result in enumerate(results)}
    entries, package_sets = _entries(summary)
    data = {
        "results": entries,
        "packageSets": package_sets,
        "texts": summary.run.texts,
        "axes": [[axis, [_filter_value(axis, x) for x in axes[axis]]] for axis in axes],
        "marks": {key: {"glyph": m.glyph, "meaning": m.meaning} for key, m in MARKS.items()},
    }
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = _asset("details.js") + _asset("page.js")
    commands = "\n".join(study_commands(summary.run))
    return environment.get_template("index.html.j2").render(
        summary=summary,
        about=ABOUT,
        commands=commands,
        rerun_instruction=rerun_instruction(commands),
        marks=MARKS,
        legend=tally(results),
        filters={
            axis: _filter_options(axis, values)
            for axis, values in axes.items()
            if len(values) > 1 and (axis != GPU or len(values) > 2)
        },
        number_of=lambda result: numbers[id(result)],
        entries=entries,
        # No "<" reaches the parser, so no text can close the element that holds it.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        axis_name=axis_name,
        counted=counted,
        plots_of=lambda section: [render_charts([chart]) for chart in charts_of(section)],
        mark_of=mark_of,
        probes_in_order=probes_in_order,
        sentence=sentence,
        # A file's text is in its link, so it can be saved from disk, or from this page sent alone.
        data_url=lambda text: f"data:text/plain;charset=utf-8,{quote(text, errors='replace')}",
        file_name=lambda path: PurePosixPath(path).name,
    )


def _filter_value(axis: str, value: AxisValue) -> str:
    """Return a value as the script and the address bar hold it, where "" means no value."""
    return spell_setting(axis, value) if value is not None and is_setting(axis) else value or ""


def _filter_options(axis: str, values: list[AxisValue]) -> dict[str, str]:
    """Return the text of each choice in an axis's filter, by the choice's value."""
    labels = setting_labels(axis, values) if is_setting(axis) else {}
    return {
        chosen: value_in_words(axis, value, labels.get(value))
        for value in values
        if (chosen := _filter_value(axis, value))
    }


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _why_no_log(results: list[Result]) -> str:
    """Say why some of one repro's cells have no log. A results file does not record the reason."""
    if any("log" in result.files for result in results):
        return "The program printed nothing."
    # A traceback or a metric was printed, so there were logs, and they go a whole repro at a time.
    if any(result.metrics or (result.error and result.error.frame) for result in results):
        return "The log was left out when this report was published."
    return "There is none: the program printed nothing, or its logs were left out of this report."


def _entries(summary: Summary) -> tuple[list[dict[str, Any]], list[object]]:
    """Return the results as the page's script reads them, and their distinct package lists."""
    package_sets: dict[tuple[tuple[str, str], ...], int] = {}
    entries = []
    run = summary.run
    no_log = {each.repro: _why_no_log(each.results) for each in summary.sections}
    for result in run.results:
        packages = tuple(sorted(result.packages.items()))
        lacks_log = result.outcome.ran and "log" not in result.files
        entries.append(
            result.model_dump(mode="json", include=_SHOWN_AS_STORED, exclude_defaults=True)
            | {
                "link": cell_link(result),
                "mark": mark_of(result).key,
                "place": {a: _filter_value(a, x) for a, x in coordinates_of(result).items()},
                "words": cell_in_words(result),
                "why": explanation(result),
                "numbers": [[x, number_text(result, x)] for x in names_of_numbers([result])],
                "rerun": shell_command(rerun_words(run, result)),
                "needs": checkout_statements(run, result) if result.outcome.ran else [],
                "noLog": no_log[result.repro] if lacks_log else "",
                "packages": package_sets.setdefault(packages, len(package_sets)),
            }
        )
    return entries, list(package_sets)
