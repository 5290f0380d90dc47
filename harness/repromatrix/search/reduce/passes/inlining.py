"""Passes that put a definition where it is used. The test decides whether that was sound."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, count, takewhile

from repromatrix.search.reduce.passes.trees import (
    Definition,
    Edit,
    Tree,
    arguments_of,
    assignment,
    bound_name,
    changed,
    edited,
    is_literal,
    last_name,
)

COMFORTABLE = 80
"""No statement is made longer than this by moving an expression into it."""


def _is_simple(node: ast.AST) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name) or (is_literal(node) and not isinstance(node, ast.List))


def _fits(tree: Tree, use: ast.AST, value: ast.expr) -> bool:
    text = ast.unparse(edited(tree.statement(use), {use: value}))
    return len(text.strip().partition("\n")[0]) <= COMFORTABLE


def _free_name(tree: Tree, name: str, at: ast.AST, leaving: ast.AST) -> str:
    """Find a name that hides nothing in the scope of a node, once a definition has left."""
    scope = tree.scope[tree.statement(at)]

    def is_free(new: str) -> bool:
        visible = [(each, new) for each in tree.around(scope) if each is not leaving]
        nodes = [x for y in visible for x in tree.stores.get(y, []) + tree.loads.get(y, [])]
        return not any(scope in tree.around(each) for each in nodes)

    return next(filter(is_free, chain([name], (f"{name}{n}" for n in count(2)))))


def _renamed(nodes: list[ast.AST], name: str) -> Edit:
    edit: Edit = {each: changed(each, id=name) for each in nodes if isinstance(each, ast.Name)}
    return edit | {each: changed(each, name=name) for each in nodes if isinstance(each, Definition)}


def _expanded(
    tree: Tree,
    call: ast.Call,
    function: ast.FunctionDef | ast.Lambda,
    at: ast.AST,
    for_yield: Edit | None = None,
) -> tuple[list[ast.stmt], ast.expr] | None:
    """Give the statements that do the work of a call, and the expression for its result."""
    edit = dict(for_yield or {})
    body = function.body if isinstance(function.body, list) else [ast.Return(function.body)]
    *steps, last = body if isinstance(body[-1], ast.Return) else [*body, ast.Return(None)]
    exits = [x for step in steps for x in ast.walk(step) if isinstance(x, ast.Return | ast.Yield)]
    given = arguments_of(call, function)
    if given is None or any(
        tree.scope[x] is function and tree.parent[x] not in edit for x in exits
    ):
        return None
    first = []
    for (scope, name), stores in list(tree.stores.items()):
        if scope is not function:
            continue
        uses, value = tree.loads[scope, name], given.get(name)
        if value and len(stores) == 1 and (_is_simple(value) or len(uses) <= (not steps)):
            edit |= dict.fromkeys(uses, edited(value, {}))
            continue
        new = _free_name(tree, name, at, function)
        first += [assignment(new, value)] if value else []
        edit |= _renamed(stores + uses, new)
    result = getattr(last, "value", None) or ast.Constant(None)
    return [*first, *edited(steps, edit)], edited(result, edit)


def _calls(tree: Tree, function: ast.FunctionDef | ast.Lambda) -> dict[ast.AST, ast.Call]:
    """Find where a function, a method or a property is called, with `self` as an argument."""
    holder = tree.parent[function]
    if isinstance(function, ast.Lambda):
        return {holder: holder} if isinstance(holder, ast.Call) and holder.func is function else {}
    marks = [last_name(each) for each in function.decorator_list]
    if not isinstance(holder, ast.ClassDef):
        is_plain = marks in ([], ["contextmanager"])
        return {call: call for call in tree.calls(function) if is_plain}
    found: dict[ast.AST, ast.Call] = {}
    if function.name == "__call__":
        for call in tree.all(ast.Call):
            if (tree.value(call.func) or call.func) in tree.calls(holder):
                found[call] = changed(call, args=[call.func, *call.args])
    for use in tree.all(ast.Attribute):
        if use.attr == function.name and not tree.package(use):
            call, subject = tree.parent[use], [] if "staticmethod" in marks else [use.value]
            if "property" in marks:
                found[use] = ast.Call(use, subject, [])
            elif isinstance(call, ast.Call) and call.func is use:
                found[call] = changed(call, args=subject + call.args)
    return found


def functions(tree: Tree) -> Iterator[Edit]:
    """Inline a function that is called once, or that is one short expression."""
    for function in reversed(tree.all(ast.FunctionDef | ast.Lambda)):
        calls, edit = _calls(tree, function), Edit()
        for site, call in calls.items():
            expanded = function not in tree.around(site) and _expanded(tree, call, function, site)
            if not expanded or (len(calls) > 1 and (expanded[0] or len(calls) > 3)):
                break
            edit[site], statement = expanded[1], tree.statement(site)
            if expanded[0]:
                edit[statement] = [*expanded[0], statement]
        else:
            yield from [edit] if edit else []


def context_managers(tree: Tree) -> Iterator[Edit]:
    """Inline a generator that a `with` enters, with the block in the place of its `yield`."""
    for node in tree.all(ast.Yield):
        function = tree.scope[node]
        if not isinstance(function, ast.FunctionDef):
            continue
        for site, call in _calls(tree, function).items():
            match block := tree.statement(site):
                case ast.With([ast.withitem(entered, target)], body) if entered is site:
                    value = node.value or ast.Constant(None)
                    binding = [ast.Assign([target], value, lineno=1)] if target else []
                    for_yield = {tree.parent[node]: [*binding, *body]}
                    if expanded := _expanded(tree, call, function, site, for_yield):
                        yield {block: expanded[0]}


def hierarchies(tree: Tree) -> Iterator[Edit]:
    """Fold a base class into its heir, and put a base in the place of an heir that adds nothing."""
    for kind in (each for each in tree.all(ast.ClassDef) if len(each.bases) == 1):
        if isinstance(kind.body[0], ast.Pass):
            yield {kind: [], **dict.fromkeys(tree.uses(kind), kind.bases[0])}
        elif isinstance(base := tree.binding(kind.bases[0]), ast.ClassDef):
            own = {bound_name(each) for each in kind.body} - {None}
            inherited = [each for each in base.body if bound_name(each) not in own]
            if len(tree.uses(base)) == 1:
                yield {base: [], kind: changed(kind, bases=base.bases, body=inherited + kind.body)}


def generators(tree: Tree) -> Iterator[Edit]:
    """Make a generator return, where only its first item is taken."""
    for node in tree.all(ast.Yield):
        function, edit = tree.scope[node], Edit()
        if not isinstance(function, ast.FunctionDef):
            continue
        for call in tree.calls(function):
            holders = tree.around(tree.parent[call])
            if takers := [*takewhile(lambda x: last_name(x) in ("iter", "next"), holders)]:
                edit[takers[-1]] = call
        if any(last_name(each) == "next" for each in edit):
            yield edit | {tree.statement(node): ast.Return(node.value)}


def objects(tree: Tree) -> Iterator[Edit]:
    """Turn an object whose methods have been inlined into a variable for each attribute."""
    for statement in tree.all(ast.Assign):
        target, call = statement.targets[0], statement.value
        kind = isinstance(call, ast.Call) and tree.binding(call.func)
        if not isinstance(kind, ast.ClassDef) or not isinstance(target, ast.Name):
            continue
        for init in (x for x in kind.body if isinstance(x, ast.FunctionDef)):
            bound = changed(call, args=[ast.Name(target.id, ast.Load()), *call.args])
            if init.name == "__init__" and (expanded := _expanded(tree, bound, init, statement)):
                module = edited(tree.module, {statement: expanded[0]})
                edit: Edit = {
                    x: ast.Name(_free_name(tree, x.attr, statement, init), x.ctx)
                    for x in ast.walk(module)
                    if isinstance(x, ast.Attribute) and ast.unparse(x.value) == target.id
                }
                yield {tree.module: edited(module, edit)}


def _field_values(tree: Tree) -> Iterator[tuple[object, ast.expr]]:
    """Yield what an attribute or a key may hold, the likelier values first."""
    for kind in tree.all(ast.ClassDef):
        for field, values in tree.fields(kind).items():
            yield from ((last_name(field.target), each) for each in values)
    for call in tree.all(ast.Call):
        if last_name(call).lower().endswith(("dict", "namespace")):
            yield from ((each.arg, each.value) for each in call.keywords)
    for node in tree.nodes:
        match node:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                is_attribute = isinstance(target, ast.Attribute) and is_literal(value)
                if is_attribute or isinstance(tree.parent[node], ast.ClassDef):
                    yield last_name(target), value
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                yield from ((k.value, v) for k, v in pairs if isinstance(k, ast.Constant))
            case ast.Call(ast.Attribute(attr="add_argument"), [*_, ast.Constant(str(flag))], named):
                defaults = [each.value for each in named if each.arg == "default"]
                yield flag.lstrip("-").replace("-", "_"), [*defaults, ast.Constant(None)][0]


def fields(tree: Tree) -> Iterator[Edit]:
    """Replace each read of a dataclass's field, an option or a key by its value."""
    reads: dict[str, list[ast.expr]] = defaultdict(list)
    for node in tree.nodes:
        match node:
            case ast.Attribute(_, key, ast.Load()) if not tree.package(node):
                reads[key].append(node)
            case ast.Subscript(_, ast.Constant(str(key)), ast.Load()):
                reads[key].append(node)
            case ast.Subscript(ast.Tuple(items) | ast.List(items), ast.Constant(int(index))):
                yield from ({node: each} for each in items[index:][:1])
            case ast.Call(ast.Name("next"), [ast.Call(ast.Name("iter"), [source])]):
                match tree.value(source) or source:
                    case ast.List([first, *_]) | ast.Dict([ast.expr() as first, *_]):
                        yield {node: edited(first, {})}
    for name, value in _field_values(tree):
        inner = set(ast.walk(value))
        places = [each for each in reads.get(str(name), []) if each not in inner]
        if places and (_is_simple(value) or len(places) == 1):
            yield dict.fromkeys(places, edited(value, {}))


