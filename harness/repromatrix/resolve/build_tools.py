"""Lock the tools that build a source archive or a project, without running any of its code."""

import json
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from packaging.version import Version

from repromatrix.digest import digest
from repromatrix.errors import InstallError, UnavailableError
from repromatrix.resolve.environment import exact_version, name_of
from repromatrix.resolve.lock import PROJECT, Dates, LockRequest, only_binary, undated_pins
from repromatrix.resolve.project import PACKAGING_FILES, ProjectFiles
from repromatrix.resolve.sources import Sources
from repromatrix.system.textfile import write_atomically


def lock_build_tools(
    built: Mapping[str, str],
    project: Path | None,
    request: LockRequest,
    dates: Dates,
    sources: Sources,
) -> dict[str, dict[str, str]]:
    """Return the tools' versions for each of these releases and the project, where they resolve."""
    wanted = {name: _of_release(name, version, sources) for name, version in built.items()}
    if project:
        wanted[PROJECT] = ProjectFiles.read(project).build_tools
    locked = {name: _resolve(tools, request, dates, sources) for name, tools in wanted.items()}
    return {name: versions for name, versions in locked.items() if versions}


def _of_release(name: str, version: str, sources: Sources) -> list[str]:
    """Read a release's source archive, once for this host."""
    settings = sources.settings
    kept = settings.cache / "index" / f"{digest(settings.index, name, version)}.tools"
    with suppress(OSError, ValueError):
        return list(json.loads(kept.read_bytes()))
    with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
        archive = Path(folder, "archive")
        if not sources.index.download_source(name, Version(version), archive):
            return []
        try:
            files = {x: read() for x, read in _members(archive) if x in PACKAGING_FILES}
        except (tarfile.TarError, zipfile.BadZipFile, EOFError):
            return []  # uv says what is wrong with it
    tools = ProjectFiles(files).build_tools
    write_atomically(kept, json.dumps(tools))
    return tools


def _members(archive: Path) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Yield each file's path within the archive's one folder, with the means to read it."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as packed:
            yield from ((x.partition("/")[2], partial(packed.read, x)) for x in packed.namelist())
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile() and (file := tar.extractfile(member)):
                yield member.name.partition("/")[2], file.read


def _resolve(
    tools: list[str], request: LockRequest, dates: Dates, sources: Sources
) -> dict[str, str]:
    if not tools:
        return {}
    interpreter = sources.pythons.find(request.target.python)
    with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
        Path(folder, "tools.txt").write_text("\n".join(tools), "utf-8")
        Path(folder, "held.txt").write_text("\n".join(request.build_constraints), "utf-8")
        try:
            pins = sources.uv.run(
                *("pip", "compile", "tools.txt", "--no-header", "--no-annotate"),
                *(["--constraints=held.txt"] if request.build_constraints else []),
                f"--python={interpreter.path if interpreter else sys.executable}",
                f"--python-version={interpreter.version if interpreter else request.target.python}",
                f"--python-platform={request.target.platform}",
                *undated_pins(dates, request.build_constraints).uv_flags(),
                *only_binary(request.wheels_only),
                cwd=Path(folder),
            )
        except (InstallError, UnavailableError):
            return {}  # the build says why, or today's tools make it
    return {name_of(x): str(exact_version(x)) for x in pins.splitlines() if exact_version(x)}
