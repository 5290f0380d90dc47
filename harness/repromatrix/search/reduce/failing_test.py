"""Write a main file that calls one test, with its fixtures and without its runner."""

import ast
import re
from collections.abc import Sequence
from textwrap import indent

from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.reduce.passes.trees import Tree
from repromatrix.search.reduce.problem import MAIN, Files
from repromatrix.search.reduce.sides import Fact, SurveyedSide
from repromatrix.search.reduce.source import prefixed

_CAPSYS = """\
import collections, contextlib, io, types
streams = io.StringIO(), io.StringIO()
def readouterr():
    texts = [stream.getvalue() for stream in streams]
    for stream in streams:
        stream.truncate(stream.seek(0))
    return collections.namedtuple("Captured", "out err")(*texts)
capsys = types.SimpleNamespace(readouterr=readouterr)
with contextlib.redirect_stdout(streams[0]), contextlib.redirect_stderr(streams[1]):"""
_BUILT_IN = {
    "capsys": _CAPSYS,
    "tmp_path": "import pathlib, tempfile\ntmp_path = pathlib.Path(tempfile.mkdtemp())",
    "monkeypatch": "import pytest\nmonkeypatch = pytest.MonkeyPatch()",
}
_MARK = re.compile(r"(?:pytest\.)?(?:mark\.|(?P<fixture>(?:yield_)?fixture\b))")
_REQUEST = "import types\nrequest = types.SimpleNamespace(param={}, addfinalizer=id)"


def calling_the_test(test_id: str, side: SurveyedSide, modules: Files) -> dict[str, str]:
    files = {name: _without_marks(text) for name, text in modules.items()}
    test = next((each for each in side.facts("test") if each["id"] == test_id), None)
    if test and test["is_unittest"]:
        lines = _unittest_call(test["module"], test["path"])
    elif test:
        call = _TestCall(test, files)
        lines, side.missing_fixtures = call.lines, call.missing
    elif test_id.endswith(".py"):  # it failed while it was collected
        found = (x["name"] for x in side.own_modules() if x["path"].endswith(f"/{test_id}"))
        lines = [f"import {name}" for name in found]
    elif test_id.count(".") >= 2 and "::" not in test_id:  # unittest ran it
        module, owner, method = test_id.rsplit(".", 2)
        if module == "__main__":
            files[f"{(module := 'tests_of_main')}.py"] = side.facts("main")[-1]["text"]
        lines = _unittest_call(module, f"{owner}.{method}")
    else:
        raise _cannot_call(test_id, "it is no Python function")
    return files | {MAIN: "\n".join(lines) + "\n"}


def _unittest_call(module: str, path: str) -> list[str]:
    owner, _, method = path.rpartition(".")
    return [
        f"from {module} import {owner}",
        f"{owner}.setUpClass()",
        f"{owner}({method!r}).debug()",
    ]


class _TestCall:
    def __init__(self, test: Fact, files: Files) -> None:
        self._test, self._files, self._made = test, files, {"request"}
        self._indent = ""
        self.missing: list[str] = []
        owner = test["path"].rpartition(".")[0]
        self.lines = [f"from {test['module']} import {test['path'].partition('.')[0]}"]
        if owner:
            self.lines.append(f"self = {owner}()")
        function = "self." + test["path"].rpartition(".")[2] if owner else test["path"]
        if count := test["setup_parameters"]:
            self.lines.append(f"self.setup_method({function if count > 1 else ''})")
        for name in test["wanted"]:
            # A plugin's own fixtures, which every test gets, are left out.
            if name in test["args"] or self._is_own(name):
                self._make(name)
        self._add(_call(function, test["args"]))

    def _add(self, code: str) -> None:
        self.lines.append(indent(code, self._indent))
        if code.endswith(":"):
            self._indent += "    "

    def _import(self, module: str, names: str) -> None:
        self.lines.insert(0, f"from {module} import {names}")

    def _source(self, module: str) -> str:
        stem = module.replace(".", "/")
        return self._files.get(f"{stem}.py") or self._files.get(f"{stem}/__init__.py", "")

    def _is_own(self, name: str) -> bool:
        fixture = self._test["fixtures"].get(name)
        return bool(fixture and self._source(fixture["module"]))

    def _make(self, name: str) -> None:
        if name in self._made:
            return
        self._made.add(name)
        test, value = self._test, self._test["values"].get(name)
        if value and not _is_expression(value):
            raise _cannot_call(test["id"], f"its parameter {name} is {value[:60]}")
        if self._is_own(name):
            self._call_fixture(name, test["fixtures"][name], value)
        elif value:
            # What a value's text names, such as its class, is likely known to the test's file.
            if any(isinstance(node, ast.Name) for node in ast.walk(ast.parse(value))):
                self._import(test["module"], "*")
            self._add(f"{name} = {value}")
        elif name in _BUILT_IN:
            self._add(_BUILT_IN[name])
        else:
            # The failure may well come before it is used. If not, the first check says so.
            self._add(f"{name} = None")
            self.missing.append(name)

    def _call_fixture(self, name: str, fixture: Fact, value: str | None) -> None:
        for argument in fixture["args"]:
            self._make(argument)
        if "request" in fixture["args"]:
            self._add(_REQUEST.format(value))
        owner, _, function = fixture["path"].rpartition(".")
        if not owner:
            self._import(fixture["module"], f"{function} as make_{name}")
        call = _call(f"self.{function}" if owner else f"make_{name}", fixture["args"])
        if fixture["yields"]:
            self._add(f"with {call} as {name}:")
        else:
            self._add(f"{name} = {call}")


def _call(function: str, names: Sequence[str]) -> str:
    return f"{function}({', '.join(f'{name}={name}' for name in names)})"


def _is_expression(text: str) -> bool:
    try:
        ast.parse(text, mode="eval")
    except SyntaxError:
        return False
    return True


def _without_marks(text: str) -> str:
    """Take away pytest's decorators, since a fixture refuses to be called.

    One that yields becomes a context manager, so that it is finished however the test ends.
    """
    if "pytest" not in text:
        return text
    tree = Tree(ast.parse(text))
    yielding = {tree.scope[each] for each in tree.all(ast.Yield | ast.YieldFrom)}
    for node in tree.all(ast.FunctionDef | ast.ClassDef):
        marks = {x: _MARK.match(ast.unparse(x)) for x in node.decorator_list}
        node.decorator_list = [x for x, mark in marks.items() if not mark]
        if node in yielding and any(mark and mark["fixture"] for mark in marks.values()):
            node.decorator_list.append(ast.Name("contextlib.contextmanager"))
    text = ast.unparse(tree.module) + "\n"
    return prefixed(text, "import contextlib") if "@contextlib." in text else text


def _cannot_call(test_id: str, why: str) -> NoAnswer:
    return NoAnswer(
        f"{test_id} cannot be called without its runner, since {why}. Write a script that calls "
        "it, and reduce that."
    )
