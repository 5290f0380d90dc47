"""Write a rule's expression in a file's own names, with the user's arguments in it."""

import ast
import inspect
import re
from collections.abc import Callable, Iterator, Mapping

from repromatrix.search.port.code.scopes import COMPREHENSIONS, UserModule
from repromatrix.search.port.code.splices import Parts, Refusal
from repromatrix.search.port.code.syntax import Span

Spell = Callable[[str], str]
"""Gives the file's way to write a whole dotted name."""
Argument = ast.expr | tuple[ast.expr, ...] | dict[str, ast.expr]

ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.List, ast.Dict, ast.Set)
OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Starred, ast.Await)
EFFECTS = (ast.Call, ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr, *COMPREHENSIONS)
DEFERRING = (ast.Lambda, ast.IfExp, ast.BoolOp, *COMPREHENSIONS)
PLACEHOLDER = re.compile(r"__argument_(\d+)__")


def has_effects(node: ast.AST) -> bool:
    return not isinstance(node, ast.Lambda) and any(
        isinstance(one, EFFECTS) for one in ast.walk(node)
    )


def needs_parentheses(shape: ast.expr, parent: ast.AST | None, place: ast.AST) -> bool:
    """Return whether an expression needs them where `place` is in `parent`."""
    if isinstance(shape, (*ATOMS, *COMPREHENSIONS, ast.JoinedStr)):
        return False
    if isinstance(shape, ast.Constant):
        return isinstance(parent, ast.Attribute) and not isinstance(shape.value, str | bytes)
    if isinstance(shape, ast.Yield | ast.YieldFrom | ast.NamedExpr | ast.Tuple):
        return True
    match parent:
        case ast.Call(func=first) | ast.Subscript(value=first) | ast.Attribute(value=first):
            return first is place
        case ast.Dict():
            return None in parent.keys
        case ast.comprehension() | ast.FormattedValue():
            return isinstance(shape, ast.Lambda | ast.IfExp)
        case ast.Compare():
            return not isinstance(shape, ast.BinOp)
    return isinstance(parent, OPERATIONS)


def bind(parameters: str, receiver: ast.expr | None, call: ast.Call) -> dict[str, Argument | str]:
    """Return each parameter's argument, or the source of its default."""
    if any(isinstance(one, ast.Starred) for one in call.args) or any(
        keyword.arg is None for keyword in call.keywords
    ):
        raise Refusal("The call has `*` or `**` arguments, so they cannot be told apart.")
    signature = template_signature(parameters)
    positional = [receiver, *call.args] if receiver else call.args
    try:
        bound = signature.bind(*positional, **{str(one.arg): one.value for one in call.keywords})
    except TypeError as error:
        raise Refusal(f"The call does not fit `({parameters})`: {error}.") from None
    bound.apply_defaults()
    return bound.arguments


def template_signature(parameters: str) -> inspect.Signature:
    """Return a signature whose defaults are their own sources, so that none is evaluated."""
    function = _expression(f"lambda {parameters}: 0")
    assert isinstance(function, ast.Lambda)
    header = function.args
    header.defaults = [ast.Constant(ast.unparse(one)) for one in header.defaults]
    header.kw_defaults = [one and ast.Constant(ast.unparse(one)) for one in header.kw_defaults]
    return inspect.signature(eval(ast.unparse(function), {}))


