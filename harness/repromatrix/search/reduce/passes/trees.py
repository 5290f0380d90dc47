"""Edits of a syntax tree, and what each name in it refers to."""

import ast
import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

Edit = dict[Any, Any]
"""The node or the list of nodes that takes the place of each node. An empty list deletes it."""
NamedFunction = ast.FunctionDef | ast.AsyncFunctionDef
Function = NamedFunction | ast.Lambda
Definition = NamedFunction | ast.ClassDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Variable = tuple[ast.AST, str]
"""A scope, and a name in it."""


def edited(node: Any, edit: Edit, inside: frozenset[ast.AST] = frozenset()) -> Any:
    """Copy a node or a list of them with the edit made, also within what it puts in."""
    if isinstance(node, list | tuple):
        copies = [edited(each, edit, inside) for each in node]
        return [x for each in copies for x in (each if isinstance(each, list) else [each])]
    if not isinstance(node, ast.AST):
        return node
    if node in edit and node not in inside:
        return edited(edit[node], edit, inside | {node})
    fields = {name: edited(value, edit, inside) for name, value in ast.iter_fields(node)}
    if fields.get("names") == []:
        return []
    if isinstance(fields.get("body"), list) and not isinstance(node, ast.Module):
        fields["body"] = fields["body"] or [ast.Pass()]
    return type(node)(**fields, **({"lineno": 1} if isinstance(node, ast.stmt) else {}))


def changed(node: Any, **fields: object) -> Any:
    """Make a node that shares all its other fields with this one."""
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def assignment(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=1)


def last_name(node: ast.AST) -> str:
    """Give `c` for `c`, `a.b.c` or a call of either, and nothing for other nodes."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def is_literal(node: ast.AST) -> bool:
    parts = ast.Constant | ast.UnaryOp | ast.Tuple | ast.List | ast.unaryop | ast.expr_context
    return all(isinstance(each, parts) for each in ast.walk(node))


def has_effect(node: ast.AST) -> bool:
    effects = ast.Call | ast.Yield | ast.YieldFrom | ast.Await | ast.NamedExpr
    return any(isinstance(each, effects) for each in ast.walk(node))


def bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    name = node.arg if isinstance(node, ast.arg) else getattr(node, "name", None)
    return name if isinstance(name, str) else None


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the names that some code binds in its own scope."""
    names: set[str] = set()
    for node in nodes:
        if name := bound_name(node):
            names.add(name)
        if not isinstance(node, Function | Definition | Comprehension):
            names |= bound_names(ast.iter_child_nodes(node))
    return names


def first_line(node: Definition) -> int:
    return min(each.lineno for each in [node, *node.decorator_list])


def parameters_of(function: Function) -> list[ast.arg]:
    given = function.args
    every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [each for each in every if each]


def arguments_of(call: ast.Call, function: Function) -> dict[str, ast.expr] | None:
    """Match a call's arguments with the parameters, or give nothing if they do not fit."""
    takes = function.args
    names = [each.arg for each in takes.posonlyargs + takes.args]
    if any(isinstance(x, ast.Starred) for x in call.args) or not all(x.arg for x in call.keywords):
        return None
    given = dict(zip(names, call.args, strict=False))
    defaults = dict(zip(reversed(names), reversed(takes.defaults), strict=False))
    defaults |= {x.arg: d for x, d in zip(takes.kwonlyargs, takes.kw_defaults, strict=True) if d}
    more, names = call.args[len(names) :], names + [each.arg for each in takes.kwonlyargs]
    named = {str(each.arg): each.value for each in call.keywords}
    unknown = {name: named.pop(name) for name in list(named) if name not in names}
    if (more and not takes.vararg) or (unknown and not takes.kwarg) or given.keys() & named.keys():
        return None
    given = defaults | given | named
    if takes.vararg:
        given[takes.vararg.arg] = ast.Tuple(more, ast.Load())
    if takes.kwarg:
        given[takes.kwarg.arg] = ast.Dict([*map(ast.Constant, unknown)], [*unknown.values()])
    return given if given.keys() >= set(names) else None


