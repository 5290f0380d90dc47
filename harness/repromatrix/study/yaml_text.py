"""Read YAML with every scalar as typed, so that 3.10 is not 3.1, and remember the lines."""

from dataclasses import dataclass, field
from typing import Any

import yaml

from repromatrix.errors import InputError
from repromatrix.system.documents import YamlError, compose_yaml

KeyPath = tuple[str | int, ...]
MAX_NODES = 100_000
_MAX_DEPTH = 20


@dataclass
class Document:
    name: str
    data: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def where(self, *place: str | int) -> str:
        """Return the `file:line` of a place, or of the nearest one around it."""
        while place and place not in self.lines:
            place = place[:-1]
        return f"{self.name}:{self.lines.get(place, 1)}"


def parse_yaml(text: str, name: str) -> Document:
    document = Document(name)
    try:
        root = compose_yaml(text)
    except YamlError as error:
        line, fix = (error.line, error.fix) if error.fix else _mend_syntax(text, error.line)
        raise InputError(f"{name}:{line}: {error}. {fix}") from None
    if root is not None:
        document.data = _Reader(document).read(root, ())
    return document


def _mend_syntax(text: str, line: int) -> tuple[int, str]:
    """Return the line to mend, and how."""
    typed = text.split("\n")[line - 1]
    if "\t" in typed:
        fix = "Indent with spaces, not tabs."
    elif "\xa0" in text:
        line = text.count("\n", 0, text.index("\xa0")) + 1
        fix = "This line has a no-break space, as pasted from a web page. Retype it."
    elif any(each in typed for each in "\x85\u2028\u2029"):
        fix = "This line has a hidden line break, as pasted from a web page. Retype it."
    elif typed.startswith("```"):
        fix = "Delete the Markdown fences around it."
    elif any(sign in typed for sign in ">*!") or typed.count(": ") > 1:
        fix = "Put quotes around a value that starts with > * or !, or holds ': '."
    else:
        fix = "Check the indentation, brackets and quotes."
    return line, fix


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._nodes = 0

    def read(self, node: yaml.Node, place: KeyPath) -> Any:
        self._nodes += 1
        if self._nodes > MAX_NODES or len(place) > _MAX_DEPTH:
            raise self._error(node, f"expands past {MAX_NODES:,} values. Use fewer aliases.")
        self._document.lines.setdefault(place, node.start_mark.line + 1)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, (*place, number)) for number, item in enumerate(node.value)]
        if node.tag.startswith("!"):
            raise self._error(node, "a value that starts with ! needs quotes around it.")
        return None if node.tag.endswith(":null") else node.value

    def _mapping(self, node: yaml.MappingNode, place: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be a plain word.")
            if key.tag.endswith(":merge"):
                read = self.read(value, (*place, "<<"))
                for part in reversed(read) if isinstance(read, list) else [read]:
                    if not isinstance(part, dict):
                        raise self._error(key, "<< must name a mapping, as in `<<: *common`.")
                    merged |= part
                continue
            here = (*place, key.value)
            if key.value in own:
                first = self._document.lines[here]
                problem = f"duplicate key '{key.value}', first on line {first}. Keep one of them."
                raise self._error(key, problem)
            self._document.lines[here] = key.start_mark.line + 1
            own[key.value] = self.read(value, here)
        return merged | own

    def _error(self, node: yaml.Node, problem: str) -> InputError:
        return InputError(f"{self._document.name}:{node.start_mark.line + 1}: {problem}")
