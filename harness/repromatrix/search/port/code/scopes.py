"""One file's scopes: where each name is bound, and which binding each mention of it means."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from repromatrix.search.port.code.documents import Document

Import = ast.Import | ast.ImportFrom
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
LOOK_UP_NAMES = {"eval", "exec", "globals", "locals", "vars"}


@dataclass(eq=False)
class NameScope:
    node: ast.AST
    parent: "NameScope | None" = None
    bindings: dict[str, list[ast.AST]] = field(default_factory=dict)
    """The nodes that bind each name."""
    declared: dict[str, ast.Global | ast.Nonlocal] = field(default_factory=dict)

    def visible(self) -> Iterator["NameScope"]:
        """Yield the scopes in which a name is looked up from here, in order."""
        scope: NameScope | None = self
        while scope:
            if scope is self or not isinstance(scope.node, ast.ClassDef):
                yield scope
            scope = scope.parent


class UserModule:
    def __init__(self, file: str, document: Document) -> None:
        self.file = file
        self.document = document
        self.text = document.text
        self.tree = document.syntax.tree
        self.span = document.syntax.span
        self.top = NameScope(self.tree)
        self.scopes: dict[ast.AST, NameScope] = {self.tree: self.top}
        """The scope that each function, class and comprehension opens."""
        self.parents: dict[ast.AST, ast.AST] = {}
        self.scope_of: dict[ast.AST, NameScope] = {}
        self.mentions: dict[str, list[ast.Name]] = defaultdict(list)
        self.attributes: dict[str, list[ast.Attribute]] = defaultdict(list)
        self.imports: dict[ast.alias, Import] = {}
        self.strings: list[ast.Constant] = []
        self._walk()
        self.stars = [alias for alias in self.imports if alias.name == "*"]

    def _walk(self) -> None:
        stack: list[tuple[ast.AST, NameScope]] = [(self.tree, self.top)]
        inside: dict[ast.AST, NameScope] = {}  # nodes whose scope is not their parent's
        while stack:
            node, scope = stack.pop()
            scope = self.scope_of[node] = inside.pop(node, scope)
            if isinstance(node, (*FUNCTIONS, ast.ClassDef, *COMPREHENSIONS)):
                inside.update(self._open(node, scope))
            self._note(node, scope)
            for child in reversed(list(ast.iter_child_nodes(node))):
                if not isinstance(child, ast.expr_context):
                    self.parents[child] = node
                    stack.append((child, scope))
        for scope in self.scopes.values():
            for name in scope.declared:
                if scope is not self.top and (nodes := scope.bindings.pop(name, None)):
                    owner = self.owner(name, scope) or self.top
                    owner.bindings.setdefault(name, []).extend(nodes)
                    self.scope_of.update((one, owner) for one in nodes if one in self.imports)

    def _open(self, node: ast.AST, outer: NameScope) -> dict[ast.AST, NameScope]:
        inner = self.scopes[node] = NameScope(node, outer)
        if isinstance(node, COMPREHENSIONS):
            return dict.fromkeys(ast.iter_child_nodes(node), inner) | {
                node.generators[0].iter: outer
            }
        assert isinstance(node, (*FUNCTIONS, ast.ClassDef))
        return dict.fromkeys([node.body] if isinstance(node, ast.Lambda) else node.body, inner)

    def _note(self, node: ast.AST, scope: NameScope) -> None:
        name = None
        match node:
            case ast.Name(ctx=ast.Store()):
                name = node.id
                if isinstance(self.parents[node], ast.NamedExpr):
                    while isinstance(scope.node, COMPREHENSIONS) and scope.parent:
                        scope = scope.parent
            case ast.Name():
                self.mentions[node.id].append(node)
            case ast.Attribute():
                self.attributes[node.attr].append(node)
            case ast.Constant(value=str()):
                self.strings.append(node)
            case ast.arg():
                name, scope = node.arg, self.scopes[self.parents[self.parents[node]]]
            case ast.alias():
                statement = self.parents[node]
                assert isinstance(statement, Import)
                self.imports[node] = statement
                name = bound_name(node)
            case ast.Global() | ast.Nonlocal():
                scope.declared.update(dict.fromkeys(node.names, node))
            case ast.MatchMapping():
                name = node.rest
            case _:  # definitions, `except ... as`, captures and type parameters
                name = getattr(node, "name", None)
        if isinstance(name, str):
            scope.bindings.setdefault(name, []).append(node)

    def owner(self, name: str, scope: NameScope) -> NameScope | None:
        """Return the scope whose binding a name means in `scope`."""
        for outer in scope.visible():
            if isinstance(outer.declared.get(name), ast.Global):
                return self.top if name in self.top.bindings else None
            if name in outer.bindings:
                return outer
        return None

    def ancestry(self, node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Yield a node with its parent, then that parent with its own, and so on."""
        while parent := self.parents.get(node):
            yield node, parent
            node = parent

    def chain(self, node: ast.expr) -> list[ast.expr]:
        """Return `a`, `a.b` and `a.b.c` for the `a` in `a.b.c`, as far as they are read."""
        nodes = [node]
        while isinstance(parent := self.parents[nodes[-1]], ast.Attribute):
            if not isinstance(parent.ctx, ast.Load):
                break
            nodes.append(parent)
        return nodes

    def block(self, statement: ast.AST) -> list[ast.stmt]:
        """Return the statements among which one stands."""
        fields = (field for _, field in ast.iter_fields(self.parents[statement]))
        return next(field for field in fields if isinstance(field, list) and statement in field)

    def is_unconditional(self, alias: ast.alias) -> bool:
        return self.parents[self.imports[alias]] is self.scope_of[alias].node

    def is_annotation(self, node: ast.AST) -> bool:
        return any(
            child in (getattr(parent, "annotation", None), getattr(parent, "returns", None))
            for child, parent in self.ancestry(node)
        )

    @cached_property
    def unseen(self) -> set[str]:
        """The words that may be names in code that the tree does not show as code."""
        plain = self.document.syntax.plain
        texts = re.findall(r"# *type:.*|>>> .*", self.text)
        if plain != self.text:
            words = re.finditer(r"\w+", self.text)
            texts += [word[0] for word in words if plain[word.start() : word.end()] != word[0]]
        is_dynamic = not LOOK_UP_NAMES.isdisjoint(self.mentions)
        for string in self.strings:
            if is_dynamic or self.is_annotation(string) or self._may_name(string):
                texts.append(str(string.value))
        for scope in self.scopes.values():
            texts += scope.declared
            # A class body reads the outer name until it has bound its own.
            if isinstance(scope.node, ast.ClassDef):
                read = (one for name in scope.bindings for one in self.mentions.get(name, ()))
                texts += [one.id for one in read if self.scope_of[one] is scope]
        return set(re.findall(r"\w+", " ".join(texts)))

    def _may_name(self, string: ast.Constant) -> bool:
        """Return whether a string is in `__all__`, or is a type outside an annotation."""
        for _, parent in self.ancestry(string):
            match parent:
                case ast.Subscript(value=ast.Name(id=name) | ast.Attribute(attr=name)):
                    if name[0].isupper():
                        return True
                case ast.stmt():
                    start = self.span(parent).start
                    return self.text.startswith("__all__", start)
        return False


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]
