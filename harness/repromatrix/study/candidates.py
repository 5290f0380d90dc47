"""A candidate is a folder, a wheel or a git URL that stands on a package's axis.

A cell holds only its label, which is fit to publish. The repro holds its real address.
"""

import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from packaging.utils import canonicalize_name

from repromatrix.errors import InputError
from repromatrix.resolve.addresses import Address, local_path, read_address, shown, why_no_package
from repromatrix.resolve.direct import given_name
from repromatrix.resolve.project import ProjectFiles
from repromatrix.study.model import Repro, UserText
from repromatrix.system.git import run_git


def with_candidate(repro: Repro, axis: str, typed: UserText, folder: Path) -> tuple[Repro, str]:
    """Return the repro that knows a candidate, and its label. Paths start from `folder`."""
    name, url = canonicalize_name(axis), url_of(typed, folder)
    path, is_git = local_path(url), url.startswith("git+")
    if why := why_no_package(url):
        raise InputError(f"{typed.where}: '{typed.text}' {why}. Paths start from {folder}.")
    if path and is_git:
        revision = _revision(url) or "HEAD"
        if not run_git(path, "rev-parse", "--verify", "--quiet", revision, ok=(0, 1, 128)):
            raise InputError(f"{typed.where}: {path} has no revision '{revision}'. Check it.")
    found = _name_in(path) if path and path.is_dir() and not is_git else given_name(url)
    if found and found != name:
        raise InputError(f"{typed.where}: '{shown(url)}' is the package {found}, and not {axis}.")
    if repro.project and repro.installs_project and _name_in(repro.project) == name:
        raise InputError(
            f"{typed.where}: {axis} is also the project, which would be installed over it. "
            "Make one of its users the project, or run it with no project."
        )
    if path and _is_imported_in_place(repro, path, name):
        raise InputError(
            f"{typed.where}: the program starts in the folder of {axis} itself, so every cell "
            "would import those files. Start it in another folder, or give it another project."
        )
    label = label_of(url, folder)
    if repro.candidates.get((name, label), url) != url:
        raise InputError(
            f"{typed.where}: two values of {axis} would be shown as {label}. Drop one."
        )
    return replace(repro, candidates={**repro.candidates, (name, label): url}), label


def url_of(typed: UserText, folder: Path) -> str:
    # A repository on this machine may be written as its label is: `git+../lib@main`.
    if near := re.fullmatch(r"git\+([.~/][^@#]*)(.*)", typed.text):
        return f"git+{Address(near[1]).starting_from(folder).location}{near[2]}"
    try:
        address = read_address(typed.text)
    except ValueError as error:
        raise InputError(f"{typed.where}: {error}.") from None
    if address is None or address.extras or address.marker:
        raise InputError(
            f"{typed.where}: give only a path or a URL. Extras go in a requirement, as in "
            "--with 'NAME[EXTRA]'."
        )
    location = address.location
    if re.match(r"(?:https?|ssh)://[^?#]*\.git/?(?:[@#]|$)", location):
        location = f"git+{location}"
    return Address(location).starting_from(folder).location


def label_of(url: str, folder: Path) -> str:
    """Return an address with no credentials, and with a path as it is seen from a folder."""
    path = local_path(url)
    if path is None:
        return shown(url)
    place = path_from(folder, path) or f".../{path.name}"
    if not url.startswith("git+"):
        return place
    parts = urlsplit(url)
    revision = _revision(url) and f"@{_revision(url)}"
    return f"git+{place}{revision}" + (f"#{parts.fragment}" if parts.fragment else "")


def _revision(url: str) -> str:
    _, at, revision = urlsplit(url).path.rpartition("@")
    return revision if at else ""


def path_from(folder: Path, path: Path) -> str | None:
    """Return a relative path, unless it would spell out an absolute one or the home folder."""
    shared, home = Path(os.path.commonpath([folder, path])), Path.home()
    if shared == shared.parent or (path.is_relative_to(home) and not shared.is_relative_to(home)):
        return None
    relative = os.path.relpath(path, folder)
    return relative if relative.partition("/")[0] in (".", "..") else f"./{relative}"


def _is_imported_in_place(repro: Repro, checkout: Path, name: str) -> bool:
    """Tell whether a checkout's own modules would come before any that are installed."""
    first_on_path = repro.script.parent.resolve() if repro.script else repro.working_folder
    if repro.spec.resolve_only or checkout.resolve() != first_on_path:
        return False
    module = checkout / name.replace("-", "_")
    return module.is_dir() or module.with_suffix(".py").exists() or not (checkout / "src").is_dir()


def _name_in(folder: Path) -> str:
    return canonicalize_name(ProjectFiles.read(folder).declared.name)
