"""Find in a log the exception or signal that stopped the program, or each of several."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile

from repromatrix.diagnosis import exception_lines
from repromatrix.diagnosis.logtext import TRACEBACK, plain_text, prefix_pattern
from repromatrix.results import Failure

_GROUP = "Exception Group "
# These bound the work spent on tracebacks, however long the log is.
_MAX_TRACEBACKS = 2000
_MAX_TRACEBACK_CHARACTERS = 1 << 20
_MAX_PREFIX = 200
_SPLIT_CHARACTERS, _MAX_PIECES = 1 << 20, 50
_NEARBY = 4 * exception_lines.MESSAGE_CHARACTERS

_SURVIVED = (
    "Exception ignored ",
    "Exception in thread ",
    "Error in atexit",
    "--- Logging error ---",
    "Error in sys.excepthook",
    "Jax plugin configuration error",
)
_DIRECT_CAUSE = "was the direct cause of the following exception"
_WHILE_HANDLING = "During handling of the above exception"
_SIGNALS = {
    "Segmentation fault": "SIGSEGV",
    "Aborted": "SIGABRT",
    "Illegal instruction": "SIGILL",
    "Bus error": "SIGBUS",
    "Floating point exception": "SIGFPE",
}
_PYTEST_EXCEPTION = re.compile(r"E(?<!\SE) {3,}+(?:assert |[\w.]{1,200}+(?::|$))", re.MULTILINE)
_PYTEST_LINE = re.compile(rf".{{0,{_MAX_PREFIX}}}?(?<!\S)E(?: {{3,}}+|\s*+$)")
_PYTEST_HEADING = re.compile(r"^_{3,200}+ \S.{0,300}? _{3,200}+$", re.MULTILINE)
_INLINE_CODE = re.compile(r"(`{1,3}+|\*\*|[\"'])([\w.]{1,200}(?:Error|Exception): .*)\1")
_LONE_EXCEPTION = re.compile(r"E(?:rror(?<=\wError)|xception)(?=:\s|:?$)", re.MULTILINE)


@dataclass(frozen=True)
class _Traceback:
    start: int
    failure: Failure
    before: str
    """This is the text just before the heading, going back no further than the last traceback."""
    survived: bool


def find_exception(log: str) -> Failure | None:
    """Return the last exception that the program did not survive, or the signal that killed it."""
    chain = exception_chain(plain_text(log))
    return chain[0] if chain else None


def split_failures(log: str) -> list[str]:
    """Cut a text after each failure that it holds, leaving a chain of exceptions in one piece."""
    tail = plain_text(log[-_SPLIT_CHARACTERS:])
    if _from_pytest(tail):
        cuts = [heading.start() for heading in _PYTEST_HEADING.finditer(tail)][1:]
    elif starts := _starts_of_chains(tail):
        cuts = [_end_of_failure(tail, start, end) for start, end in pairwise(starts)]
    else:
        lines = {
            tail.rfind("\n", 0, x.start()) + 1
            for x in deque(_LONE_EXCEPTION.finditer(tail), _MAX_PIECES)
        }
        cuts = sorted(lines)[1:]
    ends = [0, *cuts[-_MAX_PIECES:], len(tail)]
    pieces = [tail[start:end] for start, end in pairwise(ends)]
    return [log[:-_SPLIT_CHARACTERS] + pieces[0], *pieces[1:]] if cuts else []


def _starts_of_chains(log: str) -> list[int]:
    found = list(islice((x for x in _tracebacks_from_last(log) if not x.survived), _MAX_PIECES))
    starts = [
        each.start - len(_line_before(log, each.start))
        for each in found
        if each is found[-1] or not (_DIRECT_CAUSE in each.before or _WHILE_HANDLING in each.before)
    ]
    return starts[::-1]


def _end_of_failure(log: str, start: int, end: int) -> int:
    """Return where the message ends, since what follows it leads up to the next failure."""
    failure = find_exception(log[start:end])
    first, *rest = (failure.message or failure.type).split("\n") if failure else [""]
    # A line that ends in a colon is the reporter's, and introduces the next run.
    last = [first, *takewhile(lambda line: not line.endswith(":"), rest)][-1]
    at = log.rfind(last, start, end) if last else -1
    line_end = log.find("\n", at + len(last), end) if at >= 0 else -1
    return line_end + 1 or end


def exception_chain(plain: str) -> list[Failure]:
    """Return what stopped the program, then each exception that it was raised `from`."""
    if failure := _from_pytest(plain):
        return [failure]
    tracebacks = _tracebacks_from_last(plain)
    survived: list[Failure] = []
    for traceback in tracebacks:
        if traceback.survived:
            survived.append(traceback.failure)
            continue
        if killed := _fatal_signal(plain, traceback.start):
            return [killed]
        chain = [traceback.failure]
        while _DIRECT_CAUSE in traceback.before and (cause := next(tracebacks, None)):
            traceback = cause
            chain.append(cause.failure)
        return chain
    if killed := _fatal_signal(plain, 0):
        return [killed]
    if survived:
        return survived[:1]
    return [failure] if (failure := _without_traceback(plain)) else []


def _tracebacks_from_last(log: str) -> Iterator[_Traceback]:
    group = log.rfind(f"+ {_GROUP}{TRACEBACK}")
    bars_before_group = _line_before(log, max(group, 0)).count("|")
    start = len(log)
    for _ in range(_MAX_TRACEBACKS):
        start, end = log.rfind(TRACEBACK, 0, start), start
        if start < 0:
            return
        prefix = _line_before(log, start)
        # A group's members are drawn behind one more bar than the group itself.
        barred = prefix.endswith(("| ", f"| {_GROUP}")) and prefix.count("|") > bars_before_group
        if barred and start > group >= 0:
            continue
        body = log[start + len(TRACEBACK) : min(end, start + _MAX_TRACEBACK_CHARACTERS)]
        if failure := _read_traceback(prefix, body):
            before = log[max(0, start - 3 * _MAX_PREFIX) : start].rpartition(TRACEBACK)[2]
            heading_and_line_above = "".join(re.split(r"\n+", before)[-2:])
            survived = any(phrase in heading_and_line_above for phrase in _SURVIVED)
            yield _Traceback(start, failure, before, survived)


def _line_before(log: str, position: int, limit: int = _MAX_PREFIX) -> str:
    return log[max(0, position - limit) : position].rpartition("\n")[2]


def _read_traceback(prefix: str, body: str) -> Failure | None:
    boxed = body.lstrip(" ").startswith(("─", "-"))
    named = None
    if boxed:
        prefix = prefix.rstrip("─- ").rstrip("╭┌+")
    elif not body.startswith(":") and prefix.strip():
        # IPython alone puts the class, and no colon, in the heading.
        word = prefix.split()[-1]
        if word.isidentifier():
            named, prefix = word, prefix.rstrip().removesuffix(word)
    if not re.search(r".\n.", body):  # some clipboards double every line break
        body = body.replace("\n\n", "\n")
    rest_of_heading, *lines = body.split("\n")
    if rest_of_heading.strip(":─-╮┐+ "):
        return exception_lines.from_running_text(body, named)
    margin = prefix_pattern(prefix.removesuffix(_GROUP))
    lines = [margin.sub("", line).rstrip() for line in lines]
    if boxed:
        lines = _unwrapped_below_box(lines)
    return exception_lines.from_lines(lines, named) or exception_lines.from_running_text(
        body, named
    )


def _unwrapped_below_box(lines: list[str]) -> list[str]:
    """Rejoin a message that rich wrapped at its box's width, between words or within one."""
    bottom = next((i for i, line in enumerate(lines) if line.startswith(("╰", "└"))), None)
    if bottom is None:
        return lines
    width, joined = len(lines[bottom]), [""]
    for above, line in pairwise(["", *lines[bottom + 1 :][: 4 * exception_lines.MESSAGE_LINES]]):
        in_message = above and not above.endswith(("╮", "│", "╯"))
        had_no_room = len(above) + 1 + len(line.partition(" ")[0]) > width
        if in_message and had_no_room and not exception_lines.OTHER_OUTPUT.match(line):
            joined[-1] += line if len(above) == width and " " not in above else f" {line}"
        else:
            joined.append(line)
    return joined


