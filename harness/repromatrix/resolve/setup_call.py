"""Read the arguments that setup.py and setup.cfg give to setuptools. Nothing is executed.

Literals are read, also through variables. Any other expression is taken to be the requirements
file that it names, or else is unknown. So this is an estimate, and only the build is sure.
"""

import ast
import configparser
import os
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

_MAX_WORK = 20_000_000
_MAX_WORDS = 20
_SLOT = re.compile(r"%s|\{\w*\}")
_LISTS = ("install_requires", "setup_requires", "tests_require", "dependency_links")


@dataclass(frozen=True)
class FileContent:
    """Stands for whatever is made from a requirements file: its text, its lines or one line."""

    path: str


Value = str | FileContent | list["Value"] | dict[str, "Value"] | None
"""None is what cannot be known. Lists are flat, and one that holds None is incomplete."""


@dataclass(frozen=True)
class SetupCall:
    arguments: dict[str, Value]
    """The key `**` is here if there may be more of them."""
    line: int
    lines: dict[str, int]
    """Each text in the file is here, with the line where it first appears."""

    def line_of(self, text: str) -> int:
        return self.lines.get(text, self.line)

    def texts(self, key: str) -> list[str]:
        """Return the lines that are known of an argument, with no comments."""
        known = "\n".join(x for x in flattened(self.arguments.get(key)) if isinstance(x, str))
        return list(filter(None, map(without_comment, known.split("\n"))))


def without_comment(line: str) -> str:
    return re.sub(r"(?:^|\s)#.*", "", line).strip()


def flattened(*values: Value) -> list[Value]:
    items: list[Value] = []
    for value in values:
        items += value if isinstance(value, list) else [value]
    return items


def parse_setup_cfg(text: str) -> SetupCall:
    """Raises configparser.Error."""
    parser = configparser.ConfigParser(interpolation=None, strict=False, delimiters=("=",))
    parser.read_string(re.sub(r"(?m)^([\w-]++) *+:", r"\1 =", text))

    def section(title: str) -> dict[str, str]:
        return dict(parser[title]) if parser.has_section(title) else {}

    arguments: dict[str, Value] = {}
    for typed, given in (section("metadata") | section("options")).items():
        key = typed.replace("-", "_")
        arguments[key] = _cfg_list(given) if key in _LISTS else given
    extras = section("options.extras_require")
    arguments["extras_require"] = {extra: _cfg_list(given) for extra, given in extras.items()}
    lines = {line.strip(): number for number, line in enumerate(text.split("\n"), start=1)}
    return SetupCall(arguments, lines.get("[options]", 1), lines)


def _cfg_list(text: str) -> Value:
    if text.strip().startswith("file:"):
        return [FileContent(path.strip()) for path in text.strip()[5:].split(",")]
    # On one line, a semicolon parts requirements, unless a marker follows it.
    parts = r"\n" if "\n" in text else r""";(?![^;]*["'])"""
    return [part.strip() for part in re.split(parts, text)]


