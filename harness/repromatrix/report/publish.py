"""Write every format into a reports folder."""

import os
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.report.folder import ReportFolder
from repromatrix.report.formats import FORMATS, markdown, regressions
from repromatrix.report.formats.heatmap import heatmap_files
from repromatrix.report.redact import Redactor
from repromatrix.report.summary import Summary
from repromatrix.report_files import RECOMMENDED, ReportFile
from repromatrix.results import Run

# GitHub drops a step's whole summary beyond 1 MiB.
_STEP_SUMMARY_BYTES = 900_000


def publish(run: Run, out: Path) -> list[Path]:
    """Write the report into a folder and return its files, with `results.json` first."""
    if any(folder.exists() and not folder.is_dir() for folder in (out, *out.parents)):
        raise InputError(f"{out}: is a file, or lies under one. Give --out a folder.")
    summary = Summary(Redactor().run(run))
    folder = ReportFolder(out)
    recommendations = filter(None, (section.recommendation for section in summary.sections))
    recommended = {name: text for each in recommendations for name, text in each.files.items()}
    folder.check([*report_names(with_regressions=bool(run.blamed)), *recommended])
    written = []
    for name in (*FORMATS, *recommended):
        if text := recommended.get(name) or FORMATS[name](summary):
            # As bytes, since the run is redacted already, and doing that to markup could break it.
            written.append(folder.write(name, text.encode(errors="replace")))
        else:
            folder.remove([name])
    written += [folder.write(name, image) for name, image in heatmap_files(summary, out).items()]
    folder.remove(name for name in folder.files_under(RECOMMENDED) if name not in recommended)
    folder.tidy()
    _append_step_summary(summary)
    return written


def report_names(*, with_regressions: bool) -> list[str]:
    """Return the files that `publish` may write, apart from the recommended locks."""
    return [name for name in ReportFile if with_regressions or name is not ReportFile.REGRESSIONS]


def _append_step_summary(summary: Summary) -> None:
    if target := os.environ.get("GITHUB_STEP_SUMMARY"):
        causes = f"{regressions.as_markdown(summary.run.blamed)}\n" if summary.run.blamed else ""
        content = (causes + markdown.full_report(summary, reports=None)).encode()
        if len(content) > _STEP_SUMMARY_BYTES:
            content = (causes + markdown.advice_only(summary)).encode()[:_STEP_SUMMARY_BYTES]
        with open(target, "ab") as file:
            file.write(b"\n" + content)
