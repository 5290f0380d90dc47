"""Hide what IPython adds to Python, and leave the Python in its place."""

import re
from collections.abc import Iterator

from repromatrix.search.port.code.syntax import LINE, Syntax, blank

CELL_MAGIC = re.compile(r"\s*%%(\w+).*")
HOLD_PYTHON = {"time", "timeit", "capture", "prun"}
TIMED = re.compile(r"(\s*)(%(?:time|timeit|prun)(?: +-[nrp] *\d+| +-[qoct])* +)(?=[^\s%!])")
MAGIC = re.compile(
    r"(\s*(?:[\w, .]+= *(?=[%!]))?)"
    r"(?:[%!?]|[\w.*]+\?+\s*$|(?:pip|conda|cd|ls|cat|mkdir|rm|cp|mv|run|env) +[^\s=(])"
)


def without_magics(source: str) -> str:
    """Return a cell as Python of the same shape, or raise `SyntaxError`."""
    if magic := CELL_MAGIC.match(source):
        if magic[1] not in HOLD_PYTHON:
            return blank(source)
        source = blank(magic[0]) + source[magic.end() :]
    written = LINE.findall(source)
    lines = list(written)
    disguises = [_disguises(line) for line in written]
    # Only a line that Python rejects is a magic: `% b` may also continue an expression.
    while True:
        try:
            Syntax("".join(lines))
        except SyntaxError as error:
            index = min(error.lineno or 1, len(lines)) - 1
            while index and _goes_on(lines[index - 1]):
                index -= 1
            if (disguise := next(disguises[index], None)) is None:
                raise
            lines[index] = disguise
            while index + 1 < len(lines) and _goes_on(written[index]) and not _goes_on(disguise):
                index += 1
                lines[index] = blank(written[index])
        else:
            return "".join(lines)


def _goes_on(line: str) -> bool:
    return line.rstrip().endswith("\\")


def _disguises(line: str) -> Iterator[str]:
    """Yield what a magic's line may become, starting with what keeps most of it."""
    if timed := TIMED.match(line):
        yield timed[1] + "0;".ljust(len(timed[2])) + line[timed.end() :]
    if magic := MAGIC.match(line):
        yield magic[1] + "0" + blank(line[magic.end(1) + 1 :])
        yield blank(line)
