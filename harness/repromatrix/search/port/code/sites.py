"""Find the uses in the user's modules, each with the nodes that an edit of it needs."""

import ast
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from repromatrix.search.names.dotted import starts_with
from repromatrix.search.port.code.guards import is_guarded
from repromatrix.search.port.code.meanings import LibraryName, Meanings, OwnClass
from repromatrix.search.port.code.scopes import FUNCTIONS, UserModule
from repromatrix.search.port.model import CallShape, Use

MEMBERLESS_BASES = {"abc.ABC", "typing.Generic", "typing.Protocol"}


@dataclass(frozen=True, eq=False)
class UseSite:
    module: UserModule
    use: Use
    node: ast.expr | ast.alias
    """The whole dotted name, the member with its receiver, or the import's item."""
    call: ast.Call | None = None
    """Its call, or that of `functools.partial` on it."""
    head: ast.expr | None = None
    """The start of the dotted name that is already the library's, such as `np`."""
    meaning: LibraryName | None = None
    """The head's, or what the import binds."""
    defined: frozenset[str] = frozenset()
    """For a member of the user's own class, the names that the user's classes define."""
    is_set: bool = False
    """For a member that is not called, whether the program may assign to it."""

    @property
    def is_partial(self) -> bool:
        return self.call is not None and self.call.func is not self.node


class Finder:
    def __init__(self, meanings: Meanings, modules: Iterable[UserModule]) -> None:
        self.meanings = meanings
        self.modules = list(modules)
        self.lineages: dict[ast.AST, list[LibraryName | OwnClass | None]] = {}
        self.defined: dict[ast.AST, set[str]] = defaultdict(set)
        """What each class defines, with its own bases, its subclasses and their bases."""
        self.assigned: dict[ast.AST | None, set[str]] = defaultdict(set)
        """The attributes that each class's methods set on `self`."""
        self.patched: set[str] = set()
        """The libraries' names that the program sets itself, as with `np.float = float`."""
        for module in self.modules:
            for node in itertools.chain.from_iterable(module.attributes.values()):
                if isinstance(node.ctx, ast.Store):
                    self.assigned[_class_of(module, node.value)].add(node.attr)
                    if isinstance(meaning := meanings.of(module, node), LibraryName):
                        self.patched.add(meaning.name)
        for module in self.modules:
            for opener in module.scopes:
                if isinstance(opener, ast.ClassDef):
                    self._add_class(OwnClass(module, opener))

    def sites(self) -> list[UseSite]:
        return [site for module in self.modules for site in self._sites(module)]

    def members(self, attribute: str) -> Iterator[UseSite]:
        for module in self.modules:
            for node in module.attributes.get(attribute, ()):
                is_unknown = self.meanings.of(module, node.value) is None
                if is_unknown and isinstance(node.ctx, ast.Load):
                    yield self._member(module, node) or self._site(module, node, f".{attribute}")

    def _sites(self, module: UserModule) -> Iterator[UseSite]:
        for alias, statement in module.imports.items():
            meaning = self.meanings.of_import(module, alias)
            source = self.meanings.source(module, alias)
            if isinstance(source, LibraryName) and source.name != "__future__":
                assert isinstance(meaning, LibraryName)
                name = source.name if isinstance(statement, ast.Import) else meaning.name
                site = self._site(module, alias, name)
                use = replace(site.use, is_module=name == source.name)
                yield replace(site, use=use, meaning=meaning)
        for mentions in module.mentions.values():
            for mention in mentions:
                if isinstance(mention.ctx, ast.Load) and (named := self._named(module, mention)):
                    yield named
        for attributes in module.attributes.values():
            yield from filter(None, (self._member(module, node) for node in attributes))

    def _named(self, module: UserModule, mention: ast.Name) -> UseSite | None:
        chain = module.chain(mention)
        for head in chain:
            meaning = self.meanings.of(module, head)
            if meaning is None:
                break
            if isinstance(meaning, LibraryName):
                whole = self.meanings.of(module, chain[-1])
                assert isinstance(whole, LibraryName)
                site = self._site(module, chain[-1], whole.name)
                origin = meaning.origin
                if len(chain) == 1 and origin in module.parents:
                    is_optional = is_guarded(module, origin, meaning.name)
                    use = replace(site.use, is_guarded=site.use.is_guarded or is_optional)
                    site = replace(site, use=use)
                return replace(site, head=head, meaning=meaning)
        return None

    def _member(self, module: UserModule, node: ast.Attribute) -> UseSite | None:
        """Return the site of `self.name` or `super().name`, if just one library can give it."""
        if not isinstance(node.ctx, ast.Load):
            return None
        if owner := _class_of(module, node.value):
            defined = self.defined[owner]
        elif owner := _class_of_super(module, node.value):
            defined = self._own_names(self.lineages[owner][1:])
        else:
            return None
        is_special = node.attr.startswith("__") and node.attr != "__init__"
        if is_special or defined & {node.attr, "__getattr__"}:
            return None
        bases = [base for base in self.lineages[owner] if not isinstance(base, OwnClass)]
        names = {base.name if base else None for base in bases} - MEMBERLESS_BASES
        if len(names) != 1 or None in names:
            return None
        site = self._site(module, node, f"{names.pop()}.{node.attr}", is_member=True)
        return replace(site, defined=frozenset(self.defined[owner]))

    def _site(
        self, module: UserModule, node: ast.expr | ast.alias, name: str, *, is_member: bool = False
    ) -> UseSite:
        start, end = module.span(node)
        if is_member := is_member or name.startswith("."):
            start = end - len(name.rpartition(".")[2])  # the members of a chain start together
        line, column, cell = module.document.place(start)
        call = self._call(module, node)
        is_patched = any(starts_with(name, patched) for patched in self.patched)
        use = Use(
            module.file,
            line,
            column,
            name,
            _describe(call, is_partial=call.func is not node) if call else None,
            is_member=is_member,
            is_import=isinstance(node, ast.alias),
            is_guarded=is_patched or is_guarded(module, node, name),
            cell=cell,
        )
        is_set = is_member and not call and name.rpartition(".")[2] in self.assigned[None]
        return UseSite(module, use, node, call, is_set=is_set)

    def _call(self, module: UserModule, node: ast.AST) -> ast.Call | None:
        call = module.parents[node]
        if not isinstance(call, ast.Call):
            return None
        if call.func is node:
            return call
        callee = self.meanings.of(module, call.func)
        is_partial = isinstance(callee, LibraryName) and callee.name == "functools.partial"
        return call if is_partial and call.args[0] is node else None

    def _add_class(self, own: OwnClass) -> None:
        lineage: list[LibraryName | OwnClass | None] = [own]
        for one in lineage:
            if not isinstance(one, OwnClass):
                continue
            for base in one.node.bases:
                base = base.value if isinstance(base, ast.Subscript) else base
                meaning = self.meanings.of(one.module, base)
                if ast.unparse(base) != "object" and meaning not in lineage:
                    lineage.append(meaning if isinstance(meaning, LibraryName | OwnClass) else None)
        self.lineages[own.node] = lineage
        names = self._own_names(lineage)
        for one in lineage:
            if isinstance(one, OwnClass):
                self.defined[one.node] |= names

    def _own_names(self, lineage: list[LibraryName | OwnClass | None]) -> set[str]:
        names: set[str] = set()
        for one in lineage:
            if isinstance(one, OwnClass):
                names.update(one.module.scopes[one.node].bindings, self.assigned[one.node])
        return names


