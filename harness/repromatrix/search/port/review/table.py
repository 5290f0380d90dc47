"""Our own rules, for what cannot be mined. `table.yaml` has them, each with an example."""

import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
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
    for row in _rows():
        is_meant = row.get("keyword") == keyword and "error" not in row
        if is_meant and any(x in spellings for x in names_of(row)):
            yield _rule(name, row)


def rule_for_error(name: str, message: str) -> Rule | None:
    """Return the rule for a call that has failed on a kind of value that it once took."""
    for row in _rows():
        is_meant = "error" in row and re.search(row["error"], message)
        if is_meant and any(fnmatchcase(name, pattern) for pattern in names_of(row)):
            return _rule(name, row)
    return None


def _rows() -> Iterator[dict[str, Any]]:
    return (row for group in groups() for row in group["rows"])


def _rule(name: str, row: dict[str, Any]) -> Rule:
    given = {key: row[key] for key in _OF_A_RULE if key in row}
    if "template" in given:
        given["template"] = given["template"].replace("SAME", name)
    return Rule(name, row["why"].replace("SAME", name), **given)
