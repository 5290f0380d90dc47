"""Read from a failed run where it failed, and on which members of a library's classes."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from functools import cache

from repromatrix.results import FailedTests, Failure, Result
from repromatrix.search.port.model import Use

Files = Mapping[str, bytes]
# Python and libraries alike put the member in quotes, or write it as a call.
_NAMED = re.compile(r"""['"`.](\w+)['"`]|(\w+)\(\)""")


def failures_in(result: Result) -> list[Failure | FailedTests]:
    return [*filter(None, [result.error]), *result.test_failures]


def members_named(result: Result) -> set[str]:
    """Return the words that an error may have meant as a missing or miscalled member."""
    errors = (x for x in failures_in(result) if x.type in ("AttributeError", "TypeError"))
    return {quoted or called for x in errors for quoted, called in _NAMED.findall(x.message)}


def members_at_frames(result: Result, files: Files) -> set[str]:
    """Return the members on the lines of these files at which the run failed."""
    found = set()
    for file, line in filter(None, map(place_of, failures_in(result))):
        for text in files.get(file, b"").splitlines()[line - 1 : line]:
            found.update(re.findall(r"\.(\w+)", text.decode(errors="replace")))
    return found


def is_at(failure: Failure | FailedTests, use: Use, before: Files, after: Files) -> bool:
    """Tell whether a failure of the edited files was raised on a use's line, or in its cell."""
    if use.cell:
        return failure.frame == f"cell {use.cell}"
    file, line = place_of(failure) or ("", 0)
    return file == use.file and use.line == line_before(before[file], after.get(file), line)


def place_of(failure: Failure | FailedTests) -> tuple[str, int] | None:
    file, _, line = (failure.frame or "").rpartition(":")
    return (file, int(line)) if line.isdigit() else None


@cache
def line_before(original: bytes, edited: bytes | None, line: int | None) -> int | None:
    """Return the number that a line of an edited file had before the edits."""
    if edited is None or line is None:
        return line
    matcher = SequenceMatcher(None, original.splitlines(), edited.splitlines(), autojunk=False)
    for _, old_start, old_end, start, end in matcher.get_opcodes():
        if start < line <= end:
            return max(min(old_start + line - start, old_end), 1)
    return None
