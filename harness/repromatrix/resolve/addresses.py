"""Read a requirement that is given by its address: a git URL, an archive's URL or a path."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.markers import InvalidMarker, Marker
from packaging.utils import canonicalize_name

from repromatrix.secrets.addresses import without_credentials

ARCHIVES = (".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
WEB = ("http://", "https://")
UNSAFE = re.compile(r"\s[-#]|\\|\$\{")
"""What would start an option or a comment, or read a variable, in a requirements file."""

_SCHEMES = ("http", "https", "file", "git+http", "git+https", "git+ssh", "git+file")
_VCS = re.compile(r"(?:git|hg|svn|bzr)(?:\+|://|@)", re.IGNORECASE)
_SCP_STYLE = re.compile(r"^(?:git\+)?([\w.-]++@[\w.-]++):")
_NAMED = re.compile(
    r"(\w[\w.-]*+)\s*+(?:\[([\w., -]*+)\])?\s*+@\s*+(?!(?!file:)[\w.-]++:[\w.-]++/)(\S.*)"
)
_LOCATION = re.compile(r"[.~]{1,2}$|[a-z]:[\\/]|[\w+]+://|file:|git[@+]|[\w.~${}-]*[/\\]")
# A URL may hold a semicolon too.
_BEFORE_MARKER = re.compile(r"""(?<=\s);|;(?=$|[\s("']|\w++\s*+(?:[<>]|[=!~]=|in\b|not\b))""")
_EXTRAS = re.compile(r"\[([\w, .-]{0,300}+)\]$")
_EGG = re.compile(r"egg=([\w.-]+?)(?:-\d[\w.]*+)?(?:\[([^\]]*+)\])?(?:[=<>~].*)?")


@dataclass(frozen=True)
class Address:
    location: str
    """A URL, or a path as it was typed."""
    name: str | None = None
    extras: str = ""
    marker: str = ""
    egg: str | None = None
    """The name in pip's `#egg=`, which is often not the one that the package gives itself."""

    def __str__(self) -> str:
        extras = f"[{self.extras}]" if self.extras else ""
        text = f"{self.name}{extras} @ {self.location}" if self.name else self.location + extras
        return f"{text} ; {self.marker}" if self.marker else text

    @property
    def is_git(self) -> bool:
        return self.location.startswith("git+")

    @property
    def is_version_control(self) -> bool:
        return bool(_VCS.match(self.location))

    @property
    def listed_name(self) -> str | None:
        """The canonical name that a package list gives it, in either way."""
        name = self.name or self.egg
        return name and canonicalize_name(name)

    def starting_from(self, folder: Path) -> "Address":
        """Return the address with a path turned into a file URL."""
        if re.match(r"[\w+]+://", self.location):
            return self
        path = folder / os.path.expanduser(self.location.removeprefix("file:"))
        return replace(self, location=Path(os.path.normpath(path)).as_uri())


def is_location(text: str) -> bool:
    """Tell whether a requirement begins with an address or a path, and not with a name."""
    first_word = re.split(r"[\s;\[]", text, maxsplit=1)[0].lower()
    if re.match(r"[\w.-]+@(?![\w.-]+:[\w.-]+/)", first_word) and not _VCS.match(first_word):
        return False
    return bool(_LOCATION.match(first_word)) or first_word.endswith(ARCHIVES)


def split_address(text: str) -> Address:
    """Split `name[extras] @ location ; marker`, or `location#egg=name[extras]`, unchecked."""
    location, marker = [*_BEFORE_MARKER.split(text, maxsplit=1), ""][:2]
    location, name, extras, egg = location.strip().strip("\"'"), None, "", None
    if not _VCS.match(location) and (named := _NAMED.fullmatch(location)):
        name, extras, location = named.groups("")
    parts: list[str] = []
    for number, part in enumerate(location.split("#", 1)):
        if not name and (trailing := _EXTRAS.search(part)):
            part, extras = part.removesuffix(trailing[0]), extras or trailing[1]
        parts += part.split("&") if number else [part]
    location, kept = parts[0], [x for x in parts[1:] if x and not x.startswith("egg=")]
    if found := next(filter(None, (_EGG.fullmatch(x[:300]) for x in parts[1:])), None):
        egg, extras = found[1], extras or found[2] or ""
    # Hosts have turned the plain git protocol off, and uv never had it.
    location = re.sub(r"^(?:git\+)?git://", "git+https://", location)
    location = _SCP_STYLE.sub(r"git+ssh://\1/", location)
    location += f"#{'&'.join(kept)}" if kept else ""
    return Address(location, name, ",".join(extras.replace(",", " ").split()), marker.strip(), egg)


def read_address(text: str) -> Address | None:
    """Return None for an ordinary requirement. Raise ValueError for an address of no use."""
    address = split_address(text)
    location = address.location
    is_path = location.startswith((".", "~")) or location.endswith(ARCHIVES)
    if not (address.name or is_path or is_location(location)):
        return None
    scheme = re.match(r"([\w+]+)://", location)
    if scheme and scheme[1].lower() not in _SCHEMES:
        raise ValueError(f"{shown(text)!r} is not a git URL, an archive's URL or a path")
    if not text.strip().isprintable() or UNSAFE.search(text):
        raise ValueError(f"{shown(text)!r} holds more than a requirement. Give one per entry")
    try:
        if scheme and (not any(urlsplit(location)[1:3]) or " " in location):
            raise ValueError
        return replace(address, marker=address.marker and str(Marker(address.marker)))
    except (InvalidMarker, ValueError):
        raise ValueError(f"{shown(text)!r} is not a requirement. Write it as NAME @ URL") from None


def location_in_table(table: Mapping[str, object]) -> str | None:
    """Spell a source as pip would, from the keys that uv, Poetry, Pipenv, PDM and pixi share."""

    def first(*keys: str) -> str:
        return next((x for key in keys if isinstance(x := table.get(key), str) and x), "")

    if location := first("git"):
        location = location if location.startswith("git+") else f"git+{location}"
        if revision := first("revision", "rev", "ref", "tag", "branch"):
            location += f"@{revision}"
    elif not (location := first("url", "archive", "file", "path", "directory", "editable")):
        return None
    return f"{location}#subdirectory={inside}" if (inside := first("subdirectory")) else location


def local_path(url: str) -> Path | None:
    """Return the file, folder or repository on this machine that a URL names, if it names one."""
    if not url.startswith(("file://", "git+file://")):
        return None
    path = urlsplit(url).path
    return Path(unquote(path.rsplit("@", 1)[0] if url.startswith("git+") else path))


def why_no_package(url: str) -> str | None:
    """Say why nothing can be installed from a URL on this machine, as the rest of a sentence."""
    if not (path := local_path(url)):
        return None
    if not os.path.exists(path):
        return "is not on this machine"
    if path.is_file():
        return None if path.name.endswith(ARCHIVES) else "is no wheel, source archive or folder"
    is_project = any((path / name).is_file() for name in ("pyproject.toml", "setup.py"))
    return None if is_project or url.startswith("git+") else "has no pyproject.toml or setup.py"


def shown(text: str) -> str:
    """Return an address for a message: with no credentials or query, and a path's last part."""
    return without_folders(re.sub(r"\?\S*", "", without_credentials(text.strip())))


def without_folders(text: str) -> str:
    """Cut each file URL down to its last part."""
    return re.sub(r"(?:git\+)?file://\S*/(?=[^/\s])", "", text)
