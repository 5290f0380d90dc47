"""`repromatrix shell`: open a shell in one cell."""

import os
import shlex
from dataclasses import replace
from typing import Annotated

import typer

from repromatrix.commands.shared.console import Progress, console, say
from repromatrix.commands.shared.flags import shared_flags
from repromatrix.commands.shared.one_job import refusal, resolve_or_refuse, sole_plan
from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.executors.protocol import Allocation
from repromatrix.inputs.working_copy import WorkingCopy
from repromatrix.results import Outcome
from repromatrix.runner.attempt_folder import AttemptFolder
from repromatrix.runner.attempts import build_log
from repromatrix.runner.copy_server import serving
from repromatrix.runner.plan import Runnable
from repromatrix.study.flags import Selection


@shared_flags(without=("force", "executor", "jobs", "repeat", "expect", "pass_after", "timeout"))
def shell(
    selection: Selection,
    execution: Execution,
    line: Annotated[
        str | None, typer.Option("-c", metavar="LINE", help="Run this shell line, and leave.")
    ] = None,
) -> None:
    """Open a shell in one cell, with the repro's files. Nothing done there is kept."""
    progress = Progress(console(stderr=True), verbose=False)
    with open_study(selection, execution, progress) as opened:
        resolved = resolve_or_refuse(opened.evaluator, sole_plan(opened))
        plan, job = resolved.plan, resolved.plan.job
        if not isinstance(plan, Runnable):
            say(f"note: {plan.reason}")
        elif plan.closed_source:
            raise refusal(job, Outcome.NOT_RUN, str(plan.closed_source))
        gpus = plan.gpus if isinstance(plan, Runnable) else ()
        # With no GPU to give, the container must not ask for one.
        program = replace(job.program(), wants_gpu=bool(gpus))
        files = opened.snapshots.program_files(job.repro)
        opened.evaluator.attempts.source_builds.before_installing(resolved.build.lock)
        log = build_log(job, opened.store, progress)
        with (
            opened.backend.environment(resolved.build, log, private=True) as environment,
            opened.executor.attempt_folder("shell") as (folder, _),
        ):
            command = ["bash", "--norc", *(["-c", line] if line else [])]
            attempt = AttemptFolder(folder, program, files, seed=0, shell=command)
            attempt.fill(copy := WorkingCopy(files, program.mounts))
            words = program.command
            if files.script:
                words = ("python", os.path.relpath(files.script, files.cwd))
            if not line:
                say(f"{job.label}\nthe repro is: {shlex.join([*words, *program.args])}")
            with environment.task(attempt) as task, serving(folder, copy):
                status = task.attach(Allocation(gpus[: program.devices], opened.stop))
    raise typer.Exit(status)
