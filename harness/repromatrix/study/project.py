"""What a repro's project declares, and whether it is a package to install."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from repromatrix.errors import InputError
from repromatrix.package_lists import PackageList
from repromatrix.package_lists.repository import read_declared, read_repository
from repromatrix.resolve.project import ProjectFiles
from repromatrix.study.schema import ReproSpec


@dataclass(frozen=True)
class ProjectNeeds:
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
) -> ProjectNeeds:
    if folder is None or spec.install == "none":
        return ProjectNeeds()
    if not ProjectFiles.read(folder).is_package:
        if spec.extras:
            raise InputError(
                f"{where('extras')}: the project is not a package, so it has no extras."
            )
        if spec.install != "all" or spec.requires or spec.requirements or script_has_dependencies:
            return ProjectNeeds()
        return _from_its_lists(folder, spec)
    declared = read_declared(folder)
    if spec.install != "all":
        return ProjectNeeds(True, (), declared.requires_python)
    extras = (declared.of_extra(extra, f"{where('extras')}: it") for extra in spec.extras)
    try:
        texts = tuple(str(Requirement(text)) for text in chain(declared.dependencies, *extras))
    except InvalidRequirement as error:
        problem = str(error).partition("\n")[0]
        raise InputError(
            f"{where('project')}: mend the dependencies in pyproject.toml: {problem}."
        ) from None
    return ProjectNeeds(True, texts, declared.requires_python)


def _from_its_lists(folder: Path, spec: ReproSpec) -> ProjectNeeds:
    """Return what a folder that is not a package lists in its requirements files and the like."""
    named = (folder / word for word in (*spec.command, spec.script or ""))
    near = [path for path in named if os.path.isfile(path)]
    repository = read_repository(folder, near)
    listed = repository.required
    has_any = listed.requirements or listed.direct or listed.python
    return ProjectNeeds(listed=listed if has_any else None, notes=repository.used_for_required)
