"""Read the lists that are written in TOML: pyproject.toml, uv.lock and pylock.toml."""

import re
import tomllib
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import Any, TypeVar

from packaging.utils import canonicalize_name

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.model import Place, printable, quoted
from repromatrix.package_lists.requirements_files import RequirementsReader

Table = dict[str, Any]
_Value = TypeVar("_Value", str, list[Any], dict[str, Any])
_KINDS = {str: "text in quotes", list: "a list", dict: "a table"}

_FREEZE_INSTEAD = "Give the output of `pip freeze` in its environment instead."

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
"""A condition is a set of markers that must all hold."""


class TomlFile:
    """Holds a TOML document, checks its values as they are read, and traces them to lines."""

    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self._text = text
        try:
            self.root: Table = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            line = re.search(r"at line (\d+)", str(error))
            raise Place(name, int(line[1]) if line else text.count("\n") + 1).error(
                f"is not valid TOML ({printable(str(error))[:200]}). Correct it, or copy it again."
            ) from None

    def place(self, *spellings: str) -> Place:
        """Return the line of the first spelling found, since tomllib keeps no positions."""
        found = (self._text.find(spelling) for spelling in spellings)
        position = next((position for position in found if position >= 0), 0)
        return Place(self.name, self._text.count("\n", 0, position) + 1)

    def places_of_tables(self, key: str) -> list[Place]:
        heading = re.compile(rf"\s*\[\[\s*{key}\s*\]\]", re.IGNORECASE)
        lines = enumerate(self._text.split("\n"), start=1)
        return [Place(self.name, number) for number, line in lines if heading.match(line)]

    def get(self, table: Table, path: str, kind: type[_Value]) -> _Value:
        """Return the value at a dotted path in any letter case, or an empty one if absent."""
        first, _, rest = path.partition(".")
        key = next((key for key in table if key.lower() == first), None)
        if key is None:
            return kind()
        if rest:
            return self.get(self.checked(table[key], dict, key), rest, kind)
        return self.checked(table[key], kind, key)

    def each(self, table: Table, path: str, kind: type[_Value]) -> list[_Value]:
        key = path.rpartition(".")[2]
        return [self.checked(item, kind, key) for item in self.get(table, path, list)]

    def checked(self, value: object, kind: type[_Value], key: str) -> _Value:
        if not isinstance(value, kind):
            raise self.place(key).error(
                f"`{printable(key)}` holds a value of the wrong kind. Make it {_KINDS[kind]}."
            )
        return value


def read_toml(text: str, name: str, folder: Path | None, collector: Collector) -> None:
    file = TomlFile(text, name)
    if file.get(file.root, "lock-version", str):
        _read_pylock(file, collector)
    elif "metadata" in file.root:
        raise file.place("[metadata]").error(
            "is a lock of Poetry's or PDM's, which is not read. Give `pip freeze`'s output instead."
        )
    elif file.get(file.root, "package", list):
        _read_uv_lock(file, collector)
    else:
        _read_pyproject(file, folder, collector)


def _read_pyproject(file: TomlFile, folder: Path | None, collector: Collector) -> None:
    project = file.get(file.root, "project", dict)
    dependencies = file.each(project, "dependencies", str)
    if not dependencies and file.get(file.root, "tool.poetry.dependencies", dict):
        raise file.place("[tool.poetry").error(
            f"lists dependencies in Poetry's form. {_FREEZE_INSTEAD}"
        )
    if not project:
        raise file.place().error(
            f"has no [project] table, and is not a lock file. {_FREEZE_INSTEAD}"
        )
    collector.limit_python(file.get(project, "requires-python", str), file.place("requires-python"))

    elsewhere = _named_outside_the_index(file)
    for text in dependencies:
        place = file.place(f'"{text}"', f"'{text}'", text.partition(";")[0])
        if canonicalize_name(re.split(r"[^\w.-]", text.strip(), maxsplit=1)[0]) in elsewhere:
            collector.skip(text, "comes from a checkout or address in [tool.uv.sources]", place)
        else:
            collector.add(text.strip(), place)
    if "dependencies" in file.each(project, "dynamic", str):
        _read_dynamic(file, folder, collector)
    for text in file.each(file.root, "tool.uv.constraint-dependencies", str):
        collector.add(text.strip(), file.place(text), constraint=True)
    _skip_optional_parts(file, collector)


def _named_outside_the_index(file: TomlFile) -> set[str]:
    names: set[str] = set()
    for name, given in file.get(file.root, "tool.uv.sources", dict).items():
        sources = given if isinstance(given, list) else [given]
        if any("index" not in file.checked(source, dict, name) for source in sources):
            names.add(canonicalize_name(name))
    return names


def _read_dynamic(file: TomlFile, folder: Path | None, collector: Collector) -> None:
    place = file.place("dynamic")
    named = file.get(file.root, "tool.setuptools.dynamic.dependencies", dict).get("file")
    if not named:
        raise place.error(f"leaves its dependencies to the build. {_FREEZE_INSTEAD}")
    reader = RequirementsReader(collector)
    for target in named if isinstance(named, list) else [named]:
        reader.include(file.checked(target, str, "file"), place, folder, constraint=False)


def _skip_optional_parts(file: TomlFile, collector: Collector) -> None:
    for path, kind in (("project.optional-dependencies", "extra"), ("dependency-groups", "group")):
        for name in file.get(file.root, path, dict):
            collector.skip(name, f"is an optional {kind}", file.place(f"{name} = [", name))
    for key in ("index", "find-links", "override-dependencies", "dev-dependencies"):
        if file.get(file.root, f"tool.uv.{key}", list):
            collector.skip(f"tool.uv.{key}", "is a setting of uv's", file.place(f"uv.{key}", key))


def _read_pylock(file: TomlFile, collector: Collector) -> None:
    for package, place in _locked_packages(file, "packages", collector):
        _add_locked(file, package, package, file.get(package, "marker", str), place, collector)


def _read_uv_lock(file: TomlFile, collector: Collector) -> None:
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
        _add_locked(file, package, source, _marker(conditions), place, collector)


def _locked_packages(file: TomlFile, key: str, collector: Collector) -> list[tuple[Table, Place]]:
    place = file.place("requires-python")
    collector.limit_python(file.get(file.root, "requires-python", str), place)
    places = chain(file.places_of_tables(key), repeat(file.place(key)))
    return list(zip(file.each(file.root, key, dict), places, strict=False))


def _add_locked(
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
