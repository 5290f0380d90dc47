"""Write every format into a reports folder."""

import os
import shutil
import tempfile
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.report.folder import REPORT_FILES, ReportFolder
from repromatrix.report.formats import FORMATS, markdown, regressions
from repromatrix.report.formats.plots import PLOTS_FILE
from repromatrix.report.recommend import FOLDER
from repromatrix.report.redact import Redactor
from repromatrix.report.summary import Summary, summarise
from repromatrix.results import Run

# GitHub drops a step's whole summary beyond 1 MiB.
_STEP_SUMMARY_BYTES = 900_000


def publish(run: Run, out: Path) -> list[Path]:
    """Write the report into a folder and return its files, with `results.json` first."""
    if any(folder.exists() and not folder.is_dir() for folder in (out, *out.parents)):
        raise InputError(f"{out}: is a file, or lies under one. Give --out a folder.")
    summary = summarise(Redactor().run(run))
    folder = ReportFolder(out)
    recommended = [x for s in summary.sections if s.recommendation for x in s.recommendation.files]
    folder.check([*REPORT_FILES, *recommended, *[regressions.REGRESSIONS_FILE] * bool(run.blamed)])
    written = []
    # Formats write to a draft, so that none of them can replace a file of the user's.
    with tempfile.TemporaryDirectory() as draft:
        for picture in (out / name for name in REPORT_FILES if name.startswith("heatmap.")):
            if picture.exists():  # it is drawn again only if it would differ
                shutil.copyfile(picture, Path(draft, picture.name))
        for write in FORMATS.values():
            for path in write(summary, Path(draft)):
                written.append(folder.write(str(path.relative_to(draft)), path.read_bytes()))
    folder.remove(x for x in (PLOTS_FILE, regressions.REGRESSIONS_FILE) if out / x not in written)
    folder.remove(name for name in folder.files_under(FOLDER) if name not in recommended)
    folder.tidy()
    _append_step_summary(summary)
    return written


def _append_step_summary(summary: Summary) -> None:
    if target := os.environ.get("GITHUB_STEP_SUMMARY"):
        causes = f"{regressions.as_markdown(summary.run.blamed)}\n" if summary.run.blamed else ""
        content = (causes + markdown.full_report(summary, reports=None)).encode()
        if len(content) > _STEP_SUMMARY_BYTES:
            content = (causes + markdown.advice_only(summary)).encode()[:_STEP_SUMMARY_BYTES]
        with open(target, "ab") as file:
            file.write(b"\n" + content)
