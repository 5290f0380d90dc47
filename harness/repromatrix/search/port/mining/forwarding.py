"""Turn an alias, or a function that only returns one expression, into rules that are exact."""

import ast
import copy
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from repromatrix.search.names.source.library import Library, is_public
from repromatrix.search.names.source.notices import callee, only_warns
from repromatrix.search.names.source.parsing import Unclear
from repromatrix.search.names.source.scope import Definition, SourceScope
from repromatrix.search.names.source.signatures import SourceSignature, signature_of
from repromatrix.search.names.source.wrappers import is_transparent
from repromatrix.search.port.mining.spelling import needed_for, public_names
from repromatrix.search.port.model import Rule

_LONGEST_TEMPLATE = 120
_MOST_NAMES = 3
# These bind names, wait, or could not hold just any argument's text.
_NOT_IN_TEMPLATES = (
    ast.JoinedStr,
    ast.Lambda,
    ast.comprehension,
    ast.NamedExpr,
    ast.Yield,
    ast.YieldFrom,
    ast.Await,
)
_SEE_THEIR_CALLER = {"super", "locals", "globals", "vars", "dir", "eval", "exec"}


def class_of(name: str, library: Library) -> Definition | None:
    """Return the class of which a name is a member."""
    holder = library.find(name.rpartition(".")[0]) if "." in name else None
    return holder if holder and isinstance(holder.node, ast.ClassDef) else None


def exact_rules(name: str, library: Library, new: Library) -> list[Rule]:
    """Return the ways to write in `new` what a name is in `library`, the best first."""
    found = library.find(name)
    if not found or found.is_removed or isinstance(found.node, ast.Module):
        return []
    rules = list(_aliases(name, found, library, new))
    if not rules and found.scope and isinstance(found.node, ast.FunctionDef):
        with suppress(Unclear):
            for rule in _Forwarder(name, found.node, found.scope, new).rules():
                rules.append(rule)  # it is kept if a later one is unclear
    return rules


def _aliases(name: str, found: Definition, library: Library, new: Library) -> Iterator[Rule]:
    holder, _, leaf = name.rpartition(".")
    if owner := class_of(name, library):
        maker = class_of(found.origin, library)
        siblings = {}
        if maker and maker.scope and isinstance(maker.node, ast.ClassDef):
            siblings = dict(maker.scope.inside(maker.node).own)
        others = [
            each
            for each in siblings
            if is_public(each)
            and (sibling := library.attribute(owner, each))
            and sibling.is_same(found)
            and new.has(f"{holder}.{each}")
        ]
    else:
        others = public_names(found, library, new, name)
    for other in [x for x in others if x != (leaf if owner else name)][:_MOST_NAMES]:
        because = f"In {library.label}, it is another name for {other}."
        yield Rule(name, because, other, requires=() if owner else needed_for(other, library))


