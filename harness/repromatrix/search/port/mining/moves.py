"""Find where a definition or a whole module has moved to."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import replace

from repromatrix.search.names.source.library import Library, is_public
from repromatrix.search.names.source.scope import Definition
from repromatrix.search.port.mining.forwarding import class_of, exact_rules
from repromatrix.search.port.mining.spelling import is_exported, is_in, needed_for, public_names
from repromatrix.search.port.model import Rule

_MOST_GUESSES = 2


def module_rules(name: str, library: Library, new: Library) -> Iterator[Rule]:
    """Yield a rule for each module that has all that this one offers, as the same objects."""
    if not (module := library.module(name)):
        return
    stars = [str(each.value) for each in module.bindings.get("*", ())]
    offered = _offered(name, library)
    imports = (x[-1].value for k, x in module.bindings.items() if k in offered)
    origins = [x.rpartition(".")[0] for x in imports if isinstance(x, str)]
    for other in dict.fromkeys([*stars, *origins, name.rpartition(".")[0]]):
        if not (other and is_public(other) and is_in(other, library, new)) or other == name:
            continue
        pairs = ((library.find(f"{name}.{x}"), library.find(f"{other}.{x}")) for x in offered)
        is_same = all(ours and theirs and ours.is_same(theirs) for ours, theirs in pairs)
        if is_same and (stars == [other] or (offered and not stars)):
            because = f"In {library.label}, it only passes on the names of {other}."
            yield Rule(name, because, other, requires=needed_for(other, library))


def moved(name: str, last: Library, after: Library, new: Library) -> Iterator[tuple[Rule, bool]]:
    """Yield the namesakes in the release that removed a name, and whether each is the same code."""
    leaf = name.rpartition(".")[2]
    if last.has_module(name):
        namesakes = [x for x in after.public_modules if x.rpartition(".")[2] == leaf and x != name]
        for other in namesakes:
            if new.has_module(other) and (len(namesakes) == 1 or not last.has_module(other)):
                yield Rule(name, f"{after.label} has another module of that name.", other), False
        return
    if class_of(name, last) or not (found := last.find(name)):
        return
    # What is made at run time is often a wrapper of a namesake that can be read.
    if not found.node:
        for module in last.modules_offering(leaf):
            for rule in exact_rules(f"{module.name}.{leaf}", last, new):
                yield replace(rule, old=name), False
    names = [f"{x.name}.{leaf}" for x in after.modules_offering(leaf)]
    names += [f"{name.rsplit('.', n)[0]}.{leaf}" for n in range(2, name.count(".") + 1)]
    guesses: list[str] = []
    for other in sorted(names, key=lambda each: (each.count("."), each)):
        there = after.find(other) if after.has(other) and is_exported(other, after) else None
        if there and (best := public_names(there, after, new, name)[:1]) and best != [name]:
            if _is_same_code(found, there, set()):
                # A twin that was there all along may have state of its own, such as a registry.
                because = f"{after.label} has the same code as {best[0]}."
                yield Rule(name, because, best[0]), not last.has(other)
                return
            # One that was there all along, beside the old one, is another thing.
            if (found.is_guess or not last.has(other)) and best[0] not in guesses:
                guesses += best
    for other in guesses[:_MOST_GUESSES]:
        yield Rule(name, f"{after.label} has something new of that name.", other), False


def _offered(name: str, library: Library) -> list[str]:
    module = library.module(name)
    if not module:
        return []
    if module.listed and module.listed[1]:
        return sorted(module.listed[0])
    names = (x for x in module.bindings if x != "*" and is_public(x) and module.exports(x))
    found = {x: library.find(f"{name}.{x}") for x in names}
    # A shim imports `warnings`, and may keep its message in a variable.
    return [
        x
        for x, each in found.items()
        if each
        and each.origin.partition(".")[0] not in ("warnings", "os", "sys")
        and not (each.scope and isinstance(each.node, ast.expr) and each.scope.text(each.node))
    ]


def _is_same_code(one: Definition, other: Definition, assumed: set[tuple[str, str]]) -> bool:
    """Tell whether two functions or classes are written alike, and use the same or like things."""
    if not (one.scope and other.scope and one.node and other.node):
        return False
    if not (assumed or isinstance(one.node, ast.FunctionDef | ast.ClassDef)):
        return False
    if (one.origin, other.origin) in assumed:
        return True
    assumed.add((one.origin, other.origin))
    code, other_code = _bare(one.node), _bare(other.node)
    if ast.dump(code) != ast.dump(other_code):
        return False
    if any(isinstance(x, ast.ImportFrom) and x.level for x in ast.walk(code)):
        return False
    for name in {x.id for x in ast.walk(code) if isinstance(x, ast.Name)}:
        ours, theirs = (x.library.in_module(x.module, name) for x in (one.scope, other.scope))
        if ours is None and theirs is None:
            continue
        if not (ours and theirs):
            return False
        if ours.origin != theirs.origin and not _is_same_code(ours, theirs, assumed):
            return False
    return True


def _bare(node: ast.AST) -> ast.AST:
    """Return a copy without docstrings."""
    node = copy.deepcopy(node)
    for each in ast.walk(node):
        if isinstance(each, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(each):
            del each.body[0]
    return node
