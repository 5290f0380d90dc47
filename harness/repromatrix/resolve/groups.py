"""A project's dependency groups: the standard ones, and those of uv, PDM and Poetry."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from packaging.dependency_groups import resolve_dependency_groups
from packaging.utils import canonicalize_name

from repromatrix.errors import InputError, suggest
from repromatrix.resolve.project import ProjectFiles


def group_names(folder: Path) -> list[str]:
    return list(_tables(folder))


def read_groups(folder: Path, names: tuple[str, ...], where: str) -> list[str]:
    """Return the requirements of these groups, with those of the groups that they include."""
    tables = _tables(folder) if names else {}
    if absent := [name for name in names if canonicalize_name(name) not in tables]:
        advice = suggest(absent[0], tables) if tables else "Its pyproject.toml has none."
        raise InputError(f"{where}: the project has no dependency group '{absent[0]}'. {advice}")
    try:
        return list(dict.fromkeys(resolve_dependency_groups(tables, *names)))
    except (ExceptionGroup, ValueError) as error:
        first = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
        problem = str(first).partition("\n")[0]
        raise InputError(f"{where}: mend the group in pyproject.toml: {problem}.") from None


def _tables(folder: Path) -> dict[str, list[Any]]:
    """Return every tool's groups in the standard form."""
    tables: dict[str, list[Any]] = defaultdict(list)
    try:
        for name, entries in _written(ProjectFiles.read(folder).pyproject, folder.absolute()):
            if isinstance(entries, str):
                raise ValueError(f"'{name}' must be a list")
            tables[str(canonicalize_name(name))] += entries
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"{folder / 'pyproject.toml'}: a dependency group is malformed ({error}). Mend it."
        ) from None
    return dict(tables)


def _written(pyproject: Mapping[str, Any], folder: Path) -> Iterator[tuple[str, Any]]:
    yield from pyproject.get("dependency-groups", {}).items()
    tool = pyproject.get("tool", {})
    if listed := tool.get("uv", {}).get("dev-dependencies"):
        yield "dev", listed
    for name, listed in tool.get("pdm", {}).get("dev-dependencies", {}).items():
        editable = (text.removeprefix("-e ") for text in listed)
        yield name, [x.replace("file:///${PROJECT_ROOT}", folder.as_uri()) for x in editable]
    poetry = tool.get("poetry", {})
    if table := poetry.get("dev-dependencies"):
        yield "dev", _from_poetry(table, folder)
    for name, group in poetry.get("group", {}).items():
        yield name, _from_poetry(group.get("dependencies", {}), folder)
        yield name, [{"include-group": other} for other in group.get("include-groups", ())]


def _from_poetry(table: Mapping[str, Any], folder: Path) -> Iterator[str]:
    # poetry-core is slow to import, and most projects are not Poetry's.
    from poetry.core.factory import Factory

    for name, given in table.items():
        for choice in given if isinstance(given, list) else [given]:
            yield Factory.create_dependency(name, choice, root_dir=folder).to_pep_508(resolved=True)