def variables(tree: Tree) -> Iterator[Edit]:
    """Inline constants, other names for a thing, and short values that are used once."""
    for node in tree.nodes:
        match node:
            case ast.Assign([ast.Name() as name], value) if tree.binding(name):
                uses = tree.uses(name)
            case ast.FunctionDef(body=[ast.Return(ast.expr() as result)], decorator_list=[]):
                uses, value = tree.uses(node), ast.Lambda(node.args, result)
                if tree.calls(node) or any(x.annotation for x in node.args.args):
                    continue
            case ast.Lambda(takes, ast.Call(func, args, [])):
                if ast.unparse(takes) == ", ".join(map(ast.unparse, args)):
                    yield {node: func}
                continue
            case _:
                continue
        if not uses or any(node in tree.around(use) for use in uses):
            continue
        # The two sides of a comparison read best under their own names.
        holder = tree.statement(uses[0])
        is_compared = isinstance(holder, ast.Assert | ast.If) or "assert" in last_name(
            getattr(holder, "value", holder)
        )
        is_movable = len(uses) == 1 and not is_compared and _fits(tree, uses[0], value)
        if _is_simple(value) or is_movable:
            yield {node: [], **dict.fromkeys(uses, value)}


def names(tree: Tree) -> Iterator[Edit]:
    """Take the number off a name such as `x2`, once `x` is free."""
    taken = {name for _, name in tree.variable.values()}
    for (scope, name), stores in list(tree.stores.items()):
        nodes = stores + tree.loads[scope, name]
        is_numbered = name[-1] in "23456789" and name[:-1] not in taken
        if is_numbered and stores and all(isinstance(x, ast.Name | Definition) for x in nodes):
            yield _renamed(nodes, name[:-1])
