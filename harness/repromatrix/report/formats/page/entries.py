"""Turn results and the steps of bisections into what the page's script reads."""

from collections.abc import Hashable
from dataclasses import asdict
from pathlib import PurePosixPath
from typing import Any

from repromatrix.report.bisections import line_of, probes_in_order, version_in
from repromatrix.report.causes import TITLE_LENGTH
from repromatrix.report.coordinates import (
    AxisValue,
    axis_name,
    axis_values,
    cell_in_words,
    cell_key,
    coordinates_of,
    ends_of,
    is_setting,
    machine_label,
    spell_setting,
    value_in_words,
    value_labels,
)
from repromatrix.report.marks import explanation, failed, mark_of, measured
from repromatrix.report.numbers import names_of_numbers, number_text
from repromatrix.report.recommend import install_steps, recommended_files
from repromatrix.report.rerun import checkout_statements, rerun_words, step_words
from repromatrix.report.summary import Summary
from repromatrix.results import Outcome, Result, Run, SearchProbe, SearchSummary, text_key
from repromatrix.study.axes import CUDA, as_version
from repromatrix.study.cells import Cell, slug
from repromatrix.text import shell_command

ScriptData = dict[str, Any]

# The tests are in the suites, where each id is written once.
_TESTS = {"tests", "skips", "test_failures", "xpassed_tests", "flaky_tests", "unfinished_tests"}
_SHOWN_AS_STORED = set(Result.model_fields) - {"packages", "rerun", "cached"} - _TESTS


def cell_link(result: Result) -> str:
    """Return the cell's anchor in the page, which is the same from one run to the next."""
    repro, cell = cell_key(result)
    gpu = machine_label(result)
    return slug({"cell": repro, **dict(cell), **({"gpu": text_key(gpu)[:8]} if gpu else {})})


def filter_value(axis: str, value: AxisValue) -> str:
    """Return a value as the script and the address bar hold it, where "" means no value."""
    return spell_setting(axis, value) if value is not None and is_setting(axis) else value or ""


def result_entries(summary: Summary) -> tuple[list[ScriptData], list[object]]:
    """Return an entry for each result, and their distinct package lists."""
    package_sets: dict[tuple[tuple[str, str], ...], int] = {}
    entries = []
    run = summary.run
    no_log = {each.repro: _why_no_log(each.results) for each in summary.sections}
    labels = {
        axis: value_labels(axis, values)
        for axis, values in axis_values(map(coordinates_of, run.results)).items()
    }
    for result, on_cpu in zip(run.results, _on_cpu(run.results), strict=True):
        packages = tuple(sorted(result.packages.items()))
        lacks_log = result.outcome.ran and "log" not in result.files
        link = cell_link(result)
        lock_file = (
            f"{PurePosixPath(recommended_files(result.repro)[0]).stem}-{text_key(link)[:6]}.txt"
        )
        install = install_steps(run, result, lock_file)
        entries.append(
            result.model_dump(mode="json", include=_SHOWN_AS_STORED, exclude_defaults=True)
            | {
                "link": link,
                "mark": mark_of(result).key,
                "place": {a: filter_value(a, x) for a, x in coordinates_of(result).items()},
                "labels": {a: labels[a][x] for a, x in coordinates_of(result).items()},
                "ends": {a: ends for a in result.cell if (ends := ends_of(result, a))},
                "words": cell_in_words(result),
                "why": explanation(result, TITLE_LENGTH),
                "measured": measured(result),
                "onCpu": on_cpu,
                "failsOnCpu": on_cpu is not None
                and not measured(result)
                and failed(run.results[on_cpu]),
                "numbers": [[x, number_text(result, x)] for x in names_of_numbers([result])],
                "rerun": shell_command(rerun_words(run, result)),
                "needs": checkout_statements(run, result) if result.outcome.ran else [],
                "noLog": no_log[result.repro] if lacks_log else "",
                "packages": package_sets.setdefault(packages, len(package_sets)),
                "lockFile": lock_file,
                "install": install and asdict(install),
            }
        )
    return entries, list(package_sets)


def _on_cpu(results: list[Result]) -> list[int | None]:
    """Return for each CUDA cell the number of the result that tried its versions on the CPU."""
    tried: dict[Hashable, int] = {}
    # Where machines disagree, the failure is the one to tell of.
    for number, result in sorted(enumerate(results), key=lambda each: failed(each[1])):
        if measured(result) and not Cell(result.cell).wants_gpu:
            tried[result.repro, line_of(result.cell, CUDA)] = number
    return [
        tried.get((x.repro, line_of(x.cell, CUDA)))
        if Cell(x.cell).wants_gpu and x.outcome is not Outcome.IMPOSSIBLE
        else None
        for x in results
    ]


def _why_no_log(results: list[Result]) -> str:
    """Say why some of one repro's cells have no log. A results file does not record the reason."""
    if any("log" in result.files for result in results):
        return "The program printed nothing."
    # A traceback or a metric was printed, so there were logs, and they go a whole repro at a time.
    if any(result.metrics or (result.error and result.error.frame) for result in results):
        return "The log was left out when this report was published."
    return "There is none: the program printed nothing, or its logs were left out of this report."


def search_entry(run: Run, search: SearchSummary) -> ScriptData:
    """Return where a bisection was held, and an entry for each of its steps."""
    return {
        "place": {axis: filter_value(axis, x) for axis, x in (search.cell or {}).items()},
        "steps": [_step_entry(run, search, probe) for probe in probes_in_order(search)],
    }


def _step_entry(run: Run, search: SearchSummary, probe: SearchProbe) -> ScriptData:
    held, step = search.cell or {}, probe.version
    name = f"{axis_name(search.package)} {'of ' if search.kind == 'dates' else ''}{step}"
    identity = text_key(
        repr((search.package, sorted(held.items()), search.metric, search.last_good))
    )
    roles = {search.last_good: "good", search.first_bad: "bad"}
    has_sought_error = step == (search.signature_from or search.first_bad)
    return probe.model_dump(mode="json", exclude_defaults=True) | {
        "link": slug({"step": search.repro, identity[:6]: step}),
        "repro": search.repro,
        "mark": mark_of(probe).key,
        "words": ", ".join([name, *(value_in_words(*pair) for pair in held.items())]),
        "side": roles.get(step),
        "summary": search.summary,
        "sought": search.error.model_dump() if search.error and has_sought_error else None,
        "sameCell": _same_cell(run, search, probe),
        "rerun": shell_command(step_words(run, search, step)),
    }


def _same_cell(run: Run, search: SearchSummary, probe: SearchProbe) -> int | None:
    """Return the number of the result that tried a step's versions, if the run has one."""
    version = as_version(probe.version)
    if search.kind != "releases" or search.cell is None or version is None:
        return None
    held = line_of(search.cell, search.package)
    for number, result in enumerate(run.results):
        is_alike = result.repro == search.repro and version_in(result, search.package) == version
        if is_alike and measured(result) and line_of(result.cell, search.package) == held:
            return number
    return None
