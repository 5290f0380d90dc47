"""Read from a failed run where it failed, and on which members of a library's classes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from functools import cache
from itertools import takewhile

from repromatrix.diagnosis.frames import tracebacks_in
from repromatrix.results import FailedTests, Failure, Result
from repromatrix.search.revive.tried import Tried

Files = Mapping[str, bytes]
Place = tuple[str, int]
"""One of the user's files, and a line of it."""
# Python and libraries alike put the member in quotes, or write it as a call.
_NAMED = re.compile(r"""['"`.](\w+)['"`]|(\w+)\(\)""")


def failures_in(result: Result) -> list[Failure | FailedTests]:
    return [*filter(None, [result.error]), *result.test_failures]


def members_named(result: Result) -> set[str]:
    """Return the words that an error may have meant as a missing or miscalled member."""
    errors = (x for x in failures_in(result) if x.type in ("AttributeError", "TypeError"))
    return {quoted or called for x in errors for quoted, called in _NAMED.findall(x.message)}


def members_at(places: Iterable[Place], sources: Files) -> set[str]:
    lines = (text for file, line in places for text in sources[file].splitlines()[line - 1 : line])
    return {
        name for text in lines for name in re.findall(r"\.(\w+)", text.decode(errors="replace"))
    }


def failing_places(tried: Tried, sources: Files) -> list[Place]:
    """Return the user's unedited lines that a run's tracebacks pass, innermost last."""
    framed = (x.frame.rpartition(":")[::2] for x in failures_in(tried.result) if x.frame)
    logged = ((x.path, str(x.line)) for frames in tracebacks_in(tried.log) for x in frames)
    places = []
    for path, number in (*framed, *logged):
        if number.isdigit() and (file := _own_file(path, sources, tried)):
            line = line_before(sources[file], tried.job.overlay.get(file), int(number))
            places.append((file, line or 1))
    return places


def with_decorators(places: Iterable[Place], sources: Files) -> Iterator[Place]:
    """Before Python 3.11, a decorator that fails is reported on the line of its `def`."""
    for file, line in places:
        lines = sources[file].splitlines()[:line]
        yield file, line
        if lines and lines[-1].lstrip().startswith((b"def ", b"async def ", b"class ")):
            above = takewhile(lambda x: x[1].strip(), reversed(list(enumerate(lines[:-1], 1))))
            yield from ((file, n) for n, text in above if text.lstrip().startswith(b"@"))


def _own_file(path: str, sources: Files, tried: Tried) -> str | None:
    """The user's project may be installed, and its files are then named from site-packages."""
    _, is_installed, inside = path.rpartition("site-packages/")
    if not is_installed:
        return max((x for x in sources if f"/{path}".endswith(f"/{x}")), key=len, default=None)
    if not tried.job.repro.installs_project:
        return None
    return next((x for x in (inside, f"src/{inside}", f"lib/{inside}") if x in sources), None)


@cache
def line_before(original: bytes, edited: bytes | None, line: int) -> int | None:
    """Return the number that a line of an edited file had before the edits."""
    if edited is None:
        return line
    matcher = SequenceMatcher(None, original.splitlines(), edited.splitlines(), autojunk=False)
    for _, old_start, old_end, start, end in matcher.get_opcodes():
        if start < line <= end:
            return max(min(old_start + line - start, old_end), 1)
    return None
