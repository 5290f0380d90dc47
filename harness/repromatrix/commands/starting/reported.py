"""A study around the package list of a bug report."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.diagnosis.distributions import STANDARD_LIBRARY, holder_among
from repromatrix.errors import HostError, InputError
from repromatrix.frameworks import comes_with, default_framework, framework_of
from repromatrix.listener import Listener
from repromatrix.package_lists import PackageList
from repromatrix.resolve.environment import EnvironmentSpec, name_of, parse
from repromatrix.resolve.pythons import python_release_day
from repromatrix.resolve.sources import Sources
from repromatrix.runner.default_python import instead_of_default
from repromatrix.runner.python_choice import DEFAULT_PYTHON, PythonChooser
from repromatrix.search.core.releases import release_day
from repromatrix.settings import Source
from repromatrix.study.axes import CPU
from repromatrix.system.imports import imports_in

_PINNED = "reported-requirements.txt"
_CONSTRAINTS = "reported-constraints.txt"


def around(
    listed: PackageList,
    script: Path | None,
    package: str | None,
    sources: Sources,
    listener: Listener,
) -> dict[str, Any]:
    for sentence in listed.notes_if_installed:
        listener.say(sentence)
    name = canonicalize_name(package or default_framework().name)
    reported = listed.pins.get(name)
    if package and not reported:
        raise InputError(
            f"--package: the list pins no {package}. It has: {', '.join(listed.pins)}."
        )
    if not reported:
        listener.say(f"the list pins no {name}; --package NAME makes another package the axis")
    # The cuda axis chooses the GPU build, which differs from release to release.
    extras = {name_of(text): _other_than_cuda(text) for text in listed.requirements}
    with_extras = {x: f'"{x}[{",".join(own)}]"' for x, own in extras.items() if own}
    imported = _imported(script, extras.keys()) if script else set()
    axis: dict[str, str] = {name: reported} if reported else {}
    return {
        "pinned": _PINNED,
        "python": listed.python or _choose_python(listed, axis, sources, listener),
        "package": reported and name,
        "reported": reported,
        "versions": _neighbours(name, Version(reported), sources) if reported else [],
        "cuda": [CPU, *([listed.cuda] if listed.cuda else [])],
        "overrides": list(listed.overrides),
        "excludes": list(listed.excludes),
        "requires": sorted(
            with_extras.get(x, x)
            for x in imported | with_extras.keys() & {name}
            if not comes_with(x, name) or x in with_extras
        ),
    }


def _imported(script: Path, packages: Collection[str]) -> set[str]:
    """Return those of the packages that hold a module which a script imports."""
    found = set()
    for module, level, _ in imports_in(script):
        top_level = module.partition(".")[0]
        if not level and top_level not in STANDARD_LIBRARY:
            found.add(holder_among(module, packages) or canonicalize_name(top_level))
    return found.intersection(packages)


def _choose_python(
    listed: PackageList, axis: dict[str, str], sources: Sources, listener: Listener
) -> str:
    spec = EnvironmentSpec(
        listed.requirements,
        listed.constraints,
        overrides=listed.overrides,
        excludes=listed.excludes,
        requires_python=listed.requires_python,
    )
    chooser = PythonChooser(sources)
    python, why = chooser.choose(spec, axis)
    if not why and not (usual := chooser.fit(DEFAULT_PYTHON, spec, axis)).suits:
        # No Python will do on this host, but the study is also for hosts with other sources.
        best = next(iter(chooser.rank(spec, axis)), usual)
        if best.faults < usual.faults or Version(best.python) < Version(DEFAULT_PYTHON):
            python, why = best.python, usual.reason
    for name, version in axis.items():
        # An index that is out of reach shows no obstacle, but a framework's age still does.
        day = None if why or not framework_of(name) else release_day(sources.index, name, version)
        if day and day < python_release_day(DEFAULT_PYTHON):
            python = next((fit.python for fit in chooser.rank(spec, axis)), python)
            why = None if python == DEFAULT_PYTHON else f"{name} {version} is older than the Python"
    choice = instead_of_default(python, why) if why else f"the study has {python}; check that"
    listener.say(f"the list names no Python, so {choice}")
    return python


def requirements_files(listed: PackageList) -> dict[str, str]:
    lines = [f"--extra-index-url {url}" for url in listed.indexes]
    lines += [f"--find-links {url}" for url in listed.find_links]
    if listed.constraints:
        lines.append(f"-c {_CONSTRAINTS}")
    files = {_PINNED: "".join(f"{x}\n" for x in (*lines, *listed.requirements, *listed.direct))}
    if listed.constraints:
        files[_CONSTRAINTS] = "".join(f"{line}\n" for line in listed.constraints)
    return files


def _other_than_cuda(requirement: str) -> list[str]:
    framework = framework_of(name_of(requirement))
    extras = sorted(parse(requirement).extras)
    return [extra for extra in extras if not (framework and framework.is_cuda_extra(extra))]


def _neighbours(name: str, reported: Version, sources: Sources) -> list[str]:
    try:
        releases = sources.index.releases(name) if sources.settings.allows(Source.INDEX) else {}
    except HostError:
        releases = {}
    ordinary = [version for version, release in releases.items() if release.ordinary]
    before = [version for version in ordinary if version < reported][-2:]
    after = [version for version in ordinary if version > reported][:2]
    return [str(version) for version in (*before, reported, *after)]
