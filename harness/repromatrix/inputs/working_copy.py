"""The copy of the user's files that a repro's attempts work in.

It mirrors the real paths, so that `..` and links lead where they do by hand. It starts with the
repro's folders, as far as a budget goes: beyond that a folder is empty, and a file is a sparse
placeholder of the right size. An attempt that touches what was left out is void, and is repeated
once the copy has been widened.
"""

import os
import shutil
import threading
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from repromatrix.digest import digest
from repromatrix.errors import UnavailableError
from repromatrix.inputs.user_files import Node, UserFiles
from repromatrix.quantities import format_size

FIRST_ENTRIES, FIRST_BYTES = 3000, 64 << 20
MAX_ENTRIES, MAX_BYTES = 500_000, 1 << 30
_ALWAYS_COPIED_BYTES = 16 << 10

Access = tuple[str, str]
"""A kind (`read`, `stat`, `list`, `link` or `module`) and a path."""


@dataclass(frozen=True)
class Layout:
    """What a working copy held at one moment."""

    files: UserFiles
    nodes: Mapping[str, Node]
    listed: frozenset[str]
    """The folders that have all their entries."""
    filled: frozenset[str]
    """The files that have their content."""

    @property
    def digest(self) -> str:
        return digest(self.nodes, sorted(self.filled))

    @property
    def placeholders(self) -> list[str]:
        nodes = self.nodes.items()
        return [path for path, node in nodes if node.kind == "file" and path not in self.filled]

    def lacks(self, kind: str, path: str) -> bool:
        """Tell whether an access would have gone differently in the user's own folder."""
        if kind == "module":
            parent = os.path.dirname(path)
            return any(self.lacks("stat", f"{parent}/{x}") for x in self.files.modules_named(path))
        steps, end = self.files.route(path)
        if any(step not in self.nodes for step in steps):
            return True
        if end is None or kind in ("stat", "link"):
            return False
        if end == "/" or self.nodes[end].kind == "folder":
            return kind == "list" and end not in self.listed and bool(self.files.names(end))
        return kind == "read" and end not in self.filled

    def write(self, root: Path, placeholders: Path, *, readable: bool) -> None:
        """Make the copy under `root`, with every time of last access at zero.

        Each placeholder also gets a numbered hard link, which shows a read even after a rename.
        """
        root.mkdir()
        for path, node in self.nodes.items():  # a folder comes before what is in it
            copy = f"{root}{path}"
            if node.kind == "folder":
                os.mkdir(copy)
            elif node.kind == "link":
                os.symlink(self._link_target(path, node), copy)
            elif path in self.filled:
                shutil.copyfile(self.files.copy_of(path), copy)
                os.chmod(copy, 0o755 if node.executable else 0o644)
        for number, path in enumerate(self.placeholders):
            with open(f"{root}{path}", "wb") as file:
                file.truncate(self.nodes[path].size)
            os.chmod(
                file.name, (0o755 if self.nodes[path].executable else 0o644) if readable else 0
            )
            os.link(file.name, placeholders / str(number))
        for path, node in self.nodes.items():
            times = (0, node.mtime_ns or os.lstat(f"{root}{path}").st_mtime_ns)
            os.utime(f"{root}{path}", ns=times, follow_symlinks=False)

    def _link_target(self, path: str, node: Node) -> str:
        # An absolute link would let an attempt write in the user's own folders.
        if not node.target.startswith("/") or node.target.startswith("/dev/"):
            return node.target
        return "../" * (path.count("/") - 1) + node.target.lstrip("/")


