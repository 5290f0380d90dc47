"""Find what a release tells its users about something that it has deprecated."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator

from repromatrix.search.names.source.modules import statements
from repromatrix.search.names.source.scope import UNKNOWN_TEXT, Definition, SourceScope

_WARNS = re.compile(r"(?i)warn|deprecat")
_ON_ARGUMENTS = re.compile(r"(?i)arg|param|keyword|kwd|positional")
_IS_NOTICE = re.compile(r"(?i)deprecat|removed|renamed|instead|moved|no longer|obsolete|in favou?r")
_REPLACEMENT = re.compile(r"new|alt|replace|instead|use")
_NAME = re.compile(r"[A-Za-z_][\w.]*(\(\))?( or [\w.]+)?")
_DIRECTIVE = re.compile(r"(?m)^( *)\.\. deprecated::.*(?:\n+\1 +\S.*)*")


def callee(node: ast.expr) -> str:
    """Return the source of what a call or a decorator calls, looking through `partial`."""
    while isinstance(node, ast.Call):
        is_partial = ast.unparse(node.func).endswith("partial") and node.args
        node = node.args[0] if is_partial else node.func
    return ast.unparse(node)


def is_warning(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and bool(_WARNS.search(callee(node)))


def only_warns(node: ast.expr, parameters: Collection[str]) -> bool:
    """Tell whether a call is a warning, and not a helper so named that works on the arguments."""
    if not (isinstance(node, ast.Call) and is_warning(node)) or "filter" in callee(node):
        return False
    given = {ast.unparse(x).lstrip("*") for x in (*node.args, *(y.value for y in node.keywords))}
    return callee(node).endswith("warn") or given.isdisjoint(parameters)


def is_on_arguments(decorator: ast.expr) -> bool:
    return bool(_ON_ARGUMENTS.search(callee(decorator).rpartition(".")[2]))


def said_by(call: ast.Call, scope: SourceScope, subject: str = "") -> str:
    """Return the message of a warning, an exception or a decorator."""
    sentences, names = [], []
    given = [*((None, x) for x in call.args), *((x.arg, x.value) for x in call.keywords)]
    for keyword, value in given:
        text = (scope.text(value) or "").strip()
        if _NAME.fullmatch(text):
            is_other = text.removesuffix("()").rpartition(".")[2] != subject or "." in text
            if _REPLACEMENT.search(keyword) if keyword else is_other and value is not given[0][1]:
                names.append(text)
        elif " " in text:
            sentences.append(text)
    if isinstance(call.func, ast.Call):
        sentences.append(said_by(call.func, scope, subject))
    return tidy(" ".join([*sentences, *(f"Use {name} instead." for name in names[-1:])]))


def tidy(text: str) -> str:
    text = " ".join(re.sub(r":(?:py:)?\w+:`[~!]?", "`", text).replace("``", "`").split())
    return text if text.strip(f"{UNKNOWN_TEXT} .") else ""


def warnings_in(body: Iterable[ast.stmt], scope: SourceScope, subject: str = "") -> Iterator[str]:
    """Yield the notices that these statements warn or raise with, but none of their blocks'."""
    for statement in body:
        match statement:
            case ast.Expr(ast.Call() as call) if is_warning(call):
                text = said_by(call, scope, subject)
                if _IS_NOTICE.search(f"{text} {ast.unparse(call)}"):
                    yield text
            case ast.Raise(ast.Call() as call):
                if _IS_NOTICE.search(text := said_by(call, scope, subject)):
                    yield text


def notices_of(definition: Definition) -> list[str]:
    """Return what is said of a module, a class or a function as a whole."""
    found, node, scope = list(definition.notices), definition.node, definition.scope
    name = definition.origin.rpartition(".")[2]
    if scope and isinstance(node, ast.Module):
        found += warnings_in((x for x, _ in statements(node.body)), scope, name)
    elif scope and isinstance(node, ast.FunctionDef | ast.ClassDef):
        for each in node.decorator_list:
            if isinstance(each, ast.Call) and is_warning(each) and not is_on_arguments(each):
                found.append(said_by(each, scope, name))
        makers = (x for x in node.body if getattr(x, "name", "") in ("__init__", "__new__"))
        for function in (node, *makers):
            if isinstance(function, ast.FunctionDef):
                found += warnings_in(function.body, scope.inside(function), name)
    if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef):
        text = ast.get_docstring(node) or ""
        # An indented directive is about a parameter.
        found += (
            tidy(x[0].replace(".. deprecated::", "Deprecated since").replace("\n", ".\n", 1))
            for x in _DIRECTIVE.finditer(text)
            if not x[1]
        )
        if re.match(r"(?i)\W*deprecated\b(?!::)", text):
            found.append(tidy(text.partition("\n\n")[0]))
    return list(dict.fromkeys(filter(None, found)))


def notices_on(
    keyword: str, function: ast.FunctionDef, scope: SourceScope, manual: str
) -> list[str]:
    """Return what a function, or the text that describes it, says of one parameter."""
    word = re.compile(rf"\b{re.escape(keyword)}\b")
    warned = warnings_in((x for x, _ in statements(function.body)), scope.inside(function))
    found = [text for text in warned if word.search(text)]
    for each in function.decorator_list:
        if isinstance(each, ast.Call) and is_warning(each) and word.search(ast.unparse(each)):
            found.append(said_by(each, scope, keyword))
    entry = rf"(?m)^( *){re.escape(keyword)} ?[:(].*(?:\n+\1 +\S.*)*"
    if described := re.search(entry, manual):
        directive = _DIRECTIVE.search(described[0])
        if _IS_NOTICE.search(text := (directive or described)[0]) and "eprecat" in text:
            found.append(tidy(text.replace(".. deprecated::", "Deprecated since")))
    return list(dict.fromkeys(filter(None, found)))
