"""Decide what goes into one attempt's copy of the user's files.

The copy mirrors the real paths, so that `..` and links lead where they do by hand. It starts with
the repro's own folders, as far as a budget goes. All else is added when the program comes to it,
while its system call waits: `guest/lazy_copy.py` asks, and makes the entries given here.
"""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from repromatrix.digest import digest
from repromatrix.errors import UnavailableError
from repromatrix.guest.lazy_copy import ENTERED, MADE, NAMED, TREE, WHOLE
from repromatrix.inputs.program_files import ProgramFiles
from repromatrix.quantities import format_size
from repromatrix.resolve.git_versions import GIT
from repromatrix.study.model import Mount

FIRST_ENTRIES, FIRST_BYTES = 3000, 64 << 20
MAX_ENTRIES, MAX_BYTES = 500_000, 1 << 30
SMALL_BYTES = 4096

CopyEntry = dict[str, Any]
"""A path, how much of it the copy is to have, and what is there."""


class WorkingCopy:
    """Paths are absolute, and the root is the empty string."""

    def __init__(self, files: ProgramFiles, mounts: Sequence[Mount]) -> None:
        self._files = files.files
        self._folders = list(files.folders.values())
        self._mounted = files.mounted
        self._levels: dict[str, int] = {}
        self._unspread: dict[str, Iterator[str]] = {}
        """The names in each folder that `_spread` has not come to yet."""
        self._bytes = 0
        self._new: list[CopyEntry] = []
        wanted = dict.fromkeys(files.wanted)
        points = (os.path.join(files.cwd, os.path.dirname(mount.target)) for mount in mounts)
        for path in (*self._folders, *points, *wanted):
            steps, end = self._files.look_up(path)
            for step in ("", *steps):
                self._add(step, WHOLE if step == end and path in wanted else ENTERED)
        for folder in self._folders:
            self._spread(folder, FIRST_ENTRIES, FIRST_BYTES)
        self.first = self._take_new()
        """What the copy starts with: the wanted files whatever the budget, as they are now."""

    @property
    def digest(self) -> str:
        # The folders above change all the time, and a content's path is this run's own.
        parts = ("path", "level", "size", "mtime_ns", "target")
        return digest(sorted([str(entry.get(x)) for x in parts] for entry in self.first))

    def grow(self, path: str, level: int) -> list[CopyEntry]:
        """Return what brings a path to a level. Raise if the copy may not become that large."""
        if level == TREE:
            self._add_tree(path)
        else:
            self._add(path, level)
            # In the program's own folders, the next file is likely to lie beside this one.
            if self._may_spread(path):
                self._spread(os.path.dirname(path), FIRST_ENTRIES // 10, FIRST_BYTES // 10)
        return self._take_new()

    def _add(self, path: str, level: int) -> None:
        if self._levels.get(path, NAMED) >= level:
            return
        node = self._files.node(path or "/")
        entry: CopyEntry = {"path": path, "level": level, "kind": node and node.kind}
        if node is None:
            entry["level"] = WHOLE
        elif node.kind == "link":
            entry |= {"level": WHOLE, "target": _inside_the_copy(path, node.target)}
        elif node.kind == "file":
            entry |= {"size": node.size, "mtime_ns": node.mtime_ns, "executable": node.executable}
            if level == WHOLE:
                entry["content"] = self._content(path, node.size)
        elif level >= ENTERED:
            entry["names"] = self._files.names(path or "/")
            if level == WHOLE and len(entry["names"]) > MAX_ENTRIES:
                raise UnavailableError(
                    f"it lists {path}, which is too large to copy; give it under `mounts`"
                )
        self._levels[path] = entry["level"]
        self._new.append(entry)
        if level != WHOLE:
            return
        for name in entry.get("names", ()):
            child = self._files.node(f"{path}/{name}")
            # A small file costs no more to copy than to stand in for.
            is_small = child and child.kind == "file" and child.size <= SMALL_BYTES
            is_copied = is_small and self._may_spread(f"{path}/{name}")
            self._add(f"{path}/{name}", WHOLE if is_copied else MADE)

    def _may_spread(self, path: str) -> bool:
        """Tell whether a path may be copied unasked, as only those of the repro's folders may."""
        is_own = any(path.startswith(f"{folder}/") for folder in self._folders)
        return is_own and GIT not in path.split("/") and self._bytes < MAX_BYTES // 2

    def _content(self, path: str, size: int) -> str:
        if self._bytes + size > MAX_BYTES:
            raise UnavailableError(
                f"it reads {path} ({format_size(size)}), and an attempt's copy of its files may "
                f"take {format_size(MAX_BYTES)}; give the data under `mounts`"
            )
        self._bytes += size
        return self._files.copy_of(path)

    def _spread(self, start: str, entries: int, size: int) -> None:
        """Take in what is under a folder, the shallowest first, until the budget is spent."""
        pending = deque([start])
        while pending and entries > 0:
            folder = pending.popleft()
            names = self._files.names(folder)
            self._add(folder, WHOLE if len(names) <= entries else ENTERED)
            rest = self._unspread.setdefault(folder, (x for x in names if x != GIT))
            for path in (f"{folder}/{name}" for name in islice(rest, entries)):
                entries -= 1
                is_new = self._levels.get(path, NAMED) < WHOLE
                if path in self._mounted or not is_new or not (node := self._files.node(path)):
                    continue
                if node.kind == "folder":
                    pending.append(path)
                elif node.size <= min(size, MAX_BYTES - self._bytes):
                    size -= node.size
                    self._add(path, WHOLE)

    def _add_tree(self, start: str) -> None:
        paths, size = [], 0
        for path, node in self._files.walk([start], self._mounted - {start}):
            paths.append(path)
            size += 0 if self._levels.get(path) == WHOLE else node.size
            if len(paths) > MAX_ENTRIES or self._bytes + size > MAX_BYTES:
                raise UnavailableError(
                    f"this host cannot watch which files a program needs, and all of {start} is "
                    "too large to copy; give its data under `mounts`, or move the program"
                )
        for path in paths or [start]:
            self._add(path, WHOLE)

    def _take_new(self) -> list[CopyEntry]:
        new, self._new = self._new, []
        return new


def _inside_the_copy(link: str, target: str) -> str:
    """Return a link's target so that no attempt can write through it in the user's own folders."""
    is_device = target.startswith("/dev/") and not target.startswith("/dev/shm/")
    if is_device or not target.startswith("/"):
        return target
    return "../" * (link.count("/") - 1) + target.lstrip("/")
