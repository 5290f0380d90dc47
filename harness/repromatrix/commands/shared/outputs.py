"""Write folders that are meant to be published, with nothing private in them."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from repromatrix.backends.docker.dockerfile import BuildContext
from repromatrix.errors import InputError
from repromatrix.inputs.snapshot import Snapshot
from repromatrix.report.redact import Redactor, is_secret_name
from repromatrix.study.job import Job
from repromatrix.text import plain


def check_out_folder(out: Path | None) -> None:
    places = (out, *out.absolute().parents) if out else ()
    nearest = next((path for path in places if path.exists()), None)
    if nearest and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"--out: {nearest} is not a folder that you can write in. Name another.")


def redactor_for(jobs: Sequence[Job]) -> Redactor:
    secrets: set[str] = set()
    for program in (job.program() for job in jobs):
        secrets.update(program.passed.values())
        secrets.update(x for name, x in program.variables.items() if is_secret_name(name))
    return Redactor(secrets)


def write_context(context: BuildContext, folder: Path, redactor: Redactor) -> list[str]:
    files = {
        name: text if name.endswith(".crt") else redactor.text(text)
        for name, text in context.files.items()
    }
    BuildContext(files).write(folder)
    return copy_redacted(context.project, folder / "project", redactor) if context.project else []


def copy_redacted(snapshot: Snapshot, folder: Path, redactor: Redactor) -> list[str]:
    """Copy a snapshot, and return the names of the files that had to be changed."""
    shutil.copytree(snapshot.path, folder, symlinks=True, dirs_exist_ok=True)
    changed = []
    for name in snapshot.files:
        try:
            text = (folder / name).read_text("utf-8")
        except (UnicodeDecodeError, IsADirectoryError):
            continue
        if (redacted := redactor.text(text)) != plain(text):
            (folder / name).write_text(redacted, "utf-8")
            changed.append(name)
    return changed
