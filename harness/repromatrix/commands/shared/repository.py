"""Read the `[DIR] -- COMMAND` that `revive`, `port` and `floors` take."""

import os
import re
from dataclasses import replace
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.study.flags import PROGRAMS, Selection, groups_of
from repromatrix.study.project import split_extras

NOT_FOR_A_REPOSITORY = ("only", "repro", "quick", "in_env", "source", "expect", "try_unsupported")
"""The shared flags that those commands lack."""


def folder_and_program(selection: Selection, name: str) -> tuple[Path, Selection]:
    """Return the repository, and a selection of the program alone, with none of its packages."""
    target, command = selection.target, list(selection.command)
    named, extras = split_extras(selection.project or ".", Path.cwd())
    if target and str(target).endswith(PROGRAMS) and Path(target).is_file():
        command.insert(0, os.path.relpath(target, named))
    elif target:
        named, extras = split_extras(target, Path.cwd())
    folder, extras = Path(named), [*extras, *selection.extra]
    if not folder.is_dir():
        raise InputError(
            f"{folder}: there is no such folder. Name the repository, and its command after --."
        )
    if not command:
        raise InputError(f"say what to run, as in `repromatrix {name} -- python train.py`.")
    folder, script = folder.resolve(), None
    if command[0].endswith(PROGRAMS):
        script = folder / command.pop(0)
    elif re.fullmatch(r"python[\d.]*", command[0]) and command[1:2] and command[1].endswith(".py"):
        if not (folder / command[1]).is_file():
            raise InputError(f"there is no {command[1]} in {folder}. Paths start from there.")
        command[0] = "python"
    project = folder if extras else None
    requires = [*selection.requires, *groups_of(selection, folder)]
    selection = replace(selection, requires=requires, group=())
    return folder, replace(selection, target=script, command=command, project=project, extra=extras)
