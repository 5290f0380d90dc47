"""Our own rules, for what cannot be mined. `table.yaml` has them, each with an example."""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from repromatrix.data_files import read_beside
from repromatrix.diagnosis.distributions import holder_among
from repromatrix.search.port.model import CallShape, Rule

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


def rule_for_error(name: str, call: CallShape, message: str) -> Rule | None:
    """Return the rule for a call that has failed on a kind of value that it once took."""
    for row in _rows():
        found = "error" in row and re.search(row["error"], message)
        if not (found and any(fnmatchcase(name, pattern) for pattern in names_of(row))):
            continue
        if (keyword := row.get("remove_from")) is None:
            return _rule(name, row)
        if source := dict(call.literals).get(keyword):
            items = ast.literal_eval(source)
            kept = type(items)(item for item in items if repr(item) not in found[1].split(", "))
            return replace(_rule(name, row), dropped=(keyword,), added={keyword: repr(kept)})
    return None


def members_on_failure(packages: Collection[str]) -> list[str]:
    """Return the whole names of these packages' methods that are worth a try after any failure."""
    names = (name for row in _rows() if row.get("on_failure") for name in names_of(row))
    return [name for name in names if holder_among(name, packages)]


def _rows() -> Iterator[dict[str, Any]]:
    return (row for group in groups() for row in group["rows"])


def _rule(name: str, row: dict[str, Any]) -> Rule:
    given = {key: row[key] for key in _OF_A_RULE if key in row}
    if "template" in given:
        given["template"] = given["template"].replace("SAME", name)
    return Rule(name, row["why"].replace("SAME", name), **given)
