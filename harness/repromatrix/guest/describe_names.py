"""Say what a dotted name is in this environment. `questions.py` asks, parents first.

The question `a=b` asks whether two names are the same object.
"""

from __future__ import annotations

import ast
import functools
import glob
import importlib
import inspect
import os
import sys
import textwrap
import types
import warnings
from contextlib import suppress
from typing import Any

CONSTANTS = (bool, bytes, complex, float, frozenset, int, str, tuple, type(None), type(...))
OURS = {name for name, module in sys.modules.items() if getattr(module, "__name__", "") == name}
"""The modules that were loaded before any question, such as `collections.abc`."""
objects: dict[str, Any] = {}
loaded_with: dict[str, set[str]] = {}
"""For each module that was asked about, all that had been loaded by then."""


class Gone(Exception):
    pass


def answer(question: str, earlier: dict[str, Any]) -> Any:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if "=" in question:
            one, other = (unwrapped(find(name)) for name in question.split("="))
            return one is other and has_identity(one)
        parent = question.rpartition(".")[0]
        if parent and (earlier[parent] or {}).get("state") != "found":
            return {"state": (earlier[parent] or {}).get("state", "unknown")}
        try:
            found = find(question)
        except Gone:
            return {"state": "gone"}
        except BaseException:
            return {"state": "unknown"}
        is_deprecated = bool(parent) and any(map(is_deprecation, caught))
        return {"state": "found", "is_deprecated": is_deprecated, **describe(question, found)}


def find(name: str) -> Any:
    """Return an attribute or else a module. Raise Gone, unless it is there and fails to load."""
    if name not in objects:
        parent, _, last = name.rpartition(".")
        # An object may hide the module of the same name, as jax.config did.
        owners = [find(parent), sys.modules.get(parent)] if parent else []
        for owner in (x for x in owners if x is not None):
            with suppress(Exception):
                objects[name] = getattr(owner, last)
                break
        else:
            objects[name] = load(name)
        loaded_with[name] = set(sys.modules) if name in sys.modules else set()
    return objects[name]


def load(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if (name + ".").startswith(f"{error.name}."):
            raise Gone from None
        raise
    except ImportError as error:
        # Some modules stay only to say that they have been removed.
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        is_own = trace and trace.tb_frame.f_globals.get("__name__") == name
        if is_own and "." in name and not (error.name or error.__context__):
            raise Gone from None
        raise


def describe(name: str, found: Any) -> dict[str, Any]:
    parent, _, last = name.rpartition(".")
    facts: dict[str, Any] = {"is_class": inspect.isclass(found)}
    if inspect.ismodule(found) or name in sys.modules:
        with suppress(Exception):
            facts["is_module"] = bool(importlib.import_module(name))
            facts["package"] = holder(sys.modules[name])
            facts["needs_import"] = bool(parent) and not comes_with(parent, last)
    with suppress(Exception):
        facts["origin"] = origin(unwrapped(found))
        facts["aliases"] = [x for x in aliases(unwrapped(found), name) if x != name]
    with suppress(Exception):
        facts["parameters"] = [parameter(x) for x in signature(found).parameters.values()]
        facts["tolerated"] = sorted(set(named_by_wrappers(found)))
    if inspect.isclass(objects.get(parent)):
        with suppress(Exception):
            member = inspect.getattr_static(objects[parent], last)
            facts["takes_self"] = callable(member) and not isinstance(member, staticmethod)
            facts["takes_self"] &= inspect.isfunction(found) or inspect.ismethoddescriptor(found)
            facts["forwards_to"] = aliases(forwarded_to(found), name)
    return facts


def comes_with(parent: str, last: str) -> bool:
    """Tell whether a submodule is there once its package has been imported."""
    if f"{parent}.{last}" in loaded_with[parent]:
        return f"{parent}.{last}" not in OURS
    with suppress(Exception):
        return bool(vars(objects[parent])["__getattr__"](last))
    return False


def holder(module: Any) -> str | None:
    """Return the distribution that installed a module's file."""
    path = getattr(module, "__file__", None) or ""
    for folder in sys.path:
        if path.startswith(folder + os.sep):
            line = "\n" + path[len(folder) + 1 :] + ","
            for package, listed in records(folder):
                if line in listed:
                    return package
    return None


@functools.lru_cache(maxsize=None)
def records(folder: str) -> list[tuple[str, str]]:
    found = []
    for path in sorted(glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "RECORD"))):
        with open(path, errors="replace") as file:
            package = os.path.basename(os.path.dirname(path)).partition("-")[0]
            found.append((package, "\n" + file.read()))
    return found


def origin(found: Any) -> str | None:
    if inspect.ismodule(found):
        return str(found.__name__)
    module, name = getattr(found, "__module__", None), getattr(found, "__qualname__", None)
    return f"{module}.{name}" if module and name else None


def has_identity(found: Any) -> bool:
    """Tell whether two names of this object are more than a coincidence."""
    return type(found) not in CONSTANTS and type(found).__module__ != "typing" and found is not Any


