"""Turn the ways of naming a package by address or path into URLs that an installer takes."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from packaging.utils import canonicalize_name

_VCS = re.compile(r"(?:git|hg|svn|bzr)(?:\+|://|@)", re.IGNORECASE)
_ARCHIVES = (".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2")
_WEB = ("http://", "https://")
_NAMED = re.compile(r"([\w.-]++)\s*+(?:\[([^\]]*+)\])?\s*+@\s*+(?![\w.-]++:(?!//)[\w.-]++/)(\S.*)")
_EXTRAS = re.compile(r"\[([\w, .-]*+)\]$")
_EGG = re.compile(r"egg=([\w.-]+?)(?:-\d[\w.]*+)?(?:\[([^\]]*+)\])?(?:[=<>~].*)?")
_SCP = re.compile(r"(?:git\+)?([\w.-]++@[\w.-]++):(.*)")
_PROJECT_ROOT = re.compile(r"^file:/*+(?:\$\{PROJECT_ROOT\}|\{root:uri\})/|^\{root:uri\}/")
# A requirements file would expand a variable, and so send its value to the address.
_UNSAFE = re.compile(r"[^!-~]|\$\{|\\")


@dataclass(frozen=True)
class ListedAddress:
    location: str
    name: str | None
    extras: tuple[str, ...]
    marker: str


def is_location(text: str) -> bool:
    """Tell whether a line of a requirements file begins with an address or a path."""
    first_word = re.split(r"[\s;\[]", text, maxsplit=1)[0].lower()
    if re.match(r"[\w.-]+@(?![\w.-]+:[\w.-]+/)", first_word) and not _VCS.match(first_word):
        return False
    return bool(
        re.match(r"[.~]{1,2}$|[a-z]:[\\/]|[\w+]+://|file:|git[@+]|[\w.~${}-]*[/\\]", first_word)
    ) or first_word.endswith(_ARCHIVES)


def parse(text: str) -> ListedAddress:
    """Split `name[extras] @ location ; marker`, or pip's older `location#egg=name[extras]`."""
    location, _, marker = text.partition(";")
    location, name, extras = location.strip().strip("\"'"), None, None
    if not _VCS.match(location) and (named := _NAMED.fullmatch(location)):
        name, extras, location = named.groups()
    location, _, fragment = location.partition("#")
    kept = []
    for part in filter(None, fragment.split("&")):
        if egg := _EGG.fullmatch(part[:300]):
            name, extras = name or egg[1], extras or egg[2]
        elif not part.startswith("egg"):
            kept.append(part)
    if trailing := _EXTRAS.search(location[-300:]):
        location, extras = location.removesuffix(trailing[0]), extras or trailing[1]
    return ListedAddress(
        f"{location}#{'&'.join(kept)}" if kept else location,
        canonicalize_name(name) if name else None,
        tuple((extras or "").replace(",", " ").split()),
        marker.strip(),
    )


def from_table(name: str, table: Mapping[str, object], marker: str = "") -> str | None:
    """Spell a source as pip would, from the keys that uv, Poetry, Pipenv, PDM and pixi share."""

    def first(*keys: str) -> str:
        return next((x for key in keys if isinstance(x := table.get(key), str) and x), "")

    if location := first("git"):
        location = location if location.startswith("git+") else f"git+{location}"
        if revision := first("revision", "rev", "ref", "tag", "branch"):
            location += f"@{revision}"
    elif not (location := first("url", "archive", "file", "path", "directory", "editable")):
        return None
    if inside := first("subdirectory"):
        location += f"#subdirectory={inside}"
    return f"{name}{extras_of(table)} @ {location}{' ; ' if marker else ''}{marker}"


def extras_of(table: Mapping[str, object]) -> str:
    extras = table.get("extras")
    return f"[{','.join(map(str, extras))}]" if extras and isinstance(extras, list) else ""


def origin(location: str) -> str:
    if _VCS.match(location):
        return "comes from version control"
    if location.lower().startswith(_WEB):
        return "comes from an address outside the index"
    return "is a path on the machine that made the list"


def package_url(location: str, bases: Sequence[Path]) -> str | None:
    """Return the URL of a git repository, an archive or another project's folder, or None."""
    if scp := _SCP.fullmatch(location):
        location = f"git+ssh://{scp[1]}/{scp[2]}"
    elif location.startswith("git://"):
        location = f"git+{location}"
    if re.match(r"git\+\w++://|https?://", location):
        return None if _UNSAFE.search(location) else location
    path = _existing(location, bases)
    if path is None or is_own_project(location, bases):
        return None
    is_archive = path.name.endswith(_ARCHIVES) and os.path.isfile(path)
    is_project = any(os.path.isfile(path / name) for name in ("pyproject.toml", "setup.py"))
    return path.as_uri() if is_archive or is_project else None


def source_url(location: str, bases: Sequence[Path]) -> str | None:
    """Return the URL of an index, or of a page or folder of wheels, or None."""
    location = location.strip().strip("\"'")
    if location.startswith(_WEB):
        return None if _UNSAFE.search(location) else location
    path = _existing(location, bases)
    return path.as_uri() if path else None


def is_own_project(location: str, bases: Sequence[Path]) -> bool:
    """Tell whether a path leads to a folder that holds the list."""
    path = _existing(location, bases)
    return bool(path and Path(os.path.abspath(bases[0])).is_relative_to(path))


def _existing(location: str, bases: Sequence[Path]) -> Path | None:
    location = _PROJECT_ROOT.sub("./", location)
    if location.startswith("file:"):
        location = unquote(location.partition("#")[0].removeprefix("file:").removeprefix("//"))
    if not location or not location.isprintable():
        return None
    paths = (os.path.abspath(base / location.replace("\\", "/")) for base in bases)
    return next((Path(path) for path in paths if os.path.exists(path)), None)
