"""Where an attempt starts. Any executor runs the tasks of any backend."""

from repromatrix.executors.local import LocalExecutor
from repromatrix.executors.protocol import Executor
from repromatrix.executors.slurm import SlurmExecutor

EXECUTORS: dict[str, type[Executor]] = {
    "local": LocalExecutor,
    "slurm": SlurmExecutor,
}
