"""The study and the lock that record a revival. Each is replaced until somebody edits it."""

import os
import re
import shlex
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import yaml

from repromatrix.report.folder import ReportFolder, is_sealed, sealed
from repromatrix.report.redact import Redactor
from repromatrix.report_files import search_file
from repromatrix.search.revive.answer import Revival
from repromatrix.search.revive.public_study import PublicStudy, without_secrets
from repromatrix.search.revive.tried import Tried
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
    return search_file("revive", name, "txt")


def write_study(path: Path, public: PublicStudy, reasons: Sequence[str]) -> None:
    text = "".join(f"# - {one_line(reason)}\n" for reason in reasons)
    text += yaml.safe_dump(public.document, sort_keys=False, allow_unicode=True)
    write_atomically(path, sealed(text))


def write_revival(
    passed: Tried, answer: Revival, out: Path, venv: Path | None, redactor: Redactor
) -> Revival:
    """Write the study and the lock. Return the answer that says so, and how to run the program."""
    repro, lock, public = passed.job.repro, passed.lock, without_secrets(passed.job)
    assert lock
    reasons = [redactor.text(f"{x.change}: {x.because}") for x in answer.changes]
    write_study(study := study_file(repro.folder), public, reasons)

    header = f"# For Python {lock.python}."
    if from_conda := [f"{x.name}={x.version}" for x in lock.conda if x.is_python_package]:
        header += f" It also needs conda-forge's {' '.join(from_conda)}."
    folder, pins = ReportFolder(out), sealed(redactor.lock(lock.requirements()))
    written = folder.write(lock_file(repro.name), f"{header}\n{pins}")
    folder.tidy()

    files = {"study": os.path.relpath(study), "lock": os.path.relpath(written)}
    notes, steps = list(answer.notes), []
    if public.secrets:
        notes.append(f"The study holds no secret. Export {', '.join(public.secrets)} to run it.")
    if public.lost_credentials:
        notes.append("The study's addresses have no credentials. Put those in ~/.netrc to run it.")
    if venv:
        files["venv"] = str(venv)
        steps.append(f". {shlex.quote(os.path.expanduser(venv / 'bin/activate'))}")
    if repro.folder != Path.cwd():
        steps.append(f"cd {shlex.quote(os.path.relpath(repro.folder))}")
    to_run = " && ".join([*steps, public.shell_line])
    return answer.model_copy(update={"files": files, "notes": notes, "to_run": to_run})
