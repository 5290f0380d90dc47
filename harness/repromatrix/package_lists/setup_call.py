"""Work out the arguments of setup.py's `setup()` from its syntax tree. Nothing is executed.

The values are text, lists, dicts, the types below, and None for whatever cannot be known.
"""

import ast
import os
import posixpath
import warnings
from collections import ChainMap
from collections.abc import MutableMapping
from dataclasses import dataclass
from pathlib import Path

from repromatrix.package_lists.model import SourceLine

_MAX_STEPS = 200_000
_MAX_LENGTH = 100_000
_MAX_CALL_DEPTH = 6
_LIST_SUFFIXES = (".txt", ".in", ".pip")
_PATH_MAKERS = ("join", "joinpath", "Path", "PurePath")
_PASS_THROUGH = ("list", "tuple", "set", "sorted", "str", "filter", "map", "dedent", "abspath")
_SAME_VALUE = ("strip", "rstrip", "lstrip", "copy", "resolve", "absolute", "decode")


@dataclass(frozen=True)
class FileContent:
    """Stands for whatever is made from a requirements file: its text, its lines or one line."""

    path: str


@dataclass(frozen=True)
class Guess:
    """Holds a value that depends on a condition, such as the platform or a variable."""

    value: "Value"


Value = str | list["Value"] | dict[str, "Value"] | FileContent | Guess | ast.FunctionDef | None
Names = MutableMapping[str, Value]


@dataclass(frozen=True)
class SetupCall:
    arguments: dict[str, Value]
    line: int
    lines: dict[str, int]
    """Each text in the file is here, with the line where it first appears."""


def find_setup_call(source: str, name: str, folder: Path | None) -> SetupCall:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        evaluator, names = _Evaluator(folder), dict[str, Value]()
        evaluator.run(tree.body, names, conditional=False)
        # The call may be in a function that nothing here is seen to call.
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef) and not evaluator.found:
                evaluator.run(node.body, ChainMap({}, names), conditional=False)
    except (SyntaxError, ValueError) as error:
        raise SourceLine(name, getattr(error, "lineno", None) or 1).error(
            "is not valid Python 3. Correct it, or give a requirements file instead."
        ) from None
    except (RecursionError, MemoryError, OverflowError):
        raise SourceLine(name, 1).error(
            "is too involved to read without running it. Give a requirements file instead."
        ) from None
    if not evaluator.found:
        raise SourceLine(name, 1).error(
            "has no call of `setup()`. Give a requirements file instead."
        )
    lines: dict[str, int] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            lines[node.value] = min(node.lineno, lines.get(node.value, node.lineno))
    return SetupCall(*evaluator.found, lines)


def flattened(value: Value) -> list[Value]:
    """Return the items of nested lists. A `Guess` is followed by the items that it holds."""
    items: list[Value] = []
    pending = [value]
    for _ in range(_MAX_LENGTH):
        if not pending:
            return items
        item = pending.pop()
        if isinstance(item, list):
            pending += reversed(item[: _MAX_LENGTH - len(pending)])
        else:
            items.append(item)
            pending += [item.value] if isinstance(item, Guess) else []
    return [*items, None]


