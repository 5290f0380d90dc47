"""Where a job's program, working folder and checkout are."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from repromatrix.inputs import selection
from repromatrix.inputs.user_files import UserFiles
from repromatrix.study.job import Overlay
from repromatrix.study.model import Repro

SOURCE = "source"


@dataclass(frozen=True)
class ProgramFiles:
    folders: Mapping[str, str]
    """Real paths by the names that logs and stored reads use: `work`, `repro` and `source`."""
    cwd: str
    script: str | None
    files: UserFiles
    wanted: tuple[str, ...]
    """The script, the edited files, and what the repro names under `files`."""
    mounted: frozenset[str]
    """The user's paths that the repro mounts."""

    def name_of(self, path: str) -> str:
        """Spell a path from the nearest of the folders, so that it holds if they are moved."""
        inside = [(name, x) for name, x in self.folders.items() if f"{path}/".startswith(f"{x}/")]
        if not inside:
            name, folder = next(iter(self.folders.items()))
            return f"{name}/{os.path.relpath(path, folder)}"
        name, folder = max(inside, key=lambda each: len(each[1]))
        return name + path[len(folder) :]

    def path_of(self, name: str) -> str:
        first, slash, rest = name.partition("/")
        return self.folders.get(first, "") + slash + rest


def find_program_files(
    repro: Repro, source: Path | None, overlay: Overlay | None, files: UserFiles
) -> ProgramFiles:
    typed, cwd = repro.script, repro.working_folder
    folders = {"work" if repro.project or not typed else "repro": str(cwd)}
    # Python imports from beside the file that a link leads to.
    if typed and not (home := typed.resolve().parent).is_relative_to(cwd):
        folders = {"work": str(cwd), "repro": str(home)}
    if source:
        folders[SOURCE] = os.path.realpath(source)
    for folder in folders.values():
        files.reveal(folder)
    wanted = [str(cwd / name) for name in selection.matching(cwd, repro.spec.files)]
    script = str(typed.parent.resolve() / typed.name) if typed else None
    if script:
        files.reveal(os.path.dirname(script))
        wanted.insert(0, script)
    if overlay:
        edits = overlay.by_real_path(cwd)
        files = files.edited(edits)
        wanted += edits
    mounted = frozenset(str(mount.host) for mount in repro.mounts)
    return ProgramFiles(folders, str(cwd), script, files, tuple(wanted), mounted)
