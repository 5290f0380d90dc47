"""Runs a program, and prints which of its functions ran or which values they computed."""

from __future__ import annotations

import base64
import builtins
import contextlib
import json
import os
import sys
import threading
import tokenize
import traceback
import types
import zlib
from importlib import import_module
from importlib.machinery import SourceFileLoader
from typing import Any

FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
"""Where the program's own files are."""
RECENT = 40
"""How many of the functions that a kept package called last are named."""


class CallWatcher:
    """Notes the functions that run outside the kept packages."""

    def __init__(self, request: Any) -> None:
        self.request, self.kept = request, set(request["kept"])
        self.modules: dict[Any, str | None] = {}
        self.called_back: dict[Any, None] = {}
        self.error: Any = None
        self.before_error: list[Any] = []

    def start(self) -> None:
        _forget(self.request["packages"])
        threading.settrace(self.on_call)
        sys.settrace(self.on_call)

    def on_call(self, frame: Any, event: str, value: Any) -> Any:
        code = frame.f_code
        # Code objects compare equal across files.
        key = code.co_filename, code.co_firstlineno
        if key not in self.modules:
            name = str(frame.f_globals.get("__name__"))
            is_written = frame.f_globals.get("__file__") == code.co_filename
            self.modules[key] = name if is_written and _top(name) not in self.kept else None
        if self.modules[key] is None:
            return None
        if frame.f_back and _top(frame.f_back.f_globals.get("__name__")) in self.kept:
            self.called_back.pop(key, None)
            self.called_back[key] = None
        frame.f_trace_lines = False
        return self.on_event

    def on_event(self, frame: Any, event: str, value: Any) -> Any:
        # Handlers run more functions on the way out, which have no part in the failure.
        if event == "exception" and value[1] is not self.error:
            self.error, self.before_error = value[1], list(self.called_back)[-RECENT:]
        return self.on_event

    def report(self, error: BaseException | None) -> Any:
        sys.settrace(None)
        codes = [x.f_code for x, _ in traceback.walk_tb(error.__traceback__ if error else None)]
        failing = [(code.co_filename, code.co_firstlineno) for code in reversed(codes)]
        failing = [key for key in failing if self.modules.get(key)]
        recent = self.before_error[::-1] if error else []
        near = {self.modules[key] for key in failing + recent}
        modules: dict[str, Any] = {}
        folders = _folders(self.request["packages"])
        for (path, line), name in list(self.modules.items()):
            is_wanted = _top(name) in self.request["packages"] or path.startswith(folders)
            if name and (name in near or is_wanted or path.startswith(FOLDER)):
                new = {"path": path, "lines": [], "is_wanted": is_wanted}
                modules.setdefault(name, new)["lines"].append(line)
        for name, module in list(modules.items()):
            # One whose import failed is not there for others either.
            module["is_wanted"] &= name in sys.modules
            module["is_own"] = module["path"].startswith(FOLDER)
            try:
                with tokenize.open(module["path"]) as file:
                    module["source"] = file.read()
            except (OSError, SyntaxError, UnicodeError):
                del modules[name]
        return {
            "modules": modules,
            "is_own_failure": error is not None and self.is_own(error),
            "failing": [(self.modules[key], key[1]) for key in failing],
            "recent": [(self.modules[key], key[1]) for key in recent],
        }

    def is_own(self, error: BaseException) -> bool:
        """Tell whether the error is a failed check, or arose with no kept package's part in it."""
        code = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][-1].f_code
        is_raised_here = bool(self.modules.get((code.co_filename, code.co_firstlineno)))
        home = _top(type(error).__module__)
        is_theirs = home in self.kept and home != "builtins"
        return isinstance(error, AssertionError) or (is_raised_here and not is_theirs)


class ValueWatcher:
    """Loads rewritten modules, and keeps the last value of each expression that they mark."""

    def __init__(self, request: Any) -> None:
        self.request = request
        self.hooks = [import_module(f"{__package__}.{name}") for name in request["hooks"]]
        self.values: dict[int, Any] = {}
        self.transformations: dict[int, list[Any]] = {}

    def start(self) -> None:
        sources, get_code = self.request["sources"], SourceFileLoader.get_code

        def get_marked_code(loader: Any, name: str) -> Any:
            if name in sources:
                return compile(sources[name], loader.path, "exec", dont_inherit=True)
            return get_code(loader, name)

        setattr(SourceFileLoader, "get_code", get_marked_code)  # noqa: B010
        vars(builtins).update(__seen__=self.seen, __entered__=self.entered)
        _forget({*map(_top, sources), *self.request["packages"]})

    def seen(self, number: int, value: Any) -> Any:
        self.values[number] = value.copy() if type(value) in (list, dict, set) else value
        return value

    def entered(self, number: int) -> None:
        frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
        found = [hook.transformation(frame) for frame in frames for hook in self.hooks]
        self.transformations[number] = list(dict.fromkeys(filter(None, found)))

    def report(self, error: BaseException | None) -> Any:
        writer = import_module(f"{__package__}.literals").Writer(self.request["kept"], self.hooks)
        return {
            "values": {number: writer.describe(x) for number, x in list(self.values.items())},
            "transformations": self.transformations,
            "settings": [line for hook in self.hooks for line in hook.settings()],
            "classes": writer.classes,
        }


def _top(module: Any) -> str:
    return str(module).partition(".")[0]


def _folders(packages: Any) -> tuple[str, ...]:
    """A package may put its own folder on the path, and import from it under other names."""
    modules = [sys.modules.get(name) for name in packages]
    return tuple(x + os.sep for module in modules for x in getattr(module, "__path__", ()))


def _forget(packages: Any) -> None:
    """Have these load again, since the process may be a fork of one that had imported them."""
    folders = _folders(packages)
    for name, module in list(sys.modules.items()):
        path = str(getattr(module, "__dict__", {}).get("__file__"))
        is_theirs = _top(name) in packages or path.startswith(folders)
        # A compiled module cannot be loaded twice.
        if is_theirs and name != "__main__" and not path.endswith(".so"):
            del sys.modules[name]


def main(request: Any) -> None:
    """Run the program as the main module, and print the report after the request's mark."""
    path = FOLDER + request["program"]
    watcher = ValueWatcher(request) if "sources" in request else CallWatcher(request)
    with tokenize.open(path) as file:
        source = request.get("sources", {}).get("__main__") or file.read()
    code = compile(source, path, "exec", dont_inherit=True)
    ours, module = sys.modules["__main__"], types.ModuleType("__main__")
    module.__file__, sys.modules["__main__"] = path, module
    output, error = sys.stdout, None
    watcher.start()
    try:
        with contextlib.suppress(SystemExit):
            exec(code, vars(module))
    except BaseException as raised:
        error = raised
    packed = zlib.compress(json.dumps(watcher.report(error)).encode())
    sys.modules["__main__"] = ours
    print(f"\n{request['mark']}{base64.b64encode(packed).decode()}", file=output, flush=True)
