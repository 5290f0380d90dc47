"""Read requirements files and the output of `pip freeze`."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.package_lists import pasted
from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.model import ListText, SourceLine, printable, quoted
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

    def read(self, source: ListText, *, constraint: bool = False) -> None:
        # Where line breaks are lost, the rest of the list follows this comment of pip's.
        lines = list(replace(source, text=_EDITABLE_COMMENT.sub("", source.text)).lines())
        for place, line in lines:
            if (comment := _COMMENT.search(line)) and len(_PIN.findall(comment[0])) > 3:
                why = "is a comment, though it looks like a list that lost its line breaks"
                self.collector.skip(comment[0], why, place)
        for place, line in logical_lines((place, _COMMENT.sub("", x)) for place, x in lines):
            self.read_line(line, place, constraint=constraint)

    def read_line(self, line: str, place: SourceLine, *, constraint: bool = False) -> None:
        for entry in _entries(line):
            for part in map(str.strip, _TRAILING_OPTION.split(entry)):
                if option := _OPTION.fullmatch(part):
                    self._read_option(option, place, constraint)
                else:
                    self.collector.add(part, place, constraint=constraint)

    def include(self, target: str, place: SourceLine, *, constraint: bool = False) -> None:
        if place.folder is None or "://" in target:
            self.collector.skip(target, "is another list, out of reach from here", place)
            return
        # conda's own examples write `-r file:requirements.txt`.
        name = printable(target.strip("\"'")).replace("\\", "/").removeprefix("file:")
        path = place.folder / name
        with self.collector.entry():
            if not os.path.isfile(path):
                raise place.error(
                    f"includes {quoted(target)}, which is not a file. "
                    "Give its path from the folder of the file that includes it."
                )
            identity = path.resolve()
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
            source = ListText(text, self.collector.name_of(path), path.parent)
            self.read(source, constraint=constraint)
            self._open.pop()

    def _read_option(self, option: re.Match[str], place: SourceLine, constraint: bool) -> None:
        whole, flag, value = option[0], option[1].lower(), option[2]
        if flag in ("-r", "--requirement"):
            self.include(value, place, constraint=constraint)
        elif option[1] == "-c" or flag == "--constraint":
            self.include(value, place, constraint=True)
        elif flag in ("-e", "--editable"):
            self.collector.add_location(whole, value, place, "is an editable install")
        elif flag in INDEX_OPTIONS + FIND_LINKS_OPTIONS:
            self.collector.add_source(value, place, is_index=flag in INDEX_OPTIONS, text=whole)
        elif flag == "--no-index":
            self.collector.skip(whole, "chooses where packages come from", place)
        elif flag != "--hash":
            self.collector.skip(whole, "is an installer's option", place)


def logical_lines(lines: Iterable[tuple[SourceLine, str]]) -> Iterator[tuple[SourceLine, str]]:
    """Join each line that ends in a backslash to the next, and leave out the blank ones."""
    remaining = iter(lines)
    for place, line in remaining:
        pieces = [line.strip()]
        while pieces[-1].endswith("\\"):
            _, following = next(remaining, (place, ""))
            pieces[-1:] = [pieces[-1].removesuffix("\\"), following.strip()]
        if joined := " ".join(pieces).strip():
            yield place, joined


def _entries(line: str) -> list[str]:
    """Return the line, or its entries if it is a whole `pip freeze` that lost its line breaks."""
    spaced, parts, position = " ".join(line.split()), [], 0
    while part := _FROZEN.match(spaced, position):
        parts.append(part[0])
        position = part.end() + 1
        if spaced[part.end() : position] not in ("", " "):
            return [line]
    return parts if len(parts) > 1 and position > len(spaced) else [line]
