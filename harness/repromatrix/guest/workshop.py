"""Run the candidates of `reduce`, for as long as one attempt lasts.

repromatrix appends orders to `guest/orders`, and each is answered in `replies`. An order goes to a
server that has done its imports. That forks a monitor, which makes a fresh folder and forks the
candidate. Only the candidate runs mutilated code, and it is confined before it does.
"""

from __future__ import annotations

import contextlib
import glob
import json
import mmap
import os
import resource
import runpy
import select
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from importlib import import_module
from typing import IO, Any, Callable

from . import candidate, confinement, processes
from .lazy_copy import next_line, pause_after

_SERVERS = 3
_COPIED_BYTES, _LARGEST_FILE, _KEPT_OUTPUT = 1 << 20, 1 << 30, 32 << 20
_IMPORT_SECONDS = 300


def main(root: str) -> None:
    os.chdir(root)
    os.mkdir("candidates")
    refusal = confinement.why_impossible()
    servers: dict[str, IO[bytes]] = {}
    offset, since = 0, time.monotonic()
    while True:
        line = next_line("guest/orders", offset)
        if not line:
            time.sleep(min(pause_after(since) + 0.003, 0.02))
            continue
        offset, since, order = offset + len(line), time.monotonic(), json.loads(line)
        if order is None:
            return
        if refusal:
            reply(order, {"refused": refusal})
            continue
        key = repr((order["imports"], order["own"]))
        server = servers.pop(key, None) or start_server(order, list(servers.values()))
        servers[key] = server
        if len(servers) > _SERVERS:
            servers.pop(next(iter(servers))).close()
            processes.reap_children()
        server.write(b"%d\n" % (offset - len(line)))


def reply(order: dict[str, Any], fields: dict[str, Any]) -> None:
    with open("replies", "ab", buffering=0) as file:
        file.write(json.dumps({"number": order["number"], **fields}).encode() + b"\n")


def fork(work: Callable[[], int | None]) -> int:
    """Do some work in a child, which exits with what that returns."""
    child = os.fork()
    if not child:
        try:
            os._exit(work() or 0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    return child


def start_server(order: dict[str, Any], others: list[IO[bytes]]) -> IO[bytes]:
    """Return a pipe that takes the offsets of orders."""
    reading, writing = os.pipe()
    pipe = os.fdopen(writing, "wb", buffering=0)

    def keep_trying() -> None:
        for each in (pipe, *others):
            each.close()
        names, reached = list(order["imports"] or ()), mmap.mmap(-1, 4)
        while os.waitpid(fork(lambda: serve(names, order["own"], reached, reading)), 0)[1]:
            position = int.from_bytes(reached[:], "big")
            if position >= len(names):
                os.killpg(0, signal.SIGKILL)  # orders may be lost, and must not be waited for
            del names[position]

    fork(keep_trying)
    os.close(reading)
    return pipe


def serve(names: list[str], own: list[str], reached: mmap.mmap, pipe: int) -> int:
    """Import, and then fork for each order. Give up at an import that a fork would not survive."""
    frameworks = [runpy.run_path(path) for path in glob.glob("guest/frameworks/*.py")]
    before = set(sys.modules)
    signal.alarm(_IMPORT_SECONDS)
    for position, name in enumerate(names):
        reached[:] = position.to_bytes(4, "big")
        import_module(name)
        has_threads = threading.active_count() > 1 or any(x["has_started"]() for x in frameworks)
        if has_threads or (sys.modules.keys() - before).intersection(own):
            return 1
    signal.alarm(0)
    reached[:] = len(names).to_bytes(4, "big")
    import_module("gc").freeze()  # or each child's collector would copy every page

    def answer() -> None:
        os.close(pipe)
        order = json.loads(next_line("guest/orders", int(offset)))
        try:
            reply(order, monitor(order))
        except Exception as error:
            reply(order, {"broken": str(error)})

    for offset in os.fdopen(pipe, "rb"):  # noqa: B007
        fork(answer)
        processes.reap_children()
    return 0


def monitor(order: dict[str, Any]) -> dict[str, Any]:
    folder = os.path.abspath(f"candidates/{order['number']}")
    fill(folder, order)
    # These have no names, and last as long as this process.
    stdout, stderr, report = (tempfile.TemporaryFile(dir=folder) for _ in range(3))  # noqa: SIM115
    processes.adopt_orphans()
    ended, alive = os.pipe()
    started = time.monotonic()
    os.set_inheritable(alive, True)
    child = fork(lambda: start(folder, order, stdout, stderr, report))
    os.close(alive)
    how, status = watch(child, ended, order, stdout)
    seconds = time.monotonic() - started
    while processes.reap_children():
        for pid in processes.descendants():
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)
    return {
        "how": how,
        "status": -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status),
        "seconds": seconds,
        "stdout": end_of(stdout, _KEPT_OUTPUT) if order["keeps_output"] else end_of(stdout, 500),
        "stderr": end_of(stderr, 20000).replace(f"{folder}/files{order['home']}/", ""),
        "raised": end_of(report, _KEPT_OUTPUT),
    }


