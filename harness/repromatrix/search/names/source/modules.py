"""What one module's text binds to each of its names."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from repromatrix.search.names.source.parsing import parse

END = 1 << 30
"""A line after all others."""
DYNAMIC = re.compile(rb"sys\.modules\[|(?:globals|locals|vars)\(\)(?:\[|\.update)|exec\(")


@dataclass(frozen=True)
class Binding:
    line: int
    value: ast.AST | str | None
    """A definition, an expression, or the whole name of what is imported. None for `del`."""
    blocks: tuple[int, ...] = ()
    """The conditional blocks that it is in, from the outermost."""
    is_reexport: bool = False
    """Whether it is written `import name as name`."""


class LibraryModule:
    def __init__(self, name: str, source: bytes, *, is_package: bool) -> None:
        self.name = name
        self.is_package = is_package
        self.source = source
        self.is_dynamic = bool(DYNAMIC.search(source))
        """Whether it may make names that its text does not show."""
        self.tree = parse(source)
        self.bindings = self.bindings_in(self.tree.body)

    def bindings_in(self, body: Sequence[ast.stmt]) -> dict[str, list[Binding]]:
        """Return in order what a block binds to each name. Star imports are under `*`."""
        found = defaultdict(list)
        for statement, blocks in statements(body):
            for name, value, is_reexport in self._bound(statement):
                found[name].append(Binding(statement.lineno, value, blocks, is_reexport))
        return dict(found)

    @cached_property
    def listed(self) -> tuple[set[str], bool] | None:
        """The names in `__all__`, and whether they are all of them."""
        if "__all__" not in self.bindings:
            return None
        names, is_whole = set(), True
        for statement, _ in statements(self.tree.body):
            if isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr):
                nodes = list(ast.walk(statement))
                used = {x.id for x in nodes if isinstance(x, ast.Name)}
                if "__all__" in used:
                    names |= {str(x.value) for x in nodes if isinstance(x, ast.Constant)}
                    is_whole &= len(used) == 1
        return names, is_whole and bool(names)

    def stars_give(self, name: str) -> bool:
        """Tell whether `import *` takes a name, if the module has it."""
        names, is_whole = self.listed or ((), False)
        return name in names or not (is_whole or name.startswith("_"))

    def exports(self, name: str) -> bool:
        """Tell whether a name that it has is meant for users, and not imported for its own use."""
        if self.listed:
            is_facade = self.is_package or self._only_imports
            return name in self.listed[0] or (is_facade and self.stars_give(name))
        imports = [x for x in self.bindings.get(name, ()) if isinstance(x.value, str)]
        return self.is_package or all(x.is_reexport for x in imports) or self._only_imports

    @cached_property
    def _only_imports(self) -> bool:
        values = (x.value for each in self.bindings.values() for x in each)
        return all(isinstance(value, str | None) for value in values)

    def _bound(self, statement: ast.stmt) -> Iterator[tuple[str, ast.AST | str | None, bool]]:
        match statement:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                # A property's setter adds to its getter.
                dotted = (x for x in statement.decorator_list if isinstance(x, ast.Attribute))
                if not any(getattr(x.value, "id", None) == name for x in dotted):
                    yield name, statement, False
            case ast.Import(aliases):
                for x in aliases:
                    top = x.name.partition(".")[0]
                    yield x.asname or top, x.name if x.asname else top, False
            case ast.ImportFrom(module, aliases, level):
                parts = self.name.split(".")
                start = parts[: len(parts) - level + self.is_package] if level else []
                origin = ".".join([*start, module] if module else start)
                for x in aliases:
                    whole = origin if x.name == "*" else f"{origin}.{x.name}"
                    yield x.asname or x.name, whole, x.asname == x.name
            case ast.Assign(
                [ast.Subscript(ast.Attribute(attr="modules"), ast.Name("__name__"))], ast.Name(name)
            ):
                yield "*", name, False  # it puts another module in its own place
            case ast.Assign(targets, value):
                for target in targets:
                    if isinstance(target, ast.Name):
                        yield target.id, value, False
                    else:
                        yield from ((name, statement, False) for name in _stored(target))
            case ast.AnnAssign(ast.Name(name), value=ast.expr() as value):
                yield name, value, False
            case ast.AugAssign(target) | ast.For(target):
                yield from ((name, statement, False) for name in _stored(target))
            case ast.With(items):
                yield from ((name, statement, False) for x in items for name in _stored(x))
            case ast.Delete(targets):
                yield from ((x.id, None, False) for x in targets if isinstance(x, ast.Name))


def statements(
    body: Sequence[ast.stmt], blocks: tuple[int, ...] = ()
) -> Iterator[tuple[ast.stmt, tuple[int, ...]]]:
    """Yield each statement that a block may run, with the conditional blocks that it is in."""
    for statement in body:
        yield statement, blocks
        inner: list[list[ast.stmt]] = []
        match statement:
            case ast.If(ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
                yield from statements(statement.orelse, blocks)
            case ast.With():
                yield from statements(statement.body, blocks)
            case ast.If() | ast.For() | ast.While():
                inner = [statement.body, statement.orelse]
            case ast.Try(first, handlers, otherwise, final):
                inner = [first, *(each.body for each in handlers), otherwise, final]
        for block in filter(None, inner):
            yield from statements(block, (*blocks, block[0].lineno))


def is_certain(bindings: Sequence[Binding]) -> bool:
    """Tell whether the last of a name's bindings is the one that holds, whenever any does."""
    last = bindings[-1]
    return all(x.blocks[: len(last.blocks)] == last.blocks for x in bindings)


def _stored(target: ast.AST) -> list[str]:
    names = (x for x in ast.walk(target) if isinstance(x, ast.Name))
    return [x.id for x in names if isinstance(x.ctx, ast.Store)]
