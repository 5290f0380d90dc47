"""Read Poetry's tables in a pyproject.toml. Its own library translates the version ranges."""

import re
from typing import TYPE_CHECKING

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.model import SourceLine, quoted
from repromatrix.package_lists.toml_document import Table

if TYPE_CHECKING:
    from poetry.core.constraints.version import VersionConstraint

_MAX_RANGE_CHARACTERS = 500
_EXTRA = re.compile(r"""\bextra *+[=!]= *+["'][^"']*+["']""")


def read_poetry(root: Table, collector: Collector) -> None:
    poetry = root.table("tool.poetry")
    metadata = collector.metadata
    metadata.name = metadata.name or poetry.text("name") or None
    metadata.classifiers += poetry.texts("classifiers")
    dependencies = poetry.table("dependencies")
    python = root.checked(dependencies.pop("python", ""), str, "python")
    require_python(python, root.place_of_key("python"), collector)

    # Where [project] has the dependencies, Poetry's table only says more about locking them.
    if not root.value("project.dependencies", list):
        wanted = [name for name, given in dependencies.items() if not _is_optional(given)]
        _add(dependencies, wanted, collector)
    for extra, listed in poetry.table("extras").items():
        names = {canonicalize_name(str(name)) for name in root.checked(listed, list, extra)}
        part = collector.extra(extra, root.place_of_key(extra))
        _add(dependencies, [x for x in dependencies if canonicalize_name(x) in names], part)
    groups = [
        (name, root.as_table(group, name).table("dependencies"))
        for name, group in poetry.table("group").items()
    ]
    for name, table in [("dev", poetry.table("dev-dependencies")), *groups]:
        if table:
            _add(table, list(table), collector.group())
            collector.skip(name, "is an optional group", root.place(f"group.{name}", "dev-dep"))
    for url in (source.text("url") for source in poetry.tables("source")):
        collector.add_source(url, root.place(url), is_index=not url.endswith(".html"))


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


def _add(table: Table, names: list[str], collector: Collector) -> None:
    """Add these of a table's packages, each of which may have several sets of keys."""
    for name in names:
        place = table.place_of_key(name)
        for choice in table[name] if isinstance(table[name], list) else [table[name]]:
            with collector.entry():
                keys = table.as_package(choice, name)
                markers = [without_extras(keys.text("markers"))]
                if python := keys.text("python"):
                    markers.append(_python_marker(python, place))
                if platform := keys.text("platform"):
                    markers.append(f'sys_platform == "{platform}"')
                specifiers = _specifiers(keys.text("version"), place)
                collector.add_table(name, keys, specifiers, markers, place)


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
