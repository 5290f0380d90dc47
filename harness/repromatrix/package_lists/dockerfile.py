"""Read the Python, the CUDA and the installed packages from a Dockerfile."""

import re
from collections.abc import Iterator

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.layout import is_setup_folder
from repromatrix.package_lists.model import ListText, SourceLine
from repromatrix.package_lists.requirements_files import logical_lines
from repromatrix.package_lists.shell import Shell

_PYTHON_IN_IMAGE = re.compile(r"(?:python[:-]?|\bpy)(3\.\d{1,2})(?!\d)|\bpy(3)(\d{1,2})\b")
_CUDA_IN_IMAGE = re.compile(r"cuda(?:gl)?[:-]?(1\d)\.\d")
_HEREDOC = re.compile(r"""<<-?["']?(\w++)["']?\s*+$""")


def read_dockerfile(source: ListText, collector: Collector) -> None:
    shell = Shell(collector)
    for place, keyword, rest in _instructions(source):
        with collector.entry():
            if keyword == "FROM":
                _read_image(shell.expand(rest, place).lower(), collector)
            elif keyword == "RUN":
                shell.read(rest, place)
            elif keyword in ("ARG", "ENV"):
                shell.variables |= _assignments(shell.expand(rest, place))
            elif keyword in ("COPY", "ADD") and rest.startswith((". ", "./ ")) and source.folder:
                # One that is kept in docker/ is built from the top of its repository.
                shell.looks_above_first = is_setup_folder(source.folder.absolute())
    shell.finish(source)


def _instructions(source: ListText) -> Iterator[tuple[SourceLine, str, str]]:
    """Yield each instruction with its first line. A RUN's here-document gives one for each line."""
    heredoc_end = None
    filled = ((place, x) for place, x in source.lines() if x.strip()[:1] not in ("", "#"))
    for first, line in logical_lines(filled):
        joined = line.expandtabs(1)
        keyword, _, rest = joined.partition(" ")
        if heredoc_end:
            heredoc_end = None if joined == heredoc_end else heredoc_end
            yield first, "RUN", joined
        elif keyword.upper() == "RUN" and (heredoc := _HEREDOC.search(rest[-100:])):
            heredoc_end = heredoc[1]
        else:
            yield first, keyword.upper(), rest.strip()


def _assignments(text: str) -> dict[str, str]:
    pairs = re.findall(r"""(?<!\S)(\w++)=("[^"]*+"|'[^']*+'|\S*+)""", text)
    pairs = pairs or re.findall(r"^(\w++) ++(.*)", text)
    return {key: value.strip("\"'")[:2000] for key, value in pairs}


def _read_image(image: str, collector: Collector) -> None:
    if python := _PYTHON_IN_IMAGE.search(image):
        collector.python = python[1] or f"{python[2]}.{python[3]}"
    if cuda := _CUDA_IN_IMAGE.search(image):
        collector.cuda = cuda[1]
