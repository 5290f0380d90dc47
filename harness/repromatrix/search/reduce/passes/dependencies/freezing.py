"""Rewrites code to do without some names, by putting recorded values where they were used."""

import ast
import builtins
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from repromatrix.search.reduce.passes.dependencies.marking import number_of
from repromatrix.search.reduce.passes.dependencies.watching import SeenValues, Value
from repromatrix.search.reduce.passes.layout import text_of
from repromatrix.search.reduce.passes.trees import (
    Function,
    NamedFunction,
    bound_names,
    parameters_of,
)
from repromatrix.search.reduce.source import expression, imported_packages


class _Lost(Exception):
    """An expression needs something that is gone, and has no value to write instead."""


class Freezer(ast.NodeTransformer):
    """Replaces the smallest expression around a lost name that has a value, or else drops it."""

    def __init__(
        self,
        seen: SeenValues,
        lost: Iterable[str],
        packages: Collection[str],
        copies: Mapping[str, str],
    ) -> None:
        self.values, self.use = seen.values, seen.use
        self.lost = set(lost)
        self.packages = packages
        """The packages whose imports stay."""
        self.copies = copies
        """The new name of each function that is copied too, by `Value.function`."""

    def value(self, node: ast.AST) -> Value:
        return self.values.get(number_of(node), Value())

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.stmt):
            return self._statement(node)
        value = self.value(node)
        try:
            return super().visit(node)
        except _Lost:
            if name := self.copies.get(value.function or ""):
                bound = f"lambda *args, **kwargs: {name}(None, *args, **kwargs)"
                return expression(bound if value.is_bound else name)
            if source := self.use(value):
                return expression(source)
            raise

    def generic_visit(self, node: ast.AST) -> ast.AST:
        has_body = bool(getattr(node, "body", None))
        super().generic_visit(node)
        if has_body and not vars(node)["body"]:
            vars(node)["body"] = [ast.Pass()]
        if isinstance(node, ast.Try) and not node.handlers and not node.finalbody:
            node.finalbody = [ast.Pass()]
        return node

    def _statement(self, node: ast.stmt) -> Any:
        has_run, names = self._has_run(node), bound_names([node])
        inside = [x for x in ast.iter_child_nodes(node) if isinstance(x, ast.stmt)]
        inside = [] if isinstance(node, ast.ClassDef) else list(filter(self._has_run, inside))
        before = set(self.lost)
        try:
            return super().visit(node)
        except _Lost:
            if has_run or isinstance(node, ast.Import | ast.ImportFrom):
                self.lost |= names
        finally:
            if not has_run:
                self.lost |= before
        # What ran under a condition, a loop or a context that is lost now runs without it.
        return self.generic_visit(ast.Module(inside, [])).body if inside else None  # type: ignore[attr-defined]

    def _has_run(self, node: ast.AST) -> bool:
        return any(number_of(each) in self.values for each in ast.walk(node))

    def _or_none(self, node: ast.expr | None) -> Any:
        try:
            return node and self.visit(node)
        except _Lost:
            return None

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self.lost and not isinstance(node.ctx, ast.Store):
            raise _Lost
        self.lost.discard(node.id)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        attributes = self.value(node.value).attributes
        if attributes is not None and node.attr not in attributes:
            raise _Lost
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        node.value = self.visit(node.value)  # before the targets, as in `x = f(x)`
        node.targets = [self.visit(each) for each in node.targets]
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if bound_names([node]) & self.lost:
            raise _Lost
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.annotation = ast.Name("object", ast.Load())
        return self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        return ast.Assert(self.visit(node.test), self._or_none(node.msg))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_copied = self.value(node.func).function in self.copies
        if number_of(node) in self.values and not is_copied:
            return self.generic_visit(node)
        # It failed or is copied, so the call matters more than an argument that is lost.
        node.func = self.visit(node.func)
        node.args = [self._or_none(each) or ast.Constant(None) for each in node.args]
        for keyword in node.keywords:
            keyword.value = self._or_none(keyword.value) or ast.Constant(None)
        return node

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.AST:
        is_relative = isinstance(node, ast.ImportFrom) and node.level > 0
        if is_relative or not imported_packages(node) <= set(self.packages):
            raise _Lost
        self.lost -= bound_names([node])
        return node

    visit_ImportFrom = visit_Import

    def visit_FunctionDef(self, node: Function) -> ast.AST:
        given = node.args
        given.defaults = [self._or_none(x) or ast.Constant(None) for x in given.defaults]
        given.kw_defaults = [
            x and (self._or_none(x) or ast.Constant(None)) for x in given.kw_defaults
        ]
        decorators = list(filter(None, map(self._or_none, getattr(node, "decorator_list", []))))
        outside = set(self.lost)
        for each in parameters_of(node):
            each.annotation = None
            if number_of(each) in self.values and not self.value(each).source:
                self.lost.add(each.arg)
            else:
                self.lost.discard(each.arg)
        try:
            if isinstance(node, ast.Lambda):
                node.body = self.visit(node.body)
            else:
                start = int(ast.get_docstring(node) is not None)
                block = ast.Module(node.body[start:] or [ast.Pass()], [])
                self.generic_visit(block)
                node.body, node.decorator_list, node.returns = block.body, decorators, None
                outside.discard(node.name)
        finally:
            self.lost = outside
        return node

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef


def free_names(function: NamedFunction, seen: SeenValues) -> set[str]:
    """Return the names that a function takes from its module, but for the built-in ones."""
    nodes = list(ast.walk(function))
    names = [x for x in nodes if isinstance(x, ast.Name)]
    own = {x.arg for x in nodes if isinstance(x, ast.arg)}
    own |= {name for x in nodes if isinstance(x, NamedFunction) for name in bound_names(x.body)}
    own |= {x.id for x in names if isinstance(x.ctx, ast.Store)}
    own -= {name for x in nodes if isinstance(x, ast.Global) for name in x.names}
    for name in names:
        is_unchanged = seen.values.get(number_of(name), Value(name.id)).source == name.id
        if hasattr(builtins, name.id) and is_unchanged and name.id != "super":
            own.add(name.id)
    return {x.id for x in names} - own


def with_prelude(tree: ast.Module, seen: SeenValues) -> str:
    """Return a program's text, after the imports and the classes that its literals need."""
    futures = [x for x in tree.body if isinstance(x, ast.ImportFrom) and x.module == "__future__"]
    rest = ast.Module([x for x in tree.body if x not in futures], [])
    text, own = ast.unparse(ast.fix_missing_locations(rest)), bound_names(rest.body)
    for name, fields in seen.classes.items():
        if name not in own and re.search(rf"\b{name}\(", text):
            text = f"{name} = collections.namedtuple({name!r}, {' '.join(fields)!r})\n{text}"
    used = [x for x in sorted(seen.modules) if re.search(rf"(?<![\w.]){x}\b", text)]
    imports = [f"import {x}" for x in used if f"import {x}" not in text.splitlines()]
    return text_of(ast.parse("\n".join([*map(ast.unparse, futures), *imports, text])))
