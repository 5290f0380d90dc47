"""A file's imports as an edit leaves them, and how to write a dotted name with them."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import takewhile

from repromatrix.search.names.dotted import starts_with
from repromatrix.search.port.code.guards import is_guarded
from repromatrix.search.port.code.meanings import LibraryName, Meanings
from repromatrix.search.port.code.scopes import Import, NameScope, UserModule, bound_name
from repromatrix.search.port.code.sites import UseSite
from repromatrix.search.port.code.splices import Refusal
from repromatrix.search.port.code.statements import Item, item_of
from repromatrix.search.port.model import Rule


class Namespace:
    def __init__(
        self, module: UserModule, meanings: Meanings, renames: Mapping[ast.AST, Rule]
    ) -> None:
        self.module = module
        self.meanings = meanings
        self.renames = renames
        self.changed: dict[ast.alias, Item | None] = {}
        self.added: dict[Import | None, list[Item]] = defaultdict(list)
        self.used: set[tuple[NameScope, str]] = set()
        """The bindings that `spell` has relied on."""
        self.libraries = {
            alias: item_of(statement, alias)
            for alias, statement in module.imports.items()
            if alias.name != "*" and isinstance(meanings.source(module, alias), LibraryName)
        }

    def imports(self) -> Iterator[tuple[Item, NameScope, ast.AST | None]]:
        """Yield each import from a library, with its scope and the node at which it happens."""
        for alias, written in self.libraries.items():
            if item := self.changed.get(alias, written):
                yield item, self.module.scope_of[alias], alias
        for anchor, items in self.added.items():
            for item in items:
                yield item, self.module.scope_of[anchor] if anchor else self.module.top, anchor

    def targets(self, name: str, scope: NameScope) -> set[str | None]:
        """Return what a name is bound to in one scope. None is anything but a library's name."""
        found: set[str | None] = {
            item.target
            for item, where, _ in self.imports()
            if where is scope and item.bound == name
        }
        if any(node not in self.libraries for node in scope.bindings.get(name, ())):
            found.add(None)
        return found

    def owner(self, name: str, scope: NameScope) -> NameScope | None:
        for outer in scope.visible():
            if isinstance(outer.declared.get(name), ast.Global):
                outer = self.module.top
            if self.targets(name, outer) or outer is self.module.top:
                return outer if self.targets(name, outer) else None
        return None

    def can_bind(self, item: Item, scope: NameScope) -> bool:
        """Return whether an import here would leave the meaning of every name as it is."""
        module, name = self.module, item.bound
        if targets := self.targets(name, scope):
            return targets == {item.target}
        if hasattr(builtins, name) or name in module.unseen:
            return False
        if scope is module.top and self.meanings.meets_stars(module, name):
            return False
        return not any(
            scope in module.scope_of[mention].visible()
            and module.owner(name, module.scope_of[mention]) in (None, *list(scope.visible())[1:])
            for mention in module.mentions.get(name, ())
        )

    def spell(self, name: str, site: UseSite, rule: Rule) -> str:
        """Return how to write a whole dotted name at a site, and add the imports that it needs."""
        scope = self.module.scope_of[site.node]
        root, _, rest = name.partition(".")
        if root == "builtins":
            builtin = rest.partition(".")[0]
            is_starred = self.meanings.may_be_starred(self.module, builtin)
            if not (is_starred or self.owner(builtin, scope)):
                return rest
        submodule, needs_import = self._submodule(name, rule)
        own = ast.unparse(site.head) if site.head else None
        best = max(
            self._available(name, site),
            key=lambda item: (item.bound == own, len(item.target)),
            default=None,
        )
        if best is None or (
            needs_import
            and not starts_with(best.target, submodule)
            and not self._is_loaded(submodule, site)
        ):
            best = self._add(name, submodule if needs_import else root, submodule, site)
        self.used.add((self.owner(best.bound, scope) or scope, best.bound))
        return best.bound + name.removeprefix(best.target)

    def _has_run(self, node: ast.AST | None, site: UseSite) -> bool:
        """Return whether an import has surely been executed when a site is."""
        module = self.module
        if node is None or (site.meaning and node is site.meaning.origin):
            return True
        statement = module.imports[node] if isinstance(node, ast.alias) else node
        if module.span(statement).start > module.span(site.node).start:
            return False
        around = {one for one, _ in module.ancestry(site.node)}
        if own := self._own_import(site):
            around.add(own)
        return not around.isdisjoint(module.block(statement))

    def _own_import(self, site: UseSite) -> Import | None:
        """Return the one import without which a site could not run."""
        module, origin = self.module, site.meaning and site.meaning.origin
        if not isinstance(origin, ast.alias) or origin not in module.imports:
            return None
        others = module.scope_of[origin].bindings.get(bound_name(origin), ())
        is_only = sum(other in module.imports for other in others) == 1
        return module.imports[origin] if is_only or module.is_unconditional(origin) else None

    def _available(self, name: str, site: UseSite) -> Iterator[Item]:
        """Yield the imports through which a site can reach a name."""
        scope = self.module.scope_of[site.node]
        origin = site.meaning and site.meaning.origin
        for item, where, node in self.imports():
            if (
                starts_with(name, item.target)
                and self._has_run(node, site)
                and self.owner(item.bound, scope) is where
                and (node is origin or self.targets(item.bound, where) == {item.target})
            ):
                yield item
        if site.head and site.meaning and origin not in self.libraries:
            # An alias, another module or a `*` passes on the rename that was made there.
            target, there = site.meaning.name, self.renames.get(site.meaning.origin)
            if there and starts_with(target, there.old):
                target = renamed(target, there)
            if starts_with(name, target):
                yield Item(None, target, ast.unparse(site.head))

    def _is_loaded(self, submodule: str, site: UseSite) -> bool:
        return any(
            starts_with(item.target if item.source else item.name, submodule)
            and self._has_run(node, site)
            for item, _, node in self.imports()
        )

    def _submodule(self, name: str, rule: Rule) -> tuple[str, bool]:
        """Return the last module on the way to a name, and whether it needs its own import."""
        module = last_module(name, rule, name.rpartition(".")[0] or name)
        if "." not in module:
            return module, False
        if rule.modules is not None:
            return module, any(rule.modules[one] for one in rule.modules if starts_with(name, one))
        # The old name was reached through it, so it is there.
        return module, module != "os.path" and not starts_with(rule.old, module)

    def _add(self, name: str, needed: str, submodule: str, site: UseSite) -> Item:
        module, origin = self.module, site.meaning and site.meaning.origin
        if isinstance(origin, ast.alias) and (old := self.libraries.get(origin)):
            # The new import would follow the old one, which may be what fails.
            loaded = old.target if old.source else old.name
            if not starts_with(name, loaded) and is_guarded(module, origin, loaded):
                raise Refusal(f"The import of `{loaded}` may fail, and this needs another one.")
        parent, _, last = submodule.rpartition(".")
        inner = name.removeprefix(submodule).removeprefix(".").partition(".")[0]
        choices = [Item(None, needed)]
        if inner:
            is_bare = site.head is site.node
            choices.insert(0 if is_bare and submodule != "builtins" else 1, Item(submodule, inner))
        if parent:
            choices.append(Item(parent, last))
        anchor = self._anchor(site)
        where = module.scope_of[anchor] if anchor else module.top
        scope = module.scope_of[site.node]
        for item in choices:
            is_hidden = self.owner(item.bound, scope) not in (None, *where.visible())
            if not is_hidden and self.can_bind(item, where) and self._is_library(item):
                self.added[anchor].append(item)
                return item
        raise Refusal(f"The names by which `{name}` could be imported mean something else here.")

    def _is_library(self, item: Item) -> bool:
        return self.meanings.find(self.module, item.source or item.name) is None

    def _anchor(self, site: UseSite) -> Import | None:
        """Return the last of the imports that stand with the one that a site relies on."""
        module = self.module
        own = self._own_import(site)
        earlier = [
            statement
            for statement in module.imports.values()
            if module.parents[statement] is module.tree and self._has_run(statement, site)
        ]
        is_near = own and module.scope_of[own] in module.scope_of[site.node].visible()
        if own and is_near and not isinstance(module.scope_of[own].node, ast.ClassDef):
            anchor = own
        elif earlier:
            anchor = earlier[-1]
        else:
            return None
        block = module.block(anchor)
        for statement in block[block.index(anchor) :]:
            if not isinstance(statement, Import):
                break
            anchor = statement
        return anchor

    def mentions(self, alias: ast.alias) -> list[ast.Name]:
        """Return the mentions of the name that an import binds."""
        module, name = self.module, bound_name(alias)
        return [
            mention
            for mention in module.mentions.get(name, ())
            if module.owner(name, module.scope_of[mention]) is module.scope_of[alias]
        ]


def renamed(name: str, rule: Rule) -> str:
    if not starts_with(name, rule.old):
        raise Refusal(f"The rule is for `{rule.old}`, which this is not.")
    return (rule.new or rule.old) + name.removeprefix(rule.old)


def last_module(name: str, rule: Rule, longest: str) -> str:
    """Return the longest start of a name that is a module. A guess goes as far as `longest`."""
    if rule.modules is not None:
        modules = [one for one in rule.modules if starts_with(name, one)]
        return max(modules, key=len, default=name.partition(".")[0])
    root, *parts = longest.split(".")
    return ".".join([root, *takewhile(lambda part: part.lstrip("_")[:1].islower(), parts)])
