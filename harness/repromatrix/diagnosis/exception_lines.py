"""Read the `Type: message` that ends one traceback, whoever printed it."""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from repromatrix.diagnosis.logtext import prefix_pattern
from repromatrix.results import Failure

# These classes of jax's repeat the real exception, as in "Wrapper: TypeError: ...".
_WRAPPERS = ("JaxStackTraceBeforeTransformation", "UnfilteredStackTrace")
# This one carries only a notice, and is never the failure.
_NOTICE = "SimplifiedTraceback"

MESSAGE_CHARACTERS = 4000
MESSAGE_LINES = 40

_NAME = r"[A-Za-z_][\w.<>]{0,200}+"
_LINE = re.compile(rf"\s*+({_NAME})(?::(?:\s|$)|\s*+$)")
_WORD = re.compile(rf"(?<!\S)({_NAME})(:?)(?!\S)")
_WORD_OUTSIDE_STRINGS = re.compile(_WORD.pattern + r"""|"[^"\n]{0,300}+"|'[^'\n]{0,300}+'""")
_EXCEPTION_SUFFIX = re.compile(r"(?:.Error|Exception|ExceptionGroup|Interrupt|Exit|StopIteration)$")
_FRAME = re.compile(r'File "[^"\n]{1,500}+", line \d|-> ?\d++ |╯')
_SOURCE_BEFORE = re.compile(r"\b(?:except\*?|raise|as|import|class|is|from) +$")
_AFTER_MESSAGE = re.compile(
    r"(?<!\S)(?:-{20}(?!\S)|The above exception was the direct|During handling of the above"
    r"|Exception ignored |Exception in thread |\+-\+-|={10}|```"
    r"|g?make(?:\[\d++\])?: \*\*\*"
    r"|For simplicity, JAX has removed|The stack trace below|The preceding stack trace)"
)
OTHER_OUTPUT = re.compile(
    r"\s*+$|\[?\d{4}-\d\d-\d\d|\[?\d\d:\d\d:\d\d|[IWEF]\d{4} |(?:INFO|WARNING|ERROR|DEBUG)\b"
    r"|(?:\([\w.-]++\) )?(?:\$|>>>|PS |[\w.-]++@[\w.-]++:)|In \[\d|##\[|Process finished|srun: "
    r"|g?make(?:\[\d++\])?: |Makefile:\d|ninja: |nox > |slurmstepd: |npm ERR|error: Recipe "
    r"|Error: Process completed|exit status \d|\S{1,200}: exit \d++ \("
)


def from_lines(lines: Sequence[str], named: str | None = None) -> Failure | None:
    """Read the exception from a traceback's lines. `named` is its class, if the heading gave it."""
    for index, line in enumerate(lines):
        match = _LINE.match(line)
        if not match:
            continue
        name = _class_name(match[1])
        if named:
            found = name == named
        elif _is_exception_name(name):
            found = True
        else:
            # Output such as "Epoch: 3" may be mixed in with the frames.
            more_frames = any(_FRAME.search(later) for later in lines[index + 1 : index + 3])
            found = not line[0].isspace() and not more_frames and _could_be_class(match[1])
        if found:
            message = [line[match.end() :], *lines[index + 1 : index + MESSAGE_LINES]]
            # IPython writes a colon before an empty message too, so there a blank line ends it.
            if ":" in line:
                message = _from_first_words(message, blanks=0 if named else MESSAGE_LINES)
            return _failure(name, message)
    return None


def from_running_text(text: str, named: str | None = None) -> Failure | None:
    """Read the exception from a traceback whose line breaks are lost or whose margins vary."""
    start = max((frame.end() for frame in _FRAME.finditer(text)), default=0)
    text = text[start : start + 4 * MESSAGE_CHARACTERS]
    # The last frame's source comes first, and may quote an exception or leave a quote open.
    for pattern in (_WORD_OUTSIDE_STRINGS, _WORD):
        for match in pattern.finditer(text):
            if match[1] and _is_raised(match, text, named):
                rest = text[match.end() :].split("\n", 2)[:2] if match[2] else [""]
                return _failure(_class_name(match[1]), _from_first_words(rest, blanks=0)[:1])
    return None


def from_fragment(lines: Sequence[str]) -> Failure | None:
    """Read an exception that was pasted with no traceback, and begins on the first line."""
    for match in _WORD.finditer(lines[0]):
        name, rest = _class_name(match[1]), lines[0][match.end() :]
        in_source = _SOURCE_BEFORE.search(lines[0], max(0, match.start() - 12), match.start())
        if (
            _is_exception_name(name)
            and not in_source
            and (match[2] or lines[0].strip() == match[1])
        ):
            margin = prefix_pattern(lines[0][: match.start()])
            message = [rest, *(margin.sub("", line) for line in lines[1:MESSAGE_LINES])]
            return _failure(name, _from_first_words(message, blanks=1) if match[2] else [""])
    return None


def _from_first_words(message: list[str], blanks: int) -> list[str]:
    """Return a message from where it begins, which may be below its class and some blank lines."""
    if message[0].strip():
        return message
    below = list(dropwhile(lambda line: not line.strip(), message[1:]))
    is_near = len(message) - 1 - len(below) <= blanks
    return below if below and is_near and not OTHER_OUTPUT.match(below[0]) else [""]


def _is_raised(match: re.Match[str], text: str, named: str | None) -> bool:
    name, colon = _class_name(match[1]), match[2]
    if _SOURCE_BEFORE.search(text, max(0, match.start() - 12), match.start()):
        return False
    if named:
        return name == named and bool(colon)
    if _is_exception_name(name):
        return True
    has_evidence = "." in match[1] or f"raise {name}" in text[: match.start()]
    return bool(colon) and has_evidence and _could_be_class(match[1])


def _class_name(dotted: str) -> str:
    return dotted.rpartition(".")[2]


def _is_exception_name(name: str) -> bool:
    return bool(_EXCEPTION_SUFFIX.search(name)) or name in _WRAPPERS


def _could_be_class(dotted: str) -> bool:
    name = _class_name(dotted)
    if "." in dotted and name.endswith(("error", "timeout")):
        return True
    return name.lstrip("_")[:1].isupper() and not name.isupper()


def _failure(name: str, lines: Sequence[str]) -> Failure | None:
    if name == _NOTICE:
        return None
    if name in _WRAPPERS:
        inner = _LINE.match(lines[0])
        if not inner:
            return None
        name, lines = _class_name(inner[1]), [lines[0][inner.end() :], *lines[1:]]
    kept = [lines[0][:MESSAGE_CHARACTERS].rstrip()]
    if lines[0].strip():
        rest = takewhile(lambda line: not OTHER_OUTPUT.match(line), lines[1:])
        kept += (line[:MESSAGE_CHARACTERS].rstrip() for line in rest)
    message = _AFTER_MESSAGE.split("\n".join(kept), maxsplit=1)[0]
    return Failure(type=name, message=message[:MESSAGE_CHARACTERS].strip())
