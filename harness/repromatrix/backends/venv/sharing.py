"""Share installed files and bytecode between environments by hard links, and notice any edit.

Each installed file gets one fixed modification time when its wheel is first unpacked. Any write,
through any link, changes that time.
"""

import base64
import csv
import hashlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from repromatrix.digest import digest

INSTALLED_AT = 1_000_000_000
_INVALID = ".invalid"


@dataclass(frozen=True)
class Inspection:
    listing: str
    """A digest of the names of all files."""
    edited: list[str]


def recorded_files(site: Path) -> Iterator[tuple[Path, list[list[str]]]]:
    """Yield each distribution's metadata folder, and the rows of its RECORD."""
    for record in site.glob("*.dist-info/RECORD"):
        with record.open(newline="", encoding="utf-8") as file:
            yield record.parent, [row for row in csv.reader(file) if row]


def stamp(site: Path) -> None:
    """Give new files the fixed time. Files stamped before are left, so that an edit still shows."""
    times = (INSTALLED_AT, INSTALLED_AT)
    hashes: dict[str, set[str]] = defaultdict(set)
    for metadata, rows in recorded_files(site):
        for name, recorded, *_ in rows:
            hashes[name].add(recorded)
        marker = metadata / "METADATA"
        if marker.stat().st_mtime != INSTALLED_AT:
            for path in (os.path.join(site, row[0]) for row in rows):
                if path != str(marker) and os.path.exists(path):
                    os.utime(path, times)
            os.utime(marker, times)
    for name in inspect(site).edited:
        file = site / name
        # Wheels can overlap, as on nvidia/__init__.py, so a stamped one may bring a fresh file.
        if file.lstat().st_nlink == 1 or _recorded_hash(file) in hashes[name]:
            os.utime(file, times, follow_symlinks=False)


def _recorded_hash(path: Path) -> str:
    with path.open("rb") as file:
        raw = hashlib.file_digest(file, "sha256").digest()
    return "sha256=" + base64.urlsafe_b64encode(raw).decode().rstrip("=")


def inspect(site: Path) -> Inspection:
    names, edited = [], []
    start = len(str(site)) + 1
    for entry in _files(str(site)):
        names.append(entry.path[start:])
        if entry.stat(follow_symlinks=False).st_mtime != INSTALLED_AT:
            edited.append(entry.path[start:])
    return Inspection(digest(sorted(names)), edited)


def owners(site: Path, files: list[str]) -> list[str]:
    """Return the distributions that installed these files."""
    wanted = set(files)
    return [
        metadata.name.partition("-")[0]
        for metadata, rows in recorded_files(site)
        if any(row[0] in wanted for row in rows)
    ]


def _files(folder: str) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield entry
            elif entry.name != "__pycache__":
                yield from _files(entry.path)


class SharedBytecode:
    """One environment's links into a pool of bytecode, which are named by their source's hash.

    Compiling jax, numpy and scipy anew is half of a short first run. Python checks a .pyc against
    its source's size and time, and stamping gives equal sources equal times. It does not check the
    body of a .pyc, so those are stamped too.
    """

    def __init__(self, pool: Path, site: Path, python: str) -> None:
        self._pool = str(pool / python)
        tag = "cpython-" + "".join(python.split(".")[:2])
        self._names: dict[str, str] = {}
        """The name in the pool, by the path at which Python looks."""
        self._sources: dict[str, str] = {}
        self._taken: dict[str, int] = {}
        """The inode at each path that was stamped when the attempt began."""
        for _, rows in recorded_files(site):
            for path, source_hash, *_ in rows:
                if path.endswith(".py") and source_hash and not path.startswith(".."):
                    folder, _, name = f"{site}/{path}".rpartition("/")
                    compiled = f"{folder}/__pycache__/{name[:-3]}.{tag}.pyc"
                    self._names[compiled] = source_hash.replace("/", "_")
                    self._sources[compiled] = path
        os.makedirs(self._pool, exist_ok=True)

    def take(self) -> None:
        """Link in what the pool has, and drop whatever is not stamped."""
        pooled = set(os.listdir(self._pool))
        for compiled, name in self._names.items():
            with suppress(OSError):
                if name in pooled and not os.path.exists(compiled):
                    os.makedirs(os.path.dirname(compiled), exist_ok=True)
                    os.link(f"{self._pool}/{name}", compiled)
                status = os.stat(compiled)
                if status.st_mtime == INSTALLED_AT:
                    self._taken[compiled] = status.st_ino
                    continue
                os.unlink(compiled)
                if os.stat(f"{self._pool}/{name}").st_mtime != INSTALLED_AT:
                    os.unlink(f"{self._pool}/{name}")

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

    def is_intact(self) -> bool:
        """Tell whether no .pyc was written in place, which alone would reach other environments."""
        for compiled, inode in self._taken.items():
            with suppress(OSError):
                status = os.stat(compiled)
                if status.st_ino == inode and status.st_mtime != INSTALLED_AT:
                    return False
        return True

    def give(self) -> None:
        """Add what the attempt compiled to the pool."""
        for compiled in self._names.keys() - self._taken.keys():
            with suppress(OSError):
                if os.stat(compiled).st_nlink == 1:
                    os.utime(compiled, (INSTALLED_AT, INSTALLED_AT))
                    os.link(compiled, f"{self._pool}/{self._names[compiled]}")