def aliases(found: Any, name: str) -> list[str]:
    """Return an object's public names, in the package of this name and in the one it is from."""
    if not has_identity(found):
        return []
    home = origin(found) or ""
    module, _, last = home.rpartition(".")
    is_at_home = sys.modules.get(home) is found or vars_of(module).get(last) is found
    names = {home} if is_at_home else set()
    tops = {name.partition(".")[0], home.partition(".")[0]}
    # A module has many importers, and the types of builtins have many passing names.
    if inspect.ismodule(found) or module == "builtins":
        return sorted(filter(is_public, names))
    for each in list(sys.modules):
        if each.partition(".")[0] in tops and is_public(each):
            held = vars_of(each)
            # A module that merely imports it from another package does not offer it.
            is_near = name.startswith(each + ".") or each.split(".")[0] == home.split(".")[0]
            listed = held.get("__all__", held if is_near or not home else ())
            names.update(f"{each}.{k}" for k, x in held.items() if x is found and k in listed)
    return sorted(filter(is_public, names))


def vars_of(module: str) -> dict[str, Any]:
    return dict(getattr(sys.modules.get(module), "__dict__", {}))


def is_public(name: str) -> bool:
    return not any(x.startswith(("_", "<")) or x in ("src", "tests") for x in name.split("."))


def is_deprecation(caught: warnings.WarningMessage) -> bool:
    kinds = (DeprecationWarning, FutureWarning, PendingDeprecationWarning)
    return issubclass(caught.category, kinds) or "deprecated" in str(caught.message).lower()


def held_by(function: Any) -> list[Any]:
    """Return what a function of `*args, **kwargs` alone has in its closure."""
    both = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
    if not inspect.isfunction(function) or function.__code__.co_flags & both != both:
        return []
    with suppress(ValueError):
        return [cell.cell_contents for cell in function.__closure__ or ()]
    return []


def unwrapped(found: Any) -> Any:
    """Return the function that a wrapper hands everything to, if all it adds is a warning."""
    held = held_by(found)
    inner = next((x for x in held if callable(x) and not is_warning_class(x)), None)
    inner = getattr(found, "__wrapped__", inner) if held else None
    if inner is None or found.__code__.co_argcount or not any(x is inner for x in held):
        return found
    # It is called with a stand-in for that function, to see what reaches it and what comes back.
    first, second, third, result = object(), object(), object(), object()

    @functools.wraps(inner)
    def stand_in(*args: Any, **kwargs: Any) -> Any:
        return result if (args, kwargs) == ((first, second), {"name": third}) else None

    cells = tuple(cell_of(stand_in if x is inner else x) for x in held)
    copy = types.FunctionType(found.__code__, found.__globals__, closure=cells)
    with suppress(Exception), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if copy(first, second, name=third) is result and any(map(is_deprecation, caught)):
            return unwrapped(inner)
    return found


def is_warning_class(found: Any) -> bool:
    return inspect.isclass(found) and issubclass(found, Warning)


def cell_of(value: Any) -> Any:
    def enclosing() -> Any:
        return value

    return (enclosing.__closure__ or ())[0]


def signature(found: Any) -> inspect.Signature:
    """Of a class whose metaclass or `__new__` takes anything, return that of `__init__`."""
    own = inspect.signature(unwrapped(found))
    kinds = [x.kind.name for x in own.parameters.values()]
    if inspect.isclass(found) and kinds == ["VAR_POSITIONAL", "VAR_KEYWORD"]:
        return inspect.signature(functools.partial(found.__init__, None))
    return own


def parameter(each: inspect.Parameter) -> dict[str, Any]:
    default, literal = each.default, None
    with suppress(Exception):
        if type(default) in CONSTANTS and ast.literal_eval(repr(default)) == default:
            literal = repr(default)
    is_required = default is each.empty
    return {
        "name": each.name,
        "kind": int(each.kind),
        "is_required": is_required,
        "default": literal,
    }


def named_by_wrappers(found: Any) -> list[str]:
    """Return the words that a function's decorators hold, such as a keyword's former name."""
    held = held_by(found.__init__ if inspect.isclass(found) else found)
    words = [x for x in held if isinstance(x, str)]
    for each in held:
        if inspect.isfunction(each) and each is getattr(found, "__wrapped__", None):
            words += named_by_wrappers(each)
    return [x for x in words if x.isidentifier()]


def forwarded_to(method: Any) -> Any:
    """Return the function to which a method does nothing but pass its arguments, in order."""
    definition: Any = ast.parse(textwrap.dedent(inspect.getsource(method))).body[0]
    (statement,) = definition.body[1:] if ast.get_docstring(definition) else definition.body
    call = statement.value
    function = method.__globals__[call.func.id]
    own = list(inspect.signature(method).parameters.values())
    theirs = list(inspect.signature(function).parameters.values())
    is_plain = isinstance(statement, ast.Return) and not (
        definition.decorator_list or call.keywords
    )
    is_whole = [x.id for x in call.args] == [x.name for x in own]
    is_alike = [(x.name, x.default) for x in own[1:]] == [(x.name, x.default) for x in theirs[1:]]
    return function if is_plain and is_whole and is_alike else None
