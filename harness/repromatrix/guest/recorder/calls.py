"""Record every call and statement within one visit of one statement, and then stop the program.

Nothing after that statement is run, so compilation can be turned off for it alone.
"""

from __future__ import annotations

import os
import re
import sys
from time import monotonic
from typing import Any
from zlib import crc32

from .digests import numbers_of, quietly
from .follower import RAISED, RETURNED, Activation, Follower, Track, arguments_of, place_of
from .journal import ROOT
from .leaves import FRAMEWORKS, MOST_LEAVES, leaves_of
from .nans import spells_a_mask

_MOST_NODES, _MOST_LIBRARY_LEAVES = 30_000, 16
_LIBRARY_FOLDER = re.compile(r".*/(?:site-packages|dist-packages|lib/python[\d.]+t?)/")
_SUSPENDS = 0x20 | 0x80 | 0x200
"""The flags of a generator, a coroutine and an asynchronous generator."""
_GENERATORS = ("Generator", "RandomState", "Random")


class CallRecorder(Follower):
    """A node is a dictionary, as `search/diverge/calls.py` reads it."""

    def __init__(self, order: dict[str, Any]) -> None:
        super().__init__(order)
        self._track, self._start = order["within"]
        self._open: list[dict[str, Any]] = []
        self._root: Activation | None = None
        self._nodes = 0
        self._deadline = 0.0
        self._importing = 0
        self._programs: list[int] = []
        self._is_uncompiled = False
        self._files: dict[str, str | None] = {}
        self._plumbing = (
            f"{ROOT}/guest/",
            *(path for each in FRAMEWORKS for path in each.PLUMBING),
        )
        self._operations = tuple(path for each in FRAMEWORKS for path in each.OPERATIONS)

    def started(self, at: Activation, frame: Any) -> None:
        if not self._root and (at.track.name, at.start) == (self._track, self._start):
            self._root, self.follows_tracing = at, True
            self._deadline = monotonic() + self.order["seconds"]
            if self.order["compiles"]:
                for each in FRAMEWORKS:
                    each.forget_programs()
            else:
                self._is_uncompiled = sum(each.stop_compiling() for each in FRAMEWORKS) > 0
            sys.settrace(self._on_any_call)
        statement = at.statement
        if self._root and statement and not self._importing:
            inputs = [(each.text, each.read(frame)) for each in statement.inputs]
            node = at.state = self._push(statement.key, place_of(statement), statement.function)
            node.update(is_statement=True, is_mask=spells_a_mask(statement))
            node["generators"] = [x for _, x in inputs if type(x).__name__ in _GENERATORS]
            node["random_state"] = _random_state(node["generators"])
            if self.order["only_odd"]:
                node["inputs"] = self._summaries(inputs, MOST_LEAVES)

    def finished(self, at: Activation, frame: Any, values: list[Any], way: int) -> None:
        node = at.state
        if node and any(node is each for each in self._open):
            node["has_raised"] = way == RAISED
            self._pop(node, values, MOST_LEAVES)
            if not self._open:
                self._write(node)

    def entered(self, at: Activation, frame: Any, calls: Track | None) -> None:
        if self._root and not self._importing:
            code = frame.f_code
            place = [at.source.name, at.source.cell, code.co_firstlineno, ""]
            node = self._push(f"{at.source.name} {code.co_name}", place, code.co_name)
            node.update(inputs=self._summaries(arguments_of(frame), MOST_LEAVES), frame=frame)

    def left(self, at: Activation, frame: Any, value: Any) -> None:
        self._return(frame, value, MOST_LEAVES)

    def _on_any_call(self, frame: Any, event: str, argument: Any) -> Any:
        try:
            if monotonic() > self._deadline or self._nodes > _MOST_NODES:
                self._write(self._open[0])
            if self._importing:
                return None
            code = frame.f_code
            if code.co_name == "_find_and_load":
                self._importing += 1
                return self._on_import
            if self.source_of(frame):
                return self.on_call(frame, event, argument)
            for each in FRAMEWORKS:
                program = each.program_of(frame) if self.order["compiles"] else None
                if program:
                    self._programs.append(crc32(program.encode()))
            return self._enter_library(frame)
        except Exception as error:
            return self.note_trouble(None, error)

    def _enter_library(self, frame: Any) -> Any:
        code, path = frame.f_code, frame.f_code.co_filename
        if path not in self._files:
            is_left_out = path.startswith("<") or any(each in path for each in self._plumbing)
            self._files[path] = None if is_left_out else _LIBRARY_FOLDER.sub("", path)
        file = self._files[path]
        if file is None or code.co_name.startswith("<") or code.co_flags & _SUSPENDS:
            return None
        is_outermost = self._open[-1]["is_statement"]
        package = file.partition(os.sep)[0]
        place = [file, None, code.co_firstlineno, ""]
        node = self._push(f"{package} {code.co_name}", place, code.co_name)
        node.update(frame=frame, is_library=True)
        node["is_operation"] = any(each in path for each in self._operations)
        node["inputs"] = self._summaries(arguments_of(frame), _MOST_LIBRARY_LEAVES)
        if is_outermost:
            node["generators"] = self._open[-2]["generators"]
            node["random_state"] = _random_state(node["generators"])
        frame.f_trace_lines = False
        return self._on_library_event

    def _on_library_event(self, frame: Any, event: str, argument: Any) -> Any:
        if event == "return":
            try:
                self._return(frame, argument, _MOST_LIBRARY_LEAVES)
            except Exception as error:
                self.note_trouble(None, error)
        return self._on_library_event

    def _on_import(self, _: Any, event: str, __: Any) -> Any:
        self._importing -= event == "return"
        return self._on_import

    def _return(self, frame: Any, value: Any, limit: int) -> None:
        node = next((x for x in reversed(self._open) if x.get("frame") is frame), None)
        if node:
            self._pop(node, [(RETURNED, value)], limit)

    def _push(self, key: str, place: list[Any], function: str) -> dict[str, Any]:
        node = {"key": key, "place": place, "function": function, "is_statement": False}
        caller = self._open[-1].get("frame") if self._open else None
        node["called_at"] = caller.f_lineno if caller else 0
        self._open.append({**node, "children": []})
        return self._open[-1]

    def _pop(self, node: dict[str, Any], values: list[Any], limit: int) -> None:
        while self._open[-1] is not node:
            self._close({})
        if "random_state" in node:
            node["drew"] = node["random_state"] != _random_state(node["generators"])
        self._close(self._summaries(values, limit))

    def _close(self, outputs: dict[str, Any]) -> None:
        node = self._open.pop()
        for name in ("frame", "generators", "random_state"):
            node.pop(name, None)
        node["outputs"] = outputs
        if self.order["only_odd"]:
            is_wanted = any(summary[4] for summary in outputs.values())
        else:
            # A library's counts and flags, such as a number of axes, are no results.
            is_wanted = any(x[1] or "float" in x[0] for x in outputs.values())
            is_wanted |= bool(outputs) and "drew" in node
        if self._open and (is_wanted or node["children"]):
            self._open[-1]["children"].append(node)
            self._nodes += 1

    def _summaries(self, values: list[Any], limit: int) -> dict[str, Any]:
        found = {}
        with quietly():
            for path, leaf, read in leaves_of(values, limit)[0]:
                try:
                    numbers = numbers_of(read(leaf))
                except Exception:
                    continue  # its buffer was donated, or it is on no device
                is_shape = type(leaf) is tuple and numbers and "int" in numbers.dtype
                if numbers and not (is_shape and limit == _MOST_LIBRARY_LEAVES):
                    found[path] = numbers.summary()
        return found

    def _write(self, root: dict[str, Any]) -> None:
        has_finished = not self._open
        while self._open:
            self._close({})
        sys.setrecursionlimit(100_000)
        self.journal.write("calls", root, has_finished, self._is_uncompiled, self._programs)
        self.stop_program()


def _random_state(generators: list[Any]) -> int:
    """Return a checksum that changes when any of these, or a global generator, is drawn from."""
    states = [each.random_state() for each in FRAMEWORKS]
    modules: list[Any] = [sys.modules.get("random"), sys.modules.get("numpy.random")]
    for each in (*generators, *modules):
        if hasattr(each, "bit_generator") and hasattr(each.bit_generator, "state"):
            states.append(each.bit_generator.state)
        elif hasattr(each, "getstate") or hasattr(each, "get_state"):
            state = (getattr(each, "getstate", None) or each.get_state)()
            states += [x.tolist() if hasattr(x, "tolist") else x for x in state]
    return crc32(repr(states).encode())
