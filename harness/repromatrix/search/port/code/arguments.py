"""Rename, drop, name and add the arguments of one call."""

import ast
import re

from repromatrix.search.port.code.expressions import Filled, Spell, has_effects
from repromatrix.search.port.code.scopes import UserModule
from repromatrix.search.port.code.sites import UseSite
from repromatrix.search.port.code.splices import Nesting, Refusal, Splice, remove_items
from repromatrix.search.port.code.syntax import Span, blank
from repromatrix.search.port.model import Rule


def written_arguments(module: UserModule, call: ast.Call) -> list[ast.expr | ast.keyword]:
    return sorted([*call.args, *call.keywords], key=module.span)


def edit_arguments(site: UseSite, rule: Rule, spell: Spell) -> list[Splice]:
    module, call = site.module, site.call
    if call is None:
        raise Refusal("It is not called here, and its calls need other arguments.")
    _check_stars(site, call, rule)
    arguments = written_arguments(module, call)
    prefixes = _prefixes(call, rule)
    splices = []
    names = list(prefixes.values())
    gone = set()
    for index, keyword in enumerate(arguments):
        if not isinstance(keyword, ast.keyword) or keyword.arg is None:
            continue
        if keyword.arg in rule.dropped:
            if has_effects(keyword.value):
                raise Refusal(f"The value of `{keyword.arg}` may have side effects.")
            gone.add(index)
            continue
        names.append(rule.keywords.get(keyword.arg, keyword.arg))
        start = module.span(keyword).start
        if names[-1] != keyword.arg:
            splices.append(Splice(Span(start, start + len(keyword.arg)), [names[-1]]))
    if len(set(names)) < len(names):
        raise Refusal("The call would pass one keyword twice.")
    added = ", ".join(
        f"{name}={ast.unparse(Filled(value, spell).tree)}"
        for name, value in rule.added.items()
        if name not in names
    )

    inside, spans = _spans(module, call, arguments)
    kept = [index for index in range(len(arguments)) if index not in gone]
    if not kept:
        if "#" in module.text[inside.start : inside.end]:
            raise Refusal("A comment among the arguments would be lost.")
        return [Splice(Span(inside.start - 1, inside.end + 1), [f"({added})"])]
    for index in kept:
        before = f"{prefixes[arguments[index]]}=" if arguments[index] in prefixes else ""
        after = f", {added}" if added and index == kept[-1] else ""
        if spans[index].start < inside.start:  # a generator that shares the call's parentheses
            before, after = (f"({before}", f"{after})") if before or after else ("", "")
        if before or after:
            splices.append(Splice(spans[index], [before, spans[index], after], Nesting.AROUND))
    return splices + remove_items(module.text, spans, gone, inside.end)


def _check_stars(site: UseSite, call: ast.Call, rule: Rule) -> None:
    passed = {keyword.arg for keyword in call.keywords}
    has_stars = any(isinstance(one, ast.Starred) for one in call.args)
    if rule.named and (has_stars or site.is_partial):
        raise Refusal("Not all the call's positional arguments are written here.")
    if rule.added.keys() - passed and (has_stars or None in passed):
        raise Refusal("The call's `*` or `**` arguments may already have the one to add.")
    changed = {*rule.keywords, *rule.dropped}
    if changed and changed.isdisjoint(passed) and (None in passed or site.is_partial):
        raise Refusal("The keyword that changed may be among arguments that are not written here.")


def _prefixes(call: ast.Call, rule: Rule) -> dict[ast.AST, str]:
    """Return the keyword that each positional argument is to be given."""
    indexes = range(min(rule.named, default=len(call.args)), len(call.args))
    if not set(indexes) <= rule.named.keys():
        raise Refusal("A positional argument would come after a keyword.")
    return {call.args[index]: rule.named[index] for index in indexes}


def _spans(
    module: UserModule, call: ast.Call, arguments: list[ast.expr | ast.keyword]
) -> tuple[Span, list[Span]]:
    """Return what is between a call's parentheses, and its arguments with their own ones."""
    start, end = module.span(call.func).end, module.span(call).end
    if arguments and module.span(arguments[0]).end == end:
        generator = module.span(arguments[0])
        return Span(generator.start + 1, end - 1), [generator]
    letters = list(module.text[start:end])
    for first, last in map(module.span, arguments):
        letters[first - start : last - start] = "_" * (last - first)
    outline = re.sub(r"#[^\r\n]*|\\", lambda comment: blank(comment[0]), "".join(letters))
    opening = outline.index("(") + 1
    items = re.compile(r"[^,\s](?:[^,]*[^,\s])?").finditer(outline, opening, len(outline) - 1)
    spans = [Span(start + item.start(), start + item.end()) for item in items]
    return Span(start + opening, end - 1), spans
