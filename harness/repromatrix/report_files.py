"""The name of everything that repromatrix writes in a folder of reports."""

import re
from enum import StrEnum

LISTING = ".repromatrix-files"
"""The list of the files that we wrote in the folder, with their digests."""


class ReportFile(StrEnum):
    """The files that are made from a run's results."""

    RESULTS = "results.json"
    MARKDOWN = "compatibility.md"
    PAGE = "index.html"
    CSV = "results.csv"
    JUNIT = "junit.xml"
    BADGE = "badge.svg"
    REGRESSIONS = "regressions.md"
    PLOTS = "numbers.svg"
    HEATMAP_PNG = "heatmap.png"
    HEATMAP_SVG = "heatmap.svg"


LOGS, DOCKERFILES, RECOMMENDED = FOLDERS = ("logs", "dockerfiles", "recommended")

ANSWER = re.compile(r"(?:bisect|blame|diverge|revive)-[^/]+\.md")
ANSWER_PLOT = re.compile(r"(?:bisect|blame|diverge)-[^/]+\.svg")
REVIVED_LOCK = re.compile(r"revive-[^/]+\.txt")
REPRODUCER = re.compile(r"reduce-[^/]+\.py")
_OF_SEARCHES = (ANSWER, ANSWER_PLOT, REVIVED_LOCK, REPRODUCER)

BUILD_FILE = re.compile(
    r"Dockerfile|Apptainer\.def|install\.sh|conda\.sh|ca-bundle\.crt|project(?:/.+)?"
    r"|(?:nvidia|numerics|jax|torch|packages|direct|conda|build-[0-9a-f]{8})\.txt"
    r"|(?:requirements|constraints|build-constraints|overrides|excludes|no-deps)\.in"
)
"""What one job's folder in `DOCKERFILES` may hold."""


def is_report_name(name: str) -> bool:
    """Tell whether we might write a file or a folder of this name at the top of the folder."""
    return name in (*ReportFile, *FOLDERS) or any(each.fullmatch(name) for each in _OF_SEARCHES)


def search_file(command: str, repro: str, suffix: str) -> str:
    """Return the name of a file that a search writes, which must be among the patterns above."""
    name = f"{command}-{repro}.{suffix}"
    assert is_report_name(name), name
    return name


def generated_header(path: str) -> str:
    """Return a file's first line, which names its path so that a user's copy is not removed."""
    return f"# {path}: written by repromatrix, which replaces or removes it on each run.\n"
