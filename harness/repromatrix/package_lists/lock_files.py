"""Read the locks that are written in TOML: uv's, Poetry's, PDM's and pylock.toml."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs, unquote

from packaging.utils import parse_sdist_filename, parse_wheel_filename

from repromatrix.package_lists import poetry
from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.markers import with_groups, with_marker
from repromatrix.package_lists.model import SourceLine, quoted
from repromatrix.package_lists.pyproject import FREEZE_INSTEAD
from repromatrix.package_lists.toml_document import Table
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


def is_lock(root: Table) -> bool:
    keys = {key.lower(): value for key, value in root.items()}
    # pixi.toml has a [package] table, where a lock has a list of them.
    return "lock-version" in keys or isinstance(keys.get("package"), list)


def read_lock(root: Table, collector: Collector) -> None:
    collector.require_python(root.text("requires-python"), root.place("requires-python"))
    if root.text("lock-version"):
        _read_pylock(root, collector)
    elif root.table("metadata").keys() & {"content_hash", "lock_version"}:
        _read_pdm_lock(root, collector)
    elif "metadata" in root:
        _read_poetry_lock(root, collector)
    else:
        _read_uv_lock(root, collector)


def _read_poetry_lock(root: Table, collector: Collector) -> None:
    allowed = root.text("metadata.python-versions")
    poetry.require_python(allowed, root.place("[metadata]"), collector)
    for package, place in root.placed_tables("package"):
        given = package.table("source")
        kind, url = given.text("type"), given.text("url")
        if kind == "legacy" and url not in collector.indexes:
            collector.add_source(url, place, is_index=True)
        key = {"git": "git", "url": "url", "directory": "directory", "file": "path"}.get(kind)
        commit = given.get("resolved_reference") or given.get("reference")
        source = {key: url, "rev": commit, "subdirectory": given.get("subdirectory")} if key else {}
        _add_locked(package, source, _poetry_marker(package), place, collector)


def _poetry_marker(package: Table) -> str:
    given = package.get("markers", package.get("marker", ""))
    # A table has one marker for each group, and a group that it lacks always needs the package.
    groups = package.texts("groups") if isinstance(given, dict) else ["main"]
    by_group = given if isinstance(given, dict) else {"main": given}
    markers = [package.checked(by_group.get(group, ""), str, "markers") for group in groups]
    if not all(markers):
        return ""
    return poetry.without_extras(" or ".join(f"({each})" for each in dict.fromkeys(markers)))


def _read_pdm_lock(root: Table, collector: Collector) -> None:
    if len(targets := root.tables("metadata.targets")) == 1:
        collector.require_python(targets[0].text("requires_python"), root.place("requires_python"))
    for package, place in root.placed_tables("package"):
        # PDM lists a package again for each of its extras.
        if not package.get("extras"):
            _add_locked(package, package, package.text("marker"), place, collector)


def _read_pylock(root: Table, collector: Collector) -> None:
    """Read what an installer takes by default: the default groups, and no extra."""
    if root.text("lock-version").partition(".")[0] != "1":
        raise root.place("lock-version").error(
            f"is in a format later than 1, which is not known. {FREEZE_INSTEAD}"
        )
    groups, optional = root.texts("default-groups"), collector.group()
    for package, place in root.placed_tables("packages"):
        given, source = package.text("marker"), _pylock_source(package)
        package.setdefault("version", _version_of_files(package))
        try:
            marker = given and with_groups(given, groups)
        except (ValueError, RecursionError):
            raise place.error(f"{quoted(given)} is not a marker. Lock it again.") from None
        if marker is None:
            collector.skip(package.text("name"), "is only in an extra or an optional group", place)
            _add_locked(package, source, "", place, optional)
        else:
            _add_locked(package, source, marker, place, collector)


def _pylock_source(package: Table) -> dict[str, Any]:
    for kind in ("vcs", "directory", "archive"):
        if table := package.table(kind):
            key = "git" if table.get("type") == "git" else kind
            location = table.get("url") or table.get("path")
            inside = table.get("subdirectory")
            return {key: location, "rev": table.get("commit-id"), "subdirectory": inside}
    return {}


def _version_of_files(package: Table) -> str:
    """Return the version in the name of a package's files, since a pylock.toml may state none."""
    file = (*package.tables("wheels"), package.table("sdist"))[0]
    name = file.text("name") or unquote(file.text("url") or file.text("path")).rpartition("/")[2]
    parse = parse_wheel_filename if name.endswith(".whl") else parse_sdist_filename
    try:
        return str(parse(name)[1])
    except ValueError:
        return ""


