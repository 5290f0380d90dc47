"""Keep an attempt open, so that its program can be talked to. Nothing of it is stored."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from secrets import token_hex

from repromatrix.backends.protocol import BuildSpec
from repromatrix.cuda.gpus import Gpu
from repromatrix.inputs.program_files import ProgramFiles
from repromatrix.inputs.working_copy import WorkingCopy
from repromatrix.runner.attempt_folder import AttemptFolder
from repromatrix.runner.attempts import Attempts, build_log
from repromatrix.runner.copy_server import serving
from repromatrix.runner.observe import read_ending
from repromatrix.study.job import Job


def run_session(
    attempts: Attempts,
    job: Job,
    build: BuildSpec,
    files: ProgramFiles,
    gpus: Sequence[Gpu],
    on_ready: Callable[[Path], None],
) -> str:
    """Run a job's command to its end, and return its output. `on_ready` is given its folder.

    It takes none of the executor's slots, since it may be idle for most of its time.
    """
    program, executor = job.program(), attempts.executor
    copy = WorkingCopy(files, program.mounts)
    log = build_log(job, attempts.store, attempts.listener)
    with (
        attempts.backend.keeping_base(build),
        attempts.backend.environment(build, log) as environment,
        executor.attempt_folder(token_hex()) as (folder, _),
    ):
        attempt = AttemptFolder(folder, program, replace(files, script=None), seed=0)
        attempt.fill(copy)
        on_ready(folder)
        with environment.task(attempt) as task, serving(folder, copy):
            executor.execute(task, folder, program, gpus)
        return read_ending(attempt)[1]
