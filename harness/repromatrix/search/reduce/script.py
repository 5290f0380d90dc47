"""Write a program as one file, with a header from which uv builds the bad side."""

import ast
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from repromatrix.runner.attempt_folder import program_variables
from repromatrix.search.reduce.problem import MAIN, Files
from repromatrix.search.reduce.sides import Side

_UNPACK = """\
import pathlib, runpy, sys, tempfile
folder = pathlib.Path(tempfile.mkdtemp())
for name, lines in FILES.items():
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text("\\n".join(lines), encoding="utf-8")
sys.path.insert(0, str(folder))
runpy.run_path(str(folder / "__main__.py"), run_name="__main__")
"""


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


def modules_of(files: Files) -> list[str]:
    return [module for text in files.values() for module in imported_names(ast.parse(text))]


def pins_of(side: Side, modules: Sequence[str]) -> list[str]:
    urls = {x.name: x.url for x in side.build.lock.packages if x.url and not x.is_local}
    names = side.needed_for(modules)
    return [f"{x} @ {urls[x]}" if x in urls else f"{x}=={side.versions[x]}" for x in names]


def command_for(side: Side, name: str, body: str, pins: Sequence[str] | None = None) -> str:
    """Return the line that runs the file on its header's packages, or on those given."""
    words = ["uv", "run", name]
    if pins is not None:
        words = ["uv", "run", "--isolated", "--no-project", f"--python={side.build.lock.minor}"]
        words += [*(f"--with={pin}" for pin in pins), "python", name]
    program = side.job.program()
    # What every attempt is given matters only to a program that asks for it.
    usual = program_variables(replace(program, variables={}, devices=1), 0)
    variables = (
        f"{key}={shlex.quote(value)}"
        for key, value in program_variables(program, 0).items()
        if key in program.variables or key not in usual or key in body
    )
    return " ".join([*variables, shlex.join([*words, *side.args])])


def with_header(body: str, bad: Side, pins: Sequence[str], remarks: Sequence[str]) -> str:
    header = [
        "/// script",
        f'requires-python = "=={bad.build.lock.minor}.*"',
        f"dependencies = {json.dumps(list(pins))}",
        "///",
    ]
    # A blank line ends the block, which would otherwise take in the comments after it.
    blocks = (header, [" ".join(each.splitlines()) for each in remarks])
    return "\n".join([*("".join(f"# {line}\n" for line in block) for block in blocks), body])