def _class_of(module: UserModule, node: ast.expr) -> ast.AST | None:
    """Return the class of which a node is a method's `self`."""
    if not isinstance(node, ast.Name) or node.id != "self":
        return None
    scope = module.owner(node.id, module.scope_of[node])
    if scope is None or not isinstance(scope.node, FUNCTIONS) or scope.parent is None:
        return None
    first = [*scope.node.args.posonlyargs, *scope.node.args.args][:1]
    is_method = isinstance(scope.parent.node, ast.ClassDef) and scope.bindings[node.id] == first
    return scope.parent.node if is_method else None


def _class_of_super(module: UserModule, node: ast.expr) -> ast.AST | None:
    """Return the class in one of whose methods a node is `super()` or `super(Class, self)`."""
    around = module.scope_of[node].parent
    match node, around and around.node:
        case ast.Call(ast.Name("super"), given), ast.ClassDef(name) as owner:
            if not given or ast.unparse(given[0]) == name:
                return owner
    return None


def _describe(call: ast.Call, *, is_partial: bool) -> CallShape:
    arguments = call.args[1:] if is_partial else call.args
    stars = [index for index, one in enumerate(arguments) if isinstance(one, ast.Starred)]
    keywords = tuple(keyword.arg for keyword in call.keywords if keyword.arg)
    # The later call of a partial may add any argument.
    is_starred = is_partial or bool(stars) or len(keywords) < len(call.keywords)
    literals = tuple(
        (keyword.arg, ast.unparse(keyword.value))
        for keyword in call.keywords
        if keyword.arg
        and isinstance(keyword.value, ast.Tuple | ast.List)
        and all(isinstance(item, ast.Constant) for item in keyword.value.elts)
    )
    return CallShape(min(stars, default=len(arguments)), keywords, is_starred, literals)
