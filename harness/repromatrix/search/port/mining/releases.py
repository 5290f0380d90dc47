"""Get the Python source of each release of a package, or of the standard library."""

import io
import os
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from packaging.version import Version

from repromatrix.digest import digest
from repromatrix.errors import HostError
from repromatrix.resolve.environment import public_version
from repromatrix.resolve.index import Link
from repromatrix.resolve.source_archives import members
from repromatrix.resolve.sources import Sources
from repromatrix.search.names.source.library import Files
from repromatrix.store.gc import in_use, mined_folder
from repromatrix.study.axes import PYTHON
from repromatrix.system.textfile import write_atomically

_UNREAD_FOLDERS = {"tests", "test", "site-packages", "dist-packages", "__pycache__", "idlelib"}
_LARGEST_FILE = 2 << 20


class Releases:
    def __init__(self, package: str, sources: Sources) -> None:
        self._package = package
        self._sources = sources
        self._folder = (
            mined_folder(sources.settings.cache) / f"{package}-{digest(sources.settings.index)[:8]}"
        )

    def between(self, old: str, new: str) -> list[Version]:
        """Return the releases from `old` to `new`. An unlisted end stands for the one before."""
        ends = [public_version(each) for each in (old, new)]
        if self._package == PYTHON:
            ends = [Version(f"{each.major}.{each.minor}") for each in ends]
            listed = sorted({*self._sources.pythons.minors, *ends})
        else:
            releases = self._sources.index.releases(self._package)
            listed = [x for x, release in releases.items() if release.ordinary or x in ends]
        first = max((each for each in listed if each <= ends[0]), default=ends[0])
        return [each for each in listed if first <= each <= ends[1]]

    def kept(self, name: str) -> bytes | None:
        """Return a file of this package's part of the cache."""
        with in_use(self._folder.with_suffix(".use")), suppress(FileNotFoundError):
            return (self._folder / name).read_bytes()
        return None

    def keep(self, name: str, content: bytes) -> None:
        with in_use(self._folder.with_suffix(".use")):
            write_atomically(self._folder / name, content)

    def files(self, version: Version) -> Files:
        if self._package == PYTHON:
            return dict(self._standard_library(version))
        try:
            archive = zipfile.ZipFile(io.BytesIO(self.kept(f"{version}.zip") or b""))
        except zipfile.BadZipFile:
            self.keep(f"{version}.zip", packed := self._download(version))
            archive = zipfile.ZipFile(io.BytesIO(packed))
        return {path: partial(archive.read, path) for path in archive.namelist()}

    def _standard_library(self, version: Version) -> Iterator[tuple[str, Callable[[], bytes]]]:
        python = self._sources.pythons.get(str(version)).path.resolve()
        root = python.parent.parent / "lib" / f"python{version}"
        if not (root / "os.py").is_file():
            raise HostError(f"the standard library of {python} is not in {root}")
        for parent, folders, names in os.walk(root):
            folders[:] = [each for each in folders if each not in _UNREAD_FOLDERS]
            for file in (Path(parent, name) for name in names if name.endswith(".py")):
                yield str(file.relative_to(root)), file.read_bytes

    def _download(self, version: Version) -> bytes:
        """Return a zip file of just the release's source."""
        index = self._sources.index
        place = index.extra_index_of(self._package) or index.main_as_extra
        links = [x for x in index.links_at(place, self._package) if x.version == version]
        if not (link := min(links, key=_cost, default=None)):
            raise HostError(f"the index has no file of {self._package} {version}")
        buffer = io.BytesIO()
        with (
            tempfile.TemporaryDirectory(prefix="repromatrix-") as folder,
            zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed,
        ):
            index.download(link, archive := Path(folder, "archive"))
            try:
                for path, text in dict(_source_in(archive, link.file.is_wheel)).items():
                    packed.writestr(path, text)
            except (tarfile.TarError, zipfile.BadZipFile, EOFError):
                raise HostError(f"{link.file.name} is damaged") from None
        return buffer.getvalue()


def _cost(link: Link) -> tuple[bool, bool, float]:
    """Prefer the smallest wheel for Python 3. Those of all platforms have the same source."""
    name = link.file.name
    return not link.file.is_wheel, "-cp2" in name or "-py2-" in name, link.file.size or float("inf")


def _source_in(archive: Path, is_wheel: bool) -> Iterator[tuple[str, bytes]]:
    for path, read in members(archive, has_root=not is_wheel):
        if not is_wheel and path.startswith(("src/", "lib/", "Lib/")):
            path = path.partition("/")[2]
        *folders, name = path.split("/")
        if _UNREAD_FOLDERS.intersection(folders):
            continue
        if name.endswith(".py") and len(text := read()) <= _LARGEST_FILE:
            yield path, text
        elif name.endswith((".py", ".so", ".pyd", ".pyx")):
            yield "/".join([*folders, f"{name.partition('.')[0]}.so"]), b""
