"""Write in a reports folder, replacing and removing only the files that we wrote there."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote

from repromatrix.digest import digest as digest_of
from repromatrix.digest import file_hash
from repromatrix.errors import InputError
from repromatrix.report.document import load_run
from repromatrix.report_files import (
    BUILD_FILE,
    FOLDERS,
    LISTING,
    REVIVED_LOCK,
    ReportFile,
    is_report_name,
)
from repromatrix.results import Run
from repromatrix.secrets.door import hide
from repromatrix.store.migrations.reports import ours_among
from repromatrix.system.folders import hold
from repromatrix.system.textfile import write_atomically

_HEADER = "# repromatrix wrote these files, and replaces them while their digests match.\n"
_SEAL = "# `repromatrix revive` wrote this, and replaces it until you edit it ({}).\n"


class ReportFolder:
    """A folder whose list holds a digest of each file that we wrote. Names are relative to it.

    A file is listed before it is written, so a killed run leaves none that the next would refuse.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._listing = path / LISTING
        self._digests: dict[str, list[str]] = defaultdict(list)
        self._written: set[str] = set()
        self._is_open = False
        if os.path.lexists(self._listing) and not self._read_listing():
            raise _refusal(self._listing)
        self._adopted = self._recognise_unlisted()
        """The digest of each file that is ours, and that came without its line in the list."""

    def check(self, names: Iterable[str]) -> None:
        """Refuse if writing any of these files would replace something that is not ours."""
        for name in names:
            for parent in (self.path / each for each in Path(name).parents[:-1]):
                if os.path.lexists(parent) and not parent.is_dir():
                    raise _refusal(parent)
            if os.path.lexists(self.path / name) and not self.owns(name):
                raise _refusal(self.path / name)

    def check_build_folder(self, name: str) -> None:
        """Refuse if a Dockerfile, or any file that may come with one, could not be written here."""
        inside = (each.removeprefix(f"{name}/") for each in self.files_under(name))
        self.check(f"{name}/{x}" for x in ("Dockerfile", *filter(BUILD_FILE.fullmatch, inside)))

    def owns(self, name: str) -> bool:
        if self._is_listed(name):
            return True
        self._read_listing()  # another run may be writing here too
        path = self.path / name
        if self._is_listed(name) or self._adopted.get(name) == _digest(path):
            return True
        # These vouch for themselves, since git may have brought another's after ours was listed.
        return bool(_results_in(path)) if name == ReportFile.RESULTS else _is_sealed_lock(path)

    def write(self, name: str, content: str | bytes, mode: int | None = None) -> Path:
        data = hide(content).encode(errors="replace") if isinstance(content, str) else content
        with self._changing():
            self.check([name])
            digest = hashlib.sha256(data).hexdigest()
            self._add(name, digest)
            if _digest(self.path / name) != digest:
                write_atomically(self.path / name, data)
            if mode is not None:
                (self.path / name).chmod(mode)
        return self.path / name

    def link(self, name: str, target: str) -> None:
        with self._changing():
            self.check([name])
            self._add(name, _link_digest(target))
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).unlink(missing_ok=True)
            (self.path / name).symlink_to(target)

    def remove(self, names: Iterable[str]) -> None:
        """Remove those of these files that are ours, and the folders that this leaves empty."""
        for name in [each for each in names if os.path.lexists(self.path / each)]:
            with self._changing(), suppress(FileNotFoundError):
                if self.owns(name):
                    (self.path / name).unlink()
                    with suppress(OSError):
                        for parent in Path(name).parents[:-1]:
                            (self.path / parent).rmdir()

    def files_under(self, name: str) -> Iterator[str]:
        for parent, folders, files in os.walk(self.path / name):
            links = [each for each in folders if os.path.islink(os.path.join(parent, each))]
            yield from (str(Path(parent, x).relative_to(self.path)) for x in (*files, *links))

    def tidy(self) -> None:
        """Drop from the list the files that are gone, and the earlier digests of those written."""
        if not self._is_open:
            return
        with hold(self._listing):
            self._read_listing()
            lines = [
                _line(name, digest)
                for name, digests in sorted(self._digests.items())
                if os.path.lexists(self.path / name)
                for digest in (digests[-1:] if name in self._written else dict.fromkeys(digests))
            ]
            # In place, since the lock is on this very file.
            with self._listing.open("r+") as file:
                file.write(_HEADER + "".join(lines))
                file.truncate()

    def _recognise_unlisted(self) -> dict[str, str]:
        names = [path.name for path in self.path.glob("*") if is_report_name(path.name)]
        names += [name for folder in FOLDERS for name in self.files_under(folder)]
        # Results that the list does not know mean that a whole report came without one.
        is_listed = self._is_listed(ReportFile.RESULTS)
        run = None if is_listed else _results_in(self.path / ReportFile.RESULTS)
        unlisted = [name for name in names if run or name not in self._digests]
        ours = ours_among(self.path, unlisted, run)
        return {name: _digest(self.path / name) for name in ours}

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Keep out other threads and processes, and start the list before the first change."""
        with hold(self._listing):
            if not self._is_open:
                if not self._listing.stat().st_size:
                    self._listing.write_text(_HEADER)
                for name, digest in self._adopted.items():
                    self._add(name, digest)
                self._is_open = True
            yield

    def _add(self, name: str, digest: str) -> None:
        with self._listing.open("a") as file:
            file.write(_line(name, digest))
        self._digests[name].append(digest)
        self._written.add(name)

    def _read_listing(self) -> bool:
        """Read the list, and tell whether the file is one."""
        if self._listing.is_symlink() or not self._listing.is_file():
            return False
        text = self._listing.read_text(errors="replace")
        digests = defaultdict(list)
        for digest, name in re.findall(r"(?m)^([0-9a-f]{64})  (\S+)$", text):
            digests[unquote(name, errors="surrogateescape")].append(digest)
        self._digests = digests
        return not text or text.startswith(_HEADER)

    def _is_listed(self, name: str) -> bool:
        return name in self._digests and _digest(self.path / name) in self._digests[name]


def _results_in(path: Path) -> Run | None:
    try:
        return load_run(path) if path.is_file() and not path.is_symlink() else None
    except InputError:
        return None


def check_results_file(path: Path) -> None:
    """Refuse to write results over anything but other results."""
    if os.path.lexists(path) and not _results_in(path):
        raise _refusal(path)


def sealed(text: str) -> str:
    """Mark a file that is meant to be committed, so that any clone can tell if it was edited."""
    return _SEAL.format(digest_of(text.encode(errors="surrogateescape").hex())[:8]) + text


def is_sealed(content: bytes) -> bool:
    text = content.decode(errors="surrogateescape")
    return text == sealed(text.partition("\n")[2])


def _is_sealed_lock(path: Path) -> bool:
    is_lock = REVIVED_LOCK.fullmatch(path.name) and path.is_file() and not path.is_symlink()
    return bool(is_lock) and is_sealed(path.read_bytes().partition(b"\n")[2])


def _refusal(path: Path) -> InputError:
    return InputError(
        f"{path}: would be replaced, but repromatrix did not write it, or it was changed since. "
        "Move it away, or name another place with --out."
    )


def _line(name: str, digest: str) -> str:
    return f"{digest}  {quote(name, errors='surrogateescape')}\n"


def _digest(path: Path) -> str:
    if path.is_symlink():
        return _link_digest(os.readlink(path))
    return file_hash(path) if path.is_file() else ""


def _link_digest(target: str) -> str:
    return hashlib.sha256(b"link to " + os.fsencode(target)).hexdigest()
