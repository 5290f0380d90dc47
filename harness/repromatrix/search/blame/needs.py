"""Find which changes cannot be installed without which others, by resolving and never running."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from repromatrix.search.blame.environment_diff import EnvironmentDiff
from repromatrix.search.core.experiment import TrialRunner
from repromatrix.search.core.space import SearchSpace

_WORD = re.compile(r"[A-Za-z0-9][\w.-]*")
_DEPENDED_ON = re.compile(r"depends? on ([\w.-]+)")


@dataclass(frozen=True)
class Needs:
    of: dict[str, set[str]] = field(default_factory=dict)
    """For a change, all the others that must be made with it."""
    dependencies: set[str] = field(default_factory=set)
    """The packages that a conflict named as another's dependency."""

    def needing(self, name: str) -> set[str]:
        return {other for other, needed in self.of.items() if name in needed}


def find_needs(diff: EnvironmentDiff, space: SearchSpace, trials: TrialRunner) -> Needs:
    """Make each change alone, and add the changes that its conflict names until it resolves."""
    changes, needs = diff.changes, Needs()
    if diff.as_listed or len(changes) < 2:
        return needs

    def conflicts(sets: Collection[Collection[str]]) -> list[str | None]:
        return trials.conflicts([space.plan(*diff.between(each)) for each in sets])

    def named_in(words: Collection[str]) -> set[str]:
        names = (diff.moves_with(canonicalize_name(word).strip("-")) for word in words)
        return set(changes).intersection(names)

    growing = {name: {name} for name in changes}
    while growing:
        asked, growing = growing, {}
        for (name, applied), conflict in zip(asked.items(), conflicts(asked.values()), strict=True):
            if conflict is None:
                needs.of[name] = applied - {name}
            elif more := named_in(_WORD.findall(conflict)) - applied:
                growing[name] = applied | more
                needs.dependencies.update(named_in(_DEPENDED_ON.findall(conflict)))
    for name, needed in needs.of.items():
        # A message may also name a package that it only passes through.
        for other in sorted(needed) if len(needed) > 1 else ():
            if conflicts([{name, *needed} - {other}]) == [None]:
                needed.remove(other)
    for name, needed in needs.of.items():
        while indirect := set().union(*(needs.of.get(x, ()) for x in needed)) - {name, *needed}:
            needed |= indirect
    return needs
