"""Find the processes of an attempt, and measure their memory."""

from __future__ import annotations

import contextlib
import os
import re
import resource
import signal
import subprocess
import sys
from typing import Container

from .seccomp import call_libc

PR_SET_CHILD_SUBREAPER = 36

_strangers: set[str] = set()
"""The processes from before the attempt, which a busy host has too many of to keep reading."""


def adopt_orphans() -> None:
    _strangers.update(process_ids())
    with contextlib.suppress(ImportError, OSError, AttributeError):
        call_libc("prctl", PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def reap_children() -> bool:
    """Collect the children that have ended, and tell whether any is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def process_ids() -> list[str]:
    return [name for name in os.listdir("/proc") if name.isdigit()] if has_proc() else []


def descendants(skipped: Container[str] = ()) -> dict[int, int]:
    """Return resident bytes by process id. As a subreaper, we also find detached children."""
    children: dict[int, list[tuple[int, int]]] = {}
    for name in (name for name in process_ids() if name not in skipped):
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
    _strangers.intersection_update(process_ids())  # the id of one that has ended may become ours
    resident = descendants(_strangers) if has_proc() else below(os.getpid(), children_by_ps(), 1024)
    if sum(resident.values()) <= limit:
        return False
    if not os.path.exists("/proc/self/smaps_rollup"):
        return True
    # Shares are slower to read, so only now. They grow as workers exit, so one reading could count
    # a page for a worker and again for those that it leaves.
    for _ in range(3):
        resident = {pid: min(size, share_of(pid)) for pid, size in resident.items()}
        if sum(resident.values()) <= limit:
            return False
    return True


def share_of(pid: int) -> int:
    """Return a process's share of the resident bytes. One that has exited holds none."""
    try:
        with open(f"/proc/{pid}/smaps_rollup", "rb") as file:
            share = re.search(rb"^Pss: +(\d+) kB", file.read(), re.M)
    except OSError as error:
        return sys.maxsize if isinstance(error, PermissionError) else 0
    return int(share.group(1)) << 10 if share else 0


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


def peak_memory() -> int:
    """Return the most resident bytes that any one of the ended processes had."""
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return peak if sys.platform == "darwin" else peak << 10
