"""The rules that the two environments and our table suggest, beside those that are mined."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from repromatrix.search.port.model import CallShape, Rule
from repromatrix.search.port.review import table
from repromatrix.search.port.review.inspector import Facts, Inspector
from repromatrix.search.port.review.rewriting import Form
from repromatrix.search.port.review.signatures import Parameters, successor

_MAX_ALIASES = 6


@dataclass(frozen=True)
class Offer:
    rule: Rule
    """Its sentence says why it is right, and not yet what has changed."""
    needs_check: bool = False
    last_with: str | None = None
    """The release to check it in, if neither end of the upgrade can tell."""
    is_alias: bool = False
    """Whether it holds only if both ends have its new name."""


def same_object(name: str, facts: Facts, advice: str | None, release: str) -> Iterator[Offer]:
    """Offer an object's other names: one that is advised, and then the shortest."""
    advised = {word.strip(".") for word in re.findall(r"[\w.]+", advice or "")}
    endings = {word.rpartition(".")[2] for word in advised}
    familiar = {*(facts.origin or name).split("."), *name.split(".")}

    def rank(alias: str) -> tuple[object, ...]:
        parts = alias.split(".")
        # Any module that imports it has it too, so the nearer its home the better.
        by_length = len(parts), parts[-1] not in endings, len(set(parts) - familiar), len(alias)
        return alias not in advised, parts[0] != name.partition(".")[0], by_length

    for alias in sorted(facts.aliases, key=rank)[:_MAX_ALIASES]:
        other = f"the attribute {alias}" if alias == name else alias
        because = f"In {release}, {name} is the same object as {other}."
        yield Offer(Rule(name, because, alias), is_alias=True)


def from_table(form: Form, name: str, keyword: str | None, old: Inspector) -> list[Offer]:
    owner, _, last = name.rpartition(".")
    if form.use.is_member:
        spellings = [f"{each}.{last}" for each in old[owner].aliases]
    else:
        spellings = old[name].aliases
    return [Offer(rule) for rule in table.rules_for(name, [name, *spellings], keyword)]


def as_function(form: Form, old: Inspector, new: Inspector) -> Rule | None:
    """Call the function behind a method, which may take the class that the value has now."""
    name, call, signature = form.name, form.call, old[form.name].signature(is_member=True)
    functions = sorted(old[name].forwards_to, key=lambda x: (x.count("."), x))
    new.want(functions)
    function = next((x for x in functions if new[x]), None)
    if not (function and call and signature and signature.binds(call)) or call.is_starred:
        return None
    given = signature.given(call)
    arguments = ["self", *given[: call.positional], *(f"{x}={x}" for x in call.keywords)]
    because = f"It did nothing but call {function}, which may take the value's new class."
    parameters, template = ", ".join(["self", *given]), f"{function}({', '.join(arguments)})"
    return Rule(name, because, parameters=parameters, template=template)


def in_place(name: str, keyword: str, old: Parameters | None, new: Parameters) -> Iterator[Rule]:
    """Guess that a keyword was renamed, if a newcomer has its position and its default."""
    now = successor(keyword, old, new) if old else None
    if old and now and now.name != keyword and now.is_keyword:
        was = old.named[keyword]
        if (was.is_required, was.default) == (now.is_required, now.default):
            because = f"{name} has {now.name} in place of {keyword}."
            yield Rule(name, because, keywords={keyword: now.name})


def by_position(
    form: Form, call: CallShape, old: Parameters, new: Parameters, because: str
) -> Rule | None:
    """Pass by position the keywords whose parameters are still in place, but no longer take one."""
    names = [x.name for x in new.positional if not x.is_keyword]
    moved = names[call.positional : call.positional + len(set(names) & set(call.keywords))]
    is_in_place = [x.name for x in old.positional][: len(names)] == names
    if not (moved and is_in_place and set(moved) <= set(call.keywords)):
        return None
    if call.is_starred or form.use.is_member:
        return None
    others = [x for x in call.keywords if x not in moved]
    if not new.binds(CallShape(call.positional + len(moved), tuple(others))):
        return None
    passed = names[: call.positional + len(moved)]
    arguments = ", ".join([*passed, *(f"{x}={x}" for x in others)])
    parameters = ", ".join([*passed, *others])
    return Rule(form.name, because, parameters=parameters, template=f"{form.name}({arguments})")
