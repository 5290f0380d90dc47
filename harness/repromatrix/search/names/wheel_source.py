"""Tell from a wheel's files whether it has a module or a name. None of its code is run."""

import ast
import builtins
import inspect
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

from packaging.version import Version

from repromatrix.diagnosis.distributions import spellings
from repromatrix.diagnosis.missing_names import MissingName
from repromatrix.errors import InstallError
from repromatrix.resolve.index import Release
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target
from repromatrix.search.core.releases import has_wheel

# A module with any of these may make names that its text does not show.
_DYNAMIC = re.compile(rb"__path__|sys\.modules|\b(?:globals|locals|vars|setattr|exec)\(")
_PLAIN = (
    ast.FunctionDef,
    ast.AsyncFunctionDef,
    ast.ClassDef,
    ast.Assign,
    ast.AnnAssign,
    ast.Import,
    ast.ImportFrom,
)
_MAX_HOPS = 8


class Unclear(Exception):
    """Only running the code would tell."""


@contextmanager
def unpacked(package: str, release: Release, sources: Sources) -> Iterator[Path]:
    """Yield a folder with the files of a release's wheel, or raise Unclear if none can be had."""
    targets = (Target.on_host(str(x)) for x in sources.pythons.minors)
    if not (target := next((x for x in targets if has_wheel(release, x)), None)):
        raise Unclear
    with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
        try:
            sources.uv.run(
                *("pip", "install", "--no-deps", "--only-binary=:all:", f"--target={folder}"),
                *(f"--python={sys.executable}", f"--python-version={target.python}"),
                f"{package}=={release.version}",
            )
        except InstallError:
            raise Unclear from None
        yield Path(folder)


def guess(
    module: str, day: date, target: Target, sources: Sources
) -> Iterator[tuple[str, Version]]:
    """Yield each likely name whose last release by that day has a wheel with the module in it."""
    for name in spellings(module):
        of_the_time = [
            release
            for release in sources.index.releases(name).values()
            if release.ordinary
            and any(
                x.uploaded and x.uploaded.date() <= day and target.takes(x) for x in release.files
            )
        ]
        for release in of_the_time[-1:]:
            is_there = False
            with suppress(Unclear), unpacked(name, release, sources) as root:
                is_there = has_module(root, module.partition(".")[0])
            if is_there:
                yield name, release.version


def has_module(root: Path, module: str) -> bool:
    path = root.joinpath(*module.split("."))
    return path.is_dir() or any(
        x.suffix in (".py", ".so") for x in path.parent.glob(f"{path.name}.*")
    )


def has_name(root: Path, missing: MissingName) -> bool:
    """Tell whether an unpacked wheel has a module, a name or a keyword, or raise Unclear."""
    wheel = _Wheel(root)
    if not has_module(root, missing.top_level):
        raise Unclear  # a companion may hold it
    module, *inner = missing.dotted.split(".")
    while inner and has_module(root, f"{module}.{inner[0]}"):
        module += f".{inner.pop(0)}"
    found = wheel.definition(module, inner[0]) if inner else ast.Module([], [])
    if found is None:
        return False
    if len(inner) > 1 or (inner and missing.name is None):
        raise Unclear  # it looks into something that is no module's file
    return _takes(found, missing.keyword) if missing.keyword else True


