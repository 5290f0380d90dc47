"""Run one attempt as `order.json` says, end all that it started, and write `ending.json`.

This is the same on every backend. It stops when the lock on `alive` is released, which happens
when the process that started it dies in any way.
"""

from __future__ import annotations

import atexit
import contextlib
import errno
import fcntl
import glob
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from typing import Any

from . import executable_stack, processes, seccomp
from .accesses import Accesses
from .built_files import add_built_files
from .lazy_copy import LazyCopy, Refused
from .output import Output, SplitOutput
from .watcher import Watcher

GRACE_SECONDS = 2.0
START_ADVICE = {
    errno.ENOENT: "it, or the program on its #! line, does not exist; check the path",
    errno.EACCES: "it is not executable; use chmod +x, or name its interpreter",
    errno.EISDIR: "it is a folder; name a program",
    errno.ENOEXEC: "it has no #! line; add one, or name its interpreter",
}
PYTHON_PROGRAM = re.compile(r"(?:python|pip|pydoc|ipython|pytest|py\.test|f2py)[\d.]*|jupyter.*")
NO_SUCH_PROGRAM = "the cell has no such program; add its package to `requires`"
FULL_DISK_BYTES = 1 << 20
NO_MEMORY_LIMIT = b"repromatrix: with neither /proc nor ps, this host cannot enforce `memory`\n"


def disk_is_full() -> bool:
    disk = os.statvfs(".")
    return bool(disk.f_blocks) and disk.f_bavail * disk.f_frsize < FULL_DISK_BYTES


def installed_packages(prefix: str) -> set[str]:
    roots = map(glob.escape, (prefix, "home/.local"))
    found = (path for x in roots for path in glob.glob(f"{x}/lib/python*/*-packages/*.*-info"))
    return {os.path.basename(path).rpartition(".")[0] for path in found}


def block_foreign_pythons(prefix: str) -> None:
    """Shadow the Python programs on PATH that are not the cell's, which a script might call."""
    os.mkdir("blocked")
    folders = os.get_exec_path()
    own = [x for x in folders if x.startswith((f"{prefix}/", f"{os.getcwd()}/"))]
    for folder in (x for x in folders if x not in own and os.path.isdir(x)):
        for name in filter(PYTHON_PROGRAM.fullmatch, os.listdir(folder)):
            with open(f"blocked/{name}", "w") as file:
                file.write(f"#!/bin/sh\necho '{name}: {NO_SUCH_PROGRAM}' >&2\nexit 127\n")
            os.chmod(f"blocked/{name}", 0o755)
    others = (x for x in folders if x not in own)
    os.environ["PATH"] = os.pathsep.join([*own, os.path.abspath("blocked"), *others])


def end_tree(child: subprocess.Popen[bytes], output: Output) -> None:
    started = time.monotonic()
    sent = None
    while time.monotonic() - started < 30:
        is_alone = child.poll() is not None and not processes.reap_children()
        alive = [] if is_alone else list(processes.descendants())
        sign = signal.SIGTERM if time.monotonic() - started < GRACE_SECONDS else signal.SIGKILL
        if sign != sent or sign == signal.SIGKILL:
            # Without /proc, the process group is all that can be found.
            for pid in alive or [-child.pid]:
                with contextlib.suppress(OSError):
                    os.kill(pid, sign)
            sent = sign
        if not alive and child.returncode is not None:
            break
        if not pump(child, output, 0):
            time.sleep(0.01)
    while pump(child, output, 0) and time.monotonic() - started < 40:
        pass


def pump(child: subprocess.Popen[bytes], output: Output, wait: float) -> bool:
    pipes = [pipe for pipe in (child.stdout, child.stderr) if pipe]
    ready = select.select(pipes, [], [], wait)[0]
    chunks = [os.read(pipe.fileno(), 1 << 20) if pipe in ready else b"" for pipe in pipes]
    output.take(chunks)
    if ready and not any(chunks) and wait:
        # The output ends just before the program does, unless the program closed it.
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(wait)
    return any(chunks)


