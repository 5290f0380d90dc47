"""What a name stands for, followed through aliases and through the user's own modules."""

import ast
import builtins
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from repromatrix.search.port.code.scopes import NameScope, UserModule

SOURCE_FOLDERS = ("", "src", "lib", "python")
# Unlike `bool`, `max` or `sum`, these are not among the names that libraries give to `import *`.
NEVER_STARRED = {"complex", "dict", "float", "int", "isinstance", "len", "list", "object", "str"}


@dataclass(frozen=True)
class LibraryName:
    name: str
    origin: ast.AST
    """The import, or the end of the assigned expression, that gave it its present name."""


@dataclass(frozen=True)
class OwnModule:
    path: str
    """Without `.py` or `/__init__.py`."""


@dataclass(frozen=True)
class OwnClass:
    module: UserModule
    node: ast.ClassDef


Meaning = LibraryName | OwnModule | OwnClass | None


class Meanings:
    def __init__(self, modules: Mapping[str, UserModule], files: Iterable[str]) -> None:
        self.modules = {_path(file): one for file, one in modules.items() if file.endswith(".py")}
        scripts = [posixpath.normpath(file) for file in files if file.endswith(".py")]
        self.paths = {_path(file) for file in scripts}
        self.packages = {_path(file) for file in scripts if file.endswith("__init__.py")}
        self.taken: set[tuple[UserModule, str]] = set()
        """The names that were asked of each module from outside it, so far."""
        self._all = list(modules.values())
        self._sources: dict[ast.alias, LibraryName | OwnModule] = {}
        self._known: dict[tuple[NameScope, str], Meaning] = {}

    def of(self, module: UserModule, node: ast.expr) -> Meaning:
        match node:
            case ast.Name():
                return self._of_name(module, module.scope_of[node], node.id)
            case ast.Attribute():
                return self.of_attribute(self.of(module, node.value), node.attr)
        return None

    def of_attribute(self, owner: Meaning, name: str) -> Meaning:
        if isinstance(owner, LibraryName):
            return replace(owner, name=f"{owner.name}.{name}")
        if not isinstance(owner, OwnModule):
            return None
        path = posixpath.normpath(posixpath.join(owner.path, name))
        if module := self.modules.get(owner.path):
            self.taken.add((module, name))
            if meaning := self._of_name(module, module.top, name):
                return meaning
        return OwnModule(path) if self._holds_code(path) else None

    def of_import(self, module: UserModule, alias: ast.alias) -> Meaning:
        """Return what an import binds. For `*`, that is the module that it takes from."""
        statement = module.imports[alias]
        source = self.source(module, alias)
        if isinstance(statement, ast.ImportFrom):
            return source if alias.name == "*" else self.of_attribute(source, alias.name)
        if alias.asname or "." not in alias.name:
            return source
        if isinstance(source, OwnModule):
            return OwnModule(source.path.rsplit("/", alias.name.count("."))[0])
        return LibraryName(alias.name.partition(".")[0], alias)

    def source(self, module: UserModule, alias: ast.alias) -> LibraryName | OwnModule:
        """Return the module that an import loads."""
        if alias not in self._sources:
            self._sources[alias] = self._source(module, alias)
        return self._sources[alias]

    def _source(self, module: UserModule, alias: ast.alias) -> LibraryName | OwnModule:
        statement = module.imports[alias]
        if isinstance(statement, ast.Import):
            return self.find(module, alias.name) or LibraryName(alias.name, alias)
        name = statement.module or ""
        if statement.level:
            above = [".."] * (statement.level - 1)
            return OwnModule(_join(posixpath.join(posixpath.dirname(module.file), *above), name))
        return self.find(module, name, alias.name) or LibraryName(name, alias)

    def find(self, module: UserModule, name: str, item: str = "*") -> OwnModule | None:
        """Return the user's own module that `from name import item` would load, if any."""
        root = folder = posixpath.dirname(posixpath.normpath(module.file))
        while root in self.packages and posixpath.basename(root) not in ("", ".."):
            root = posixpath.dirname(root)
        roots = [root, *SOURCE_FOLDERS]
        # A package's module sees its neighbours only when it is run as a script.
        if "__main__" in module.text and _join(folder, name) != _path(module.file):
            roots.insert(0, folder)
        # A folder without `__init__.py` gives way to a library, unless it has the very module.
        names = name.partition(".")[0], name, f"{name}.{item}"
        for root in roots:
            if any(_join(root, one) in self.paths for one in names):
                return OwnModule(_join(root, name))
        return None

    def is_exported(self, module: UserModule, name: str) -> bool:
        """Return whether other code may take a name from a module."""
        path = _path(module.file)
        stem = posixpath.basename(path)
        return (
            module.file.endswith(("__init__.py", "conftest.py"))
            or (module, name) in self.taken
            or self._is_sent(module, name)
            # As in `mock.patch("module.name")`, and `mock.patch.object(module, "name")`.
            or f"{stem}.{name}" in self._strings
            or (path, name) in self._named_by_strings
        )

    def may_be_starred(self, module: UserModule, builtin: str) -> bool:
        """Return whether a `*` import may hide a builtin."""
        return any(
            builtin in one.top.bindings
            if isinstance(one, UserModule)
            else builtin not in NEVER_STARRED
            for one in self._starred(module)
        )

    def meets_stars(self, module: UserModule, name: str) -> bool:
        """Return whether a `*` may carry a name between a module and another of the user's."""
        own = (one for one in self._starred(module) if isinstance(one, UserModule))
        return self._is_sent(module, name) or any(name in one.top.bindings for one in own)

    def _is_sent(self, module: UserModule, name: str) -> bool:
        """Return whether a module that mentions a name may get it by `*` from this one."""
        return posixpath.basename(_path(module.file)) in self._star_sources and any(
            one.stars and name in one.mentions for one in self._all if one is not module
        )

    @cached_property
    def _star_sources(self) -> set[str]:
        """The last part of each module that `*` takes from. `sys.path` may lead anywhere."""
        statements = (module.imports[star] for module in self._all for star in module.stars)
        names = (one.module or "" for one in statements if isinstance(one, ast.ImportFrom))
        return {name.rpartition(".")[2] for name in names}

    def _starred(
        self, module: UserModule, *above: UserModule
    ) -> Iterator[UserModule | LibraryName | None]:
        """Yield whose names `*` brings, the last one first. None is a module that is unknown."""
        for star in reversed(module.stars):
            source = self.source(module, star)
            if isinstance(source, LibraryName):
                yield source
            elif (other := self.modules.get(source.path)) not in (module, *above):
                yield other
                if other and other.stars and "__all__" in other.top.bindings:
                    yield None
                if other:
                    yield from self._starred(other, module, *above)

    @cached_property
    def _strings(self) -> set[str]:
        """Each two neighbouring parts of the dotted names in strings."""
        values = (str(string.value) for module in self._all for string in module.strings)
        dotted = (value.split(".") for value in values if " " not in value)
        return {f"{a}.{b}" for parts in dotted for a, b in pairwise(parts)}

    @cached_property
    def _named_by_strings(self) -> set[tuple[str, object]]:
        found: set[tuple[str, object]] = set()
        for module in self._all:
            for string in module.strings:
                match module.parents[string]:
                    case ast.Call(args=[owner, name, *_]) if name is string:
                        if isinstance(meaning := self.of(module, owner), OwnModule):
                            found.add((meaning.path, string.value))
        return found

    def _holds_code(self, path: str) -> bool:
        return path in self.paths or any(one.startswith(path + "/") for one in self.paths)

    def _of_name(self, module: UserModule, scope: NameScope, name: str) -> Meaning:
        owner = module.owner(name, scope)
        key = owner or module.top, name
        if key not in self._known:
            self._known[key] = None  # for names that are defined by each other
            find = self._of_bindings if owner else self._of_stars
            self._known[key] = find(module, *key)
        return self._known[key]

    def _of_bindings(self, module: UserModule, scope: NameScope, name: str) -> Meaning:
        """Return the meaning on which all the bindings of a name agree."""
        meanings: list[Meaning] = []
        nodes = scope.bindings[name]
        for node in nodes:
            match node, module.parents[node]:
                case ast.alias() as alias, _:
                    meanings.append(self.of_import(module, alias))
                    if scope is module.top:
                        meanings += self._overriding(module, alias, name)
                case ast.ClassDef() as definition, _:
                    meanings.append(OwnClass(module, definition))
                case _, ast.Assign(value=ast.Constant(None)) if nodes[0] in module.imports:
                    pass  # what stands in for an optional import
                case _, ast.Assign(value=value) if len(nodes) == 1:
                    meaning = self.of(module, value)
                    if isinstance(meaning, LibraryName):
                        meaning = replace(meaning, origin=value)
                    meanings.append(meaning)
                case _:
                    return None
        if len({one.name if isinstance(one, LibraryName) else one for one in meanings}) != 1:
            return None
        return meanings[0]

    def _overriding(self, module: UserModule, alias: ast.alias, name: str) -> list[Meaning]:
        """Return what later `*` imports may bind in place of an import."""
        meanings = []
        for star in module.stars:
            source = self.source(module, star)
            if isinstance(source, OwnModule):
                other = self.modules.get(source.path)
                may_bind = other is not None and name in other.top.bindings
            else:
                may_bind = isinstance(module.imports[alias], ast.ImportFrom) and not alias.asname
            if may_bind and star.lineno > alias.lineno:
                meanings.append(self.of_attribute(source, name))
        return meanings

    def _of_stars(self, module: UserModule, scope: NameScope, name: str) -> Meaning:
        if name.startswith("_") or hasattr(builtins, name):
            return None
        libraries: list[LibraryName] = []
        for one in self._starred(module):
            if one is None:
                return None
            if isinstance(one, LibraryName):
                libraries.append(one)
            elif name in one.top.bindings:
                self.taken.add((one, name))
                is_withheld = "__all__" in one.top.bindings and name not in one.unseen
                return None if libraries or is_withheld else self._of_name(one, one.top, name)
        if len({library.name for library in libraries}) != 1:
            return None
        return self.of_attribute(libraries[-1], name)


def _path(file: str) -> str:
    path = posixpath.normpath(file).removesuffix(".py")
    return posixpath.normpath(path.removesuffix("__init__"))


def _join(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, *name.split(".")))
