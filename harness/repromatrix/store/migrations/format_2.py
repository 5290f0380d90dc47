"""Check the dependencies on the host's files that an audit hook recorded in stores of format 2.

They describe what that release wrote, and must never change.
"""

import os
from pathlib import Path

from repromatrix.digest import digest
from repromatrix.inputs.selection import tree_listing

KINDS = ("host-read", "host-stat", "host-list", "host-module", "host-tree")


def state(kind: str, path: str) -> str:
    if kind == "host-tree":
        return digest(tree_listing(Path(path)))
    if kind == "host-module":
        return " ".join(f"*{x}" for x in ("", ".py", ".pyc") if os.path.exists(path + x))
    if not os.path.exists(path):
        return "absent"
    status = os.stat(path)
    if os.path.isdir(path):
        return f"folder {status.st_mtime_ns}" if kind == "host-list" else "folder"
    return f"file {status.st_size} {status.st_mtime_ns}"