def is_locked(path: str) -> bool:
    with open(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return True
    return False


class Launcher:
    """Starts a program under the watcher or, where the kernel refuses that, with the next best."""

    def __init__(self, root: str, order: dict[str, Any]) -> None:
        self._order = order
        self._root = root
        self.copy = LazyCopy(root, order["folders"], [mount["point"] for mount in order["mounts"]])
        self._watcher: Watcher | None = None
        self._shows_all = False
        self._allowed_stack = False

    def start(self, argv: list[str], **options: Any) -> subprocess.Popen[bytes]:
        order = self._order
        add_built_files(order["prefix"], order["cwd"], self.copy)
        if executable_stack.VARIABLE not in order["unset"]:
            self._allowed_stack = executable_stack.allow()
        if order["watch"] and seccomp.is_allowed():
            self._watcher = Watcher(Accesses(self._root, order, self.copy))
            self._look_for(argv[0], self._watcher.accesses)
            os.environ["REPROMATRIX_COMPLETE"] = "\n".join(self.copy.complete)
        else:
            from . import unwatched

            self._shows_all = unwatched.prepare(self._root, order, self.copy)
        return subprocess.Popen(
            command_in_cell(argv, order["prefix"], order["python"], order["cwd"]),
            env={name: x for name, x in os.environ.items() if name not in order["unset"]},
            cwd=order["cwd"],
            preexec_fn=self._restrict if self._watcher or order["confined"] else None,
            **options,
        )

    def _restrict(self) -> None:
        if self._order["confined"]:
            from .confinement import confine

            confine(f"{self._root}/{name}" for name in ("files", "home", "tmp", "record"))
        if self._watcher:
            self._watcher.channel.install()

    def _look_for(self, name: str, accesses: Accesses) -> None:
        """Note the program's file, which we find and read ourselves before the watcher sees it."""
        for folder in [""] if "/" in name else os.get_exec_path():
            path = os.path.join(self._order["cwd"], folder, name)
            accesses.take("read", path, os.getpid(), follow=True)
            if shutil.which(path):
                break

    @property
    def failure(self) -> Exception | None:
        return self._watcher.failure if self._watcher else None

    def stack_findings(self) -> dict[str, Any]:
        """Say which libraries needed an executable stack. Unwatched, any installed one may have."""
        paths: Iterable[str] = ()
        if self._watcher:
            paths = list(self._watcher.accesses.libraries)
        elif self._allowed_stack:
            paths = executable_stack.files_under(self._order["prefix"])
        return {
            "need_executable_stack": executable_stack.libraries_in_need(paths),
            "allowed_executable_stack": self._allowed_stack,
        }

    def findings(self) -> dict[str, Any]:
        watcher = self._watcher
        if watcher is None:
            return {"watched": False, "shows_all": self._shows_all}
        accesses = watcher.accesses
        return {
            "watched": True,
            "saw_all": watcher.saw_all,
            "used_network": watcher.used_network,
            "inside": list(accesses.inside),
            "outside": accesses.outside(),
        }


def supervise(
    child: subprocess.Popen[bytes], output: Output, order: dict[str, Any], launcher: Launcher
) -> str:
    stopped: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: stopped.append(number))
    started, checked = launcher.copy.clock(), time.monotonic()
    # Where the lock cannot be seen, as across a virtual machine, the time limit still holds.
    follows_starter = is_locked("alive")
    while child.poll() is None:
        pump(child, output, 0.05)
        now = launcher.copy.clock()
        if stopped or launcher.failure:
            return "stopped"
        if output.has_awaited or now - started >= (order["survive"] or float("inf")):
            return "survived" if child.poll() is None else "exited"
        if now - started >= order["timeout"]:
            return "timeout"
        if time.monotonic() - checked >= 0.2:
            checked = time.monotonic()
            if follows_starter and not is_locked("alive"):
                return "stopped"
            if order["memory"] and processes.is_over(order["memory"]):
                return "memory"
            output.disk_was_full |= disk_is_full()
    if child.returncode == -signal.SIGTERM:
        time.sleep(0.5)  # a scheduler signals every process, and may not have reached us yet
    return "stopped" if stopped else "exited"


