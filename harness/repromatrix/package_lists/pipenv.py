"""Read Pipenv's Pipfile and Pipfile.lock."""

from pathlib import Path

from packaging.markers import default_environment

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.model import SourceLine, quoted
from repromatrix.package_lists.toml_document import Table, TomlFile

_SETTINGS = ("source", "requires", "scripts", "pipenv", "packages")


def is_pipfile(file: TomlFile) -> bool:
    return any(isinstance(file.root.get(key), dict) for key in ("packages", "dev-packages"))


def read_pipfile(file: TomlFile, folder: Path | None, collector: Collector) -> None:
    sources = file.each(file.root, "source", dict)
    requires = file.get(file.root, "requires", dict)
    _read_settings(sources, requires, file.place("[[source]]"), folder, collector)
    for name, given in file.get(file.root, "packages", dict).items():
        add_package(name, given, file.place_of_key(name), folder, collector)
    for group, table in file.root.items():
        if group not in _SETTINGS and isinstance(table, dict) and table:
            collector.skip(group, "is an optional group", file.place(f"[{group}]"))
            optional = collector.optional(group, is_extra=False)
            for name, given in table.items():
                add_package(name, given, file.place_of_key(name), folder, optional)


def read_pipfile_lock(
    root: Table, text: str, name: str, folder: Path | None, collector: Collector
) -> None:
    def table(parent: Table, key: str) -> Table:
        if not isinstance(value := parent.get(key, {}), dict):
            raise SourceLine(name, 1).error(
                f"{quoted(key)} is not as Pipenv writes it. Lock it again."
            )
        return value

    meta = table(root, "_meta")
    sources = meta.get("sources")
    sources = [x for x in sources if isinstance(x, dict)] if isinstance(sources, list) else []
    _read_settings(sources, table(meta, "requires"), SourceLine(name, 1), folder, collector)
    lines = {line.strip(' \t":{'): number for number, line in enumerate(text.split("\n"), 1)}
    # The groups are locked apart, so they may disagree. The default one wins.
    packages = {
        package: given
        for group in sorted(root.keys() - {"_meta"}, key=lambda group: (group == "default", group))
        for package, given in table(root, group).items()
    }
    for package, given in packages.items():
        add_package(package, given, SourceLine(name, lines.get(package, 1)), folder, collector)


def add_package(
    name: str, given: object, place: SourceLine, folder: Path | None, collector: Collector
) -> None:
    """Add `name = "range"` or `name = {...}`, as Pipenv and pixi write a package from the index."""
    with collector.entry():
        keys = {"version": given} if isinstance(given, str) else given
        if not isinstance(keys, dict) or not isinstance(version := keys.get("version", ""), str):
            raise place.error(
                f'{quoted(name)} has no range of versions. Write it as "==1.2" or "*".'
            )
        markers = [f"{key} {keys[key]}" for key in default_environment() if key in keys]
        version = version.strip()
        specifiers = "" if version == "*" else f"=={version}" if version[:1].isdigit() else version
        collector.add_table(name, keys, specifiers, [*markers, keys.get("markers")], place, folder)


def _read_settings(
    sources: list[Table],
    requires: Table,
    place: SourceLine,
    folder: Path | None,
    collector: Collector,
) -> None:
    if python := requires.get("python_full_version") or requires.get("python_version"):
        with collector.entry():
            collector.limit_python(
                f"=={python}.*" if str(python)[0].isdigit() else str(python), place
            )
    for source in sources:
        # Every Pipfile names the usual index, as "pypi".
        if source.get("name") != "pypi" and (url := str(source.get("url", ""))):
            collector.add_source(url, place, folder, is_index=not url.endswith(".html"))
