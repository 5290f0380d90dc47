"""The user's files as one run sees them. Each is looked at once, so later edits change nothing."""

import copy
import os
import shutil
import stat
import tempfile
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from repromatrix.digest import digest, file_hash
from repromatrix.inputs.selection import Skip
from repromatrix.resolve.git_versions import GIT

# Sizes and times stand for the content of larger files.
_HASHED_BYTES = 16 << 20
_MAX_LINKS = 40


class Node(NamedTuple):
    kind: Literal["file", "folder", "link"]
    size: int = 0
    mtime_ns: int = 0
    executable: bool = False
    target: str = ""


class PathLookup(NamedTuple):
    steps: list[str]
    """Every folder and link that exists on the way to a path, and the path itself if it does."""
    end: str | None
    """Where the path leads, or None if nothing is there."""


class UserFiles:
    """Paths are absolute strings. What is hidden does not exist, as far as attempts can tell."""

    def __init__(self, scratch: Path, skip: Skip) -> None:
        self._scratch = scratch
        self._skip = skip
        self._nodes: dict[str, Node | None] = {}
        self._copies: dict[str, str] = {}
        self._hashes: dict[str, str] = {}
        self._copying = threading.Lock()
        self._real_names = cache(_names)
        self._edits: dict[str, str] = {}
        """The scratch file that stands in for each edited path."""
        self._above_edits: dict[str, list[str]] = {}
        """The names in each folder that leads to one."""

    def edited(self, contents: Mapping[str, bytes]) -> "UserFiles":
        """Return a view in which these paths have these contents, and all else is shared."""
        view = copy.copy(self)
        view._edits, view._above_edits = {}, {}
        for path, data in contents.items():
            handle, view._edits[path] = tempfile.mkstemp(dir=self._scratch)
            with open(handle, "wb") as file:
                file.write(data)
            if (node := self.node(path)) and node.executable:
                os.chmod(view._edits[path], 0o700)
            for each in (Path(path), *Path(path).parents[:-1]):
                folder = str(each.parent)
                view._above_edits[folder] = sorted({*view.names(folder), each.name})
        return view

    def reveal(self, folder: str) -> None:
        """Make a folder that the user named visible, wherever it lies."""
        for path in (Path(folder), *Path(folder).parents):
            self._nodes[str(path)] = Node("folder")

    def node(self, path: str) -> Node | None:
        if path in self._above_edits:
            return Node("folder")
        path = self._edits.get(path, path)
        if path not in self._nodes:
            self._nodes.setdefault(path, self._look_at(path))
        return self._nodes[path]

    def names(self, folder: str) -> list[str]:
        return self._above_edits.get(folder) or self._real_names(folder)

    def walk(self, starts: Collection[str], mounted: Collection[str]) -> Iterator[tuple[str, Node]]:
        """Yield these paths and all below them, the shallowest first, but for mounts and `.git`."""
        paths = list(starts)
        for path in paths:  # it grows meanwhile
            if path not in mounted and (node := self.node(path)):
                yield path, node
                if node.kind == "folder":
                    paths += [f"{path}/{name}" for name in self.names(path) if name != GIT]

    def look_up(self, path: str) -> PathLookup:
        """Follow a path as the kernel would."""
        steps: list[str] = []
        here, links = "/", 0
        pending = path.split("/")[::-1]
        while pending:
            name = pending.pop()
            if name in ("", ".", ".."):
                here = os.path.dirname(here) if name == ".." else here
                continue
            step = os.path.join(here, name)
            node = self.node(step)
            if node is None or links > _MAX_LINKS:
                return PathLookup(steps, None)
            steps.append(step)
            if node.kind == "link":
                here, links = "/" if node.target.startswith("/") else here, links + 1
                pending += node.target.split("/")[::-1]
            else:
                here = step
        return PathLookup(steps, here)

    def state(self, kind: str, path: str) -> str:
        """Return all that an access of this kind can learn from a path."""
        if kind == "module":
            parent, stem = os.path.split(path)
            folder = self.look_up(parent).end
            return " ".join(x for x in self.names(folder) if _is_module(x, stem)) if folder else ""
        if kind == "link":
            return link.target if (link := self.node(path)) else "absent"
        end = self.look_up(path).end
        node = self.node(end) if end else None
        if end is None or node is None:
            return "absent"
        if node.kind == "folder":
            return self._listing(end) if kind == "list" else "folder"
        content = self._content(self._edits.get(end, end), node) if kind == "read" else node.size
        return f"file {content} executable" if node.executable else f"file {content}"

    def copy_of(self, path: str) -> str:
        """Return this run's own copy of a file, which every attempt then copies again."""
        if path in self._edits:
            return self._edits[path]
        with self._copying:
            if path not in self._copies:
                handle, duplicate = tempfile.mkstemp(dir=self._scratch)
                os.close(handle)
                shutil.copyfile(path, duplicate)
                self._copies[path] = duplicate
                self._hashes.pop(path, None)
            return self._copies[path]

    def _look_at(self, path: str) -> Node | None:
        try:
            status = os.lstat(path)
            if self._skip.hides(Path(path)):
                return None
            if stat.S_ISLNK(status.st_mode):
                return Node("link", target=os.readlink(path))
            # A worktree's file names the real repository. As a link, it stays inside the copy.
            if path.endswith(f"/{GIT}") and stat.S_ISREG(status.st_mode):
                text = os.fsdecode(Path(path).read_bytes())
                if text.startswith("gitdir: /"):
                    return Node("link", target=text.removeprefix("gitdir: ").rstrip("\r\n"))
        except (OSError, ValueError):
            return None
        if stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK):
            return Node("file", status.st_size, status.st_mtime_ns, bool(status.st_mode & 0o100))
        return Node("folder") if stat.S_ISDIR(status.st_mode) else None

    def _listing(self, folder: str) -> str:
        paths = (os.path.join(folder, name) for name in self.names(folder) if name != GIT)
        # Our first report must not look like a change to a program that lists its folder.
        return digest(
            [
                (os.path.basename(path), node.kind, node.target)
                for path in paths
                if (node := self.node(path))
                and not (node.kind == "folder" and self._skip.holds_only_ours(Path(path)))
            ]
        )

    def _content(self, path: str, node: Node) -> str:
        if node.size > _HASHED_BYTES:
            return f"{node.size} {node.mtime_ns}"
        with self._copying:
            if path not in self._hashes:
                self._hashes[path] = file_hash(Path(self._copies.get(path, path)))[:24]
            return self._hashes[path]


def _names(folder: str) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))
    return []


def _is_module(name: str, stem: str) -> bool:
    return name == stem or (name.startswith(f"{stem}.") and name.endswith((".py", ".pyc", ".so")))
