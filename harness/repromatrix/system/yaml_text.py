"""Read YAML with every scalar as typed, so that 3.10 is not 3.1, and remember the lines."""

import re
from bisect import bisect_left
from typing import Any

import yaml

from repromatrix.errors import InputError
from repromatrix.text import one_line

KeyPath = tuple[str | int, ...]
_MAX_NODES = 100_000
_MAX_CHARACTERS = 8 << 20
_MAX_DEPTH = 20


class YamlDocument:
    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self.data: Any = None
        self.lines: dict[KeyPath, int] = {}
        self._breaks = [found.start() for found in re.finditer("\n", text)]
        self._nodes = self._characters = 0

    def line(self, *keys: str | int) -> int:
        """Return the line of a value, or of the nearest one around it."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return self.lines.get(keys, 1)

    def where(self, *keys: str | int) -> str:
        return f"{self.name}:{self.line(*keys)}"

    def line_at(self, position: int) -> int:
        # YAML's own count of lines also takes U+2028 and the like for breaks, as no editor does.
        return bisect_left(self._breaks, position) + 1

    def read(self, node: yaml.Node, place: KeyPath) -> Any:
        self._nodes += 1
        self._characters += len(node.value)
        if (
            self._nodes > _MAX_NODES
            or self._characters > _MAX_CHARACTERS
            or len(place) > _MAX_DEPTH
        ):
            limits = f"{_MAX_NODES:,} values or {_MAX_CHARACTERS >> 20} MB"
            raise self._error(node, f"expands past {limits}. Use fewer aliases.")
        self.lines.setdefault(place, self.line_at(node.start_mark.index))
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
                first = self.lines[here]
                problem = f"duplicate key {key.value!r}, first on line {first}. Keep one of them."
                raise self._error(key, problem)
            self.lines[here] = self.line_at(key.start_mark.index)
            self._characters += len(key.value)
            own[key.value] = self.read(value, here)
        return merged | own

    def _error(self, node: yaml.Node, problem: str) -> InputError:
        return InputError(f"{self.name}:{self.line_at(node.start_mark.index)}: {problem}")


def parse_yaml(text: str, name: str) -> YamlDocument:
    """Parse a user's YAML, and refuse a small file whose aliases would take gigabytes to read."""
    document = YamlDocument(text, name)
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        unclosed = error.context and any(word in error.context for word in ("flow", "quoted"))
        mark = (error.context_mark if unclosed else None) or error.problem_mark
        line, fix = _mend_syntax(text, document.line_at(mark.index if mark else 0))
        problem = one_line(str(error.problem))
        raise InputError(f"{name}:{line}: is not valid YAML ({problem}). {fix}") from None
    except yaml.reader.ReaderError as error:
        line = document.line_at(error.position)
        raise InputError(f"{name}:{line}: holds a control character. Delete it.") from None
    except RecursionError:
        raise InputError(f"{name}:1: is nested too deeply. Flatten it.") from None
    except (ValueError, OverflowError):
        fix = "Correct its \\U escapes and its %YAML line."
        raise InputError(f"{name}:1: holds a number that is out of range. {fix}") from None
    if root is not None:
        document.data = document.read(root, ())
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
