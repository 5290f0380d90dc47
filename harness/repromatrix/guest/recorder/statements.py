"""Split a file into statements, and say of each what it sets and what it reads.

Lines are reported differently by each Python, and statements are not.
"""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections import Counter
from typing import Any, Iterator

from .expressions import Reference, last_item, reference_to
from .leaves import FRAMEWORKS

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_JUMPS = (ast.Break, ast.Continue, ast.Return, ast.Raise)
_LITERALS = ("Constant", "Num", "Str", "NameConstant", "Ellipsis", "Load")
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
# What these give for an array says nothing of its NaNs, or allows for them on purpose.
_UNAFFECTED = re.compile(r"len|shape|size|ndim|numel|is(?:inf|finite)|nan\w+|\w+nan")


class Statement:
    """A statement without its body. Those that share a line count as one."""

    def __init__(self, source: SourceFile, line: int, scope: str, guards: list[Statement]) -> None:
        self.source, self.line, self.scope, self.guards = source, line, scope, guards
        self.function = scope.rpartition(".")[2]
        self.text = source.lines[line - 1].strip()[:200]
        self.key = ""
        """What finds it again in another commit of the file."""
        self.targets: list[Reference] = []
        self.touched: list[Reference] = []
        """What a call that stands alone may have changed in place."""
        self.inputs: list[Reference] = []
        self.words: set[str] = set()
        """Its names and attributes, and the strings that spell an infinity or a NaN."""
        self.kinds: set[str] = set()
        """The classes of its nodes."""
        self.body: range | None = None
        """For a branch, the lines to which it goes when it is taken."""
        self.fallthrough: int | None = None
        """For a branch on one line, the line to which it goes when it is not."""
        self.block = range(0)
        """For a `with`, the lines of its body."""
        self.called = ""
        """For a call that stands alone, the name of the function, but for a plain `print`."""
        self.displays = False
        """Whether it ends a notebook's cell, which shows its value."""
        self.compared: set[str] = set()
        """The references and words in those of its tests that turn a NaN into a boolean."""
        self.is_silent = True
        """Whether it does nothing, so that some Pythons never stop at it."""
        self.repeats = False
        """Whether it is all the body of an endless loop, and so follows itself."""
        self.computes_arguments = self.prints = self.returns = self.yields = False
        self.visits = 0

    def add(self, node: Any) -> None:
        self.kinds.add(type(node).__name__)
        parts = list(_header(node))
        stored = [x for x in parts if isinstance(getattr(x, "ctx", None), ast.Store)]
        self.targets += _references(stored)
        self.is_silent &= _is_silent(node)
        if isinstance(node, (ast.With, ast.AsyncWith)):
            self.block = _lines_of(node.body)
        inner = {id(x.value) for x in parts if isinstance(x, (ast.Attribute, ast.Subscript))}
        read = [x for x in parts if isinstance(getattr(x, "ctx", None), ast.Load)]
        self.inputs += _references(x for x in read if id(x) not in inner)
        if isinstance(node, ast.AugAssign):
            self.inputs += _references([node.target])
        for part in parts:
            self._add_part(part, is_read=part not in stored or isinstance(node, ast.AugAssign))
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            self._add_call(node.value)
        self.returns |= isinstance(node, ast.Return)
        if not any(map(_selects, parts)):
            # A test for NaNs that is printed or branched on at once is the program's own care.
            keeps = isinstance(node, (ast.Assign, ast.Return))
            for each in (x for x in parts if _compares_sizes(x) or (keeps and _tests(x))):
                self.compared.update(x.text for x in _references(ast.walk(each)))
                self.compared.update(map(_word, ast.walk(each)))

    def _add_part(self, part: Any, is_read: bool) -> None:
        self.kinds.add(type(part).__name__)
        self.yields |= isinstance(part, (ast.Yield, ast.YieldFrom, ast.Await))
        if is_read and isinstance(part, (ast.Name, ast.Attribute)):
            self.words.add(_word(part))
        text = vars(part).get("value", vars(part).get("s"))
        if isinstance(text, str) and text.lower().lstrip("+-") in ("inf", "infinity", "nan"):
            self.words.add(text.lower().lstrip("+-")[:3])
        if isinstance(part, ast.Call):
            called = reference_to(part.func)
            self.prints |= bool(called and called.text in ("print", "sys.stdout.write"))
            for effect in (each.EFFECTS.get(getattr(part.func, "attr", "")) for each in FRAMEWORKS):
                self.targets += [Reference("(gradients)", (effect,))] if effect else []
            given = [*part.args, *(each.value for each in part.keywords)]
            self.computes_arguments |= any(
                isinstance(x, (ast.Call, ast.BinOp, ast.Subscript, ast.JoinedStr))
                for argument in given
                for x in ast.walk(argument)
            )

    def _add_call(self, call: ast.Call) -> None:
        receiver = reference_to(call.func.value) if isinstance(call.func, ast.Attribute) else None
        self.called = _word(call.func)
        if receiver and self.called == "append":
            self.targets.append(receiver.then(last_item, "[-1]"))
        elif self.prints:
            self.called = self.called if any(x.arg == "file" for x in call.keywords) else ""
        else:
            given = _references([*call.args, *(each.value for each in call.keywords)])
            self.touched += [receiver, *given] if receiver else given


