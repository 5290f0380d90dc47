"""Read setup.py and setup.cfg."""

import configparser
import re
from pathlib import Path

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.model import SourceLine
from repromatrix.package_lists.pyproject import FREEZE_INSTEAD
from repromatrix.package_lists.requirements_files import RequirementsReader
from repromatrix.package_lists.setup_call import (
    FileContent,
    Guess,
    SetupCall,
    Value,
    find_setup_call,
    flattened,
)

MAX_SETUP_CHARACTERS = 1 << 20
_COMMENT = re.compile(r"(?:^|\s)#.*")


def read_setup_py(text: str, name: str, folder: Path | None, collector: Collector) -> None:
    _check_size(text, name)
    _read_call(find_setup_call(text, name, folder), name, folder, collector)


def read_setup_cfg(text: str, name: str, folder: Path | None, collector: Collector) -> None:
    _check_size(text, name)
    parser = configparser.ConfigParser(interpolation=None, strict=False, delimiters=("=",))
    try:
        parser.read_string(re.sub(r"(?m)^([\w-]++) *+:", r"\1 =", text))
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0]
        raise SourceLine(name, line).error(
            "is not `key = value`. Indent each line that continues a value."
        ) from None

    def section(title: str) -> dict[str, str]:
        return dict(parser[title]) if parser.has_section(title) else {}

    keys = {
        key.replace("-", "_"): x for key, x in (section("metadata") | section("options")).items()
    }
    arguments: dict[str, Value] = {
        key: keys[key] for key in ("name", "classifiers", "python_requires") if key in keys
    }
    for key in keys.keys() & {"install_requires", "tests_require", "dependency_links"}:
        arguments[key] = _cfg_list(keys[key])
    extras = section("options.extras_require")
    arguments["extras_require"] = {extra: _cfg_list(given) for extra, given in extras.items()}
    lines = {line.strip(): number for number, line in enumerate(text.split("\n"), start=1)}
    _read_call(SetupCall(arguments, lines.get("[options]", 1), lines), name, folder, collector)


def _check_size(text: str, name: str) -> None:
    if len(text) > MAX_SETUP_CHARACTERS:
        raise SourceLine(name, 1).error(f"is larger than the limit of 1 MB. {FREEZE_INSTEAD}")


def _cfg_list(text: str) -> Value:
    if text.strip().startswith("file:"):
        return [FileContent(path.strip()) for path in text.strip()[5:].split(",")]
    # On one line, a semicolon parts requirements, unless a marker follows it.
    parts = r"\n" if "\n" in text else r""";(?![^;]*["'])"""
    return [part.strip() for part in re.split(parts, text)]


def _read_call(call: SetupCall, name: str, folder: Path | None, collector: Collector) -> None:
    arguments, metadata, at_call = call.arguments, collector.metadata, SourceLine(name, call.line)

    def texts(key: str) -> list[str]:
        values = [x for x in flattened(arguments.get(key)) if isinstance(x, str)]
        return [line.strip() for value in values for line in value.split("\n") if line.strip()]

    def add(value: Value, target: Collector, marker: str = "") -> None:
        reader = RequirementsReader(target)
        for item in flattened(value):
            if isinstance(item, FileContent):
                with target.entry():
                    reader.include(item.path, at_call, folder, constraint=False)
            elif isinstance(item, str):
                for offset, line in enumerate(item.split("\n")):
                    if line := _COMMENT.sub("", line).strip():
                        place = SourceLine(name, call.lines.get(item, call.line) + offset)
                        target.add(_under(line, marker), place, folder)

    metadata.name = metadata.name or next(iter(texts("name")), None)
    metadata.classifiers += texts("classifiers")
    if isinstance(allowed := arguments.get("python_requires"), str):
        collector.require_python(allowed, SourceLine(name, call.lines.get(allowed, call.line)))
    required = arguments.get("install_requires", None if "**" in arguments else [])
    add(required, collector)
    _note_doubts(flattened(required), at_call, collector)
    extras = arguments.get("extras_require")
    for key, value in extras.items() if isinstance(extras, dict) else ():
        # The old way to write a marker is after the extra's name, which may be empty.
        extra, _, marker = key.partition(":")
        if extra:
            collector.skip_extra(extra, SourceLine(name, call.lines.get(key, call.line)))
        if extra or marker:
            add(value, collector.optional(extra, is_extra=True) if extra else collector, marker)
    add(arguments.get("tests_require"), collector.optional("test", is_extra=False))
    for link in texts("dependency_links"):
        place = SourceLine(name, call.lines.get(link, call.line))
        if "#egg=" in link:
            collector.add(link, place, folder)
        else:
            collector.add_source(link, link, place, folder, is_index=False)


def _under(requirement: str, marker: str) -> str:
    if not marker:
        return requirement
    requirement, _, own = requirement.partition(";")
    return f"{requirement} ; ({own}) and ({marker})" if own else f"{requirement} ; {marker}"


def _note_doubts(items: list[Value], place: SourceLine, collector: Collector) -> None:
    is_known = [isinstance(item, str | FileContent) for item in items]
    if all(is_known):
        return
    collector.metadata.is_certain = False
    if all(isinstance(item, str | FileContent | Guess) for item in items):
        collector.note(f"{place}: install_requires depends on a condition, and one side is taken.")
    elif any(is_known) or collector.tolerant:
        collector.note(f"{place}: what install_requires computes when it runs is left out.")
    else:
        raise place.error(f"computes install_requires when it runs. {FREEZE_INSTEAD}")
