"""Run one attempt as `order.json` says, end all that it started, and write `ending.json`.

This is the same on every backend. It stops when the lock on `alive` is released, which happens
when the process that started it dies in any way.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import glob
import json
import os
import re
import resource
import select
import shutil
import signal
import subprocess
import sys
import time
from typing import Any

GRACE_SECONDS = 2.0
LOG_HEAD = LOG_TAIL = 2 << 20
# A progress bar may share its line.
METRIC_LINE = re.compile(rb"\bmetric: ([^\r\n]{1,4000})")
METRIC_NAME = re.compile(r"(?:^|(?<=[\s,;]))([\w.-]{1,80}) ?= ?", re.ASCII)
METRIC_VALUE = re.compile(r"[\[(]+ *([^\s,\])]+),? *[\])]+|(\S+?)[,;]?(?:\s|$)")
MOST_METRICS = 200
START_ADVICE = {
    errno.ENOENT: "it, or the program on its #! line, does not exist; check the path",
    errno.EACCES: "it is not executable; use chmod +x, or name its interpreter",
    errno.EISDIR: "it is a folder; name a program",
    errno.ENOEXEC: "it has no #! line; add one, or name its interpreter",
}
PR_SET_CHILD_SUBREAPER = 36
PYTHON_PROGRAM = re.compile(r"(?:python|pip|pydoc|ipython|pytest|py\.test|f2py)[\d.]*|jupyter.*")
NO_SUCH_PROGRAM = "the cell has no such program; add its package to `requires`"
FULL_DISK_BYTES = 1 << 20
NO_MEMORY_LIMIT = b"repromatrix: with neither /proc nor ps, this host cannot enforce `memory`\n"


class Output:
    """Keep the start and the end of the output, and read it as it passes."""

    def __init__(self, path: str, awaited: str | None) -> None:
        self.file = open(path, "wb", buffering=0)  # noqa: SIM115
        self.awaited = awaited.encode() if awaited else None
        self.has_awaited = False
        self.metrics: dict[str, dict[str, float]] = {}
        self.unreadable: dict[str, str] = {}
        self.disk_was_full = False
        self.size = 0
        self.tail = bytearray()
        self.open_line = b""

    def add(self, chunk: bytes) -> None:
        room = max(LOG_HEAD - self.size, 0)
        self.file.write(chunk[:room])
        self.size += len(chunk)
        self.tail += chunk[room:]
        del self.tail[:-LOG_TAIL]
        text = self.open_line + chunk
        self.has_awaited |= bool(self.awaited and self.awaited in text)
        # A progress line ends in a carriage return.
        end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        whole, rest = text[:end], text[end:]
        self.open_line = rest[-4096:]
        if b"metric: " in whole:
            self.read_metrics(whole)

    def read_metrics(self, lines: bytes) -> None:
        for line in METRIC_LINE.findall(lines):
            parts = METRIC_NAME.split(line.decode("utf-8", "replace"))
            for at in range(1, len(parts), 2):
                self.record(parts[at], parts[at + 1].strip())

    def record(self, name: str, text: str) -> None:
        if name not in self.metrics and len(self.metrics) + len(self.unreadable) >= MOST_METRICS:
            return
        match = METRIC_VALUE.match(text)
        try:
            value = float((match.group(1) or match.group(2)) if match else "")
        except ValueError:
            self.unreadable.setdefault(name, text[:80])
            return
        seen = self.metrics.setdefault(name, {"low": value, "high": value})
        # A NaN, once seen, stays: it compares false, so min and max keep it.
        seen["low"] = value if value != value else min(seen["low"], value)
        seen["high"] = max(seen["high"], value)
        seen["last"] = value

    def close(self) -> None:
        self.read_metrics(self.open_line)
        dropped = self.size - LOG_HEAD - len(self.tail)
        if dropped > 0:
            self.file.write(b"\n[%d bytes left out]\n" % dropped)
        self.file.write(self.tail)
        self.file.close()


def descendants() -> dict[int, int]:
    """Return resident bytes by process id. As a subreaper, we also find detached children."""
    children: dict[int, list[tuple[int, int]]] = {}
    for name in os.listdir("/proc") if os.path.isdir("/proc") else ():
        if name.isdigit():
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
                children.setdefault(int(fields[1]), []).append((int(name), int(fields[21])))
    return below(os.getpid(), children, os.sysconf("SC_PAGE_SIZE"))


def children_by_ps() -> dict[int, list[tuple[int, int]]]:
    """Return each process's children with their resident kilobytes, on a host such as a Mac."""
    children: dict[int, list[tuple[int, int]]] = {}
    with contextlib.suppress(OSError, ValueError):
        argv = ["ps", "-A", "-o", "ppid=", "-o", "pid=", "-o", "rss="]
        for line in subprocess.run(argv, capture_output=True).stdout.splitlines():
            parent, pid, size = map(int, line.split())
            children.setdefault(parent, []).append((pid, size))
    return children