class SourceFile:
    def __init__(self, name: str, cell: int | None, text: str) -> None:
        self.name, self.cell, self.lines = name, cell, text.split("\n")
        self.functions: dict[int, Statement] = {}
        """Each definition, by its first line."""
        self._by_line: dict[int, Statement] = {}
        body = ast.parse(text).body
        self._add_block(body, "<module>", [], None)
        if cell and body and isinstance(body[-1], ast.Expr):
            self._by_line[body[-1].lineno].displays = True
        self._starts = sorted(self._by_line)
        seen: Counter[str] = Counter()
        for each in (*map(self._by_line.__getitem__, self._starts), *self.functions.values()):
            # An edited assignment is still the same one, but an edited condition is not.
            names = [x.text for x in (*each.targets, *each.touched)]
            what = " ".join(names) or ("return" if each.returns else each.text)
            key = f"{name} {cell} {each.scope} {what if each.kinds else 'def'}"
            each.key = f"{key} {seen[key]}"
            seen[key] += 1

    def at(self, line: int) -> Statement | None:
        found = self._by_line.get(line)
        if found is None and self._starts and line > self._starts[0]:
            found = self._by_line[self._starts[bisect_right(self._starts, line) - 1]]
            self._by_line[line] = found
        return found

    def _add_block(
        self, block: list[Any], scope: str, guards: list[Statement], after: int | None
    ) -> None:
        """`after` is the line that follows the block, where that is sure."""
        for at, node in enumerate(block):
            line = _first_line(node)
            statement = self._by_line.get(line)
            if statement is None or statement.scope != scope:
                statement = self._by_line[line] = Statement(self, line, scope, guards)
            following = _sure_line(block[at + 1]) if at + 1 < len(block) else after
            if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
                inner, statement.is_silent = f"{scope}.{node.name}", False
                self.functions[line] = Statement(self, node.lineno, inner, [])
                self._add_block(node.body, inner, [], None)
                continue
            statement.add(node)
            is_branch = isinstance(node, (ast.If, *_LOOPS)) and _mark(statement, node, following)
            for name in _BLOCKS:
                loops = isinstance(node, _LOOPS) and name == "body"
                again = _sure_line(node) if loops else None
                within = [*guards, statement] if is_branch else guards
                self._add_block(getattr(node, name, []), scope, within, again)
            if isinstance(node, ast.While) and _is_silent(node) and len(node.body) == 1:
                self._by_line[_first_line(node.body[0])].repeats = True


def _mark(statement: Statement, node: Any, following: int | None) -> bool:
    """Note how to tell which way a branch went, and return whether that can be told."""
    if _is_silent(node) or all(map(_is_silent, node.body)):
        return False
    if _first_line(node.body[0]) > statement.line:
        statement.body = _lines_of(node.body)
    elif isinstance(node, ast.If) and isinstance(node.body[-1], _JUMPS) and not node.orelse:
        statement.fallthrough = following
    return bool(statement.body or statement.fallthrough)


def _compares_sizes(node: Any) -> bool:
    if isinstance(node, ast.Compare):
        compares = any(isinstance(each, _ORDERINGS) for each in node.ops)
    else:
        compares = isinstance(node, ast.Call) and _word(node.func) in ("allclose", "isclose")
    return compares and not any(_UNAFFECTED.fullmatch(_word(each)) for each in ast.walk(node))


def _tests(node: Any) -> bool:
    return isinstance(node, ast.Call) and _word(node.func) in ("isfinite", "isnan", "isinf")


def _selects(node: Any) -> bool:
    """Tell whether a comparison only picks elements here, as in `x[x > 0]`."""
    if isinstance(node, ast.Subscript):
        return any(map(_compares_sizes, ast.walk(node.slice)))
    return _word(node) == "where"


def _word(node: Any) -> str:
    """Return a name, or the last part of a dotted one."""
    return str(getattr(node, "attr", getattr(node, "id", "")))


def _is_silent(node: Any) -> bool:
    if isinstance(node, (ast.If, ast.While, ast.Expr)):
        parts = ast.walk(node.value if isinstance(node, ast.Expr) else node.test)
        return all(type(x).__name__ in _LITERALS or vars(x).get("id") == "__debug__" for x in parts)
    is_declaration = isinstance(node, ast.AnnAssign) and not node.value
    return is_declaration or isinstance(node, (ast.Pass, ast.Global, ast.Nonlocal))


def _sure_line(node: Any) -> int | None:
    if not _is_silent(node):
        return _first_line(node)
    return _sure_line(node.body[0]) if isinstance(node, ast.While) else None


def _lines_of(block: list[Any]) -> range:
    last = max(getattr(x, "lineno", 0) for x in ast.walk(block[-1]))
    return range(_first_line(block[0]), last + 1)


def _first_line(node: Any) -> int:
    nodes = (getattr(node, "pattern", node), *getattr(node, "decorator_list", ()))
    return int(min(each.lineno for each in nodes))


def _header(node: Any) -> Iterator[Any]:
    """Yield the nodes of a statement, without its body or a comprehension's own variables."""
    for name, value in ast.iter_fields(node):
        is_body = name in _BLOCKS and not isinstance(node, (ast.IfExp, ast.Lambda))
        is_own = name == "target" and isinstance(node, ast.comprehension)
        if not (is_body or is_own or name == "annotation"):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield child
                    yield from _header(child)


def _references(nodes: Any) -> list[Reference]:
    return list({x.text: x for x in map(reference_to, nodes) if x}.values())
