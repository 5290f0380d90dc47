"""Read the Python, the CUDA and the installed packages from a Dockerfile."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.conda import add_conda_packages, parse_spec
from repromatrix.package_lists.model import ListText, SourceLine
from repromatrix.package_lists.requirements_files import (
    FIND_LINKS_OPTIONS,
    INDEX_OPTIONS,
    RequirementsReader,
    logical_lines,
)

_MAX_INSTRUCTION_CHARACTERS = 1 << 15
_PYTHON_IN_IMAGE = re.compile(r"(?:python[:-]?|\bpy)(3\.\d{1,2})(?!\d)|\bpy(3)(\d{1,2})\b")
_CUDA_IN_IMAGE = re.compile(r"cuda(?:gl)?[:-]?(1\d)\.\d")
_APT_PYTHON = re.compile(r"python(3\.\d{1,2})(?:-\w++)?")
_VARIABLE = re.compile(r"\$(?:(\w++)|\{(\w++)(?::?-([^}]{0,200}+))?\})")
_HEREDOC = re.compile(r"""<<-?["']?(\w++)["']?\s*+$""")
_INCLUDES = ("-r", "--requirement", "-c", "--constraint")
_PIP_OPTIONS_READ = (*_INCLUDES, "-e", "--editable", *INDEX_OPTIONS, *FIND_LINKS_OPTIONS)
_OPTIONS_WITH_A_VALUE = (
    *("-t", "--target", "--prefix", "--root", "--src", "--cache-dir", "--trusted-host", "--proxy"),
    *("--timeout", "--default-timeout", "--retries", "--no-binary", "--only-binary", "--python"),
    *("--upgrade-strategy", "--use-feature", "--use-deprecated", "--progress-bar", "--platform"),
    *("-C", "--config-settings", "--global-option", "--install-option", "--root-user-action"),
    *("--index-strategy", "--cert", "--log", "-n", "--name", "-p", "--channel", "--file"),
)


def read_dockerfile(source: ListText, collector: Collector) -> None:
    variables: dict[str, str] = {}
    collector.later_wins = True
    for place, keyword, rest in _instructions(source):
        if keyword not in ("FROM", "ARG", "ENV", "RUN"):
            continue
        with collector.entry():
            if len(rest) > _MAX_INSTRUCTION_CHARACTERS:
                raise place.error("this instruction is too long. Split it.")
            rest = _VARIABLE.sub(lambda x: variables.get(x[1] or x[2]) or x[3] or x[0], rest)
            if keyword == "FROM":
                _read_image(rest.lower(), collector)
            elif keyword == "RUN":
                for words in _commands(rest, place, collector):
                    _read_command(words, place, collector)
            else:
                variables.update(_assignments(rest))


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
    return {key: value.strip("\"'")[:200] for key, value in pairs}


def _read_image(image: str, collector: Collector) -> None:
    if python := _PYTHON_IN_IMAGE.search(image):
        collector.python = python[1] or f"{python[2]}.{python[3]}"
    if cuda := _CUDA_IN_IMAGE.search(image):
        collector.cuda = cuda[1]


def _commands(line: str, place: SourceLine, collector: Collector) -> Iterator[list[str]]:
    if "install" not in line and "create" not in line:
        return
    if line.startswith("["):
        line = re.sub(r'^\[|\]$|(?<="),', " ", line)
    # Outside quotes, `jax>=0.4` redirects the output, but its author meant the range.
    lexer = shlex.shlex(line.replace(" #", "\n#"), posix=True, punctuation_chars="&|;()")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        tokens = list(lexer)
    except ValueError:
        collector.skip(line, "has a quotation that does not end", place)
        return
    words: list[str] = []
    for token in [*tokens, ";"]:
        if token.startswith("#") or not token.strip("&|;()"):
            yield words
            words = []
            if token.startswith("#"):
                return
        elif words[-1:] in (["-c"], ["-lc"]) and " install " in token and "sh" in "".join(words):
            yield from _commands(token, place, collector)
        else:
            words.append(token)


def _read_command(words: list[str], place: SourceLine, collector: Collector) -> None:
    verb = next((n for n, word in enumerate(words) if word in ("install", "create")), 0)
    programs = {word.rpartition("/")[2].rstrip("0123456789.") for word in words[:verb]}
    arguments = words[verb + 1 :]
    if "pip" in programs:
        _read_pip(arguments, place, collector)
    elif programs & {"conda", "mamba", "micromamba"}:
        packages = []
        for option, value in _arguments(arguments, ("-c",)):
            if not option and _is_known(value, place, collector):
                with collector.entry():
                    packages.append(parse_spec(value, place))
        add_conda_packages(packages, collector)
    elif programs & {"apt", "apt-get"}:
        for python in filter(None, map(_APT_PYTHON.fullmatch, arguments)):
            collector.python = python[1]


def _read_pip(words: list[str], place: SourceLine, collector: Collector) -> None:
    reader = RequirementsReader(collector)
    for option, value in _arguments(words, _PIP_OPTIONS_READ):
        if (option and option not in _PIP_OPTIONS_READ) or not _is_known(value, place, collector):
            continue
        if option in _INCLUDES:
            _include(reader, value, option in _INCLUDES[2:], place)
        elif option:
            reader.read_line(f"{option} {value}", place)
        elif value not in ("pip", "setuptools", "wheel"):
            collector.add(value, place)


def _arguments(words: list[str], with_a_value: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Yield each option with its value, and each other word with an empty option."""
    remaining = iter(words)
    for word in remaining:
        if re.match(r"\d?[<>]", word):
            return
        option, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
        # As in `-Ur requirements.txt`.
        option = re.sub(r"^-[Uqv]+(?=[refc]$)", "-", option)
        if not equals and option in (*with_a_value, *_OPTIONS_WITH_A_VALUE):
            value = next(remaining, "")
        yield option, value


def _is_known(value: str, place: SourceLine, collector: Collector) -> bool:
    if is_computed := "$" in value or "`" in value:
        collector.skip(value, "is worked out during the build", place)
    return not is_computed


def _include(reader: RequirementsReader, target: str, constraint: bool, place: SourceLine) -> None:
    """Read a file that the image holds, by the end of its path, since COPY has moved it."""
    parts = [part for part in target.split("/") if part not in ("", "..")][-8:]
    folder = place.folder
    bases = (folder, reader.collector.repository or folder.parent) if folder else ()
    for start in range(len(parts)):
        for base in bases:
            if os.path.isfile(base.joinpath(*parts[start:])):
                name = "/".join(parts[start:])
                reader.include(name, replace(place, folder=base), constraint=constraint)
                return
    reader.collector.skip(target, "is another list, out of reach from here", place)
