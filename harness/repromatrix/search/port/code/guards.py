"""Whether code allows for a name's absence."""

import ast
import re

from repromatrix.search.port.code.scopes import Import, UserModule

ABSENCE = {"ImportError", "ModuleNotFoundError", "AttributeError"}
ANYTHING = {"Exception", "BaseException"}
VERSION = re.compile(
    r"TYPE_CHECKING|_?(?:IS_)?PY\d+\w*|__version\w*__|(?:hex|python_|parse_)version|version_info"
    r"|(?:Loose|Strict)?Version|\w+_VERSION\w*|find_spec"
)


def is_guarded(module: UserModule, node: ast.AST, name: str) -> bool:
    for child, parent in module.ancestry(node):
        match parent:
            case ast.Try() if child not in parent.finalbody and child not in parent.orelse:
                if _catches_absence(parent, node, name, is_fallback=child in parent.handlers):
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


def _catches_absence(block: ast.Try, node: ast.AST, name: str, *, is_fallback: bool) -> bool:
    caught = set()
    for handler in block.handlers:
        if is_fallback or not _gives_up(handler.body[-1]):
            caught |= _words(handler.type) if handler.type else ANYTHING
    # A program's whole work may be under `except Exception`.
    if isinstance(node, ast.alias):
        return bool(caught & (ABSENCE | ANYTHING))
    # Only what an import in the block brings is spared by `except ImportError`.
    imports = (ast.unparse(x) for x in ast.walk(block) if isinstance(x, Import))
    is_imported = name.partition(".")[0] in re.findall(r"\w+", " ".join(imports))
    return "AttributeError" in caught or (bool(caught & ABSENCE) and (is_imported or is_fallback))


def _gives_up(statement: ast.stmt) -> bool:
    is_exit = isinstance(statement, ast.Expr) and "exit" in _words(statement)
    return is_exit or isinstance(statement, ast.Raise)


def _words(tree: ast.AST) -> set[str]:
    named = (node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Attribute))
    return {node.id if isinstance(node, ast.Name) else node.attr for node in named}


def _tests_presence(module: UserModule, test: ast.expr, name: str) -> bool:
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
