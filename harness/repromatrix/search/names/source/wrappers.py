"""Tell the decorators and wrappers that leave a function's results alone from the rest."""

import ast
import re

from repromatrix.search.names.source.notices import callee, is_on_arguments, is_warning
from repromatrix.search.names.source.scope import SourceScope

_DEPRECATES = re.compile(r"(?i)deprecat")
# These document, publish or compile a function.
_HARMLESS = re.compile(
    r"(?i)_?(\w*doc(string)?s?|appender|substitution|wraps|implements|set_module|export|public"
    r"|final|override|jit|\w+_dispatch)"
)


def is_transparent(decorator: ast.expr, scope: SourceScope) -> bool:
    name = callee(decorator).rpartition(".")[2]
    if _HARMLESS.fullmatch(name):
        return True
    if not _DEPRECATES.search(name) or is_on_arguments(decorator):
        return False
    found = scope.find(ast.parse(callee(decorator), mode="eval").body)
    inner = ast.walk(found.node) if found and found.node else ()
    return all(
        _passes_all_on(x)
        for x in inner
        if found and isinstance(x, ast.FunctionDef) and x is not found.node and x.args.vararg
    )


def wrapped_by(call: ast.Call, scope: SourceScope) -> ast.expr | None:
    """Return `new` of `deprecated(new, "message")` or `deprecated("message")(new)`."""
    if not (is_warning(call) and is_transparent(call, scope)):
        return None
    given = [*call.args, *(each.value for each in call.keywords)]
    others = [
        each
        for each in given
        if not isinstance(each, ast.Constant)
        and scope.text(each) is None
        and not ast.unparse(each).endswith("Warning")
    ]
    return others[0] if len(others) == 1 else None


def _passes_all_on(wrapper: ast.FunctionDef) -> bool:
    """Tell whether a wrapper returns just what it gets by passing on its arguments untouched."""
    rest = [x.arg for x in (wrapper.args.vararg, wrapper.args.kwarg) if x]
    calls = [x.value for x in ast.walk(wrapper) if isinstance(x, ast.Return) and x.value]
    uses = [x for x in ast.walk(wrapper) if isinstance(x, ast.Name) and x.id in rest]
    starred = ", ".join(stars + name for stars, name in zip(("*", "**"), rest, strict=False))
    form = re.compile(rf"[\w.]+\((\w+, )?{re.escape(starred)}\)")
    is_direct = all(form.fullmatch(ast.unparse(each)) for each in calls)
    return is_direct and len(uses) == len(rest) * len(calls) and bool(calls)
