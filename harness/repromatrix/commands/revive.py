"""`repromatrix revive`: find an environment in which a repository's program runs, and keep it."""

import os
import shlex
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from repromatrix.commands.shared.console import JsonFlag, print_json, say, show_progress
from repromatrix.commands.shared.flags import Verbose, shared_flags
from repromatrix.commands.shared.outputs import check_out_folder, redactor_for
from repromatrix.commands.shared.repository import folder_and_program
from repromatrix.commands.shared.setup import Execution, OpenStudy, open_study
from repromatrix.commands.shared.venvs import check_venv_path, leave_venv
from repromatrix.errors import ExitCode, InputError
from repromatrix.listener import Listener
from repromatrix.package_lists.discovery import output_folder
from repromatrix.report.folder import ReportFolder
from repromatrix.resolve.direct import named_requirement
from repromatrix.search.core.budget import Budget
from repromatrix.search.revive.answer import Revival, as_text
from repromatrix.search.revive.evidence import Request, gather, today
from repromatrix.search.revive.files import (
    lock_file,
    repro_name,
    study_file,
    write_lock,
    write_study,
)
from repromatrix.search.revive.revival import revive as search
from repromatrix.search.revive.search import Passed
from repromatrix.search.revive.secrets import without_secrets
from repromatrix.study.axes import PYTHON
from repromatrix.study.flags import Selection, choose_study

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
        int, typer.Option(metavar="N", help="The most environments to try.")
    ] = MAX_ATTEMPTS,
    budget: Annotated[str, typer.Option(metavar="TIME", help="The time for it all.")] = BUDGET,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the lock goes. Default: DIR/reports.")
    ] = None,
    as_json: JsonFlag = False,
    verbose: Verbose = False,
) -> None:
    """Find an environment in which an old repository's program runs."""
    with show_progress(verbose) as progress:
        answer = run_revive(
            selection,
            execution,
            progress,
            venv=venv,
            newest=newest,
            network=network,
            max_attempts=max_attempts,
            budget=budget,
            out=out,
        )
    if as_json:
        print_json(answer.model_dump(mode="json"))
    else:
        print(as_text(answer))
    if not answer.revived:
        if as_json:
            say(f"{answer.summary} {answer.left_to_do}")
        raise typer.Exit(ExitCode.GATE)
    if venv and not as_json:
        print(f"\nTo run it:\n  {answer.to_run}")


def run_revive(
    selection: Selection,
    execution: Execution,
    listener: Listener,
    *,
    venv: Path | None = None,
    newest: bool = False,
    network: bool = False,
    max_attempts: int = MAX_ATTEMPTS,
    budget: str | float = BUDGET,
    out: Path | None = None,
) -> Revival:
    folder, selection = folder_and_program(selection, "revive")
    limits = Budget.of_flags(max_attempts, budget)
    out = out or output_folder("reports", folder)
    check_out_folder(folder)
    check_out_folder(out)
    if venv:
        check_venv_path(venv)
    name = repro_name(folder)
    ReportFolder(out).check([lock_file(name)])
    study = replace(choose_study(selection), folder=folder, file=study_file(folder))
    with open_study(selection, execution, listener, out=out, is_search=True, study=study) as opened:
        request = _request(name, selection, opened, network=network)
        evidence = gather(folder, request, opened.snapshots.list_folder, opened.git, opened.sources)
        for sentence in evidence.used:
            listener.say(sentence)
        parts = (opened.sources, opened.evaluator, listener, opened.stop)
        answer, passed = search(evidence, *parts, limits, newest=newest)
        if passed:
            answer = _write(passed, answer, folder, out, venv)
            if venv:
                listener.say(f"wrote {answer.files['study']} and {answer.files['lock']}")
                leave_venv(opened, passed.prepared.job, venv, listener, passed.evaluation)
        to_use = {"files": answer.files, "to_run": answer.to_run}
        return redactor_for(opened.jobs).answer(answer).model_copy(update=to_use)


def _request(name: str, selection: Selection, opened: OpenStudy, *, network: bool) -> Request:
    cells = {job.cell.without([PYTHON]) for job in opened.jobs}
    if len(cells) > 1:
        raise InputError("revive finds one environment. Give each axis but Python one value.")
    repro = opened.jobs[0].repro
    spec, environment = repro.spec, repro.environment
    script = [os.path.relpath(repro.script, opened.study.folder)] if repro.script else []
    keys: dict[str, Any] = {
        "script": "".join(script),
        "command": list(spec.command),
        "args": list(spec.args),
        "pass_after": spec.pass_after,
        "timeout": spec.timeout or (None if spec.pass_after else _TIMEOUT),
        "repeat": spec.repeat > 1 and spec.repeat,
        "network": network,
        "env": spec.env,
        "bounds": {k: x.model_dump(exclude_none=True) for k, x in spec.bounds.items()},
        "overrides": list(environment.overrides),
        "excludes": list(environment.excludes),
        "indexes": list(environment.indexes),
        "find_links": list(environment.find_links),
    }
    has_python = any(axis.name == PYTHON and axis.is_from_flag for axis in opened.study.matrix.axes)
    as_of, addresses = environment.as_of, (*environment.unnamed, *environment.direct)
    by_address = [named_requirement(each, opened.sources) for each in addresses]
    return Request(
        name=name,
        keys={key: value for key, value in keys.items() if value},
        command=(*script, *spec.command, *spec.args),
        requires=(*environment.requires, *by_address),
        constraints=environment.constraints,
        extras=environment.declared,
        cell=cells.pop(),
        pythons=tuple(job.cell.python for job in opened.jobs) if has_python else (),
        day={"release": None, "today": today()}[as_of]
        if as_of.isalpha()
        else date.fromisoformat(as_of),
    )


def _write(passed: Passed, answer: Revival, folder: Path, out: Path, venv: Path | None) -> Revival:
    """Write the study and the lock. Return the answer that says so."""
    job, lock = passed.prepared.job, passed.prepared.lock
    assert lock
    public = without_secrets(passed.prepared.document, job)
    redactor = redactor_for([job])
    files = {
        "study": os.path.relpath(write_study(folder, public.document, answer.changes, redactor)),
        "lock": os.path.relpath(write_lock(out, job.repro.name, lock, redactor)),
    }
    notes, steps = list(answer.notes), []
    if public.secrets:
        notes.append(f"The study holds no secret. Export {', '.join(public.secrets)} to run it.")
    if public.lost_credentials:
        notes.append("The study's addresses have no credentials. Put those in ~/.netrc to run it.")
    if venv:
        files["venv"] = str(venv)
        steps.append(f". {shlex.quote(os.path.expanduser(venv / 'bin/activate'))}")
    if folder != Path.cwd():
        steps.append(f"cd {shlex.quote(os.path.relpath(folder))}")
    to_run = " && ".join([*steps, public.shell_line])
    return answer.model_copy(update={"files": files, "notes": notes, "to_run": to_run})
