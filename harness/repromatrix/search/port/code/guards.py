"""Whether code allows for a name's absence."""

import ast
import re

from repromatrix.search.port.code.scopes import Module

ABSENCE = {"ImportError", "ModuleNotFoundError", "AttributeError"}
ANYTHING = {"Exception", "BaseException"}
VERSION = re.compile(
    r"TYPE_CHECKING|_?(?:IS_)?PY\d+\w*|__version\w*__|(?:hex|python_|parse_)version|version_info"
    r"|(?:Loose|Strict)?Version|\w+_VERSION\w*|find_spec"
)


def is_guarded(module: Module, node: ast.AST, name: str) -> bool:
    for child, parent in module.ancestry(node):
        match parent:
            case ast.Try() if child not in parent.finalbody and child not in parent.orelse:
                for handler in parent.handlers:
                    caught = _words(handler.type) if handler.type else ANYTHING
                    # A program's whole work may be under `except Exception`.
                    if caught & ABSENCE or (caught & ANYTHING and isinstance(node, ast.alias)):
                        return True
            case ast.With() if any(_words(item) & ABSENCE for item in parent.items):
                return True
            case ast.If() | ast.IfExp() if child is not parent.test:
                if _tests_presence(module, parent.test, name):
                    return True
            case ast.BoolOp() if isinstance(child, ast.expr):
                earlier = parent.values[: parent.values.index(child)]
                if any(_tests_presence(module, value, name) for value in earlier):
                    return True
    return False


def _words(tree: ast.AST) -> set[str]:
    named = (node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Attribute))
    return {node.id if isinstance(node, ast.Name) else node.attr for node in named}


def _tests_presence(module: Module, test: ast.expr, name: str) -> bool:
    for node in ast.walk(test):
        match node:
            case ast.Name(id=word) | ast.Attribute(attr=word) if VERSION.fullmatch(word):
                return True
            case ast.Call(ast.Name("hasattr" | "getattr"), [owner, ast.Constant(attribute), *_]):
                # `hasattr(x, "shape")` is about a value, and says nothing of a library.
                bindings = module.top.bindings.get(ast.unparse(owner).partition(".")[0], [])
                if attribute in name.split(".") or any(one in module.imports for one in bindings):
                    return True
    return False