@dataclass
class _Forwarder:
    name: str
    function: ast.FunctionDef
    scope: SourceScope
    new: Library

    def __post_init__(self) -> None:
        self.library = self.scope.library
        self.inside = self.scope.inside(self.function)
        self.is_method = bool(class_of(self.name, self.library))
        self.parameters = [x.arg for x in ast.walk(self.function.args) if isinstance(x, ast.arg)]
        positional = [*self.function.args.posonlyargs, *self.function.args.args]
        self.receiver = positional[0].arg if self.is_method and positional else None
        self.requires: set[str] = set()

    def rules(self) -> Iterator[Rule]:
        decorators = [x for x in self.function.decorator_list if not is_transparent(x, self.scope)]
        is_property = self.is_method and [callee(x) for x in decorators] == ["property"]
        if (decorators and not is_property) or (self.is_method and not self.receiver):
            return
        match [x for x in self.function.body if not self._is_aside(x)]:
            case [ast.Return(ast.Attribute(ast.Name(self.receiver), member) as value)] if (
                is_property
            ):
                self._spell(value)
                yield self._rule(value, new=member)
            case [ast.Return(ast.expr() as value)] if not is_property:
                if isinstance(value, ast.Call) and (rule := self._renaming(value)):
                    yield rule
                if not (self.function.args.vararg or self.function.args.kwarg):
                    yield self._template(value)
            case [ast.Expr(ast.YieldFrom(ast.Call() as call))] if not is_property:
                if self._gives(call, ast.Yield, ast.YieldFrom) and (rule := self._renaming(call)):
                    yield rule
            case [ast.Expr(ast.Call() as call)] if not is_property:
                gives = self._gives(call, ast.Return, ast.Yield, ast.YieldFrom)
                if gives is False and (rule := self._renaming(call)):
                    yield rule

    def _is_aside(self, statement: ast.stmt) -> bool:
        """Tell whether a statement is a docstring, an import, a warning or a warning's text."""
        match statement:
            case ast.Expr(value):
                return isinstance(value, ast.Constant) or only_warns(value, self.parameters)
            case ast.Assign([ast.Name(name)], value):
                return name not in self.parameters and self.inside.text(value) is not None
        return isinstance(statement, ast.Import | ast.ImportFrom)

    def _gives(self, call: ast.Call, *kinds: type) -> bool | None:
        """Tell whether the function called returns or yields a value. None: it cannot be read."""
        found = self._target(call)
        if not (found and found.scope and isinstance(found.node, ast.FunctionDef)):
            return None
        if not all(is_transparent(x, found.scope) for x in found.node.decorator_list):
            return None
        return any(isinstance(x, kinds) and vars(x)["value"] for x in ast.walk(found.node))

    def _member_called(self, call: ast.Call) -> str | None:
        match call.func:
            case ast.Attribute(ast.Name(self.receiver), member):
                return f"{self.name.rpartition('.')[0]}.{member}"
        return None

    def _target(self, call: ast.Call) -> Definition | None:
        member = self._member_called(call)
        return self.library.find(member) if member else self.inside.find(call.func)

    def _renaming(self, call: ast.Call) -> Rule | None:
        """Return a rule that keeps the user's arguments where they are, if one is exact."""
        member, target = self._member_called(call), self._target(call)
        if not target or bool(member) != self.is_method:
            return None
        spelt = ast.unparse(self._spell(call.func))
        own = SourceSignature(self.function.args, self.scope, is_bound=self.is_method)
        # The new function's defaults must be the old ones in the new release too.
        targets = (target, self.new.find(member or spelt))
        changes = [
            own.passed_by(call, signature_of(x, is_bound=self.is_method) if x else None)
            for x in targets
        ]
        if changes[0] is None or changes[0] != changes[1]:
            return None
        keywords, fixed = changes[0]
        added = {keyword: ast.unparse(self._spell(value)) for keyword, value in fixed.items()}
        new = spelt.rpartition(".")[2] if member else spelt
        return replace(self._rule(call, new=new), keywords=keywords, added=added)

    def _template(self, value: ast.expr) -> Rule:
        # What computes nothing is a stub, which no longer does what it did.
        is_stub = not any(
            isinstance(x, ast.Call | ast.BinOp | ast.UnaryOp) for x in ast.walk(value)
        )
        template = ast.unparse(self._spell(value))
        if (is_stub and not isinstance(value, ast.Attribute)) or len(template) > _LONGEST_TEMPLATE:
            raise Unclear
        # A compiler converts the arguments first, which bare arithmetic would not.
        is_compiled = any(callee(x).endswith("jit") for x in self.function.decorator_list)
        if is_compiled and not isinstance(value, ast.Call):
            raise Unclear
        arguments = copy.deepcopy(self.function.args)
        for each in ast.walk(arguments):
            if isinstance(each, ast.arg):
                each.annotation = None
        arguments.defaults = [self._default(x) for x in arguments.defaults]
        arguments.kw_defaults = [x and self._default(x) for x in arguments.kw_defaults]
        return replace(self._rule(value), parameters=ast.unparse(arguments), template=template)

    def _default(self, value: ast.expr) -> ast.expr:
        # Such a default is made once, and shared by all calls.
        if any(isinstance(x, ast.Call | ast.List | ast.Dict | ast.Set) for x in ast.walk(value)):
            raise Unclear
        return self._spell(value, self.scope)

    def _rule(self, value: ast.expr, new: str | None = None) -> Rule:
        because = f"In {self.library.label}, all that it does is return `{ast.unparse(value)}`."
        return Rule(self.name, because, new, requires=tuple(sorted(self.requires)))

    def _spell(self, node: ast.expr, outside: SourceScope | None = None) -> ast.expr:
        """Return an expression with whole public names, or raise Unclear if one has none."""
        match node:
            case _ if any(isinstance(x, _NOT_IN_TEMPLATES) for x in ast.walk(node)):
                raise Unclear
            case ast.Name(name) if name in self.parameters and not outside:
                return node
            case ast.Name(name) if name in _SEE_THEIR_CALLER:
                raise Unclear
            case ast.Name() | ast.Attribute() if found := (outside or self.inside).find(node):
                if public := self._public_name(node, found):
                    return ast.Name(public)
                if isinstance(node, ast.Name) or self.library.has(found.origin):
                    raise Unclear
        if isinstance(node, ast.Name) or not self._is_reachable(node):
            raise Unclear
        spelt = copy.copy(node)
        for field, child in ast.iter_fields(node):
            parts = [
                self._spell_part(x, outside)
                for x in (child if isinstance(child, list) else [child])
            ]
            setattr(spelt, field, parts if isinstance(child, list) else parts[0])
        return spelt

    def _spell_part(self, part: object, outside: SourceScope | None) -> object:
        if isinstance(part, ast.keyword):
            return ast.keyword(part.arg, self._spell(part.value, outside))
        return self._spell(part, outside) if isinstance(part, ast.expr) else part

    def _public_name(self, node: ast.expr, found: Definition) -> str | None:
        near = f"{self.name.rpartition('.')[0]}.{ast.unparse(node).rpartition('.')[2]}"
        names = [x for x in public_names(found, self.library, self.new, near) if x != self.name]
        if not names or names[0].partition(".")[0] in self.parameters:
            return None
        self.requires.update(needed_for(names[0], self.library))
        return names[0]

    def _is_reachable(self, node: ast.expr) -> bool:
        match node:
            case ast.Attribute(ast.Name(self.receiver), member):
                whole = f"{self.name.rpartition('.')[0]}.{member}"
                return is_public(member) and self.new.has(whole) is not False
            case ast.Attribute(ast.Attribute(ast.Name(self.receiver))):
                return False  # the inside of an object, which may have changed
            case ast.Attribute(value, member):
                holder = self.inside.find(value)
                return is_public(member) and not (holder and isinstance(holder.node, ast.Module))
        return True
