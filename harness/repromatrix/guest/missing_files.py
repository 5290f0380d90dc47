"""Print those of a wheel's files that this Python would not find. None of them is imported."""

from __future__ import annotations

import functools
import importlib.util
import json
import os
import sys
import types


@functools.lru_cache(maxsize=None)
def folders_of(name: str) -> list[str] | None:
    """Return a package's folders, no folders for a module, and None if there is neither."""
    parent = name.rpartition(".")[0]
    spec = importlib.util.find_spec(name) if not parent or folders_of(parent) else None
    if spec is None:
        return None
    # With an empty package in its place, looking inside it runs none of its code.
    stand_in = sys.modules.setdefault(name, types.ModuleType(name))
    stand_in.__path__ = folders = list(spec.submodule_search_locations or ())
    return folders


def is_found(file: str) -> bool:
    *packages, name = file.split("/")
    stem = name.partition(".")[0]
    if name.endswith((".py", ".so")) and all(x.isidentifier() for x in (*packages, stem)):
        module = packages if stem == "__init__" else [*packages, stem]
        if folders_of(".".join(module)) is not None:
            return True
    for depth in range(len(packages), 0, -1):
        if all(x.isidentifier() for x in packages[:depth]):
            folders = folders_of(".".join(packages[:depth])) or []
            if any(os.path.exists(os.path.join(x, *packages[depth:], name)) for x in folders):
                return True
    # What lies outside any package, such as metadata or a script, is the installer's business.
    return not (packages[0].isidentifier() if packages else name.endswith((".py", ".so")))


if __name__ == "__main__":
    with open(sys.argv[1]) as listing:
        print(*(file for file in json.load(listing) if not is_found(file)), sep="\n")
