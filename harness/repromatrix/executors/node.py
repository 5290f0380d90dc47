"""What a Slurm job runs, where its node can start this Python."""

import json
import os
import pickle
import signal
import sys
from dataclasses import asdict
from pathlib import Path

from repromatrix.cuda import gpus as nvml
from repromatrix.cuda.gpus import Gpu
from repromatrix.executors.protocol import Allocation, perform, scheduler_variables
from repromatrix.executors.slurm_queue import SURVEY, TASK
from repromatrix.system.machine import this_host
from repromatrix.system.process import Stop, Stopped
from repromatrix.system.textfile import write_atomically


def _granted_gpus() -> tuple[Gpu, ...]:
    present = nvml.read_gpus()
    # Under Slurm's device cgroups, NVML already lists only this job's GPUs.
    return nvml.choose_gpus(present, None) or present


def _survey(folder: Path) -> None:
    seen = {"host": this_host().model_dump(), "gpus": list(map(asdict, _granted_gpus()))}
    write_atomically(folder / SURVEY, json.dumps(seen))


def _perform(folder: Path) -> None:
    task, wants_gpu = pickle.loads((folder / TASK).read_bytes())
    names = scheduler_variables(wants_gpu=wants_gpu)
    variables, stop = {name: os.environ[name] for name in names if name in os.environ}, Stop()
    # So that a cancelled job still removes its container.
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    try:
        perform(task, folder, Allocation(_granted_gpus() if wants_gpu else (), stop, variables))
    except Stopped:
        sys.exit("the job was stopped")


if __name__ == "__main__":
    {"survey": _survey, "perform": _perform}[sys.argv[1]](Path(sys.argv[2]))
