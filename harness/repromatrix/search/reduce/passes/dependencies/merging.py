"""Folds modules into one, in the order in which they would be imported."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from repromatrix.search.reduce.passes.trees import Edit, Tree, Variable, assignment, edited
from repromatrix.search.reduce.source import expression

_MAIN = "__main__"
_SPECIAL = ("__name__", "__file__", "__package__", "__spec__")
_MERGED_MODULE = "__import__('__main__')"


class _Target(NamedTuple):
    """What a name refers to: a module's variable, or the module itself if it has no name."""

    home: str
    """A merged module, the statement that imports it from another, or "" for a built-in."""
    name: str = ""


def merged(modules: Mapping[str, ast.Module], packages: Collection[str]) -> ast.Module:
    """Return `__main__` with the other modules in it. `packages` names those with a folder."""
    return _Merger(modules, packages).merge()


def _lineage(module: str) -> list[str]:
    parts = module.split(".")
    return [".".join(parts[: end + 1]) for end in range(len(parts))]


class _Merger:
    def __init__(self, modules: Mapping[str, ast.Module], packages: Collection[str]) -> None:
        empty = {each: ast.Module([], []) for name in modules for each in _lineage(name)}
        self.packages = packages
        self.sources = empty | dict(modules)
        self.trees: dict[str, Tree] = {}
        for name in self.sources:
            self._tree(name)
        self.edit: Edit = {}

    def _is_own(self, module: str) -> bool:
        return module.partition(".")[0] in self.sources

    def _tree(self, module: str) -> Tree:
        """Return the module with one absolute import to a statement, and our stars spelt out."""
        if module not in self.trees:
            tree = self.trees[module] = Tree(self.sources.get(module, ast.Module([], [])))
            edit: Edit = {x: [ast.Import([y]) for y in x.names] for x in tree.all(ast.Import)}
            for node in tree.all(ast.ImportFrom):
                parents = _lineage(module if module not in self.packages else f"{module}._")
                start = parents[-1 - node.level :][:1] if node.level else []
                home = ".".join([*start, *filter(None, [node.module])])
                names = node.names
                if names[0].name == "*" and home in self.sources:
                    names = [ast.alias(name) for name in self._exports(home)]
                edit[node] = [ast.ImportFrom(home, [each], 0) for each in names]
            # A module tidies its own names away, which other modules share once they are merged.
            for node in tree.all(ast.Delete):
                if tree.scope[node] is tree.module:
                    others = [x for x in node.targets if not isinstance(x, ast.Name)]
                    edit[node] = ast.Delete(others) if others else []
            self.trees[module] = Tree(edited(tree.module, edit))
        return self.trees[module]

    def _exports(self, module: str) -> list[str]:
        tree = self._tree(module)
        if listed := tree.stores.get((tree.module, "__all__")):
            parts = [x for each in listed for x in ast.walk(tree.statement(each))]
            return [x.value for x in parts if isinstance(x, ast.Constant) and type(x.value) is str]
        return [name for scope, name in tree.stores if scope is tree.module and name[0] not in "_*"]

    def _imported(self, tree: Tree, alias: ast.alias, seen: frozenset[_Target]) -> _Target:
        statement = tree.parent[alias]
        if isinstance(statement, ast.ImportFrom):
            if self._is_own(home := str(statement.module)):
                return self._member(home, alias.name, seen)
            return _Target(f"from {home} import {alias.name}", alias.asname or alias.name)
        home = alias.name if alias.asname else alias.name.partition(".")[0]
        is_own = self._is_own(home)
        return _Target(home) if is_own else _Target(f"import {home}", alias.asname or home)

    def _member(self, module: str, name: str, seen: frozenset[_Target] = frozenset()) -> _Target:
        tree, own = self._tree(module), _Target(module, name)
        if own not in seen and tree.stores.get((tree.module, name)):
            return self._resolve(module, (tree.module, name), seen | {own}) or own
        return _Target(f"{module}.{name}") if f"{module}.{name}" in self.sources else own

    def _resolve(self, module: str, variable: Variable, seen: frozenset[_Target]) -> _Target | None:
        """Follow a variable that only imports bind. Return None for a local one that stays."""
        tree, (scope, name) = self.trees[module], variable
        stores = tree.stores.get(variable, [])
        if not stores:
            return self._member(module, name) if name in _SPECIAL else _Target("", name)
        found = {
            self._imported(tree, x, seen) if isinstance(x, ast.alias) else None for x in stores
        }
        target = found.pop() if len(found) == 1 else None
        if scope is tree.module:
            return target or _Target(module, name)
        is_ours = isinstance(stores[0], ast.alias) and self._source_of(tree.parent[stores[0]])
        return target if is_ours and not isinstance(scope, ast.ClassDef) else None

    def _source_of(self, node: ast.AST) -> list[str]:
        """Return the modules of ours that a statement loads."""
        if not isinstance(node, ast.Import | ast.ImportFrom):
            return []
        name = ".".join(filter(None, [getattr(node, "module", None), node.names[0].name]))
        return _lineage(name) if self._is_own(name) else []

    def _uses(self, module: str) -> Iterator[tuple[_Target, ast.AST]]:
        """Yield each node that names a target. `module.attribute` counts as one node."""
        tree = self.trees[module]
        for node, variable in tree.variable.items():
            target = self._resolve(module, variable, frozenset())
            statement = tree.parent[node]
            if isinstance(node, ast.alias) and self._source_of(statement):
                self.edit[statement] = []
                imported = self._imported(tree, node, frozenset())
                is_missing = getattr(statement, "module", node.name) not in self.sources
                if is_missing and isinstance(tree.parent[statement], ast.Try):
                    # It was never reached, or it failed, which a handler may expect.
                    self.edit[statement] = ast.Raise(ast.Name("ImportError", ast.Load()))
                elif target != imported:  # something else binds the name too
                    value = ast.Name("", ast.Load())
                    self.edit[statement] = bound = assignment(variable[1], value)
                    tree.scope[value] = tree.scope[bound.targets[0]] = tree.scope[node]
                    yield imported, value
                    yield from [(target, bound.targets[0])] if target else []
                continue
            while target and not target.name and isinstance(tree.parent[node], ast.Attribute):
                node = tree.parent[node]
                target = self._member(target.home, vars(node)["attr"])
            if target:
                yield target, node

    def _rename(self) -> None:
        uses: dict[_Target, list[tuple[Tree, ast.AST]]] = defaultdict(list)
        for module in sorted(self.sources, key=lambda name: name != _MAIN):
            for target, node in self._uses(module):
                uses[target].append((self.trees[module], node))
        names: dict[_Target, str] = {}
        for target in sorted(uses, key=lambda x: (x.home != "", x.home in self.sources)):
            name = target.name
            while name and (
                name in names.values()
                or any(x.look_up(name, at)[0] is not x.module for x, at in uses[target])
            ):
                name += "_" + "".join(filter(str.isalnum, target.home.rpartition(".")[2]))
            names[target] = name
            for tree, node in uses[target]:
                self._refer(tree, node, target, name)
        for module in self.sources:
            tree = self.trees[module]
            for node in tree.all(ast.Global):
                node.names = [names.get(_Target(module, name), name) for name in node.names]

    def _refer(self, tree: Tree, node: ast.AST, target: _Target, name: str) -> None:
        if isinstance(node, ast.alias):
            node.asname = node.asname if name == target.name else name
        elif not isinstance(node, ast.expr):
            vars(node)["name"] = name
        elif target.name in _SPECIAL and isinstance(vars(node)["ctx"], ast.Load):
            self.edit[node] = expression(self._special(target))
        elif isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            self.edit[node] = expression(f"{_MERGED_MODULE}.{name}")
        else:
            context = vars(node)["ctx"]
            self.edit[node] = ast.Name(name, context) if name else expression(_MERGED_MODULE)

    def _special(self, target: _Target) -> str:
        if target.home == _MAIN:
            return target.name
        if target.name == "__name__":
            return repr(target.home)
        is_package = target.home in self.packages
        if target.name == "__package__":
            return repr(target.home if is_package else target.home.rpartition(".")[0])
        if target.name == "__spec__":
            spec = "__import__('importlib.machinery').machinery.ModuleSpec"
            return f"{spec}({target.home!r}, None, is_package={is_package})"
        path = target.home.replace(".", "/") + ("/__init__.py" if is_package else ".py")
        return f"str(__import__('pathlib').Path(__file__).parent / {path!r})"

    def _statements(self, module: str, done: set[str], later: list[str]) -> Iterator[ast.stmt]:
        if module in done or module not in self.sources:
            return
        done.add(module)
        tree = self.trees[module]
        for statement in tree.module.body:
            for node in ast.walk(statement):
                for source in self._source_of(node):
                    # An import inside a function is often there to break a cycle.
                    if tree.scope[node] is tree.module:
                        yield from self._statements(source, done, later)
                    else:
                        later.append(source)
            while later and module == _MAIN:
                yield from self._statements(later.pop(0), done, later)
            yield statement

    def merge(self) -> ast.Module:
        self._rename()
        body = edited(list(self._statements(_MAIN, set(), [])), self.edit)
        body.sort(key=lambda x: not (isinstance(x, ast.ImportFrom) and x.module == "__future__"))
        return ast.Module(body, [])