def command_in_cell(argv: list[str], prefix: str, python: str, cwd: str) -> list[str]:
    """Find the program, refusing a Python from outside the cell, which has other packages."""
    name = argv[0]
    if name in (python, "python", "python3"):
        return [python, *argv[1:]]
    path = os.path.join(cwd, name) if "/" in name else shutil.which(name)
    missing = FileNotFoundError(0, NO_SUCH_PROGRAM)
    if path is None or path.startswith(os.path.abspath("blocked")):
        raise missing
    path = os.path.abspath(path)
    if path.startswith(prefix + "/"):
        return [path, *argv[1:]]
    with open(path, "rb") as file:
        is_python_script = re.match(rb"#!.*\bpython", file.readline(200))
    if is_python_script and "/" in name:
        return [python, path, *argv[1:]]
    if is_python_script or re.fullmatch(r"python[\d.]*", os.path.basename(name)):
        raise missing
    return [path, *argv[1:]]


def built_undated(prefix: str) -> list[str]:
    with contextlib.suppress(OSError), open(f"{prefix}/built-undated.txt") as file:
        return file.read().split()
    return []


def gpu_is_visible() -> bool:
    return any(re.fullmatch(r"nvidia\d+|dxg", name) for name in os.listdir("/dev"))


def attempt(order: dict[str, Any], launcher: Launcher, output: Output) -> dict[str, Any]:
    """Run the program to its end, and say how it ended."""
    started = launcher.copy.clock()
    stderr = subprocess.PIPE if order["keeps_streams"] else subprocess.STDOUT
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": stderr}
    try:
        child = launcher.start(order["argv"], start_new_session=True, **pipes)
    except OSError as error:
        if error.errno and error.errno not in START_ADVICE:
            raise
        problem = START_ADVICE.get(error.errno or 0, error.strerror)
        output.add(f"{order['argv'][0]}: {problem}\n".encode())
        return {"how": "not-found"}
    try:
        ending: dict[str, Any] = {"how": supervise(child, output, order, launcher)}
        ending["seconds"] = launcher.copy.clock() - started
        # What a program raises on being stopped is not its failure.
        if ending["how"] != "exited":
            ending["child_signal"] = processes.signal_of_dead_child()
            os.rename("record", "record-at-stop")
            output.note_stop()
    finally:
        end_tree(child, output)
    if launcher.failure:
        raise launcher.failure
    ending.update(pid=child.pid, status=child.returncode, peak_memory=processes.peak_memory())
    return ending


def shell(order: dict[str, Any], launcher: Launcher) -> int | str:
    """Run the command on this terminal, and return its exit code or why it could not go on."""
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the shell's
    try:
        status = launcher.start(order["argv"]).wait()
    except (Refused, OSError) as error:
        return f"error: {error}"
    if launcher.failure:
        return f"error: {launcher.failure}"
    return status if status >= 0 else 128 - status


def main(root: str) -> None:
    os.chdir(root)
    with open("order.json") as file:
        order = json.load(file)
    if order["short_tmp"]:
        os.environ["TMPDIR"] = f"/tmp/repromatrix-{os.urandom(6).hex()}"
        os.symlink(f"{root}/tmp", os.environ["TMPDIR"])
        atexit.register(os.unlink, os.environ["TMPDIR"])
    if os.path.isdir("guest/bin"):  # what the host lends to a container that lacks it
        os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), f"{root}/guest/bin"])
    launcher = Launcher(root, order)
    processes.adopt_orphans()
    if order["interactive"]:
        sys.exit(shell(order, launcher))
    block_foreign_pythons(order["prefix"])
    packages = installed_packages(order["prefix"])
    output = (SplitOutput if order["keeps_streams"] else Output)("log", order["await"])
    if order["memory"] and not processes.can_measure_memory():
        output.add(NO_MEMORY_LIMIT)
    try:
        ending = attempt(order, launcher, output)
    except Refused as refusal:
        ending = {"how": "refused", "reason": str(refusal)}
    output.close()
    now = installed_packages(order["prefix"])
    ending.update(
        launcher.findings(),
        **launcher.stack_findings(),
        python=sys.version.split()[0],
        gpu_visible=gpu_is_visible(),
        disk_was_full=output.disk_was_full or disk_is_full(),
        oom_killed=processes.kernel_killed_for_memory(),
        packages_removed=sorted(packages - now),
        packages_added=sorted(now - packages),
        built_undated=built_undated(order["prefix"]),
        metrics=output.metrics,
        series={name: "\n".join(values) for name, values in output.series.items()},
        unreadable_metrics=output.unreadable,
    )
    with open("ending.partial", "w") as file:
        json.dump(ending, file)
    os.rename("ending.partial", "ending.json")
