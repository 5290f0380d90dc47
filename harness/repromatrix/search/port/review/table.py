"""Our own rules, for what cannot be mined. `table.yaml` has them, each with an example."""

from collections.abc import Collection, Iterator
from typing import Any

from repromatrix.data_files import read_beside
from repromatrix.search.port.model import Rule

_OF_A_RULE = ("new", "keywords", "added", "parameters", "template")


def groups() -> list[dict[str, Any]]:
    return list(read_beside(__file__, "table.yaml"))


def names_of(row: dict[str, Any]) -> list[str]:
    return [row["old"]] if isinstance(row["old"], str) else list(row["old"])


def rules_for(name: str, spellings: Collection[str], keyword: str | None) -> Iterator[Rule]:
    """Yield the rules for a name, or for its keyword. A row may use any of its spellings."""
    for row in (row for group in groups() for row in group["rows"]):
        if row.get("keyword") == keyword and any(x in spellings for x in names_of(row)):
            yield Rule(name, row["why"], **{key: row[key] for key in _OF_A_RULE if key in row})