def watch(child: int, ended: int, order: dict[str, Any], stdout: IO[bytes]) -> tuple[str, int]:
    deadline = time.monotonic() + order["seconds"]
    while True:
        if select.select([ended], [], [], 0.2)[0]:
            time.sleep(0.005)  # the pipe closes a moment before the process ends
        pid, status = os.waitpid(child, os.WNOHANG)
        if pid:
            return "exited", status
        if order["await"] and order["await"] in end_of(stdout, 1 << 16):
            return "survived", 0
        if time.monotonic() > deadline:
            return "timeout", 0
        if processes.is_over(order["memory"]):
            return "memory", 0


def end_of(file: IO[bytes], size: int) -> str:
    offset = max(0, os.fstat(file.fileno()).st_size - size)
    return os.pread(file.fileno(), size, offset).decode(errors="replace")


def fill(folder: str, order: dict[str, Any]) -> None:
    """Make the candidate's folder. As in an attempt, `files` mirrors the user's own paths."""
    for name in ("home", "tmp", f"files{order['cwd']}"):
        os.makedirs(f"{folder}/{name}")
    for name, text in order["files"].items():
        path = f"{folder}/files{order['home']}/{name}"
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
    # Mounts are last, so that nothing is written through their links.
    for place, source in [*order["data"].items(), *order["mounts"].items()]:
        path = f"{folder}/files{place}"
        source = sys.prefix + source if source.startswith("/") else source
        if os.path.lexists(path) or not os.path.exists(source):
            continue
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if place in order["mounts"] or os.path.getsize(source) > _COPIED_BYTES:
            os.symlink(os.path.realpath(source), path)
        elif os.path.isdir(source):
            os.mkdir(path)
        else:
            shutil.copy(source, path)


def start(
    folder: str, order: dict[str, Any], stdout: IO[bytes], stderr: IO[bytes], report: IO[bytes]
) -> int:
    """Become the candidate."""
    os.setsid()
    os.dup2(stdout.fileno(), 1)
    os.dup2(stderr.fileno(), 2)
    os.environ.update(HOME=f"{folder}/home", TMPDIR=f"{folder}/tmp")
    os.environ.pop("REPROMATRIX_PROBE", None)
    os.environ.pop("PYTEST_PLUGINS", None)
    tempfile.tempdir = None
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError):  # it is lower already
        resource.setrlimit(resource.RLIMIT_FSIZE, (_LARGEST_FILE, _LARGEST_FILE))
    task = {
        "main": f"{folder}/files{order['home']}/__main__.py",
        "copy": os.path.abspath("files"),
        "own": order["own"],
        "hidden": order["hidden"],
        "args": order["args"],
        "report": report.fileno(),
    }
    os.chdir(f"{folder}/files{order['cwd']}")
    confinement.confine([folder])
    if order["imports"] is None:
        os.set_inheritable(report.fileno(), True)
        os.execv(sys.executable, [sys.executable, candidate.__file__, json.dumps(task)])
    status = candidate.run(task)
    sys.stdout.flush()
    return status
