"""`repromatrix revive`: find an environment in which a repository's program runs, and keep it."""

import os
import re
import shlex
from dataclasses import replace
from datetime import date
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

from repromatrix.commands.shared.console import JsonFlag, say, show_progress
from repromatrix.commands.shared.flags import Verbose, shared_flags
from repromatrix.commands.shared.outputs import check_out_folder, redactor_for
from repromatrix.commands.shared.repository import folder_and_program
from repromatrix.commands.shared.setup import Execution, OpenStudy, open_study
from repromatrix.commands.shared.venvs import check_venv_path, leave_venv
from repromatrix.digest import digest
from repromatrix.errors import ExitCode, InputError
from repromatrix.listener import Listener
from repromatrix.report.folder import ReportFolder
from repromatrix.resolve.direct import named_requirement
from repromatrix.search.budget import Budget
from repromatrix.search.revive.answer import Revival, as_text
from repromatrix.search.revive.evidence import Request, gather, today
from repromatrix.search.revive.revival import revive as search
from repromatrix.search.revive.search import Passed
from repromatrix.study.axes import PYTHON
from repromatrix.study.flags import Selection, choose_study
from repromatrix.study.model import Study
from repromatrix.system.textfile import write_atomically
from repromatrix.text import one_line, shell_command

MAX_ATTEMPTS, BUDGET = 30, "20m"
# Shorter than a study's, since the search stops at a program that never ends.
_TIMEOUT = 240.0
_HEADER = "# `repromatrix revive` wrote this, and replaces it until you edit it ({}).\n"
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
    print(answer.model_dump_json(indent=2) if as_json else as_text(answer))
    if not answer.revived:
        if as_json:
            say(f"{answer.summary} {answer.left_to_do}")
        raise typer.Exit(ExitCode.GATE)
    if venv and not as_json:
        print(f"\nTo run it:\n  {_how_to_run(selection, venv, answer)}")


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
    out = out or folder / "reports"
    check_out_folder(folder)
    check_out_folder(out)
    if venv:
        check_venv_path(venv)
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", folder.name)[:60].strip("._-") or "repro"
    ReportFolder(out).check([_lock_file(name)])
    study = replace(choose_study(selection), folder=folder, file=_study_file(folder))
    with open_study(selection, execution, listener, out=out, is_search=True, study=study) as opened:
        request = _request(name, selection, opened, network=network)
        evidence = gather(folder, request, opened.snapshots.list_folder, opened.git, opened.sources)
        for sentence in evidence.used:
            listener.say(sentence)
        parts = (opened.sources, opened.evaluator, listener, opened.stop)
        answer, passed = search(evidence, *parts, limits, newest=newest)
        if passed:
            files = _write(passed, answer, study, out)
            if venv:
                leave_venv(opened, passed.prepared.job, venv, listener)
                files["venv"] = str(venv)
            answer = answer.model_copy(update={"files": files})
        return redactor_for(opened.jobs).answer(answer).model_copy(update={"files": answer.files})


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


def _study_file(folder: Path) -> Path:
    """Return the first name that is free, or holds a study of ours that nobody has edited."""
    for number in count():
        path = folder / ("matrix.yaml", "revived.yaml", f"revived-{number}.yaml")[min(number, 2)]
        if not os.path.lexists(path):
            break
        header, _, rest = (path.read_bytes() if path.is_file() else b"").partition(b"\n")
        if header + b"\n" == _HEADER.format(digest(rest.hex())[:8]).encode():
            break
    return path


def _lock_file(name: str) -> str:
    return f"revive-{name}.txt"


def _write(passed: Passed, answer: Revival, study: Study, out: Path) -> dict[str, str]:
    job, lock = passed.prepared.job, passed.prepared.lock
    assert lock
    redactor, file = redactor_for([job]), _study_file(study.folder)
    reasons = (redactor.text(f"{x.change}: {x.because}") for x in answer.changes)
    text = "".join(f"# - {one_line(reason)}\n" for reason in reasons)
    text += yaml.safe_dump(passed.prepared.document, sort_keys=False, allow_unicode=True)
    write_atomically(file, (_HEADER.format(digest(text.encode().hex())[:8]) + text).encode())
    from_conda = [f"{x.name}={x.version}" for x in lock.conda if x.is_python_package]
    header = f"# For Python {lock.python}."
    header += f" It also needs conda-forge's {' '.join(from_conda)}." * bool(from_conda)
    folder = ReportFolder(out)
    written = folder.write(
        _lock_file(job.repro.name), f"{header}\n{redactor.lock(lock.requirements())}"
    )
    folder.tidy()
    return {"study": os.path.relpath(file), "lock": os.path.relpath(written)}


def _how_to_run(selection: Selection, venv: Path, answer: Revival) -> str:
    folder, program = folder_and_program(selection, "revive")
    words = [f"{name}={shlex.quote(value)}" for name, value in answer.env.items()]
    script = ["python", os.path.relpath(program.target, folder)] if program.target else []
    if str(program.target).endswith(".ipynb"):
        script[0] = "ipython"
    steps = [f". {shlex.quote(str(venv / 'bin/activate'))}"]
    steps += [f"cd {shlex.quote(os.path.relpath(folder))}"] * (folder != Path.cwd())
    return " && ".join([*steps, " ".join([*words, shell_command([*script, *program.command])])])
