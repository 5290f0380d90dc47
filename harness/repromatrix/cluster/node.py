"""What runs on a compute node. It writes only in its own folder."""

import json
import os
import subprocess
from dataclasses import asdict
from pathlib import Path

from repromatrix.cuda import gpus
from repromatrix.system.machine import this_host
from repromatrix.system.textfile import write_atomically

SURVEY = "survey.json"


def survey(folder: Path, paths: list[Path]) -> None:
    present = gpus.read_gpus()
    # Under Slurm's device cgroups, NVML already lists only this job's GPUs.
    given = gpus.choose_gpus(present, None) or present
    seen = {
        "host": this_host().model_dump(),
        "gpus": [asdict(gpu) for gpu in given],
        "unseen": [str(path) for path in paths if not path.exists()],
    }
    write_atomically(folder / SURVEY, json.dumps(seen))


def supervise(argv: list[str], variables: dict[str, str], wants_gpu: bool) -> None:
    if wants_gpu:
        variables = {name: x for name, x in variables.items() if name != "CUDA_VISIBLE_DEVICES"}
        if "CUDA_VISIBLE_DEVICES" in os.environ:
            variables["CUDA_VISIBLE_DEVICES"] = os.environ["CUDA_VISIBLE_DEVICES"]
    node = {"SLURMD_NODENAME": os.environ.get("SLURMD_NODENAME", "")}
    subprocess.run(argv, env=variables | node, stdin=subprocess.DEVNULL, check=True)