class _Wheel:
    def __init__(self, root: Path) -> None:
        self._root = root

    def definition(self, module: str, name: str, hops: int = 0) -> ast.AST | None:
        """Return the statement that gives a module a name, or None if there is surely none."""
        path = self._root.joinpath(*module.split("."))
        file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        if hops > _MAX_HOPS or not file.is_file():
            raise Unclear
        source = file.read_bytes()
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(source)
        except (SyntaxError, ValueError, RecursionError):
            raise Unclear from None
        for statement in reversed(tree.body):
            if isinstance(statement, ast.ImportFrom):
                package = file.relative_to(self._root).parents[max(statement.level - 1, 0)].parts
                origin = ".".join([*(package if statement.level else ()), statement.module or ""])
                if found := self._imported(statement, origin.strip("."), name, hops):
                    return found
            elif name in _bound_by(statement):
                if not _always_sets([statement], name):
                    raise Unclear  # under a condition, or deleted
                match statement:
                    case ast.Assign(value=ast.Name(other)) if other != name:
                        return self._behind(statement, module, other, hops)
                return statement
        if _DYNAMIC.search(source) or _may_supply(tree, name):
            raise Unclear
        return None

    def _imported(
        self, statement: ast.ImportFrom, origin: str, name: str, hops: int
    ) -> ast.AST | None:
        for alias in statement.names:
            if (alias.asname or alias.name) == name:
                return self._behind(statement, origin, alias.name, hops)
            if alias.name == "*" and (found := self.definition(origin, name, hops + 1)):
                if name.startswith("_") or not self._exports(origin, name):
                    raise Unclear
                return found
        return None

    def _behind(self, alias: ast.stmt, module: str, name: str, hops: int) -> ast.AST:
        """Return the definition that an alias stands for, or else the alias."""
        try:
            return self.definition(module, name, hops + 1) or alias
        except Unclear:
            return alias

    def _exports(self, module: str, name: str) -> bool:
        listed = self.definition(module, "__all__")
        texts = (x.value for x in ast.walk(listed) if isinstance(x, ast.Constant)) if listed else ()
        return listed is None or name in texts


def _bound_by(node: ast.AST) -> Iterator[str]:
    """Yield the names of its module that a statement may set or delete."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield node.name
        case ast.AnnAssign(value=None):
            pass
        case ast.Name(ctx=ast.Store() | ast.Del()):
            yield node.id
        case ast.alias(name="*"):
            raise Unclear
        case ast.alias():
            yield node.asname or node.name.partition(".")[0]
        case _:
            yield from (name for child in ast.iter_child_nodes(node) for name in _bound_by(child))


def _always_sets(block: Sequence[ast.stmt], name: str) -> bool:
    """Tell whether a block leaves a name set, whichever way it goes."""
    match [statement for statement in block if name in _bound_by(statement)][-1:]:
        case [ast.If(body=body, orelse=otherwise)]:
            return _always_sets(body, name) and _always_sets(otherwise, name)
        case [ast.Try(body=body, handlers=handlers)]:
            return all(_always_sets(x, name) for x in (body, *(each.body for each in handlers)))
        case [statement]:
            return isinstance(statement, _PLAIN)
    return False


def _may_supply(tree: ast.Module, name: str) -> bool:
    """Tell whether a module has a `__getattr__`, unless that only compares with other names."""
    own = (x for x in tree.body if not (isinstance(x, ast.ImportFrom) and x.names[0].name == "*"))
    match [statement for statement in own if "__getattr__" in _bound_by(statement)]:
        case []:
            return False
        case [ast.FunctionDef(body=[*tests, ast.Raise()])]:
            return not all(_is_for_another(statement, name) for statement in tests)
    return True


def _is_for_another(statement: ast.stmt, name: str) -> bool:
    match statement:
        case ast.If(ast.Compare(ast.Name(), [ast.Eq()], [ast.Constant(other)]), orelse=[]):
            return other != name
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.Expr)


def _takes(definition: ast.AST, keyword: str) -> bool:
    match definition:
        case ast.Assign(value=ast.Name(name)):
            with suppress(AttributeError, TypeError, ValueError):
                return keyword in inspect.signature(getattr(builtins, name)).parameters
    if isinstance(definition, ast.ClassDef) and not definition.decorator_list:
        methods = (x for x in definition.body if isinstance(x, ast.FunctionDef))
        definition = next((x for x in methods if x.name == "__init__"), definition)
    if not isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef):
        raise Unclear
    if any(x.arg == keyword for x in (*definition.args.args, *definition.args.kwonlyargs)):
        return True
    if definition.args.kwarg or definition.decorator_list:
        raise Unclear
    return False
