"""What an expression in a release's source stands for, as far as reading can tell."""

import ast
import builtins
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from repromatrix.search.names.source.modules import END, Binding, LibraryModule, is_certain

if TYPE_CHECKING:
    from repromatrix.search.names.source.library import Library

UNKNOWN_TEXT = "…"
_MAX_DEPTH = 12


@dataclass(frozen=True)
class Definition:
    origin: str
    """The whole name under which it is made."""
    node: ast.AST | None = None
    """None if it has no source here, or several."""
    scope: "SourceScope | None" = None
    notices: tuple[str, ...] = ()
    """The warnings that are given on the way to it. One that cannot be read is empty."""
    is_guess: bool = False
    """Whether it is only where the name would come from, if it exists."""
    is_removed: bool = False
    """Whether the name is known only in order to say that it is gone."""

    def is_same(self, other: "Definition") -> bool:
        is_either_removed = self.is_removed or other.is_removed
        return self.origin == other.origin and self.node is other.node and not is_either_removed


@dataclass(frozen=True)
class SourceScope:
    """A place in a module: at a line of its top level, or in one of its functions or classes."""

    library: "Library"
    module: LibraryModule
    line: int = END
    own: Mapping[str, list[Binding]] = field(default_factory=dict)
    """The names of the function or the class."""
    depth: int = 0

    def inside(self, node: ast.FunctionDef | ast.ClassDef) -> "SourceScope":
        own = self.module.bindings_in(node.body)
        if isinstance(node, ast.ClassDef):
            return SourceScope(self.library, self.module, node.lineno, own)
        for x in ast.walk(node.args):
            if isinstance(x, ast.arg):
                own[x.arg] = [Binding(node.lineno, x), *own.get(x.arg, ())]
        return SourceScope(self.library, self.module, END, own)

    def given(self, values: Mapping[str, ast.expr]) -> "SourceScope":
        return replace(self, own={**self.own, **{k: [Binding(0, v)] for k, v in values.items()}})

    def find(self, node: ast.AST) -> Definition | None:
        """Return what a name or a dotted name refers to."""
        if self.depth > _MAX_DEPTH:
            return None
        match node:
            case ast.Name(name) if name in self.own:
                value = self.own[name][-1].value if is_certain(self.own[name]) else None
                if isinstance(value, str):
                    return self.library.imported(value)
                return self._deeper().find(value) if value else None
            case ast.Name(name):
                found = self.library.in_module(self.module, name, self.line)
                is_builtin = hasattr(builtins, name) and (not found or found.is_guess)
                return Definition(f"builtins.{name}") if is_builtin else found
            case ast.Attribute(value, name):
                holder = self.find(value)
                return holder and self.library.attribute(holder, name)
            case ast.Call(ast.Name("getattr"), [value, key]):
                if isinstance(literal := self.value(key)[0], ast.Constant):
                    return self.find(ast.Attribute(value, str(literal.value)))
        return None

    def value(self, node: ast.expr) -> tuple[ast.expr, "SourceScope"]:
        """Follow names and look-ups in tables to an expression, and give its scope too."""
        if self.depth > _MAX_DEPTH:
            return node, self
        match node:
            case ast.Name(name) if name in self.own:
                if isinstance(value := self.own[name][-1].value, ast.expr):
                    return self._deeper().value(value)
            case ast.Name() | ast.Attribute():
                found = self.find(node)
                if found and found.scope and isinstance(found.node, ast.expr):
                    return found.node, replace(found.scope, depth=self.depth + 1)
            case ast.Subscript(table, key):
                entries, scope = self.value(table)
                if isinstance(entries, ast.Dict):
                    for each, entry in zip(entries.keys, entries.values, strict=True):
                        if isinstance(each, ast.Constant) and each.value == self.text(key):
                            return scope._deeper().value(entry)
        return node, self

    def text(self, node: ast.expr) -> str | None:
        """Return the string that an expression makes, with a mark for each unknown part."""
        node, scope = self.value(node)

        def part(each: ast.expr | None) -> str:
            text = scope._deeper().text(each) if each else None
            return UNKNOWN_TEXT if text is None else text

        match node:
            case ast.Constant(str(text)):
                return text
            case ast.JoinedStr(values):
                return "".join(
                    part(x.value if isinstance(x, ast.FormattedValue) else x) for x in values
                )
            case ast.BinOp(left, ast.Add(), right):
                text = part(left) + part(right)
                return text if text.strip(UNKNOWN_TEXT) else None
            case ast.BinOp(left, ast.Mod(), right) if form := scope._deeper().text(left):
                rest = iter(right.elts if isinstance(right, ast.Tuple) else [right])
                return re.sub(r"%[srd]", lambda _: part(next(rest, None)), form)
            case ast.Call(ast.Attribute(left, "format"), args, keywords):
                rest, named = iter(args), {str(n): x for n, x in enumerate(args)}
                named |= {x.arg: x.value for x in keywords if x.arg}
                form = scope._deeper().text(left)
                return form and re.sub(
                    r"\{(\w*)[^{}]*\}",
                    lambda x: part(named.get(x[1]) if x[1] else next(rest, None)),
                    form,
                )
        return None

    def _deeper(self) -> "SourceScope":
        return replace(self, depth=self.depth + 1)
