"""Note which places of a watched file are executed, and the class of each value that comes by.

The probe runs this file, with no trace of an import. `search/port/watching.py` reads its notes.
"""

from __future__ import annotations

import os
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ROOT = os.environ["REPROMATRIX_ATTEMPT"]
seen: set[tuple[int, int]] = set()
kinds: dict[int, tuple[type, list[dict[str, Any]]]] = {}
"""Each class with its description. It is kept, so that no other class takes over its id."""


def public_names(package: str) -> list[tuple[str, type]]:
    """Return the classes in a package's public modules that are loaded, the shortest name first."""
    found = []
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == package and "._" not in name:
            # Looking in a module's dictionary imports nothing, even if the module is lazy.
            for key, value in list(attributes_of(module).items()):
                if issubclass(type(value), type) and not key.startswith("_"):
                    found.append((f"{name}.{key}", value))
    return sorted(found, key=lambda each: (each[0].count("."), len(each[0]), each[0]))


def attributes_of(value: Any) -> dict[str, Any]:
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def describe(kind: type, is_base: bool) -> dict[str, Any]:
    module = str(kind.__module__)
    package = module.partition(".")[0]
    names = [name for name, value in public_names(package.lstrip("_")) if value is kind]
    names.sort(key=lambda name: not name.endswith(f".{kind.__name__}"))
    file = attributes_of(sys.modules.get(module)).get("__file__") or ""
    is_in_copy = os.path.realpath(file).startswith(os.path.realpath(f"{ROOT}/files") + "/")
    return {
        "name": names[0] if names else f"{module}.{kind.__qualname__}",
        "is_public": bool(names),
        "is_base": is_base,
        "is_in_copy": package in ("__main__", "__mp_main__") or bool(file and is_in_copy),
        "package": package,
        "defines": [name for name in vars(kind) if isinstance(name, str)],
        "has": dir(kind),
    }


def claiming(value: Any) -> list[type]:
    """Return a package's abstract classes that stand for a value, as jax.Array for a tracer."""
    kind = type(value)
    home = str(kind.__module__).partition(".")[0]
    # A compiled half, such as jaxlib, is named after its package.
    packages = [name for name in list(sys.modules) if name in (home, home[: -len("lib")])]
    found = []
    for name, other in (each for package in packages for each in public_names(package)):
        try:
            is_abstract = type(other) is not type or other not in kind.__mro__
            if name.count(".") == 1 and is_abstract and isinstance(value, other):
                found.append(other)
        except Exception:
            continue
    return found


def note(number: int, value: Any) -> Any:
    kind = type(value)
    if (number, id(kind)) in seen:
        return value
    seen.add((number, id(kind)))
    try:
        if id(kind) not in kinds:
            classes = [describe(each, True) for each in kind.__mro__[:-1]]
            classes += [describe(each, False) for each in claiming(value)]
            kinds[id(kind)] = kind, classes
        is_instance = not issubclass(kind, (type, type(sys)))
        own = [name for name in attributes_of(value) if isinstance(name, str)]
        event = number, kinds[id(kind)][1] if is_instance else [], own if is_instance else []
    except Exception:
        event = number, [], []  # watching must never break the program
    # It is written at once, since the program may be killed at any moment.
    flags = posix.O_WRONLY | posix.O_CREAT | posix.O_APPEND
    try:
        file = posix.open(f"{ROOT}/kept/uses", flags, 0o666)
        try:
            posix.write(file, f"{event!a}\n".encode())
        finally:
            posix.close(file)
    except OSError:
        seen.discard((number, id(kind)))
    return value
