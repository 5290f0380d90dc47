"""Rewrite a range of versions, in any tool's spelling, changing only the clauses that must."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from repromatrix.package_lists.collector import allows_minor
from repromatrix.resolve.environment import public_version

_CLAUSE = re.compile(
    r"(?P<operator>===|[=~!<>]=|[<>^~=]|)(?P<space>\s*)v?(?P<version>\d[\w.*+!-]*)"
)
_PINS = ("===", "==", "=", "")


class Dialect(Enum):
    PIP = auto()
    POETRY = auto()
    CONDA = auto()
    BARE = auto()
    """One version and no operator, as in `.python-version`."""


@dataclass(frozen=True)
class Wanted:
    version: str
    """What the range must admit. Of Python, a minor version."""
    floor: str | None = None
    """What it must admit nothing below."""
    is_python: bool = False

    def is_in(self, allowed: SpecifierSet) -> bool:
        if self.is_python:
            return allows_minor(allowed, self.version)
        return allowed.contains(self.version, prereleases=True)


def rewritten(text: str, dialect: Dialect, wanted: Wanted) -> str:
    """Raises ValueError for what is no range, or for a pin on a build that has no known heir."""
    clauses = list(_CLAUSE.finditer(text))
    if "|" in text:
        return _of_alternatives(text, dialect, wanted)
    new = [_clause(each, dialect, wanted) for each in clauses]
    has_floor = any(x and not x.startswith(("<", "!")) for x in new)
    parts = [f">={wanted.floor}"] if wanted.floor and not has_floor else []
    if not parts and new == [each[0] for each in clauses]:
        return text
    separator = text[clauses[0].end() : clauses[1].start()] if clauses[1:] else ","
    joined = separator.join([*parts, *filter(None, new)])
    return text[: clauses[0].start()] + joined if clauses and joined else joined


def lowest_admitted(text: str) -> Version | None:
    """Return the release at which a range starts, if it names one."""
    starts = (x for x in _CLAUSE.finditer(text) if not x["operator"].startswith(("<", "!")))
    return max(map(_version, starts), default=None)


def _of_alternatives(text: str, dialect: Dialect, wanted: Wanted) -> str:
    choices = [list(_CLAUSE.finditer(each)) for each in re.split(r"\|+", text)]
    lowest = min(_version(each) for choice in choices for each in choice)
    if wanted.floor and lowest < Version(wanted.floor):
        return f">={wanted.floor}"
    if any(all(wanted.is_in(_meaning(x, dialect, wanted)) for x in each) for each in choices):
        return text
    return f"{text}{' || ' if dialect is Dialect.POETRY else '|'}>={wanted.version}"


def _clause(clause: re.Match[str], dialect: Dialect, wanted: Wanted) -> str | None:
    """Return a clause as it is to be, or None if it is to go."""
    operator, space, version = clause["operator"], clause["space"], _version(clause)
    is_admitted = wanted.is_in(_meaning(clause, dialect, wanted))
    is_too_low = wanted.floor is not None and version < Version(wanted.floor)
    if operator in ("<", "<=", "!="):
        return clause[0] if is_admitted else None
    if operator in _PINS:
        if is_admitted and not (is_too_low and "*" in clause["version"]):
            return clause[0]
        if is_admitted:
            return f">={wanted.floor},{'==' if dialect is Dialect.PIP else ''}{clause['version']}"
        return operator + space + _moved(clause, dialect, wanted)
    if is_admitted and not is_too_low:
        return clause[0]
    lowest = wanted.floor if is_too_low else clause["version"].removesuffix(".*")
    if version >= Version(wanted.version):
        lowest = wanted.version
    if is_admitted and operator in ("^", "~"):
        return f"{operator}{space}{lowest}"
    if is_admitted and operator == "~=":
        return f">={lowest},{clause[0]}"
    return f">={space}{lowest}"


def _moved(clause: re.Match[str], dialect: Dialect, wanted: Wanted) -> str:
    old, _, build = clause["version"].partition("+")
    if build not in ("", "cpu"):
        raise ValueError(build)
    if wanted.is_python:
        is_prefix = dialect is Dialect.BARE or (clause["operator"] == "=" and "*" not in old)
        return wanted.version if is_prefix else f"{wanted.version}.*"
    if "*" in old and wanted.floor is None:
        return ".".join([*wanted.version.split(".")[: old.count(".")], "*"])
    return f"{wanted.version}+{build}" if build else wanted.version


def _version(clause: re.Match[str]) -> Version:
    return public_version(clause["version"].rstrip(".*"))


def _meaning(clause: re.Match[str], dialect: Dialect, wanted: Wanted) -> SpecifierSet:
    operator, version = clause["operator"], _version(clause)
    if operator in ("^", "~"):
        numbers = version.release
        first_set = next((n for n, x in enumerate(numbers) if x), len(numbers) - 1)
        fixed = numbers[: first_set + 1] if operator == "^" else numbers[:2]
        return SpecifierSet(f">={version},=={'.'.join(map(str, fixed))}.*")
    is_loose = (dialect is Dialect.CONDA and operator == "=") or (wanted.is_python and not operator)
    is_prefix = operator in (*_PINS, "!=") and ("*" in clause["version"] or is_loose)
    return SpecifierSet(
        f"{'==' if operator in _PINS else operator}{version}{'.*' if is_prefix else ''}"
    )
