"""Complete one repro from the files that it names."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any

from packaging.requirements import Requirement

from repromatrix.errors import InputError, did_you_mean
from repromatrix.package_lists import PackageList, read_package_list
from repromatrix.resolve.addresses import (
    WEB,
    Address,
    local_path,
    read_address,
    shown,
    split_address,
    why_no_package,
)
from repromatrix.resolve.environment import EnvironmentSpec, name_of
from repromatrix.resolve.groups import read_groups
from repromatrix.resolve.project import ProjectFiles
from repromatrix.settings import load_settings, split_extra_index
from repromatrix.study.model import Matrix, Mount, Repro, UserText
from repromatrix.study.project import read_project
from repromatrix.study.schema import ReproSpec, StudySpec, check_requirement
from repromatrix.study.script_header import read_header
from repromatrix.study.source_release import split_release, unpacked_release


def build_repro(
    name: str,
    spec: ReproSpec,
    study: StudySpec,
    matrix: Matrix,
    folder: Path,
    project: Path | None,
    settings: Mapping[str, Any],
    where: Callable[..., str],
) -> Repro:
    script = _existing(folder, spec.script, "file", where("script")) if spec.script else None
    typed = _typed_environment(spec, study, folder, where)
    header = EnvironmentSpec(as_of="")
    if script:
        is_installed = project and spec.install != "none" and ProjectFiles.read(project).is_package
        header = read_header(script, typed, project if is_installed else None, settings)
    lists = []
    if spec.requirements:
        place = where("requirements")
        listed = read_package_list(_existing(folder, spec.requirements, "file", place))
        lists.append((listed, f"{place}: in {spec.requirements}"))
    has_dependencies = bool(header.requires or header.unnamed)
    own = read_project(project, spec, where, script_has_dependencies=has_dependencies)
    if own.listed:
        lists.append((own.listed, f"{where('project')}: in its files"))
    root = project or (script.parent if script else folder)
    for number, pattern in enumerate(spec.files):
        _check_files(root, pattern, where("files", number))
    grouped = read_groups(project, spec.groups, where("groups")) if project else []
    written_date = study.as_of if "as_of" in study.model_fields_set else None
    repro = Repro(
        name=name,
        spec=spec,
        folder=folder,
        matrix=matrix,
        script=script,
        project=project,
        installs_project=own.is_installed,
        environment=replace(
            _with_header(typed, header),
            requires=_joined(typed.requires, header.requires, grouped),
            declared=own.declared,
            requires_python=header.requires_python or own.requires_python,
            as_of=spec.as_of or written_date or header.as_of or study.as_of,
        ),
        to_verify=tuple(
            UserText(text, where(key, number))
            for key in ("requires", "overrides", "no_deps")
            for number, text in enumerate(getattr(spec, key))
        ),
        mounts=tuple(_mount(x, folder, where("mounts", n)) for n, x in enumerate(spec.mounts)),
    )
    for listed, place in lists:
        repro = with_list(repro, listed, place)
    requires = repro.environment.requires
    implied = _implied_requirements(spec, set(map(name_of, requires)))
    environment = replace(repro.environment, requires=(*requires, *implied))
    return replace(repro, environment=environment, notes=(*repro.notes, *own.notes))


def _typed_environment(
    spec: ReproSpec, study: StudySpec, folder: Path, where: Callable[..., str]
) -> EnvironmentSpec:
    """Return what the keys of the study itself ask for."""
    requires, unnamed = located(spec.requires, folder, partial(where, "requires"))
    indexes, find_links = spec.indexes + study.indexes, spec.find_links + study.find_links
    return EnvironmentSpec(
        requires=requires,
        unnamed=unnamed,
        indexes=tuple(_extra_index(x, folder, where("indexes")) for x in indexes),
        find_links=tuple(_extra_index(x, folder, where("find_links")) for x in find_links),
        overrides=all_named(spec.overrides, folder, partial(where, "overrides")),
        constraints=spec.constraints,
        build_constraints=spec.build_constraints,
        excludes=spec.excludes,
        no_deps=all_named(spec.no_deps, folder, partial(where, "no_deps")),
        extras=spec.extras,
        try_unsupported=spec.try_unsupported,
        cuda_libraries=spec.cuda_libraries or study.cuda_libraries,
        apt=spec.apt,
        wheels_only=spec.wheels_only,
        conda=spec.conda,
    )


def _with_header(typed: EnvironmentSpec, header: EnvironmentSpec) -> EnvironmentSpec:
    return replace(
        typed,
        unnamed=_joined(typed.unnamed, header.unnamed),
        indexes=_joined(typed.indexes, header.indexes),
        find_links=_joined(typed.find_links, header.find_links),
        overrides=_joined(typed.overrides, header.overrides),
        constraints=_joined(typed.constraints, header.constraints),
        build_constraints=_joined(typed.build_constraints, header.build_constraints),
        excludes=_joined(typed.excludes, header.excludes),
        extras=_joined(typed.extras, header.extras),
    )


def _joined(*lists: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain(*lists)))


def find_project(
    typed: str, folder: Path, settings: Mapping[str, Any], where: Callable[..., str]
) -> Path:
    """Return the folder of a project, which may be a release. `settings` are the study's."""
    if release := split_release(typed, folder):
        return unpacked_release(*release, load_settings(settings), where("project"))
    return _existing(folder, typed, "folder", where("project"))


