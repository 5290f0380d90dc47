"""How a call's arguments meet a function's parameters, before and after an upgrade."""

from dataclasses import dataclass, field
from inspect import Parameter as Kind

from repromatrix.search.port.model import CallShape

# These defaults only let a library see that nothing was passed.
_PLACEHOLDERS = ("'warn'", "'deprecated'")


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: int
    is_required: bool
    default: str | None
    """Its source, if it is a literal."""

    @property
    def is_positional(self) -> bool:
        return self.kind in (Kind.POSITIONAL_ONLY, Kind.POSITIONAL_OR_KEYWORD)

    @property
    def is_keyword(self) -> bool:
        return self.kind in (Kind.POSITIONAL_OR_KEYWORD, Kind.KEYWORD_ONLY)


@dataclass(frozen=True)
class Parameters:
    parameters: tuple[Parameter, ...]
    tolerated: tuple[str, ...] = field(default=(), compare=False)

    @property
    def positional(self) -> list[Parameter]:
        return [x for x in self.parameters if x.is_positional]

    @property
    def named(self) -> dict[str, Parameter]:
        """All but `*args` and `**kwargs`."""
        return {x.name: x for x in self.parameters if x.is_positional or x.is_keyword}

    def has(self, kind: int) -> bool:
        return any(x.kind == kind for x in self.parameters)

    def lists(self, keyword: str) -> bool:
        return keyword in self.named and self.named[keyword].is_keyword

    def takes(self, keyword: str) -> bool:
        return self.lists(keyword) or keyword in self.tolerated or self.has(Kind.VAR_KEYWORD)

    def given(self, call: CallShape) -> list[str]:
        """Return the parameter that each argument goes to. One in `*args` has an empty name."""
        names = [x.name for x in self.positional] + [""] * call.positional
        return [*names[: call.positional], *call.keywords]

    def left_out(self, call: CallShape) -> list[Parameter]:
        """Return the parameters that surely get no argument."""
        given = self.given(call)
        return [] if call.is_starred else [x for x in self.named.values() if x.name not in given]

    def binds(self, call: CallShape) -> bool:
        by_position = {x.name for x in self.positional[: call.positional] if x.is_keyword}
        return (
            (call.positional <= len(self.positional) or self.has(Kind.VAR_POSITIONAL))
            and all(self.takes(x) and x not in by_position for x in call.keywords)
            and not any(x.is_required for x in self.left_out(call))
        )


def misplaced(call: CallShape, old: Parameters, new: Parameters) -> dict[int, str]:
    """Return the old names of the positional arguments, from the first that would now go astray.

    A parameter that has only changed its name is still in its place.
    """
    names = old.given(call)[: call.positional]
    for at, (was, now) in enumerate(zip(names, new.given(call), strict=False)):
        # After a rename, the old name often lingers as an optional keyword.
        kept = new.named.get(was)
        is_moved = was != now and (now in old.named or bool(kept and not _lingers(kept)))
        if was and (is_moved if now else not new.has(Kind.VAR_POSITIONAL) or was in new.named):
            return dict(list(enumerate(names))[at:])
    return {}


def _lingers(parameter: Parameter) -> bool:
    return not (parameter.is_positional or parameter.is_required)


def successor(name: str, old: Parameters, new: Parameters) -> Parameter | None:
    """Return the new parameter of this name, or else a newcomer in its position."""
    if name in new.named:
        return new.named[name]
    pairs = zip(old.named, new.named.values(), strict=False)
    return next((now for was, now in pairs if was == name and now.name not in old.named), None)


def changed_defaults(call: CallShape, old: Parameters, new: Parameters) -> dict[str, str]:
    """Return the old literal default of each parameter that a call leaves to another one now."""
    return {
        now.name: was.default
        for now in new.left_out(call)
        if (was := old.named.get(now.name)) and now.is_keyword and not now.is_required
        if was.default and was.default != now.default and was.name not in old.given(call)
        if was.default not in _PLACEHOLDERS and now.default not in _PLACEHOLDERS
    }
