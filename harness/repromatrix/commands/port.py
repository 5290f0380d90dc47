"""`repromatrix port`: write a patch with which a program runs on newer releases."""

import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.outputs import redactor_for
from repromatrix.commands.shared.repository import (
    DIR_AND_COMMAND,
    NOT_FOR_A_REPOSITORY,
    NetworkFlag,
    folder_and_program,
    open_repository,
)
from repromatrix.commands.shared.searching import SearchRequest, search_command
from repromatrix.commands.shared.venv_folder import check_venv_path
from repromatrix.commands.shared.venvs import leave_venv
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.resolve.environment import name_of
from repromatrix.search.port.answer import Port
from repromatrix.search.port.search import Porting
from repromatrix.search.port.study import follow_patch
from repromatrix.search.port.wording import answer_of
from repromatrix.search.revive.goal import Goal
from repromatrix.secrets.door import hide
from repromatrix.system.textfile import write_atomically, write_text

MAX_ATTEMPTS, BUDGET = 100, "1h"


def run_port(
    request: SearchRequest,
    to: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VERSION", help="A release, a Python or a date. Default: the newest."
        ),
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Apply the patch.")] = False,
    venv: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Leave the new environment here.")
    ] = None,
    network: NetworkFlag = False,
) -> Port:
    """Write a patch with which a program runs on newer releases, and prove it by running it.

    The flags that choose versions describe where the program runs now. --to says where it goes.
    """
    goal, listener = Goal.of_flags(to or ()), request.listener
    folder, selection = folder_and_program(request.selection, "port")
    check_venv_path(venv)
    with open_repository(folder, replace(request, selection=selection), network=network) as found:
        opened, porting = found.opened, Porting(found.installer, found.evidence)
        goal.check(opened.sources, [*map(name_of, found.evidence.requires), *FRAMEWORKS])
        porting.run(goal)
        answer, patch, best = answer_of(porting), porting.patch, porting.best
        files, to_apply = {}, ""
        if best and (lock := best.tried.lock):
            files["lock"] = os.path.relpath(opened.store.folder / "port-lock.txt")
            text = redactor_for([best.tried.job]).lock(lock.requirements())
            write_text(Path(files["lock"]), f"# For Python {lock.python}.\n{text}")
        patch_file = opened.store.folder / "port.patch"
        if answer.patch:
            files["patch"] = os.path.relpath(patch_file)
            write_atomically(patch_file, os.fsencode(hide(answer.patch)))
            there = () if patch.root == Path.cwd() else ("-C", os.path.relpath(patch.root))
            to_apply = shlex.join(["git", *there, "apply", os.path.relpath(patch_file, patch.root)])
        # A search that was cut short has not checked its patch to the end.
        is_written = write and bool(answer.patch) and not answer.stopped_by
        if is_written:
            listener.say(f"the patch is in {files['patch']}")
            patch.write(opened.git)
        if best and answer.patch:
            redactor = redactor_for([job := best.tried.job])
            answer.notes.extend(follow_patch(job, answer, redactor, is_written=is_written))
        if venv and best and not answer.stopped_by:
            # The project in that environment is the checkout, which may not be patched yet.
            ran = best.tried.evaluation if is_written or not answer.patch else None
            leave_venv(opened, best.tried.job, venv, listener, ran)
            files["venv"] = str(venv)
        exact = {"patch": answer.patch, "files": files, "to_apply": to_apply, "written": is_written}
        shown = answer.model_copy(update={"patch": ""})
        return redactor_for(opened.jobs).answer(shown).model_copy(update=exact)


port = search_command(
    run_port,
    without=NOT_FOR_A_REPOSITORY,
    words=DIR_AND_COMMAND,
    max_attempts=MAX_ATTEMPTS,
    budget=BUDGET,
)
