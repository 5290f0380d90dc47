"""Fit a study to an environment that exists, whose Python and packages then make the cell."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name

from repromatrix.cuda.runtime import majors
from repromatrix.errors import InputError
from repromatrix.frameworks import frameworks_among
from repromatrix.package_lists.installed import InstalledEnvironment
from repromatrix.resolve.environment import name_of, parse
from repromatrix.study.axes import CPU, CUDA, PACKAGE_KIND, PYTHON, kind_of, selects_version
from repromatrix.study.flags import Selection, with_axes
from repromatrix.study.matrix import REPRO
from repromatrix.study.model import IN_ENV, Axis, Combination, Matrix, Study
from repromatrix.study.versions import prefix_hint


def fit_to_environment(
    study: Study,
    selection: Selection,
    installed: InstalledEnvironment,
    say: Callable[[str], None],
    *,
    has_gpu: bool,
) -> Study:
    """Replace the study's versions by the installed ones. Flags must agree with those."""
    _check_flags(study, selection, installed)
    for sentence in _about_axes(study, installed):
        say(sentence)
    cuda = installed.cuda if installed.cuda in [str(major) for major in majors()] else None

    def fitted(axis: str, value: str) -> str:
        return cuda if cuda and axis == CUDA and value.lower() != CPU else value

    def fit_axes(axes: Sequence[Axis]) -> tuple[Axis, ...]:
        kept = []
        for axis in axes:
            if version := _installed_version(axis.name, installed):
                kept.append(Axis.of(axis.name, [version], IN_ENV))
            elif axis.name == CUDA and cuda and not axis.is_from_flag:
                kept.append(Axis.of(CUDA, (fitted(CUDA, x.text) for x in axis.values), axis.where))
            elif not _is_installed_kind(axis.name):
                kept.append(axis)
        return tuple(kept)

    def fit(matrix: Matrix) -> Matrix:
        included = (
            Combination(
                {a: fitted(a, x) for a, x in entry.values.items() if not _is_installed_kind(a)},
                entry.where,
            )
            for entry in matrix.include
        )
        # A rule about versions says which of them are not worth installing, and none will be.
        excluded = (
            rule
            for rule in matrix.exclude
            if not any(_is_installed_kind(a) or fitted(a, x) != x for a, x in rule.values.items())
        )
        return Matrix(fit_axes(matrix.axes), tuple(included), tuple(excluded))

    study = replace(
        study,
        matrix=fit(study.matrix),
        repros=tuple(replace(repro, matrix=fit(repro.matrix)) for repro in study.repros),
        quick=(*fit_axes(study.quick), *(axis for axis in study.quick if axis.name == REPRO)),
        as_of="installed",
    )
    axes = [Axis.of(PYTHON, [installed.minor], IN_ENV)]
    axes += [
        Axis.of(framework.name, [installed.packages[framework.name]], IN_ENV)
        for framework in frameworks_among(installed.packages)
    ]
    named = {axis.name for matrix in study.matrices for axis in matrix.axes}
    named |= {axis for matrix in study.matrices for each in matrix.include for axis in each.values}
    if cuda and has_gpu and CUDA not in named:
        axes.append(Axis.of(CUDA, [cuda], IN_ENV))
    return with_axes(study, axes)


def _about_axes(study: Study, installed: InstalledEnvironment) -> Iterator[str]:
    for axis in {axis.name: axis for matrix in study.matrices for axis in matrix.axes}.values():
        if _is_installed_kind(axis.name) and not axis.is_from_flag:
            change = "is dropped: it is not installed"
            if version := _installed_version(axis.name, installed):
                change = f"becomes {version}, as installed"
            yield f"{axis.where}: the {axis.name} axis {change}.{prefix_hint(axis.name)}"


def _is_installed_kind(axis: str) -> bool:
    return axis == PYTHON or kind_of(axis) is PACKAGE_KIND


def _installed_version(axis: str, installed: InstalledEnvironment) -> str | None:
    if kind_of(axis) is PACKAGE_KIND:
        return installed.packages.get(canonicalize_name(axis))
    return installed.minor if axis == PYTHON else None


def _check_flags(study: Study, selection: Selection, installed: InstalledEnvironment) -> None:
    drop = "Drop one of the two flags."
    if selection.as_of:
        raise InputError(f"--as-of: {IN_ENV} resolves nothing, so it has no date. {drop}")
    for text in selection.requires:
        version = installed.packages.get(name_of(text))
        if not version or not parse(text).specifier.contains(version, prereleases=True):
            has = f"{name_of(text)} {version}" if version else f"no {name_of(text)}"
            raise InputError(f"--with {text}: {IN_ENV} installs nothing, and it has {has}. {drop}")
    for axis in study.matrix.axes:
        if not (axis.is_from_flag and _is_installed_kind(axis.name)):
            continue
        version = _installed_version(axis.name, installed)
        spellings = [version, installed.version] if axis.name == PYTHON else [version]
        for typed in axis.values:
            if not any(x and selects_version(typed.text, x) for x in spellings):
                has = f"{axis.name} {version}" if version else f"no {axis.name}"
                raise InputError(
                    f"{axis.where}: {IN_ENV} installs nothing, and it has {has}. "
                    f"{drop}{prefix_hint(axis.name)}"
                )
