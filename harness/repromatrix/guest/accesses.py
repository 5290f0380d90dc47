"""Follow each path that a program names: complete the copy, guard the mounts, note the inputs."""

from __future__ import annotations

import errno
import os
import stat
import zlib
from typing import Any

from .lazy_copy import ENTERED, MADE, WHOLE, LazyCopy

CHANGES = ("update", "append", "replace", "create", "remove", "alter", "move")
"""The kinds of access that change something. The others are `stat`, `read` and `link`."""
_NOT_FILES = ("/proc/", "/sys/", "/dev/")
_OURS = {"__pycache__", ".repromatrix"}
_MAX_LINKS = 40


def host_state(kind: str, path: str) -> str:
    """Describe a path outside the copy, as far as this kind of access can tell."""
    try:
        if kind == "link":
            return os.readlink(path)
        if kind == "writable":
            return str(os.access(path if os.path.exists(path) else os.path.dirname(path), os.W_OK))
        status = os.stat(path)
        if kind == "exists":
            return "present"
        if stat.S_ISDIR(status.st_mode):
            names = set(os.listdir(path) if kind == "list" else ()) - _OURS
            return f"folder {zlib.crc32(os.fsencode('/'.join(sorted(names))))}"
        if path.startswith("/etc/") and stat.S_ISREG(status.st_mode):
            # These are small, and are often written again as they were.
            with open(path, "rb") as file:
                return f"file {zlib.crc32(file.read())}"
    except OSError:
        return "absent"
    return f"file {status.st_size} {status.st_mtime_ns} {stat.S_IMODE(status.st_mode):o}"


