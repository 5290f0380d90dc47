"""Read the locks that are written in TOML: uv's, Poetry's, PDM's and pylock.toml."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path
from urllib.parse import parse_qs

from repromatrix.package_lists import poetry
from repromatrix.package_lists.collector import Collector, with_marker
from repromatrix.package_lists.model import SourceLine, quoted
from repromatrix.package_lists.toml_document import Table, TomlFile
from repromatrix.resolve.addresses import location_in_table

_OUTSIDE_THE_INDEX = {
    "git": "comes from version control",
    "editable": "is an editable install",
    "virtual": "is the project itself",
    "directory": "is a folder on the machine that made the lock",
    "path": "is a file on the machine that made the lock",
    "vcs": "comes from version control",
    "url": "comes from an address outside the index",
    "archive": "comes from an archive outside the index",
}
# Past this many ways to need a package, it is taken to be always needed.
_MAX_CONDITIONS = 24

_Condition = frozenset[str]
"""A condition is a set of markers that must all hold."""


def is_lock(file: TomlFile) -> bool:
    keys = {key.lower(): value for key, value in file.root.items()}
    # pixi.toml has a [package] table, where a lock has a list of them.
    return "lock-version" in keys or isinstance(keys.get("package"), list)


def read_lock(file: TomlFile, folder: Path | None, collector: Collector) -> None:
    metadata = file.get(file.root, "metadata", dict)
    if file.get(file.root, "lock-version", str):
        _read_pylock(file, folder, collector)
    elif "content_hash" in metadata or "lock_version" in metadata:
        _read_pdm_lock(file, folder, collector)
    elif "metadata" in file.root:
        _read_poetry_lock(file, folder, collector)
    else:
        _read_uv_lock(file, folder, collector)


def _read_poetry_lock(file: TomlFile, folder: Path | None, collector: Collector) -> None:
    poetry.require_python(
        file.get(file.root, "metadata.python-versions", str),
        file.place("[metadata]"),
        collector,
    )
    for package, place in _locked_packages(file, "package", collector):
        source = file.get(package, "source", dict)
        kind, url = file.get(source, "type", str), file.get(source, "url", str)
        if kind == "legacy" and url not in collector.indexes:
            collector.add_source(url, place, folder, is_index=True)
        key = {"git": "git", "url": "url", "directory": "directory", "file": "path"}.get(kind)
        commit = source.get("resolved_reference") or source.get("reference")
        source = (
            {key: url, "rev": commit, "subdirectory": source.get("subdirectory")} if key else {}
        )
        _add_locked(file, package, source, _poetry_marker(file, package), place, folder, collector)


def _poetry_marker(file: TomlFile, package: Table) -> str:
    given = package.get("markers", package.get("marker", ""))
    # A table has one marker for each group, and a group that it lacks always needs the package.
    by_group = given if isinstance(given, dict) else {"main": given}
    groups = file.each(package, "groups", str) if isinstance(given, dict) else ["main"]
    markers = [file.checked(by_group.get(group, ""), str, "markers") for group in groups]
    if not all(markers):
        return ""
    return poetry.without_extras(" or ".join(f"({each})" for each in dict.fromkeys(markers)))


def _read_pdm_lock(file: TomlFile, folder: Path | None, collector: Collector) -> None:
    targets = file.each(file.root, "metadata.targets", dict)
    if len(targets) == 1:
        allowed = file.get(targets[0], "requires_python", str)
        collector.require_python(allowed, file.place("requires_python"))
    for package, place in _locked_packages(file, "package", collector):
        # PDM lists a package again for each of its extras.
        if not package.get("extras"):
            marker = file.get(package, "marker", str)
            _add_locked(file, package, package, marker, place, folder, collector)


def _read_pylock(file: TomlFile, folder: Path | None, collector: Collector) -> None:
    for package, place in _locked_packages(file, "packages", collector):
        source = {
            kind: table.get("url") or table.get("path")
            for kind in ("vcs", "directory", "archive")
            if (table := file.get(package, kind, dict))
        }
        if (vcs := file.get(package, "vcs", dict)).get("type") == "git":
            source = {**vcs, "git": source["vcs"], "rev": vcs.get("commit-id")}
        marker = file.get(package, "marker", str)
        _add_locked(file, package, source, marker, place, folder, collector)


def _read_uv_lock(file: TomlFile, folder: Path | None, collector: Collector) -> None:
    if file.get(file.root, "conflicts", list):
        raise file.place("conflicts").error(
            "locks extras or groups that exclude each other. Choose among them with "
            "`uv export --extra NAME`, and give that output instead."
        )
    packages = _locked_packages(file, "package", collector)
    needed_when = _conditions(file, [package for package, _ in packages])
    for index, (package, place) in enumerate(packages):
        forks = file.each(package, "resolution-markers", str)
        conditions = needed_when.get((index, "")) or [frozenset([fork]) for fork in forks]
        source = file.get(package, "source", dict)
        if git := file.get(source, "git", str):
            address, _, commit = git.partition("#")
            address, _, query = address.partition("?")
            (inside, *_) = parse_qs(query).get("subdirectory", [""])
            source = {"git": address, "rev": commit, "subdirectory": inside}
        _add_locked(file, package, source, _marker(conditions), place, folder, collector)


def _locked_packages(
    file: TomlFile, key: str, collector: Collector
) -> list[tuple[Table, SourceLine]]:
    place = file.place("requires-python")
    collector.require_python(file.get(file.root, "requires-python", str), place)
    places = chain(file.places_of_tables(key), repeat(file.place(key)))
    return list(zip(file.each(file.root, key, dict), places, strict=False))


def _add_locked(
    file: TomlFile,
    package: Table,
    source: Table,
    marker: str,
    place: SourceLine,
    folder: Path | None,
    collector: Collector,
) -> None:
    name, version = file.get(package, "name", str), file.get(package, "version", str)
    why = next((why for key, why in _OUTSIDE_THE_INDEX.items() if key in source), None)
    if why and (location := location_in_table(source)):
        spelled = with_marker(f"{name} @ {location}", marker)
        collector.add_location(f"{name} {version}", spelled, place, folder, why)
    elif why:
        collector.skip(f"{name} {version}", why, place)
    elif not name or not version:
        raise place.error(f"the package {quoted(name)} lacks a name or version. Lock it again.")
    else:
        collector.add(with_marker(f"{name}=={version}", marker), place)


def _conditions(file: TomlFile, packages: list[Table]) -> dict[tuple[int, str], list[_Condition]]:
    """Return the conditions under which each package is needed, by its index and extra.

    uv writes markers on the edges between packages, so they are carried down from the project.
    """
    by_name = defaultdict(list)
    for index, package in enumerate(packages):
        by_name[file.get(package, "name", str)].append(index)
    pending: deque[tuple[int, str, _Condition]] = deque(
        (index, extra, frozenset())
        for index, package in enumerate(packages)
        if _is_project(file, package)
        for extra in ("", *file.get(package, "optional-dependencies", dict))
    )
    found: dict[tuple[int, str], list[_Condition]] = defaultdict(list)
    arrivals: dict[tuple[int, str], int] = defaultdict(int)
    while pending:
        index, extra, condition = pending.popleft()
        known = found[index, extra]
        if any(other <= condition for other in known):
            continue
        arrivals[index, extra] += 1
        if arrivals[index, extra] > _MAX_CONDITIONS:
            condition = frozenset()
        known[:] = [*(other for other in known if not condition <= other), condition]
        for edge in _edges(file, packages[index], extra):
            marker, version = file.get(edge, "marker", str), file.get(edge, "version", str)
            onward = condition | {marker} if marker else condition
            pending.extend(
                (target, wanted, onward)
                for target in by_name[file.get(edge, "name", str)]
                if version in ("", packages[target].get("version"))
                for wanted in ("", *file.each(edge, "extra", str))
            )
    return found


def _is_project(file: TomlFile, package: Table) -> bool:
    return not {"editable", "virtual"}.isdisjoint(file.get(package, "source", dict))


def _edges(file: TomlFile, package: Table, extra: str) -> Iterator[Table]:
    if extra:
        lists = [file.get(package, "optional-dependencies", dict).get(extra, [])]
    else:
        groups = file.get(package, "dev-dependencies", dict)
        lists = [file.get(package, "dependencies", list), *groups.values()]
    for edges in lists:
        for edge in file.checked(edges, list, "dependencies"):
            yield file.checked(edge, dict, "dependencies")


def _marker(conditions: list[_Condition]) -> str:
    if not all(conditions):
        return ""
    return " or ".join(
        " and ".join(f"({marker})" if " or " in marker else marker for marker in sorted(condition))
        for condition in conditions
    )
