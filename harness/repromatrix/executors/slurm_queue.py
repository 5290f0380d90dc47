"""Submit jobs to Slurm and follow them, as gently as a shared controller needs.

A job marks its own end in its folder, so `squeue` is needed only to notice one that was lost. Many
clusters lack `sacct`.
"""

import getpass
import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from repromatrix.errors import HostError
from repromatrix.system.process import Stop

OUTPUT, STATUS, JOB = "job.out", "job.status", "job.id"
"""The files of a job's folder: what it printed, its exit code, and what sbatch answered."""
SURVEY, TASK = "survey.json", "task.pickle"
"""What `node.py` writes there about its node, and reads there to run."""
TAKEN_AWAY = ("CANCELLED", "PREEMPTED", "NODE_FAIL", "BOOT_FAIL", "TIMEOUT", "DEADLINE")
_ENDED = ("COMPLETED", "FAILED", "OUT_OF_MEMORY", "LOST", *TAKEN_AWAY)
_LEAST_PAUSE, _MOST_PAUSE = 5.0, 60.0
_MAX_SILENCE = 300
_QUEUE_IS_FULL = re.compile(r"MaxSubmit|SubmitJob|temporarily (?:unable|unavailable)")
# Alone, this may be about the number of jobs, or about the size of this one.
_AGAINST_POLICY = re.compile(r"\A[^\n]*job submit limit[^\n]*\Z")


class Queue:
    def __init__(self, options: Sequence[str], stop: Stop, say: Callable[[str], None]) -> None:
        self._clusters = [each for each in options if re.match(r"--clusters?=", each)]
        self._stop = stop
        self._say = say
        self._submitting, self._asking = threading.Lock(), threading.Lock()
        self._states: dict[str, str] = {}
        self._asked = -_MOST_PAUSE
        self._has_told_of_limit = False

    def submit(self, folder: Path, options: Sequence[str], script: str) -> None:
        """Queue a shell script, waiting for as long as the site's limit on jobs is reached."""
        # The mark goes whole or not at all, and the script may end its shell at any line.
        mark = f'echo $? >"$REPROMATRIX_JOB/{STATUS}.new"; mv "$REPROMATRIX_JOB/{STATUS}"{{.new,}}'
        lines = [
            "#!/bin/bash",
            "REPROMATRIX_JOB=$1",
            f"trap '{mark}' EXIT",
            "trap 'exit 143' TERM",
            script,
        ]
        (folder / "job.sh").write_bytes(os.fsencode("\n".join(lines) + "\n"))
        output = str(folder / OUTPUT).replace("%", "%%")
        argv = ["sbatch", "--parsable", *options, f"--job-name={_name(folder)}"]
        argv += [f"--output={output}", str(folder / "job.sh"), str(folder)]
        pause = _LEAST_PAUSE / 2
        with self._submitting:  # so that only one job keeps asking
            self._stop.check()
            while (done := _call(argv)).returncode:
                said = " ".join(done.stderr.split())
                if not self._is_full(done.stderr.strip()):
                    raise HostError(f"sbatch refused the job ({said}). Check the slurm_ settings.")
                if not self._has_told_of_limit:
                    self._say(f"Slurm takes no more jobs for now, so the rest wait ({said})")
                    self._has_told_of_limit = True
                self._pause(pause)
                pause = min(2 * pause, _MOST_PAUSE)
            (folder / JOB).write_text(done.stdout.strip())

    def wait(self, folder: Path) -> str:
        """Wait for a job to end, and return its last state: LOST if Slurm no longer knows it."""
        began, state = time.monotonic(), "PENDING"
        try:
            while state not in _ENDED:
                status = _status(folder)
                if status == "0":
                    return "COMPLETED"
                # The longer a job has taken, the less a late look costs.
                pause = min(max((time.monotonic() - began) / 4, _LEAST_PAUSE), _MOST_PAUSE)
                state = self._state(folder, began, _LEAST_PAUSE / 2 if status else pause)
                self._pause(0.25)
        except BaseException:
            self._cancel(folder)
            raise
        return state

    def _state(self, folder: Path, since: float, pause: float) -> str:
        """Return a job's state. One `squeue` serves every job, and is asked after a pause."""
        with self._asking:
            if time.monotonic() - max(self._asked, since) >= pause:
                self._ask()
            return self._states.get(_name(folder), "LOST") if self._asked > since else "PENDING"

    def _ask(self) -> None:
        # Without --all, a job on a hidden partition is not listed.
        query = ["squeue", "--all", *self._clusters, f"--user={getpass.getuser()}", "--states=all"]
        began = asked = time.monotonic()
        while (done := _call([*query, "--noheader", "-o%T %j"])).returncode:
            if asked - began > _MAX_SILENCE:
                raise HostError(f"squeue fails ({done.stderr.strip()}); rerun when it answers")
            self._pause(_LEAST_PAUSE + (asked - began) / 4)
            asked = time.monotonic()
        rows = (line.partition(" ") for line in done.stdout.splitlines())
        self._states, self._asked = {job: state for state, _, job in rows}, asked

    def _is_full(self, refusal: str) -> bool:
        if _QUEUE_IS_FULL.search(refusal):
            return True
        if not _AGAINST_POLICY.search(refusal):
            return False
        with self._asking:
            self._ask()
            return any(x not in (*_ENDED, "CLUSTER:") for x in self._states.values())

    def _cancel(self, folder: Path) -> None:
        sent = folder / JOB
        cluster = sent.read_text().partition(";")[2] if sent.exists() else ""
        where = [f"--clusters={cluster}"] if cluster else self._clusters
        _call(["scancel", *where, f"--user={getpass.getuser()}", f"--name={_name(folder)}"])

    def _pause(self, seconds: float) -> None:
        self._stop.wait(seconds)
        self._stop.check()


def last_words(folder: Path) -> str:
    output = folder / OUTPUT
    text = output.read_text(errors="replace") if output.exists() else ""
    return text.strip().rpartition("\n")[2][-300:] or "no output"


def _status(folder: Path) -> str | None:
    # Listing the folder makes a network file system look again.
    return (folder / STATUS).read_text().strip() if STATUS in os.listdir(folder) else None


def _call(argv: Sequence[str]) -> subprocess.CompletedProcess[str]:
    # A user's default filters, such as SQUEUE_PARTITION, would hide our jobs.
    env = {k: x for k, x in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    return subprocess.run(argv, capture_output=True, text=True, env=env, start_new_session=True)


def _name(folder: Path) -> str:
    """Return a unique job name, so that we never follow or cancel a job that is not ours."""
    return f"repromatrix_{folder.name}"
