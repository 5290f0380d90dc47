"""Run helper programs and parallel work so that Ctrl-C stops all of it cleanly."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, TypeVar

from repromatrix.system.folders import check_while_waiting

_Item = TypeVar("_Item")
_Done = TypeVar("_Done")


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
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    *,
    cleans_up: bool = False,
) -> subprocess.CompletedProcess[str]:
    """Run a program to its end. On a stop it is killed, or if it `cleans_up`, asked to end."""
    stop.check()
    with subprocess.Popen(
        argv,
        stdin=stdin,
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
            if cleans_up and process.poll() is None:
                process.terminate()
                process.communicate()
            elif process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def in_parallel(
    work: Callable[[_Item], _Done],
    queues: Sequence[tuple[Sequence[_Item], int]],
    stop: Stop,
    collect: Callable[[_Item, _Done], object],
) -> None:
    """Work through each queue on its own threads, and collect what finished even after Ctrl-C."""
    pending = {}
    with ExitStack() as stack:
        pools = [
            stack.enter_context(
                ThreadPoolExecutor(
                    threads, initializer=check_while_waiting.set, initargs=(stop.check,)
                )
            )
            for _, threads in queues
        ]
        try:
            for pool, (items, _) in zip(pools, queues, strict=True):
                for item in items:
                    pending[pool.submit(work, item)] = item
            finished: SimpleQueue[Future[_Done]] = SimpleQueue()
            for future in pending:
                future.add_done_callback(finished.put)
            while pending:
                try:
                    # A Ctrl-C that comes just as an endless wait begins would never be seen.
                    future = finished.get(timeout=0.2)
                except Empty:
                    continue
                done = future.result()
                collect(pending.pop(future), done)
        except BaseException:
            stop.set()
            with _ignoring_interrupts():
                for future in pending:
                    future.cancel()
                stack.close()
            for future, item in pending.items():
                if not future.cancelled() and future.exception() is None:
                    collect(item, future.result())
            raise


def map_in_parallel(
    work: Callable[[_Item], _Done], items: Sequence[_Item], threads: int, stop: Stop
) -> list[_Done]:
    done: dict[int, _Done] = {}
    in_parallel(lambda n: work(items[n]), [(range(len(items)), threads)], stop, done.__setitem__)
    return [done[number] for number in range(len(items))]


@contextmanager
def _ignoring_interrupts() -> Iterator[None]:
    """Ignore a second Ctrl-C, which would leave containers and cluster jobs half stopped."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
