"""Read from a log whose code raised a failure, and which libraries the call went through."""

import re
from dataclasses import dataclass

from repromatrix.diagnosis.frames import Frame, end_of, frames_in, tracebacks_in, up_to_the_call
from repromatrix.diagnosis.missing_names import (
    NAME_ERRORS,
    MissingName,
    missing_name,
    unexpected_keyword,
)
from repromatrix.diagnosis.signature import headline
from repromatrix.diagnosis.tracebacks import split_failures
from repromatrix.results import Failure

# These run the user's code or check for it, so what they raise is the user's.
_HARNESS = re.compile(r"(?:_?pytest|pluggy|IPython|ipykernel)\b|.*\b_?testing\b")
_HIDDEN_FRAMES = re.compile(r"removed its internal frames .*? Set (\w+)=(\w+) to include")


@dataclass(frozen=True)
class Origin:
    module: str | None = None
    """The installed module that raised. None for the user's own code, or with no traceback."""
    passed_through: tuple[str, ...] = ()
    """The installed modules in the failure's chain of tracebacks, the innermost first."""
    lacks_a_name: bool = False
    """Whether that code asked for a module, an attribute or a keyword that is not there."""
    lacking: str | None = None
    """The module that lacks it, or is itself missing, if the log tells."""


def origin_of(error: Failure, log: str) -> Origin:
    text = _part_about(error, end_of(log))
    frames = [each for each in frames_in(text) if _is_of_interest(each)]
    if not frames:
        return Origin()
    missing = missing_name(error, text)
    if call := unexpected_keyword(error):
        frames = up_to_the_call(frames, call[1])
    elif missing and error.type == "AttributeError" and _refuses(frames[-1], missing):
        frames.pop()
    chain = [frame for each in tracebacks_in(text) for frame in each if _is_of_interest(frame)]
    return Origin(
        frames[-1].module if frames else None,
        tuple(dict.fromkeys(each.module for each in reversed(chain) if each.module)),
        bool(call) or (error.type in NAME_ERRORS and "'NoneType'" not in error.message),
        missing.module if missing else None,
    )


def variable_that_shows_frames(log: str) -> tuple[str, str] | None:
    """Return the name and the value that a library asks for, if it has cut the traceback."""
    found = _HIDDEN_FRAMES.search(end_of(log))
    return (found[1], found[2]) if found else None


def _part_about(error: Failure, log: str) -> str:
    """Return the part of a log that shows this failure, since a suite may have had others."""
    words = headline(error.message)[:60] or error.type
    parts = [part for part in split_failures(log) if frames_in(part)]
    # A suite's closing summary repeats every message, so the first part that has it is the one.
    ordered = parts if error.test else reversed(parts)
    return next((part for part in ordered if words in part), log)


def _is_of_interest(frame: Frame) -> bool:
    return not (frame.is_of_python or _HARNESS.match(frame.module or ""))


def _refuses(frame: Frame, missing: MissingName) -> bool:
    """Tell whether a frame is a package's `__getattr__`, which only says what the package lacks."""
    top_level = (frame.module or "").partition(".")[0]
    return top_level == missing.top_level and "raise " in frame.source
