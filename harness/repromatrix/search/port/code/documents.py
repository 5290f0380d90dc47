"""A script or a notebook as one Python text, and the way from changes in that text to its bytes."""

import io
import json
import re
import tokenize
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from repromatrix.search.port.code.magics import without_magics
from repromatrix.search.port.code.splices import Replacement, replace
from repromatrix.search.port.code.syntax import LINE, Span, Syntax, blank

JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[][{},]')
JSON_LETTER = re.compile(r"(?i)\\ud[89ab]..\\ud[c-f]..|\\u....|\\.|.")


class Script:
    def __init__(self, data: bytes) -> None:
        self.encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        self.text = data.decode(self.encoding)
        if self.text.encode(self.encoding) != data:
            raise ValueError(f"it cannot be written back unchanged as {self.encoding}")
        self.syntax = Syntax(self.text)
        self.broken: list[int] = []

    def place(self, offset: int) -> tuple[int, int, int | None]:
        """Return the line, the column and the cell."""
        line = bisect_right(self.syntax.starts, offset)
        return line, offset - self.syntax.starts[line - 1], None

    def is_last(self, offset: int) -> bool:
        """Return whether the text, or one of its cells, ends here."""
        return offset == len(self.text)

    def write(self, replacements: Sequence[Replacement]) -> bytes:
        return replace(self.text, replacements).encode(self.encoding)

    def accepts(self, replacements: Sequence[Replacement]) -> bool:
        """Return whether the result would still be valid."""
        try:
            Script(self.write(replacements))
        except (SyntaxError, ValueError):
            return False
        return True


@dataclass(frozen=True)
class CodeCell:
    number: int
    source: str
    offsets: list[int]
    """Where each letter of the source is in the JSON, and then where the source ends."""
    between: str
    """The JSON from one line of the source to the next. Empty if the source is one string."""


class Notebook:
    """Its text is its code cells, each followed by a line break."""

    def __init__(self, data: bytes) -> None:
        self.json = data.decode()
        self.line_starts = [0, *(line.end() for line in LINE.finditer(self.json))]
        self.cells = list(_code_cells(self.json))
        self.broken: list[int] = []
        """The numbers of the cells that are not valid Python."""
        self.starts: list[int] = []
        self.text = plain = ""
        for cell in self.cells:
            self.starts.append(len(self.text))
            self.text += cell.source + "\n"
            try:
                plain += without_magics(cell.source) + "\n"
            except SyntaxError:
                self.broken.append(cell.number)
                plain += blank(cell.source) + "\n"
        self.syntax = Syntax(plain)

    def _find(self, offset: int) -> tuple[CodeCell, int]:
        index = bisect_right(self.starts, offset) - 1
        return self.cells[index], offset - self.starts[index]

    def place(self, offset: int) -> tuple[int, int, int | None]:
        cell, index = self._find(offset)
        line = bisect_right(self.line_starts, cell.offsets[index])
        return line, cell.offsets[index] - self.line_starts[line - 1], cell.number

    def is_last(self, offset: int) -> bool:
        cell, index = self._find(offset)
        return index == len(cell.source)

    def write(self, replacements: Sequence[Replacement]) -> bytes:
        in_json = []
        for span, new in replacements:
            cell, start = self._find(span.start)
            end = start + span.end - span.start
            lines = (json.dumps(line, ensure_ascii=self.json.isascii()) for line in new.split("\n"))
            escaped = ("\\n" + cell.between).join(line[1:-1] for line in lines)
            in_json.append((Span(cell.offsets[start], cell.offsets[end]), escaped))
        return replace(self.json, in_json).encode()

    def accepts(self, replacements: Sequence[Replacement]) -> bool:
        return Notebook(self.write(replacements)).broken == self.broken


def _code_cells(text: str) -> Iterator[CodeCell]:
    notebook = json.loads(text.removeprefix("\ufeff"))
    match notebook:
        case {"metadata": {"kernelspec": {"language": str(language)}}} if (
            "python" not in language.lower()
        ):
            return
        case {"cells": list(cells)}:
            pass
        case _:
            raise ValueError("it is not a notebook of format 4")
    for index, strings in _source_strings(text).items():
        if cells[index].get("cell_type") != "code":
            continue
        offsets = [
            letter.start()
            for string in strings
            for letter in JSON_LETTER.finditer(text, string.start() + 1, string.end() - 1)
        ]
        between = ""
        if len(strings) > 1:
            between = text[strings[0].end() - 1 : strings[1].start() + 1]
        elif isinstance(cells[index]["source"], list):
            first = strings[0].start()
            between = f'",{text[text.rindex("[", 0, first) + 1 : first]}"'
        source = "".join(json.loads(string[0]) for string in strings)
        yield CodeCell(index + 1, source, [*offsets, strings[-1].end() - 1], between)


def _source_strings(text: str) -> dict[int, list[re.Match[str]]]:
    """Find the strings of each cell's source in a notebook's JSON."""
    found: dict[int, list[re.Match[str]]] = {}
    path: list[str | int | None] = []  # None in an object whose next string is a key
    for match in JSON_TOKEN.finditer(text):
        token = match[0]
        if token in ("{", "["):
            path.append(0 if token == "[" else None)
        elif token in ("}", "]"):
            path.pop()
        elif token == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif path[-1] is None:
            path[-1] = json.loads(token)
        else:
            match path:
                case ["cells", int(index), "source", *_]:
                    found.setdefault(index, []).append(match)
    return found


Document = Script | Notebook