def _expression(source: str) -> ast.expr:
    try:
        return ast.parse(source.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        raise Refusal(f"The rule's `{source}` is not a valid expression.") from None


class Filled(ast.NodeTransformer):
    """An expression of a rule, with a placeholder for each of the user's arguments."""

    def __init__(
        self, source: str, spell: Spell, arguments: Mapping[str, Argument | str] | None = None
    ) -> None:
        self.spell = spell
        self.arguments = arguments or {}
        self.placed: list[ast.expr] = []
        tree = _expression(source)
        self.locals = {
            node.arg if isinstance(node, ast.arg) else node.id
            for node in ast.walk(tree)
            if isinstance(node, ast.arg)
            or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
        }
        self.tree: ast.expr = self.visit(tree)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.locals:
            return node
        if node.id not in self.arguments:
            return _expression(self.spell(f"builtins.{node.id}"))
        argument = self.arguments[node.id]
        if isinstance(argument, str):
            return Filled(argument, self.spell).tree
        if isinstance(argument, tuple):
            return ast.Tuple([self._place(one) for one in argument])
        if isinstance(argument, dict):
            values = [self._place(one) for one in argument.values()]
            return ast.Dict([ast.Constant(key) for key in argument], values)
        return self._place(argument)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        name = ast.unparse(node)
        root = name.partition(".")[0]
        if re.fullmatch(r"[\w.]+", name) and root not in {*self.arguments, *self.locals}:
            return _expression(self.spell(name))
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        positional: list[ast.expr] = []
        keywords: list[ast.keyword] = []
        for one in node.args:
            match one:
                case ast.Starred(ast.Tuple(items)):
                    positional += items
                case _:
                    positional.append(one)
        for keyword in node.keywords:
            match keyword:
                case ast.keyword(None, ast.Dict(keys, values)):
                    names = [ast.literal_eval(key) for key in keys if key]
                    keywords += map(ast.keyword, names, values)
                case _:
                    keywords.append(keyword)
        return ast.Call(node.func, positional, keywords)

    def _place(self, argument: ast.expr) -> ast.expr:
        if any(getattr(node, "id", None) in self.locals for node in ast.walk(argument)):
            raise Refusal("The new form binds a name that an argument uses.")
        self.placed.append(argument)
        return ast.Name(f"__argument_{len(self.placed) - 1}__")

    def _placeholders(
        self, node: ast.AST, ancestors: tuple[ast.AST, ...] = ()
    ) -> Iterator[tuple[ast.Name, ast.expr, tuple[ast.AST, ...]]]:
        if isinstance(node, ast.Name) and (number := PLACEHOLDER.fullmatch(node.id)):
            yield node, self.placed[int(number[1])], ancestors
        for child in ast.iter_child_nodes(node):
            yield from self._placeholders(child, (node, *ancestors))

    def check_effects(self, written: list[ast.expr]) -> None:
        """Refuse unless what has side effects is still evaluated once, and in the same order."""
        if not any(map(has_effects, written)):
            return

        def is_sensitive(node: ast.expr) -> bool:
            return not isinstance(node, ast.Name | ast.Constant | ast.Lambda) and any(
                isinstance(one, (ast.Name, *EFFECTS)) for one in ast.walk(node)
            )

        evaluated = []
        for _, argument, ancestors in self._placeholders(self.tree):
            if has_effects(argument) and any(isinstance(one, DEFERRING) for one in ancestors):
                raise Refusal("An argument that may have side effects might not be evaluated once.")
            evaluated.append(argument)
        if list(filter(is_sensitive, evaluated)) != list(filter(is_sensitive, written)):
            raise Refusal(
                "An argument that may have side effects would be dropped, repeated or reordered."
            )

    def parts(
        self, module: UserModule, shapes: Mapping[ast.AST, ast.expr]
    ) -> tuple[Parts, ast.expr]:
        """Return the text, and its outermost node. `shapes` has that for each rewritten node."""
        filled: dict[str, Parts] = {}
        outermost = self.tree
        for node, argument, ancestors in self._placeholders(self.tree):
            span = module.span(argument)
            text = module.text[span.start : span.end]
            shape = shapes.get(argument, argument)
            is_bare = not (isinstance(argument, ast.Tuple) and text.startswith("("))
            # Lines that the old call's parentheses held together.
            is_loose = "\n" in text and not any(
                isinstance(one, ast.Call | ast.List) and getattr(one, "func", None) is not child
                for child, one in zip((node, *ancestors), ancestors, strict=False)
            )
            parent = ancestors[0] if ancestors else None
            if is_loose or (is_bare and needs_parentheses(shape, parent, node)):
                filled[node.id] = ["(", span, ")"]
            else:
                filled[node.id] = [span]
                outermost = outermost if ancestors else shape
        parts: list[str | Span] = []
        for piece in re.split(r"(__argument_\d+__)", ast.unparse(self.tree)):
            parts += filled.get(piece, [piece])
        return parts, outermost
