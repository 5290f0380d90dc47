"""Run candidates on one side, through `guest/workshop.py` in an attempt that stays open."""

import json
import re
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from repromatrix.cuda.gpus import Gpu
from repromatrix.errors import HostError
from repromatrix.guest.lazy_copy import next_line, pause_after
from repromatrix.results import Failure
from repromatrix.runner.attempts import Attempts
from repromatrix.runner.session import run_session
from repromatrix.runner.verdict import signal_name
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.reduce.problem import Files
from repromatrix.search.reduce.sides import SurveyedSide, confined
from repromatrix.system.machine import total_memory

_START = (
    "import os, sys; sys.path[0] = root = os.environ['REPROMATRIX_ATTEMPT']; "
    "import guest.workshop as w; sys.path[0] = root + '/guest/contents'; "
    "[sys.modules.pop(x) for x in list(sys.modules) if x.split('.')[0] == 'guest']; w.main(root)"
)
_CRASHED_IN = re.compile(r'^  File "(.+)", line (\d+) in (.+)$', re.MULTILINE)
TIMEOUT = "timeout"


class StackFrame(NamedTuple):
    file: str
    line: int
    function: str


@dataclass(frozen=True)
class Ending:
    """How a candidate ended."""

    failure: Failure | None
    frames: tuple[StackFrame, ...]
    stdout: str
    seconds: float
    cause: Failure | None = None
    """The first of the exceptions that the failure was raised from."""


@dataclass(frozen=True)
class RunRequest:
    files: Files
    own: Sequence[str]
    """The top-level modules that may come from `files` alone."""
    imports: Sequence[str] | None
    """What is imported before the fork. With None, the candidate gets a new interpreter."""
    without: Sequence[str] = ()
    """The data and the mounts to leave out."""
    hidden: Sequence[str] = ()
    """The installed modules to leave out."""
    keeps_output: bool = False


class Workshop:
    def __init__(self, side: SurveyedSide) -> None:
        self.side = side
        self._folder: Future[Path] = Future()
        self._session: Future[str] = Future()
        self._numbers = count()
        self._lock = threading.Lock()
        self._offset = 0
        self._replies: dict[int, dict[str, Any]] = {}

    @contextmanager
    def opened(self, attempts: Attempts, gpus: Sequence[Gpu], seconds: float) -> Iterator[None]:
        side, self._folder, self._offset = self.side, Future(), 0
        command = {"script": None, "command": ("python", "-c", _START), "args": ()}
        limits = {"timeout": seconds, "memory": None, "pass_after": None, "expect": None}
        job = replace(confined(side.job, **command, **limits), is_confined=False)

        def on_ready(folder: Path) -> None:
            (folder / "guest/orders").touch()
            (folder / "replies").touch()
            self._folder.set_result(folder)

        with ThreadPoolExecutor(1) as thread:
            self._session = thread.submit(
                run_session, attempts, job, side.build, side.files, gpus, on_ready
            )
            try:
                yield
            finally:
                while not (self._folder.done() or self._session.done()):
                    time.sleep(0.01)
                if self._folder.done():
                    self._send(None)

    def run(self, order: RunRequest, seconds: float) -> Ending:
        side, number, since = self.side, next(self._numbers), time.monotonic()
        program = side.job.program()
        survives = program.pass_after if isinstance(program.pass_after, float) else None
        # Room for a candidate that does as the original did, and not for one that runs away.
        memory = program.memory or min(3 * side.peak_memory + (1 << 30), total_memory())
        fields = {
            **vars(order),
            "number": number,
            "files": dict(order.files),
            "seconds": survives or seconds,
            "await": None if survives else program.pass_after,
            "memory": memory,
            "cwd": side.files.cwd,
            "home": side.home,
            "args": side.args,
            "data": {k: x for k, x in side.data.items() if k not in order.without},
            "mounts": {k: x for k, x in side.mounts.items() if k not in order.without},
        }
        while not self._folder.done():
            self._wait(since)
        self._send(fields)
        while (reply := self._reply(number)) is None:
            self._wait(since)
        if "refused" in reply:
            raise NoAnswer(
                "reduce runs mutilated code, so it must keep that from your files and the "
                f"network; {reply['refused']}. Run it on a host that has that."
            )
        if "broken" in reply:
            raise HostError(f"a candidate could not be started ({reply['broken']}); rerun")
        if survives and reply["how"] == "timeout":
            reply["how"] = "survived"
        return _ending(reply)

    def _wait(self, since: float) -> None:
        time.sleep(min(pause_after(since) + 0.002, 0.02))
        if self._session.done():
            last = self._session.result().strip().rpartition("\n")[2]
            raise HostError(f"the process that runs candidates ended ({last or 'silently'}); rerun")

    def _send(self, fields: object) -> None:
        orders = self._folder.result() / "guest/orders"
        # The folder is gone once the attempt has ended, which the wait for a reply finds out.
        with self._lock, suppress(FileNotFoundError), orders.open("a") as file:
            file.write(json.dumps(fields) + "\n")

    def _reply(self, number: int) -> dict[str, Any] | None:
        with self._lock, suppress(FileNotFoundError):
            while line := next_line(f"{self._folder.result()}/replies", self._offset):
                self._offset += len(line)
                reply = json.loads(line)
                self._replies[reply["number"]] = reply
        return self._replies.pop(number, None)


def _ending(reply: dict[str, Any]) -> Ending:
    """Name a failure as `runner/verdict.py` would."""
    how, status, frames = reply["how"], reply["status"], []
    failure = cause = None
    if how in ("timeout", "memory"):
        failure = Failure(type=TIMEOUT if how == "timeout" else "OutOfMemory", message="")
    elif name := signal_name(status):
        stack = reply["stderr"].rpartition("Current thread")[2].partition("\n\n")[0]
        frames = [(file, int(line), x) for file, line, x in _CRASHED_IN.findall(stack)][::-1]
        failure = Failure(type=name, message="")
    elif status:
        raised: dict[str, Any] = {"type": "SystemExit", "message": "", "frames": []}
        with suppress(ValueError):  # it ended with no exception
            raised = json.loads(reply["raised"])
        frames, kind, message = raised["frames"], raised["type"], raised["message"]
        if kind == "SystemExit":
            said = reply["stdout"] if message in ("", str(status)) else message
            last = "".join(said.strip().splitlines()[-1:])
            kind, message = "ExitStatus", f"exit code {status}: {last}"
        failure = Failure(type=kind, message=message)
        cause = Failure(**raised["cause"]) if raised.get("cause") else None
    places = tuple(StackFrame(*x) for x in frames)
    return Ending(failure, places, reply["stdout"], reply["seconds"], cause)
