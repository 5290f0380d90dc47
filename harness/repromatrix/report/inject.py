"""Refresh the tables between two markers in a README, and touch nothing else in it."""

import os
import re
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.report.formats.markdown import readme_part
from repromatrix.report.redact import Redactor
from repromatrix.report.summary import Summary
from repromatrix.results import Run
from repromatrix.system.textfile import decode_reversibly, write_atomically

START = "<!-- repromatrix:start -->"
END = "<!-- repromatrix:end -->"
_FENCE = re.compile(r"`{3,}(?!.*`)|~{3,}")


def check_markers(readme: Path) -> None:
    """Raise any error that `inject` would, so that a long run can refuse before it starts."""
    _read(readme)


def inject(run: Run, readme: Path, reports: Path | None = None) -> None:
    """Write the tables, with links to the locks in the folder `reports`."""
    before, after, encoding = _read(readme)
    newline = "\r\n" if before.endswith("\r\n") else before[-1]
    target = readme.resolve()
    way = _way_to(reports.resolve(), target.parent) if reports else None
    tables = f"\n{readme_part(Summary(Redactor().run(run)), way)}\n".replace("\n", newline)
    content = (before + tables + after).encode(encoding, "surrogateescape")
    if content != target.read_bytes():
        mode = target.stat().st_mode
        write_atomically(target, content)
        target.chmod(mode)


def _way_to(reports: Path, start: Path) -> str | None:
    """Return the relative path to the reports, unless it is one that only this machine has."""
    shared = Path(os.path.commonpath([reports, start]))
    if shared != start and shared in Path.home().resolve().parents:
        return None
    return Path(os.path.relpath(reports, start)).as_posix()


def _read(readme: Path) -> tuple[str, str, str]:
    """Return the text before the tables and after them, markers included, and its encoding."""
    try:
        text, encoding = decode_reversibly(readme.read_bytes())
    except OSError as error:
        raise InputError(f"{readme}: cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{readme}: is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None
    lines, found = text.splitlines(keepends=True), []
    fence = ""
    # Markers in a code block are the README's own documentation.
    for number, line in enumerate(line.lstrip("\ufeff").strip() for line in lines):
        if fence:
            if line.startswith(fence) and not line.strip(fence[0]):
                fence = ""
        elif opening := _FENCE.match(line):
            fence = opening[0]
        elif line in (START, END):
            found.append((line, number))
    if [marker for marker, _ in found] != [START, END]:
        problem = "its markers are repeated, alone or out of order" if found else "has no markers"
        raise InputError(
            f"{readme}: {problem}. Put these two lines, once, where the tables belong:\n"
            f"{START}\n{END}"
        )
    (_, start), (_, end) = found
    return "".join(lines[: start + 1]), "".join(lines[end:]), encoding
