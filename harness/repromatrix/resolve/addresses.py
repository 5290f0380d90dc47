"""Read a requirement that is given by its address: a git URL, an archive's URL or a path."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.markers import InvalidMarker, Marker

from repromatrix.secrets.addresses import without_credentials

ARCHIVES = (".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_NAMED = re.compile(r"(?!git@)(\w[\w.-]*) *(?:\[([\w., -]*)\])? *@ *(.+)")
_WITH_EXTRAS = re.compile(r"(.+?)\[([\w., -]*)\]")
_PLACE = re.compile(r"[.~/]|[\w+]+://|file:|(git\+)?git@|[\w.-]+/")
_SCP_STYLE = re.compile(r"^(?:git\+)?(git@[\w.-]+):")
_SCHEMES = ("http", "https", "file", "git+http", "git+https", "git+ssh", "git+file")


@dataclass(frozen=True)
class Address:
    location: str
    """A URL, or a path as it was typed."""
    name: str | None = None
    extras: str = ""
    marker: str = ""

    def __str__(self) -> str:
        extras = f"[{self.extras}]" * bool(self.extras)
        text = f"{self.name}{extras} @ {self.location}" if self.name else self.location + extras
        return text + f" ; {self.marker}" * bool(self.marker)

    @property
    def is_git(self) -> bool:
        return self.location.startswith("git+")

    def starting_from(self, folder: Path) -> "Address":
        """Return the address with a path turned into a file URL."""
        if re.match(r"[\w+]+://", self.location):
            return self
        path = folder / os.path.expanduser(self.location.removeprefix("file:"))
        return replace(self, location=Path(os.path.normpath(path)).as_uri())


def read_address(text: str) -> Address | None:
    """Return None for an ordinary requirement. Raise ValueError for an address of no use."""
    given, marker = [*re.split(r"\s+;|;\s", text.strip(), maxsplit=1), ""][:2]
    name, extras, location = None, "", given.strip()
    if named := _NAMED.fullmatch(location):
        name, extras, location = named.groups("")
    elif with_extras := _WITH_EXTRAS.fullmatch(location):
        location, extras = with_extras.groups()
    if not (name or _PLACE.match(location) or location.endswith(ARCHIVES)):
        return None
    # Hosts have turned the plain git protocol off, and uv never had it.
    location = re.sub(r"^(?:git\+)?git://", "git+https://", location)
    location = _SCP_STYLE.sub(r"git+ssh://\1/", location)
    scheme = re.match(r"([\w+]+)://", location)
    if scheme and scheme[1].lower() not in _SCHEMES:
        raise ValueError(f"{shown(text)!r} is not a git URL, an archive's URL or a path")
    # In a requirements file, these would start an option or read a variable.
    if not text.strip().isprintable() or re.search(r"\s[-#]|\\|\$\{", text):
        raise ValueError(f"{shown(text)!r} holds more than a requirement. Give one per entry")
    try:
        marker = marker and str(Marker(marker))
        if scheme and (not any(urlsplit(location)[1:3]) or " " in location):
            raise ValueError
    except (InvalidMarker, ValueError):
        raise ValueError(f"{shown(text)!r} is not a requirement. Write it as NAME @ URL") from None
    if scheme:
        location = _without_egg(location)
    return Address(location, name, extras.replace(" ", ""), marker)


def _without_egg(url: str) -> str:
    """Drop pip's `#egg=`, which is often not the name that the package gives itself."""
    base, _, fragment = url.partition("#")
    kept = "&".join(part for part in fragment.split("&") if not part.startswith("egg="))
    return f"{base}#{kept}" if kept else base


def local_path(url: str) -> Path | None:
    """Return the file, folder or repository on this machine that a URL names, if it names one."""
    if not url.startswith(("file://", "git+file://")):
        return None
    path = urlsplit(url).path
    return Path(unquote(path.rsplit("@", 1)[0] if url.startswith("git+") else path))


def why_no_package(path: Path, *, is_git: bool) -> str | None:
    """Say why nothing can be installed from a path, as the rest of a sentence."""
    if not os.path.exists(path):
        return "is not on this machine"
    if path.is_file():
        return None if path.name.endswith(ARCHIVES) else "is no wheel, source archive or folder"
    if is_git or any((path / name).is_file() for name in ("pyproject.toml", "setup.py")):
        return None
    return "has no pyproject.toml or setup.py"


def shown(text: str) -> str:
    """Return an address for a message: with no credentials or query, and a path's last part."""
    return without_folders(re.sub(r"\?\S*", "", without_credentials(text.strip())))


def without_folders(text: str) -> str:
    """Cut each file URL down to its last part."""
    return re.sub(r"(?:git\+)?file://\S*/(?=[^/\s])", "", text)
