"""Which distribution holds a module."""

import sys
from collections.abc import Collection
from typing import Any

from packaging.utils import canonicalize_name

from repromatrix.data_files import read_beside

# This host's Python may be older or newer than the program's.
STANDARD_LIBRARY = sys.stdlib_module_names | {
    "aifc", "annotationlib", "asynchat", "asyncore", "audioop", "binhex", "cgi", "cgitb", "chunk",
    "compression", "crypt", "distutils", "formatter", "imghdr", "imp", "lib2to3", "parser", "pipes",
    "smtpd", "sndhdr", "symbol", "telnetlib", "uu", "xdrlib",
}  # fmt: skip


def _tables() -> Any:
    return read_beside(__file__, "distributions.yaml")


def curated(module: str) -> list[str]:
    """Return the distributions that are known to hold a module, the usual one first."""
    parts = module.split(".")
    for name in (".".join(parts[:2]), parts[0]):
        if found := _tables()["renamed"].get(name):
            return [found] if isinstance(found, str) else found
    return [canonicalize_name(parts[0])] if parts[0] in _tables()["same"] else []


def distribution_of(module: str) -> str:
    """Return the distribution that is known to hold a module, or else its namesake."""
    known = curated(module)
    return known[0] if known else canonicalize_name(module.partition(".")[0])


def for_command(command: str) -> list[str]:
    return list(_tables()["commands"].get(command, ()))


def is_released_with(package: str, other: str) -> bool:
    """Tell whether a package needs the release of another that has its own version number."""
    return bool(_tables()["released_together"].get(package) == other)


def holder_among(module: str, names: Collection[str]) -> str | None:
    """Return which of some distributions, all chosen by somebody, is likely to hold a module."""
    return next((x for x in curated(module) or spellings(module) if x in names), None)


def spellings(module: str) -> list[str]:
    name = canonicalize_name(module.partition(".")[0]).strip("-")
    return [name, f"python-{name}", f"py{name}", f"{name}-py"] if name.isascii() and name else []
