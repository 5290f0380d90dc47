"""Run git."""

import os
import tempfile
from pathlib import Path

from repromatrix.errors import HostError
from repromatrix.system.process import Stop, run_program


def git_variables() -> dict[str, str]:
    """Return the variables for git, less those with which a git hook names its own repository."""
    local = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    variables = {name: value for name, value in os.environ.items() if name not in local}
    return variables | {"GIT_TERMINAL_PROMPT": "0"}


def run_git(
    folder: Path,
    *words: str,
    stop: Stop | None = None,
    text: str = "",
    index: Path | None = None,
    ok: tuple[int, ...] = (0,),
) -> str:
    """Give git `text` as its input, and return its output. `index` replaces the repository's."""
    env = git_variables() | {"GIT_OPTIONAL_LOCKS": "0"}  # or else `git status` writes the index
    if index:
        env["GIT_INDEX_FILE"] = str(index)
    with tempfile.TemporaryFile() as stdin:
        stdin.write(os.fsencode(text))
        stdin.seek(0)
        done = run_program(["git", *words], stop or Stop(), env, folder, stdin)
    if done.returncode not in ok:
        raise HostError(f"git says: {' '.join(done.stderr.split())}")
    return done.stdout


def query_git(folder: Path, *words: str, stop: Stop | None = None) -> str:
    """Return what git prints, or "" if it refuses, is not installed, or the folder is not there."""
    try:
        return run_git(folder, *words, stop=stop).rstrip("\n")
    except (HostError, FileNotFoundError, NotADirectoryError):
        return ""


def files_in_git(folder: Path, stop: Stop | None = None) -> list[str]:
    """List what git tracks or does not ignore under a folder, or nothing outside a repository."""
    words = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    # In a submodule that was never fetched, git lists the empty folder itself.
    return sorted(set(query_git(folder, *words, stop=stop).split("\0")) - {"", "./"})
