"""Read the frames of a log's last traceback, to tell whose code was running."""

import re
from dataclasses import dataclass

from repromatrix.diagnosis.logtext import TRACEBACK, plain_text

_TAIL = 50_000
_FRAME = re.compile(
    r'File "([^"\n]{1,500})", line \d+'  # Python
    r"|^(\S{1,500}\.py):\d+: "  # pytest
    r"|^(?:File |│ |\[)?(\S{1,500}\.py)(?::\d+$|(?::\d+,?|\]\(\S*\))? in )"  # IPython and rich
    r"|^(?:Cell|Input) In ?\[|^<ipython-input",
    re.MULTILINE,
)
_INSTALLED = re.compile(r"(?:site|dist)-packages/(.+?)(?:/__init__)?\.py$")
_OF_PYTHON = re.compile(r"<frozen |.*/lib/python[\d.]*/|.*/Lib/")
_WRAPPER = re.compile(r"\*\w+, \*\*\w+\)")


@dataclass(frozen=True)
class Frame:
    path: str
    source: str
    line: int | None = None

    @property
    def module(self) -> str | None:
        """The module, if the file is an installed one."""
        found = _INSTALLED.search(self.path)
        return found[1].replace("/", ".") if found else None

    @property
    def is_of_python(self) -> bool:
        return not self.module and bool(_OF_PYTHON.match(self.path))

    def forwards(self, keyword: str) -> bool:
        return "**" in self.source and not self.passes(keyword)

    def passes(self, keyword: str) -> bool:
        return bool(re.search(rf"\b{keyword} ?=(?!=)", self.source))


@dataclass(frozen=True)
class Caller:
    """The code that asked for something."""

    name: str = "The code"
    is_library: bool = False


def end_of(log: str) -> str:
    return plain_text(log[-_TAIL:])


def caller_in(log: str, holder: str | None, keyword: str | None = None) -> Caller:
    """Return the library, or else the user's file, that asked the module `holder` for something."""
    frames = frames_in(log)
    for frame in reversed(up_to_the_call(frames, keyword) if keyword else frames):
        if frame.module:
            # A module's own `__getattr__` only passes the question on.
            if (top_level := frame.module.partition(".")[0]) != holder:
                return Caller(top_level, is_library=True)
        elif not frame.is_of_python:
            is_file = frame.path.endswith(".py")
            return Caller(frame.path.rpartition("/")[2]) if is_file else Caller()
    return Caller()


def up_to_the_call(frames: list[Frame], keyword: str) -> list[Frame]:
    """Drop the innermost frames that only hand on a keyword which they were given."""
    kept = list(frames)
    while kept and kept[-1].forwards(keyword):
        kept.pop()
    if kept and kept[-1].passes(keyword):
        return kept
    # No frame shows the keyword. A library may have put it in a dictionary, but no decorator has.
    kept = list(frames)
    while kept and _WRAPPER.search(kept[-1].source):
        kept.pop()
    return kept


def frames_in(log: str) -> list[Frame]:
    """Return the frames of the last traceback, innermost last."""
    return _frames(end_of(log).rpartition(TRACEBACK)[2])


def tracebacks_in(log: str) -> list[list[Frame]]:
    return list(map(_frames, end_of(log).split(TRACEBACK)))


def _frames(text: str) -> list[Frame]:
    matches = list(_FRAME.finditer(text))
    frames, start = [], 0
    for match, following in zip(matches, [*matches[1:], None], strict=False):
        # pytest's long form names the file below its source, and marks the line with ">".
        marked = re.findall(r"(?m)^> .*", text[start : match.start()]) if match[2] else []
        below = text[match.end() : following.start() if following else None]
        path = (match[1] or match[2] or match[3] or "").replace("\\", "/")
        line = re.search(r'(?:", line |\.py:)(\d{1,9})', match[0])
        frames.append(Frame(path, marked[-1] if marked else below, int(line[1]) if line else None))
        start = match.end()
    return frames
