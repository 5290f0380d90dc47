"""Recognise our files in a folder of reports whose list lacks them.

The first release wrote no list, and a report that was copied or committed often comes without it.
"""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from repromatrix.report_files import (
    ANSWER,
    ANSWER_PLOT,
    BUILD_FILE,
    RECOMMENDED,
    REVIVED_LOCK,
    ReportFile,
    generated_header,
)
from repromatrix.results import Run

_HEATMAP = rb"(?:scene|layout)-[0-9a-f]{32}"
_PLOT = rb'\A<svg [^>]*class="repromatrix-plot"'
# A pattern of a file's name, and one that the file's content has if it is ours.
_SIGNATURES: dict[str | re.Pattern[str], bytes] = {
    ReportFile.MARKDOWN: rb"\n!\[Heatmap of the tables below\]\(heatmap\.svg\)",
    ReportFile.PAGE: rb'<meta name="generator" content="repromatrix">',
    ReportFile.CSV: rb'\A"repro",.*"seconds","advice","limits"',
    ReportFile.JUNIT: rb"\n<testsuites tests=.*(?:/>\s*\Z|\s*<testsuite .*\s*<properties>\s*"
    rb'<property name="advice")',
    ReportFile.BADGE: rb'(?s)<title>compatibility: .*</title>\s*<clipPath id="round">',
    ReportFile.REGRESSIONS: rb"\A## What broke since the baseline\n",
    ReportFile.PLOTS: _PLOT,
    ReportFile.HEATMAP_PNG: _HEATMAP,
    ReportFile.HEATMAP_SVG: _HEATMAP,
    ANSWER: rb"(?s)\A### .*\n- \*\*Probes:\*\* \d+ run, \d+ from the store",
    ANSWER_PLOT: _PLOT,
    REVIVED_LOCK: rb"\A# For Python 3\.\d+.*\n"
    rb"(?:(?:\S+===?\S+ \\|\S+ @ .+|    --hash=.+|--find-links \S+)\n)*\Z",
}
_RECIPE = re.compile(r"(dockerfiles/[^/]+/[^/]+/)(?:Dockerfile|Apptainer\.def)")
_LOG = re.compile(r"logs/[^/]+/python-\d[^/]*\.log")


def ours_among(folder: Path, unlisted: Collection[str], run: Run | None) -> Iterator[str]:
    """Yield the files that we wrote. `run` is the folder's results, if they are unlisted too."""
    build_folders = set()
    for name in unlisted:
        path = folder / name
        if path.is_symlink() or not path.is_file():
            continue
        if recipe := _RECIPE.fullmatch(name):
            text = path.read_text("utf-8", "replace")
            # A user's template may lack the sentence.
            if "Written by repromatrix;" in text or (run and text in run.texts.values()):
                build_folders.add(recipe[1])
        # A log has no signature, but it is named after a cell and lies beside our results.
        elif (run and _LOG.fullmatch(name)) or _has_signature(name, path):
            yield name
    for name in unlisted:
        inside = name.split("/", 3)[-1]
        if name.removesuffix(inside) in build_folders and BUILD_FILE.fullmatch(inside):
            yield name


def _has_signature(name: str, path: Path) -> bool:
    if name.startswith(f"{RECOMMENDED}/"):
        return path.read_bytes().startswith(generated_header(name)[:-1].encode(errors="replace"))
    return any(
        re.fullmatch(pattern, name) and re.search(signature, path.read_bytes())
        for pattern, signature in _SIGNATURES.items()
    )
