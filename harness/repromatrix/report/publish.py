"""Write every format into a reports folder."""

import os
from contextlib import suppress
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.report.document import RESULTS_FILE, dump_run
from repromatrix.report.formats import markdown
from repromatrix.report.formats.badge import render_badge
from repromatrix.report.formats.heatmap import write_heatmap
from repromatrix.report.formats.junit import render_junit
from repromatrix.report.formats.page import render_page
from repromatrix.report.formats.spreadsheet import render_csv
from repromatrix.report.recommend import FOLDER, ownership_line
from repromatrix.report.redact import Redactor
from repromatrix.report.summary import Summary, summarise
from repromatrix.results import Run
from repromatrix.system.textfile import write_atomically

# GitHub drops a step's whole summary beyond 1 MiB.
_STEP_SUMMARY_BYTES = 900_000


def publish(run: Run, out: Path) -> list[Path]:
    """Returns the files that make up the report, `results.json` first."""
    if any(folder.exists() and not folder.is_dir() for folder in (out, *out.parents)):
        raise InputError(f"{out}: is a file, or lies under one. Give --out a folder.")
    summary = summarise(Redactor().run(run))
    texts = {
        RESULTS_FILE: dump_run(summary.run),
        "compatibility.md": markdown.full_report(summary, heatmap="heatmap.svg"),
        "index.html": render_page(summary),
        "results.csv": render_csv(summary),
        "junit.xml": render_junit(summary),
        "badge.svg": render_badge(summary),
    }
    for section in summary.sections:
        if section.recommendation:
            texts |= section.recommendation.files
    for name, text in texts.items():
        write_atomically(out / name, text)
    _remove_stale(out, current=set(texts))
    images = write_heatmap(summary, out)
    _append_step_summary(summary)
    return [*(out / name for name in texts), *images]


def _remove_stale(out: Path, current: set[str]) -> None:
    for path in (out / FOLDER).glob("*.txt"):
        name = f"{FOLDER}/{path.name}"
        if name not in current and path.is_file():
            ours = ownership_line(name).encode(errors="replace")
            with path.open("rb") as file:
                opening = file.read(len(ours))
            if opening == ours:
                path.unlink()
                with suppress(OSError):
                    path.parent.rmdir()


def _append_step_summary(summary: Summary) -> None:
    if target := os.environ.get("GITHUB_STEP_SUMMARY"):
        content = markdown.full_report(summary).encode()
        if len(content) > _STEP_SUMMARY_BYTES:
            content = markdown.advice_only(summary).encode()[:_STEP_SUMMARY_BYTES]
        with open(target, "ab") as file:
            file.write(b"\n" + content)
