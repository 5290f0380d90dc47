"""The kinds of axis. A kind says how its values are written, matched and ordered.

An axis's name tells its kind: `python`, `cuda`, `env:NAME`, `arg:--flag`, or else a package.
"""

import math
import re
from dataclasses import dataclass
from functools import cache

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

PYTHON = "python"
CUDA = "cuda"
CPU = "cpu"
LATEST = "latest"
LOWEST = "lowest"
UNSET = "unset"

NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,78}[A-Za-z0-9])?"
VARIABLE_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_ADDRESS = re.compile(r"/|^[.~]{1,2}$|^git[+@]|\.(?:whl|zip|tgz|tar\.\w+)$")

SortKey = tuple[int, Version | float, str]


@dataclass(frozen=True)
class AxisKind:
    """An axis with no prefix holds versions. One with a prefix holds `unset` or any text."""

    position: int
    """Where the kind's axes stand in a cell."""
    prefix: str = ""
    pattern: str = NAME
    """The form of an axis's name after the prefix."""

    @property
    def changes_lock(self) -> bool:
        """False where the value only changes how the program is started."""
        return not self.prefix

    def value_identity(self, value: str) -> object:
        """Return what all spellings of one value have in common."""
        # 0.5 and 0.5.0 are one release, whereas Python 3.10 and 3.10.0 are different requests.
        return (as_version(value) or value) if self is PACKAGE_KIND else value

    def selects(self, selector: str, value: str) -> bool:
        """Tell whether a value of `exclude` or `--only` matches a cell's value."""
        return selects_version(selector, value) if self.changes_lock else selector == value

    def sort_key(self, value: str) -> SortKey:
        """Order `unset` first, then words such as `cpu`, versions or numbers, and candidates."""
        if self is PACKAGE_KIND and _ADDRESS.search(value):
            return (2, 0.0, value)
        if self.changes_lock:
            version = as_version(value)
            return (0, 0.0, value) if version is None else (1, version, value)
        try:
            number = float(value)
        except ValueError:
            number = math.nan
        return (1, number, value) if math.isfinite(number) else (0, float(value != UNSET), value)


PYTHON_KIND = AxisKind(0)
PACKAGE_KIND = AxisKind(1)
VARIABLE_KIND = AxisKind(2, "env:", VARIABLE_NAME)
ARGUMENT_KIND = AxisKind(2, "arg:", r"[-+]{0,2}[A-Za-z0-9_][A-Za-z0-9_./@-]{0,79}")
CUDA_KIND = AxisKind(3)

_PREFIXED = (VARIABLE_KIND, ARGUMENT_KIND)
AXIS_NAME = "(?:" + "|".join(k.prefix + k.pattern for k in (*_PREFIXED, PACKAGE_KIND)) + ")"
"""A regular expression for the name of an axis of any kind."""


@cache
def kind_of(axis: str) -> AxisKind:
    for kind in _PREFIXED:
        if axis.startswith(kind.prefix):
            return kind
    return {PYTHON: PYTHON_KIND, CUDA: CUDA_KIND}.get(axis, PACKAGE_KIND)


def is_candidate(axis: str, value: str) -> bool:
    """Tell whether a value is a folder, a wheel or a git URL, in the place of a release."""
    return kind_of(axis) is PACKAGE_KIND and bool(_ADDRESS.search(value))


@cache
def axis_identity(axis: str) -> str:
    """Return what all spellings of this axis's name have in common."""
    return canonicalize_name(axis) if kind_of(axis).changes_lock else axis


def argument_words(axis: str, value: str) -> list[str]:
    """Return the words that give an argument axis this value on a command line."""
    name = axis.removeprefix(ARGUMENT_KIND.prefix)
    if value == UNSET:
        return []
    if not value and name.startswith("-"):
        return [name]
    # Parsers take the `=` after a one-letter option for part of its value.
    return [name, value] if re.fullmatch("-[^-]", name) else [f"{name}={value}"]


@cache
def as_version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


@cache
def as_range(text: str) -> SpecifierSet | None:
    if text == "*":
        return SpecifierSet()
    try:
        return SpecifierSet(f"=={text}" if text[:1].isdigit() else text) if text else None
    except InvalidSpecifier:
        return None


@cache
def selects_version(selector: str, value: str) -> bool:
    """Tell whether a version, a range or a word such as `cpu` matches a value."""
    version = as_version(value)
    if version is None:
        return value in (selector, selector.lower())
    if exact := as_version(selector):
        return exact == version
    span = as_range(selector)
    return span is not None and span.contains(version, prereleases=True)
