"""Hide what IPython adds to Python, and leave the Python in its place."""

import re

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
    # Only a line that Python rejects is a magic: `% b` may also continue an expression.
    while True:
        try:
            Syntax("".join(lines))
        except SyntaxError as error:
            index = min(error.lineno or 1, len(lines)) - 1
            line = written[index]
            if lines[index] == line and (timed := TIMED.match(line)):
                lines[index] = timed[1] + "0;".ljust(len(timed[2])) + line[timed.end() :]
            elif (magic := MAGIC.match(line)) and lines[index] != _hidden(line, magic.end(1)):
                lines[index] = _hidden(line, magic.end(1))
                while written[index].rstrip().endswith("\\") and index + 1 < len(lines):
                    index += 1
                    lines[index] = blank(written[index])
            else:
                raise
        else:
            return "".join(lines)


def _hidden(line: str, start: int) -> str:
    return line[:start] + "0" + blank(line[start + 1 :])
