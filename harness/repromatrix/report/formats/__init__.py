"""Say what makes each report. A new one is a module here, and a line in `FORMATS`."""

from collections.abc import Callable
from functools import partial

from repromatrix.report.document import dump_run
from repromatrix.report.formats.badge import render_badge
from repromatrix.report.formats.junit import render_junit
from repromatrix.report.formats.markdown import full_report
from repromatrix.report.formats.page import render_page
from repromatrix.report.formats.plots import render_plots
from repromatrix.report.formats.regressions import as_markdown
from repromatrix.report.formats.spreadsheet import render_csv
from repromatrix.report.summary import Summary
from repromatrix.report_files import ReportFile

# These are written in order. The results come first, since all the rest can be made from them.
FORMATS: dict[str, Callable[[Summary], str]] = {
    ReportFile.RESULTS: lambda summary: dump_run(summary.run),
    ReportFile.MARKDOWN: partial(full_report, with_pictures=True),
    ReportFile.PAGE: render_page,
    ReportFile.CSV: render_csv,
    ReportFile.JUNIT: render_junit,
    ReportFile.BADGE: render_badge,
    ReportFile.REGRESSIONS: lambda summary: as_markdown(summary.run.blamed),
    ReportFile.PLOTS: render_plots,
}
"""What makes each file's text. One that has nothing to show returns "", and its file is removed."""