class Tree:
    """A module, with its nodes in the order of the text and the uses of its variables."""

    def __init__(self, module: ast.Module) -> None:
        self.module = module
        self.nodes: list[ast.AST] = []
        self.parent: dict[ast.AST, ast.AST] = {}
        self.scope: dict[ast.AST, ast.AST] = {}
        self._kinds: dict[object, list[Any]] = {}
        self._visit(module, module)
        self.variable: dict[ast.AST, Variable] = {}
        self.stores: dict[Variable, list[ast.AST]] = defaultdict(list)
        self.loads: dict[Variable, list[ast.AST]] = defaultdict(list)
        self.attributes = {each.attr for each in self.all(ast.Attribute)}
        self._locals = {(self.scope[x], name) for x in self.nodes if (name := bound_name(x))}
        for each in self.all(ast.Global | ast.Nonlocal):
            self._locals -= {(self.scope[each], name) for name in each.names}
        for node in self.nodes:
            if name := node.id if isinstance(node, ast.Name) else bound_name(node):
                variable = self.variable[node] = self.look_up(name, node)
                if bound_name(node):
                    self.stores[variable].append(node)
                if not bound_name(node) or isinstance(self.parent[node], ast.AugAssign):
                    self.loads[variable].append(node)

    def _visit(self, node: ast.AST, scope: ast.AST) -> None:
        self.nodes.append(node)
        self.scope[node] = scope
        outer = getattr(node, "decorator_list", []) + getattr(node, "bases", [])
        opens = isinstance(node, Function | Definition | Comprehension)
        for child in ast.iter_child_nodes(node):
            if child._fields or isinstance(child, ast.stmt):
                self.parent[child] = node
                is_default = isinstance(node, ast.arguments) and isinstance(child, ast.expr)
                within = node if opens and child not in outer else scope
                self._visit(child, self.scope[scope] if is_default else within)

    def look_up(self, name: str, at: ast.AST) -> Variable:
        scope = self.scope[at]
        while scope is not self.module and (scope, name) not in self._locals:
            scope = self.scope[scope]
            while isinstance(scope, ast.ClassDef):
                scope = self.scope[scope]
        return scope, name

    def all(self, kind: Any) -> list[Any]:
        if kind not in self._kinds:
            self._kinds[kind] = [each for each in self.nodes if isinstance(each, kind)]
        return self._kinds[kind]

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield the node, and then each that holds it."""
        yield node
        while node in self.parent:
            yield (node := self.parent[node])

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(each for each in self.around(node) if isinstance(each, ast.stmt))

    def uses(self, binding: ast.AST) -> list[ast.AST]:
        return self.loads[self.variable[binding]]

    def bindings(self, node: ast.AST) -> list[ast.AST]:
        return self.stores[self.variable[node]] if isinstance(node, ast.Name) else []

    def binding(self, node: ast.AST) -> ast.AST | None:
        """Find what binds a name, if only one thing does."""
        stores = self.bindings(node)
        return stores[0] if len(stores) == 1 else None

    def value(self, node: ast.AST) -> ast.expr | None:
        """Find the one expression that a name is ever given."""
        binding = self.binding(node)
        holder = self.parent[binding] if isinstance(binding, ast.Name) else None
        return holder.value if isinstance(holder, ast.Assign | ast.AnnAssign) else None

    def calls(self, function: ast.AST) -> list[ast.Call]:
        pairs = [(self.parent[use], use) for use in self.uses(function)]
        return [call for call, use in pairs if isinstance(call, ast.Call) and call.func is use]

    def fields(self, kind: ast.ClassDef) -> dict[ast.AnnAssign, list[ast.expr]]:
        """Find each field of a dataclass or the like, with what the class's calls give it."""
        fields = [each for each in kind.body if isinstance(each, ast.AnnAssign)]
        found: dict[ast.AnnAssign, list[ast.expr]] = {each: [] for each in fields}
        for call in self.calls(kind):
            for position, field in enumerate(fields):
                named = [x.value for x in call.keywords if x.arg == last_name(field.target)]
                found[field] += named or call.args[position:][:1]
        return found

    def argument(self, value: ast.expr) -> ast.AST:
        """Give the node to delete for a call to lose this value."""
        return self.parent[value] if isinstance(self.parent[value], ast.keyword) else value

    def package(self, node: ast.AST) -> str | None:
        """Name the package that a dotted name was imported from."""
        while isinstance(node, ast.Attribute):
            node = node.value
        for store in self.bindings(node):
            if isinstance(store, ast.alias):
                return (getattr(self.parent[store], "module", "") or store.name).partition(".")[0]
        return None
