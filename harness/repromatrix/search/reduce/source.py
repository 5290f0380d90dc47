"""Parse, measure and pack a program's text."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache

from repromatrix.search.reduce.problem import MAIN, Files

_UNPACK = """\
import pathlib, runpy, sys, tempfile
folder = pathlib.Path(tempfile.mkdtemp())
for name, lines in FILES.items():
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text("\\n".join(lines), encoding="utf-8")
sys.path.insert(0, str(folder))
runpy.run_path(str(folder / "__main__.py"), run_name="__main__")
"""


def parsed(text: str) -> ast.Module | None:
    """Parse a text, if it also compiles: `return` outside a function does not."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
            compile(module, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return None
    return module


def expression(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body


def count_lines(text: str) -> int:
    return len(text.strip().splitlines())


def size_of(text: str) -> int:
    """Count the characters but for white space, which changes when code is laid out anew."""
    return len("".join(text.split()))


def prefixed(text: str, code: str) -> str:
    """Put code at the top of a file, but after what must come first."""
    futures = list(re.finditer(r"^from __future__ import (?:\([^)]*\)|.*).*\n", text, re.MULTILINE))
    at = futures[-1].end() if futures else 0
    return f"{text[:at]}{code}\n{text[at:]}"


def as_one_file(files: Files) -> str:
    """Return the main file if it is alone, and else a script that unpacks them all."""
    if len(files) == 1:
        return files[MAIN].strip("\n") + "\n"
    lines = ["FILES = {"]
    for name, text in files.items():
        lines += [f"    {name!r}: [", *(f"        {x!r}," for x in text.split("\n")), "    ],"]
    return "\n".join([*lines, "}", _UNPACK])


def imported_names(tree: ast.AST) -> Iterator[str]:
    """Yield the modules that a file imports, and the names that may be modules."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from (node.module, *(f"{node.module}.{each.name}" for each in node.names))


def imported_packages(tree: ast.AST) -> set[str]:
    return {name.partition(".")[0] for name in imported_names(tree)}


@lru_cache(maxsize=2000)
def imports_in(text: str) -> frozenset[str] | None:
    """Return the modules that a file may import, or None if it does not compile."""
    module = parsed(text)
    return frozenset(imported_names(module)) if module else None


def modules_of(files: Files) -> list[str]:
    return [module for text in files.values() for module in imports_in(text) or ()]
