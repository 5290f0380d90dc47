"""Takes out of a program, with no run, what never ran and what nothing refers to."""

import ast
from collections.abc import Collection

from repromatrix.search.reduce.passes.trees import (
    Definition,
    Edit,
    NamedFunction,
    Tree,
    bound_names,
    edited,
    first_line,
    has_effect,
    parameters_of,
)


def without_idle_code(source: str, lines: Collection[int], *, drops_methods: bool) -> ast.Module:
    """Empty each function that did not run. `lines` has the first line of each that did."""
    tree = Tree(ast.parse(source))
    edit: Edit = {}
    for node in tree.all(NamedFunction):
        if first_line(node) not in lines:
            edit |= dict.fromkeys(node.body, ())
            is_named = node.name in tree.attributes or tree.uses(node)
            if drops_methods and isinstance(tree.parent[node], ast.ClassDef) and not is_named:
                edit[node] = []
        if drops_methods:
            node.returns = None
            for each in parameters_of(node):
                each.annotation = None
    for node in tree.all(ast.Expr):
        if isinstance(node.value, ast.Constant):
            edit[node] = []
    return edited(tree.module, edit)  # type: ignore[no-any-return]


def without_unused_names(module: ast.Module) -> ast.Module:
    """Keep only the definitions and imports that the other statements lead to."""
    tree = Tree(module)
    needs: dict[ast.AST, set[str]] = {statement: set() for statement in module.body}
    for (scope, name), loads in tree.loads.items():
        if scope is module:
            for node in loads:
                needs[list(tree.around(node))[-2]].add(name)
    optional = {x: bound_names([x]) for x in module.body if _only_binds(x)}
    found = set(module.body) - set(optional)
    while found:
        names = set().union(*(needs[each] for each in found))
        found = {statement for statement, bound in optional.items() if bound & names}
        optional = {x: bound for x, bound in optional.items() if x not in found}
    return ast.Module([x for x in module.body if x not in optional], [])


def _only_binds(node: ast.stmt) -> bool:
    match node:
        case ast.ImportFrom(module, names):
            return module != "__future__" and names[0].name != "*"
        case ast.Assign([ast.Name()], value):
            return not has_effect(value)
    return isinstance(node, Definition | ast.Import)
