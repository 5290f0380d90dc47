"""A use as it reads after some rules, which add up to one."""

import ast
from dataclasses import dataclass, replace

from repromatrix.search.names.dotted import starts_with
from repromatrix.search.port.code.expressions import template_signature
from repromatrix.search.port.model import CallShape, Rule, Use


@dataclass(frozen=True)
class Form:
    use: Use
    name: str
    call: CallShape | None
    rule: Rule | None = None
    """What makes this of the use."""
    steps: int = 0

    @classmethod
    def of(cls, use: Use) -> "Form":
        return cls(use, use.name, use.call)

    def after(self, step: Rule) -> "Form":
        name, call = self.name, self.call
        if step.new and self.use.is_member:
            name = f"{name.rpartition('.')[0]}.{step.new}"
        elif step.new:
            name = step.new + name.removeprefix(step.old)
        if call:
            kept = (step.keywords.get(x, x) for x in call.keywords if x not in step.dropped)
            keywords = (*step.named.values(), *kept, *step.added)
            call = CallShape(call.positional - len(step.named), keywords, call.is_starred)
        rule = self._joined(self.rule, step, name) if self.rule else step
        return Form(self.use, name, call, rule, self.steps + 1)

    def _joined(self, first: Rule, second: Rule, name: str) -> Rule:
        if second.template:
            old = self.use.name.removesuffix(self.name.removeprefix(second.old))
            return replace(second, old=old, because=f"{first.because} {second.because}")

        def renamed(keyword: str) -> str:
            return second.keywords.get(keyword, keyword)

        own = self.use.call.keywords if self.use.call else ()
        now = {x: first.keywords.get(x, x) for x in own if x not in first.dropped}
        dropped = [*first.dropped, *(was for was, x in now.items() if x in second.dropped)]
        added = {renamed(k): x for k, x in first.added.items() if k not in second.dropped}
        old, new = first.old, first.new
        if second.new and self.use.is_member:
            new = second.new
        elif second.new:
            # The longer of the two changed starts, which both names end alike after.
            rest = min(self.use.name.removeprefix(old), self.name.removeprefix(second.old), key=len)
            old, new = self.use.name.removesuffix(rest), name.removesuffix(rest)
        return Rule(
            old=old,
            because=f"{first.because} {second.because}",
            new=new,
            keywords={was: renamed(x) for was, x in now.items() if renamed(x) != was},
            dropped=tuple(dropped),
            added={**added, **second.added},
            named={**{at: renamed(x) for at, x in first.named.items()}, **second.named},
            requires=(*first.requires, *second.requires),
        )

    def fitted(self, step: Rule) -> Rule | None:
        """Return as much of a rule as this use needs, or None if it cannot take the rule."""
        call, is_whole = self.call, step.old == self.name
        if not starts_with(self.name, step.old):
            return None
        if self.use.is_member and "." in (step.new or ""):
            return None  # a namesake elsewhere, which is no member of its class
        is_rest_own = self.use.name.endswith(self.name.removeprefix(step.old))
        if step.template and self.rule and (self.rule.changes_arguments or not is_rest_own):
            return None
        if step.template and step.parameters is None:
            return step
        if not (step.template or step.changes_arguments) or (self.use.is_import and is_whole):
            return step
        if not (call and is_whole):
            return None
        if step.template:
            is_taken = _binds(step.parameters or "", call, is_member=self.use.is_member)
            return step if is_taken and not call.is_starred else None
        keywords = {was: x for was, x in step.keywords.items() if was in call.keywords}
        dropped = tuple(x for x in step.dropped if x in call.keywords)
        named = {at: x for at, x in step.named.items() if at < call.positional}
        # What is behind a star may be a keyword that goes with the function's old name.
        if call.is_starred and step.new and (step.keywords or step.dropped):
            return None
        fitted = replace(step, keywords=keywords, dropped=dropped, named=named)
        given = (self.after(fitted).call or call).keywords
        return fitted if len(set(given)) == len(given) else None


def names_in(rule: Rule) -> list[str]:
    """Return the libraries' dotted names in a rule's template and in the values that it adds."""
    local = template_signature(rule.parameters or "").parameters
    sources = [*rule.added.values(), *([rule.template] if rule.template else [])]
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    names = (ast.unparse(x) for x in nodes if isinstance(x, ast.Attribute))
    dotted = (x for x in names if all(map(str.isidentifier, x.split("."))))
    return sorted({x for x in dotted if x.partition(".")[0] not in local})


def _binds(parameters: str, call: CallShape, *, is_member: bool) -> bool:
    arguments = range(call.positional + is_member)
    try:
        template_signature(parameters).bind(*arguments, **dict.fromkeys(call.keywords))
    except TypeError:
        return False
    return True
