"""Turns a tree into text that a person might have written."""

import ast
import re
from functools import lru_cache

import black
from black.mode import Preview

from repromatrix.search.reduce.passes.trees import Definition, Edit, edited

WIDTH = 100


def text_of(module: ast.Module) -> str:
    while litter := _litter(module):
        module = edited(module, litter)
    parts, last = [], None
    for statement in module.body:
        is_import = isinstance(statement, ast.Import | ast.ImportFrom)
        kind = statement if isinstance(statement, Definition) else is_import
        parts += ["\n"] * (last not in (None, kind)) + [_formatted(ast.unparse(statement))]
        last = kind
    return "".join(parts)


def _litter(module: ast.Module) -> Edit:
    """Drop the statements that do nothing and that no block needs, and part joined imports."""
    found: Edit = {}
    for node in ast.walk(module):
        for name in ("body", "orelse", "finalbody") if hasattr(node, "body") else ():
            block = getattr(node, name, None)
            for statement in block if isinstance(block, list) else ():
                match statement:
                    case ast.Expr(ast.Constant(str())) if block and statement is block[0]:
                        continue  # A program may read its docstrings.
                    case ast.Expr(ast.Constant()):
                        found[statement] = []
                    case ast.Import([_, _, *_] as names):
                        found[statement] = [ast.Import([each]) for each in names]
                    case ast.Pass() if len(block or ()) > 1 or name == "orelse" or node is module:
                        found[statement] = []
                    case ast.Assign([ast.Name(a)], ast.Name(b)) if a == b:
                        # In a class, this copies an outer name.
                        found |= {} if isinstance(node, ast.ClassDef) else {statement: []}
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
