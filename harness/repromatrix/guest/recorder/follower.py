"""Follow the main thread through the statements of the user's files."""

from __future__ import annotations

import atexit
import linecache
import os
import sys
from tokenize import open as open_source
from typing import Any
from zlib import adler32, crc32

from .journal import ROOT, RecordWriter
from .leaves import FRAMEWORKS, is_own_file
from .printing import Display, Tee
from .statements import SourceFile, Statement

NOT_TAKEN, TAKEN, RAISED = 0, 1, 2
RETURNED, YIELDED = "(returned)", "(yielded)"
_FOLDERS = os.environ["REPROMATRIX_RECORD"].split("\n")
_UNKNOWN: Any = object()
_TAKES_MORE_ARGUMENTS = (0x04, 0x08)
_OWN_FRAMES = 200
_END_ASYNC_FOR = 54 if sys.version_info[:2] == (3, 9) else None


class Track:
    """The visits of one statement, or its calls of one function, that both sides count alike.

    A library may call the user's function more often in one release than in another. So what
    happens within such a call has tracks of its own, whose `parent` is the track of the calls.
    """

    def __init__(
        self, process: int, parent: Track | None, statement: Statement, callee: Statement | None
    ) -> None:
        self.parent, self.statement, self.callee = parent, statement, callee
        key = f"{parent.name if parent else process} {statement.key} {callee and callee.key}"
        self.name: str = f"{crc32(key.encode()):08x}{adler32(key.encode()):08x}"
        self.starts = 0
        self.inner: dict[Any, Track] = {}
        self.state: Any = None
        """The watcher's own."""


class Activation:
    """One call of one of the user's functions, and the statement at which it is."""

    def __init__(
        self,
        follower: Follower,
        source: SourceFile,
        context: Track | None,
        caller: Activation | None,
    ) -> None:
        self.follower, self.source, self.context, self.caller = follower, source, context, caller
        self.tracks = context.inner if context else follower.tracks
        self.statement: Statement | None = None
        self.track: Any = None
        self.start = self.visit = 0
        """Which start of its track this is, and which of its statement on any track."""
        self.has_called = self.has_raised = False
        self.tee: Tee | Display | None = None
        self.state: Any = None
        """The watcher's own, for the present statement."""
        self._returning: tuple[Any, ...] | None = None
        """A `return` whose value is known only once the `finally` around it has run."""
        self._line = self._offset = 0

    def on_event(self, frame: Any, event: str, argument: Any) -> Any:
        try:
            if event == "line":
                statement = self.source.at(frame.f_lineno or 0)
                if statement and self._is_new(frame, statement):
                    self._move(frame, statement)
            elif event == "return":
                self._leave(frame, argument)
            elif not issubclass(argument[0], (StopIteration, StopAsyncIteration, GeneratorExit)):
                self.has_raised = True
        except Exception as error:
            self.follower.note_trouble(self.statement, error)
        return self.on_event

    def _is_new(self, frame: Any, statement: Statement) -> bool:
        """Tell whether a visit begins. What only some Pythons report is passed over."""
        if statement is self.statement:
            return statement.repeats and frame.f_lasti <= self._offset
        if self._line in statement.block and sys.version_info >= (3, 10):
            return False  # on the way out of a `with`
        if _END_ASYNC_FOR and frame.f_code.co_code[frame.f_lasti] == _END_ASYNC_FOR:
            return False  # it has the line of the loop's last statement
        self._line = statement.line
        return not (statement.is_silent or (self._returning and self._returning[0] is statement))

    def _move(self, frame: Any, following: Statement | None) -> None:
        try:
            if self.statement:
                self._finish(frame, self.statement, following)
        finally:
            # The line of `def f(): return 1` is met both where it is defined and where it runs.
            is_here = following and following.function == frame.f_code.co_name
            is_here = is_here and following and following.kinds not in ({"Break"}, {"Continue"})
            self.statement = following if is_here else None
            if following and is_here:
                self._begin(frame, following)

    def _begin(self, frame: Any, statement: Statement) -> None:
        track = self.tracks.get(statement)
        if track is None:
            track = self.tracks[statement] = self.follower.new_track(self.context, statement, None)
        track.starts += 1
        statement.visits += 1
        self.track, self.start, self.visit = track, track.starts, statement.visits
        self.has_called = self.has_raised = False
        self.state, self._offset = None, frame.f_lasti
        self.follower.started(self, frame)
        if statement.prints and sys.stdout and not statement.yields:
            self.tee = Tee(frame)
        elif statement.displays:
            self.tee = Display()

    def _finish(self, frame: Any, statement: Statement, following: Statement | None) -> None:
        values, way = [], NOT_TAKEN
        if self.tee:
            values, self.tee = self.tee.finish(), None
        if self.has_raised:
            return self.follower.finished(self, frame, values, RAISED)
        if statement.body:
            way = bool(following and following.line in statement.body)
        elif statement.fallthrough:
            way = not (following and following.line == statement.fallthrough)
        if statement.returns and following and (way or "If" not in statement.kinds):
            self._returning = statement, self.track, self.start, self.visit, self.state
            return None
        for target in statement.targets:
            values.append((target.text, target.read(frame)))
        if not self.has_called:  # a function of the user's shows its own changes
            for target in statement.touched:
                values.append((target.text, target.read(frame)))
        if "Delete" in statement.kinds:
            frame.f_locals.keys()  # or the frame's last snapshot would keep what was deleted
        return self.follower.finished(self, frame, values, int(way))

    def _leave(self, frame: Any, value: Any) -> None:
        statement, returning = self.statement, self._returning
        is_left = statement and (self.has_raised or statement.returns or statement.yields)
        if returning and not is_left:
            self._move(frame, None)
            self.statement, self.track, self.start, self.visit, self.state = returning
            statement = self.statement
        if statement and statement.yields and not self.has_raised:
            if value is not None and "Await" not in statement.kinds:
                self.follower.finished(self, frame, [(YIELDED, value)], NOT_TAKEN)
        elif statement and (self.has_raised or not statement.returns):
            self._move(frame, None)
        elif statement:
            printed, self.tee = self.tee.finish() if self.tee else [], None
            way = TAKEN if statement.fallthrough else NOT_TAKEN
            self.follower.finished(self, frame, [(RETURNED, value), *printed], way)
        self.follower.left(self, frame, value)


