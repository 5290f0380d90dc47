"""`repromatrix init`: write a new study. Nothing that exists is overwritten."""

import json
import os
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from packaging.utils import canonicalize_name

from repromatrix.commands.json_schemas.study import study_schema
from repromatrix.commands.shared.cache import settings_with_cache
from repromatrix.commands.shared.console import JsonFlag, print_json, show_progress
from repromatrix.commands.starting.automation import noxfile_files, workflow_files
from repromatrix.commands.starting.project import is_project, project_study
from repromatrix.commands.starting.rendering import render
from repromatrix.commands.starting.reported import requirements_files, study_values
from repromatrix.errors import InputError
from repromatrix.frameworks import default_framework
from repromatrix.listener import Listener
from repromatrix.package_lists.given import read_given
from repromatrix.resolve.sources import Sources, open_sources
from repromatrix.results import Record
from repromatrix.secrets.addresses import without_credentials
from repromatrix.study.axes import CPU, LATEST
from repromatrix.study.schema import is_name
from repromatrix.system.textfile import write_atomically, write_text


class NewFiles(Record):
    written: list[str]
    """The paths of the files that were written."""


def init(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]")] = Path(),
    command: Annotated[
        str | None,
        typer.Option(metavar="LINE", help="In a project: the command that runs its tests."),
    ] = None,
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
        str | None,
        typer.Option(
            metavar="NAME", help="The axis. Default: jax, or a project's main dependency."
        ),
    ] = None,
    github: Annotated[bool, typer.Option("--github", help="Add a GitHub workflow.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Start a study: of a project's tests, a bug report or a script."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file. Name a folder.")
    if script and not script.is_file():
        raise InputError(f"--script: there is no file {script}. Check the path.")
    if package and not is_name(package):
        raise InputError(f"--package: {package!r} is not a name. Give it with no version.")
    has_study = (folder / "matrix.yaml").exists()
    if has_study and (reported or script or command or package or not github):
        raise InputError(
            f"{folder / 'matrix.yaml'} exists already. Edit it, or name another folder."
        )
    has_program = bool(reported or script or (folder / "repro.py").exists())
    if command and has_program:
        raise InputError("--command is for a project. Give a script's arguments in `args`.")
    files: dict[str, str | bytes] = {}
    with show_progress() as progress:
        if not has_study:
            sources = open_sources(settings_with_cache())
            if command or (is_project(folder) and not has_program):
                words = _words_of(command or "")
                files["matrix.yaml"] = project_study(folder, words, package, sources, progress)
            else:
                files |= _script_study(folder, reported, script, package, sources, progress)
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
    has_session = str(folder / "noxfile.py") in written
    print(f"Next: `repromatrix run`{', or `nox -s matrix`' if has_session else ''}.")


def _words_of(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        raise InputError("--command: a quotation is not closed. Close it.") from None


def _script_study(
    folder: Path,
    reported: Path | None,
    script: Path | None,
    package: str | None,
    sources: Sources,
    listener: Listener,
) -> dict[str, str]:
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
    if reported:
        listed = read_given(reported, "--from")
        values |= study_values(listed, script, package, sources, listener)
        files |= requirements_files(listed)
    elif package:
        values |= {"package": canonicalize_name(package), "versions": [LATEST], "example": None}
    names = ["matrix.yaml", *([] if script else ["repro.py"])]
    return files | {name: render(name, values) for name in names}


def _write_new(folder: Path, files: dict[str, str | bytes], listener: Listener) -> list[str]:
    written = []
    for name, text in files.items():
        path = Path(os.path.normpath(folder / name))
        if path.exists():
            listener.say(f"{path} exists, and is left as it is")
            continue
        if isinstance(text, bytes):
            write_atomically(path, text)
        else:
            write_text(path, text)
        if isinstance(text, str) and without_credentials(text) != text:
            listener.say(
                f"{path} leaves out the credentials of its addresses; put them in ~/.netrc"
            )
        written.append(str(path))
    return written
