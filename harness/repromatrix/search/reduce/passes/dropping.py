"""Passes that delete statements, or the blocks around them."""

import ast
import re
from collections.abc import Iterator

from repromatrix.search.reduce.passes.trees import (
    Definition,
    Edit,
    Tree,
    changed,
    edited,
    has_effect,
)
from repromatrix.search.reduce.source import expression

MARK = "repromatrix-ran"


def _unused(tree: Tree) -> dict[ast.AST, str]:
    """Find the definitions, imports and assignments that nothing else refers to."""
    found: dict[ast.AST, str] = {}
    for (scope, name), stores in list(tree.stores.items()):
        is_member = isinstance(scope, ast.ClassDef)
        if is_member and (name in tree.attributes or name.startswith("__")):
            continue
        holders = [x if not isinstance(x, ast.Name) else tree.parent[x] for x in stores]
        kinds = Definition | ast.alias | ast.Assign | ast.AnnAssign | ast.AugAssign
        given = tree.fields(scope) if isinstance(scope, ast.ClassDef) else {}
        holders = [each for each in holders if isinstance(each, kinds)]
        holders = [x for x in holders if not (isinstance(x, ast.AnnAssign) and given.get(x))]
        if all(any(x in holders for x in tree.around(use)) for use in tree.loads[scope, name]):
            found |= dict.fromkeys(holders, name)
    return found


def without_orphans(before: Tree, module: ast.Module, *, effects: bool) -> ast.Module:
    """Delete what an edit left unused. Without `effects`, spare whatever calls something."""
    spared = set(_unused(before).values())
    while True:
        orphans: Edit = {}
        for node, name in _unused(Tree(module)).items():
            is_quiet = not getattr(node, "decorator_list", None)
            is_quiet &= isinstance(node, Definition) or not has_effect(node)
            if name not in spared and (effects or is_quiet):
                orphans[node] = []
        if not orphans:
            return module
        module = edited(module, orphans)


def with_marks(tree: Tree) -> str:
    """Make a text in which each statement prints its number the first time that it starts."""
    edit: Edit = {}
    for number, node in enumerate(tree.all(ast.stmt)):
        if getattr(node, "module", None) != "__future__" and not _is_docstring(node):
            name = f"_ran_{number}"
            mark = f"print('{MARK}', {number}, globals().update({name}=1), flush=True)"
            edit[node] = [*ast.parse(f"'{name}' in globals() or {mark}").body, node]
    return ast.unparse(edited(tree.module, edit))


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def never_started(tree: Tree, printed: str) -> Edit:
    """Delete what left no mark: code that never ran, and what follows the failure."""
    ran = {int(each) for each in re.findall(rf"{MARK} (\d+)", printed)}
    unmarked = [node for number, node in enumerate(tree.all(ast.stmt)) if number not in ran]
    return {each: [] for each in unmarked if getattr(each, "module", None) != "__future__"}


def unused_definitions(tree: Tree) -> Iterator[Edit]:
    unused = _unused(tree)
    return ({each: []} for each in reversed(tree.nodes) if each in unused)


def statements(tree: Tree) -> Iterator[Edit]:
    """Delete from the end, so that a use goes before its definition."""
    needed = {
        tree.statement(stores[0])
        for variable, stores in tree.stores.items()
        if len(stores) == 1 and tree.loads[variable] and not isinstance(stores[0], ast.arg)
    }
    for (scope, name), stores in tree.stores.items():
        if isinstance(scope, ast.ClassDef) and name in tree.attributes:
            needed |= {tree.statement(each) for each in stores}
    needed |= {x for kind in tree.all(ast.ClassDef) for x, got in tree.fields(kind).items() if got}
    for function in tree.all(ast.FunctionDef):
        calls = tree.calls(function)
        is_ignored = calls and all(isinstance(tree.parent[each], ast.Expr) for each in calls)
        if isinstance(function.body[-1], ast.Return) and not is_ignored:
            needed.add(function.body[-1])
    for statement in reversed(tree.all(ast.stmt)):
        is_needed = statement in needed and not isinstance(statement, ast.For | ast.With)
        if not is_needed and not isinstance(statement, ast.Pass):
            yield {statement: []}


def blocks(tree: Tree) -> Iterator[Edit]:
    """Put the body of a loop, a branch, a `with` or a `try` in its place."""
    for node in tree.all(ast.stmt):
        match node:
            case ast.If(_, body, orelse):
                yield from ({node: block} for block in (body, orelse) if block)
            case ast.For(target, items, body):
                yield {node: body}
                yield {node: [ast.Assign([target], _first(items), lineno=1), *body]}
            case ast.While(body=body) | ast.With(body=body):
                yield {node: body}
            case ast.Try(body, _, orelse, finalbody):
                yield {node: body + orelse + finalbody}
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                pairs = zip(targets, values, strict=False)
                yield {node: [ast.Assign([a], b, lineno=1) for a, b in pairs]}


def _first(items: ast.expr) -> ast.expr:
    match items:
        case ast.Call(ast.Name("range"), [_]):
            return ast.Constant(0)
        case ast.Call(ast.Name("range"), [first, *_]) | ast.List([first, *_]):
            return first
        case ast.Tuple([first, *_]):
            return first
    return expression(f"next(iter({ast.unparse(items)}))")


def trimmings(tree: Tree) -> Iterator[Edit]:
    """Drop annotations, decorators and base classes."""
    for node in tree.nodes:
        match node:
            case ast.arg(annotation=ast.expr()):
                yield {node: changed(node, annotation=None)}
            case ast.FunctionDef(returns=ast.expr()):
                yield {node: changed(node, returns=None)}
            case ast.AnnAssign(target, _, ast.expr() as value):
                if not isinstance(tree.parent[node], ast.ClassDef):
                    yield {node: ast.Assign([target], value, lineno=1)}
    for node in tree.all(Definition):
        yield from ({each: []} for each in node.decorator_list + getattr(node, "bases", []))
