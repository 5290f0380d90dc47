"""Read pyproject.toml, with the tables that uv, setuptools, Hatch, Flit and PDM add to it."""

import re
from pathlib import Path

from packaging.utils import canonicalize_name

from repromatrix.package_lists import pixi
from repromatrix.package_lists.collector import Collector, with_marker
from repromatrix.package_lists.model import SourceLine
from repromatrix.package_lists.poetry import read_poetry
from repromatrix.package_lists.requirements_files import RequirementsReader
from repromatrix.package_lists.toml_document import Table, TomlFile
from repromatrix.resolve.addresses import location_in_table

FREEZE_INSTEAD = "Give the output of `pip freeze` in its environment instead."

_NAME = re.compile(r"([\w.-]*+)\s*+(\[[^\]]*+\])?")


def has_metadata(file: TomlFile) -> bool:
    tables = ("project", "tool.poetry", "tool.flit.metadata", "tool.pixi")
    return any(file.get(file.root, table, dict) for table in tables)


def leaves_dependencies_to_the_build(file: TomlFile) -> bool:
    is_dynamic = "dependencies" in file.each(file.root, "project.dynamic", str)
    in_poetry = file.get(file.root, "tool.poetry.dependencies", dict)
    return is_dynamic and not (in_poetry or _dynamic_files(file))


def read_pyproject(file: TomlFile, folder: Path | None, collector: Collector) -> None:
    project = file.get(file.root, "project", dict)
    flit = file.get(file.root, "tool.flit.metadata", dict)
    metadata = collector.metadata
    metadata.name = metadata.name or file.get(project, "name", str) or None
    for table, key in ((project, "dependencies"), (flit, "requires")):
        with collector.entry():
            metadata.classifiers += file.each(table, "classifiers", str)
        allowed = file.get(table, "requires-python", str)
        collector.require_python(allowed, file.place("requires-python"))
        _add_all(file, file.each(table, key, str), folder, collector)
    if "dependencies" in file.each(project, "dynamic", str):
        _include(_dynamic_files(file), file.place("dynamic"), folder, collector)
    read_poetry(file, folder, collector)
    if manifest := file.get(file.root, "tool.pixi", dict):
        pixi.read_manifest(file, manifest, folder, collector)
    for text in file.each(file.root, "tool.uv.constraint-dependencies", str):
        collector.add(text.strip(), file.place(text), constraint=True)
    _read_optional_parts(file, folder, collector)
    _read_sources(file, folder, collector)


def _add_all(file: TomlFile, texts: list[str], folder: Path | None, collector: Collector) -> None:
    sources = _sources_outside_the_index(file)
    for text in texts:
        place = file.place(f'"{text}"', f"'{text}'", text.partition(";")[0])
        text = text.strip().removeprefix("-e ")
        name, extras = match.groups("") if (match := _NAME.match(text)) else ("", "")
        why = "comes from a checkout or address in [tool.uv.sources]"
        if (source := sources.get(canonicalize_name(name))) is None:
            collector.add(text, place, folder)
        elif location := location_in_table(source):
            spelled = with_marker(f"{name}{extras} @ {location}", text.partition(";")[2])
            collector.add_location(text, spelled, place, folder, why)
        else:
            collector.elsewhere.append(name)
            collector.skip(text, why, place)


def _sources_outside_the_index(file: TomlFile) -> dict[str, Table]:
    found: dict[str, Table] = {}
    for name, given in file.get(file.root, "tool.uv.sources", dict).items():
        for source in given if isinstance(given, list) else [given]:
            if "index" not in file.checked(source, dict, name):
                found.setdefault(canonicalize_name(name), source)
    return found


def _dynamic_files(file: TomlFile) -> list[str]:
    hatch = file.get(file.root, "tool.hatch.metadata.hooks.requirements_txt", dict)
    setuptools = file.get(file.root, "tool.setuptools.dynamic.dependencies", dict)
    return _file_names(file, setuptools.get("file") or hatch.get("files") or hatch.get("filename"))


def _file_names(file: TomlFile, named: object) -> list[str]:
    names = named if isinstance(named, list) else [named] if named else []
    return [file.checked(name, str, "file") for name in names]


def _include(
    names: list[str], place: SourceLine, folder: Path | None, collector: Collector
) -> None:
    reader = RequirementsReader(collector)
    for name in names:
        with collector.entry():
            reader.include(name, place, folder, constraint=False)


def _read_optional_parts(file: TomlFile, folder: Path | None, collector: Collector) -> None:
    for path, kind in (
        ("project.optional-dependencies", "extra"),
        ("tool.setuptools.dynamic.optional-dependencies", "extra"),
        ("tool.flit.metadata.requires-extra", "extra"),
        ("dependency-groups", "group"),
        ("tool.pdm.dev-dependencies", "group"),
    ):
        for name, given in file.get(file.root, path, dict).items():
            place = file.place(f"{name} = [", name)
            if kind == "extra":
                collector.skip_extra(name, place)
            else:
                collector.skip(name, "is an optional group", place)
            part = collector.optional(name, is_extra=kind == "extra")
            with part.entry():
                if isinstance(given, dict):
                    _include(_file_names(file, given.get("file")), place, folder, part)
                else:
                    texts = [x for x in file.checked(given, list, name) if isinstance(x, str)]
                    _add_all(file, texts, folder, part)
    for key in ("override-dependencies", "dev-dependencies"):
        if file.get(file.root, f"tool.uv.{key}", list):
            collector.skip(f"tool.uv.{key}", "is a setting of uv's", file.place(f"uv.{key}", key))
    if texts := file.each(file.root, "tool.uv.dev-dependencies", str):
        _add_all(file, texts, folder, collector.optional("dev", is_extra=False))


def _read_sources(file: TomlFile, folder: Path | None, collector: Collector) -> None:
    uv = file.get(file.root, "tool.uv", dict)
    tables = [*file.each(uv, "index", dict), *file.each(file.root, "tool.pdm.source", dict)]
    flat = [x for x in tables if x.get("format") == "flat" or x.get("type") == "find_links"]
    indexes = [file.get(x, "url", str) for x in tables if x not in flat]
    for url in (*indexes, file.get(uv, "index-url", str), *file.each(uv, "extra-index-url", str)):
        collector.add_source(url, file.place(url), folder, is_index=True)
    for url in (*(file.get(x, "url", str) for x in flat), *file.each(uv, "find-links", str)):
        collector.add_source(url, file.place(url), folder, is_index=False)
