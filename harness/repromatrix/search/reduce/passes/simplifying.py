"""Passes that make numbers, calls and expressions smaller."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from repromatrix.search.reduce.passes.trees import (
    Edit,
    Tree,
    arguments_of,
    changed,
    edited,
    is_literal,
    last_name,
)

FEW = 8
"""A longer list is data, whose items are not worth a run each."""


def sizes(tree: Tree) -> Iterator[Edit]:
    """Lower whole numbers, largest first: in all their places together, and then in each."""
    places = defaultdict(list)
    tables = [each for each in tree.all(ast.List | ast.Tuple) if len(each.elts) > FEW]
    data = {node for each in tables for node in ast.walk(each)}
    for node in tree.all(ast.Constant):
        match tree.parent[node]:
            case ast.BinOp(op=ast.Pow()) | ast.Subscript() | ast.keyword("axis" | "dim"):
                continue
        if type(node.value) is int and node.value > 1 and node not in data:
            places[node.value].append(node)
    for value, nodes in sorted(places.items(), reverse=True):
        steps = (1, 2, value // 10, value // 2, value - 1 if value < 10 else 1)
        lower = sorted({each for each in steps if 0 < each < value})
        for group in [nodes] + [[each] for each in nodes if len(nodes) > 1]:
            yield from ({each: ast.Constant(number) for each in group} for number in lower)


def parameters(tree: Tree) -> Iterator[Edit]:
    """Drop a parameter that is not used, or always gets the same value, with its arguments."""
    for kind in tree.all(ast.ClassDef):
        for field, values in tree.fields(kind).items():
            if last_name(field.target) not in tree.attributes:
                yield {each: [] for each in (field, *map(tree.argument, values))}
    for function in tree.all(ast.FunctionDef):
        takes, calls = function.args, tree.calls(function)
        given = [arguments_of(call, function) or {} for call in calls]
        defaults = dict(zip(reversed(takes.args), reversed(takes.defaults), strict=False))
        for parameter in takes.args + takes.kwonlyargs:
            values = [each[parameter.arg] for each in given if parameter.arg in each]
            values = values or [defaults[x] for x in [parameter] if x in defaults]
            is_fixed = len({ast.dump(each) for each in values}) == 1 and is_literal(values[0])
            if tree.uses(parameter) and not is_fixed:
                continue
            edit: Edit = {use: edited(values[0], {}) for use in tree.uses(parameter)}
            edit |= {tree.argument(each): [] for each in values}
            if parameter in defaults:
                edit[defaults[parameter]] = []
            named = zip(takes.kwonlyargs, takes.kw_defaults, strict=True)
            kept = [default for each, default in named if each is not parameter]
            yield edit | {parameter: [], takes: changed(takes, kw_defaults=kept)}


def expressions(tree: Tree) -> Iterator[Edit]:
    """Put an operand in the place of an operation, or drop an argument or an item."""
    for node in tree.all(ast.expr):
        operands: list[ast.expr] = []
        optional: list[ast.AST] = []
        match node:
            case ast.Call(func, args, keywords):
                is_method = isinstance(func, ast.Attribute) and not tree.package(func)
                operands = [func.value] if isinstance(func, ast.Attribute) and is_method else []
                operands += [each for each in args if not isinstance(each, ast.Starred)]
                optional = [*keywords, *args[1:][-1:]]
            case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
                operands = [left, right]
            case ast.BoolOp(_, values):
                operands = values
            case ast.UnaryOp(_, value) | ast.Subscript(value, _, ast.Load()):
                operands = [value]
            case ast.Tuple(items) | ast.List(items) if len(items) > FEW:
                halves = items[len(items) // 2 :], items[: len(items) // 2]
                yield from ({each: [] for each in half} for half in halves)
            case ast.Tuple(items) | ast.List(items) if len(items) > 1:
                optional = [*items]
            case ast.Dict(keys, values):
                yield from ({k: [], v: []} for k, v in zip(keys, values, strict=True) if k)
        if not isinstance(tree.parent[node], ast.Expr):
            yield from ({node: each} for each in operands if not is_literal(each))
        yield from ({each: []} for each in optional)


def tables(tree: Tree) -> Iterator[Edit]:
    """Shorten all the lists of one length together, as the columns of a table must be."""
    lists = [x for x in tree.nodes if isinstance(x, ast.List) and len(x.elts) > 1]
    for size in sorted({len(x.elts) for x in lists}, reverse=True):
        columns = [x for x in lists if len(x.elts) == size]
        if len(columns) > 1:
            for rows in (slice(1), slice(size // 2), slice(size // 2, None)):
                yield {x: ast.List(x.elts[rows], x.ctx) for x in columns}


def imports(tree: Tree) -> Iterator[Edit]:
    """Move the imports to the top, from where merging modules left them."""
    body = tree.module.body
    ordered = sorted(body, key=lambda x: not isinstance(x, ast.Import | ast.ImportFrom))
    if ordered != body:
        yield {tree.module: changed(tree.module, body=ordered)}
