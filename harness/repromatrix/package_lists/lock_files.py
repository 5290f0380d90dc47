"""uv.lock and pylock.toml."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import chain, repeat

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.model import Place, quoted
from repromatrix.package_lists.toml_files import Table, TomlFile

_OUTSIDE_THE_INDEX = {
    "editable": "is an editable install",
    "virtual": "is the project itself",
    "directory": "is a folder on the machine that made the lock",
    "path": "is a file on the machine that made the lock",
    "git": "comes from version control",
    "vcs": "comes from version control",
    "url": "comes from an address outside the index",
    "archive": "comes from an archive outside the index",
}
# Past this many ways to need a package, it is taken to be always needed.
_MAX_CONDITIONS = 24

_Condition = frozenset[str]
"""Markers that must all hold."""


def read_pylock(file: TomlFile, collector: Collector) -> None:
    for package, place in _packages(file, "packages", collector):
        _add(file, package, package, file.get(package, "marker", str), place, collector)


def read_uv_lock(file: TomlFile, collector: Collector) -> None:
    if file.get(file.root, "conflicts", list):
        raise file.place("conflicts").error(
            "locks extras or groups that exclude each other. Choose among them with "
            "`uv export --extra NAME`, and give that output instead."
        )
    packages = _packages(file, "package", collector)
    needed_when = _conditions(file, [package for package, _ in packages])
    for index, (package, place) in enumerate(packages):
        forks = file.each(package, "resolution-markers", str)
        conditions = needed_when.get((index, "")) or [frozenset([fork]) for fork in forks]
        source = file.get(package, "source", dict)
        _add(file, package, source, _marker(conditions), place, collector)


def _packages(file: TomlFile, key: str, collector: Collector) -> list[tuple[Table, Place]]:
    place = file.place("requires-python")
    collector.limit_python(file.get(file.root, "requires-python", str), place)
    places = chain(file.places_of_tables(key), repeat(file.place(key)))
    return list(zip(file.each(file.root, key, dict), places, strict=False))


def _add(
    file: TomlFile, package: Table, source: Table, marker: str, place: Place, collector: Collector
) -> None:
    name, version = file.get(package, "name", str), file.get(package, "version", str)
    why = next((why for key, why in _OUTSIDE_THE_INDEX.items() if key in source), None)
    if why:
        collector.skip(f"{name} {version}", why, place)
    elif not name or not version:
        raise place.error(f"the package {quoted(name)} lacks a name or version. Lock it again.")
    else:
        collector.add(f"{name}=={version}{'; ' if marker else ''}{marker}", place)


def _conditions(file: TomlFile, packages: list[Table]) -> dict[tuple[int, str], list[_Condition]]:
    """When each package, by position and extra, is needed.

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
