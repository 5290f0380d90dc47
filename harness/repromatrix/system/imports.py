"""Read the imports of a script or a notebook. Nothing is run."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from repromatrix.system.textfile import decode

MAX_SOURCE_BYTES = 4 << 20
_LOOKUPS = ("find_spec", "find_loader", "import_module", "importorskip", "__import__")
_MAGIC = re.compile(r"^([ \t]*)[!%].*$", re.MULTILINE)
_STATEMENT = re.compile(
    r"(?:^|[;:])[ \t]*+((?:from [\w. ]{1,200}? )?import[ \t]*+(?:\([^()]{0,9999}+\)|[\w.,* \t]++))",
    re.MULTILINE,
)
_UNREADABLE = (OSError, ValueError, SyntaxError, RecursionError, LookupError, TypeError)


def imports_in(file: Path) -> Iterator[tuple[str, int, bool]]:
    """Yield each import's module, its count of leading dots, and whether it always happens."""
    for tree in (tree for source in _sources(file) for tree in _parsed(source)):
        always = set(tree.body)
        for node in ast.walk(tree):
            match node:
                case ast.Import(names):
                    yield from ((alias.name, 0, node in always) for alias in names)
                case ast.ImportFrom(module, names, level):
                    prefix = f"{module}." if module else ""
                    yield from ((prefix + alias.name, level, node in always) for alias in names)
                case ast.Call(ast.Name(f) | ast.Attribute(attr=f), [ast.Constant(str(x)), *_]):
                    if f in _LOOKUPS and x.partition(".")[0].isidentifier():
                        yield x, 0, False


def names_in(file: Path) -> set[str]:
    """Return the dotted names that a file takes from what it imports, without checking for them."""
    trees = [tree for source in _sources(file) for tree in _parsed(source)]
    nodes = [node for tree in trees for node in _unguarded(tree)]
    aliases, used, assigned = {}, set[str](), set[str]()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                bound = alias.name if alias.asname else alias.name.partition(".")[0]
                aliases[alias.asname or bound] = prefix + bound
                used.add(prefix + alias.name)
    for node in nodes:
        parts, inner = [], node
        while isinstance(inner, ast.Attribute):
            parts.append(inner.attr)
            inner = inner.value
        if isinstance(node, ast.Attribute) and isinstance(inner, ast.Name) and inner.id in aliases:
            names = used if isinstance(node.ctx, ast.Load) else assigned
            names.add(".".join([aliases[inner.id], *reversed(parts)]))
    return used - assigned


def _unguarded(tree: ast.AST) -> Iterator[ast.AST]:
    """Walk a tree, but for the code that is ready for other versions."""
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, ast.If | ast.IfExp):
            words = (getattr(x, "id", getattr(x, "attr", "")) for x in ast.walk(node.test))
            if any(word == "hasattr" or "version" in word.lower() for word in words):
                continue
        if not (isinstance(node, ast.Try) and node.handlers):
            pending += ast.iter_child_nodes(node)


def top_level_imports(file: Path) -> set[str]:
    return {module.partition(".")[0] for module, level, _ in imports_in(file) if not level}


def _sources(file: Path) -> list[str]:
    """Return a script, or each cell of a notebook. What cannot be read is left to a real run."""
    with suppress(*_UNREADABLE):
        if file.suffix == ".ipynb" and file.stat().st_size <= 16 * MAX_SOURCE_BYTES:
            cells = (x for x in json.loads(file.read_bytes())["cells"] if x["cell_type"] == "code")
            return [_MAGIC.sub(r"\1pass", "".join(cell["source"])) for cell in cells]
        if file.stat().st_size <= MAX_SOURCE_BYTES:
            return [decode(file.read_bytes())]
    return []


def _parsed(source: str) -> list[ast.Module]:
    """Parse a source, or else just its imports, since it may be for another Python than ours."""
    if tree := _parse(source):
        return [tree]
    return list(filter(None, (_parse(f"if maybe: {x}") for x in _STATEMENT.findall(source))))


def _parse(source: str) -> ast.Module | None:
    with suppress(*_UNREADABLE, MemoryError), warnings.catch_warnings(action="ignore"):
        return ast.parse(source)
    return None
