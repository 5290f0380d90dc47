"""Read requirements files and the output of `pip freeze`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.package_lists import pasted
from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.model import SourceLine, printable, quoted
from repromatrix.system.textfile import read_text

_MAX_DEPTH = 50
_COMMENT = re.compile(r"(?:^|(?<=\s))#.*")
_EDITABLE_COMMENT = re.compile(r"# Editable [^()\n]{1,80}+\([^()\n]{1,200}+\)", re.IGNORECASE)
_PIN = re.compile(r"\w==\d")
_OPTION = re.compile(r"(--[\w-]++|-[A-Za-z])[\s=]*+(.*)")
_TRAILING_OPTION = re.compile(r"(?<=\s)(?=--[a-z]|-[Cfi]\s|-U\b)")
_FROZEN = re.compile(r"-e \S++|[\w.-]++ @ \S++|[\w.-]++===?[\w.!+-]++")
INDEX_OPTIONS = ("-i", "--index-url", "--extra-index-url")
FIND_LINKS_OPTIONS = ("-f", "--find-links")


@dataclass
class RequirementsReader:
    collector: Collector
    _open: list[Path] = field(default_factory=list)
    _done: set[tuple[Path, bool]] = field(default_factory=set)

    def read(self, text: str, name: str, folder: Path | None, *, constraint: bool = False) -> None:
        """Read a list, looking for its includes in `folder`, which is None for pasted text."""
        # Where line breaks are lost, the rest of the list follows this comment of pip's.
        text = _EDITABLE_COMMENT.sub("", text)
        for number, line in enumerate(text.split("\n"), start=1):
            if (comment := _COMMENT.search(line)) and len(_PIN.findall(comment[0])) > 3:
                why = "is a comment, though it looks like a list that lost its line breaks"
                self.collector.skip(comment[0], why, SourceLine(name, number))
        for number, line in _logical_lines(text):
            self.read_line(line, SourceLine(name, number), folder, constraint=constraint)

    def read_line(
        self, line: str, place: SourceLine, folder: Path | None, *, constraint: bool = False
    ) -> None:
        for entry in _entries(line):
            for part in map(str.strip, _TRAILING_OPTION.split(entry)):
                if not (option := _OPTION.fullmatch(part)):
                    self.collector.add(part, place, folder, constraint=constraint)
                elif option[1] != "--hash":
                    with self.collector.entry():
                        self._read_option(option, place, folder, constraint)

    def include(
        self, target: str, place: SourceLine, folder: Path | None, constraint: bool
    ) -> None:
        if folder is None or "://" in target:
            self.collector.skip(target, "is another list, out of reach from here", place)
            return
        # conda's own examples write `-r file:requirements.txt`.
        path = folder / printable(target.strip("\"'")).replace("\\", "/").removeprefix("file:")
        try:
            identity, is_file = path.resolve(), path.is_file()
        except (OSError, RuntimeError):
            identity, is_file = path, False
        if not is_file:
            raise place.error(
                f"includes {quoted(target)}, which is not a file. "
                "Give its path from the folder of the file that includes it."
            )
        if identity in self._open or len(self._open) >= _MAX_DEPTH:
            raise place.error(f"including {quoted(target)} goes in a circle. Remove this line.")
        if (identity, constraint) in self._done:
            return
        self._done.add((identity, constraint))
        try:
            text = pasted.without_surroundings(pasted.plain_characters(read_text(path)))
        except InputError as error:
            raise place.error(f"includes {error}") from None
        self._open.append(identity)
        self.collector.included.append(path)
        self.read(text, self.collector.name_of(path), path.parent, constraint=constraint)
        self._open.pop()

    def _read_option(
        self, option: re.Match[str], place: SourceLine, folder: Path | None, constraint: bool
    ) -> None:
        flag = option[1].lower()
        if flag in ("-r", "--requirement"):
            self.include(option[2], place, folder, constraint)
        elif option[1] == "-c" or flag == "--constraint":
            self.include(option[2], place, folder, True)
        elif flag in ("-e", "--editable"):
            why = "is an editable install"
            self.collector.add_location(option[0], option[2], place, folder, why)
        elif flag in INDEX_OPTIONS + FIND_LINKS_OPTIONS:
            is_index = flag in INDEX_OPTIONS
            self.collector.add_source(option[2], place, folder, is_index=is_index, text=option[0])
        elif flag == "--no-index":
            self.collector.skip(option[0], "chooses where packages come from", place)
        else:
            self.collector.skip(option[0], "is an installer's option", place)


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    pieces: list[str] = []
    first = 0
    for number, line in enumerate([*text.split("\n"), ""], start=1):
        line = _COMMENT.sub("", line).strip()
        first = first if pieces else number
        pieces.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if joined := " ".join(pieces).strip():
                yield first, joined
            pieces = []


def _entries(line: str) -> list[str]:
    """Return the line, or its entries if it is a whole `pip freeze` that lost its line breaks."""
    spaced, parts, position = " ".join(line.split()), [], 0
    while part := _FROZEN.match(spaced, position):
        parts.append(part[0])
        position = part.end() + 1
        if spaced[part.end() : position] not in ("", " "):
            return [line]
    return parts if len(parts) > 1 and position > len(spaced) else [line]
