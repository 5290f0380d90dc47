"""`repromatrix revive`: find an environment in which a repository's program runs, and keep it."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.outputs import check_out_folder, redactor_for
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
from repromatrix.errors import ExitCode
from repromatrix.package_lists.discovery import output_folder
from repromatrix.report.folder import ReportFolder
from repromatrix.search.revive.answer import Revival
from repromatrix.search.revive.files import lock_file, repro_name, write_revival
from repromatrix.search.revive.revival import run_search
from repromatrix.search.revive.search import Search

MAX_ATTEMPTS, BUDGET = 30, "20m"


def run_revive(
    request: SearchRequest,
    venv: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Leave the environment here.")
    ] = None,
    newest: Annotated[
        bool, typer.Option("--newest", help="Go on to the newest versions that work.")
    ] = False,
    network: NetworkFlag = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the lock goes. Default: DIR/reports.")
    ] = None,
) -> Revival:
    """Find an environment in which an old repository's program runs."""
    folder, selection = folder_and_program(request.selection, "revive")
    out = out or output_folder("reports", folder)
    check_out_folder(out)
    check_venv_path(venv)
    ReportFolder(out).check([lock_file(repro_name(folder))])
    request, listener = replace(request, selection=selection), request.listener
    with open_repository(folder, request, network=network, out=out) as found:
        opened, search = found.opened, Search(found.installer)
        answer = run_search(search, found.evidence, newest=newest)
        if passed := search.passed:
            venv = venv if answer.exit_code is ExitCode.DONE else None
            answer = write_revival(passed, answer, out, venv, redactor_for([passed.job]))
            if venv:
                listener.say(f"wrote {answer.files['study']} and {answer.files['lock']}")
                leave_venv(opened, passed.job, venv, listener, passed.evaluation)
        to_use = {"files": answer.files, "to_run": answer.to_run}
        return redactor_for(opened.jobs).answer(answer).model_copy(update=to_use)


revive = search_command(
    run_revive,
    without=NOT_FOR_A_REPOSITORY,
    words=DIR_AND_COMMAND,
    max_attempts=MAX_ATTEMPTS,
    budget=BUDGET,
)
