"""Which names a piece of code binds, and which packages it imports."""

import ast
from collections.abc import Iterable, Iterator

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def first_line(node: Definition) -> int:
    return min(each.lineno for each in [node, *node.decorator_list])


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Walk the nodes in order, but not into the scopes that they open."""
    for node in nodes:
        yield node
        if not isinstance(node, Definition | ast.Lambda | Comprehension):
            yield from in_scope(ast.iter_child_nodes(node))


def name_bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()):
            return name
        case ast.alias(name=name, asname=asname):
            return asname or name.partition(".")[0]
    is_named = isinstance(node, Definition | ast.ExceptHandler | ast.MatchAs | ast.MatchStar)
    return vars(node)["name"] if is_named else None


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    return set(filter(None, map(name_bound_by, in_scope(nodes))))


def imported_packages(tree: ast.AST) -> set[str]:
    """Return the top-level names in the absolute imports, anywhere in the tree."""
    nodes = list(ast.walk(tree))
    names = [alias.name for x in nodes if isinstance(x, ast.Import) for alias in x.names]
    names += [x.module for x in nodes if isinstance(x, ast.ImportFrom) and x.module and not x.level]
    return {name.partition(".")[0] for name in names}
