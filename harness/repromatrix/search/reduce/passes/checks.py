"""Keeps a check of numbers meaningful while the program around it shrinks.

A check is a skeleton, such as `abs(_ - _) < _`, and the operands that fill it. The skeleton stays
as it is. A literal operand, such as a tolerance, keeps its value, and a computed one stays so.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from repromatrix.search.reduce.passes.trees import (
    Definition,
    Function,
    Tree,
    arguments_of,
    is_literal,
    last_name,
)

HELPER = re.compile(r"assert.*|check_.*|verify.*")
COMPARER = re.compile(rf"{HELPER.pattern}|.*(close|equal|equiv).*|approx|isnan|isinf|isfinite")
SUMMARY = re.compile(r"f?abs|a?max|all|any|bool|float|item|mean|norm|sqrt|square|sum")
CARRIERS = {"append", "array", "asarray", "extend", "float", "int", "item", "list", "tensor"}
"""These pass a value on, and compute nothing."""
PROBE = re.compile(r"hasattr|repr|str|dir|type|name|.*version.*|__(name|doc|module|file)__")


def conditions(tree: Tree) -> Iterator[tuple[ast.stmt, ast.expr]]:
    """Yield each statement that may be a check, with the expression that decides it."""
    for statement in tree.all(ast.stmt):
        called = last_name(statement.value) if isinstance(statement, ast.Expr) else ""
        if isinstance(statement, ast.Assert):
            yield statement, statement.test
        elif HELPER.fullmatch(called):
            yield statement, statement.value
        elif isinstance(statement, ast.Raise) or called in ("exit", "fail"):
            # An earlier `if` may leave the block before the raise is reached.
            block = getattr(tree.parent[statement], "body", [])
            earlier = block[: block.index(statement)] if statement in block else []
            for each in [*tree.around(statement)][:2] + earlier[::-1] + [*tree.around(statement)]:
                if isinstance(each, ast.If | ast.ExceptHandler):
                    if test := each.test if isinstance(each, ast.If) else each.type:
                        yield statement, test
                    break


def _passed(tree: Tree, parameter: ast.arg) -> list[ast.expr]:
    function = tree.scope[parameter]
    if not isinstance(function, ast.FunctionDef):
        return []
    given = [arguments_of(call, function) for call in tree.calls(function)]
    return [each[parameter.arg] for each in given if each]


def _resolved(tree: Tree, node: ast.expr) -> ast.expr:
    """See through names and calls as inlining would, so that inlining changes no check."""
    seen = set()
    while node not in seen:
        seen.add(node)
        match tree.binding(node.func if isinstance(node, ast.Call) else node):
            case ast.FunctionDef(body=[*_, ast.Return(ast.expr() as result)], decorator_list=[]):
                node = result if isinstance(node, ast.Call) else node
            case ast.arg() as parameter if isinstance(node, ast.Name):
                node = passed[0] if len(passed := _passed(tree, parameter)) == 1 else node
            case _:
                node = tree.value(node) or node
    return node


def _split(tree: Tree, node: ast.expr) -> tuple[str, list[ast.expr]]:
    """Give the operation of an expression, and its operands."""
    match node:
        case ast.Compare(left, ops, others):
            return " ".join(type(op).__name__ for op in ops), [left, *others]
        case ast.BinOp(left, op, right):
            return type(op).__name__, [left, right]
        case ast.UnaryOp(ast.Not(), operand):
            return "Not", [operand]
        case ast.BoolOp(op, values):
            return type(op).__name__, values
        case ast.GeneratorExp(element) | ast.ListComp(element):
            return "Each", [element]
        case ast.Call(func, args, keywords):
            named = [each for each in keywords if each.arg not in ("msg", "err_msg")]
            is_method = isinstance(func, ast.Attribute) and not tree.package(func)
            subject = [func.value] if isinstance(func, ast.Attribute) and is_method else []
            label = " ".join([last_name(func), *(str(each.arg) for each in named)])
            return label, subject + args + [each.value for each in named]
    return "", []


@dataclass(frozen=True)
class Skeleton:
    label: str
    parts: tuple["Skeleton | None", ...]
    """Nothing stands for an operand."""


def _skeleton(tree: Tree, node: ast.expr, depth: int = 0) -> Skeleton | None:
    node = _resolved(tree, node)
    label, operands = _split(tree, node)
    name = label.partition(" ")[0]
    if depth > 10:
        return None
    is_difference = name in ("Sub", "Add")
    parts = () if is_difference else tuple(_skeleton(tree, each, depth + 1) for each in operands)
    if is_difference or COMPARER.fullmatch(name) or name in ("Eq", "NotEq"):
        # What is compared is the program's own work, unless it is `approx(...)` or the like.
        inner = (x if x and COMPARER.match(x.label) else None for x in parts)
        return Skeleton(label, tuple(inner) or (None,) * len(operands))
    is_wrapper = SUMMARY.fullmatch(name) or name in ("Div", "Mult", "Pow", "Each")
    is_logic = isinstance(node, ast.Compare | ast.BoolOp | ast.UnaryOp) and label
    return Skeleton(label, parts) if is_logic or (is_wrapper and any(parts)) else None


def _fill(tree: Tree, skeleton: Skeleton | None, node: ast.expr) -> list[ast.expr] | None:
    """Give the operands with which an expression fills a skeleton, if it fits."""
    if skeleton is None:
        return [node]
    label, operands = _split(tree, _resolved(tree, node))
    if (label, len(operands)) != (skeleton.label, len(skeleton.parts)):
        return None
    filled = [_fill(tree, *pair) for pair in zip(skeleton.parts, operands, strict=True)]
    return None if None in filled else [x for each in filled for x in each or ()]


def _is_probe(node: ast.AST) -> bool:
    """Tell whether this asks about the environment, and computes no number."""
    return isinstance(node, ast.Call | ast.Attribute) and bool(PROBE.fullmatch(last_name(node)))


def _writers(tree: Tree, node: ast.AST) -> Iterator[ast.AST]:
    """Yield the code that may give a name or an attribute its value, or change that."""
    if isinstance(node, ast.Attribute) and not tree.package(node):
        same = (each for each in tree.all(ast.Attribute) if each.attr == node.attr)
        yield from (tree.statement(each) for each in same if isinstance(each.ctx, ast.Store))
        yield from (each for each in tree.all(ast.FunctionDef) if each.name == node.attr)
    for store in tree.bindings(node):
        if isinstance(store, ast.arg):
            yield from _passed(tree, store)
        elif isinstance(store, Function):
            yield store
        elif isinstance(store, ast.Name):
            holder = next(x for x in tree.around(store) if not isinstance(x, ast.expr))
            yield getattr(holder, "iter", holder)
            for use in tree.uses(store):
                match tree.parent[use]:
                    case ast.Subscript(ctx=ast.Store()) | ast.Attribute(attr="append" | "extend"):
                        yield tree.statement(use)


def _sources(tree: Tree, operand: ast.expr) -> set[ast.AST]:
    """Collect all the code that the value of an expression may come from."""
    found: set[ast.AST] = set()
    waiting: list[ast.AST] = [operand]
    while waiting:
        if (node := waiting.pop()) not in found and node in tree.parent:
            found.add(node)
            if not _is_probe(node):
                waiting += [*ast.iter_child_nodes(node), *_writers(tree, node)]
    return found


def _calls_own(tree: Tree, node: ast.AST) -> bool:
    if not isinstance(node, ast.Call) or tree.package(node.func):
        return False
    return any(each.name == last_name(node) for each in tree.all(Definition))


@dataclass(frozen=True)
class Operand:
    literal: str | None
    merits: frozenset[str]
    """What it must go on doing."""


def _operands(tree: Tree, nodes: list[ast.expr], packages: frozenset[str]) -> Iterator[Operand]:
    sources = [_sources(tree, each) for each in nodes]
    heads = [_resolved(tree, each) for each in nodes]
    texts = [ast.unparse(each) for each in heads]
    for head, text, code in zip(heads, texts, sources, strict=True):
        # What the operands share is their input. The rest makes each a witness of its own.
        own = code.difference(*(other for other in sources if not other >= code))
        work = [x for x in own if isinstance(x, ast.Call | ast.BinOp | ast.AugAssign)]
        work = [x for x in work if last_name(x) not in CARRIERS and not _calls_own(tree, x)]
        work = [x for x in work if not any(_is_probe(y) for y in ast.walk(x))]
        holds = {
            "is no literal": not is_literal(head),
            "is no probe": not _is_probe(head),
            "differs from the others": texts.count(text) == 1,
            "computes": bool(work),
            "uses a package": any(tree.package(x) in packages for y in work for x in ast.walk(y)),
        }
        merits = frozenset(name for name in holds if holds[name])
        yield Operand(text if is_literal(head) else None, merits)


class NumericCheck:
    """The statement at which a program finds that its numbers are wrong."""

    def __init__(
        self, tree: Tree, statement: ast.stmt, test: ast.expr, packages: frozenset[str]
    ) -> None:
        self.tree, self.statement, self.test, self.packages = tree, statement, test, packages
        self.skeleton = _skeleton(tree, test)
        self.nodes = _fill(tree, self.skeleton, test) or []
        self.operands = list(_operands(tree, self.nodes, packages))

    def steps(self) -> list[str]:
        """List the operations that lead to the operands, whichever function they stand in."""
        code = {x for each in self.nodes for x in _sources(self.tree, each)}
        work = [x for x in code if isinstance(x, ast.Call | ast.BinOp)]
        work = [x for x in work if not _calls_own(self.tree, x)]
        numbers = {repr(x.value) for x in code if isinstance(x, ast.Constant)}
        return sorted([*numbers, *(_split(self.tree, each)[0] for each in work)])

    def is_reached(self) -> bool:
        named = self.tree.attributes | {x.id for x in self.tree.all(ast.Name)}
        holders = [x for x in self.tree.around(self.statement) if isinstance(x, Function)]
        return all(getattr(each, "name", None) in named for each in holders)

    def kept_in(self, tree: Tree) -> "NumericCheck | None":
        """Find this check in another program, if it has lost nothing there."""
        for statement, test in conditions(tree):
            nodes = _fill(tree, self.skeleton, test)
            if nodes is None or type(statement) is not type(self.statement):
                continue
            pairs = zip(self.operands, _operands(tree, nodes, self.packages), strict=True)
            if all(a.literal in (None, b.literal) and a.merits <= b.merits for a, b in pairs):
                check = NumericCheck(tree, statement, test, self.packages)
                if check.is_reached() or not self.is_reached():
                    return check
        return None
