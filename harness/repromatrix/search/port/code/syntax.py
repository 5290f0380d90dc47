"""Parse Python text to a tree whose nodes have exact places in that text."""

import ast
import re
import warnings
from itertools import accumulate
from typing import Any, NamedTuple

import libcst
from libcst.metadata import MetadataWrapper, PositionProvider

LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Span(NamedTuple):
    start: int
    end: int


def blank(text: str) -> str:
    """Return spaces in the shape of a text."""
    return re.sub(r"[^\r\n]", " ", text)


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # they are about the user's escape sequences
        return ast.parse(re.sub(r"\r(?!\n)", "\n", text))


class Syntax:
    """A parsed text. `plain` is the same text, but for blanks over what our Python cannot read."""

    def __init__(self, text: str) -> None:
        self.plain = text
        self.lines = LINE.findall(text)
        self.starts = [0, *accumulate(map(len, self.lines))]
        self.formatted: list[Span] = []
        """The f-strings that are lists in the tree."""
        try:
            self.tree = parse(text)
        except SyntaxError as error:
            try:
                self._simplify()
            except (libcst.ParserSyntaxError, libcst.CSTValidationError, SyntaxError):
                raise error from None
        else:
            if self._has_misplaced_fields():
                self._simplify()

    def span(self, node: Any) -> Span:
        return Span(
            self._offset(node.lineno, node.col_offset),
            self._offset(node.end_lineno, node.end_col_offset),
        )

    def _offset(self, number: int, column: int) -> int:
        line = self.lines[number - 1]
        if not line.isascii():
            column = len(line.encode()[:column].decode(errors="ignore"))
        return self.starts[number - 1] + column

    def _has_misplaced_fields(self) -> bool:
        """Python 3.11 gives wrong places to some fields of f-strings that have several lines."""
        if not re.search(r"""(?i)\b(?:r?f|fr)(?:'''|\"\"\"|['"].*\\\r?\n)""", self.plain):
            return False
        for field in ast.walk(self.tree):
            if isinstance(field, ast.FormattedValue):
                start, end = self.span(field.value)
                if self.plain[start - 1 : end] != "{" + ast.unparse(field.value):
                    return True
        return False

    def _simplify(self) -> None:
        """Parse with libcst, which knows newer syntax, and put older syntax in the same places."""
        wrapper = MetadataWrapper(libcst.parse_module(self.plain), unsafe_skip_copy=True)
        if wrapper.module.code != self.plain:
            raise SyntaxError("libcst does not keep its layout")
        places = wrapper.resolve(PositionProvider)
        letters = list(self.plain)

        def span(node: libcst.CSTNode) -> Span:
            ends = places[node].start, places[node].end
            return Span(*(self.starts[end.line - 1] + end.column for end in ends))

        def visit(node: libcst.CSTNode) -> None:
            start, end = span(node) if node in places else (0, 0)
            if fields := _fields(node):
                self.formatted.append(Span(start, end))
                letters[start:end] = f"[{blank(self.plain[start + 1 : end - 1])}]"
                for field in fields:
                    first = span(field.lpar[0] if field.lpar else field).start
                    last = span(field.rpar[-1] if field.rpar else field).end
                    letters[first:last] = self.plain[first:last]
                    letters[end - len(self.plain[last:end].lstrip())] = ","
                    visit(field)
                return
            if isinstance(node, libcst.TemplatedString):
                letters[start:end] = self.plain[start:end].replace("t", "f").replace("T", "F")
            if isinstance(node, libcst.TypeParameters):
                letters[start:end] = re.sub(r" (?=\r?\n)", r"\\", blank(self.plain[start:end]))
                return
            if isinstance(node, libcst.TypeAlias):
                letters[start : start + len("type")] = "_ = "
            for child in node.children:
                visit(child)

        visit(wrapper.module)
        self.plain = "".join(letters)
        self.lines = LINE.findall(self.plain)
        self.tree = parse(self.plain)


def _fields(node: Any) -> list[libcst.BaseExpression]:
    """Return the expressions in an f-string or a t-string."""
    if isinstance(node, libcst.ConcatenatedString):
        return _fields(node.left) + _fields(node.right)
    if isinstance(node, libcst.FormattedString | libcst.TemplatedString):
        return [field for part in node.parts for field in _fields(part)]
    if isinstance(node, libcst.FormattedStringExpression | libcst.TemplatedStringExpression):
        nested = [field for part in node.format_spec or () for field in _fields(part)]
        return [node.expression, *nested]
    return []
