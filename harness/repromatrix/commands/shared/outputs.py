"""Prepare a command's output: a folder that is safe to write in, and what to keep out of it."""

import os
from collections.abc import Sequence
from pathlib import Path

import typer

from repromatrix.errors import InputError
from repromatrix.package_lists.discovery import output_folder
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


def safe_by_default(context: typer.Context, parameter: typer.CallbackParam, path: Path) -> Path:
    """Return a flag's path as it was typed, or its default under a name that breaks no build."""
    source = context.get_parameter_source(parameter.name or "")
    if source and source.name != "DEFAULT":
        return path
    return output_folder(path.parts[0]).joinpath(*path.parts[1:])
