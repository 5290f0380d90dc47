"""Turns a tree into text that a person might have written."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import black
from black.mode import Preview

from repromatrix.search.reduce.passes.trees import Definition, Edit, Tree, changed, edited

WIDTH = 100


def text_of(module: ast.Module) -> str:
    while litter := _litter(module) or _repeated_imports(module):
        module = edited(module, litter)
    parts, last = [], None
    for statement in module.body:
        is_import = isinstance(statement, ast.Import | ast.ImportFrom)
        kind = statement if isinstance(statement, Definition) else is_import
        if last not in (None, kind):
            parts.append("\n")
        parts.append(_formatted(ast.unparse(statement)))
        last = kind
    return "".join(parts)


def _litter(module: ast.Module) -> Edit:
    """Drop the statements that do nothing and that no block needs, and part joined imports."""
    found: Edit = {}
    for node, name, block in _blocks(module):
        for statement in block:
            match statement:
                case ast.Expr(ast.Constant(str())) if statement is block[0]:
                    continue  # A program may read its docstrings.
                case ast.Expr(ast.Constant()):
                    found[statement] = []
                case ast.Import([_, _, *_] as names):
                    found[statement] = [ast.Import([each]) for each in names]
                case ast.Pass() if len(block) > 1 or name == "orelse" or node is module:
                    found[statement] = []
                # In a class, this copies an outer name.
                case ast.Assign([ast.Name(a)], ast.Name(b)) if not isinstance(node, ast.ClassDef):
                    if a == b:
                        found[statement] = []
    return found


def _blocks(module: ast.Module) -> Iterator[tuple[ast.AST, str, list[ast.stmt]]]:
    for node in ast.walk(module):
        for name in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, name, None), list):
                yield node, name, block


def _repeated_imports(module: ast.Module) -> Edit:
    """Drop each import that an earlier line has made, unless the name is also bound otherwise."""
    alike = defaultdict(list)
    for statement in module.body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                alike[ast.dump(changed(statement, names=[alias]))].append(alias)
    repeated = [aliases for aliases in alike.values() if aliases[1:] and aliases[0].name != "*"]
    if not repeated:
        return {}
    tree, found = Tree(module), Edit()
    for aliases in repeated:
        others = set(tree.stores[tree.variable[aliases[0]]]) - set(aliases)
        # `import a.b` binds `a` too, and to the same module.
        if all(isinstance(x, ast.alias) and "." in x.name and not x.asname for x in others):
            found |= {alias: [] for alias in aliases[1:]}
    return found


@lru_cache(maxsize=4096)
def _formatted(statement: str) -> str:
    statement = re.sub(r":\n\n(?= +(def |class |@))", ":\n", statement)
    text = black.format_str(statement, mode=black.Mode(line_length=WIDTH))
    if max(map(len, text.splitlines())) > WIDTH:
        splits_strings = {Preview.string_processing}
        mode = black.Mode(line_length=WIDTH, preview=True, enabled_features=splits_strings)
        return black.format_str(statement, mode=mode)
    return text
