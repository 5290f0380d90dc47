import shlex
from dataclasses import replace
from typing import Annotated

import typer

from repromatrix.cli.flags import shared_flags
from repromatrix.cli.output import console, say
from repromatrix.cli.progress import Progress
from repromatrix.commands.one_job import sole_job
from repromatrix.commands.options import Execution, Selection
from repromatrix.commands.workbench import open_workbench
from repromatrix.errors import InputError
from repromatrix.runner.attempt import new_attempt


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
    with open_workbench(selection, execution, progress) as bench:
        job = sole_job(bench)
        if not job.lockable:
            raise InputError(f"{job.label} cannot be built here: {job.reason}.")
        if job.reason:
            say(f"note: {job.reason}")
        evaluator = bench.evaluator
        recipe = evaluator.recipe(job)
        # With no GPU to give, the container must not ask for one.
        job = job if job.gpus else replace(job, cell={**job.cell, "cuda": "cpu"})
        inputs = evaluator.inputs(job.repro)
        with (
            bench.backend.environment(
                recipe, evaluator.attempts.build_log(job), private=True
            ) as cell,
            new_attempt(evaluator.attempts.folder, "shell", job, inputs, 0) as attempt,
        ):
            spec = job.repro.spec
            program = ["python", inputs.script_name] if inputs.script_name else spec.command
            if not line:
                say(f"{job.label}\nthe repro is: {shlex.join([*program, *spec.args])}")
            command = ["bash", "--norc", *(["-c", line] if line else [])]
            status = cell.shell(attempt, job.gpus[: spec.devices], command)
    raise typer.Exit(status)
