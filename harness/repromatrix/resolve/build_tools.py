"""Lock the tools that build a source archive or a project, without running any of its code."""

import tempfile
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from repromatrix.errors import InstallError, UnavailableError
from repromatrix.resolve import uv_output
from repromatrix.resolve.lock import PROJECT, Dates, LockRequest, only_binary, undated_pins
from repromatrix.resolve.project import ProjectFiles
from repromatrix.resolve.source_archives import read_source_archive
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.uv import Finished
from repromatrix.resolve.yanks import Yanks


@dataclass(frozen=True)
class BuildTools:
    versions: dict[str, dict[str, str]]
    """For each package that is built, the versions of its tools."""
    yanked: list[uv_output.Yanked]


def lock_build_tools(
    built: Mapping[str, str],
    project: Path | None,
    request: LockRequest,
    dates: Dates,
    sources: Sources,
) -> BuildTools:
    """Return the tools of each of these releases and the project, where they resolve."""
    archives = {name: read_source_archive(name, x, sources) for name, x in built.items()}
    wanted = {name: archive.build_tools for name, archive in archives.items() if archive}
    if project:
        wanted[PROJECT] = ProjectFiles.read(project).build_tools
    versions, yanked = {}, []
    for name, tools in wanted.items():
        if tools and (done := _resolve(tools, request, dates, sources)):
            entries = tomllib.loads(done.output).get("packages", [])
            if pins := {x["name"]: x["version"] for x in entries if _is_from_an_index(x)}:
                versions[name] = pins
            yanked += uv_output.yanked_in(done.trace)
    return BuildTools(versions, list(dict.fromkeys(yanked)))


def _is_from_an_index(entry: Mapping[str, object]) -> bool:
    return "wheels" in entry or "sdist" in entry


def _resolve(
    tools: list[str], request: LockRequest, dates: Dates, sources: Sources
) -> Finished | None:
    """Return None where they do not resolve: the build says why, or today's tools make it."""
    interpreter = sources.pythons.to_resolve_with(request.target.python)
    dates = undated_pins(dates, request.build_constraints)
    with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
        Path(folder, "tools.txt").write_text("\n".join(tools), "utf-8")
        Path(folder, "held.txt").write_text("\n".join(request.build_constraints), "utf-8")
        call = partial(
            sources.uv.trace,
            *("pip", "compile", "tools.txt", "--no-header", "--format=pylock.toml"),
            *(["--constraints=held.txt"] if request.build_constraints else []),
            f"--python={interpreter.path}",
            f"--python-version={interpreter.version}",
            f"--python-platform={request.target.platform}",
            *dates.uv_flags(),
            *only_binary(request.wheels_only),
            cwd=Path(folder),
        )
        try:
            done = Yanks(request, sources.index).compile(call, dates, Path(folder))
        except (InstallError, UnavailableError):
            return None
    return None if done.failure else done
