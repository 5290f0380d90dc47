"""Read setup.py and setup.cfg."""

import configparser
from pathlib import Path

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.model import SourceLine
from repromatrix.package_lists.pyproject import FREEZE_INSTEAD
from repromatrix.package_lists.requirements_files import RequirementsReader
from repromatrix.resolve.setup_call import (
    FileContent,
    SetupCall,
    Value,
    flattened,
    parse_setup_cfg,
    parse_setup_py,
    without_comment,
)

MAX_SETUP_CHARACTERS = 1 << 20


def read_setup_py(text: str, name: str, folder: Path | None, collector: Collector) -> None:
    _check_size(text, name)
    try:
        call = parse_setup_py(text, folder)
    except (SyntaxError, ValueError) as error:
        raise SourceLine(name, getattr(error, "lineno", None) or 1).error(
            "is not valid Python 3. Correct it, or give a requirements file instead."
        ) from None
    except OverflowError:
        raise SourceLine(name, 1).error(
            "is too involved to read without running it. Give a requirements file instead."
        ) from None
    if not call:
        raise SourceLine(name, 1).error(
            "has no call of `setup()`. Give a requirements file instead."
        )
    _read_call(call, name, folder, collector)


def read_setup_cfg(text: str, name: str, folder: Path | None, collector: Collector) -> None:
    _check_size(text, name)
    try:
        call = parse_setup_cfg(text)
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0]
        raise SourceLine(name, line).error(
            "is not `key = value`. Indent each line that continues a value."
        ) from None
    _read_call(call, name, folder, collector)


def _check_size(text: str, name: str) -> None:
    if len(text) > MAX_SETUP_CHARACTERS:
        raise SourceLine(name, 1).error(f"is larger than the limit of 1 MB. {FREEZE_INSTEAD}")


def _read_call(call: SetupCall, name: str, folder: Path | None, collector: Collector) -> None:
    arguments, metadata, at_call = call.arguments, collector.metadata, SourceLine(name, call.line)

    def add(value: Value, target: Collector, marker: str = "") -> None:
        reader = RequirementsReader(target)
        for item in flattened(value):
            if isinstance(item, FileContent):
                with target.entry():
                    reader.include(item.path, at_call, folder, constraint=False)
            elif isinstance(item, str):
                for offset, line in enumerate(item.split("\n")):
                    if line := without_comment(line):
                        place = SourceLine(name, call.lines.get(item, call.line) + offset)
                        target.add(_under(line, marker), place, folder)

    metadata.name = metadata.name or next(iter(call.texts("name")), None)
    metadata.classifiers += call.texts("classifiers")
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
    for link in call.texts("dependency_links"):
        place = SourceLine(name, call.lines.get(link, call.line))
        if "#egg=" in link:
            collector.add(link, place, folder)
        else:
            collector.add_source(link, place, folder, is_index=False)


def _under(requirement: str, marker: str) -> str:
    if not marker:
        return requirement
    requirement, _, own = requirement.partition(";")
    return f"{requirement} ; ({own}) and ({marker})" if own else f"{requirement} ; {marker}"


def _note_doubts(items: list[Value], place: SourceLine, collector: Collector) -> None:
    is_known = [isinstance(item, str | FileContent) for item in items]
    if all(is_known):
        return
    if not (any(is_known) or collector.tolerant):
        raise place.error(f"computes install_requires when it runs. {FREEZE_INSTEAD}")
    collector.metadata.is_certain = False
    collector.note(
        f"{place}: what install_requires computes when it runs is left out, "
        "and of two branches the last is taken."
    )