def _read_uv_lock(root: Table, collector: Collector) -> None:
    if root.value("conflicts", list):
        raise root.place("conflicts").error(
            "locks extras or groups that exclude each other. Choose among them with "
            "`uv export --extra NAME`, and give that output instead."
        )
    # Without its overrides, a lock's versions conflict.
    for each in root.tables("manifest.overrides"):
        text = with_marker(each.text("name") + each.text("specifier"), each.text("marker"))
        if each.keys() <= {"name", "specifier", "marker", "extras", "index"}:
            collector.override(text, root.place("overrides"))
    needed_when = _conditions(root.tables("package"))
    for index, (package, place) in enumerate(root.placed_tables("package")):
        forks = package.texts("resolution-markers")
        conditions = needed_when.get((index, "")) or [frozenset([fork]) for fork in forks]
        source = package.value("source", dict)
        if git := package.text("source.git"):
            address, _, commit = git.partition("#")
            address, _, query = address.partition("?")
            (inside, *_) = parse_qs(query).get("subdirectory", [""])
            source = {"git": address, "rev": commit, "subdirectory": inside}
        _add_locked(package, source, _marker(conditions), place, collector)


def _add_locked(
    package: Table, source: dict[str, Any], marker: str, place: SourceLine, collector: Collector
) -> None:
    name, version = package.text("name"), package.text("version")
    why = next((why for key, why in _OUTSIDE_THE_INDEX.items() if key in source), None)
    if why and (location := location_in_table(source)):
        spelled = with_marker(f"{name} @ {location}", marker)
        collector.add_location(f"{name} {version}", spelled, place, why)
    elif why:
        collector.skip(f"{name} {version}", why, place)
    elif not name or not version:
        raise place.error(f"the package {quoted(name)} lacks a name or version. Lock it again.")
    else:
        collector.add(with_marker(f"{name}=={version}", marker), place)


def _conditions(packages: list[Table]) -> dict[tuple[int, str], list[_Condition]]:
    """Return the conditions under which each package is needed, by its index and extra.

    uv writes markers on the edges between packages, so they are carried down from the project.
    """
    by_name = defaultdict(list)
    for index, package in enumerate(packages):
        by_name[package.text("name")].append(index)
    pending: deque[tuple[int, str, _Condition]] = deque(
        (index, extra, frozenset())
        for index, package in enumerate(packages)
        if package.table("source").keys() & {"editable", "virtual"}
        for extra in ("", *package.table("optional-dependencies"))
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
        for edge in _edges(packages[index], extra):
            marker, version = edge.text("marker"), edge.text("version")
            onward = condition | {marker} if marker else condition
            pending.extend(
                (target, wanted, onward)
                for target in by_name[edge.text("name")]
                if version in ("", packages[target].get("version"))
                for wanted in ("", *edge.texts("extra"))
            )
    return found


def _edges(package: Table, extra: str) -> Iterator[Table]:
    if extra:
        lists = [package.table("optional-dependencies").get(extra, [])]
    else:
        lists = [package.value("dependencies", list), *package.table("dev-dependencies").values()]
    for edges in lists:
        for edge in package.checked(edges, list, "dependencies"):
            yield package.as_table(edge, "dependencies")


def _marker(conditions: list[_Condition]) -> str:
    if not all(conditions):
        return ""
    return " or ".join(
        " and ".join(f"({marker})" if " or " in marker else marker for marker in sorted(condition))
        for condition in conditions
    )
