"""Read from a function's decorators, body and messages what became of one of its keywords."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from repromatrix.search.names.source.library import Library
from repromatrix.search.names.source.modules import statements
from repromatrix.search.names.source.notices import callee, is_warning, notices_on, only_warns
from repromatrix.search.names.source.scope import SourceScope
from repromatrix.search.names.source.signatures import SourceSignature, function_of
from repromatrix.search.names.source.wrappers import is_transparent

_RENAMES = re.compile(r"(?i)renam|deprecat\w*(arg|param|keyword|alias)")


@dataclass(frozen=True)
class Keyword:
    """A keyword of a function in one release, whether or not the function takes it."""

    name: str
    function: ast.FunctionDef
    scope: SourceScope
    manual: str
    """Its docstring, and that of the class which it makes."""

    @classmethod
    def find(cls, function: str, name: str, library: Library) -> "Keyword | None":
        called = library.find(function)
        found = called and function_of(called)
        if found and found.scope and isinstance(found.node, ast.FunctionDef):
            texts = [ast.get_docstring(found.node)]
            if called and isinstance(called.node, ast.ClassDef):
                texts.append(ast.get_docstring(called.node))
            return cls(name, found.node, found.scope, "\n".join(filter(None, texts)))
        return None

    @property
    def signature(self) -> SourceSignature:
        return SourceSignature(self.function.args, self.scope)

    @property
    def notices(self) -> list[str]:
        return notices_on(self.name, self.function, self.scope, self.manual)

    @property
    def is_taken(self) -> bool | None:
        for statement in self.function.body:
            match statement:
                case ast.If(test, [*_, ast.Raise()]) if self._is_given(test):
                    return False
        if self.name in self.signature.keywords or any(self._decorations()):
            return True
        return None if self.signature.rest_keywords else False

    def renamed_to(self) -> str | None:
        """Return the keyword that gets this one's value untouched, if nothing else is done."""
        if self.name not in self.signature.keywords:
            exact = [new for new, is_exact in self._decorations() if is_exact]
            return exact[0] if len(exact) == 1 else None
        handed = list(self._handovers(self.function.body))
        if len(handed) != 1 or not self._is_undecorated():
            return None
        statement, new = handed[0]
        rest = list(self._effects(self.function.body, statement))
        earlier = [x for x in rest if x.lineno < statement.lineno]
        return None if _mentions(rest, self.name) or _mentions(earlier, new) else new

    def is_unused(self) -> bool:
        effects = list(self._effects(self.function.body, None))
        is_stub = all(isinstance(x, ast.Pass | ast.Raise) for x in effects)
        is_read = any(_mentions(effects, name) for name in (self.name, "locals", "vars"))
        is_named = self.name in self.signature.keywords
        return is_named and self._is_undecorated() and not is_stub and not is_read

    def changed_into(self) -> set[str]:
        """Return the keywords that get something made of this one's value, and not the value."""
        found = {new for new, is_exact in self._decorations() if new and is_exact is None}
        for statement, _ in statements(self.function.body):
            match statement:
                case ast.Assign([ast.Name(new)], value) if _mentions([value], self.name):
                    branches = (
                        [value.body, value.orelse] if isinstance(value, ast.IfExp) else [value]
                    )
                    if not any(ast.unparse(x) == self.name for x in branches):
                        found.add(new)
        return found

    def suggested(self, earlier: SourceSignature, later: SourceSignature) -> Iterator[str]:
        """Yield the keywords of `later` that this release hints at, the likeliest first."""
        yield from (new for new, _ in self._decorations() if new in later.keywords)
        for statement, _ in statements(self.function.body):
            match statement:
                case ast.Assign([ast.Name(new)], value) if _mentions([value], self.name):
                    if new in later.keywords:
                        yield new
        for notice in self.notices:
            words = list(dict.fromkeys(re.findall(r"\w+", notice)))
            gone = [x for x in words if x in self.signature.keywords and x not in later.keywords]
            # "Use mode='fast'" changes the value too.
            set_to = re.findall(r"""(\w+)=(?:['"]|True|False)""", notice)
            kept = [x for x in words if x in later.keywords and x not in set_to]
            if "respectively" in words and self.name in gone:
                yield from kept[-len(gone) :][gone.index(self.name) :][:1]
            yield from (x for x in kept if x not in earlier.keywords)
            yield from (x for x in kept if re.search(rf"(?i)\buse (the )?\W?{x}\b", notice))

    def _is_undecorated(self) -> bool:
        """Tell whether no decorator could do anything with the keyword."""
        return all(
            is_transparent(x, self.scope) or callee(x) in ("staticmethod", "classmethod")
            for x in self.function.decorator_list
        )

    def _decorations(self) -> Iterator[tuple[str, bool | None]]:
        """Yield what each decorator that names the keyword gives in its place, if anything.

        With it comes whether that is a mere renaming, or None if the value is converted.
        """
        for call in self.function.decorator_list:
            if not (isinstance(call, ast.Call) and re.search("(?i)renam|deprecat", callee(call))):
                continue
            given = [
                *(("", x) for x in call.args),
                *((x.arg or "", x.value) for x in call.keywords),
            ]
            words: list[object] = []
            for key, value in given:
                if isinstance(value, ast.Dict) and len(given) == 1:
                    pairs = zip(value.keys, value.values, strict=True)
                    words += (getattr(x, "value", None) for pair in pairs for x in pair)
                elif key == self.name:
                    words += [key, getattr(value, "value", None)]
                elif not key or re.search("old|new", key):
                    words.append(getattr(value, "value", None))
            if self.name not in words:
                continue
            new = [*words, None][words.index(self.name) + 1]
            converts = len(given) > 1 and any(
                not (isinstance(x, ast.Constant) or ast.unparse(x).endswith("Warning"))
                and self.scope.text(x) is None
                for _, x in given
            )
            if isinstance(new, str) and new in self.signature.keywords:
                yield new, None if converts else bool(_RENAMES.search(callee(call)))
            else:
                yield "", False

    def _handovers(self, body: list[ast.stmt]) -> Iterator[tuple[ast.stmt, str]]:
        """Yield each `new = old` that is run just when the old keyword is given."""
        for statement in body:
            match statement:
                case ast.If(test, inner, []) if self._is_given(test):
                    for each in inner:
                        match each:
                            case ast.Assign([ast.Name(new)], ast.Name(self.name)):
                                if new in self.signature.keywords:
                                    yield each, new
                case ast.Assign([ast.Name(new)], ast.IfExp(test, first, second)):
                    order = {True: [self.name, new], False: [new, self.name]}
                    is_given = self._is_given(test)
                    is_plain = is_given is not None and order[is_given] == [
                        ast.unparse(x) for x in (first, second)
                    ]
                    if is_plain and new in self.signature.keywords:
                        yield statement, new

    def _is_given(self, test: ast.expr) -> bool | None:
        """Tell whether a test holds if the keyword is given, or if it is not. None: neither."""
        default = self.signature.defaults.get(self.name)
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                return None if (found := self._is_given(inner)) is None else not found
            case ast.Compare(ast.Name(self.name), [operator], [other]) if default:
                is_marker = not isinstance(default, ast.Constant) or default.value is None
                is_marker |= "deprecat" in ast.unparse(default).lower()
                if is_marker and ast.dump(other) == ast.dump(default):
                    kinds = {ast.IsNot: True, ast.NotEq: True, ast.Is: False, ast.Eq: False}
                    return next((x for k, x in kinds.items() if isinstance(operator, k)), None)
            case ast.Call(ast.Name("isinstance"), [ast.Name(self.name), kind]) if default:
                if ast.unparse(default) == f"{ast.unparse(kind)}()":
                    return False
        return None

    def _effects(self, body: list[ast.stmt], but: ast.stmt | None) -> Iterator[ast.stmt | ast.expr]:
        """Yield the parts of a body that do more than warn, or refuse both keywords at once."""
        for statement in body:
            match statement:
                case _ if statement is but:
                    pass
                case ast.Expr(ast.Constant()):
                    pass
                case ast.Expr(value) if only_warns(value, [self.name]):
                    pass
                case ast.Delete([ast.Name(self.name)]):
                    pass
                case ast.Assign([ast.Name(name)], ast.Constant() | ast.JoinedStr()) if (
                    self._is_message(name)
                ):
                    pass
                case ast.If(test, [ast.Raise()], []) if but:
                    pass
                case ast.If(test, first, second):
                    inner = [*self._effects(first, but), *self._effects(second, but)]
                    yield from [test, *inner] if inner else ()
                case _:
                    yield statement

    def _is_message(self, variable: str) -> bool:
        """Tell whether a variable is read only by warnings."""

        def reads(node: ast.AST) -> int:
            names = (x for x in ast.walk(node) if isinstance(x, ast.Name))
            return sum(x.id == variable and isinstance(x.ctx, ast.Load) for x in names)

        warnings = (x for x in ast.walk(self.function) if is_warning(x))
        return 0 < reads(self.function) == sum(map(reads, warnings))


def _mentions(nodes: list[ast.stmt | ast.expr], name: str) -> bool:
    return any(isinstance(x, ast.Name) and x.id == name for node in nodes for x in ast.walk(node))
