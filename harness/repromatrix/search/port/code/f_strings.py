"""What may be written inside an f-string, on every Python."""

import ast
import re
from dataclasses import replace

from repromatrix.search.port.code.scopes import UserModule
from repromatrix.search.port.code.splices import Refusal, Splice

QUOTES = {"'", '"'}
OPENING = re.compile(r"""(?i)\b(?:r?[ft]|[ft]r)('''|\"\"\"|'|")""")
ECHO = re.compile(r"[\s)]*=\s*[}!:]")


def _around(module: UserModule, node: ast.AST) -> str:
    """Return the text of the f-strings that a node is in, as far as the node."""
    start = module.span(node).start
    spans = [span for span in module.document.syntax.formatted if span.start < start < span.end]
    spans += [
        module.span(one) for _, one in module.ancestry(node) if isinstance(one, ast.JoinedStr)
    ]
    return module.text[min(spans).start : start] if spans else ""


def is_printed(module: UserModule, node: ast.AST) -> bool:
    """Return whether a node's own text is part of a string, as in `f"{x=}"`."""
    return bool(_around(module, node)) and any(
        ECHO.match(module.text, module.span(child).end)
        for child, parent in module.ancestry(node)
        if isinstance(parent, ast.FormattedValue | ast.List) and isinstance(child, ast.expr)
    )


def fit_f_string(module: UserModule, node: ast.AST, splice: Splice) -> Splice:
    """Return a splice at a node, with quotes that do not end the f-strings around it."""
    if not (around := _around(module, node)):
        return splice
    if is_printed(module, node):
        raise Refusal("An f-string prints this expression's own text.")
    new = "".join(part for part in splice.parts if isinstance(part, str))
    allowed = QUOTES - set(OPENING.findall(around))
    used = QUOTES & set(new)
    if re.search(r"[\\#{}]", new) or len(used) > len(allowed):
        raise Refusal("The new form cannot be written inside this f-string.")
    if used <= allowed:
        return splice
    swap = str.maketrans(used.pop(), allowed.pop())
    parts = [part.translate(swap) if isinstance(part, str) else part for part in splice.parts]
    return replace(splice, parts=parts)