def with_list(repro: Repro, listed: PackageList, where: str) -> Repro:
    """Add a package list to what a repro installs."""
    old = repro.environment
    try:
        requires = (*old.requires, *map(check_requirement, listed.requirements))
        constraints = (*old.constraints, *map(check_requirement, listed.constraints))
    except ValueError as error:
        raise InputError(f"{where}, {error}.") from None
    ranges = filter(None, (repro.listed_requires_python, listed.requires_python))
    return replace(
        repro,
        environment=replace(
            with_addresses(old, listed, repro.project),
            requires=tuple(dict.fromkeys(requires)),
            constraints=constraints,
        ),
        notes=(*repro.notes, *listed.notes_if_installed),
        named_python=repro.named_python or listed.python,
        listed_requires_python=",".join(dict.fromkeys(ranges)) or None,
    )


def with_addresses(
    spec: EnvironmentSpec, listed: PackageList, project: Path | None
) -> EnvironmentSpec:
    """Add a package list's addresses, further indexes, overrides and excludes to an environment."""
    # The project's `install` key says how much of it is installed, whatever `-e .` says.
    own = project and project.resolve()
    direct = (text for text in listed.direct if not own or _folder_named(text) != own)
    decided = {*map(name_of, (*spec.overrides, *spec.excludes))}
    known = (*spec.indexes, *spec.find_links)
    new = (url for url in (*listed.indexes, *listed.find_links) if url not in known)
    return replace(
        spec,
        direct=_joined(spec.direct, direct),
        indexes=_joined(spec.indexes, listed.indexes),
        find_links=_joined(spec.find_links, listed.find_links),
        optional_indexes=(*spec.optional_indexes, *new),
        overrides=(*spec.overrides, *(x for x in listed.overrides if name_of(x) not in decided)),
        excludes=(*spec.excludes, *(x for x in listed.excludes if x not in decided)),
    )


def with_list_file(repro: Repro, file: Path | str) -> Repro:
    """Add the list that `-r` names, whose range of Pythons bounds the cells as a script's does."""
    listed = read_package_list(_existing(Path.cwd(), str(file), "file", "-r"))
    repro = with_list(repro, listed, f"-r: in {file}")
    ranges = filter(None, (repro.environment.requires_python, listed.requires_python))
    bounded = replace(repro.environment, requires_python=",".join(ranges) or None)
    return replace(repro, environment=bounded)


