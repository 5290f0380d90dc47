"""Read values from a TOML document, with errors that name their lines."""

import re
from functools import cached_property
from typing import Any, TypeVar

from repromatrix.package_lists.model import SourceLine, printable
from repromatrix.system.documents import load_toml

Table = dict[str, Any]
_Value = TypeVar("_Value", str, list[Any], dict[str, Any])
_KINDS = {str: "text in quotes", list: "a list", dict: "a table"}


class TomlFile:
    """Holds a TOML document, checks its values as they are read, and traces them to lines."""

    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self._text = text
        try:
            self.root: Table = load_toml(text)
        except ValueError as error:
            line = re.search(r"at line (\d+)", str(error))
            raise SourceLine(name, int(line[1]) if line else text.count("\n") + 1).error(
                f"is not valid TOML ({printable(str(error))[:200]}). Correct it, or copy it again."
            ) from None

    def place(self, *spellings: str) -> SourceLine:
        """Return the line of the first spelling found, since tomllib keeps no positions."""
        found = (self._text.find(spelling) for spelling in spellings)
        position = next((position for position in found if position >= 0), 0)
        return SourceLine(self.name, self._text.count("\n", 0, position) + 1)

    def place_of_key(self, key: str) -> SourceLine:
        return SourceLine(self.name, self._lines_of_keys.get(key, 1))

    @cached_property
    def _lines_of_keys(self) -> dict[str, int]:
        lines = reversed(list(enumerate(self._text.split("\n"), start=1)))
        return {line.partition("=")[0].strip(" \t\"'"): number for number, line in lines}

    def places_of_tables(self, key: str) -> list[SourceLine]:
        heading = re.compile(rf"\s*\[\[\s*{key}\s*\]\]", re.IGNORECASE)
        lines = enumerate(self._text.split("\n"), start=1)
        return [SourceLine(self.name, number) for number, line in lines if heading.match(line)]

    def get(self, table: Table, path: str, kind: type[_Value]) -> _Value:
        """Return the value at a dotted path in any letter case, or an empty one if absent."""
        first, _, rest = path.partition(".")
        key = next((key for key in table if key.lower() == first), None)
        if key is None:
            return kind()
        if rest:
            return self.get(self.checked(table[key], dict, key), rest, kind)
        return self.checked(table[key], kind, key)

    def each(self, table: Table, path: str, kind: type[_Value]) -> list[_Value]:
        key = path.rpartition(".")[2]
        return [self.checked(item, kind, key) for item in self.get(table, path, list)]

    def checked(self, value: object, kind: type[_Value], key: str) -> _Value:
        if not isinstance(value, kind):
            raise self.place(key).error(
                f"`{printable(key)}` holds a value of the wrong kind. Make it {_KINDS[kind]}."
            )
        return value
