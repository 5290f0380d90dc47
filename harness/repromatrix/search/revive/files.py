"""The study and the lock that record a revival. Each is replaced until somebody edits it."""

import os
import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from repromatrix.report.folder import ReportFolder, is_sealed, sealed
from repromatrix.report.redact import Redactor
from repromatrix.resolve.lock import Lock
from repromatrix.search.revive.answer import Departure
from repromatrix.system.textfile import write_atomically
from repromatrix.text import one_line


def repro_name(folder: Path) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "-", folder.name)[:60].strip("._-") or "repro"


def study_file(folder: Path) -> Path:
    """Return the first name that is free, or holds a study of ours that nobody has edited."""
    for number in count():
        path = folder / ("matrix.yaml", "revived.yaml", f"revived-{number}.yaml")[min(number, 2)]
        if not os.path.lexists(path) or (path.is_file() and is_sealed(path.read_bytes())):
            break
    return path


def lock_file(name: str) -> str:
    return f"revive-{name}.txt"


def write_study(
    folder: Path, document: dict[str, Any], changes: Sequence[Departure], redactor: Redactor
) -> Path:
    reasons = (redactor.text(f"{x.change}: {x.because}") for x in changes)
    text = "".join(f"# - {one_line(reason)}\n" for reason in reasons)
    text += yaml.safe_dump(document, sort_keys=False, allow_unicode=True)
    write_atomically(file := study_file(folder), sealed(text))
    return file


def write_lock(out: Path, name: str, lock: Lock, redactor: Redactor) -> Path:
    header = f"# For Python {lock.python}."
    if from_conda := [f"{x.name}={x.version}" for x in lock.conda if x.is_python_package]:
        header += f" It also needs conda-forge's {' '.join(from_conda)}."
    folder, pins = ReportFolder(out), sealed(redactor.lock(lock.requirements()))
    written = folder.write(lock_file(name), f"{header}\n{pins}")
    folder.tidy()
    return written
