"""Read what shell commands install, in a script, a Dockerfile or a notebook. Nothing is run."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.conda import add_conda_packages, parse_spec, read_environment
from repromatrix.package_lists.markers import with_marker
from repromatrix.package_lists.model import ListText, NoteKind, SourceLine, printable, quoted
from repromatrix.package_lists.options import CONDA, PDM, PIP, POETRY, UV, UV_ADD, InstallerOptions
from repromatrix.package_lists.pyproject import FREEZE_INSTEAD, add_requirements
from repromatrix.package_lists.requirements_files import (
    FIND_LINKS_OPTIONS,
    INDEX_OPTIONS,
    RequirementsReader,
    logical_lines,
)
from repromatrix.package_lists.toml_document import parse_toml
from repromatrix.resolve.addresses import split_address
from repromatrix.resolve.groups import read_groups
from repromatrix.system.textfile import read_text

SUFFIXES = (".sh", ".bash", ".zsh", ".slurm", ".sbatch", ".bat")
SHEBANG = re.compile(r"\s*+#!.{0,40}\b(?:ba|z|da)?sh\b")
INSTALL = re.compile(
    r"(?:sudo )?(?:python[\d.]*+ -m |py -m |uv )?(?:pip[\d.]*+|conda|mamba|micromamba|uv|poetry)"
    r"(?>(?: -\S++| env)*) (?:install|create|add|venv) "
)
"""The start of a line that is surely a command, even among sentences."""

_MAX_COMMAND_CHARACTERS = 1 << 15
_PROMPT = re.compile(r"^(?:\([^()\s]++\) ?)?(?:\S*?[$!%>] ?)?(?=[a-z])")
_VARIABLE = re.compile(r"\$(?:(\w++)|\{(\w++)(?::?[-=]([^}]{0,200}+))?\})")
_ARRAY = re.compile(r"(\w++)=\(([^()]*+)\)")
_WHOLE_ARRAY = re.compile(r""""?\$\{(\w++)\[[@*]\]\}"?""")
_ASSIGNMENT = re.compile(r"(?:export )?\w++=")
_SUBSTITUTION = re.compile(r"\$\([^()]{0,500}+\)|`[^`]{0,500}+`")
_HEREDOC = re.compile(r"""(?<!<)<<-? ?["']?(\w++)["']?""")
_WRITTEN_FILE = re.compile(r"""(?:>|\btee (?:-a )?) ?["']?([^\s"'<>]++)""")
_VERSIONED_PROGRAM = re.compile(r"(?:python|pip)(3\.\d{1,2})(?:-\w++)?")
_INSTALLERS = ("pip", "setuptools", "wheel")
_TOOLS = (*_INSTALLERS, "uv", "poetry", "pipenv", "pdm", "pip-tools", "virtualenv")
_LISTS = ("-r", "--requirement", "--requirements")
_CONSTRAINTS = ("-c", "--constraint", "--constraints")
_PIP_OPTIONS_READ = ("-e", "--editable", *INDEX_OPTIONS, *FIND_LINKS_OPTIONS)
_UV_INDEXES = ("--index", "--default-index")
_ADDERS = {"uv": UV_ADD, "poetry": POETRY, "pdm": PDM}


@dataclass
class Shell:
    """Reads commands in order, so a later version of a package replaces an earlier one."""

    collector: Collector
    variables: dict[str, str] = field(default_factory=dict)
    looks_above_first: bool = False
    """Whether a file's path more likely starts from the folder above the commands' own."""
    _written: dict[str, list[tuple[SourceLine, str]]] = field(default_factory=dict)
    """The lines of each file that a here-document wrote, by its name."""
    _refusal: InputError | None = None
    """Why no package is known, if in the end none is."""

    def __post_init__(self) -> None:
        self.collector.later_wins = True

    def expand(self, text: str, place: SourceLine) -> str:
        if len(text) > _MAX_COMMAND_CHARACTERS:
            raise place.error("this command is too long. Split it.")
        text = _WHOLE_ARRAY.sub(lambda x: self.variables.get(x[1], x[0]), text)
        return _VARIABLE.sub(lambda x: self.variables.get(x[1] or x[2]) or x[3] or x[0], text)

    def read_lines(self, lines: Iterable[tuple[SourceLine, str]]) -> None:
        remaining = logical_lines(x for x in lines if not x[1].lstrip().startswith("#"))
        for place, line in remaining:
            if re.match(r"\w++=\([^)]*+$", line):
                line = " ".join(x.partition("#")[0] for x in (line, *_until(remaining, ")")))
            if (heredoc := _HEREDOC.search(line)) and (file := _WRITTEN_FILE.search(line)):
                body = self._written[file[1].rpartition("/")[2]] = []
                for row in remaining:
                    if row[1] == heredoc[1]:
                        break
                    body.append(row)
            else:
                self.read(line, place)

    def read(self, line: str, place: SourceLine) -> None:
        with self.collector.entry():
            line = self.expand(line, place)
            if array := _ARRAY.match(line):
                self.variables[array[1]] = array[2]
                return
            for words in self._commands(line, place):
                self._read_command([x for word in words for x in self._filled(word, place)], place)

    def finish(self, source: ListText) -> None:
        """Refuse commands that name nothing but the tools that would install the packages."""
        listed = self.collector.finish()
        names = {re.split(r"[^\w-]", text)[0] for text in listed.requirements}
        if self.collector.tolerant or listed.direct or names.difference(_TOOLS):
            return
        raise self._refusal or source.at(1).error(f"installs no package by name. {FREEZE_INSTEAD}")

    def _filled(self, word: str, place: SourceLine) -> list[str]:
        """Fill in the variables that an earlier command of the same line has set."""
        filled = self.expand(word, place)
        return [word] if filled == word else filled.split()

    def _commands(self, line: str, place: SourceLine) -> Iterator[list[str]]:
        if line.startswith('["'):
            line = re.sub(r'^\[|\]$|(?<="),', " ", line)
        line = _SUBSTITUTION.sub("$...", line)
        # Outside quotes, `jax>=0.4` redirects the output, but its author meant the range.
        lexer = shlex.shlex(line, posix=True, punctuation_chars="&|;()")
        lexer.whitespace_split, lexer.commenters = True, ""
        words: list[str] = []
        try:
            for token in lexer:
                if token.startswith("#"):
                    break
                if not token.strip("&|;()"):
                    yield words
                    words = []
                elif words[-1:] in (["-c"], ["-lc"]) and " " in token and "sh" in "".join(words):
                    yield from self._commands(token, place)
                else:
                    words.append(token)
        except ValueError:
            if not lexer.token.startswith("#"):  # a comment may hold an apostrophe
                if " install " in line:
                    self.collector.skip(line, "has a quotation that does not end", place)
                return
        yield words

    def _read_command(self, words: list[str], place: SourceLine) -> None:
        if words[:1] == ["export"] or all(map(_ASSIGNMENT.match, words)):
            pairs = (word.partition("=") for word in words if "=" in word)
            self.variables |= {name: value[:2000] for name, _, value in pairs}
            return
        verbs = ("install", "create", "add", "venv", "update")
        verb = next((n for n, word in enumerate(words) if word in verbs), 0)
        names = [word.rpartition("/")[2].removesuffix(".exe") for word in words[:verb]]
        programs = {name.lower().strip("${}0123456789.") for name in names}
        if not verb or programs & {"echo", "printf"}:
            return
        action, arguments = words[verb], words[verb + 1 :]
        if programs & {"apt", "apt-get"}:
            names = arguments
        elif "uv" in programs:
            options = InstallerOptions("-p --python").arguments(arguments)
            names += (f"python{x[:4].strip('.')}" for k, x in options if k in ("-p", "--python"))
        for python in filter(None, map(_VERSIONED_PROGRAM.fullmatch, names)):
            self.collector.python = python[1]
        if action == "install" and "pip" in programs:
            self._read_pip(list((UV if "uv" in programs else PIP).arguments(arguments)), place)
        elif action == "add" and (adder := next((x for x in _ADDERS if x in programs), None)):
            self._read_pip(_as_pips(list(_ADDERS[adder].arguments(arguments))), place)
        elif programs & {"conda", "mamba", "micromamba"}:
            self._read_conda(arguments, place, has_names=action in ("install", "create"))

    def _read_pip(self, arguments: list[tuple[str, str]], place: SourceLine) -> None:
        reader = RequirementsReader(self.collector)
        for option, value in arguments:
            if option in _UV_INDEXES:
                option, value = "--index-url", re.sub(r"^[\w.-]+=", "", value)
            if option in _LISTS + _CONSTRAINTS:
                self._include(value, place, constraint=option in _CONSTRAINTS)
            elif option == "--group":
                self._add_group(value, place)
            elif option == "--torch-backend" and (cuda := re.fullmatch(r"cu(\d\d)\d", value)):
                self.collector.cuda = cuda[1]
            elif (option and option not in _PIP_OPTIONS_READ) or not self._is_known(value, place):
                continue
            elif option:
                reader.read_line(f"{option} {value}", place)
            elif value not in _INSTALLERS:
                self.collector.add(value, place)

    def _add_group(self, value: str, place: SourceLine) -> None:
        """Add the dependency group of `--group [FILE:]NAME`, with those that it includes."""
        file, _, name = value.rpartition(":")
        if self._is_known(value, place) and (path := self._find(file or "pyproject.toml", place)):
            source = ListText(read_text(path), self.collector.name_of(path), path.parent)
            texts = read_groups(path.parent, (name,), str(place))
            add_requirements(parse_toml(source), texts, self.collector, name)

    def _read_conda(self, words: list[str], place: SourceLine, *, has_names: bool) -> None:
        packages = []
        for option, value in CONDA.arguments(words):
            with self.collector.entry():
                if option in ("-f", "--file") and not value.endswith((".yml", ".yaml")):
                    self.collector.skip(value, "is a list of conda's, to be given itself", place)
                elif option in ("-f", "--file") and (path := self._find(value, place)):
                    file = ListText(read_text(path), self.collector.name_of(path), path.parent)
                    read_environment(file, self.collector)
                elif has_names and not option and self._is_known(value, place):
                    packages.append(parse_spec(value, place))
        add_conda_packages(packages, self.collector)

    def _is_known(self, value: str, place: SourceLine) -> bool:
        if is_computed := bool(re.search(r"[$`{]|%\w+%", value)):
            self._refusal = self._refusal or place.error(
                f"{quoted(value)} is known only during the build or the run, "
                f"and no other package is named. {FREEZE_INSTEAD}"
            )
            self.collector.skip(value, "is worked out only when the command runs", place)
        return not is_computed

    def _include(self, target: str, place: SourceLine, *, constraint: bool) -> None:
        reader = RequirementsReader(self.collector)
        if (rows := self._written.get(target.rpartition("/")[2])) is not None:
            for at, line in rows:
                if line := self.expand(line.partition(" #")[0], at):
                    reader.read_line(line, at, constraint=constraint)
        elif path := self._find(target, place):
            reader.include(path.name, replace(place, folder=path.parent), constraint=constraint)

    def _find(self, target: str, place: SourceLine) -> Path | None:
        """Find a file by the end of its path, since COPY, `cd` or a clone has moved it."""
        parts = [part for part in target.split("/") if part not in ("", "..")][-8:]
        bases = []
        if place.folder and "://" not in target:
            above = self.collector.repository or Path(os.path.normpath(place.folder / ".."))
            bases = [above, place.folder] if self.looks_above_first else [place.folder, above]
        for start in range(len(parts)):
            for base in bases:
                if os.path.isfile(path := base.joinpath(*parts[start:])):
                    return path
        if self._is_known(target, place):
            self._refusal = self._refusal or place.error(
                f"its packages are in {quoted(target)}, which is not here. Give that file instead."
            )
            self.collector.skip(target, "is another list, out of reach from here", place)
        return None


def read_shell_script(source: ListText, collector: Collector) -> None:
    shell = Shell(collector)
    shell.read_lines(source.lines())
    shell.finish(source)


def read_commands_in_text(source: ListText, collector: Collector) -> None:
    """Read the lines that are surely commands, as in a README or a copy of a terminal."""
    collector.note(
        f"{printable(source.name)}: only its commands that install packages are read.",
        NoteKind.LINES_TAKEN,
    )
    shell = Shell(collector)
    shell.read_lines(x for x in _unprompted(source) if INSTALL.match(x[1]) or _is_setting(x[1]))
    shell.finish(source)


def has_commands(source: ListText) -> bool:
    return any(INSTALL.match(line) for _, line in _unprompted(source))


def _unprompted(source: ListText) -> Iterator[tuple[SourceLine, str]]:
    for place, line in logical_lines(source.lines()):
        # Of a longer line, such as `cd repo && pip install jax`, the install is what counts.
        commands = _PROMPT.sub("", line.strip("`"), count=1).split(" && ")
        yield from ((place, command) for command in commands)


def _is_setting(line: str) -> bool:
    return bool(_ASSIGNMENT.match(line)) and not re.match(r"\w++==", line)


def _until(lines: Iterator[tuple[SourceLine, str]], end: str) -> Iterator[str]:
    for _, line in lines:
        yield line
        if end in line.partition("#")[0]:
            return


def _as_pips(arguments: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Spell the arguments of an `add` as pip's. Its `--group` only says where they are written."""
    given = dict(arguments)
    revision = given.get("--rev") or given.get("--tag") or given.get("--branch")
    marker = given.get("-m") or given.get("--marker") or given.get("--markers") or ""

    def spelled(package: str) -> str:
        if revision and (address := split_address(package)).is_git:
            location, mark, fragment = address.location.partition("#")
            package = str(replace(address, location=f"{location}@{revision}{mark}{fragment}"))
        elif "://" not in package:
            package = re.sub(r"@(?=\d)", "==", package)
        return with_marker(package, marker)

    # uv's `--editable` takes no value.
    kept = ((key, value) for key, value in arguments if value and key != "--group")
    return [(key, value if key else spelled(value)) for key, value in kept]
