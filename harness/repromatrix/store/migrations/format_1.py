"""Move the locks, searches and timings of a format 1 store to their keys of today.

Its keys were hashes of class names, reprs and the guest's source, which cannot be reversed. So an
entry is found by working out its old key when it is asked for. The keys here describe what that
release wrote, and must never change.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from repromatrix.digest import digest
from repromatrix.store.keys import Key
from repromatrix.study.cells import Cell

KINDS = {
    "lock": "StoredLock",
    "search": "StoredSearch",
    "timing": "Timing",
}
_LOCK_PARTS = {
    *("python", "platform", "requirements", "constraints", "overrides", "excludes", "no_deps"),
    *("as_of", "exempt", "find_links", "conda", "project", "extras", "conflict_of", "index"),
}

Execute = Callable[[str, tuple[str, ...]], Sequence[tuple[str, ...]]]


def move_entry(key: Key[Any], kinds: Collection[str], execute: Execute) -> None:
    """Move the entry that format 1 kept for a key, if the store has these kinds and that entry."""
    if KINDS.get(key.kind) not in kinds or not (former := _former_digest(key.kind, key.parts)):
        return
    where, old = "FROM entries WHERE kind = ? AND key = ?", (KINDS[key.kind], former)
    for (text,) in execute(f"SELECT json {where}", old):
        # In this order, another thread or process always finds it under one of the keys.
        new = (key.kind, key.digest, _with_links(text))
        execute("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", new)
        execute(f"DELETE {where}", old)


def _former_digest(kind: str, parts: Mapping[str, Any]) -> str | None:
    if kind == "timing":
        return digest(f"{parts['repro']} {Cell(parts['cell'])}")
    if kind == "search":
        named = (parts[name] for name in ("repro", "package", "cell", "finds_fix"))
        return None if parts["metric"] else digest(*named)
    if any(value for name, value in parts.items() if name not in _LOCK_PARTS):
        return None
    same = ("requirements", "constraints", "overrides", "excludes", "no_deps", "exempt")
    fields = {
        **{name: parts[name] for name in (*same, "find_links")},
        "target": {"python": parts["python"], "platform": parts["platform"]},
        "as_of": parts["as_of"] and parts["as_of"].replace("T", " "),
        "conda_jaxlib": parts["conda"] and parts["conda"][1],
    }
    given = {name: value for name, value in fields.items() if value}
    lock = digest(given, parts["project"] and (parts["project"], parts["extras"]))
    return digest(lock, parts["index"]) if "conflict_of" in parts else lock


def _with_links(text: str) -> str:
    """Say which package a lock's one find-links page is for: that release knew only jax."""
    with suppress(ValueError, LookupError, TypeError):
        entry = json.loads(text)
        if page := entry["lock"]["find_links"]:
            entry["lock"]["links"] = {"jaxlib": page}
            return json.dumps(entry)
    return text
