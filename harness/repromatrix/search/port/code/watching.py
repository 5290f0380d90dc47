"""Have a use report that it is executed, and do what it did."""

import ast

from repromatrix.search.port.code.f_strings import fit_f_string
from repromatrix.search.port.code.meanings import LibraryName, Meanings
from repromatrix.search.port.code.scopes import UserModule
from repromatrix.search.port.code.sites import UseSite
from repromatrix.search.port.code.splices import Nesting, Parts, Refusal, Splice

# These compile a function's source or bytecode, and reject a call of ours.
COMPILERS = ("numba.", "torch.jit.", "triton.", "taichi.", "warp.")


def watch(meanings: Meanings, site: UseSite, number: int, function: str) -> list[Splice]:
    """Return the splices, or none where the use cannot report without a change in behaviour."""
    module, node = site.module, site.node
    if isinstance(node, ast.alias):
        span = module.span(module.imports[node])
        return [Splice(span, [span, f"; {function}({number}, None)"], Nesting.WATCH)]
    if _is_read_as_source(meanings, module, node):
        return []
    parts: Parts
    if site.head is None:
        assert isinstance(node, ast.Attribute)
        span = module.span(node.value)
        parts = [f"{function}({number}, (", span, "))"]
    else:
        span = module.span(site.call if site.call and not site.is_partial else node)
        parts = [f"({function}({number}, None), ", span, ")[1]"]
    try:
        splices = [fit_f_string(module, node, Splice(span, parts, Nesting.WATCH))]
    except Refusal:
        return []
    for child, parent in module.ancestry(node):
        whole = module.span(child) if child in getattr(parent, "decorator_list", ()) else None
        if whole and whole.start == span.start:
            # Before Python 3.9 a decorator is a dotted name, or one call of such a name.
            scope = module.scope_of[child]
            only = next((name for name in ("min", "max") if not module.owner(name, scope)), None)
            if only is None:
                return []
            splices.append(Splice(whole, [f"{only}([", whole, "])"], Nesting.AROUND))
    return splices


def _is_read_as_source(meanings: Meanings, module: UserModule, node: ast.AST) -> bool:
    is_postponed = any(alias.name == "annotations" for alias in module.imports)
    if is_postponed and module.is_annotation(node):
        return True
    for child, parent in module.ancestry(node):
        if isinstance(parent, ast.pattern):
            return True
        if isinstance(parent, ast.FunctionDef | ast.ClassDef) and child in parent.body:
            for decorator in parent.decorator_list:
                callee = decorator.func if isinstance(decorator, ast.Call) else decorator
                meaning = meanings.of(module, callee)
                if isinstance(meaning, LibraryName) and meaning.name.startswith(COMPILERS):
                    return True
    return False
