"""Find the files that a program read and that its repro does not name, for an export to hold."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from repromatrix.inputs.program_files import ProgramFiles
from repromatrix.inputs.snapshot import Inputs
from repromatrix.resolve.git_versions import GIT

# Further up, the folders' names would tell too much of the user's machine.
_MOST_FOLDERS_UP = 2


@dataclass(frozen=True)
class FilesRead:
    top: Path
    """The working folder, or the nearest one above it that holds all of `names`."""
    work: Path
    """The working folder, from `top`."""
    names: list[str]
    left_out: dict[str, str]
    """The reason, by path from the working folder."""


def find_files_read(dependencies: Sequence[str], files: ProgramFiles, inputs: Inputs) -> FilesRead:
    cwd = Path(files.cwd)
    furthest = [cwd, *cwd.parents][: _MOST_FOLDERS_UP + 1][-1]
    parts = {"work": inputs.work, "repro": inputs.script, "source": inputs.source}
    held = {
        Path(folder, name)
        for key, folder in files.folders.items()
        if (part := parts[key] or inputs.work)
        for name in part.files
    }
    used: dict[Path, set[str]] = defaultdict(set)
    for kind, _, name in (each.partition(" ") for each in dependencies):
        if kind in ("read", "link", "stat", "list"):
            used[Path(os.path.normpath(files.path_of(name)))].add(kind)
    paths, left_out = [], {}
    for path, kinds in sorted(used.items()):
        node = files.files.node(str(path))
        if not node or node.kind == "folder" or path in held or not path.exists():
            continue
        if not kinds & {"read", "link"}:
            # The entries of a listed folder may be any of the user's, and so go unnamed.
            if (
                "stat" in kinds
                and GIT not in path.parts
                and "list" not in used.get(path.parent, ())
            ):
                left_out[os.path.relpath(path, cwd)] = "the program only looked for it"
            continue
        if GIT in path.parts:
            left_out[GIT] = "it is the repository's history"
        elif path.is_relative_to(furthest) and not _lies_apart(path, files):
            paths.append(path)
        else:
            left_out[os.path.relpath(path, cwd)] = "it lies too far from the program"
    top = Path(os.path.commonpath([cwd, *(path.parent for path in paths)]))
    return FilesRead(top, cwd.relative_to(top), [str(x.relative_to(top)) for x in paths], left_out)


def _lies_apart(path: Path, files: ProgramFiles) -> bool:
    """Tell whether a path is in a script's or a checkout's folder, which an export moves."""
    others = (folder for folder in files.folders.values() if folder != files.cwd)
    return not path.is_relative_to(files.cwd) and any(map(path.is_relative_to, others))
