"""The dependencies that a pyproject.toml declares."""

import re
from pathlib import Path

from packaging.utils import canonicalize_name

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.requirements_files import RequirementsReader
from repromatrix.package_lists.toml_files import TomlFile

_EXPORT = "Give the output of `pip freeze` in its environment instead."


def read_pyproject(file: TomlFile, folder: Path | None, collector: Collector) -> None:
    project = file.get(file.root, "project", dict)
    dependencies = file.each(project, "dependencies", str)
    if not dependencies and file.get(file.root, "tool.poetry.dependencies", dict):
        raise file.place("[tool.poetry").error(f"lists dependencies in Poetry's form. {_EXPORT}")
    if not project:
        raise file.place().error(f"has no [project] table, and is not a lock file. {_EXPORT}")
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
    _report_the_rest(file, collector)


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
        raise place.error(f"leaves its dependencies to the build. {_EXPORT}")
    reader = RequirementsReader(collector)
    for target in named if isinstance(named, list) else [named]:
        reader.include(file.checked(target, str, "file"), place, folder, constraint=False)


def _report_the_rest(file: TomlFile, collector: Collector) -> None:
    for path, kind in (("project.optional-dependencies", "extra"), ("dependency-groups", "group")):
        for name in file.get(file.root, path, dict):
            collector.skip(name, f"is an optional {kind}", file.place(f"{name} = [", name))
    for key in ("index", "find-links", "override-dependencies", "dev-dependencies"):
        if file.get(file.root, f"tool.uv.{key}", list):
            collector.skip(f"tool.uv.{key}", "is a setting of uv's", file.place(f"uv.{key}", key))
