"""Choose the files that `port` may edit."""

import os
from pathlib import Path, PurePosixPath

from repromatrix.search.revive.evidence import RepositoryEvidence

_CODE = (".py", ".ipynb")
_COPIES = {"site-packages", "dist-packages", ".ipynb_checkpoints", ".eggs"}


def users_code(evidence: RepositoryEvidence) -> dict[str, bytes]:
    """Return each script and notebook of the user's, by its name from the working folder."""
    found = {}
    for name in evidence.files:
        path = evidence.root / name
        # Of a larger repository, only what the program imports is its business.
        is_wanted = (
            path.is_relative_to(evidence.folder) or PurePosixPath(name) in evidence.imports.files
        )
        if is_wanted and name.endswith(_CODE) and is_own(path, evidence.root):
            found[os.path.relpath(path, evidence.folder)] = path.read_bytes()
    return found


def is_own(path: Path, root: Path) -> bool:
    """A link's file is edited under its own name, and a submodule is another repository."""
    inside = path.relative_to(root)
    if path.resolve() != root.resolve() / inside or _COPIES.intersection(inside.parts):
        return False
    is_in_submodule = any((root / x / ".git").exists() for x in inside.parents[:-1])
    return path.is_file() and os.access(path, os.R_OK) and not is_in_submodule