class _Evaluator:
    def __init__(self, folder: Path | None) -> None:
        self.found: tuple[dict[str, Value], int] | None = None
        self._folder = folder
        self._steps = 0
        self._depth = 0

    def run(self, body: list[ast.stmt], names: Names, *, conditional: bool) -> Value:
        """Follow statements, and return the first thing known that one of them returns."""
        results = [self._statement(statement, names, conditional) for statement in body]
        return next(filter(None, results), None)

    def _statement(self, node: ast.stmt, names: Names, conditional: bool) -> Value:
        match node:
            case ast.FunctionDef():
                names[node.name] = node
            case ast.Assign(targets, value):
                for target in targets:
                    self._assign(target, self._value(value, names), names, conditional)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self._value(value, names), names, conditional)
            case ast.AugAssign(target, ast.Add(), value) | ast.Expr(
                ast.Call(ast.Attribute(target, "append" | "extend" | "add"), [value])
            ):
                more = self._value(value, names)
                # What is added only on some machines is not required.
                if not conditional or isinstance(more, FileContent):
                    self._assign(target, _added(self._value(target, names), more), names, False)
            case ast.Expr(ast.Call(ast.Attribute(target, "update")) as call):
                if isinstance(table := self._value(target, names), dict) and not conditional:
                    table.update(self._as_dict(call, names))
            case ast.Expr(ast.Call(ast.Attribute(target, "remove" | "pop" | "clear"))):
                if isinstance(before := self._value(target, names), list):
                    self._assign(target, Guess(before), names, False)
            case ast.Return(ast.expr() as value) | ast.Expr(ast.Yield(ast.expr() as value)):
                return self._value(value, names)
            case ast.Expr(value):
                self._value(value, names)
            case ast.With(items, body):
                for item in items:
                    if item.optional_vars:
                        opened = self._value(item.context_expr, names)
                        self._assign(item.optional_vars, opened, names, False)
                return self.run(body, names, conditional=conditional)
            case ast.For(target, iterable, body):
                results = []
                for each in _iterated(self._value(iterable, names)):
                    self._assign(target, each, names, False)
                    results.append(self.run(body, names, conditional=conditional))
                return next(filter(None, results), None)
            case ast.Try(body):
                return self.run(body, names, conditional=conditional)
            case ast.If(ast.Compare(ast.Name("__name__")), body):
                return self.run(body, names, conditional=conditional)
            case ast.If(_, body, otherwise):
                # The last branch is the usual one, and the first to name a value keeps it.
                return self.run([*otherwise, *body], names, conditional=True)
        return None

    def _assign(self, target: ast.expr, value: Value, names: Names, conditional: bool) -> None:
        table: Value | Names = names
        match target:
            case ast.Name(name):
                key: Value = name
            case ast.Subscript(container, index):
                table, key = self._value(container, names), self._value(index, names)
            case _:
                return
        if isinstance(table, MutableMapping) and isinstance(key, str):
            table[key] = _either(table.get(key), value) if conditional else value

    def _value(self, node: ast.expr, names: Names) -> Value:
        self._steps += 1
        value = self._evaluated(node, names)
        size = len(value) if isinstance(value, str | list) else 0
        self._steps += size // 100
        if self._steps > _MAX_STEPS or size > _MAX_LENGTH:
            raise OverflowError
        return value

    def _evaluated(self, node: ast.expr, names: Names) -> Value:
        match node:
            case ast.Constant(str(text)):
                return text
            case ast.Name(name):
                return names.get(name)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return [self._value(item, names) for item in items]
            case ast.Starred(inner) | ast.FormattedValue(inner):
                return self._value(inner, names)
            case ast.Dict(keys, values):
                known = [(self._value(key, names) or "") if key else None for key in keys]
                return self._table(list(zip(known, values, strict=True)), names)
            case ast.JoinedStr(parts):
                texts = [self._value(part, names) for part in parts]
                return "".join(map(str, texts)) if all(isinstance(x, str) for x in texts) else None
            case ast.BinOp(left, operator, right):
                return _operated(self._value(left, names), operator, self._value(right, names))
            case ast.IfExp(_, body, otherwise):
                return _either(self._value(otherwise, names), self._value(body, names))
            case ast.Subscript(container, index):
                return _looked_up(self._value(container, names), self._value(index, names))
            case ast.Attribute(owner):
                return (
                    content
                    if isinstance(content := self._value(owner, names), FileContent)
                    else None
                )
            case (
                ast.ListComp(item, loops) | ast.GeneratorExp(item, loops) | ast.SetComp(item, loops)
            ):
                return self._comprehension(item, loops, names)
            case ast.Call():
                return self._call(node, names)
        return None

    def _comprehension(self, item: ast.expr, loops: list[ast.comprehension], names: Names) -> Value:
        if not loops:
            return self._value(item, names)
        source = self._value(loops[0].iter, names)
        if isinstance(source, FileContent):
            return source
        results, inner = [], ChainMap({}, names)
        for each in _iterated(source):
            self._assign(loops[0].target, each, inner, False)
            results.append(self._comprehension(item, loops[1:], inner))
        return Guess(results) if loops[0].ifs else results

    def _call(self, node: ast.Call, names: Names) -> Value:
        called = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        if called == "setup" and (arguments := self._as_dict(node, names)):
            self.found = self.found or (arguments, node.lineno)
            return None
        if called in ("dict", "OrderedDict"):
            return self._as_dict(node, names)
        owner = (
            self._value(node.func.value, names) if isinstance(node.func, ast.Attribute) else None
        )
        given = [self._value(argument, names) for argument in node.args]
        named = {each.arg or "": self._value(each.value, names) for each in node.keywords}
        function = names.get(called) if isinstance(node.func, ast.Name) else None
        if isinstance(function, ast.FunctionDef):
            if result := self._follow(function, given, named, names):
                return result
        elif (result := _known_call(called, owner, given)) is not None:
            return result
        # Any other call that is given a requirements file is taken to read it.
        inputs = [owner, *given, *named.values()]
        contents = (x if isinstance(x, FileContent) else self._file(x) for x in inputs)
        return next(filter(None, contents), None)

    def _follow(
        self, function: ast.FunctionDef, given: list[Value], named: dict[str, Value], names: Names
    ) -> Value:
        if self._depth >= _MAX_CALL_DEPTH:
            return None
        parameters = [each.arg for each in function.args.args]
        defaults = [self._value(each, names) for each in function.args.defaults]
        local: dict[str, Value] = dict.fromkeys(parameters)
        local |= zip(reversed(parameters), reversed(defaults), strict=False)
        local |= zip(parameters, given, strict=False)
        if function.args.vararg:
            local[function.args.vararg.arg] = given[len(parameters) :]
        self._depth += 1
        result = self.run(function.body, ChainMap(local | named, names), conditional=False)
        self._depth -= 1
        return result

    def _as_dict(self, call: ast.Call, names: Names) -> dict[str, Value]:
        pairs: list[tuple[Value, ast.expr]] = [(None, argument) for argument in call.args]
        return self._table([*pairs, *((each.arg, each.value) for each in call.keywords)], names)

    def _table(self, pairs: list[tuple[Value, ast.expr]], names: Names) -> dict[str, Value]:
        """Build a dict. A key of None stands for `**`."""
        table: dict[str, Value] = {}
        for key, node in pairs:
            value = self._value(node, names)
            if isinstance(key, str):
                table[key] = value
            elif key is None and isinstance(value, dict):
                table |= value
            elif key is None:
                table["**"] = None
        return table

    def _file(self, value: Value) -> FileContent | None:
        if not (isinstance(value, str) and value.endswith(_LIST_SUFFIXES) and value.isprintable()):
            return None
        # The folder of setup.py is unknown here, so a path that began with it begins with "/".
        path = value.lstrip("/")
        is_there = self._folder and os.path.isfile(self._folder / path)
        return FileContent(path) if is_there or "req" in path.lower() else None


