"""Start a supervisor and wait for it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, STDOUT, Popen, TimeoutExpired
from typing import Protocol

from repromatrix.errors import HostError
from repromatrix.runner.attempt import Attempt
from repromatrix.system.process import Stop


class Launcher(Protocol):
    is_local: bool

    def launch(
        self, attempt: Attempt, argv: Sequence[str], variables: Mapping[str, str]
    ) -> None: ...


class LocalLauncher:
    is_local = True

    def __init__(self, stop: Stop) -> None:
        self._stop = stop

    def launch(self, attempt: Attempt, argv: Sequence[str], variables: Mapping[str, str]) -> None:
        self._stop.check()
        with Popen(
            argv, env=variables, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, start_new_session=True
        ) as supervisor:
            said = None
            while said is None:
                if self._stop.is_set():
                    supervisor.terminate()
                with suppress(TimeoutExpired):
                    said = supervisor.communicate(timeout=0.2)[0]
        self._stop.check()
        if supervisor.returncode:
            last = said.decode(errors="replace").strip().rpartition("\n")[2]
            raise HostError(
                f"the attempt's supervisor died ({last or supervisor.returncode}); rerun"
            )
