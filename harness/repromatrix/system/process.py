"""Run a helper program so that Ctrl-C can end it from any thread."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path


class Stopped(BaseException):
    """The user asked to stop. Like KeyboardInterrupt, it is no job's outcome."""


class Stop(threading.Event):
    """The signal that tells every thread to stop."""

    def check(self) -> None:
        if self.is_set():
            raise Stopped


def run_program(
    argv: Sequence[str | Path],
    stop: Stop,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> subprocess.CompletedProcess[str]:
    stop.check()
    with subprocess.Popen(
        argv,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=env,
        cwd=cwd,
        encoding="utf-8",
        errors="surrogateescape",
        start_new_session=True,
    ) as process:
        try:
            while True:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    out, err = process.communicate(timeout=0.2)
                    err = err.encode(errors="replace").decode()
                    return subprocess.CompletedProcess(argv, process.returncode, out, err)
                stop.check()
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
