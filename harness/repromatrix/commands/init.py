"""`repromatrix init`: write a new study. Nothing that exists is overwritten."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from repromatrix.commands.json_schemas.study import study_schema
from repromatrix.commands.shared.cache import settings_with_cache
from repromatrix.commands.shared.console import JsonFlag, print_json, show_progress
from repromatrix.commands.starting.automation import noxfile_files, workflow_files
from repromatrix.commands.starting.rendering import render
from repromatrix.commands.starting.reported import around, requirements_files
from repromatrix.errors import InputError
from repromatrix.frameworks import default_framework
from repromatrix.listener import Listener
from repromatrix.package_lists.given import read_given
from repromatrix.resolve.sources import open_sources
from repromatrix.results import Record
from repromatrix.secrets.addresses import without_credentials
from repromatrix.study.axes import CPU
from repromatrix.system.textfile import write_text


class NewFiles(Record):
    written: list[str]
    """The paths of the files that were written."""


def init(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]")] = Path(),
    reported: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="FILE|ENV",
            help="Build it around a package list, - for standard input, or .venv.",
        ),
    ] = None,
    script: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your program, in place of the example.")
    ] = None,
    package: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --from: the axis. Default: jax.")
    ] = None,
    github: Annotated[bool, typer.Option("--github", help="Add a nightly workflow.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Start a study, with its noxfile and a schema for your editor."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file. Name a folder.")
    if script and not script.is_file():
        raise InputError(f"--script: there is no file {script}. Check the path.")
    has_study = (folder / "matrix.yaml").exists()
    if has_study and (reported or not github):
        raise InputError(
            f"{folder / 'matrix.yaml'} exists already. Edit it, or name another folder."
        )
    framework = default_framework()
    has_program = reported or script or (folder / "repro.py").exists()
    values: dict[str, Any] = {
        "script": os.path.relpath(script, folder) if script else "repro.py",
        "example": None if has_program else framework.example,
        "python": "3.11",
        "package": framework.name,
        "versions": framework.example.versions if framework.example else ["latest"],
        "cuda": [CPU],
        "pinned": None,
    }
    files: dict[str, str] = {}
    sources = open_sources(settings_with_cache())
    with show_progress() as progress:
        if reported:
            listed = read_given(reported, "--from")
            values |= around(listed, script, package, sources, progress)
            files |= requirements_files(listed)
        if not has_study:
            names = ["matrix.yaml", *([] if script else ["repro.py"])]
            files |= {name: render(name, values) for name in names}
            files |= noxfile_files(folder, progress)
            files["matrix.schema.json"] = json.dumps(study_schema(), indent=2) + "\n"
        if github:
            files |= workflow_files(folder, progress)
        written = _write_new(folder, files, progress)
    if as_json:
        print_json(NewFiles(written=written).model_dump())
        return
    for path in written:
        print(f"wrote {path}")
    print("Next: `repromatrix run`, or `nox -s matrix`.")


def _write_new(folder: Path, files: dict[str, str], listener: Listener) -> list[str]:
    written = []
    for path, text in ((folder / name, text) for name, text in files.items()):
        if path.exists():
            listener.say(f"{path} exists, and is left as it is")
            continue
        write_text(path, text)
        if without_credentials(text) != text:
            listener.say(
                f"{path} leaves out the credentials of its addresses; put them in ~/.netrc"
            )
        written.append(str(path))
    return written