def located(
    texts: Sequence[str], folder: Path, where: Callable[[int], str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Turn the paths among requirements into URLs. Return those with a name, and those without."""
    named, bare = [], []
    for number, text in enumerate(texts):
        typed = read_address(text)
        if typed is None or (typed.name and typed.location.startswith(WEB)):
            named.append(text)
            continue
        address = typed.starting_from(folder)
        if why := why_no_package(address.location):
            fix = f"Paths start from {folder}."
            if address.location.endswith((".txt", ".in")):
                fix = "Give a list of packages as `requirements`, or with -r."
            raise InputError(f"{where(number)}: '{typed.location}' {why}. {fix}")
        if address.name:
            named.append(str(Requirement(str(address))))
        else:
            bare.append(str(address))
    return tuple(named), tuple(bare)


def all_named(texts: Sequence[str], folder: Path, where: Callable[..., str]) -> tuple[str, ...]:
    named, bare = located(texts, folder, where)
    if bare:
        raise InputError(f"{where()}: '{shown(bare[0])}' needs a name. Write it as NAME @ ADDRESS.")
    return named


def _folder_named(entry: str) -> Path | None:
    address = split_address(entry)
    return path.resolve() if not address.is_git and (path := local_path(address.location)) else None


def _extra_index(text: str, folder: Path, where: str) -> str:
    """Return a further index or a find-links page, with a folder turned into a URL."""
    packages, typed = split_extra_index(text)
    url = Address(typed).starting_from(folder).location
    if (path := local_path(url)) and not os.path.exists(path):
        raise InputError(f"{where}: there is no folder '{typed}'. Paths start from {folder}.")
    return f"{','.join(packages)}={url}" if packages else url


def _implied_requirements(spec: ReproSpec, named: set[str]) -> list[str]:
    if (spec.script or "").endswith(".ipynb"):
        return [] if "ipython" in named else ["ipython"]
    runs_pytest = spec.command[:1] == ("pytest",) or spec.command[1:3] == ("-m", "pytest")
    return ["pytest"] if runs_pytest and "pytest" not in named else []


def _existing(folder: Path, typed: str, kind: str, where: str) -> Path:
    path = Path(os.path.normpath(folder / os.path.expanduser(typed)))
    if os.path.isfile(path) if kind == "file" else os.path.isdir(path):
        return path
    beside = os.listdir(path.parent) if os.path.isdir(path.parent) else []
    if kind == "file" and " -" in typed:
        advice = "A script's arguments go under `args`."
    else:
        advice = did_you_mean(path.name, beside) or f"Paths start from {folder}."
    raise InputError(f"{where}: there is no {kind} '{typed}'. {advice}")


def _check_files(root: Path, pattern: str, where: str) -> None:
    if not Path(pattern).parts or os.path.isabs(pattern):
        raise InputError(f"{where}: '{pattern}' is not inside {root}. List it under `mounts`.")
    if any("**" in part and part != "**" for part in Path(pattern).parts):
        raise InputError(f"{where}: in '{pattern}', ** must stand alone, as in data/**/*.csv.")
    if not any(root.glob(pattern)):
        raise InputError(f"{where}: nothing in {root} matches '{pattern}'. Check the spelling.")


def _mount(text: str, folder: Path, where: str) -> Mount:
    parts = text.split(":")
    mode = parts.pop() if parts[-1] in ("ro", "rw") and len(parts) > 1 else "ro"
    host = (folder / os.path.expanduser(parts[0])).resolve()
    target = PurePosixPath(parts[1] if len(parts) > 1 else host.name)
    if len(parts) > 2 or ".." in target.parts or not target.name:
        raise InputError(f"{where}: write a mount as PATH, PATH:TARGET or PATH:TARGET:rw.")
    if not host.exists():
        raise InputError(f"{where}: there is no '{parts[0]}' to mount. Paths start from {folder}.")
    return Mount(host, str(target), mode == "rw")
