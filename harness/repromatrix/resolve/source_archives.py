"""Read what a release's source archive needs in order to build, without running any of its code."""

import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from packaging.version import Version

from repromatrix.digest import digest
from repromatrix.resolve.project import PACKAGING_FILES, ProjectFiles
from repromatrix.resolve.sources import Sources
from repromatrix.results import Record
from repromatrix.system.textfile import write_atomically

_NATIVE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90", ".go")


class SourceArchive(Record):
    build_tools: list[str]
    has_native_code: bool


def read_source_archive(name: str, version: str, sources: Sources) -> SourceArchive | None:
    """Read a release's archive on the main index, once for this host. None: there is none."""
    settings = sources.settings
    kept = settings.cache / "index" / f"{digest(settings.index, name, version)}.archive"
    with suppress(OSError, ValueError):
        return SourceArchive.model_validate_json(kept.read_bytes())
    with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
        archive = Path(folder, "archive")
        if not sources.index.download_source(name, Version(version), archive):
            return None
        try:
            files = {x: read() if x in PACKAGING_FILES else b"" for x, read in members(archive)}
        except (tarfile.TarError, zipfile.BadZipFile, EOFError):
            return None  # uv says what is wrong with it
    found = SourceArchive(
        build_tools=ProjectFiles({x: files[x] for x in PACKAGING_FILES if x in files}).build_tools,
        has_native_code=any(path.lower().endswith(_NATIVE_SUFFIXES) for path in files),
    )
    write_atomically(kept, found.model_dump_json())
    return found


def members(archive: Path, *, has_root: bool = True) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Yield each file's path, within the archive's one folder if it has one, and its reader."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as packed:
            for path in packed.namelist():
                yield path.partition("/")[2] if has_root else path, partial(packed.read, path)
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile() and (file := tar.extractfile(member)):
                yield member.name.partition("/")[2], file.read
