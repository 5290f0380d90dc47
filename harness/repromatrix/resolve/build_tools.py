"""Lock the tools that build a source archive or a project, without running any of its code."""

import ast
import configparser
import json
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from packaging.requirements import InvalidRequirement
from packaging.version import Version

from repromatrix.digest import digest
from repromatrix.errors import InstallError, UnavailableError
from repromatrix.resolve.environment import exact_version, name_of, parse
from repromatrix.resolve.lock import PROJECT, Dates, LockRequest, only_binary, undated_pins
from repromatrix.resolve.sources import Sources
from repromatrix.system.documents import load_toml
from repromatrix.system.textfile import write_atomically

_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_DEFAULT_TOOLS = ["setuptools>=40.8.0"]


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
        files = {x: (project / x).read_bytes() for x in _FILES if (project / x).is_file()}
        wanted[PROJECT] = declared_tools(files)
    locked = {name: _resolve(tools, request, dates, sources) for name, tools in wanted.items()}
    return {name: versions for name, versions in locked.items() if versions}


def declared_tools(files: Mapping[str, bytes]) -> list[str]:
    """Return the requirements of a build that its files state. A broken file states none."""
    readers: tuple[Callable[[str], list[str]], ...] = (_in_pyproject, _in_setup_cfg, _in_setup_py)
    tools = []
    for name, read in zip(_FILES, readers, strict=True):
        with suppress(ValueError, TypeError, SyntaxError, configparser.Error, InvalidRequirement):
            listed = read(files.get(name, b"").decode("utf-8-sig", "replace"))
            tools += [text for text in listed if not parse(text).url]
    return tools


def _in_pyproject(text: str) -> list[str]:
    return list(load_toml(text).get("build-system", {}).get("requires", _DEFAULT_TOOLS))


def _in_setup_cfg(text: str) -> list[str]:
    config = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=["#"])
    config.read_string(text)
    return list(filter(None, config.get("options", "setup_requires", fallback="").splitlines()))


def _in_setup_py(text: str) -> list[str]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.keyword) and node.arg == "setup_requires":
            value = ast.literal_eval(node.value)
            return [value] if isinstance(value, str) else list(value)
    return []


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
            tools = declared_tools({x: read() for x, read in _members(archive) if x in _FILES})
        except (tarfile.TarError, zipfile.BadZipFile, EOFError):
            return []  # uv says what is wrong with it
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
