"""Submit through submitit, and follow jobs with `squeue`, since many clusters have no `sacct`."""

import getpass
import json
import math
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from repromatrix.backends.protocol import AttemptLost
from repromatrix.cluster import node
from repromatrix.cuda.gpus import Gpu
from repromatrix.errors import HostError, InputError
from repromatrix.results import Hardware
from repromatrix.runner.attempt import SENT, Attempt
from repromatrix.settings import Settings
from repromatrix.study.cells import wants_gpu
from repromatrix.system.process import Stop

CLUSTER = "cluster"
_POLL_SECONDS = 1.0
_MAX_SILENCE = 300
# A shared file system may show a node's writes only after a while.
_FILE_DELAY = 30
_TAKEN_AWAY = ("CANCELLED", "PREEMPTED", "NODE_FAIL", "BOOT_FAIL", "TIMEOUT", "DEADLINE")
_ENDED = ("COMPLETED", "FAILED", "OUT_OF_MEMORY", *_TAKEN_AWAY)


class Slurm:
    is_local = False

    def __init__(self, settings: Settings, stop: Stop) -> None:
        if not find_spec("submitit"):
            raise InputError("--executor slurm needs submitit. Install repromatrix's slurm extra.")
        if not shutil.which("sbatch"):
            raise InputError("--executor slurm needs sbatch. Run this on the cluster's login node.")
        self._settings = settings
        self._stop = stop
        self._asking = threading.Lock()
        self._states: dict[str, str] = {}
        self._asked = 0.0

    def survey(
        self, scratch: Path, gpus: int, paths: list[Path]
    ) -> tuple[Hardware, tuple[Gpu, ...]]:
        self._submit(scratch, gpus, 60, node.survey, scratch, paths)
        state = self._wait(scratch, node.SURVEY)
        shared = "must be on a file system that the nodes share"
        if not (scratch / node.SURVEY).exists():
            raise HostError(
                f"the first job ended {state} and wrote nothing ({_last_words(scratch)}). "
                f"REPROMATRIX_CACHE ({self._settings.cache}) and {sys.executable} {shared}."
            )
        seen = json.loads((scratch / node.SURVEY).read_bytes())
        if seen["unseen"]:
            raise HostError(f"the nodes cannot see {', '.join(seen['unseen'])}. Pythons {shared}.")
        found = (Gpu(**gpu | {"capability": tuple(gpu["capability"])}) for gpu in seen["gpus"])
        return Hardware(**seen["host"]), tuple(found)

    def launch(self, attempt: Attempt, argv: Sequence[str], variables: Mapping[str, str]) -> None:
        spec, folder, on_gpu = attempt.job.repro.spec, attempt.folder, wants_gpu(attempt.job.cell)
        if not (folder / SENT).exists():
            (folder / SENT).touch()
            work = (node.supervise, list(argv), dict(variables), on_gpu)
            self._submit(folder, spec.devices * on_gpu, spec.time_limit, *work)
        state = self._wait(folder, "ending.json")
        ending = folder / "ending.json"
        is_whole = ending.exists() and json.loads(ending.read_bytes())["how"] != "stopped"
        if state in _TAKEN_AWAY or not is_whole:
            raise AttemptLost(f"its Slurm job ended {state} ({_last_words(folder)})")

    def _submit(
        self, folder: Path, gpus: int, seconds: float, function: Callable[..., None], *args: Any
    ) -> None:
        import submitit

        self._stop.check()
        settings = self._settings
        pairs = (option[2:].partition("=") for option in settings.slurm_options)
        executor = submitit.SlurmExecutor(folder / "slurm")
        executor.update_parameters(
            job_name=_name(folder),
            partition=settings.slurm_partition,
            account=settings.slurm_account,
            time=math.ceil((settings.slurm_time or seconds + 300) / 60),
            gres=f"{settings.slurm_gpus}:{gpus}" if gpus else None,
            setup=list(settings.slurm_setup),
            stderr_to_stdout=True,
            # A second try gets a clean folder, so it is ours to make.
            additional_parameters={"no-requeue": True, **{k: v or True for k, _, v in pairs}},
        )
        try:
            executor.submit(function, *args)
        except submitit.core.utils.FailedJobError as error:
            said = " ".join(str(error).split())
            raise HostError(
                f"sbatch refused the job ({said}). Check the slurm_ settings."
            ) from None

    def _wait(self, folder: Path, record: str) -> str:
        """The job's last state; LOST if Slurm no longer knows it."""
        submitted = time.monotonic()
        try:
            while (state := self._state(_name(folder), submitted)) not in (*_ENDED, "LOST"):
                self._stop.wait(_POLL_SECONDS / 2)
                self._stop.check()
        except BaseException:
            subprocess.run(["scancel", f"--user={getpass.getuser()}", f"--name={_name(folder)}"])
            raise
        deadline = time.monotonic() + _FILE_DELAY * (state == "COMPLETED")
        while (
            record not in (path.name for path in folder.iterdir()) and time.monotonic() < deadline
        ):
            time.sleep(_POLL_SECONDS)
        return state

    def _state(self, name: str, since: float) -> str:
        """One `squeue` a second serves every job."""
        query = ["squeue", f"--user={getpass.getuser()}", "--states=all", "--noheader", "-o%T %j"]
        with self._asking:
            began = time.monotonic()
            while self._asked < max(since, began - _POLL_SECONDS):
                asked = time.monotonic()
                done = subprocess.run(query, capture_output=True, text=True, start_new_session=True)
                if done.returncode == 0:
                    rows = (line.partition(" ") for line in done.stdout.splitlines())
                    self._states, self._asked = {job: state for state, _, job in rows}, asked
                elif asked - began > _MAX_SILENCE:
                    raise HostError(f"squeue fails ({done.stderr.strip()}); rerun when it answers")
                else:
                    self._stop.wait(_POLL_SECONDS)
                    self._stop.check()
            return self._states.get(name, "LOST")


def _name(folder: Path) -> str:
    """Unique, so that we never follow or cancel a job that is not ours."""
    return f"repromatrix_{folder.name}"


def _last_words(folder: Path) -> str:
    logs = (path.read_text(errors="replace") for path in folder.glob("slurm/*_log.out"))
    return "".join(logs).strip().rpartition("\n")[2][-300:] or "no output"
