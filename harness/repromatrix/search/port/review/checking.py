"""Check that a new spelling does what the old one did, where that has only been advised."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from repromatrix.search.port.model import CallShape, Rule
from repromatrix.search.port.review.inspector import CALLS, NAMES, Inspector
from repromatrix.search.port.review.rewriting import Form, names_in
from repromatrix.search.port.review.signatures import Parameters, misplaced, successor

_FEWEST_CALLS = 4
# Calling these with made-up arguments could do harm, and their results would show little.
_NOT_CALLED = ("ctypes", "multiprocessing", "os", "shutil", "signal", "socket", "subprocess")


@dataclass(frozen=True)
class RuleCheck:
    """Each check returns a sentence on how the two spellings are known to agree, or None."""

    before: Form
    step: Rule
    package: str

    @property
    def _after(self) -> Form:
        return replace(self.before, rule=None).after(self.step)

    @property
    def _new_names(self) -> list[str]:
        return names_in(self.step) + ([] if self.step.template else [self._after.name])

    def is_possible_in(self, where: Inspector) -> bool:
        names = [self.before.name, *self._new_names]
        where.want(names)
        if not all(where[name] for name in names):
            return False
        signature, call = where[self._after.name].signature(), self._after.call
        if not (signature and call) or self.step.template:
            return True
        keywords = [*self.step.keywords.values(), *self.step.added]
        return all(map(signature.lists, keywords)) and all(map(signature.takes, call.keywords))

    def within(self, where: Inspector) -> str | None:
        is_renaming = not (self.step.template or self.step.changes_arguments)
        if is_renaming and where.ask(NAMES, f"{self.before.name}={self._after.name}"):
            return f"The two are the same object in {self._release(where)}."
        return self.by_calls(where, where)

    def by_calls(self, one: Inspector, other: Inspector) -> str | None:
        before, was = self.before, one[self.before.name].signature()
        if before.use.is_member or before.name.partition(".")[0] in _NOT_CALLED or not was:
            return None
        # Two classes may make objects that look alike, and have other methods.
        if one[before.name].is_class and self._after.name != before.name:
            return None
        call = before.call or CallShape(is_starred=True)
        if call.is_starred:
            required = sum(x.is_required for x in was.positional)
            call = replace(call, positional=max(call.positional, required - len(call.keywords)))
        now = None if self.step.template else other[self._after.name].signature()
        if not (self.step.template or (now and self._binds_alike(call, was, now))):
            return None
        old_side = _question(one, [before.name], _function(before.name, call, None))
        new_source = _function(self._after.name, call, self.step)
        new_side = _question(other, self._new_names, new_source)
        if one is other:
            old_side = {key: old_side[key] + new_side[key] for key in old_side}
        parameters = [
            (x, was.named[x].default if x in was.named else None) for x in was.given(call)
        ]
        asked = old_side | {"name": before.name, "parameters": parameters, "inputs": None}
        rows = one.ask(CALLS, json.dumps(asked)) or []
        if len(rows) < _FEWEST_CALLS or not _are_telling(rows, self._must_matter(call, was, now)):
            return None
        again = rows
        if one is not other:
            again = other.ask(CALLS, json.dumps(new_side | {"inputs": [x[0] for x in rows]}))
        if not (again and _is_close([x[1] for x in rows], [x[-1] for x in again])):
            return None
        releases = " and ".join(dict.fromkeys(map(self._release, (one, other))))
        return f"The two agree on {len(rows)} generated inputs in {releases}."

    def _binds_alike(self, call: CallShape, was: Parameters, now: Parameters) -> bool:
        """Tell whether each argument keeps its meaning, and each other parameter its default."""
        step = self.step
        after = replace(self.before, call=call, rule=None).after(step).call or call
        if not (was.binds(call) and now.binds(after)) or misplaced(after, was, now):
            return False
        if call.is_starred and step.new:  # any parameter may be given
            return was.parameters == now.parameters[: len(was.parameters)]
        left_out = now.left_out(after)
        pairs = ((x, successor(x.name, was, now)) for x in was.left_out(call) if x.default)
        return all(x.default == y.default for x, y in pairs if y and y.default and y in left_out)

    def _must_matter(self, call: CallShape, was: Parameters, now: Parameters | None) -> list[int]:
        """Return the arguments that go to a parameter of another name."""
        renamed = [self.step.keywords.get(x, x) for x in call.keywords]
        by_position = now.given(call)[: call.positional] if now else [None] * call.positional
        pairs = enumerate(zip(was.given(call), [*by_position, *renamed], strict=True))
        return [at for at, (old, new) in pairs if old != new or not now]

    def _release(self, where: Inspector) -> str:
        return release(self.package, where.versions.get(self.package, ""))


def release(package: str, version: str) -> str:
    return f"{'Python' if package == 'python' else package} {version}".strip()


def _question(where: Inspector, names: Sequence[str], function: str) -> dict[str, Any]:
    imports = {*(name.partition(".")[0] for name in names), *where.modules_in(names)}
    return {"imports": sorted(imports), "functions": [function]}


def _function(name: str, call: CallShape, step: Rule | None) -> str:
    """Return the source of a function that makes a call, as a rule would write it."""
    step = step or Rule(name, "")
    if step.template:
        name = f"(lambda {step.parameters}: {step.template})" if step.parameters else step.template
    labels = [step.named.get(at) for at in range(call.positional)]
    labels += [step.keywords.get(x, x) for x in call.keywords]
    given = [f"{x}=_[{at}]" if x else f"_[{at}]" for at, x in enumerate(labels)]
    kept = [text for text, label in zip(given, labels, strict=True) if label not in step.dropped]
    added = [f"{keyword}={value}" for keyword, value in step.added.items()]
    return f"lambda *_: {name}({', '.join(kept + added)})"


def _are_telling(rows: Sequence[Any], positions: Sequence[int]) -> bool:
    """Tell whether the results vary, and do so with each of these arguments alone."""
    mattering = set()
    for (inputs, outcome, *_), (others, other, *_) in combinations(rows, 2):
        differing = [at for at, x in enumerate(inputs) if x != others[at]]
        if len(differing) == 1 and not _is_close(outcome[0], other[0]):
            mattering.add(differing[0])
    return bool(mattering) and mattering.issuperset(positions)


def _is_close(one: Any, other: Any) -> bool:
    if type(one) is not type(other):
        return False
    if isinstance(one, list):
        return len(one) == len(other) and all(map(_is_close, one, other))
    if isinstance(one, float):
        return math.isclose(one, other, rel_tol=1e-6) or (math.isnan(one) and math.isnan(other))
    return bool(one == other)
