"""`repromatrix port`: write a patch with which a program runs on newer releases."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.console import JsonFlag, show_progress
from repromatrix.commands.shared.flags import Verbose, shared_flags
from repromatrix.commands.shared.outputs import redactor_for
from repromatrix.commands.shared.repository import folder_and_program
from repromatrix.commands.shared.reviving import NOT_FOR_A_REPOSITORY, open_repository
from repromatrix.commands.shared.searching import deliver
from repromatrix.commands.shared.setup import Execution
from repromatrix.commands.shared.venvs import check_venv_path, leave_venv
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.listener import Listener
from repromatrix.resolve.environment import name_of
from repromatrix.search.core.budget import Budget
from repromatrix.search.port.answer import Port
from repromatrix.search.port.search import Porting
from repromatrix.search.port.study import follow_patch
from repromatrix.search.port.wording import answer_of
from repromatrix.search.revive.goal import Goal
from repromatrix.secrets.door import hide
from repromatrix.study.flags import Selection
from repromatrix.system.textfile import write_atomically, write_text

MAX_ATTEMPTS, BUDGET = 100, "1h"


@shared_flags(
    without=NOT_FOR_A_REPOSITORY, words=("[DIR] -- COMMAND", "The repository (default: here).")
)
def port(
    selection: Selection,
    execution: Execution,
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
    network: Annotated[bool, typer.Option("--network", help="Let the program download.")] = False,
    max_attempts: Annotated[
        int, typer.Option(metavar="N", help="The most attempts to make.")
    ] = MAX_ATTEMPTS,
    budget: Annotated[str, typer.Option(metavar="TIME", help="The time for it all.")] = BUDGET,
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Write a patch with which a program runs on newer releases, and prove it by running it.

    The flags that choose versions describe where the program runs now. --to says where it goes.
    """
    limits = Budget.of_flags(max_attempts, budget)
    with show_progress(verbose, wraps=True) as progress:
        answer = run_port(
            selection, execution, progress, limits, to or (), venv, write=write, network=network
        )
    deliver(answer, as_json)


def run_port(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    limits: Budget,
    to: Sequence[str],
    venv: Path | None,
    *,
    write: bool,
    network: bool,
) -> Port:
    goal = Goal.of_flags(to)
    folder, selection = folder_and_program(selection, "port")
    if venv:
        check_venv_path(venv)
    with open_repository(folder, selection, execution, listener, limits, network=network) as found:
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
