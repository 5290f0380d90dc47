"""Makes a new program of the functions near the failure, called with the values that they had.

It takes two or three runs of the whole program. A candidate imports only kept packages, so it is
quick to try, and so is all that follows.
"""

import ast
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from repromatrix.search.reduce.passes.dependencies.freezing import Freezer, free_names, with_prelude
from repromatrix.search.reduce.passes.dependencies.marking import marked_source, number_of
from repromatrix.search.reduce.passes.dependencies.watching import (
    Calls,
    SeenValues,
    Value,
    allowed_packages,
    can_use_values,
)
from repromatrix.search.reduce.passes.trees import NamedFunction, first_line, parameters_of
from repromatrix.search.reduce.problem import MAIN, ReductionProblem, sides_of

MOST_FUNCTIONS = 6
"""How many are tried from the traceback, and how many of those that had just been called back."""
_METHOD_DECORATORS = ("staticmethod", "classmethod", "property")


@dataclass(frozen=True)
class _Root:
    """A function or a method that is not inside another function."""

    module: str
    qualified_name: str
    node: NamedFunction


@dataclass(frozen=True)
class _Plan:
    roots: tuple[_Root, ...]
    """The functions to copy. The last is called."""
    transformations: Sequence[Sequence[str]]


def carve(problem: ReductionProblem, calls: Calls) -> bool:
    """Try to replace the program by a few of the functions that it runs."""
    problem.say("carving out the function that fails")
    near = {name for name, _ in calls.failing + calls.recent}
    trees = {name: ast.parse(calls.modules[name].source) for name in near}
    failing, recent = (_roots_at(places, trees) for places in (calls.failing, calls.recent))
    # A function that has returned may still be the cause, as when its result is refused.
    groups: list[tuple[_Root, ...]] = [
        (root,) for root in dict.fromkeys([*failing[:1], *recent, *failing])
    ]
    groups += [tuple(failing[:end]) for end in range(2, len(failing) + 1)]
    if not groups or not can_use_values(problem, calls):
        return False
    roots = {*failing, *recent}
    sources = {
        name: marked_source(trees[name], [root.node for root in roots if root.module == name])
        for name in {root.module for root in roots}
    }
    packages = {name: calls.modules[name].package or name.partition(".")[0] for name in sources}
    seen = SeenValues()

    def first_of(plans: list[_Plan]) -> _Plan | None:
        programs = ({MAIN: _program(problem, plan, seen)} for plan in plans)
        position = problem.consider(programs)
        return None if position is None else plans[position]

    # Only the good side runs what comes after the failure, which may be needed for it to pass.
    for side in sides_of(problem):
        seen.add(problem, side, sources, sorted(set(packages.values())))
        active = {x: seen.transformations.get(number_of(x[-1].node)) for x in groups}
        whole = [_Plan(group, found) for group, found in active.items() if found is not None]
        fewer = [x for each in whole for x in _with_fewer_transformations(each)]
        plan = first_of(whole + [x for x in fewer if len(x.transformations) <= 1])
        if not plan:
            continue
        for module in sorted({root.module for root in plan.roots}):
            if not calls.modules[module].is_own:
                problem.credit(packages[module])
        plan = first_of(list(_with_fewer_transformations(plan))) or plan
        first_of([_Plan(plan.roots, [(x[0], x[-1]) for x in plan.transformations])])
        return True
    return False


def _with_fewer_transformations(plan: _Plan) -> Iterator[_Plan]:
    for size in range(len(plan.transformations)):
        for chosen in combinations(plan.transformations, size):
            yield _Plan(plan.roots, chosen)


def _roots_at(places: list[tuple[str, int]], trees: dict[str, ast.Module]) -> list[_Root]:
    roots = [
        root
        for module, line in places
        for root in _roots_in(trees[module], module, "")
        if first_line(root.node) <= line <= (root.node.end_lineno or 0)
    ]
    return list(dict.fromkeys(roots))[:MOST_FUNCTIONS]


def _roots_in(node: ast.AST, module: str, prefix: str) -> Iterator[_Root]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, NamedFunction):
            yield _Root(module, prefix + child.name, child)
        elif isinstance(child, ast.ClassDef):
            yield from _roots_in(child, module, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _roots_in(child, module, prefix)


def _program(problem: ReductionProblem, plan: _Plan, seen: SeenValues) -> str:
    names: dict[str, str] = {}
    for root in plan.roots:
        name = root.node.name.lstrip("_").replace("__", "_")
        while name in names.values() or not name:
            name += "_"
        names[f"{root.module}:{root.qualified_name}"] = name
    body = ast.parse("\n".join(seen.settings)).body
    for root, name in zip(plan.roots, names.values(), strict=False):
        node = copy.deepcopy(root.node)
        decorators = node.decorator_list
        node.decorator_list = [x for x in decorators if ast.unparse(x) not in _METHOD_DECORATORS]
        freezer = Freezer(seen, free_names(node, seen), allowed_packages(problem), names)
        node.name = name
        body.append(freezer.visit(node))
    body += ast.parse(_entry(plan, name, seen)).body
    return with_prelude(ast.Module(body, []), seen)


def _entry(plan: _Plan, name: str, seen: SeenValues) -> str:
    """Return the call of the last function, in which traced arguments are traced again."""
    function = plan.roots[-1].node
    given = function.args
    traced: dict[str, str] = {}
    arguments = []
    for each in parameters_of(function):
        value = seen.values.get(number_of(each), Value())
        source = seen.use(value) or "None"
        if value.is_traced and plan.transformations:
            traced[each.arg], source = source, each.arg
        prefix = {given.vararg: "*", given.kwarg: "**"}.get(each, "")
        arguments.append((f"{each.arg}=" if each in given.kwonlyargs else prefix) + source)
    call = f"{name}({', '.join(arguments)})"
    if not plan.transformations:
        return call
    traced = traced or {"_": "1.0"}
    lines, inner = [f"call = lambda {', '.join(traced)}: {call}"], "call"
    for label, template, *_ in plan.transformations:
        lines.append(f"under_{label} = {template.format(inner)}")
        inner = f"under_{label}"
    return "\n".join([*lines, f"{inner}({', '.join(traced.values())})"])
