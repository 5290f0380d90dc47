"""Lend the host's git to a container, since few images have one and not all can install it."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

_LAUNCHER = """\
#!/bin/sh
export GIT_EXEC_PATH="${0%/*}"
exec "$0.files/loader" --library-path "$0.files" "$0.files/git" "$@"
"""


def lend_git(folder: Path) -> None:
    """Put in a folder a `git` that runs in any image, with the host's own libraries."""
    if not (files := _files_of_git()) or (folder / "git").exists():
        return
    (folder / "git.files").mkdir(parents=True)
    for name, path in files.items():
        shutil.copy(path, folder / "git.files" / name)
    (folder / "git").write_text(_LAUNCHER)
    (folder / "git").chmod(0o755)


@cache
def _files_of_git() -> dict[str, str]:
    """Return git, its libraries and their loader, or nothing where it is not a Linux program."""
    git = shutil.which("git")
    if not (git and shutil.which("ldd")):
        return {}
    listing = subprocess.run(["ldd", git], capture_output=True, text=True).stdout
    found = re.findall(r"^\s*(?:([^/\s]+) => |/\S+ => )?(/.+) \(0x", listing, re.MULTILINE)
    files = {name or "loader": path for name, path in found}
    return files | {"git": git} if "loader" in files else {}
