"""Read Pipenv's Pipfile and Pipfile.lock."""

from packaging.markers import default_environment

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.toml_document import Table

_SETTINGS = ("source", "requires", "scripts", "pipenv", "packages")


def is_pipfile(root: Table) -> bool:
    return any(isinstance(root.get(key), dict) for key in ("packages", "dev-packages"))


def read_pipfile(root: Table, collector: Collector) -> None:
    _read_settings(root, root.tables("source"), collector)
    add_packages(root.table("packages"), collector)
    for group, table in root.items():
        if group not in _SETTINGS and isinstance(table, dict) and table:
            collector.skip(group, "is an optional group", root.place(f"[{group}]"))
            add_packages(root.as_table(table, group), collector.group())


def read_pipfile_lock(root: Table, collector: Collector) -> None:
    _read_settings(root.table("_meta"), root.tables("_meta.sources"), collector)
    packages = Table({}, root.source)
    # The groups are locked apart, so they may disagree. The default one wins.
    for group in sorted(root.keys() - {"_meta"}, key=lambda group: (group == "default", group)):
        packages.update(root.as_table(root[group], group))
    add_packages(packages, collector)


def add_packages(packages: Table, collector: Collector) -> None:
    """Add each `name = "range"` or `name = {...}`, as Pipenv and pixi write PyPI's packages."""
    for name, given in packages.items():
        with collector.entry():
            keys = packages.as_package(given, name)
            markers = [f"{key} {keys[key]}" for key in default_environment() if key in keys]
            markers.append(str(keys.get("markers") or ""))
            version = keys.text("version").strip()
            allowed = "" if version == "*" else f"=={version}" if version[:1].isdigit() else version
            collector.add_table(name, keys, allowed, markers, packages.place_of_key(name))


def _read_settings(settings: Table, sources: list[Table], collector: Collector) -> None:
    requires, place = settings.table("requires"), settings.place("[[source]]")
    if python := str(requires.get("python_full_version") or requires.get("python_version") or ""):
        with collector.entry():
            collector.limit_python(f"=={python}.*" if python[0].isdigit() else python, place)
    for source in sources:
        # Every Pipfile names the usual index, as "pypi".
        if source.get("name") != "pypi":
            url = source.text("url")
            collector.add_source(url, place, is_index=not url.endswith(".html"))
