"""Write folders that are meant to be published, with nothing private in them."""

import os
from collections.abc import Sequence
from pathlib import Path

from repromatrix.backends.build_context import BuildContext
from repromatrix.errors import InputError
from repromatrix.report.redact import Redactor
from repromatrix.secrets.names import could_be_a_setting
from repromatrix.study.job import Job


def check_out_folder(out: Path | None) -> None:
    places = (out, *out.absolute().parents) if out else ()
    nearest = next((path for path in places if path.exists()), None)
    if nearest and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"--out: {nearest} is not a folder that you can write in. Name another.")


def redactor_for(jobs: Sequence[Job]) -> Redactor:
    passed = {value for job in jobs for value in job.program().passed.values()}
    names = {name for job in jobs for name in (job.repro.name, *job.cell.packages)}
    return Redactor(settings=filter(could_be_a_setting, passed)).keeping(names)


def redacted_files(context: BuildContext, redactor: Redactor) -> dict[str, str]:
    """Return the recipe and the requirements and certificates that lie beside it."""
    return {
        name: text
        if name.endswith(".crt")
        else (redactor.data if name in (context.recipe, "install.sh") else redactor.lock)(text)
        for name, text in context.files.items()
    }
