"""Tell from a wheel's files whether it has a module or a name. None of its code is run.

The answers are shown as facts, so this gives up wherever only a run would tell. `Library` alone
also guesses, which `port` can afford because a run checks what it finds.
"""

import ast
import inspect
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from itertools import takewhile
from pathlib import Path
from pkgutil import resolve_name

from packaging.version import Version

from repromatrix.diagnosis.distributions import spellings
from repromatrix.diagnosis.missing_names import MissingName
from repromatrix.errors import InstallError
from repromatrix.resolve.index import Release
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target
from repromatrix.search.core.releases import has_wheel
from repromatrix.search.names.dotted import prefixes
from repromatrix.search.names.source.keywords import Keyword
from repromatrix.search.names.source.library import Library
from repromatrix.search.names.source.modules import LibraryModule
from repromatrix.search.names.source.parsing import Unclear

# A module with any of these may make names that its text does not show.
_DYNAMIC = re.compile(rb"__path__|sys\.modules|\b(?:globals|locals|vars|setattr|exec)\(")
_MAX_HOPS = 8


@contextmanager
def unpacked(package: str, release: Release, sources: Sources) -> Iterator[Library]:
    """Yield the source of a release's wheel, or raise Unclear if none can be had."""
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
        yield library_in(Path(folder))


def library_in(root: Path) -> Library:
    files = {str(x.relative_to(root)): x.read_bytes for x in root.rglob("*.py")}
    compiled = (x.relative_to(root) for x in root.rglob("*.so"))
    files |= {f"{x.parent / x.name.partition('.')[0]}.so": bytes for x in compiled}
    return Library(root.name, files)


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
            with suppress(Unclear), unpacked(name, release, sources) as wheel:
                is_there = wheel.owns(module)
            if is_there:
                yield name, release.version


def has_name(wheel: Library, missing: MissingName) -> bool:
    """Tell whether a wheel has a module, a name or a keyword, or raise Unclear."""
    names = prefixes(missing.dotted)
    if not (modules := list(takewhile(wheel.holds, names))):
        raise Unclear  # a companion may hold it
    if inner := names[len(modules) :]:
        if not _binds(wheel, modules[-1], inner[0].rpartition(".")[2]):
            return False
        if len(inner) > 1 or missing.name is None:
            raise Unclear  # it looks into something that is no module's file
    return _takes(wheel, missing.dotted, missing.keyword) if missing.keyword else True


def _binds(wheel: Library, holder: str, name: str, hops: int = 0) -> bool:
    """Tell whether a module has a name, if its text leaves no doubt."""
    if hops > _MAX_HOPS or not (module := wheel.module(holder)):
        raise Unclear
    if _always_sets(module, module.tree.body, name):
        return True
    if name in module.bindings:
        raise Unclear  # under a condition, or deleted
    for star in module.bindings.get("*", ()):
        if _binds(wheel, str(star.value), name, hops + 1):
            if star.blocks or not wheel.has(f"{holder}.{name}"):
                raise Unclear
            return True
    if _DYNAMIC.search(module.source) or _may_supply(module, name):
        raise Unclear
    return False


def _always_sets(module: LibraryModule, block: Sequence[ast.stmt], name: str) -> bool:
    """Tell whether a block leaves a name set, whichever way it goes."""
    match [statement for statement in block if name in module.bindings_in([statement])][-1:]:
        case [ast.If(body=body, orelse=otherwise)]:
            return all(_always_sets(module, each, name) for each in (body, otherwise))
        case [ast.Try(body=body, handlers=handlers)]:
            return all(_always_sets(module, x, name) for x in (body, *(y.body for y in handlers)))
        case [statement]:
            return not isinstance(statement, ast.For | ast.While | ast.With | ast.Delete)
    return False


def _may_supply(module: LibraryModule, name: str) -> bool:
    """Tell whether a module has a `__getattr__`, unless that only compares with other names."""
    match [each.value for each in module.bindings.get("__getattr__", ())]:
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


def _takes(wheel: Library, function: str, name: str) -> bool:
    called = wheel.imported(function)
    if called.origin.startswith("builtins."):
        with suppress(AttributeError, TypeError, ValueError):
            return name in inspect.signature(resolve_name(called.origin)).parameters
    if not (keyword := Keyword.find(function, name, wheel)):
        raise Unclear
    if name in keyword.signature.keywords:
        return True
    decorators = [*keyword.function.decorator_list, *getattr(called.node, "decorator_list", ())]
    if keyword.signature.rest_keywords or decorators:
        raise Unclear
    return False
