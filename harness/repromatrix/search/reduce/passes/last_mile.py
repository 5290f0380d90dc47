"""Hands the program to pysource-minimize, which knows how to shrink every kind of node."""

import ast
from contextlib import suppress

from pysource_minimize import CouldNotMinimize
from pysource_minimize._minimize_structure import MinimizeStructure

from repromatrix.search.reduce.passes.layout import text_of
from repromatrix.search.reduce.passes.sweeps import Draft
from repromatrix.search.reduce.passes.trees import Tree
from repromatrix.search.reduce.source import parsed


def _vocabulary(tree: Tree) -> set[tuple[str, str]]:
    """Collect the names and literals of a program, each with the part that it plays."""
    words = set()
    for node in tree.all(ast.Name | ast.Attribute | ast.Constant):
        holder = tree.parent[node]
        if isinstance(node, ast.Constant):
            # A zero may stand for a whole value that does not matter. Elsewhere it is noise.
            is_whole = isinstance(holder, ast.Assign | ast.Return | ast.Lambda | ast.Expr)
            is_whole |= isinstance(holder, ast.Call) and not tree.package(holder.func)
            if repr(node.value) != "0":
                words.add((repr(node.value), ""))
            elif not is_whole:
                words.add(("0", ast.unparse(holder) if isinstance(holder, ast.expr) else ""))
        elif tree.package(node) and not isinstance(holder, ast.Attribute):
            is_called = isinstance(holder, ast.Call) and holder.func is node
            words.add((ast.unparse(node), "called" if is_called else ""))
        elif isinstance(node, ast.Name):
            words.add((node.id, "name"))
    return words


def minimize_with_library(draft: Draft) -> None:
    """Take its cuts, but none of the names that it invents, which no person would write."""
    words = _vocabulary(draft.tree)

    def is_interesting(tree: ast.Module) -> bool:
        try:
            module = parsed(ast.unparse(tree))
        except (AttributeError, TypeError, ValueError):  # Some of its trees are not Python.
            return False
        if not module or not _vocabulary(Tree(module)) <= words:
            return False
        return draft.first_of(enumerate([module])) is not None or text_of(module) == draft.text

    # Its public `minimize` also renames every variable and bisects every float, at great cost.
    with suppress(CouldNotMinimize):
        MinimizeStructure(draft.tree.module, is_interesting, lambda *_: None)  # type: ignore[no-untyped-call]
