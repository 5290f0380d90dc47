"""Read values from a TOML document, with errors that name their lines."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import chain, repeat
from typing import Any, TypeVar

from repromatrix.package_lists.model import ListText, SourceLine, printable
from repromatrix.system.toml_text import load_toml

_Value = TypeVar("_Value", str, list[Any], dict[str, Any])
_KINDS = {str: "text in quotes", list: "a list", dict: "a table"}


class Table(dict[str, Any]):
    """A table of a document, which checks its values as they are read and traces them to lines.

    Values are named by dotted paths in any letter case. One that is absent reads as empty.
    """

    def __init__(self, values: Mapping[str, Any], source: ListText) -> None:
        super().__init__(values)
        self.source = source

    def text(self, path: str) -> str:
        return self.value(path, str)

    def texts(self, path: str) -> list[str]:
        return [self.checked(x, str, path.rpartition(".")[2]) for x in self.value(path, list)]

    def table(self, path: str) -> "Table":
        return Table(self.value(path, dict), self.source)

    def tables(self, path: str) -> list["Table"]:
        return [self.as_table(x, path.rpartition(".")[2]) for x in self.value(path, list)]

    def value(self, path: str, kind: type[_Value]) -> _Value:
        first, _, rest = path.partition(".")
        if rest:
            return self.table(first).value(rest, kind)
        key = next((key for key in self if key.lower() == first), None)
        return kind() if key is None else self.checked(self[key], kind, key)

    def as_table(self, value: object, key: str) -> "Table":
        return Table(self.checked(value, dict, key), self.source)

    def as_package(self, value: object, name: str) -> "Table":
        """Return the keys of a package, which may be written as its versions alone."""
        return self.as_table({"version": value} if isinstance(value, str) else value, name)

    def checked(self, value: object, kind: type[_Value], key: str) -> _Value:
        if not isinstance(value, kind):
            raise self.place(key).error(
                f"`{printable(key)}` holds a value of the wrong kind. Make it {_KINDS[kind]}."
            )
        return value

    def place(self, *spellings: str) -> SourceLine:
        """Return the line of the first spelling found, since tomllib keeps no positions."""
        found = map(self.source.text.find, spellings)
        position = next((position for position in found if position >= 0), 0)
        return self.source.at(self.source.text.count("\n", 0, position) + 1)

    def place_of_key(self, key: str) -> SourceLine:
        return self.source.at(_lines_of_keys(self.source.text).get(key, 1))

    def placed_tables(self, key: str) -> list[tuple["Table", SourceLine]]:
        """Return each `[[key]]` with the line of its heading."""
        heading = re.compile(rf"\s*\[\[\s*{key}\s*\]\]", re.IGNORECASE)
        places = (place for place, line in self.source.lines() if heading.match(line))
        return list(zip(self.tables(key), chain(places, repeat(self.place(key))), strict=False))


def parse_toml(source: ListText) -> Table:
    try:
        return Table(load_toml(source.text), source)
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise source.at(int(line[1]) if line else source.text.count("\n") + 1).error(
            f"is not valid TOML ({printable(str(error))[:200]}). Correct it, or copy it again."
        ) from None


@lru_cache(maxsize=1)
def _lines_of_keys(text: str) -> dict[str, int]:
    """Return the first line of each key of TOML, or of JSON."""
    lines = reversed(list(enumerate(text.split("\n"), start=1)))
    return {re.split('=|":', line)[0].strip(" \t\"'"): number for number, line in lines}
