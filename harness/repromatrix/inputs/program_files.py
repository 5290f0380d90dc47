"""Where a job's program, working folder and checkout are."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from repromatrix.inputs import selection
from repromatrix.inputs.snapshot import Snapshot, Snapshots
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
    commit: Snapshot | None
    """The checkout, where it is a commit and not a folder."""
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


class WorkingCopies:
    """Finds the files of each repro and checkout once, so that all its jobs get the same."""

    def __init__(self, scratch: Path, snapshots: Snapshots, own: selection.Own) -> None:
        self._snapshots = snapshots
        self._files = UserFiles(
            scratch,
            partial(selection.is_hidden, own=own),
            partial(selection.holds_only_ours, own=own),
        )
        self._made: dict[object, ProgramFiles] = {}
        self._making = threading.Lock()

    def of_repro(
        self, repro: Repro, commit: Snapshot | None = None, overlay: Overlay | None = None
    ) -> ProgramFiles:
        """Return a repro's files. `commit` stands in for its checkout."""
        checkout = self._snapshots.checkout_of(repro)
        commit = commit or self._snapshots.commit_of(repro)
        source = commit.path if commit else checkout.folder if checkout else None
        with self._making:
            if (key := (repro.name, source, overlay or None)) not in self._made:
                files = self._make(repro, source, commit)
                if overlay:
                    edits = overlay.by_real_path(repro.working_folder)
                    wanted = (*files.wanted, *edits)
                    files = replace(files, files=files.files.edited(edits), wanted=wanted)
                self._made[key] = files
            return self._made[key]

    def _make(self, repro: Repro, source: Path | None, commit: Snapshot | None) -> ProgramFiles:
        typed, cwd = repro.script, repro.working_folder
        folders = {"work" if repro.project or not typed else "repro": str(cwd)}
        # Python imports from beside the file that a link leads to.
        if typed and not (home := typed.resolve().parent).is_relative_to(cwd):
            folders = {"work": str(cwd), "repro": str(home)}
        if source:
            folders[SOURCE] = os.path.realpath(source)
        script = str(typed.parent.resolve() / typed.name) if typed else None
        for folder in (*folders.values(), *([os.path.dirname(script)] if script else [])):
            self._files.reveal(folder)
        wanted = [str(cwd / name) for name in selection.matching(cwd, repro.spec.files)]
        mounted = frozenset(str(mount.host) for mount in repro.mounts)
        wanted = [script, *wanted] if script else wanted
        return ProgramFiles(folders, str(cwd), script, commit, self._files, tuple(wanted), mounted)
