"""Check one requirement of a list, and bring it to the form that every format is read into."""

import re
from dataclasses import dataclass, replace

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.errors import InputError
from repromatrix.package_lists.markers import LOCK_MARKER
from repromatrix.package_lists.model import SourceLine, quoted
from repromatrix.resolve.addresses import UNSAFE, Address

_MAX_REQUIREMENT_CHARACTERS = 8192
# pip once took `>=1.16.*` to mean `>=1.16`.
_STRAY_WILDCARD = re.compile(r"([<>]=? *+\d++(?>(?:\.\d++)*))\.?\*")


@dataclass(frozen=True)
class Listed:
    """A requirement in its normal form, with the version that it pins and where it was found."""

    requirement: Requirement
    exact: str | None
    local_tag: str | None
    place: SourceLine


def checked_direct(address: Address) -> str | None:
    """Return a requirement by address, or None if it would not be safe in a requirements file."""
    named = replace(address, name=address.listed_name or "x")
    try:
        checked = parse_requirement(str(named), SourceLine("", 0))
    except InputError:
        return None
    return str(checked) if address.listed_name else str(checked).partition("@ ")[2]


def parse_requirement(text: str, place: SourceLine) -> Requirement:
    if len(text) > _MAX_REQUIREMENT_CHARACTERS:
        raise place.error(f"{quoted(text)} is too long for a requirement. Put one on each line.")
    try:
        requirement = Requirement(_STRAY_WILDCARD.sub(r"\1", text))
    except (InvalidRequirement, InvalidSpecifier, RecursionError, SyntaxError, ValueError):
        fix = "Write it as name==version, or put # before it"
        if re.match(r"[\w.-]+ ?= ?\d", text):
            fix = "Write == for an exact version"
        raise place.error(f"{quoted(text)} is not a requirement. {fix}.") from None
    requirement.name = canonicalize_name(requirement.name)
    requirement.extras = {extra.lower() for extra in requirement.extras}
    if not re.fullmatch(r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?", requirement.name):
        raise place.error(f"{quoted(text)} does not begin with a package's name. Correct it.")
    if requirement.marker and not _is_safe(str(requirement.marker)):
        raise place.error(f"{quoted(text)} has stray text in its marker. Remove that text.")
    if LOCK_MARKER.search(str(requirement.marker)):
        raise place.error(f"{quoted(text)} has a marker that only pylock.toml may have. Remove it.")
    return requirement


def normalised(requirement: Requirement, text: str, place: SourceLine) -> Listed:
    clauses, exact, local_tag = [], None, None
    for clause in requirement.specifier:
        if clause.version.endswith(".*") and clause.operator != "===":
            clauses.append(str(clause))
            continue
        try:
            version = Version(clause.version)
        except ValueError:
            raise place.error(f"{quoted(text)} has no valid version. Correct it.") from None
        if clause.operator in ("==", "==="):
            exact, local_tag = version.public, version.local
            clauses.append(f"=={exact}")
        elif not version.local:
            clauses.append(f"{clause.operator}{version}")
    requirement.specifier = SpecifierSet(",".join(clauses))
    return Listed(requirement, exact, local_tag, place)


def _is_safe(text: str) -> bool:
    return text.isascii() and text.isprintable() and not UNSAFE.search(text)


def is_safe_url(url: str) -> bool:
    # A requirements file would expand a variable, and so send its value to the address.
    return _is_safe(url) and " " not in url


def python_range(specifiers: str, place: SourceLine) -> SpecifierSet:
    try:
        return SpecifierSet(_STRAY_WILDCARD.sub(r"\1", specifiers))
    except InvalidSpecifier:
        raise place.error(
            f"{quoted(specifiers)} is not a range of Python versions. Write it as >=3.10."
        ) from None
