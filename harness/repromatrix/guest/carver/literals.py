"""Writes values as source code that needs only the kept packages."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import math
import sys
from collections import namedtuple
from collections.abc import Mapping
from typing import Any

MOST_NUMBERS = 64
"""A larger array is written as ones or zeros of its shape."""
MOST_CHARACTERS = 20_000
DEEPEST = 8


class Writer:
    def __init__(self, kept: list[str], hooks: list[Any]) -> None:
        self.kept, self.hooks = set(kept), hooks
        self.modules: set[str] = set()
        """What the value in hand needs to have imported."""
        self.classes: dict[str, list[str]] = {}
        """The fields of the named tuples that stand in for other packages' records."""
        self.is_traced = False

    def describe(self, value: Any) -> dict[str, Any]:
        self.is_traced, self.modules = False, set()
        found: dict[str, Any] = {}
        # A value's own methods run here, and may raise anything.
        with contextlib.suppress(Exception):
            source = self.write(value)
            if source and len(source) <= MOST_CHARACTERS:
                found.update(source=source, is_traced=self.is_traced, modules=sorted(self.modules))
            if source and _fields(value):
                found["attributes"] = dir(namedtuple("Record", _fields(value)))
            elif source and isinstance(value, Mapping):
                found["attributes"] = dir(dict)
            elif callable(value):
                function = inspect.unwrap(getattr(value, "__func__", value))
                found["function"] = f"{function.__module__}:{function.__qualname__}"
                found["is_bound"] = inspect.ismethod(value)
        return found

    def write(self, value: Any, depth: int = 0) -> str | None:
        """Return an expression for a value. Inside a container, None replaces what has none."""

        def inner(item: Any) -> str:
            return (depth < DEEPEST and self.write(item, depth + 1)) or "None"

        kind = type(value)
        if kind is float and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or kind in (bool, int, float, complex, str, bytes, range, slice):
            return repr(value)
        for hook in self.hooks:
            source = hook.literal(value, self)
            if source:
                return str(source)
        if _fields(value):
            self.classes[kind.__name__] = _fields(value)
            return f"{kind.__name__}({', '.join(inner(getattr(value, x)) for x in _fields(value))})"
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{inner(k)}: {inner(v)}" for k, v in value.items()) + "}"
        if kind in (list, tuple, set, frozenset):
            items = "".join(f"{inner(item)}, " for item in value)
            if kind is tuple:
                return f"({items})"
            return f"[{items}]" if kind is list else f"{kind.__name__}([{items}])"
        if kind.__module__ == "numpy" and "numpy" in self.kept and hasattr(value, "tolist"):
            return None if inspect.isclass(value) else self.array("numpy", value, value, "float64")
        return self.public_name(value)

    def array(self, module: str, like: Any, numbers: Any, usual: str) -> str:
        """Write an array for a module with NumPy's functions, from its numbers if they are few."""
        self.modules.add(module.partition(".")[0])
        dtype = "" if str(like.dtype) == usual else f", {str(like.dtype)!r}"
        if numbers is not None and 0 < numbers.size <= MOST_NUMBERS:
            return f"{module}.array({self.write(numbers.tolist())}{dtype})"
        # Ones can be divided by, and zeros are indices into anything.
        filling = "ones" if "float" in str(like.dtype) else "zeros"
        return f"{module}.{filling}({tuple(like.shape)}{dtype})"

    def public_name(self, value: Any) -> str | None:
        """Return the shortest dotted name under which a kept package offers this very object."""
        name = getattr(value, "__name__", None)
        if not isinstance(name, str):
            return None
        if inspect.ismodule(value):
            if name.partition(".")[0] not in self.kept:
                return None
            self.modules.add(name)
            return name
        homes = [
            home
            for home, module in list(sys.modules.items())
            if home.partition(".")[0] in self.kept
            and getattr(module, "__dict__", {}).get(name) is value
        ]
        if not homes or "builtins" in homes:
            return name if homes else None
        package = str(getattr(value, "__module__", "")).partition(".")[0]
        home = min(homes, key=lambda x: ("._" in f".{x}", not x.startswith(package), len(x)))
        self.modules.add(home)
        return f"{home}.{name}"


def _fields(value: Any) -> list[str]:
    if dataclasses.is_dataclass(type(value)):
        return [x.name for x in dataclasses.fields(value) if not x.name.startswith("_")]
    return list(getattr(value, "_fields", ())) if isinstance(value, tuple) else []
