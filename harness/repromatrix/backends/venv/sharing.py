"""Share installed files and bytecode between environments by hard links, and notice any edit.

Each installed file gets one fixed modification time when its wheel is first unpacked. Any write,
through any link, changes that time.
"""

import base64
import csv
import hashlib
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from repromatrix.digest import digest

INSTALLED_AT = 1_000_000_000
_INVALID = ".invalid"


@dataclass(frozen=True)
class Inspection:
    listing: str
    """A digest of the names of all files."""
    edited: list[str]
    bytecode: dict[str, os.stat_result]
    """The files in `__pycache__` folders, which are neither listed nor held to be edited."""
    own_size: int
    """The bytes of the files that no other environment has."""


def _recorded_files(metadata: Path) -> list[list[str]]:
    """Return the rows of a distribution's RECORD."""
    with (metadata / "RECORD").open(newline="", encoding="utf-8") as file:
        return [row for row in csv.reader(file) if row]


def _distributions(site: Path) -> list[Path]:
    return [record.parent for record in site.glob("*.dist-info/RECORD")]


def stamp(site: Path) -> Inspection:
    """Give new files the fixed time. Files stamped before are left, so that an edit still shows."""
    times = (INSTALLED_AT, INSTALLED_AT)
    for metadata in _distributions(site):
        marker = metadata / "METADATA"
        if marker.stat().st_mtime != INSTALLED_AT:
            for path in (os.path.join(site, row[0]) for row in _recorded_files(metadata)):
                if path != str(marker) and os.path.exists(path):
                    os.utime(path, times)
            os.utime(marker, times)
    found = inspect(site)
    edited = [name for name in found.edited if (site / name).lstat().st_nlink > 1]
    if edited:
        # Wheels can overlap, as on nvidia/__init__.py, so a stamped one may bring a fresh file.
        recorded = {tuple(row[:2]) for x in _distributions(site) for row in _recorded_files(x)}
        edited = [name for name in edited if (name, _recorded_hash(site / name)) not in recorded]
    for name in set(found.edited).difference(edited):
        os.utime(site / name, times, follow_symlinks=False)
    return replace(found, edited=edited)


def _recorded_hash(path: Path) -> str:
    with path.open("rb") as file:
        raw = hashlib.file_digest(file, "sha256").digest()
    return "sha256=" + base64.urlsafe_b64encode(raw).decode().rstrip("=")


def inspect(site: Path) -> Inspection:
    names, edited, bytecode, own_size = [], [], {}, 0
    start = len(str(site)) + 1
    for entry in _files(str(site)):
        if entry.is_dir(follow_symlinks=False):
            with suppress(OSError), os.scandir(entry) as files:  # an attempt may be writing there
                for file in files:
                    with suppress(OSError):
                        bytecode[file.path[start:]] = file.stat(follow_symlinks=False)
            continue
        names.append(entry.path[start:])
        status = entry.stat(follow_symlinks=False)
        if status.st_mtime != INSTALLED_AT:
            edited.append(names[-1])
        if status.st_nlink <= 2:  # the other link is uv's
            own_size += status.st_blocks * 512
    return Inspection(digest(sorted(names)), edited, bytecode, own_size)


def owners(site: Path, files: list[str]) -> list[str]:
    """Return the distributions that installed these files."""
    wanted = set(files)
    return [
        metadata.name.partition("-")[0]
        for metadata in _distributions(site)
        if any(row[0] in wanted for row in _recorded_files(metadata))
    ]


def _files(folder: str) -> Iterator[os.DirEntry[str]]:
    """Yield every file, but in place of a `__pycache__` folder's, the folder itself."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and entry.name != "__pycache__":
                yield from _files(entry.path)
            else:
                yield entry


class SharedBytecode:
    """One environment's links into a pool of bytecode, which are named by their source's hash.

    Compiling jax, numpy and scipy anew is half of a short first run. Python checks a .pyc against
    its source's size and time, and stamping gives equal sources equal times. It does not check the
    body of a .pyc, so those are stamped too.
    """

    def __init__(self, pool: Path, site: Path, python: str) -> None:
        self._pool, self._site = str(pool / python), str(site)
        tag = "cpython-" + "".join(python.split(".")[:2])
        self._names: dict[str, str] = {}
        """The name in the pool, by the path from `site` at which Python looks."""
        self._sources: dict[str, str] = {}
        self._taken: dict[str, int] = {}
        """The inode at each path that was stamped when the attempt began."""
        for metadata in _distributions(site):
            for path, source_hash, *_ in _recorded_files(metadata):
                if path.endswith(".py") and source_hash and not path.startswith(".."):
                    folder, slash, name = path.rpartition("/")
                    compiled = f"{folder}{slash}__pycache__/{name[:-3]}.{tag}.pyc"
                    self._names[compiled] = source_hash.replace("/", "_")
                    self._sources[compiled] = path
        os.makedirs(self._pool, exist_ok=True)

    def take(self, found: Inspection) -> None:
        """Link in what the pool has, and drop whatever is not stamped."""
        pooled = set(os.listdir(self._pool))
        for compiled, name in self._names.items():
            if name not in pooled and compiled not in found.bytecode:
                continue
            path, in_pool = f"{self._site}/{compiled}", f"{self._pool}/{name}"
            with suppress(OSError):
                status = found.bytecode.get(compiled) or _link(in_pool, path)
                if status.st_mtime == INSTALLED_AT:
                    self._taken[compiled] = status.st_ino
                    continue
                os.unlink(path)
                if os.stat(in_pool).st_mtime != INSTALLED_AT:
                    os.unlink(in_pool)

    def uncompiled(self) -> list[str]:
        """Return the sources for which `take` found no bytecode, less those that never compile."""
        pooled = set(os.listdir(self._pool))
        return [
            self._sources[compiled]
            for compiled, name in self._names.items()
            if compiled not in self._taken and name + _INVALID not in pooled
        ]

    def note_invalid(self, sources: Collection[str]) -> None:
        """Remember the sources that do not compile, as Python 2's do not."""
        for compiled, source in self._sources.items():
            if source in sources:
                Path(self._pool, self._names[compiled] + _INVALID).touch()

    def is_intact(self, now: Inspection) -> bool:
        """Tell whether no .pyc was written in place, which alone would reach other environments."""
        return not any(
            status.st_ino == self._taken.get(compiled) and status.st_mtime != INSTALLED_AT
            for compiled, status in now.bytecode.items()
        )

    def give(self, now: Inspection) -> None:
        """Add what the attempt compiled to the pool."""
        for compiled in (now.bytecode.keys() & self._names.keys()) - self._taken.keys():
            path = f"{self._site}/{compiled}"
            with suppress(OSError):
                if os.stat(path).st_nlink == 1:
                    os.utime(path, (INSTALLED_AT, INSTALLED_AT))
                    os.link(path, f"{self._pool}/{self._names[compiled]}")


def _link(source: str, path: str) -> os.stat_result:
    with suppress(FileExistsError):
        try:
            os.link(source, path)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.link(source, path)
    return os.stat(path)
