"""Read what a module's `__getattr__` does for a name: its tables, and its tests of the name."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from repromatrix.search.names.source.modules import statements
from repromatrix.search.names.source.notices import is_warning, said_by, tidy, warnings_in
from repromatrix.search.names.source.scope import Definition, SourceScope


def supplied(scope: SourceScope, name: str) -> Definition | None:
    """Return what the module's `__getattr__` gives for a name, or says of it."""
    hook = scope.module.bindings["__getattr__"][-1].value
    unread = Definition(f"{scope.module.name}.{name}")
    if not isinstance(hook, ast.FunctionDef | ast.Call):
        return replace(unread, is_guess=True)
    entry = next(_entries(hook, scope, name), None)
    if entry and isinstance(entry[0], ast.Tuple):
        return _from_row(entry[0], entry[1], unread)
    if isinstance(hook, ast.FunctionDef) and hook.args.args:
        inside = scope.inside(hook).given({hook.args.args[0].arg: ast.Constant(name)})
        for statement, _ in statements(hook.body):
            ends = any(isinstance(x, ast.Return | ast.Raise) for x in ast.walk(statement))
            if isinstance(statement, ast.If) and ends and _holds(statement.test, inside, name):
                own = {**inside.own, **scope.module.bindings_in(statement.body)}
                return _from_branch(statement.body, replace(inside, own=own), unread)
        if isinstance(hook.body[-1], ast.Return) and not entry:
            value = hook.body[-1].value
            if value and (found := inside.find(value)):
                return replace(found, notices=(*_unread_warnings(hook), *found.notices))
    if entry and (text := entry[1].text(entry[0])):
        if " " in text:
            return replace(unread, notices=(tidy(text),), is_removed=True)
        return replace(unread, notices=(f"Use {text} instead.",))
    if scope.module.listed and name in scope.module.listed[0]:
        return unread
    if isinstance(hook, ast.Call):
        at_use = replace(scope, line=hook.lineno)
        is_read = any(isinstance(at_use.value(x)[0], ast.Dict) for x in hook.args)
    else:
        is_read = not isinstance(hook.body[-1], ast.Return)
    return None if is_read else replace(unread, notices=_unread_warnings(hook), is_guess=True)


def _unread_warnings(hook: ast.AST) -> tuple[str, ...]:
    return tuple("" for node in ast.walk(hook) if is_warning(node))


def _from_row(row: ast.Tuple, scope: SourceScope, unread: Definition) -> Definition:
    """Read a row such as `(message, value)`, in which a value of None means that it is gone."""
    texts = [scope.text(each) for each in row.elts]
    values = [each for each, text in zip(row.elts, texts, strict=True) if text is None]
    unread = replace(unread, notices=tuple(tidy(x) for x in texts if x and " " in x))
    match values:
        case [ast.Constant(None)]:
            return replace(unread, is_removed=True)
        case [value] if unread.notices:
            found = scope.library.assigned(unread.origin, value, scope)
            return replace(found, notices=(*unread.notices, *found.notices), is_guess=False)
    return unread


def _from_branch(body: list[ast.stmt], scope: SourceScope, unread: Definition) -> Definition:
    name = unread.origin.rpartition(".")[2]
    notices = tuple(warnings_in((x for x, _ in statements(body)), scope, name))
    returns = [x for x, _ in statements(body) if isinstance(x, ast.Return)]
    match body[-1]:
        case ast.Raise(ast.Call() as error) if not returns:
            return replace(unread, notices=(said_by(error, scope),), is_removed=True)
        case ast.Return(ast.expr() as value) if len(returns) == 1:
            return replace(scope.find(value) or unread, notices=notices, is_guess=False)
    return replace(unread, notices=notices)


def _holds(test: ast.expr, scope: SourceScope, name: str) -> bool:
    match test:
        case ast.BoolOp(ast.Or(), values):
            return any(_holds(each, scope, name) for each in values)
        case ast.Compare(left, [ast.Eq()], [right]):
            return scope.text(left) == scope.text(right) == name
        case ast.Compare(left, [ast.In()], [right]) if scope.text(left) == name:
            if isinstance(listed := scope.value(right)[0], ast.Tuple | ast.List | ast.Set):
                return any(isinstance(x, ast.Constant) and x.value == name for x in listed.elts)
            return any(_entries(right, scope, name))
    return False


def _entries(
    user: ast.AST, scope: SourceScope, name: str
) -> Iterator[tuple[ast.expr, SourceScope]]:
    """Yield the name's entries in the dictionaries that some code refers to."""
    tables = {x.id: x for x in ast.walk(user) if isinstance(x, ast.Name)}
    for statement, _ in reversed(list(statements(scope.module.tree.body))):
        here = replace(scope, line=statement.lineno)
        match statement:
            case ast.Assign([ast.Subscript(ast.Name(table), ast.Constant(key))], value):
                if table in tables and key == name:
                    yield value, here
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(table), "update"), [value])):
                if table in tables:
                    yield from _entry(value, here, name)
    # A table may be deleted once the hook has been made of it.
    at_use = replace(scope, line=user.lineno) if isinstance(user, ast.Call) else scope
    for each in tables.values():
        yield from _entry(*at_use.value(each), name)


def _entry(
    table: ast.expr, scope: SourceScope, name: str
) -> Iterator[tuple[ast.expr, SourceScope]]:
    match table:
        case ast.Dict(keys, values):
            for key, value in zip(keys, values, strict=True):
                if isinstance(key, ast.Constant) and key.value == name:
                    yield value, scope
        case ast.DictComp(key, value, [ast.comprehension(target, source, [])]):
            for row in getattr(scope.value(source)[0], "elts", ()):
                pairs = zip(*(getattr(x, "elts", [x]) for x in (target, row)), strict=False)
                inner = scope.given({ast.unparse(variable): x for variable, x in pairs})
                if inner.text(key) == name:
                    yield value, inner