class Follower:
    """Subclasses say what to do at each statement and call."""

    def __init__(self, order: dict[str, Any]) -> None:
        self.order = order
        self.tracks: dict[Any, Track] = {}
        self.follows_tracing = False
        """Whether to follow a function that a framework calls with stand-ins for its arrays."""
        self.journal: Any = None
        self._sources: dict[str, SourceFile | None] = {}
        self._tracing = tuple(path for each in FRAMEWORKS for path in each.TRACING)
        self._troubled: set[Statement | None] = set()
        self._process = os.getpid()
        self._is_too_deep = False

    def started(self, at: Activation, frame: Any) -> None:
        """A statement is about to run."""

    def finished(self, at: Activation, frame: Any, values: list[Any], way: int) -> None:
        """A statement has set, changed, returned or printed these named values."""

    def entered(self, at: Activation, frame: Any, calls: Track | None) -> None:
        """A function begins. `calls` is given where its arguments may be new values."""

    def left(self, at: Activation, frame: Any, value: Any) -> None:
        """A function returns, yields or raises."""

    def ended(self) -> None:
        """The process is about to end."""

    def install(self) -> None:
        atexit.register(self._at_exit)
        os.register_at_fork(after_in_child=lambda: sys.settrace(None))
        sys.setrecursionlimit(sys.getrecursionlimit() + _OWN_FRAMES)
        sys.settrace(self.on_call)

    def stop_program(self) -> None:
        self.ended()
        sys.modules["_repromatrix_probe"].on_exit()
        os._exit(0)

    def new_track(self, parent: Track | None, statement: Statement, callee: Any) -> Track:
        return Track(self.journal.process, parent, statement, callee)

    def note_trouble(self, statement: Statement | None, error: Exception) -> None:
        if type(error) is RecursionError:
            self._is_too_deep = True  # there is no room on the stack to write it now
        elif self.journal and statement not in self._troubled:
            self._troubled.add(statement)
            self.journal.write("trouble", statement and place_of(statement), type(error).__name__)

    def on_call(self, frame: Any, _event: str, _argument: Any) -> Any:
        source = self._sources.get(frame.f_code.co_filename, _UNKNOWN)
        if source is None:
            return None
        try:
            if source is _UNKNOWN:
                source = self.source_of(frame)
            return source and self._enter(frame, source)
        except Exception as error:
            return self.note_trouble(None, error)

    def source_of(self, frame: Any) -> SourceFile | None:
        path = frame.f_code.co_filename
        if path not in self._sources:
            self._sources[path] = None
            self._sources[path] = _read(path, frame)
            if self._sources[path] and not self.journal:
                self.journal = RecordWriter()
                self.journal.write("began")
        return self._sources[path]

    def _enter(self, frame: Any, source: SourceFile) -> Any:
        code = frame.f_code
        if frame.f_trace:
            return frame.f_trace  # a generator goes on
        if code.co_name.startswith(("<", "__annotate__")) and code.co_name != "<module>":
            return None  # newer Pythons have no frame for a comprehension, and one for annotations
        caller, is_direct, back = None, True, frame.f_back
        while back:
            caller = getattr(back.f_trace, "__self__", None)
            if isinstance(caller, Activation):
                break
            caller, path = None, back.f_code.co_filename
            if not self._sources.get(path):
                is_direct = False
                if not self.follows_tracing and any(each in path for each in self._tracing):
                    return None
            back = back.f_back
        context = caller.context if caller else None
        calls, callee = None, source.functions.get(code.co_firstlineno)
        if code.co_name == "<module>":
            context = None  # it runs once, whoever imports it first
        elif callee:
            statement = caller.statement if caller else None
            is_direct = bool(is_direct and statement and code.co_name in statement.words)
            if not is_direct or (statement and statement.computes_arguments):
                calls = self._calls(context, statement or callee, callee)
                context = context if is_direct else _without_recursion(calls)
        if caller and code.co_name not in ("__exit__", "__aexit__"):
            caller.has_called = True
        activation = Activation(self, source, context, caller)
        self.entered(activation, frame, calls)
        return activation.on_event

    def _calls(self, context: Track | None, statement: Statement, callee: Statement) -> Track:
        tracks = context.inner if context else self.tracks
        if (statement, callee) not in tracks:
            tracks[statement, callee] = self.new_track(context, statement, callee)
        tracks[statement, callee].starts += 1
        return tracks[statement, callee]

    def _at_exit(self) -> None:
        if self.journal and os.getpid() == self._process:
            if self._is_too_deep:  # for which Python also drops a tracer
                self.journal.write("trouble", None, "RecursionError")
            elif sys.gettrace() != self.on_call:
                self.journal.write("displaced")
            sys.settrace(None)
            self.ended()