def parse_setup_py(source: str, folder: Path | None = None) -> SetupCall | None:
    """Return the first call of `setup()` that has arguments. Raises SyntaxError or ValueError.

    Raises OverflowError for code that is too involved to read.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        reader = _SetupReader(tree, folder)
        for body in (tree.body, *(x.body for x in reader.functions.values())):
            if not reader.found:
                reader.read(body)
    except (RecursionError, MemoryError):
        raise OverflowError from None
    lines: dict[str, int] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            lines[node.value] = min(node.lineno, lines.get(node.value, node.lineno))
    return SetupCall(*reader.found, lines) if reader.found else None


class _SetupReader:
    def __init__(self, tree: ast.Module, folder: Path | None) -> None:
        self.found: tuple[dict[str, Value], int] | None = None
        self.functions = {x.name: x for x in ast.walk(tree) if isinstance(x, ast.FunctionDef)}
        self._names: dict[str, Value] = {}
        self._folder = folder
        self._work = 0

    def read(self, body: list[ast.stmt], *, conditional: bool = False) -> None:
        for node in body:
            match node:
                case ast.Assign([target, *_], value) | ast.AnnAssign(
                    target, _, ast.expr() as value
                ):
                    new, old = self._value(value), self._value(target)
                    self._assign(target, _either(old, new) if conditional else new)
                case ast.AugAssign(target, _, value) | ast.Expr(
                    ast.Call(ast.Attribute(target, "append" | "extend" | "add"), [value])
                ):
                    # What is added only on some machines is not required.
                    if isinstance(more := self._value(value), FileContent) or not conditional:
                        self._assign(target, _added(self._value(target), more))
                case ast.Expr(ast.Call(ast.Attribute(target, "update")) as call) if not conditional:
                    self._assign(target, _added(self._value(target), self._keywords(call)))
                case ast.Expr(ast.Call(ast.Attribute(target, "remove" | "pop" | "clear"))):
                    if isinstance(old := self._value(target), list):
                        self._assign(target, [*old, None])
                case ast.Expr(value) | ast.Return(ast.expr() as value):
                    self._value(value)
                case ast.With([*_, ast.withitem(value, bound)]) | ast.For(bound, value):
                    self._assign(bound, self._file_named(value))
                    self.read(node.body, conditional=conditional)
                case ast.Try() | ast.If(ast.Compare(ast.Name("__name__"))):
                    self.read(node.body, conditional=conditional)
                case ast.If(_, first, last):
                    self.read([*last, *first], conditional=True)

    def _assign(self, target: ast.expr | None, value: Value) -> None:
        match target:
            case ast.Name(name):
                self._names[name] = value
            case ast.Subscript(owner, ast.Constant(str(key))):
                if isinstance(table := self._value(owner), dict):
                    table[key] = value

    def _value(self, node: ast.expr) -> Value:
        value = self._literal(node)
        self._count(len(value) if isinstance(value, str | list | dict) else 0)
        return self._file_named(node) if value is None else value

    def _literal(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(str(text)):
                return text
            case ast.Name(name):
                return self._names.get(name)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return flattened(*map(self._value, items))
            case ast.Starred(inner) | ast.FormattedValue(inner):
                return self._value(inner)
            case ast.Dict(keys, values):
                names = (str(self._value(key) or "") if key else None for key in keys)
                return self._table(list(zip(names, values, strict=True)))
            case ast.JoinedStr(parts):
                texts = list(map(self._value, parts))
                return "".join(map(str, texts)) if all(isinstance(x, str) for x in texts) else None
            case ast.BinOp(left, ast.Add() | ast.BitOr(), right):
                return _added(self._value(left), self._value(right))
            case ast.IfExp(_, first, last):
                return _either(self._value(last), self._value(first))
            case ast.Subscript(owner, ast.Constant(str(key))):
                return table.get(key) if isinstance(table := self._value(owner), dict) else None
            case ast.ListComp(item, [ast.comprehension(target, source, filters)]):
                if isinstance(each := self._value(source), list):
                    made = [self._item(item, target, value) for value in each]
                    return flattened(*made, [None] if filters else [])
            case ast.Call(ast.Attribute(owner, "split" | "splitlines" | "strip" as method), given):
                if isinstance(lines := self._value(owner), str):
                    return list(lines.split()) if method == "split" and not given else lines
            case ast.Call(ast.Name("list" | "tuple" | "sorted"), [inner]):
                return self._value(inner)
            case ast.Call(ast.Name(name)) if name in self.functions:
                return self._returned(self.functions[name])
            case ast.Call(ast.Name("dict")):
                return self._keywords(node)
            case ast.Call(ast.Name("setup") | ast.Attribute(attr="setup")):
                if not self.found and (arguments := self._keywords(node)):
                    self.found = arguments, node.lineno
        return None

    def _returned(self, function: ast.FunctionDef) -> Value:
        """Return the value of a function that has no parameters, and one `return`."""
        returns = [x.value for x in ast.walk(function) if isinstance(x, ast.Return) and x.value]
        if function.args.args or function.args.vararg or len(returns) != 1:
            return None
        outside, self._names = self._names, dict(self._names)
        self._count(len(outside))
        del self.functions[function.name]  # it may call itself
        self.read(function.body)
        value = self._value(returns[0])
        self._names, self.functions[function.name] = outside, function
        return value

    def _item(self, item: ast.expr, variable: ast.expr, value: Value) -> Value:
        self._assign(variable, value)
        return self._value(item)

    def _keywords(self, call: ast.Call) -> dict[str, Value]:
        unnamed = [(None, argument) for argument in call.args]
        return self._table([*unnamed, *((each.arg, each.value) for each in call.keywords)])

    def _table(self, pairs: list[tuple[str | None, ast.expr]]) -> dict[str, Value]:
        """Build a dict. A key of None stands for `**`."""
        table: dict[str, Value] = {}
        for key, node in pairs:
            value = self._value(node)
            if key is not None:
                table[key] = value
            else:
                table |= value if isinstance(value, dict) else {"**": None}
        return table

    def _file_named(self, expression: ast.expr) -> Value:
        """Return the requirements file that an expression names, or a function that it calls."""
        nodes = list(ast.walk(expression))
        names = [node.id for node in nodes if isinstance(node, ast.Name)]
        for value in map(self._names.get, names):
            if isinstance(value, FileContent):
                return value
        for function in filter(None, map(self.functions.get, dict.fromkeys(names))):
            nodes += ast.walk(function)
        self._count(20 * len(nodes))
        words = list(dict.fromkeys(filter(None, map(self._word, nodes))))[:_MAX_WORDS]
        named = (word for word in words if word.endswith((".txt", ".in", ".pip")))
        files = list(dict.fromkeys(filter(None, (self._find(name, words) for name in named))))
        return [files[0], None] if len(files) > 1 else next(iter(files), None)

    def _word(self, node: ast.AST) -> str | None:
        match node:
            case ast.JoinedStr(parts):
                return "".join(str(x.value) if isinstance(x, ast.Constant) else "{}" for x in parts)
            case ast.Constant() | ast.Name() if isinstance(word := self._literal(node), str):
                return word if word.isprintable() else None
        return None

    def _find(self, name: str, words: list[str]) -> FileContent | None:
        """Find a file. One of the words near its name may be its folder, or fill a slot in it."""
        names = dict.fromkeys(word.join(_SLOT.split(name)).lstrip("/") for word in words)
        self._count(50 * len(names) * len(words))
        for path in (f"{x}/{each}".lstrip("/") for each in names for x in (*words, "")):
            if self._folder and os.path.isfile(self._folder / path):
                return FileContent(os.path.normpath(path))
        is_missing = "req" in name.lower() and not _SLOT.search(name)
        return FileContent(name.lstrip("/")) if is_missing else None

    def _count(self, work: int) -> None:
        self._work += work + 20
        if self._work > _MAX_WORK:
            raise OverflowError


def _added(left: Value, right: Value) -> Value:
    if isinstance(left, dict) and isinstance(right, dict):
        return left | right
    if isinstance(left, str) and isinstance(right, str):
        return left + right
    is_list = any(isinstance(side, list | FileContent) for side in (left, right))
    return flattened(left, right) if is_list else None


def _either(usual: Value, other: Value) -> Value:
    """Choose between the values of two branches. A list that is chosen so is incomplete."""
    chosen = usual or other
    is_guess = isinstance(chosen, list) or (usual and other and usual != other)
    return flattened(chosen, None) if is_guess and not isinstance(chosen, dict) else chosen
