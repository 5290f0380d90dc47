"""Run git."""

import os
import tempfile
from pathlib import Path

from repromatrix.errors import HostError
from repromatrix.system.process import Stop, git_variables, run_program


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
