"""Copy a repro's files once a run, so that what is keyed is what runs, even if they are edited."""

import hashlib
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from repromatrix.digest import digest
from repromatrix.errors import InputError
from repromatrix.inputs import selection as own_files
from repromatrix.inputs.git import Git
from repromatrix.quantities import format_size
from repromatrix.study.model import Repro

MAX_BYTES = 1 << 30
_PACKAGING = re.compile(r"pyproject\.toml|setup\.(py|cfg)|.*requirements.*\.(txt|in)")
_VERSION_FROM_GIT = re.compile(rb"setuptools[_-]scm|use_scm_version|hatch-vcs")


@dataclass(frozen=True)
class Snapshot:
    path: Path
    files: dict[str, str]
    """A digest by relative path."""

    @property
    def key(self) -> str:
        return digest(self.files)

    @property
    def packaging_key(self) -> str:
        """Of the files that say what a package depends on."""
        return digest({name: x for name, x in self.files.items() if _PACKAGING.fullmatch(name)})


@dataclass(frozen=True)
class Inputs:
    script: Snapshot | None = None
    """The script's folder, unless the script is in `work`."""
    script_name: str | None = None
    work: Snapshot | None = None
    source: Snapshot | None = None

    @property
    def key(self) -> str:
        parts = (self.script, self.work, self.source)
        return digest(self.script_name, [part and part.key for part in parts])


class Snapshots:
    def __init__(
        self, scratch: Path, git: Git, skip: Iterable[Path], warn: Callable[[str], None]
    ) -> None:
        self._warn = warn
        self._absent: set[str] = set()
        self._scratch = scratch
        self._git = git
        self._skip = frozenset(path.resolve() for path in skip)
        self._taken: dict[object, Snapshot] = {}
        self._taking = threading.Lock()

    def of_repro(self, repro: Repro, source: Snapshot | None) -> Inputs:
        spec, script = repro.spec, repro.script
        work = None
        mounted = frozenset(mount.host for mount in repro.mounts)
        if repro.project or spec.command:
            work = self.of_folder(repro.project or repro.folder, spec.files, mounted)
        if script is None:
            return Inputs(work=work, source=source)
        if (
            repro.project
            and work
            and (inside := os.path.relpath(script, repro.project)) in work.files
        ):
            return Inputs(None, inside, work, source)
        folder = script.parent.resolve()
        words = (*spec.args, *spec.env.values())
        skip = self._skip | mounted
        beside = self._take(
            (script, words, spec.files),
            folder,
            lambda: [
                *own_files.script_and_its_files(folder / script.name, words, skip),
                *own_files.matching(folder, () if work else spec.files),
            ],
        )
        return Inputs(beside, script.name, work, source)

    def of_folder(
        self, folder: Path, also: tuple[str, ...] = (), mounted: frozenset[Path] = frozenset()
    ) -> Snapshot:
        folder = folder.resolve()
        return self._take(
            (folder, also, mounted),
            folder,
            lambda: [
                *own_files.whole_folder(folder, self._git, self._skip | mounted),
                *own_files.matching(folder, also),
            ],
        )

    def of_commit(self, repository: Path, sha: str) -> Snapshot:
        if taken := self._taken.get((repository, sha)):
            return taken
        folder = Path(tempfile.mkdtemp(dir=self._scratch)) / "commit"
        for name in sorted(set(self._git.export(repository, sha, folder)) - self._absent):
            self._absent.add(name)
            self._warn(f"the clone lacks the content of {name}, so attempts go without it")
        names = [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]
        return self._take((repository, sha), folder, lambda: names)

    def _take(self, key: object, folder: Path, names: Callable[[], list[str]]) -> Snapshot:
        with self._taking:
            if key not in self._taken:
                copy = Path(tempfile.mkdtemp(dir=self._scratch))
                copy.chmod(0o755)
                wanted = sorted(set(names()))
                self._taken[key] = _copy(folder, wanted, copy)
                for name in (name for name in wanted if name not in self._taken[key].files):
                    self._warn(f"{name} links out of {folder}; attempts get it only under `mounts`")
            return self._taken[key]


def _copy(folder: Path, names: list[str], copy: Path) -> Snapshot:
    sizes = {name: (folder / name).stat().st_size for name in names}
    if sum(sizes.values()) > MAX_BYTES:
        total, largest = format_size(sum(sizes.values())), max(sizes, key=sizes.__getitem__)
        raise InputError(
            f"{folder}: the repro's files take {total}, and each attempt gets a copy. "
            f"Have git ignore data such as {largest}, and list it under `mounts`."
        )
    files = {}
    for name in names:
        original, duplicate = folder / name, copy / name
        duplicate.parent.mkdir(parents=True, exist_ok=True)
        if original.is_dir():
            # A link out of the copy would let an attempt write in the user's folders.
            if original.resolve().is_relative_to(folder):
                files[name] = os.path.relpath(original.resolve(), original.parent)
                duplicate.symlink_to(files[name])
            continue
        shutil.copyfile(original, duplicate)
        executable = original.stat().st_mode & 0o100
        duplicate.chmod(0o755 if executable else 0o644)
        with duplicate.open("rb") as file:
            files[name] = hashlib.file_digest(file, "sha256").hexdigest() + "x" * bool(executable)
    _stand_in_for_git(copy, files)
    return Snapshot(copy, files)


def _stand_in_for_git(copy: Path, files: dict[str, str]) -> None:
    """The copy has no history; tools that read a version from it fall back on PKG-INFO."""
    packaging = (copy / name for name in ("pyproject.toml", "setup.py") if name in files)
    if "PKG-INFO" not in files and any(_VERSION_FROM_GIT.search(p.read_bytes()) for p in packaging):
        (copy / "PKG-INFO").write_text("Metadata-Version: 1.0\nName: project\nVersion: 0.0.0\n")
