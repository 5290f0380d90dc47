"""The attempt's end of the working copy, which grows as the program comes to its files.

The supervisor appends what it needs to `requests`, and repromatrix appends the entries to
`guest/answers`. Plain files reach into every container, and across a cluster's shared disk.
"""

from __future__ import annotations

import json
import os
import shutil
import time
from typing import Any

NAMED, MADE, ENTERED, WHOLE, TREE = range(5)
"""How much of a path the copy has.

Only its name is known; it exists, with its size; a folder's names are known; a file has its
content, or a folder its entries. `TREE` asks for a folder with all that lies below it.
"""


class Refused(Exception):
    """The copy cannot hold what the program needs. The message says what to do."""


def place(root: str, entry: dict[str, Any], levels: dict[str, int]) -> None:
    """Make an entry under `root`, unless the copy has it and the program may have changed it."""
    path, kind, level = root + entry["path"], entry["kind"], entry["level"]
    had = levels.get(path, NAMED)
    if had >= level:
        return
    levels[path] = level
    for name in entry.get("names", ()):
        levels.setdefault(f"{path}/{name}", NAMED)
    if had == NAMED and kind == "folder":
        os.makedirs(path, exist_ok=True)
    elif had == NAMED and kind == "link":
        os.symlink(entry["target"], path)
    elif kind == "file":
        # Never shorter than it should be, since another process may be looking at it.
        mode = 0o755 if entry["executable"] else 0o644
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, mode), "wb") as file:
            if "content" in entry:
                with open(entry["content"], "rb") as content:
                    shutil.copyfileobj(content, file)
            elif "bytes" in entry:
                file.write(bytes.fromhex(entry["bytes"]))
            file.truncate(None if level == WHOLE else entry["size"])
        os.utime(path, ns=(entry["mtime_ns"], entry["mtime_ns"]))


def next_line(path: str, offset: int) -> bytes:
    """Return the line at an offset, or nothing until it is whole."""
    # Opened anew each time, since NFS shows another machine's writes only then.
    with open(path, "rb") as file:
        file.seek(offset)
        line = file.readline()
    return line if line.endswith(b"\n") else b""


def pause_after(since: float) -> float:
    """Return how long to wait between looks: briefly at first, since requests come in bursts."""
    return min(0.0002 + (time.monotonic() - since) / 20, 0.5)


class LazyCopy:
    def __init__(self, attempt: str, folders: list[str], mount_points: list[str]) -> None:
        self.root = f"{attempt}/files"
        with open("levels.json") as file:
            levels = json.load(file)
        covered = tuple(f"{point}/" for point in mount_points)
        self.levels: dict[str, int] = {
            self.root + path: WHOLE if f"{self.root}{path}/".startswith(covered) else level
            for path, level in levels.items()
        }
        self.levels.update(dict.fromkeys(mount_points, WHOLE))
        self.complete = [
            path
            for path in (self.root + folder for folder in folders)
            if self.levels.get(path) == WHOLE and not f"{path}/".startswith(covered)
        ]
        """Those of the repro's folders in which every entry already exists."""
        self._offset = 0
        self._waited = 0.0
        self._asked_at: float | None = None

    def clock(self) -> float:
        """Return a time that stands still while the program waits for its files."""
        return (self._asked_at or time.monotonic()) - self._waited

    def need(self, path: str, level: int) -> None:
        if self.levels.get(path, TREE) < level and (level == TREE or self.levels[path] < WHOLE):
            self._asked_at = since = time.monotonic()
            try:
                for entry in self._request(path[len(self.root) :], level, since):
                    if self.root + entry["path"] in self.levels:  # else a mount covers it
                        place(self.root, entry, self.levels)
            finally:
                self._waited, self._asked_at = self._waited + time.monotonic() - since, None

    def discard(self, path: str) -> None:
        """Note that a file's content will never be needed, since the program replaces it."""
        if path in self.levels and not os.path.isdir(path):
            self.levels[path] = WHOLE

    def _request(self, path: str, level: int, since: float) -> Any:
        with open("requests", "a") as file:
            file.write(json.dumps([path, level]) + "\n")
        line = b""
        while not line:
            time.sleep(pause_after(since))
            line = next_line("guest/answers", self._offset)
        self._offset += len(line)
        answer = json.loads(line)
        if "refused" in answer:
            raise Refused(answer["refused"])
        return answer["entries"]
