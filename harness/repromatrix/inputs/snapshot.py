"""Take the user's files once in a run, so that all its jobs, builds and exports get the same."""

import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

from repromatrix.digest import digest, file_hash
from repromatrix.errors import InputError
from repromatrix.inputs import selection
from repromatrix.inputs.checkouts import Checkout
from repromatrix.inputs.git import Git
from repromatrix.inputs.program_files import ProgramFiles, find_program_files
from repromatrix.inputs.user_files import UserFiles
from repromatrix.quantities import format_size
from repromatrix.resolve.git_versions import GIT, supply_version, version_key
from repromatrix.study.job import Job, Overlay
from repromatrix.study.model import Repro
from repromatrix.system.textfile import write_atomically

MAX_BYTES = 1 << 30
_Taken = TypeVar("_Taken")
_PACKAGING = re.compile(r"pyproject\.toml|setup\.(py|cfg)|.*requirements.*\.(txt|in)")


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
        """A digest of the files that say what a package depends on."""
        return digest({name: x for name, x in self.files.items() if _PACKAGING.fullmatch(name)})


@dataclass(frozen=True)
class Inputs:
    """The files that a repro names. An export holds these."""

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
        self,
        scratch: Path,
        git: Git,
        checkouts: Mapping[str, Checkout | None],
        skip: selection.Skip,
        warn: Callable[[str], None],
    ) -> None:
        self._warn = cache(warn)  # each warning once
        self._scratch = scratch
        self._git = git
        self._checkouts = checkouts
        self._skip = skip
        self._user_files = UserFiles(scratch, skip)
        self._taken: dict[object, object] = {}
        self._taking = threading.RLock()

    def program_files(
        self, repro: Repro, commit: Snapshot | None = None, overlay: Overlay | None = None
    ) -> ProgramFiles:
        """Return what a repro's attempts may read. `commit` stands in for its checkout."""
        checkout, commit = self.checkout_of(repro), commit or self.commit_of(repro)
        source = commit.path if commit else checkout.folder if checkout else None
        return self._once(
            (repro.name, repro.script, source, overlay or None),
            lambda: find_program_files(repro, source, overlay, self._user_files),
        )

    def inputs(self, job: Job, source: Snapshot | None = None) -> Inputs:
        """Return a job's files. `source` stands in for its repro's checkout."""
        checkout, source = self.checkout_of(job.repro), source or self.commit_of(job.repro)
        if source is None and checkout:
            source = self._of_folder(checkout.folder, (), self._skip)
        program = job.program()
        return self.of_repro(job.repro, (*program.args, *program.variables.values()), source)

    def checkout_of(self, repro: Repro) -> Checkout | None:
        return self._checkouts.get(repro.spec.source or "")

    def commit_of(self, repro: Repro) -> Snapshot | None:
        """Return a repro's checkout, if that is a commit and not a folder."""
        found = self.checkout_of(repro)
        return self.of_commit(found.folder, found.commit) if found and found.commit else None

    def project(self, repro: Repro, overlay: Overlay | None = None) -> Snapshot | None:
        """Return the package that is installed with a repro, if there is one."""
        work = self._working_folder(repro) if repro.installs_project else None
        if work is None:
            return None
        checkout = (repro.project or repro.folder).resolve()

        def package() -> Snapshot:
            snapshot, skip = work, self._skipping(repro)
            if generated := selection.generated_in_packages(checkout, work.files, skip):
                snapshot = self._copy(checkout, [*work.files, *generated])
            supply_version(checkout, snapshot.path)
            history = version_key(checkout)
            return Snapshot(snapshot.path, snapshot.files | ({GIT: history} if history else {}))

        plain = self._once(("package", work.path), package)
        if not overlay:
            return plain
        edits = overlay.by_real_path(repro.working_folder)
        return self._once((work.path, overlay), lambda: self._edited(plain, checkout, edits))

    def of_repro(self, repro: Repro, words: tuple[str, ...], source: Snapshot | None) -> Inputs:
        """Return a repro's files, with those beside a lone script that `words` name."""
        spec, script, work = repro.spec, repro.script, self._working_folder(repro)
        if script is None:
            return Inputs(work=work, source=source)
        inside = os.path.relpath(script, repro.project or repro.folder)
        if repro.project and work and inside in work.files:
            return Inputs(None, inside, work, source)
        folder = script.parent.resolve()
        names = selection.script_and_its_files(folder / script.name, words, self._skipping(repro))
        names += selection.matching(folder, () if work else spec.files)
        return Inputs(self.of_files(folder, names), script.name, work, source)

    def list_folder(self, folder: Path) -> list[str]:
        """List the files that a snapshot of this folder would have, without copying them."""
        return selection.whole_folder(folder, self._git, self._skip)

    def _skipping(self, repro: Repro) -> selection.Skip:
        return replace(self._skip, paths=self._skip.paths | {x.host for x in repro.mounts})

    def _working_folder(self, repro: Repro) -> Snapshot | None:
        if not (repro.project or repro.spec.command):
            return None
        folder = repro.project or repro.folder
        return self._of_folder(folder, repro.spec.files, self._skipping(repro))

    def _of_folder(self, folder: Path, also: tuple[str, ...], skip: selection.Skip) -> Snapshot:
        folder = folder.resolve()

        def take() -> Snapshot:
            names = selection.whole_folder(folder, self._git, skip)
            return self.of_files(folder, names + selection.matching(folder, also))

        return self._once((folder, also, skip), take)

    def of_files(self, folder: Path, names: list[str]) -> Snapshot:
        # `files` may name some above the folder, which only an attempt's copy can hold.
        wanted = sorted({name for name in names if ".." not in name.split("/")})
        return self._once((folder, tuple(wanted)), lambda: self._copy(folder, wanted))

    def of_commit(self, repository: Path, sha: str) -> Snapshot:
        def take() -> Snapshot:
            folder = Path(tempfile.mkdtemp(dir=self._scratch)) / "commit"
            for name in sorted(self._git.export(repository, sha, folder)):
                self._warn(f"the clone lacks the content of {name}, so attempts go without it")
            paths = (x for x in folder.rglob("*") if x.is_file() or (x.is_symlink() and x.is_dir()))
            return self.of_files(folder, [str(path.relative_to(folder)) for path in paths])

        return self._once((repository, sha), take)

    def _once(self, key: object, make: Callable[[], _Taken]) -> _Taken:
        with self._taking:
            if key not in self._taken:
                self._taken[key] = make()
            return cast(_Taken, self._taken[key])

    def _copy(self, folder: Path, names: list[str]) -> Snapshot:
        sizes = {name: (folder / name).stat().st_size for name in names}
        if sum(sizes.values()) > MAX_BYTES:
            total, largest = format_size(sum(sizes.values())), max(sizes, key=sizes.__getitem__)
            raise InputError(
                f"{folder}: the repro's files take {total}, and this needs a copy. "
                f"Have git ignore data such as {largest}, and list it under `mounts`."
            )
        copy, files = Path(tempfile.mkdtemp(dir=self._scratch)), {}
        copy.chmod(0o755)
        for name in names:
            original, duplicate = folder / name, copy / name
            duplicate.parent.mkdir(parents=True, exist_ok=True)
            if not original.is_dir():
                shutil.copyfile(original, duplicate)
                files[name] = _finish(duplicate, original)
            elif original.resolve().is_relative_to(folder):
                files[name] = os.path.relpath(original.resolve(), original.parent)
                duplicate.symlink_to(files[name])
            else:  # a link out of the copy would let a build write in the user's folders
                self._warn(f"{name} links out of {folder}; a copy of that folder goes without it")
        return Snapshot(copy, files)

    def _edited(self, plain: Snapshot, folder: Path, edits: Mapping[str, bytes]) -> Snapshot:
        """Return a folder's snapshot with edits, which are given by their real paths."""
        inside = (os.path.relpath(x, folder) for x in edits if Path(x).is_relative_to(folder))
        copy, files = Path(tempfile.mkdtemp(dir=self._scratch)), dict(plain.files)
        shutil.copytree(plain.path, copy, symlinks=True, copy_function=os.link, dirs_exist_ok=True)
        # A snapshot holds a link to a file as a second copy, which must change too.
        for name in {*inside, *plain.files}:
            if (real := os.path.realpath(folder / name)) in edits:
                write_atomically(copy / name, edits[real])
                files[name] = _finish(copy / name, folder / name)
        return Snapshot(copy, files)


def _finish(duplicate: Path, original: Path) -> str:
    """Give a copied file the plain form of its original's mode, and return its digest."""
    is_executable = original.exists() and original.stat().st_mode & 0o100
    duplicate.chmod(0o755 if is_executable else 0o644)
    return file_hash(duplicate) + ("x" if is_executable else "")
