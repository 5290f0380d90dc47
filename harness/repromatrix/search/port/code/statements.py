"""Change, split, remove and add import statements."""

import ast
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from repromatrix.search.port.code.scopes import Import, UserModule
from repromatrix.search.port.code.splices import Nesting, Splice, remove_items
from repromatrix.search.port.code.syntax import Span


class Item(NamedTuple):
    """One thing that a statement imports."""

    source: str | None
    """What follows `from`."""
    name: str
    asname: str | None = None

    @property
    def bound(self) -> str:
        return self.asname or self.name.partition(".")[0]

    @property
    def target(self) -> str:
        """The whole name of what it binds."""
        if self.source:
            return f"{self.source}.{self.name}"
        return self.name if self.asname else self.bound

    def __str__(self) -> str:
        return f"{self.name} as {self.asname}" if self.asname else self.name


def item_of(statement: Import, alias: ast.alias) -> Item:
    source = None
    if isinstance(statement, ast.ImportFrom):
        source = "." * statement.level + (statement.module or "")
    return Item(source, alias.name, alias.asname)


def rewrite_imports(
    module: UserModule,
    changed: Mapping[ast.alias, Item | None],
    added: Mapping[Import | None, Sequence[Item]],
    *,
    keeps_lines: bool,
) -> list[Splice]:
    """Items are added after their key, or before the file's first statement if that is None."""
    splices = [_insert_first(module, added[None])] if None in added else []
    touched = {module.imports[alias] for alias in changed} | set(filter(None, added))
    emptied = {
        statement
        for statement in touched
        if statement not in added and all(changed.get(one, one) is None for one in statement.names)
    }
    for statement in touched:
        items = [changed.get(alias, item_of(statement, alias)) for alias in statement.names]
        later = list(added.get(statement, ()))
        if any(items):
            edits, moved = _edit_items(module, statement, items)
            splices += edits + _append(module, statement, _lines(moved + later))
        else:
            block = module.block(statement)
            is_all = block is not module.tree.body and emptied.issuperset(block)
            needs_pass = keeps_lines or (is_all and statement is block[0])
            splices += _replace(module, statement, _lines(later), needs_pass)
    return splices


def _edit_items(
    module: UserModule, statement: Import, items: list[Item | None]
) -> tuple[list[Splice], list[Item]]:
    """Return the edits within a statement, and the items that must move out of it."""
    span = module.span(statement)
    old_source = item_of(statement, statement.names[0]).source
    sources = [item.source for item in items if item]
    source = old_source if old_source in sources else sources[0]
    moved = [item for item in items if item and item.source != source]
    if (source is None) != (old_source is None):
        return _replace(module, statement, _lines([item for item in items if item]), False), []
    splices = []
    if source != old_source:
        written = re.compile(r"from[\s\\]+(.*?)[\s\\]+import", re.S).match(module.text, span.start)
        assert written and source
        splices.append(Splice(Span(*written.span(1)), [source]))
    gone = set()
    for index, (alias, item) in enumerate(zip(statement.names, items, strict=True)):
        if item is None or item in moved:
            gone.add(index)
        elif (item.name, item.asname) != (alias.name, alias.asname):
            splices.append(Splice(module.span(alias), [str(item)]))
    spans = [module.span(alias) for alias in statement.names]
    return splices + remove_items(module.text, spans, gone, span.end), moved


def _lines(items: Sequence[Item]) -> list[str]:
    groups = defaultdict(list)
    for item in dict.fromkeys(items):
        groups[f"from {item.source} import " if item.source else f"import {item}"].append(item)
    return [
        start + ", ".join(str(item) for item in group if item.source)
        for start, group in groups.items()
    ]


def _line_break(module: UserModule) -> str:
    found = re.search(r"\r\n|\r|\n", module.text)
    return found[0] if found else "\n"


def _surroundings(module: UserModule, statement: ast.stmt) -> tuple[str, str] | None:
    """Return a statement's indentation and the rest of its line, if it has that line to itself."""
    start, end = module.span(statement)
    indentation = module.text[module.document.syntax.starts[statement.lineno - 1] : start]
    rest = re.compile(r"[ \t]*(#[^\r\n]*)?(?![^\r\n])").match(module.text, end)
    return (indentation, rest[0]) if rest and not indentation.strip() else None


def _append(module: UserModule, statement: Import, lines: list[str]) -> list[Splice]:
    span = module.span(statement)
    if not lines:
        return []
    if around := _surroundings(module, statement):
        end = span.end + len(around[1])
        return [Splice(Span(end, end), [_line_break(module) + around[0] + one for one in lines])]
    return [Splice(span, [span, *(f"; {line}" for line in lines)], Nesting.AROUND)]


def _replace(
    module: UserModule, statement: Import, lines: list[str], needs_pass: bool
) -> list[Splice]:
    start, end = span = module.span(statement)
    around = _surroundings(module, statement)
    comments = re.findall(r"#[^\r\n]*", module.text[start:end])
    if not lines and (needs_pass or not around):
        lines = ["pass"]
    if not around:
        return [Splice(span, ["; ".join(lines)])]
    indentation, rest = around
    if lines or comments:
        return [Splice(span, [(_line_break(module) + indentation).join(comments + lines)])]
    if rest.strip():
        return [Splice(Span(start, end + rest.index("#")), [])]
    end += len(rest)
    if not module.document.is_last(end):
        end += 2 if module.text.startswith("\r\n", end) else 1
    return [Splice(Span(start - len(indentation), end), [])]


def _insert_first(module: UserModule, items: Sequence[Item]) -> Splice:
    first = module.tree.body[0 if ast.get_docstring(module.tree) is None else 1]
    line = min(node.lineno for node in [first, *getattr(first, "decorator_list", ())])
    start = module.document.syntax.starts[line - 1]
    return Splice(Span(start, start), [one + _line_break(module) for one in _lines(items)])
