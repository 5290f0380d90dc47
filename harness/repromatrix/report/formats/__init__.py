"""List the file formats. A new one is a module in this package and a line in `FORMATS`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from repromatrix.report.document import RESULTS_FILE, dump_run
from repromatrix.report.formats.badge import render_badge
from repromatrix.report.formats.heatmap import write_heatmap
from repromatrix.report.formats.junit import render_junit
from repromatrix.report.formats.markdown import full_report
from repromatrix.report.formats.page import render_page
from repromatrix.report.formats.plots import PLOTS_FILE, write_plots
from repromatrix.report.formats.regressions import write_regressions
from repromatrix.report.formats.requirements import write_requirements
from repromatrix.report.formats.spreadsheet import render_csv
from repromatrix.report.summary import Summary
from repromatrix.system.textfile import write_atomically

Writer = Callable[[Summary, Path], list[Path]]
"""A writer puts one format into a draft of the reports folder, and returns its files' paths."""


def _text_file(name: str, render: Callable[[Summary], str]) -> Writer:
    def write(summary: Summary, out: Path) -> list[Path]:
        write_atomically(out / name, render(summary))
        return [out / name]

    return write


# These are written in order. The results come first, since all the rest can be made from them.
FORMATS: dict[str, Writer] = {
    "results": _text_file(RESULTS_FILE, lambda summary: dump_run(summary.run)),
    "markdown": _text_file(
        "compatibility.md", partial(full_report, heatmap="heatmap.svg", plots=PLOTS_FILE)
    ),
    "page": _text_file("index.html", render_page),
    "csv": _text_file("results.csv", render_csv),
    "junit": _text_file("junit.xml", render_junit),
    "badge": _text_file("badge.svg", render_badge),
    "requirements": write_requirements,
    "regressions": write_regressions,
    "plots": write_plots,
    "heatmap": write_heatmap,
}
