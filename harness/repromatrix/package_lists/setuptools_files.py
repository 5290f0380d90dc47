"""Read setup.py and setup.cfg."""

import configparser

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.markers import all_of, with_marker
from repromatrix.package_lists.model import ListText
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


def read_setup_py(source: ListText, collector: Collector) -> None:
    try:
        call = parse_setup_py(source.text, source.folder)
    except (SyntaxError, ValueError) as error:
        raise source.at(getattr(error, "lineno", None) or 1).error(
            "is not valid Python 3. Correct it, or give a requirements file instead."
        ) from None
    except OverflowError:
        raise source.at(1).error(
            "is too involved to read without running it. Give a requirements file instead."
        ) from None
    if not call:
        raise source.at(1).error("has no call of `setup()`. Give a requirements file instead.")
    _read_call(call, source, collector)


def read_setup_cfg(source: ListText, collector: Collector) -> None:
    try:
        call = parse_setup_cfg(source.text)
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0]
        raise source.at(line).error(
            "is not `key = value`. Indent each line that continues a value."
        ) from None
    _read_call(call, source, collector)


def _read_call(call: SetupCall, source: ListText, collector: Collector) -> None:
    arguments, metadata, at_call = call.arguments, collector.metadata, source.at(call.line)

    def add(value: Value, target: Collector, marker: str = "") -> None:
        reader = RequirementsReader(target)
        for item in flattened(value):
            if isinstance(item, FileContent):
                reader.include(item.path, at_call)
            elif isinstance(item, str):
                for number, line in enumerate(item.split("\n"), start=call.line_of(item)):
                    if line := without_comment(line):
                        bare, _, own = line.partition(";")
                        text = with_marker(bare, all_of(own, marker)) if marker else line
                        target.add(text, source.at(number))

    metadata.name = metadata.name or next(iter(call.texts("name")), None)
    metadata.classifiers += call.texts("classifiers")
    if isinstance(allowed := arguments.get("python_requires"), str):
        collector.require_python(allowed, source.at(call.line_of(allowed)))
    required = arguments.get("install_requires", None if "**" in arguments else [])
    add(required, collector)
    is_known = [isinstance(item, str | FileContent) for item in flattened(required)]
    if not all(is_known):
        if not (any(is_known) or collector.tolerant):
            raise at_call.error(f"computes install_requires when it runs. {FREEZE_INSTEAD}")
        metadata.is_certain = False
        collector.note(
            f"{at_call}: what install_requires computes when it runs is left out, "
            "and of two branches the last is taken."
        )
    given = arguments.get("extras_require")
    extras = given if isinstance(given, dict) else {}
    for key, value in extras.items():
        # The old way to write a marker is after the extra's name, which may be empty.
        extra, _, marker = key.partition(":")
        if extra:
            add(value, collector.extra(extra, source.at(call.line_of(key))), marker)
        elif marker:
            add(value, collector, marker)
    add(arguments.get("tests_require"), collector.group())
    for link in call.texts("dependency_links"):
        if "#egg=" in link:
            collector.add(link, source.at(call.line_of(link)))
        else:
            collector.add_source(link, source.at(call.line_of(link)), is_index=False)