class WorkingCopy:
    def __init__(
        self,
        files: UserFiles,
        folders: Iterable[str],
        wanted: Iterable[str],
        put_off: Collection[str],
    ) -> None:
        """`wanted` files are copied whatever the budget, and those `put_off` once touched."""
        self._files = files
        self._first: list[Access] = [("list", folder) for folder in folders]
        self._first += [("read", path) for path in wanted]
        self._put_off = put_off
        self._nodes: dict[str, Node] = {}
        self._listed: set[str] = set()
        self._filled: set[str] = set()
        self._bytes = 0
        self._widenings = 0
        self._layout: Layout | None = None
        self._growing = threading.RLock()

    def layout(self) -> Layout:
        with self._growing:
            return self._layout or self._grow(self._first)

    def whole(self) -> Layout:
        """Return as much as may be copied, for a shell, which cannot be repeated."""
        with self._growing:
            self._widenings = max(self._widenings, 2)
            return self._grow(self._first)

    def widen(self, touched: Iterable[Access]) -> None:
        with self._growing:
            if lacking := [access for access in touched if self.layout().lacks(*access)]:
                self._widenings += 1
                self._grow(lacking)

    def _grow(self, needed: Iterable[Access]) -> Layout:
        nearby: list[str] = []
        for kind, path in needed:
            for each in self._paths_meant(kind, path):
                steps, end = self._files.route(each)
                self._add(steps)
                if end and self._kind(end) == "file" and kind != "stat":
                    self._fill(end, needed=True)
                if end and kind == "list":
                    self._list(end, needed=True)
                # What lies beside a path that was touched is likely to be touched next.
                nearby += [
                    x if self._kind(x) == "folder" else os.path.dirname(x) for x in steps[-1:]
                ]
        self._spread(nearby, 4**self._widenings)
        self._layout = Layout(
            self._files, dict(self._nodes), frozenset(self._listed), frozenset(self._filled)
        )
        return self._layout

    def _paths_meant(self, kind: str, path: str) -> list[str]:
        if kind != "module":
            return [path]
        return [f"{os.path.dirname(path)}/{name}" for name in self._files.modules_named(path)]

    def _spread(self, folders: Iterable[str], scale: int) -> None:
        """Take in what is under these folders, the shallowest first, until the budget is spent."""
        most_entries = min(len(self._nodes) + FIRST_ENTRIES * scale, MAX_ENTRIES)
        most_bytes = min(self._bytes + FIRST_BYTES * scale, MAX_BYTES // 2)
        pending, seen = deque(folders), set()
        while pending:
            folder = pending.popleft()
            fits = len(self._nodes) + len(self._files.names(folder)) <= most_entries
            if folder in seen or not (fits or folder in self._listed):
                continue
            seen.add(folder)
            for path in self._list(folder):
                node = self._nodes[path]
                if node.kind == "folder" and path not in self._put_off:
                    pending.append(path)
                elif node.kind == "file" and path not in self._put_off:
                    is_small = (
                        node.size <= _ALWAYS_COPIED_BYTES and len(self._filled) < most_entries
                    )
                    if is_small or self._bytes + node.size <= most_bytes:
                        self._fill(path)

    def _list(self, folder: str, *, needed: bool = False) -> list[str]:
        """Add a folder's entries and what its links lead to, and return them all."""
        names = self._files.names(folder) if self._kind(folder) == "folder" else []
        if needed and len(self._nodes) + len(names) > MAX_ENTRIES:
            raise UnavailableError(
                f"it lists {folder}, which is too large to copy; give it under `mounts`"
            )
        found = []
        for path in (os.path.join(folder, name) for name in names):
            if node := self._files.node(path):
                steps, end = self._files.route(path) if node.kind == "link" else ([path], path)
                self._add(steps)
                found += [end] if end and end != "/" else []
        self._listed.add(folder)
        return found

    def _fill(self, path: str, *, needed: bool = False) -> None:
        size = self._nodes[path].size
        if path in self._filled:
            return
        if needed and self._bytes + size > MAX_BYTES:
            raise UnavailableError(
                f"it reads {path} ({format_size(size)}), and an attempt's copy of its files may "
                f"take {format_size(MAX_BYTES)}; give the data under `mounts`"
            )
        self._files.copy_of(path)
        self._filled.add(path)
        self._bytes += size

    def _add(self, steps: Iterable[str]) -> None:
        for step in steps:
            if node := self._files.node(step):
                self._nodes.setdefault(step, node)

    def _kind(self, path: str) -> str:
        return self._nodes[path].kind if path in self._nodes else "folder"
