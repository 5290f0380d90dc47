"""`repromatrix revive`: find an environment in which a repository's program runs, and keep it."""

from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.console import JsonFlag, show_progress
from repromatrix.commands.shared.flags import Verbose, shared_flags
from repromatrix.commands.shared.outputs import check_out_folder, redactor_for
from repromatrix.commands.shared.repository import folder_and_program
from repromatrix.commands.shared.reviving import NOT_FOR_A_REPOSITORY, open_repository
from repromatrix.commands.shared.searching import deliver
from repromatrix.commands.shared.setup import Execution
from repromatrix.commands.shared.venvs import check_venv_path, leave_venv
from repromatrix.errors import ExitCode
from repromatrix.listener import Listener
from repromatrix.package_lists.discovery import output_folder
from repromatrix.report.folder import ReportFolder
from repromatrix.search.core.budget import Budget
from repromatrix.search.revive.answer import Revival
from repromatrix.search.revive.files import lock_file, repro_name, write_revival
from repromatrix.search.revive.revival import run_search
from repromatrix.search.revive.search import Search
from repromatrix.study.flags import Selection

MAX_ATTEMPTS, BUDGET = 30, "20m"


@shared_flags(
    without=NOT_FOR_A_REPOSITORY, words=("[DIR] -- COMMAND", "The repository (default: here).")
)
def revive(
    selection: Selection,
    execution: Execution,
    venv: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Leave the environment here.")
    ] = None,
    newest: Annotated[
        bool, typer.Option("--newest", help="Go on to the newest versions that work.")
    ] = False,
    network: Annotated[bool, typer.Option("--network", help="Let the program download.")] = False,
    max_attempts: Annotated[
        int, typer.Option(metavar="N", help="The most attempts to make.")
    ] = MAX_ATTEMPTS,
    budget: Annotated[str, typer.Option(metavar="TIME", help="The time for it all.")] = BUDGET,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the lock goes. Default: DIR/reports.")
    ] = None,
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Find an environment in which an old repository's program runs."""
    limits = Budget.of_flags(max_attempts, budget)
    with show_progress(verbose, wraps=True) as progress:
        answer = run_revive(
            selection, execution, progress, limits, venv, out, newest=newest, network=network
        )
    deliver(answer, as_json)


def run_revive(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    limits: Budget,
    venv: Path | None,
    out: Path | None,
    *,
    newest: bool,
    network: bool,
) -> Revival:
    folder, selection = folder_and_program(selection, "revive")
    out = out or output_folder("reports", folder)
    check_out_folder(out)
    if venv:
        check_venv_path(venv)
    ReportFolder(out).check([lock_file(repro_name(folder))])
    with open_repository(
        folder, selection, execution, listener, limits, network=network, out=out
    ) as found:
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
