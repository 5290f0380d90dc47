"""Compare the parameters of two functions."""

import ast
from collections.abc import Collection

from repromatrix.search.names.source.scope import Definition, SourceScope


class SourceSignature:
    def __init__(
        self, arguments: ast.arguments, scope: SourceScope, *, is_bound: bool = False
    ) -> None:
        self._scope = scope
        names = [x.arg for x in (*arguments.posonlyargs, *arguments.args)]
        self.positional = names[is_bound:]
        self.keyword_only = [x.arg for x in arguments.kwonlyargs]
        self.keywords = [x.arg for x in (*arguments.args, *arguments.kwonlyargs)]
        self.rest = arguments.vararg.arg if arguments.vararg else None
        self.rest_keywords = arguments.kwarg.arg if arguments.kwarg else None
        self.defaults: dict[str, ast.expr] = dict(
            zip(reversed(names), reversed(arguments.defaults), strict=False)
        )
        self.defaults |= {
            x: value
            for x, value in zip(self.keyword_only, arguments.kw_defaults, strict=True)
            if value
        }
        self._names = {*names, *self.keyword_only, self.rest, self.rest_keywords}

    def default(self, name: str) -> str | None:
        """Return a text that is equal for equal defaults, also of two releases."""
        if (value := self.defaults.get(name)) is None:
            return None
        literal = self._scope.value(value)[0]
        if not any(isinstance(x, ast.Name) for x in ast.walk(literal)):
            return ast.unparse(literal)
        found = self._scope.find(value)
        return found.origin if found else f"{ast.unparse(value)} in {self._scope.module.name}"

    def passed_by(
        self, call: ast.Call, target: "SourceSignature | None"
    ) -> tuple[dict[str, str], dict[str, ast.expr]] | None:
        """Tell how a call of this function may be made a call of the one that it calls.

        Return the keywords to rename and those to add, or None if that would not be the same.
        """
        given = [ast.unparse(x) for x in call.args]
        named = {x.arg: x.value for x in call.keywords if x.arg}
        stars = [ast.unparse(x.value) for x in call.keywords if not x.arg]
        if stars != list(filter(None, [self.rest_keywords])):
            return None
        if self.rest:
            if given != [*self.positional, f"*{self.rest}"]:
                return None
            given.pop()
        if given and (not target or len(given) > len(target.positional)):
            return None
        passed = dict(
            zip(target.positional if target else (), call.args[: len(given)], strict=False)
        )
        passed |= named
        fixed = {k: value for k, value in passed.items() if not self._uses_parameter(value)}
        moved = {ast.unparse(value): k for k, value in passed.items() if k not in fixed}
        own = [*self.positional, *self.keyword_only]
        if sorted(moved) != sorted(own) or len(moved) + len(fixed) != len(passed):
            return None
        if not target:
            return None if own else ({}, fixed)
        renamed = {
            name: moved[name] for name in own if moved[name] != name and name in self.keywords
        }
        is_same = (
            [moved[x] for x in self.positional] == target.positional[: len(self.positional)]
            and all(self.default(x) == target.default(moved[x]) for x in own if x in self.defaults)
            and all(x in target.keywords for x in (*renamed.values(), *fixed.keys() - named.keys()))
        )
        return (renamed, fixed) if is_same else None

    def continues(self, earlier: "SourceSignature") -> bool:
        """Tell whether a call that was written for `earlier` gives each argument the same name."""
        return not any(
            before != after and (before in self.positional or after in earlier.positional)
            for before, after in zip(earlier.positional, self.positional, strict=False)
        )

    def keeps_defaults(self, earlier: "SourceSignature", given: Collection[str] = ()) -> bool:
        left_out = (self.defaults.keys() & earlier.defaults.keys()).difference(given)
        return all(self.default(x) == earlier.default(x) for x in left_out)

    def keeps_call(self, earlier: "SourceSignature", call: ast.Call) -> bool:
        """Tell whether one call that was written for `earlier` still fits, and means the same."""
        keywords = {x.arg for x in call.keywords if x.arg}
        given = {*self.positional[: len(call.args)], *keywords}
        return (
            self.continues(earlier)
            and self.keeps_defaults(earlier, given)
            and (len(call.args) <= len(self.positional) or bool(self.rest))
            and (keywords.issubset(self.keywords) or bool(self.rest_keywords))
            and all(x in given or x in self.defaults for x in self.positional + self.keyword_only)
        )

    def _uses_parameter(self, value: ast.expr) -> bool:
        return any(isinstance(x, ast.Name) and x.id in self._names for x in ast.walk(value))


def function_of(found: Definition) -> Definition | None:
    """Return the function that gets a call's arguments, which for a class is its `__init__`."""
    if found.scope and isinstance(found.node, ast.ClassDef):
        library = found.scope.library
        makers = (library.attribute(found, name) for name in ("__init__", "__new__"))
        return next((x for x in makers if x and isinstance(x.node, ast.FunctionDef)), None)
    return found if isinstance(found.node, ast.FunctionDef) else None


def signature_of(found: Definition, *, is_bound: bool = False) -> SourceSignature | None:
    function = function_of(found)
    if not (function and function.scope and isinstance(function.node, ast.FunctionDef)):
        return None
    decorators = {ast.unparse(x) for x in function.node.decorator_list}
    is_bound = is_bound and "staticmethod" not in decorators
    is_bound |= function is not found or "classmethod" in decorators
    return SourceSignature(function.node.args, function.scope, is_bound=is_bound)
