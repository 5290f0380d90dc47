"""Read what a name, an attribute or an item holds, without running any of the user's methods."""

from __future__ import annotations

import ast
from collections import OrderedDict
from copy import deepcopy
from types import FunctionType, ModuleType
from typing import Any

from .leaves import Column, is_array, is_own

MISSING = object()
_TABLE_INDEXERS = ("loc", "iloc", "at", "iat")
_NOT_REPEATABLE = ("Call", "NamedExpr", "Await", "Yield", "YieldFrom", "Lambda", "Compare")


class _Key:
    def __getitem__(self, key: Any) -> Any:
        return key


class Reference:
    """A name, followed by any attributes and items, as in `self.rows[i].x`."""

    def __init__(self, root: str, steps: tuple[Any, ...] = (), text: str = "") -> None:
        self.root, self.steps, self.text = root, steps, text or root

    def then(self, step: Any, text: str) -> Reference:
        return Reference(self.root, (*self.steps, step), self.text + text)

    def read(self, frame: Any, whole_array: bool = False) -> Any:
        """Return the value, or the nearest container of it that can be reached safely."""
        value = _variable(frame, self.root)
        for step in self.steps:
            if whole_array and step != "grad" and is_array(value):
                break
            inner = _attribute(value, step) if type(step) is str else step(frame, value)
            if inner is MISSING:
                break
            value = inner
        return value


class Subscription(ast.NodeTransformer):
    """An index that can be worked out a second time, since it calls nothing."""

    def __init__(self, node: ast.Subscript) -> None:
        self.parts: dict[str, Reference] = {}
        index = self.visit(deepcopy(node.slice))
        key = ast.Subscript(ast.Name("<key>", ast.Load()), index, ast.Load())
        self.code = compile(ast.fix_missing_locations(ast.Expression(key)), "<index>", "eval")

    def visit(self, node: ast.AST) -> Any:
        """Put a name in place of each reference, which must not run a property again."""
        part = reference_to(node)
        if part is None:
            return self.generic_visit(node)
        name = f"<{len(self.parts)}>"
        self.parts[name] = part
        return ast.Name(name, ast.Load())

    def __call__(self, frame: Any, container: Any) -> Any:
        try:
            scope = {name: part.read(frame) for name, part in self.parts.items()}
            if any(is_own(type(each).__module__) for each in scope.values()):
                return MISSING
            key = eval(self.code, {"<key>": _Key(), **scope})
            if isinstance(container, dict):
                return dict.get(container, key, MISSING)
            if type(key) is str and type(container).__name__ == "DataFrame":
                return Column(container, key) if key in container.columns else MISSING
            if type(container) in (list, tuple) or (is_array(container) and _is_basic(key)):
                return container[key]
        except Exception:
            pass
        return MISSING


def last_item(_: Any, container: Any) -> Any:
    is_sequence = type(container).__name__ in ("list", "deque") and len(container)
    return container[-1] if is_sequence else MISSING


def reference_to(node: ast.AST) -> Reference | None:
    if isinstance(node, ast.Name):
        return Reference(node.id)
    if isinstance(node, ast.Starred):
        return reference_to(node.value)
    if not isinstance(node, (ast.Attribute, ast.Subscript)):
        return None
    base = reference_to(node.value)
    if base is None or getattr(node, "attr", None) in _TABLE_INDEXERS:
        return base
    if isinstance(node, ast.Attribute):
        return base.then(node.attr, f".{node.attr}")
    if any(type(each).__name__ in _NOT_REPEATABLE for each in ast.walk(node.slice)):
        return base
    return base.then(Subscription(node), f"[{_index_text(node.slice)}]")


def _index_text(node: Any) -> str:
    if type(node).__name__ == "Index":  # up to Python 3.8
        node = node.value
    if isinstance(node, ast.Name):
        return node.id
    try:
        return repr(ast.literal_eval(node))
    except (ValueError, TypeError):
        return "…"


def _is_basic(key: Any) -> bool:
    """Tell whether an index selects one block. A mask may select something else by now."""
    keys = key if type(key) is tuple else (key,)
    return all(
        each is ... or type(each) in (int, slice) or getattr(each, "shape", None) == ()
        for each in keys
    )


def _variable(frame: Any, name: str) -> Any:
    try:
        return frame.f_locals[name]
    except KeyError:
        return frame.f_globals.get(name, MISSING)


def _attribute(value: Any, name: str) -> Any:
    own = _fields(value)
    if name in own or isinstance(value, ModuleType):
        return own.get(name, None)
    for kind in type(value).__mro__:
        if name in vars(kind):
            is_slot = type(vars(kind)[name]).__name__ == "member_descriptor"
            # To ask for the gradient of a tensor that was computed is to be warned.
            is_part = is_array(value) and name in ("data", "grad")
            is_safe = is_slot or (is_part and (name == "data" or getattr(value, "is_leaf", False)))
            if is_safe and type(value).__module__ != "numpy":
                return getattr(value, name, MISSING)
            return MISSING
    # A library may keep an attribute elsewhere, as torch does with parameters.
    lookup = getattr(type(value), "__getattr__", None)
    is_mapped = any(type(each) in (dict, OrderedDict) and name in each for each in own.values())
    if is_mapped and isinstance(lookup, FunctionType) and not is_own(lookup.__module__):
        return getattr(value, name, MISSING)
    return MISSING


def _fields(value: Any) -> Any:
    try:
        return object.__getattribute__(value, "__dict__")
    except (AttributeError, TypeError):
        return {}
