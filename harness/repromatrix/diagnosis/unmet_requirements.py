"""Diagnose an error that itself names the versions of a package that it needs."""

import re

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from repromatrix.diagnosis.direction import VersionOf
from repromatrix.diagnosis.distributions import curated, distribution_of
from repromatrix.results import Failure, Finding

_ABOUT_VERSIONS = ("ImportError", "ModuleNotFoundError", "VersionConflict")
_NUMBER = r"\d{1,9}(?:\.\d{1,9}){0,4}"
_PACKAGE = r"(?<![\w.-])(?!version\b)(?P<package>[a-z][\w-]{0,60})"
_BOUND = rf"(?:[<>]=?|[=!]=) ?{_NUMBER}"
_RANGE = rf" ?(?P<range>{_BOUND}(?:, ?{_BOUND})*)"
_OR_BEYOND = (
    rf"v?(?P<end>{_NUMBER}) or "
    r"(?:(?P<newer>newer|later|higher|greater|above)|older|earlier|lower|less|below)"
)
_NEEDS = r"(?:requires?|needs?) "
_WORDINGS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_PACKAGE}{_RANGE} is required",
        rf"{_NEEDS}{_PACKAGE}(?: version)?{_RANGE}",
        rf"{_NEEDS}{_PACKAGE} (?:version )?{_OR_BEYOND}",
        rf"{_NEEDS}version {_OR_BEYOND} of {_PACKAGE}",
        rf"{_PACKAGE} (?:version )?{_OR_BEYOND} is required",
    )
)
_INSTALLED = re.compile(
    rf"\b(?:found|have|got|detected|version)\b\D{{1,60}}?(?=\d+\.\d)({_NUMBER})", re.IGNORECASE
)


def unmet_requirement(error: Failure, version_of: VersionOf) -> Finding | None:
    message = " ".join(re.sub("['\"`]", "", error.message).split())
    found = next(filter(None, (wording.search(message) for wording in _WORDINGS)), None)
    if not found:
        return None
    parts, package = found.groupdict(), distribution_of(found["package"].lower())
    package = "torch" if package == "pytorch" else package
    bounds = parts.get("range") or _up_to_or_from(found["end"], is_least=bool(found["newer"]))
    bounds = bounds.replace(" ", "")
    stated = _INSTALLED.search(message, found.end())
    version = Version(stated[1]) if stated else version_of(package)
    wanted = SpecifierSet(bounds)
    # Any other error may as well be about an argument, as in "requires n>=1".
    if error.type not in _ABOUT_VERSIONS and not (curated(package) and version):
        return None
    if not (broken := [x for x in wanted if not (version and x.contains(version, True))]):
        return None
    pin = f"{package}{bounds}"
    if version:
        is_too_old = broken[0].operator != "<" and version <= Version(broken[0].version)
        is_too_new = not is_too_old
    else:
        is_too_old = all(x.operator.startswith(">") for x in wanted)
        is_too_new = all(x.operator.startswith("<") for x in wanted)
    remedy = f"Install {pin}."
    if is_too_old:
        remedy = f"Upgrade {package}, to {pin}."
    elif is_too_new:
        remedy = f"Go back to {pin}, or upgrade the package that asks for it."
    installed = f", and {package} {version} is installed" if version else ""
    cause = f"The message asks for {pin}{installed}."
    return Finding(id="requirement-unmet", cause=cause, remedy=remedy)


def _up_to_or_from(end: str, *, is_least: bool) -> str:
    """Return the range. "1.26 or less" takes in all of 1.26."""
    *series, last = end.split(".")
    return f">={end}" if is_least else f"<{'.'.join([*series, str(int(last) + 1)])}"
