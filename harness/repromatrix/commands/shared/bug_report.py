"""The Markdown in which `bisect`, `blame` and `diverge` save an answer, with its plot."""

from pathlib import Path

from repromatrix.commands.shared.console import say
from repromatrix.report.folder import ReportFolder
from repromatrix.report.formats.chart import render_charts
from repromatrix.report_files import search_file
from repromatrix.search.blame.answer import Blame
from repromatrix.search.diverge.answer import Divergence


def check_bug_report(command: str, repro: str, out: Path | None, *, plots: bool = False) -> None:
    """Refuse before the search if its answer would replace a file of the user's."""
    if out:
        suffixes = ("md", "svg") if plots else ("md",)
        ReportFolder(out).check(search_file(command, repro, suffix) for suffix in suffixes)


def write_bug_report(command: str, answer: Blame | Divergence, out: Path) -> None:
    if not answer.answered:
        return
    folder, chart = ReportFolder(out), answer.as_chart()
    markdown, plot = (search_file(command, answer.repro, suffix) for suffix in ("md", "svg"))
    if chart:
        folder.write(plot, render_charts([chart]))
    else:
        folder.remove([plot])
    folder.write(markdown, answer.as_markdown(plot if chart else None))
    folder.tidy()
    say(f"Markdown for a bug report: {out / markdown}")