def below(root: int, children: dict[int, list[tuple[int, int]]], unit: int) -> dict[int, int]:
    found = {}
    pending = [root]
    while pending:
        for pid, size in children.get(pending.pop(), ()):
            found[pid] = size * unit
            pending.append(pid)
    return found


def has_proc() -> bool:
    return os.path.exists("/proc/self/stat")


def can_measure_memory() -> bool:
    return has_proc() or bool(children_by_ps())


def is_over(limit: int) -> bool:
    """Tell whether the process tree is over a memory limit, counting each shared page once."""
    resident = descendants() if has_proc() else below(os.getpid(), children_by_ps(), 1024)
    if sum(resident.values()) <= limit:
        return False
    for pid in resident:  # slower to read, so only now
        with contextlib.suppress(OSError), open(f"/proc/{pid}/smaps_rollup", "rb") as file:
            share = re.search(rb"^Pss: +(\d+) kB", file.read(), re.M)
            resident[pid] = int(share.group(1)) << 10 if share else 0
    return sum(resident.values()) > limit


def kernel_killed_for_memory() -> bool:
    """Tell whether that has happened in this container, since Podman does not always report it."""
    for name in ("memory.events", "memory/memory.oom_control"):
        with contextlib.suppress(OSError), open(f"/sys/fs/cgroup/{name}") as file:
            return bool(re.search(r"^oom_kill [1-9]", file.read(), re.M))
    return False


def signal_of_dead_child() -> int | None:
    """Return the signal that crashed a process whose parent has not noticed yet."""
    for pid in descendants():
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            number = int(fields[49]) & 0x7F if fields[0] == b"Z" else 0
            if number in (signal.SIGSEGV, signal.SIGABRT, signal.SIGILL, signal.SIGBUS):
                return number
    return None


def placeholder_was_read() -> bool:
    """Tell whether the program has read a file whose content was left out of its copy."""
    with os.scandir("placeholders") as entries:
        # One that takes up space has been written anew, and holds the program's own data.
        return any(entry.stat().st_atime and not entry.stat().st_blocks for entry in entries)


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


def adopt_orphans() -> None:
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_tree(child: subprocess.Popen[bytes], output: Output) -> None:
    started = time.monotonic()
    sent = None
    while time.monotonic() - started < 30:
        if child.poll() is not None:
            with contextlib.suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
        alive = list(descendants())
        sign = signal.SIGTERM if time.monotonic() - started < GRACE_SECONDS else signal.SIGKILL
        if sign != sent or sign == signal.SIGKILL:
            # Without /proc, the process group is all that can be found.
            for pid in alive or [-child.pid]:
                with contextlib.suppress(OSError):
                    os.kill(pid, sign)
            sent = sign
        if not alive and child.returncode is not None:
            break
        pump(child, output, 0.02)
    while pump(child, output, 0) and time.monotonic() - started < 40:
        pass