def is_below(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


class Accesses:
    def __init__(self, root: str, order: dict[str, Any], copy: LazyCopy) -> None:
        self.inside: dict[tuple[str, str], None] = {}
        """Each kind of access to the copy, with the user's own path."""
        self.libraries: set[str] = set()
        """The files that were read, and are named like shared libraries."""
        self._outside: dict[tuple[str, str], str] = {}
        """The state of each path of the host's, when the program first came to it."""
        self._root, self._copy, self._on_host = root, copy, order["on_host"]
        self._mounts = sorted(
            order["mounts"], key=lambda x: (-len(x["seen_at"]), not x["writable"])
        )
        self._own = {os.environ["TMPDIR"]} if order["short_tmp"] else set()
        """What the program made or emptied itself, which is no input."""
        self._walked: set[str] = set()
        """The folders whose paths are known to have no link in them."""
        known = (*order["covered"], os.path.dirname(os.__file__))
        self.covered = tuple(f"{x}/" for path in known for x in (path, os.path.realpath(path)))
        """The folders that the result's key already stands for."""

    def take(self, kind: str, given: str, pid: int, *, follow: bool) -> int:
        """Prepare for one access, and return the error with which to refuse it, or 0."""
        path, is_reached, links = self._resolve(given, pid, follow)
        if kind in ("remove", "move") and os.path.isdir(path):
            self._walked.clear()
        exists = kind in CHANGES and os.path.lexists(path)
        if kind in CHANGES and is_reached and any(map(self._is_read_only, [path, *links])):
            # Where the call is bound to fail anyway, the kernel has the better error.
            if kind in ("update", "append", "replace") or exists != (kind == "create"):
                return errno.EROFS
            kind = "stat"
        if kind in CHANGES and is_reached:
            self._note("writable", path)
        if not is_reached:
            self._note("stat", path)
        elif kind in ("append", "replace"):
            self._write(path, keeps_content=kind == "append")
        elif kind in ("stat", "create"):
            self._note("link" if os.path.islink(path) else "stat", path)
            if kind == "create" and not exists:
                self._own.add(path)
        elif kind == "remove" and not os.path.isdir(path):
            self._copy.discard(path)
            self._note("stat", path)
        else:
            self._read(path, with_tree=kind == "move", is_used=kind != "alter")
        return 0

    def outside(self) -> dict[str, str]:
        """Return the dependencies on the host's files."""
        seen, states = dict(self._outside), {}
        first: dict[str, str] = {}
        for (kind, path), state in seen.items():
            if kind in ("list", "link"):
                states[f"{kind} {path}"] = state
            elif kind == "writable":
                if state == "False":
                    states[f"{kind} {path}"] = state
            else:
                first.setdefault(path, state)  # before the program itself added to it
        for path, state in first.items():
            if ("read", path) in seen or ("write", path) not in seen:
                states[f"file {path}"] = state
            elif ("stat", path) in seen:
                # A log's size changes with each run, and a look at it is no reading.
                states[f"exists {path}"] = "absent" if state == "absent" else "present"
        return states

    def is_foreign(self, path: str) -> bool:
        """Tell whether something is at a path that the attempt did not put there."""
        real = os.path.realpath(path)
        return os.path.exists(real) and not (is_below(real, self._root) or self._is_own(real))

    def _resolve(self, given: str, pid: int, follow: bool) -> tuple[str, bool, list[str]]:
        """Walk a path as the kernel is about to. Return its end or else the missing folder."""
        folder, _, last = given.rpartition("/")
        here, pending = (folder, [last]) if folder in self._walked else ("", given.split("/")[::-1])
        links: list[str] = []
        while pending and len(links) <= _MAX_LINKS:
            name = pending.pop()
            if name == "..":
                self._note("stat", here)
                here = here.rpartition("/")[0]
            elif name not in ("", "."):
                self._copy.need(here, ENTERED)
                if here not in self._walked and os.path.isdir(here):
                    self._walked.add(here)
                step = f"/proc/{pid}" if (here, name) == ("/proc", "self") else f"{here}/{name}"
                self._copy.need(step, MADE)
                try:
                    target = os.readlink(step) if pending or follow else ""
                except OSError as error:
                    if error.errno != errno.EINVAL:
                        return step, not any(pending), links
                    target = ""
                if target:
                    self._note("link", step)
                    links.append(step)
                    pending += target.split("/")[::-1]
                    step = "" if target.startswith("/") else here
                here = step
        return here or "/", not pending, links

    def _write(self, path: str, *, keeps_content: bool) -> None:
        self._note("stat", os.path.dirname(path))
        self._note("write", path)
        if os.path.isdir(path):
            self._read(path)
        elif keeps_content:
            self._copy.need(path, WHOLE)
        else:
            self._copy.discard(path)
            self._own.add(path)

    def _read(self, path: str, *, with_tree: bool = False, is_used: bool = True) -> None:
        self._copy.need(path, WHOLE)
        if os.path.islink(path):
            self._note("link", path)
        elif not is_used:
            self._note("stat", path)
        elif not os.path.isdir(path):
            self._note("read", path)
            if ".so" in path:
                self.libraries.add(path)
        else:
            self._note("list", path)
            # Under their new names, we would no longer know these for the user's.
            if with_tree and os.access(path, os.R_OK):
                for name in os.listdir(path):
                    self._read(f"{path}/{name}", with_tree=True)

    def _mount_of(self, path: str) -> dict[str, Any] | None:
        if is_below(path, self._root) and self._on_host:
            return None
        return next((each for each in self._mounts if is_below(path, each["seen_at"])), None)

    def _is_read_only(self, path: str) -> bool:
        mount = self._mount_of(path)
        return bool(mount and not mount["writable"] and not path.startswith(self.covered))

    def _note(self, kind: str, path: str) -> None:
        if "/__pycache__" in path or self._is_own(path):
            return
        mount = self._mount_of(path)
        if mount:
            if mount["writable"]:  # a read-only mount is part of the key
                self._note_outside(kind, path, mount["host"] + path[len(mount["seen_at"]) :])
        elif path.startswith(f"{self._copy.root}/"):
            if kind not in ("write", "writable"):
                self.inside[kind, path[len(self._copy.root) :]] = None
        elif self._on_host and self._is_hosts(kind, path):
            self._note_outside(kind, path, path)

    def _is_hosts(self, kind: str, path: str) -> bool:
        """Tell whether a path outside the copy is a file that the result's key says nothing of."""
        if f"{path}/".startswith((f"{self._root}/", *self.covered)):
            return False
        # The folders above the attempt's and the environment's go when those do.
        if any(is_below(ours, path) for ours in (self._root, *self.covered)):
            return kind == "list"
        return is_below(path, "/dev/shm") or not f"{path}/".startswith(_NOT_FILES)

    def _note_outside(self, kind: str, path: str, on_host: str) -> None:
        if (kind, on_host) not in self._outside:
            self._outside[kind, on_host] = host_state(kind, path)

    def _is_own(self, path: str) -> bool:
        while path and path not in self._own:
            path = path.rpartition("/")[0]
        return bool(path)
