"""Rewrites code so that a run reports the value of each of its expressions."""

import ast
import copy
from collections.abc import Collection
from itertools import count

from repromatrix.search.reduce.passes.trees import NamedFunction, parameters_of

_numbers = count()
# A call cannot stand where these do, or would tell nothing.
_UNMARKED = ast.Constant | ast.Starred | ast.Slice | ast.Tuple | ast.FormattedValue


def number_of(node: ast.AST) -> int:
    """Return the number under which a node is recorded. Copies of it keep that number."""
    return int(vars(node).setdefault("number", next(_numbers)))


def marked_source(module: ast.Module, parts: Collection[ast.AST]) -> str:
    """Return a module's source with marks in these parts: functions of it, or all of it."""
    for part in parts:
        for node in ast.walk(part):
            number_of(node)
    marker = _Marker({number_of(part) for part in parts})
    return ast.unparse(ast.fix_missing_locations(marker.visit(copy.deepcopy(module))))


def _call(name: str, node: ast.AST, *values: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), [ast.Constant(number_of(node)), *values], [])


class _Marker(ast.NodeTransformer):
    def __init__(self, parts: set[int]) -> None:
        self.parts = parts

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.pattern | ast.arg):
            return node
        if isinstance(node, ast.JoinedStr):  # whose quotes cannot nest in older Pythons
            return _call("__seen__", node, node) if hasattr(node, "number") else node
        if isinstance(node, ast.AnnAssign):  # dataclasses read the annotation's text
            node.value = node.value and self.visit(node.value)  # type: ignore[assignment]
            return node
        self.generic_visit(node)
        if isinstance(node, NamedFunction) and number_of(node) in self.parts:
            calls = [_call("__seen__", x, ast.Name(x.arg, ast.Load())) for x in parameters_of(node)]
            start = int(ast.get_docstring(node) is not None)
            node.body[start:start] = map(ast.Expr, [*calls, _call("__entered__", node)])
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        is_marked = is_read and hasattr(node, "number") and not isinstance(node, _UNMARKED)
        return _call("__seen__", node, node) if is_marked and isinstance(node, ast.expr) else node