def pump(child: subprocess.Popen[bytes], output: Output, wait: float) -> bool:
    assert child.stdout
    if not select.select([child.stdout], [], [], wait)[0]:
        return False
    chunk = os.read(child.stdout.fileno(), 1 << 20)
    output.add(chunk)
    if not chunk:
        time.sleep(min(wait, 0.005))
    return bool(chunk)


def is_locked(path: str) -> bool:
    with open(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return True
    return False


def supervise(child: subprocess.Popen[bytes], output: Output, order: dict[str, Any]) -> str:
    stopped: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: stopped.append(number))
    started = checked = time.monotonic()
    # Where the lock cannot be seen, as across a virtual machine, the time limit still holds.
    follows_starter = is_locked("alive")
    while child.poll() is None:
        pump(child, output, 0.05)
        now = time.monotonic()
        if stopped:
            return "stopped"
        if output.has_awaited or now - started >= (order["survive"] or float("inf")):
            return "survived" if child.poll() is None else "exited"
        if now - started >= order["timeout"]:
            return "timeout"
        if now - checked >= 0.2:
            checked = now
            if follows_starter and not is_locked("alive"):
                return "stopped"
            if order["memory"] and is_over(order["memory"]):
                return "memory"
            if placeholder_was_read():
                return "incomplete"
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


def peak_memory() -> int:
    """Return the most resident bytes that any one of the ended processes had."""
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return peak if sys.platform == "darwin" else peak << 10


def built_undated(prefix: str) -> list[str]:
    with contextlib.suppress(OSError), open(f"{prefix}/built-undated.txt") as file:
        return file.read().split()
    return []


def gpu_is_visible() -> bool:
    return any(re.fullmatch(r"nvidia\d+|dxg", name) for name in os.listdir("/dev"))


def main(root: str) -> None:
    os.chdir(root)
    with open("order.json") as file:
        order = json.load(file)
    adopt_orphans()
    block_foreign_pythons(order["prefix"])
    packages = installed_packages(order["prefix"])
    output = Output("log", order["await"])
    ending: dict[str, Any] = {"python": sys.version.split()[0], "gpu_visible": gpu_is_visible()}
    if order["memory"] and not can_measure_memory():
        output.add(NO_MEMORY_LIMIT)
    started = time.monotonic()
    try:
        child = subprocess.Popen(
            command_in_cell(order["argv"], order["prefix"], order["python"], order["cwd"]),
            env={name: x for name, x in os.environ.items() if name not in order["unset"]},
            cwd=order["cwd"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        if error.errno and error.errno not in START_ADVICE:
            raise
        problem = START_ADVICE.get(error.errno or 0, error.strerror)
        output.add(f"{order['argv'][0]}: {problem}\n".encode())
        ending["how"] = "not-found"
    else:
        try:
            ending["how"] = supervise(child, output, order)
            ending["seconds"] = time.monotonic() - started
            # What a program raises on being stopped is not its failure.
            if ending["how"] != "exited":
                ending["child_signal"] = signal_of_dead_child()
                os.rename("record", "record-at-stop")
        finally:
            end_tree(child, output)
        ending.update(pid=child.pid, status=child.returncode, peak_memory=peak_memory())
    output.close()
    ending["disk_was_full"] = output.disk_was_full or disk_is_full()
    ending["oom_killed"] = kernel_killed_for_memory()
    now = installed_packages(order["prefix"])
    ending["packages_removed"] = sorted(packages - now)
    ending["packages_added"] = sorted(now - packages)
    ending["built_undated"] = built_undated(order["prefix"])
    ending["metrics"] = {
        name: {part: repr(value) for part, value in seen.items()}
        for name, seen in output.metrics.items()
    }
    ending["unreadable_metrics"] = output.unreadable
    with open("ending.partial", "w") as file:
        json.dump(ending, file)
    os.rename("ending.partial", "ending.json")


if __name__ == "__main__":
    main(sys.argv[1])
