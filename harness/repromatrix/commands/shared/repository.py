"""Open the `[DIR] -- COMMAND` that `revive`, `port` and `floors` take."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.outputs import check_out_folder
from repromatrix.commands.shared.searching import SearchRequest, open_search, space_of
from repromatrix.commands.shared.setup import OpenStudy
from repromatrix.errors import InputError
from repromatrix.resolve.direct import named_requirement
from repromatrix.search.revive.evidence import RepositoryEvidence
from repromatrix.search.revive.files import repro_name, study_file
from repromatrix.search.revive.installing import Installer
from repromatrix.study.axes import PYTHON
from repromatrix.study.flags import PROGRAMS, Selection, choose_study, groups_of
from repromatrix.study.job import Job
from repromatrix.study.project import split_extras

NOT_FOR_A_REPOSITORY = ("only", "repro", "quick", "in_env", "source", "expect", "try_unsupported")
NetworkFlag = Annotated[bool, typer.Option("--network", help="Let the program download.")]
DIR_AND_COMMAND = ("[DIR] -- COMMAND", "The repository (default: here).")
# Shorter than a study's, since the search stops at a program that never ends.
_TIMEOUT = 240.0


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


@dataclass(frozen=True)
class OpenRepository:
    opened: OpenStudy
    evidence: RepositoryEvidence
    installer: Installer


@contextmanager
def open_repository(
    folder: Path, request: SearchRequest, *, network: bool, out: Path | None = None
) -> Iterator[OpenRepository]:
    """Open it for a search that starts by getting its program to run."""
    check_out_folder(folder)
    study = replace(choose_study(request.selection), folder=folder, file=study_file(folder))
    listener = request.listener
    with open_search(request, out=out, study=study) as (opened, experiment):
        given, pythons = _given_job(opened, network=network), _given_pythons(opened)
        list_folder = opened.snapshots.list_folder
        evidence = RepositoryEvidence(given, pythons, list_folder, opened.git, opened.sources)
        for sentence in evidence.used:
            listener.say(sentence)
        yield OpenRepository(opened, evidence, Installer(space_of(opened, listener), experiment))


def _given_job(opened: OpenStudy, *, network: bool) -> Job:
    """Return the job that the flags describe, moved into the repository."""
    if len({job.cell.without([PYTHON]) for job in opened.jobs}) > 1:
        raise InputError("the search finds one environment. Give each axis but Python one value.")
    job, folder = opened.jobs[0], opened.study.folder
    spec, script, old = job.repro.spec, job.repro.script, job.environment
    keys = {
        "project": ".",
        "script": script and os.path.relpath(script, folder),
        "timeout": spec.timeout or (None if isinstance(spec.pass_after, float) else _TIMEOUT),
        "network": network,
    }
    repro = replace(job.repro.with_keys(**keys), name=repro_name(folder), folder=folder)
    named = (named_requirement(each, opened.sources) for each in (*old.unnamed, *old.direct))
    environment = replace(old, requires=(*old.requires, *named), unnamed=(), direct=())
    return Job(repro, job.cell, environment)


def _given_pythons(opened: OpenStudy) -> tuple[str, ...]:
    matrix = opened.study.matrix
    if any(axis.name == PYTHON and axis.is_from_flag for axis in matrix.axes):
        return tuple(job.cell.python for job in opened.jobs)
    for rule in matrix.exclude:
        if PYTHON in rule.values:
            raise InputError(f"{rule.where}: name the Pythons to try with --python.")
    return ()
