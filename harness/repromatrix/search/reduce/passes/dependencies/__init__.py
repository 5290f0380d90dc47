"""Makes a program one file that imports only the kept packages and the standard library."""

import ast
import copy
from collections.abc import Callable, Iterator, Mapping

from repromatrix.search.reduce.passes.dependencies.carving import carve
from repromatrix.search.reduce.passes.dependencies.freezing import Freezer, with_prelude
from repromatrix.search.reduce.passes.dependencies.marking import marked_source
from repromatrix.search.reduce.passes.dependencies.merging import merged
from repromatrix.search.reduce.passes.dependencies.pruning import (
    without_idle_code,
    without_unused_names,
)
from repromatrix.search.reduce.passes.dependencies.records import simplify_records
from repromatrix.search.reduce.passes.dependencies.watching import (
    Calls,
    SeenValues,
    WatchedModule,
    allowed_packages,
    can_use_values,
    watch_calls,
)
from repromatrix.search.reduce.passes.layout import text_of
from repromatrix.search.reduce.problem import MAIN, Files, ReductionProblem, sides_of
from repromatrix.search.reduce.source import imported_packages

MOST_LINES = 3000
"""A library that leaves the program longer than this is not worth copying."""


def merge_modules(problem: ReductionProblem) -> None:
    """Fold the program's modules into its main file, without what never ran."""
    if len(problem.best) == 1:
        return
    calls = watch_calls(problem, "bad")
    if not carve(problem, calls):
        problem.say("merging the modules")
        _inline(problem, calls, None)


def remove_dependencies(problem: ReductionProblem, shrink: Callable[[], object]) -> None:
    """Do without each package that is not kept, by its results or by a copy of its code."""
    if _dependencies(problem):
        _remove(problem, shrink)
    simplify_records(problem, shrink)


def _remove(problem: ReductionProblem, shrink: Callable[[], object]) -> None:
    calls = watch_calls(problem, "bad")
    if carve(problem, calls):
        return
    tried: set[str] = set()
    # A copy brings the imports of its own dependencies.
    while True:
        shrink()
        left = sorted(_dependencies(problem) - tried)
        if not left:
            return
        if can_use_values(problem, calls) and _replace_by_values(problem, left):
            continue
        for package in left:
            tried.add(package)
            problem.say(f"copying what runs of {package}")
            if _inline(problem, watch_calls(problem, "bad", [package]), package):
                break


def _dependencies(problem: ReductionProblem) -> set[str]:
    return imported_packages(ast.parse(problem.best[MAIN])) - allowed_packages(problem)


def _replace_by_values(problem: ReductionProblem, packages: list[str]) -> bool:
    problem.say(f"replacing {', '.join(packages)} by values")
    tree = ast.parse(problem.best[MAIN])
    sources = {"__main__": marked_source(tree, [tree])}
    seen = SeenValues()
    for side in sides_of(problem):
        seen.add(problem, side, sources, [])

    def without(gone: list[str]) -> Files:
        staying = (imported_packages(tree) | allowed_packages(problem)) - set(gone)
        frozen = Freezer(seen, (), staying, {}).visit(copy.deepcopy(tree))
        return {**problem.best, MAIN: with_prelude(frozen, seen)}

    groups = [packages] + [[each] for each in packages if len(packages) > 1]
    return problem.consider(map(without, groups)) is not None


def _inline(problem: ReductionProblem, calls: Calls, package: str | None) -> bool:
    """Merge the program's own modules, and those of a package. `calls` is of the bad side."""
    wanted = [package] if package else []
    modules = calls.modules
    if problem.has_good_side:
        good = watch_calls(problem, "good", wanted).modules
        modules = good | modules
        for name, module in good.items():
            if module.source == modules[name].source:
                modules[name].lines.extend(module.lines)
    modules = {name: x for name, x in modules.items() if x.is_own or x.is_wanted}
    if "__main__" not in modules or (package and all(x.is_own for x in modules.values())):
        return False
    merges = map(ast.fix_missing_locations, _merges(modules))
    short = (x for x in merges if not package or ast.unparse(x).count("\n") <= MOST_LINES)
    if problem.consider({MAIN: text_of(each)} for each in short) is None:
        return False
    if package:
        problem.credit(package)
    return True


def _merges(modules: Mapping[str, WatchedModule]) -> Iterator[ast.Module]:
    """Yield the merged program, with less left out each time."""
    packages = {name for name, x in modules.items() if x.path.endswith("__init__.py")}
    for is_bold in (True, False):
        trees = {
            name: without_idle_code(x.source, set(x.lines), drops_methods=is_bold)
            for name, x in modules.items()
        }
        whole = merged(trees, packages)
        yield without_unused_names(whole)
    yield whole
    # What runs in another process is not seen to run.
    yield merged({name: ast.parse(x.source) for name, x in modules.items()}, packages)
