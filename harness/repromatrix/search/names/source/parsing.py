"""Parse a module, which may be written for a newer or an older Python than this one."""

import ast
import re
import warnings
from importlib.util import decode_source

from repromatrix.digest import digest

_TYPE_PARAMETERS = re.compile(
    r"(?m)^( *(?:def|class|type) \w+)\[(?:[^][]|\[(?:[^][]|\[[^][]*])*])*]"
)
_TYPE_ALIAS = re.compile(r"(?m)^( *)type (\w+) =")
_FUNCTION = re.compile(r"( *)(?:async )?def (\w+)")
_MOST_REPAIRS = 10


class Unclear(Exception):
    """Only running the code would tell."""


def parse(source: bytes) -> ast.Module:
    """Return a module's tree, without what cannot be parsed of its functions, or raise Unclear."""
    try:
        text = _TYPE_ALIAS.sub(r"\1\2: type =", _TYPE_PARAMETERS.sub(r"\1", decode_source(source)))
        for _ in range(_MOST_REPAIRS):
            try:
                with warnings.catch_warnings(action="ignore"):
                    return ast.parse(text)
            except SyntaxError as error:
                text = _without_function_at(text.split("\n"), error.lineno or 0)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass
    raise Unclear


def _without_function_at(lines: list[str], number: int) -> str:
    """Put in a function's place one that tells nothing, and is unlike any other."""
    for start in reversed(range(min(number, len(lines)))):
        if header := _FUNCTION.match(lines[start]):
            outside = re.compile(rf" {{0,{len(header[1])}}}[^\s#)]")
            end = next((x for x in range(start + 1, len(lines)) if outside.match(lines[x])), None)
            if end is None or end >= number:
                body = f"assert {digest(lines[start:end])!r}"
                lines[start:end] = [f"{header[1]}def {header[2]}(*args, **kwargs): {body}"]
                return "\n".join(lines)
    raise Unclear
