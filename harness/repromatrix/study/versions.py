"""Turn what was typed on an axis into released versions."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from repromatrix.errors import HostError, InputError, did_you_mean
from repromatrix.frameworks.jax import facts as table
from repromatrix.resolve.index import Releases
from repromatrix.resolve.pythons import OLDEST
from repromatrix.resolve.sources import Toolbox
from repromatrix.settings import Source
from repromatrix.study.cells import CPU, CUDA, PYTHON
from repromatrix.study.model import Typed

LATEST = "latest"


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
def selects(selector: str, value: str) -> bool:
    version = as_version(value)
    if version is None:
        return selector.lower() == value
    if exact := as_version(selector):
        return exact == version
    span = as_range(selector)
    return span is not None and span.contains(version, prereleases=True)


def resolve(axis: str, typed: Typed, tools: Toolbox) -> list[str]:
    if axis == CUDA:
        return [_cuda(typed)]
    exact = as_version(typed.text)
    span = SpecifierSet() if typed.text.lower() == LATEST else as_range(typed.text)
    if span is None and exact is None:
        raise InputError(
            f"{typed.where}: {typed.text!r} is not a version of {axis}. Write one such as "
            "0.4.30, a selector such as '0.4.*' or '>=0.4.30,<0.5', or latest; "
            "list several in brackets."
        )
    if exact is not None:
        if axis == PYTHON:
            _check_python(exact, typed, tools)
        else:
            check_release(axis, exact, typed, tools)
        return [str(exact)]
    if axis == PYTHON:
        known = tools.pythons.minors
    else:
        releases = known_releases(axis, typed.where, tools, fresh=True)
        known = [version for version, release in releases.items() if release.ordinary]
    chosen = [str(version) for version in known if span is not None and version in span]
    if not chosen:
        ends = f"Its releases run from {known[0]} to {known[-1]}." if known else "Name one exactly."
        raise InputError(f"{typed.where}: '{typed.text}' selects no release of {axis}. {ends}")
    return chosen[-1:] if typed.text.lower() == LATEST else chosen


def known_releases(name: str, where: str, tools: Toolbox, *, fresh: bool = False) -> Releases:
    if not tools.settings.allows(Source.INDEX):
        raise InputError(
            f"{where}: only the index can list the releases of {name}. "
            "Add index to REPROMATRIX_SOURCES."
        )
    releases = tools.index.releases(name, fresh=fresh)
    if not releases:
        usual = (PYTHON, CUDA, "jax", "jaxlib", "numpy", "scipy", "flax", "torch")
        advice = did_you_mean(name, usual) or "Check the spelling."
        raise InputError(f"{where}: the index has no package '{name}'. {advice}")
    return releases


def check_release(name: str, version: Version | None, typed: Typed, tools: Toolbox) -> None:
    """Where the index is closed or down, each job says so in its turn."""
    if not tools.settings.allows(Source.INDEX):
        return
    with suppress(HostError):
        releases = known_releases(name, typed.where, tools)
        if version is None or tools.index.release(name, version):
            return
        # The index has deleted old jaxlibs, and never had the local builds.
        if name != "jaxlib" or Version(version.public) not in tools.index.releases("jax"):
            raise _never_released(name, version, releases, typed)


def _check_python(version: Version, typed: Typed, tools: Toolbox) -> None:
    if version < OLDEST or version.base_version != str(version):
        hint = "Did you mean 3.10?" if version == Version("3.1") else "Name one such as 3.11."
        raise InputError(f"{typed.where}: Python must be a release from {OLDEST} on. {hint}")
    exact = len(version.release) > 2
    known = tools.pythons.released if exact else tools.pythons.minors
    newest_patch = max((v for v in known if v.release[:2] == version.release[:2]), default=None)
    if (newest_patch is None or version > newest_patch) and not tools.pythons.find(str(version)):
        raise _never_released("Python", version, known, typed)


def _never_released(
    name: str, version: Version, known: Iterable[Version], typed: Typed
) -> InputError:
    ordered = sorted(known)
    near = [v for v in ordered if v < version][-1:] + [v for v in ordered if v > version][:1]
    series = [v for v in ordered if v.release[: len(version.release)] == version.release]
    whole = f" For the whole series, write '{version}.*'." if series else ""
    return InputError(
        f"{typed.where}: {name} {typed.text.rpartition('=')[2]} was never released. "
        f"Did you mean {' or '.join(map(str, near))}?{whole}"
    )


def _cuda(typed: Typed) -> str:
    text = typed.text.lower()
    match = re.fullmatch(r"([0-9]+)(\.[0-9])?", text)
    if text == CPU or (match and int(match[1]) in table.majors()):
        return text
    known = ", ".join(map(str, table.majors()))
    raise InputError(
        f"{typed.where}: {typed.text!r} is not a value of cuda. Write cpu, {known}, "
        "or a minor version such as 12.4."
    )