def _known_call(called: str, owner: Value, given: list[Value]) -> Value:
    """Return the result of one of the standard library's calls on text, paths or dicts."""
    if isinstance(owner, FileContent):
        return owner
    if called in _PATH_MAKERS and not (called == "join" and isinstance(owner, str)):
        parts = [part for part in flattened([owner, *given]) if isinstance(part, str)]
        return posixpath.join(*parts) if parts else None
    if called in _PASS_THROUGH and given:
        return given[-1]
    if called in ("sum", "chain", "from_iterable"):
        return list(given)
    if called in _SAME_VALUE:
        return owner.copy() if isinstance(owner, dict) else owner
    if isinstance(owner, dict) and called == "values":
        return list(owner.values())
    if isinstance(owner, dict) and called in ("get", "pop") and given:
        return _looked_up(owner, given[0])
    if isinstance(owner, str) and called in ("split", "splitlines"):
        separator = given[0] if given else "\n" if called == "splitlines" else None
        return list(owner.split(separator if isinstance(separator, str) and separator else None))
    if isinstance(owner, str) and called == "format":
        return _filled(owner, "{}", given)
    return None


def _operated(left: Value, operator: ast.operator, right: Value) -> Value:
    match left, operator, right:
        case str(), ast.Mod(), _:
            return _filled(left, "%s", right if isinstance(right, list) else [right])
        case _, ast.Div(), str():
            return posixpath.join(left, right) if isinstance(left, str) else right
        case None, ast.Add(), str() if right.startswith("/"):
            return right
        case dict(), ast.BitOr(), dict():
            return left | right
        case _, ast.Add() | ast.BitOr(), _:
            return _added(left, right)
    return None


def _added(left: Value, right: Value) -> Value:
    if isinstance(left, str):
        return left + right if isinstance(right, str) else None
    if left is None and not isinstance(right, list | FileContent | Guess):
        return None
    return [x for side in (left, right) for x in (side if isinstance(side, list) else [side])]


def _filled(template: str, slot: str, values: list[Value]) -> Value:
    first, *rest = template.split(slot)
    if len(rest) != len(values) or not all(isinstance(value, str) for value in values):
        return None
    return first + "".join(f"{value}{text}" for value, text in zip(values, rest, strict=True))


def _either(usual: Value, other: Value) -> Value:
    """Choose between the values of two branches."""
    if usual is other or (isinstance(usual, str) and usual == other):
        return usual
    chosen = usual or other
    return Guess(chosen) if isinstance(chosen, list) or (usual and other) else chosen


def _looked_up(container: Value, key: Value) -> Value:
    if isinstance(container, dict) and isinstance(key, str):
        return container.get(key)
    return container if isinstance(container, FileContent) else None


def _iterated(value: Value) -> list[Value]:
    return list(value) if isinstance(value, list | dict) else [value]
