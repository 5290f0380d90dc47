"""What rules a candidate out before a run is spent on it."""

import ast
from collections import Counter

from pyflakes import checker, messages

from repromatrix.search.reduce.passes.trees import Tree, arguments_of, is_literal


def flaws_of(tree: Tree) -> Counter[str]:
    """Count what looks wrong. The user's program may do so too, and only new flaws count."""
    unbound = messages.UndefinedName | messages.UndefinedLocal
    found = Counter(
        f"unbound {each.message_args[0]}"
        for each in checker.Checker(tree.module).messages
        if isinstance(each, unbound)
    )
    for node in tree.nodes:
        match node:
            case ast.Call(func, args, keywords) if not tree.package(func):
                function = tree.value(func) or tree.binding(func) or func
                spreads = any(isinstance(x, ast.Starred) for x in args)
                spreads |= not all(each.arg for each in keywords)
                if isinstance(function, ast.FunctionDef | ast.Lambda):
                    is_plain = not spreads and not getattr(function, "decorator_list", None)
                    found["arguments"] += is_plain and arguments_of(node, function) is None
                found["call of a literal"] += is_literal(function)
            case ast.Attribute(ast.Constant(int())) | ast.Subscript(ast.Constant(int())):
                found["part of a number"] += 1
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                spreads = any(isinstance(x, ast.Starred) for x in targets + values)
                found["unpacking"] += len(targets) != len(values) and not spreads
            case ast.Assert(test) | ast.If(test):
                found["constant condition"] += is_literal(test)
            case ast.While(test, body) if is_literal(test):
                exits = ast.Break | ast.Return | ast.Raise | ast.Yield
                found["endless"] += not any(isinstance(x, exits) for y in body for x in ast.walk(y))
            case ast.Raise():
                guards = ast.If | ast.ExceptHandler | ast.match_case
                found["plain raise"] += not any(isinstance(x, guards) for x in tree.around(node))
    return +found