def _fatal_signal(log: str, after: int) -> Failure | None:
    tail = log[max(after, len(log) - _MAX_TRACEBACK_CHARACTERS) :]
    for words, name in _SIGNALS.items():
        # By faulthandler, by a shell, by a shell with no core dump, and by Slurm.
        wordings = rf"Fatal Python error: {words}|{words} +\(core dumped\)|^{words}$|\d: {words}"
        if words in tail and re.search(wordings, tail, re.MULTILINE):
            return Failure(type=name, message=words)
    return None


def _last_match(pattern: re.Pattern[str], log: str) -> re.Match[str] | None:
    for start in (max(0, len(log) - _NEARBY), 0):
        if last := deque(pattern.finditer(log, start), maxlen=1):
            return last[0]
    return None


def _from_pytest(log: str) -> Failure | None:
    match = _last_match(_PYTEST_EXCEPTION, log)
    if not match:
        return None
    start = match.start() - len(_line_before(log, match.start()))
    above = _marked_by_pytest(log[max(0, start - _NEARBY) : start].split("\n")[-2::-1])
    lines = above[::-1] + _marked_by_pytest(log[start : start + _NEARBY].split("\n"))
    if lines and lines[0].startswith("assert "):
        return Failure(type="AssertionError", message=lines[0])
    return exception_lines.from_lines(lines)


def _marked_by_pytest(lines: list[str]) -> list[str]:
    marked = []
    for line in lines:
        if not (margin := _PYTEST_LINE.match(line)):
            break
        marked.append(line[margin.end() :])
    return marked


def _without_traceback(log: str) -> Failure | None:
    match = _last_match(_LONE_EXCEPTION, log)
    if not match:
        return None
    start = match.start() - len(_line_before(log, match.start(), 2 * _MAX_PREFIX))
    lines = log[start : start + _NEARBY].split("\n")
    quoted = _INLINE_CODE.search(lines[0])
    is_whole = quoted and not _LONE_EXCEPTION.search(lines[0], 0, quoted.start())
    return exception_lines.from_fragment([quoted[2]] if quoted and is_whole else lines)