def place_of(statement: Statement) -> list[Any]:
    return [statement.source.name, statement.source.cell, statement.line, statement.text]


def arguments_of(frame: Any) -> list[tuple[str, Any]]:
    code, values = frame.f_code, frame.f_locals
    count = code.co_argcount + code.co_kwonlyargcount
    count += sum(bool(code.co_flags & flag) for flag in _TAKES_MORE_ARGUMENTS)
    return [(x, values.get(x)) for x in code.co_varnames[:count] if x not in ("self", "cls")]


def _without_recursion(calls: Track) -> Track:
    outer = calls.parent
    while outer and outer.callee is not calls.callee:
        outer = outer.parent
    return outer or calls


def _name_of(path: str) -> str:
    path = os.path.abspath(path)
    inside = [folder for folder in _FOLDERS if path.startswith(f"{folder}/")]
    return os.path.relpath(path, max(inside, key=len, default=_FOLDERS[0]))


def _read(path: str, frame: Any) -> SourceFile | None:
    if path.startswith("<ipython-input-"):
        while frame and frame.f_code.co_filename != f"{ROOT}/guest/notebook.py":
            frame = frame.f_back
        text = "".join(linecache.getlines(path))
        return frame and SourceFile(_name_of(sys.argv[0]), frame.f_locals["number"], text)
    # A compiled extension names a file that it was built from, which is nowhere.
    if path.startswith("<") or not is_own_file(path) or not os.path.isfile(path):
        return None
    with open_source(path) as file:
        return SourceFile(_name_of(path), None, file.read())
