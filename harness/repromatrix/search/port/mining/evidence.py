"""Weigh what the releases around a removal show, and sort their rules into proven and advised."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from repromatrix.search.names.source.keywords import Keyword
from repromatrix.search.names.source.library import Library
from repromatrix.search.names.source.notices import notices_of
from repromatrix.search.names.source.scope import Definition
from repromatrix.search.names.source.signatures import SourceSignature, signature_of
from repromatrix.search.port.mining.advice import advised_rules
from repromatrix.search.port.mining.forwarding import exact_rules
from repromatrix.search.port.mining.moves import module_rules, moved
from repromatrix.search.port.model import Removal, Rule


@dataclass(frozen=True)
class Witnesses:
    old: Library
    last: Library
    """The last release that is known to have the name."""
    after: Library
    """The first that is known to lack it."""
    new: Library
    others: Sequence[Library]
    """Those between that have been read, the latest first."""

    @property
    def all(self) -> list[Library]:
        return list(dict.fromkeys([self.last, self.after, self.new, *self.others, self.old]))


def of_name(name: str, releases: Witnesses) -> Removal:
    old, last, new = releases.old, releases.last, releases.new
    notices = [(text, x) for x in releases.all for text in _notices(name, x, new)]
    proven: list[Rule] = []
    advised: list[Rule] = []
    found = last.find(name)
    # The name may have parted from its twin since the old release, so only the last one proves,
    # unless that merely fetches it from elsewhere.
    holder, _, leaf = name.rpartition(".")
    shim = last.module(holder)
    is_lazy = bool(shim and "__getattr__" in shim.bindings and leaf not in shim.bindings)
    is_unread = is_lazy and found == Definition(name)
    for library in dict.fromkeys([last, old]):
        is_module = library.has_module(name)
        is_proof = (library is last or is_unread) and (is_module or library.has(name))
        for rule in (module_rules if is_module else exact_rules)(name, library, new):
            (proven if is_proof and _spans(rule, old, library, new) else advised).append(rule)
    if not proven:
        advised = [*(x for text, y in notices for x in advised_rules(name, text, y, new)), *advised]
        for rule, is_same in moved(name, last, releases.after, new):
            (proven if is_same and _spans(rule, old, last, new) else advised).append(rule)
    return Removal(
        advice=notices[0][0] if notices else None,
        proven=_distinct(proven),
        advised=() if proven else _distinct(advised),
    )


def of_keyword(name: str, keyword: str, releases: Witnesses) -> Removal:
    found = {x: each for x in releases.all if (each := Keyword.find(name, keyword, x))}
    advice = next((text for each in found.values() for text in each.notices), None)
    old, last, new = (found.get(x) for x in (releases.old, releases.last, releases.new))
    if not (old and last and new):
        return Removal(advice=advice)
    label, later = releases.last.label, new.signature
    if (target := last.renamed_to()) and target in later.keywords:
        # None stood for the default, and may not under the new name.
        took_none = old.signature.default(keyword) == "None"
        keeps_none = not took_none or later.default(target) in ("None", None)
        if keeps_none or keyword not in last.signature.keywords:
            because = f"{label} hands the value of {keyword} to {target}."
            return Removal(advice=advice, proven=(Rule(name, because, keywords={keyword: target}),))
    if advice and old.is_unused() and last.is_unused():
        because = f"Neither {releases.old.label} nor {label} does anything with {keyword}."
        return Removal(advice=advice, proven=(Rule(name, because, dropped=(keyword,)),))
    guesses = {x: y for y, each in found.items() for x in each.suggested(old.signature, later)}
    if keyword in (places := old.signature.positional):
        for other in later.positional[places.index(keyword) :][:1]:
            if other in later.keywords and other not in old.signature.keywords:
                guesses.setdefault(other, releases.new)
    converted = {x for each in found.values() for x in each.changed_into()}
    rules = (
        Rule(name, f"{library.label} has {x} in place of {keyword}.", keywords={keyword: x})
        for x, library in guesses.items()
        if x not in converted and x != keyword
    )
    return Removal(advice=advice, advised=tuple(rules))


def _notices(name: str, library: Library, new: Library) -> list[str]:
    """Return what a release says of a name, or else of its module if that is gone too."""
    found = library.module_definition(name) if library.module(name) else library.find(name)
    if found and (notices := notices_of(found)):
        return notices
    holder = name.rpartition(".")[0]
    if library.module(holder) and not new.has_module(holder):
        return notices_of(library.module_definition(holder))
    return []


def _spans(rule: Rule, old: Library, library: Library, new: Library) -> bool:
    """Tell whether a rule that is exact in `library` holds from `old` to `new`."""
    first, second = (_signature(rule.old, x) for x in (old, library))
    if first and second and not second.continues(first):
        return False
    # A renamed call is reviewed again under its new name. Those in a template are not.
    if not rule.template:
        return True
    if first and second and not second.keeps_defaults(first):
        return False
    for call in ast.walk(ast.parse(rule.template)):
        if isinstance(call, ast.Call):
            name = ast.unparse(call.func)
            if is_bound := name.startswith("self."):
                name = rule.old.rpartition(".")[0] + name.removeprefix("self")
            then, now = (_signature(name, x, is_bound=is_bound) for x in (library, new))
            if then and now and not now.keeps_call(then, call):
                return False
    return True


def _signature(name: str, library: Library, *, is_bound: bool = False) -> SourceSignature | None:
    found = library.find(name)
    return signature_of(found, is_bound=is_bound) if found else None


def _distinct(rules: Iterable[Rule]) -> tuple[Rule, ...]:
    found: dict[str, Rule] = {}
    for rule in rules:
        found.setdefault(repr((rule.new, rule.template, rule.keywords, rule.added)), rule)
    return tuple(found.values())
