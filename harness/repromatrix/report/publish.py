"""Write every format into a reports folder."""

import os
from pathlib import Path

from repromatrix.digest import digest
from repromatrix.errors import InputError
from repromatrix.report.coordinates import cell_key
from repromatrix.report.folder import ReportFolder
from repromatrix.report.formats import FORMATS, markdown, regressions
from repromatrix.report.formats.badge import render_badge
from repromatrix.report.formats.heatmap import heatmap_files
from repromatrix.report.marks import failed
from repromatrix.report.redact import Redactor, drop_logs
from repromatrix.report.summary import Summary
from repromatrix.report_files import RECOMMENDED, ReportFile
from repromatrix.results import Run

# GitHub drops a step's whole summary beyond 1 MiB.
_STEP_SUMMARY_BYTES = 900_000


def publish(run: Run, out: Path) -> list[Path]:
    """Write the report into a folder and return its files, with `results.json` first."""
    summary = Summary(Redactor().run(run))
    written = _write_all(summary, out)
    _append_step_summary(summary)
    return written


def publish_for_readme(summary: Summary, out: Path, block: str) -> None:
    """Write what a README's block links to, with no logs, unless it already shows these outcomes.

    A folder that holds a whole report keeps a whole one, so that no file in it is stale.
    """
    seal = f"\n<!-- outcomes: {digest(block, _failures(summary.run))} -->\n"
    report = out / ReportFile.MARKDOWN
    is_there = report.is_file() and (out / ReportFile.BADGE).is_file()
    if is_there and report.read_text("utf-8", "replace").endswith(seal):
        return
    if is_whole := (out / ReportFile.RESULTS).exists():
        _write_all(Summary(drop_logs(summary.run, {x.repro for x in summary.sections})), out)
    files = {ReportFile.BADGE.value: render_badge(summary)}
    for advice in filter(None, (section.recommendation for section in summary.sections)):
        if lock := advice.install and advice.install.lock_file:
            files[lock] = advice.files[lock]
    files[ReportFile.MARKDOWN] = markdown.full_report(summary, with_pictures=is_whole) + seal
    folder = ReportFolder(out)
    folder.check(files)
    if not is_whole:
        folder.remove(name for name in folder.files_under(RECOMMENDED) if name not in files)
    for name, text in files.items():
        folder.write(name, text.encode(errors="replace"))
    folder.tidy()


def _failures(run: Run) -> list[str]:
    """Return a digest of how each cell fails, which a block is too brief to show."""
    return sorted(
        digest(
            cell_key(result),
            result.error and result.error.type,
            sorted(test for test, outcome in result.tests.items() if outcome == "failed"),
        )
        for result in filter(failed, run.results)
    )


def _write_all(summary: Summary, out: Path) -> list[Path]:
    if any(folder.exists() and not folder.is_dir() for folder in (out, *out.parents)):
        raise InputError(f"{out}: is a file, or lies under one. Give --out a folder.")
    folder = ReportFolder(out)
    recommendations = filter(None, (section.recommendation for section in summary.sections))
    recommended = {name: text for each in recommendations for name, text in each.files.items()}
    folder.check([*report_names(with_regressions=bool(summary.run.blamed)), *recommended])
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
