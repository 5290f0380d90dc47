"""Read what a flag gives as an environment: a package list, or an environment that exists."""

import json
import os
import re
from dataclasses import replace
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.direct_url import DirectUrl, DirectUrlValidationError
from packaging.utils import canonicalize_name

from repromatrix.package_lists.formats import parse_package_list, read_package_list
from repromatrix.package_lists.installed import InstalledEnvironment, read_installed
from repromatrix.package_lists.model import Note, NoteKind, PackageList
from repromatrix.resolve.addresses import ARCHIVES, local_path

STANDARD_INPUT = "-"


def read_given(place: Path, flag: str, project: Path | None = None) -> PackageList:
    """Read a file, `-` for standard input, or an environment's folder or its `python`."""
    is_python = re.fullmatch(r"python[\d.]*", place.name) and os.access(place, os.X_OK)
    if str(place) != STANDARD_INPUT and (place.is_dir() or is_python):
        return _freeze(read_installed(str(place.absolute()), flag), str(place), project)
    return read_package_list(place)


def _freeze(installed: InstalledEnvironment, place: str, project: Path | None) -> PackageList:
    """List the packages so that they can be installed again, as `pip freeze` does."""
    found: dict[str, Distribution] = {}
    for folder in installed.code_folders:
        for each in distributions(path=[str(folder)]):
            found.setdefault(canonicalize_name(each.metadata["Name"] or ""), each)
    lines, notes = [], []
    for name, version in installed.packages.items():
        if name == "pip":
            continue
        if line := _requirement(name, version, found.get(name)):
            lines.append(line)
        elif not (project and _is_from(project, found[name])):
            sentence = (
                f"{place}: {name} is left out, since it is installed from a folder. "
                "If the program needs it, give that folder as --project."
            )
            notes.append(Note(sentence, NoteKind.LEFT_OUT))
    listed = parse_package_list("\n".join(lines), place) if lines else PackageList()
    return replace(
        listed,
        python=installed.minor,
        cuda=listed.cuda or installed.cuda,
        notes=(*notes, *listed.notes),
    )


def _is_from(project: Path, distribution: Distribution) -> bool:
    folder = local_path(installed_from(distribution) or "")
    return bool(folder and folder.resolve() == project.resolve())


def _requirement(name: str, version: str, distribution: Distribution | None) -> str | None:
    """Return a package's requirement, or None for one that was installed from a folder."""
    pin = f"{name}=={version}"
    # conda's packages record the folder of their build.
    if distribution is None or (distribution.read_text("INSTALLER") or "").strip() == "conda":
        return pin
    # `setup.py develop` leaves its metadata in the project itself.
    home = Path(str(distribution.locate_file("")))
    if not home.name.endswith(("-packages", ".egg")):
        return None
    address = installed_from(distribution)
    if address is None or (address.startswith("file:") and address.endswith(ARCHIVES)):
        return pin
    return None if address.startswith("file:") else f"{name} @ {address}"


def installed_from(distribution: Distribution) -> str | None:
    """Return the URL that a package was installed from, or None if it came from an index."""
    try:
        origin = DirectUrl.from_dict(json.loads(distribution.read_text("direct_url.json") or "{}"))
    except (ValueError, DirectUrlValidationError):
        return None
    if not (vcs := origin.vcs_info):
        return origin.url
    inside = f"#subdirectory={origin.subdirectory}" if origin.subdirectory else ""
    return f"{vcs.vcs}+{origin.url}@{vcs.commit_id}{inside}"
