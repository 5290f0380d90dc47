"""What a repro's project declares, and whether it is a package to install."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from repromatrix.errors import InputError, suggest
from repromatrix.package_lists import PackageList
from repromatrix.package_lists.repository import (
    GIVES_OPTIONAL,
    is_installable,
    read_packaging,
    read_repository,
)
from repromatrix.study.schema import ReproSpec
from repromatrix.system.documents import load_toml
from repromatrix.system.textfile import read_text


@dataclass(frozen=True)
class Project:
    is_installed: bool = False
    declared: tuple[str, ...] = ()
    """The dependencies that installing it brings."""
    requires_python: str | None = None
    listed: PackageList | None = None
    """What its files list apart from that, to be installed as the repro's own requirements."""
    notes: tuple[str, ...] = ()


def split_extras(typed: str | Path, folder: Path) -> tuple[str, list[str]]:
    """Split a project that is written as pip takes it, `.[test]`, into its path and its extras."""
    match = re.fullmatch(r"(.+)\[([^\[\]/]*)\]", str(typed))
    if not match or os.path.lexists(folder / typed):
        return str(typed), []
    return match[1], re.findall(r"[^\s,]+", match[2])


def read_project(
    folder: Path | None,
    spec: ReproSpec,
    where: Callable[..., str],
    *,
    script_has_dependencies: bool = False,
) -> Project:
    if folder is None or spec.install == "none":
        return Project()
    package = _package_table(folder)
    if package is None:
        if spec.extras:
            raise InputError(
                f"{where('extras')}: the project is not a package, so it has no extras."
            )
        if spec.install != "all" or spec.requires or spec.requirements or script_has_dependencies:
            return Project()
        return _from_its_lists(folder, spec)
    declared = _declared(package, spec.extras, where("project")) if spec.install == "all" else ()
    requires_python = package.get("requires-python")
    if package and not package.get("dynamic"):
        return Project(True, declared, requires_python)
    packaging = read_packaging(folder)
    # A bound that was guessed could mark a cell as unsupported that is not.
    if spec.install == "all" and packaging.is_certain:
        extras = (packaging.extras.get(canonicalize_name(extra), ()) for extra in spec.extras)
        found = () if package.get("dependencies") else packaging.dependencies.requirements
        dynamic = not package or "optional-dependencies" in package["dynamic"]
        declared = (*found, *declared, *(chain(*extras) if dynamic else ()))
    return Project(True, declared, requires_python or packaging.dependencies.requires_python)


def _from_its_lists(folder: Path, spec: ReproSpec) -> Project:
    """Return what a folder that is not a package lists in its requirements files and the like."""
    named = (folder / word for word in (*spec.command, spec.script or ""))
    near = [path for path in named if os.path.isfile(path)]
    repository = read_repository(folder, near)
    listed = repository.required
    # The optional lists are not installed, so a study has nothing to say of them.
    notes = tuple(sentence for sentence in repository.used if not sentence.endswith(GIVES_OPTIONAL))
    has_any = listed.requirements or listed.direct or listed.python
    return Project(listed=listed if has_any else None, notes=notes)


def _package_table(project: Path) -> dict[str, Any] | None:
    """Return pyproject.toml's `[project]`, or None for a folder that is not a package."""
    file = project / "pyproject.toml"
    try:
        tables = load_toml(read_text(file)) if file.is_file() else {}
    except ValueError as error:
        raise InputError(f"{file}: is not valid TOML ({error}). Mend it.") from None
    is_package = is_installable(tables) or (project / "setup.py").is_file()
    return dict(tables.get("project", {})) if is_package else None


def _declared(package: dict[str, Any], extras: tuple[str, ...], where: str) -> tuple[str, ...]:
    optional = package.get("optional-dependencies", {})
    offered = {canonicalize_name(name): listed for name, listed in optional.items()}
    declared = list(package.get("dependencies", []))
    is_static = package and "optional-dependencies" not in package.get("dynamic", [])
    for extra in map(canonicalize_name, extras):
        if is_static and extra not in offered:
            raise InputError(f"{where}: it has no extra '{extra}'. {suggest(extra, offered)}")
        declared += offered.get(extra, [])
    try:
        return tuple(str(Requirement(text)) for text in declared)
    except InvalidRequirement as error:
        problem = str(error).partition("\n")[0]
        raise InputError(f"{where}: mend the dependencies in pyproject.toml: {problem}.") from None
