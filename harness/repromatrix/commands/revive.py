"""`repromatrix revive`: find an environment in which a repository's program runs, and keep it."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.console import JsonFlag, show_progress
from repromatrix.commands.shared.flags import Verbose, shared_flags
from repromatrix.commands.shared.outputs import check_out_folder, redactor_for
from repromatrix.commands.shared.repository import folder_and_program
from repromatrix.commands.shared.searching import deliver, experiment_in, space_of
from repromatrix.commands.shared.setup import Execution, OpenStudy, open_study
from repromatrix.commands.shared.venvs import check_venv_path, leave_venv
from repromatrix.errors import ExitCode, InputError
from repromatrix.listener import Listener
from repromatrix.package_lists.discovery import output_folder
from repromatrix.report.folder import ReportFolder
from repromatrix.resolve.direct import named_requirement
from repromatrix.search.core.budget import Budget
from repromatrix.search.revive.answer import Revival
from repromatrix.search.revive.evidence import RepositoryEvidence
from repromatrix.search.revive.files import lock_file, repro_name, study_file, write_revival
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.revival import run_search
from repromatrix.search.revive.search import Search
from repromatrix.study.axes import PYTHON
from repromatrix.study.flags import Selection, choose_study
from repromatrix.study.job import Job

MAX_ATTEMPTS, BUDGET = 30, "20m"
# Shorter than a study's, since the search stops at a program that never ends.
_TIMEOUT = 240.0
_NOT_FOR_REVIVE = ("only", "repro", "quick", "in_env", "source", "expect", "try_unsupported")


@shared_flags(
    without=_NOT_FOR_REVIVE, words=("[DIR] -- COMMAND", "The repository (default: here).")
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
    check_out_folder(folder)
    check_out_folder(out)
    if venv:
        check_venv_path(venv)
    name = repro_name(folder)
    ReportFolder(out).check([lock_file(name)])
    study = replace(choose_study(selection), folder=folder, file=study_file(folder))
    with (
        open_study(selection, execution, listener, out=out, is_search=True, study=study) as opened,
        experiment_in(opened, listener, limits) as experiment,
    ):
        given, pythons = _given_job(name, opened, network=network), _given_pythons(opened)
        list_folder = opened.snapshots.list_folder
        evidence = RepositoryEvidence(given, pythons, list_folder, opened.git, opened.sources)
        for sentence in evidence.used:
            listener.say(sentence)
        search = Search(Installer(space_of(opened, listener), experiment))
        answer = run_search(search, evidence, newest=newest)
        if passed := search.passed:
            venv = venv if answer.exit_code is ExitCode.DONE else None
            answer = write_revival(passed, answer, out, venv, redactor_for([passed.job]))
            if venv:
                listener.say(f"wrote {answer.files['study']} and {answer.files['lock']}")
                leave_venv(opened, passed.job, venv, listener, passed.evaluation)
        to_use = {"files": answer.files, "to_run": answer.to_run}
        return redactor_for(opened.jobs).answer(answer).model_copy(update=to_use)


def _given_job(name: str, opened: OpenStudy, *, network: bool) -> Job:
    """Return the job that the flags describe, moved into the repository."""
    if len({job.cell.without([PYTHON]) for job in opened.jobs}) > 1:
        raise InputError("revive finds one environment. Give each axis but Python one value.")
    job, folder = opened.jobs[0], opened.study.folder
    spec, script, old = job.repro.spec, job.repro.script, job.environment
    keys = {
        "project": ".",
        "script": script and os.path.relpath(script, folder),
        "timeout": spec.timeout or (None if spec.pass_after else _TIMEOUT),
        "network": network,
    }
    repro = replace(job.repro, name=name, folder=folder, spec=spec.model_copy(update=keys))
    named = (named_requirement(each, opened.sources) for each in (*old.unnamed, *old.direct))
    environment = replace(old, requires=(*old.requires, *named), unnamed=(), direct=())
    return Job(repro, job.cell, environment)


def _given_pythons(opened: OpenStudy) -> tuple[str, ...]:
    matrix = opened.study.matrix
    if any(axis.name == PYTHON and axis.is_from_flag for axis in matrix.axes):
        return tuple(job.cell.python for job in opened.jobs)
    for rule in (rule for rule in matrix.exclude if PYTHON in rule.values):
        raise InputError(f"{rule.where}: name the Pythons that revive may try with --python.")
    return ()
