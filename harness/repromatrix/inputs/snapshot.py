"""Whole copies of a project, a commit or the files that a script names, to build or to export."""

import hashlib
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from repromatrix.digest import digest
from repromatrix.errors import InputError
from repromatrix.inputs import selection
from repromatrix.inputs.checkouts import Checkout
from repromatrix.inputs.git import Git
from repromatrix.quantities import format_size
from repromatrix.resolve.git_versions import GIT, supply_version, version_key
from repromatrix.study.job import Job
from repromatrix.study.model import Repro

MAX_BYTES = 1 << 30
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
    """The files that a repro names. An export holds these, and format 1 keyed attempts by them."""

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
        self._warn = warn
        self._absent: set[str] = set()
        self._scratch = scratch
        self._git = git
        self._checkouts = checkouts
        self._skip = skip
        self._taken: dict[object, Snapshot] = {}
        self._taking = threading.Lock()

    def inputs(self, job: Job, source: Snapshot | None = None) -> Inputs:
        """Return a job's files. `source` stands in for its repro's checkout."""
        checkout = self.checkout_of(job.repro)
        if source is None and checkout and checkout.commit:
            source = self.of_commit(checkout.folder, checkout.commit)
        elif source is None and checkout:
            source = self.of_folder(checkout.folder)
        program = job.program()
        return self.of_repro(job.repro, (*program.args, *program.variables.values()), source)

    def checkout_of(self, repro: Repro) -> Checkout | None:
        return self._checkouts.get(repro.spec.source or "")

    def project(self, repro: Repro) -> Snapshot | None:
        """Return the package that is installed with a repro, if there is one."""
        work = self._working_folder(repro) if repro.installs_project else None
        if work is None:
            return None
        with self._taking:
            if (key := ("package", work.path)) not in self._taken:
                checkout, snapshot = (repro.project or repro.folder).resolve(), work
                skip = self._skipping(mount.host for mount in repro.mounts)
                if generated := selection.generated_in_packages(checkout, work.files, skip):
                    snapshot = self._copy_and_warn(checkout, [*work.files, *generated])
                supply_version(checkout, snapshot.path)
                if history := version_key(checkout):
                    snapshot = Snapshot(snapshot.path, snapshot.files | {GIT: history})
                self._taken[key] = snapshot
            return self._taken[key]

    def project_to_lock(self, repro: Repro) -> Snapshot | None:
        """Return that package, if its dependencies are installed with it."""
        return self.project(repro) if repro.spec.install == "all" else None

    def of_repro(self, repro: Repro, words: tuple[str, ...], source: Snapshot | None) -> Inputs:
        """Return a repro's files, with those beside a lone script that `words` name."""
        spec, script, work = repro.spec, repro.script, self._working_folder(repro)
        if script is None:
            return Inputs(work=work, source=source)
        if (
            repro.project
            and work
            and (inside := os.path.relpath(script, repro.project)) in work.files
        ):
            return Inputs(None, inside, work, source)
        folder = script.parent.resolve()
        skip = self._skipping(mount.host for mount in repro.mounts)
        beside = self._take(
            (script, words, spec.files),
            folder,
            lambda: [
                *selection.script_and_its_files(folder / script.name, words, skip),
                *selection.matching(folder, () if work else spec.files),
            ],
        )
        return Inputs(beside, script.name, work, source)

    def list_folder(self, folder: Path) -> list[str]:
        """List the files that a snapshot of this folder would have, without copying them."""
        return selection.whole_folder(folder, self._git, self._skip)

    def _skipping(self, paths: Iterable[Path]) -> selection.Skip:
        return selection.Skip(self._skip.own, self._skip.paths | set(paths))

    def _working_folder(self, repro: Repro) -> Snapshot | None:
        if not (repro.project or repro.spec.command):
            return None
        mounted = frozenset(mount.host for mount in repro.mounts)
        return self.of_folder(repro.project or repro.folder, repro.spec.files, mounted)

    def of_folder(
        self, folder: Path, also: tuple[str, ...] = (), mounted: frozenset[Path] = frozenset()
    ) -> Snapshot:
        folder = folder.resolve()
        return self._take(
            (folder, also, mounted),
            folder,
            lambda: [
                *selection.whole_folder(folder, self._git, self._skipping(mounted)),
                *selection.matching(folder, also),
            ],
        )

    def of_files(self, folder: Path, names: list[str]) -> Snapshot:
        return self._take((folder, *names), folder, lambda: names)

    def of_commit(self, repository: Path, sha: str) -> Snapshot:
        if taken := self._taken.get((repository, sha)):
            return taken
        folder = Path(tempfile.mkdtemp(dir=self._scratch)) / "commit"
        for name in sorted(set(self._git.export(repository, sha, folder)) - self._absent):
            self._absent.add(name)
            self._warn(f"the clone lacks the content of {name}, so attempts go without it")
        paths = (x for x in folder.rglob("*") if x.is_file() or (x.is_symlink() and x.is_dir()))
        names = [str(path.relative_to(folder)) for path in paths]
        return self._take((repository, sha), folder, lambda: names)

    def _take(self, key: object, folder: Path, names: Callable[[], list[str]]) -> Snapshot:
        with self._taking:
            if key not in self._taken:
                # `files` may name some above the folder, which only an attempt's copy can hold.
                wanted = sorted({name for name in names() if ".." not in name.split("/")})
                # Cells whose arguments differ mostly name the same files, and then share a copy.
                if (same := (folder, tuple(wanted))) not in self._taken:
                    self._taken[same] = self._copy_and_warn(folder, wanted)
                self._taken[key] = self._taken[same]
            return self._taken[key]

    def _copy_and_warn(self, folder: Path, names: list[str]) -> Snapshot:
        copy = Path(tempfile.mkdtemp(dir=self._scratch))
        copy.chmod(0o755)
        snapshot = _copy(folder, names, copy)
        for name in (name for name in names if name not in snapshot.files):
            self._warn(f"{name} links out of {folder}; a copy of that folder goes without it")
        return snapshot


def _copy(folder: Path, names: list[str], copy: Path) -> Snapshot:
    sizes = {name: (folder / name).stat().st_size for name in names}
    if sum(sizes.values()) > MAX_BYTES:
        total, largest = format_size(sum(sizes.values())), max(sizes, key=sizes.__getitem__)
        raise InputError(
            f"{folder}: the repro's files take {total}, and this needs a copy. "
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
    return Snapshot(copy, files)
