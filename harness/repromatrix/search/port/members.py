"""Review the code's uses together with the methods that failures have pointed to."""

from collections import Counter
from collections.abc import Iterable

from repromatrix.search.port.code.program import Code
from repromatrix.search.port.model import Gap, Review, Rule, Rules, Use
from repromatrix.search.port.review.reviewer import Reviewer
from repromatrix.search.port.review.table import members_on_failure
from repromatrix.search.port.watching import OWN_CLASS, UseWatcher
from repromatrix.search.revive.tried import Prepared, Tried

_COMMON_MEMBERS = {name for kind in (list, dict, set, str, int) for name in dir(kind)}


class Members:
    """Only a run of the old program shows to which class a method belongs."""

    def __init__(self, code: Code, old: Tried, watcher: UseWatcher, reviewer: Reviewer) -> None:
        self._code, self._old, self._watcher, self._reviewer = code, old, watcher, reviewer
        self._receivers: dict[str, list[Use]] = {}
        """For each member that was looked into, its executed uses with their classes."""
        self._named: set[str] = set()
        """The members that an error has named. The others were only near one."""

    def suspect(self, named: set[str], near: set[str]) -> bool:
        """Take some members into every later review. Return whether that adds any use."""
        is_new = self._learn_classes(named | near) or any(
            self._receivers[x] for x in named - self._named
        )
        self._named |= named
        return is_new

    def review(self, prepared: Prepared) -> Review:
        named = [x for member in sorted(self._named) for x in self._receivers[member]]
        near = [x for k, uses in self._receivers.items() if k not in self._named for x in uses]
        reviews = [
            self._reviewer.review([*self._code.uses, *_of_libraries(near)], self._old, prepared)
        ]
        if theirs := _of_libraries(named):
            reviews.append(self._reviewer.review(theirs, self._old, prepared, has_failed=True))
        rules = {use: rule for each in reviews for use, rule in each.rules.items()}
        gaps = {use: gap for each in reviews for use, gap in each.gaps.items()}
        defaults = {use: rule for each in reviews for use, rule in each.defaults.items()}
        # One place has one spelling, whichever class comes by.
        for use in (*named, *near):
            others = [x for x in (*named, *near) if x.place == use.place and x != use]
            if others:
                defaults.pop(use, None)
            edits = (rules[x].member_edit if x in rules else None for x in others)
            if use in rules and any(edit != rules[use].member_edit for edit in edits):
                why = f"{use.name} must change, but values of other classes come here too."
                gaps[use] = Gap(why, use.name.partition(".")[0])
        rules = {use: rule for use, rule in rules.items() if use not in gaps}
        first = {x.place: x for x in reversed(rules) if x.is_member}
        rules = {k: x for k, x in rules.items() if not k.is_member or first[k.place] == k}
        return Review(rules, gaps, defaults)

    def of_changed_classes(self, prepared: Prepared) -> Rules:
        """Return the table's rules for methods whose values may now be of another class."""
        names = members_on_failure(self._old.result.packages)
        members = {name.rpartition(".")[2] for name in names}
        self._learn_classes(members)
        met = [use for member in sorted(members) for use in self._receivers[member]]
        classes_at = Counter(use.place for use in met)
        alone = [x for x in met if x.name in names and classes_at[x.place] == 1]
        return self._reviewer.review(alone, self._old, prepared, has_failed=True).rules

    def unexecuted(self, rules: Rules) -> dict[Use, Rule]:
        """Return the places that were never executed, and look just like a member with a rule."""
        found: dict[Use, Rule] = {}
        for member, executed in self._receivers.items():
            theirs = _of_libraries(executed)
            if theirs and member not in _COMMON_MEMBERS and all(x in rules for x in theirs):
                rule, seen = rules[theirs[0]], {use.place for use in executed}
                if rule.new or rule.template:
                    found |= {x: rule for x in self._code.members(member) if x.place not in seen}
        return found

    def _learn_classes(self, members: set[str]) -> bool:
        new = sorted(members - self._receivers.keys())
        uses = [use for member in new for use in self._code.members(member)]
        found = self._watcher.receivers(self._old, uses)
        self._receivers |= {k: [x for x in found if x.name.endswith(f".{k}")] for k in new}
        return bool(found)


def _of_libraries(members: Iterable[Use]) -> list[Use]:
    return [use for use in members if use.name.rpartition(".")[0] != OWN_CLASS]
