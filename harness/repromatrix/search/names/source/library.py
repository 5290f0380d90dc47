"""Look up a dotted name in one release, through its imports, aliases and base classes."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from repromatrix.search.names.source.lazy_names import supplied
from repromatrix.search.names.source.modules import DYNAMIC, END, LibraryModule, is_certain
from repromatrix.search.names.source.notices import said_by
from repromatrix.search.names.source.parsing import Unclear
from repromatrix.search.names.source.scope import Definition, SourceScope
from repromatrix.search.names.source.wrappers import wrapped_by

Files = dict[str, Callable[[], bytes]]
"""The means to read each file, by its path. A compiled module is an empty `NAME.so`."""
_STAR = r"from \S*NAME import \*"
_OFFER = r"""(?mx)
    (def|class)[ ]NAME\b | NAME[ ]= | (__all__.*|[\w'", ]*)['"]NAME['"]\s*[],)]
    | \w[\w =]*=[ ][\w.]*\bNAME \s*(\#|$)
    | (from[ ]\S+[ ]import[ ]\(?)? [\w, ]* \bNAME ([ ]as[ ] | [,)] | \s*(\#|$))
"""
_EMPTY_BASES = re.compile(r"builtins\.object|abc\.ABC|typing\.(Generic|Protocol)")


def is_public(name: str) -> bool:
    return not any(part.startswith("_") for part in name.split("."))


class Library:
    def __init__(self, label: str, files: Files) -> None:
        self.label = label
        """The package and its version."""
        self._files = files
        self._paths: dict[str, str | None] = {}
        """Each module's source file, if it has one."""
        for path in sorted(files, key=lambda each: each.endswith(".py")):
            parts = path[:-3].removesuffix("/__init__").split("/")
            if all(part.isidentifier() for part in parts):
                for count in range(1, len(parts)):
                    self._paths.setdefault(".".join(parts[:count]), None)
                self._paths[".".join(parts)] = path if path.endswith(".py") else None
        self._modules: dict[str, LibraryModule | None] = {}
        self._found: dict[tuple[str, str, int], Definition | None] = {}

    def has(self, name: str) -> bool | None:
        """Tell whether a name works. None: only running the code would tell."""
        found = self.find(name)
        if not found or found.is_removed:
            return False
        return None if found.is_guess else True

    def holds(self, module: str) -> bool:
        """Tell whether a module has a file or a folder, even if that only refuses to load."""
        return module in self._paths

    def has_module(self, name: str) -> bool:
        return self.holds(name) and not self.module_definition(name).is_removed

    def owns(self, name: str) -> bool:
        return name.partition(".")[0] in self._paths

    def find(self, name: str) -> Definition | None:
        """Return what a name refers to. An attribute hides a submodule, but for what is in that."""
        parts = name.split(".")
        if not self.owns(name):
            return Definition(name, is_guess=True)
        count = max(n for n in range(1, max(len(parts), 2)) if ".".join(parts[:n]) in self._paths)
        found: Definition | None = self.module_definition(".".join(parts[:count]))
        for part in parts[count:]:
            found = found and self.attribute(found, part)
        return found

    def imported(self, name: str) -> Definition:
        """Return what an import statement gets, which is there if the importer works at all."""
        found = self.find(name)
        if not found and name in self._paths:
            found = self.module_definition(name)
        return replace(found or Definition(name), is_guess=False)

    def module_definition(self, name: str) -> Definition:
        if not (module := self.module(name)):
            return Definition(name)
        refuses = any(isinstance(x, ast.Raise) for x in module.tree.body)
        return Definition(name, module.tree, SourceScope(self, module), is_removed=refuses)

    def module(self, name: str) -> LibraryModule | None:
        if name not in self._modules:
            self._modules[name] = None
            if path := self._paths.get(name):
                with suppress(Unclear):
                    is_package = path.endswith("__init__.py")
                    self._modules[name] = LibraryModule(
                        name, self._files[path](), is_package=is_package
                    )
        return self._modules[name]

    def attribute(self, holder: Definition, name: str) -> Definition | None:
        whole = f"{holder.origin}.{name}"
        if holder.is_removed:
            return holder
        if holder.scope and isinstance(holder.node, ast.Module):
            return self.in_module(holder.scope.module, name)
        if isinstance(holder.node, ast.ClassDef):
            return self._member(holder, name)
        if whole in self._paths:
            return self.module_definition(whole)
        return Definition(whole, is_guess=True)

    def in_module(self, module: LibraryModule, name: str, line: int = END) -> Definition | None:
        """Return what a name means in a module, just before a line."""
        key = (module.name, name, line)
        if key not in self._found:
            self._found[key] = None  # ends a circle of imports
            self._found[key] = self._in_module(module, name, line)
        return self._found[key]

    def assigned(self, origin: str, value: ast.AST | str, scope: SourceScope) -> Definition:
        """Return what a name is bound to, looking through aliases and deprecating wrappers."""
        if isinstance(value, str):
            return self.imported(value)
        if isinstance(value, ast.Call) and (inner := wrapped_by(value, scope)):
            notice = said_by(value, scope, origin.rpartition(".")[2])
            if found := scope.find(inner):
                return replace(found, notices=(notice, *found.notices), is_guess=False)
        if found := scope.find(value):
            return replace(found, is_guess=False)
        return Definition(origin, value, scope)

    def modules_offering(self, name: str, *, by_star: bool = False) -> Iterator[LibraryModule]:
        """Yield the public modules that seem to offer a name, or all in a module of that name."""
        word = re.escape(name)
        line = re.compile((_STAR if by_star else _OFFER).replace("NAME", word).encode())
        for each, text in self._public_texts.items():
            starts = (text.rfind(b"\n", 0, x.start()) + 1 for x in re.finditer(word.encode(), text))
            if any(line.match(text, at) for at in starts) and (module := self.module(each)):
                yield module

    @property
    def public_modules(self) -> list[str]:
        return [name for name in self._paths if is_public(name)]

    @cached_property
    def _public_texts(self) -> dict[str, bytes]:
        return {x: self._files[path]() for x in self.public_modules if (path := self._paths[x])}

    def _in_module(self, module: LibraryModule, name: str, line: int) -> Definition | None:
        whole = f"{module.name}.{name}"
        bindings = [x for x in module.bindings.get(name, ()) if x.line < line]
        last = bindings[-1] if bindings else None
        guesses = []
        for star in reversed(module.bindings.get("*", ())):
            if not (last.line if last else 0) < star.line < line:
                continue
            if self._surely_lacks(str(star.value), name):
                continue
            if not (source := self.module(str(star.value))):
                guesses.append(Definition(f"{star.value}.{name}", is_guess=True))
            elif source.stars_give(name) and (found := self.in_module(source, name)):
                is_listed = source.listed and name in source.listed[0]
                if not (found.is_removed or (found.is_guess and not is_listed)):
                    return replace(found, is_guess=False)
                guesses += [found] if found.is_guess else []
        if last and last.value is not None and last.value != whole:
            if not is_certain(bindings):
                return Definition(whole)
            return self.assigned(whole, last.value, SourceScope(self, module, last.line))
        if whole in self._paths:
            return self.module_definition(whole)
        is_lazy = line == END and "__getattr__" in module.bindings
        if is_lazy and (found := supplied(SourceScope(self, module), name)):
            return found
        if len(guesses) == 1 and not module.is_dynamic:
            return guesses[0]
        return Definition(whole, is_guess=True) if guesses or module.is_dynamic else None

    def _surely_lacks(self, module: str, name: str) -> bool:
        """Tell without parsing, which takes most of the time, that a module has no such name."""
        if module in self._modules or not (path := self._paths.get(module)):
            return False
        text = self._files[path]()
        signs = (name.encode(), b"import *", b"__getattr__")
        return not (any(sign in text for sign in signs) or DYNAMIC.search(text))

    def _member(self, holder: Definition, name: str) -> Definition | None:
        is_open = False
        for each in self._lineage(holder, 0):
            if not (each.scope and isinstance(each.node, ast.ClassDef)):
                is_open |= not _EMPTY_BASES.fullmatch(each.origin)
                continue
            whole, inside = f"{each.origin}.{name}", each.scope.inside(each.node)
            if name in inside.own:
                return self._in_class(each, inside, name, set())
            if any(_declares(x, name) for x in ast.walk(each.node)):
                return Definition(whole)
        return Definition(f"{holder.origin}.{name}", is_guess=True) if is_open else None

    def _in_class(
        self, holder: Definition, inside: SourceScope, name: str, seen: set[str]
    ) -> Definition:
        whole, last = f"{holder.origin}.{name}", inside.own[name][-1]
        if not is_certain(inside.own[name]) or last.value is None or name in seen:
            return Definition(whole)
        value, notices = last.value, []
        if isinstance(value, ast.Call) and (inner := wrapped_by(value, inside)):
            notices.append(said_by(value, inside, name))
            value = inner
        if isinstance(value, ast.Name) and value.id in inside.own:
            if inside.own[value.id][-1].line > last.line:
                return Definition(whole)
            found = self._in_class(holder, inside, value.id, {*seen, name})
            return replace(found, notices=(*notices, *found.notices))
        return Definition(
            whole, None if isinstance(value, str) else value, holder.scope, (*notices,)
        )

    def _lineage(self, holder: Definition, depth: int) -> list[Definition]:
        """Return a class and its bases in the order of look-up: a shared base after its heirs."""
        found = [holder]
        if holder.scope and isinstance(holder.node, ast.ClassDef) and depth < 20:
            for base in holder.node.bases:
                parent = holder.scope.find(base.value if isinstance(base, ast.Subscript) else base)
                found += self._lineage(parent or Definition(ast.unparse(base)), depth + 1)
        return [x for at, x in enumerate(found) if not any(map(x.is_same, found[at + 1 :]))]


def _declares(node: ast.AST, name: str) -> bool:
    """Tell whether this gives instances an attribute."""
    match node:
        case ast.Attribute(ast.Name("self"), attribute, ast.Store()):
            return attribute == name
        case ast.AnnAssign(ast.Name(attribute), value=None):
            return attribute == name
    return False
