"""Turn what was typed on an axis into the values of cells, checking that each was released."""

import re
from collections.abc import Iterable
from contextlib import suppress

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from repromatrix.cuda.runtime import majors
from repromatrix.errors import HostError, InputError, did_you_mean
from repromatrix.frameworks import FRAMEWORKS, framework_of
from repromatrix.resolve.addresses import read_address
from repromatrix.resolve.environment import exact_version, name_of
from repromatrix.resolve.index import Releases
from repromatrix.resolve.pythons import OLDEST
from repromatrix.resolve.sources import Sources
from repromatrix.settings import Source
from repromatrix.study.axes import (
    CPU,
    CUDA,
    LATEST,
    PYTHON,
    VARIABLE_KIND,
    as_range,
    as_version,
    kind_of,
)
from repromatrix.study.model import IN_ENV, Repro, UserText

_OFTEN_MEANT = (PYTHON, CUDA, *FRAMEWORKS, "jaxlib", "numpy", "scipy", "flax")


def axis_values(axis: str, typed: UserText, sources: Sources) -> list[str]:
    """Return the values that one typed value or selector stands for."""
    if typed.where == IN_ENV:
        return [typed.text]
    if not kind_of(axis).changes_lock:
        check_setting(axis, typed)
        return [typed.text]
    if axis == CUDA:
        return [_cuda(typed)]
    try:
        return _versions(axis, typed, sources)
    except InputError as error:
        raise InputError(f"{error}{prefix_hint(axis)}") from None


def prefix_hint(axis: str) -> str:
    """Return a closing sentence for an error about a package that is named like a variable."""
    is_like_variable = re.fullmatch(r"[A-Z][A-Z0-9_]*", axis)
    return f" For a variable, write env:{axis}." if is_like_variable else ""


def check_setting(axis: str, typed: UserText) -> None:
    """Refuse a variable or an argument that cannot be set, or that would falsify a result."""
    variable = axis.removeprefix(VARIABLE_KIND.prefix)
    if "\0" in typed.text:
        raise InputError(f"{typed.where}: a value of {axis} holds a NUL character. Delete it.")
    if variable in ("CUDA_VISIBLE_DEVICES", "REPROMATRIX_DEVICE"):
        raise InputError(f"{typed.where}: {variable} follows the cell. Use --cuda and --gpus.")
    if re.fullmatch("REPROMATRIX_(ATTEMPT|OWN|PROBE|WILL_STOP|FIRST_PID)", variable):
        raise InputError(f"{typed.where}: {variable} is the probe's own. Choose another name.")


def verify_requirements(repro: Repro, sources: Sources) -> None:
    """Refuse a misspelt requirement, which is a mistake in the study and not a red cell."""
    spec = repro.environment
    sources = sources.serving(spec.indexes, spec.find_links, spec.optional_indexes)
    for typed in repro.to_verify:
        if not read_address(typed.text):
            _check_release(name_of(typed.text), exact_version(typed.text), typed, sources)


def _versions(axis: str, typed: UserText, sources: Sources) -> list[str]:
    exact = as_version(typed.text)
    span = SpecifierSet() if typed.text.lower() == LATEST else as_range(typed.text)
    if span is None and exact is None:
        candidate = "" if axis == PYTHON else "a folder or a wheel as ./PATH, or a git URL; "
        raise InputError(
            f"{typed.where}: {typed.text!r} is not a version of {axis}. Write one such as "
            "0.4.30, a selector such as '0.4.*' or '>=0.4.30,<0.5', latest or lowest; "
            f"{candidate}list several in brackets."
        )
    if exact is not None:
        if axis == PYTHON:
            _check_python(exact, typed, sources)
        else:
            _check_release(axis, exact, typed, sources)
        return [str(exact)]
    if axis == PYTHON:
        known = sources.pythons.minors
    else:
        releases = known_releases(axis, typed.where, sources, fresh=True)
        known = [version for version, release in releases.items() if release.ordinary]
    chosen = [str(version) for version in known if span is not None and version in span]
    if not chosen and (outdated := sources.index.why_outdated(axis)):
        raise HostError(f"{outdated}, and '{typed.text}' selects none of them. Rerun later.")
    if not chosen:
        ends = f"Its releases run from {known[0]} to {known[-1]}." if known else "Name one exactly."
        raise InputError(f"{typed.where}: '{typed.text}' selects no release of {axis}. {ends}")
    return chosen[-1:] if typed.text.lower() == LATEST else chosen


def known_releases(name: str, where: str, sources: Sources, *, fresh: bool = False) -> Releases:
    try:
        releases = sources.index.releases(name, fresh=fresh)
    except HostError:
        if sources.settings.allows(Source.INDEX):
            raise
        raise InputError(
            f"{where}: only the index can list the releases of {name}. "
            "Add index to REPROMATRIX_SOURCES."
        ) from None
    if not releases:
        advice = did_you_mean(name, _OFTEN_MEANT) or "Check the spelling."
        raise InputError(f"{where}: the index has no package '{name}'. {advice}")
    return releases


def _check_release(name: str, version: Version | None, typed: UserText, sources: Sources) -> None:
    # Where the index is closed or down, each job says so in its turn.
    index = sources.index
    if not sources.settings.allows(Source.INDEX) or index.closed:
        return
    with suppress(HostError):
        releases = known_releases(name, typed.where, sources)
        if version and index.page_with_pin(name, version):
            return
        if version is None or index.release(name, version) or index.why_outdated(name):
            return
        framework = framework_of(name)
        if not (framework and framework.was_released(name, version, sources.index)):
            if place := index.held_back(name):
                raise InputError(
                    f"{typed.where}: the index has no {name} {version}. To take {name} from "
                    f"{place}, write that entry as {name}=ADDRESS."
                )
            raise _never_released(name, version, releases, typed)


def _check_python(version: Version, typed: UserText, sources: Sources) -> None:
    if version < OLDEST or version.base_version != str(version):
        hint = "Did you mean 3.10?" if version == Version("3.1") else "Name one such as 3.11."
        raise InputError(f"{typed.where}: Python must be a release from {OLDEST} on. {hint}")
    exact = len(version.release) > 2
    known = sources.pythons.released if exact else sources.pythons.minors
    newest_patch = max((v for v in known if v.release[:2] == version.release[:2]), default=None)
    if (newest_patch is None or version > newest_patch) and not sources.pythons.find(str(version)):
        raise _never_released("Python", version, known, typed)


def _never_released(
    name: str, version: Version, known: Iterable[Version], typed: UserText
) -> InputError:
    ordered = sorted(known)
    near = [v for v in ordered if v < version][-1:] + [v for v in ordered if v > version][:1]
    series = [v for v in ordered if v.release[: len(version.release)] == version.release]
    whole = f" For the whole series, write '{version}.*'." if series else ""
    return InputError(
        f"{typed.where}: {name} {typed.text.rpartition('=')[2]} was never released. "
        f"Did you mean {' or '.join(map(str, near))}?{whole}"
    )


def _cuda(typed: UserText) -> str:
    text = typed.text.lower()
    match = re.fullmatch(r"([0-9]+)(\.[0-9])?", text)
    if text == CPU or (match and int(match[1]) in majors()):
        return text
    known = ", ".join(map(str, majors()))
    raise InputError(
        f"{typed.where}: {typed.text!r} is not a value of cuda. Write cpu, {known}, "
        "or a minor version such as 12.4."
    )
