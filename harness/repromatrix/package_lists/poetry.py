"""Read Poetry's tables in a pyproject.toml. Its own library translates the version ranges."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.model import SourceLine, quoted
from repromatrix.package_lists.toml_document import Table, TomlFile

if TYPE_CHECKING:
    from poetry.core.constraints.version import VersionConstraint

_MAX_RANGE_CHARACTERS = 500
_EXTRA = re.compile(r"""\bextra *+[=!]= *+["'][^"']*+["']""")


def read_poetry(file: TomlFile, folder: Path | None, collector: Collector) -> None:
    poetry = file.get(file.root, "tool.poetry", dict)
    metadata = collector.metadata
    metadata.name = metadata.name or file.get(poetry, "name", str) or None
    metadata.classifiers += file.each(poetry, "classifiers", str)
    dependencies = dict(file.get(poetry, "dependencies", dict))
    python = file.checked(dependencies.pop("python", ""), str, "python")
    require_python(python, file.place_of_key("python"), collector)

    # Where [project] has the dependencies, Poetry's table only says more about locking them.
    if not file.get(file.root, "project.dependencies", list):
        wanted = {name: x for name, x in dependencies.items() if not _is_optional(x)}
        _add_table(file, wanted, folder, collector)
    extras = file.get(poetry, "extras", dict)
    for extra in extras:
        names = {canonicalize_name(str(name)) for name in file.checked(extras[extra], list, extra)}
        table = {
            name: given for name, given in dependencies.items() if canonicalize_name(name) in names
        }
        _add_table(file, table, folder, collector.optional(extra, is_extra=True))
        collector.skip_extra(extra, file.place_of_key(extra))
    groups = [
        (name, file.get(file.checked(group, dict, name), "dependencies", dict))
        for name, group in file.get(poetry, "group", dict).items()
    ]
    for name, table in [("dev", file.get(poetry, "dev-dependencies", dict)), *groups]:
        if table:
            _add_table(file, table, folder, collector.optional(name, is_extra=False))
            collector.skip(name, "is an optional group", file.place(f"group.{name}", "dev-dep"))
    for source in file.each(poetry, "source", dict):
        url = file.get(source, "url", str)
        collector.add_source(url, file.place(url), folder, is_index=not url.endswith(".html"))


def require_python(constraint: str, place: SourceLine, collector: Collector) -> None:
    with collector.entry():
        # Whoever writes `python = "3.10"` means any of its patch releases.
        constraint = re.sub(r"^(3\.\d+)$", r"\1.*", constraint)
        collector.require_python(_specifiers(constraint, place), place)


def without_extras(marker: str) -> str:
    """Return a lock's marker as if each extra that it asks about were wanted."""
    return _EXTRA.sub('python_version >= "3"', marker)


def _is_optional(given: object) -> bool:
    choices = given if isinstance(given, list) else [given]
    return all(isinstance(choice, dict) and choice.get("optional") for choice in choices)


def _add_table(file: TomlFile, table: Table, folder: Path | None, collector: Collector) -> None:
    for name, given in table.items():
        place = file.place_of_key(name)
        for choice in given if isinstance(given, list) else [given]:
            with collector.entry():
                keys = {"version": choice} if isinstance(choice, str) else choice
                _add(file, name, file.checked(keys, dict, name), place, folder, collector)


def _add(
    file: TomlFile,
    name: str,
    keys: Table,
    place: SourceLine,
    folder: Path | None,
    collector: Collector,
) -> None:
    markers = [without_extras(file.get(keys, "markers", str))]
    if python := file.get(keys, "python", str):
        markers.append(_python_marker(python, place))
    if platform := file.get(keys, "platform", str):
        markers.append(f'sys_platform == "{platform}"')
    specifiers = _specifiers(file.get(keys, "version", str), place)
    collector.add_table(name, keys, specifiers, markers, place, folder)


def _parse(constraint: str, place: SourceLine) -> "VersionConstraint":
    # poetry-core is slow to import, and most lists are not Poetry's.
    from poetry.core.constraints.version import parse_constraint

    problem = place.error(f"{quoted(constraint)} is not a range of versions. Write it as ^1.2.")
    if len(constraint) > _MAX_RANGE_CHARACTERS:
        raise problem
    try:
        parsed = parse_constraint(constraint.strip() or "*")
    except (ValueError, AssertionError):
        raise problem from None
    if parsed.is_empty():
        raise problem
    return parsed


def _specifiers(constraint: str, place: SourceLine) -> str:
    parsed = _parse(constraint, place)
    if parsed.is_any():
        return ""
    text = str(parsed)
    try:
        return str(SpecifierSet(f"=={text}" if text[0].isdigit() else text))
    except InvalidSpecifier:
        # pip has no "or", so the range runs from the lowest alternative to the highest.
        first, *_, last = [parsed.flatten()[0], *parsed.flatten()]
        low = first.min and f"{'>=' if first.include_min else '>'}{first.min}"
        high = last.max and f"{'<=' if last.include_max else '<'}{last.max}"
        return ",".join(bound.removesuffix(".dev0") for bound in (low, high) if bound)


def _python_marker(constraint: str, place: SourceLine) -> str:
    from poetry.core.packages.utils.utils import create_nested_marker

    return create_nested_marker("python_version", _parse(constraint, place))
