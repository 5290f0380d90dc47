"""Run the program to learn which of its uses are executed, and on values of which classes."""

import ast
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.port.code.program import Code
from repromatrix.search.port.model import Rule, Use
from repromatrix.search.revive.tried import Tried
from repromatrix.study.job import USES, Overlay

# The project's build has no probe, and may import the watched files too.
_NOTE = (
    "__import__('builtins').getattr("
    "__import__('sys').modules.get('_repromatrix_probe'), 'note_use', lambda _, value: value)"
)
OWN_CLASS = "builtins.object"


@dataclass(frozen=True)
class _Class:
    name: str
    is_public: bool
    is_base: bool
    """False for a class that only claims the value as an instance."""
    is_in_copy: bool
    package: str
    defines: Sequence[str]
    has: Sequence[str]


@dataclass(frozen=True)
class _Receiver:
    classes: Sequence[_Class]
    """Its class, then the bases. A module or a class, which is no instance, has none."""
    attributes: Sequence[str]


@dataclass(frozen=True)
class UseWatcher:
    space: SearchSpace
    experiment: Experiment
    code: Code

    def receivers(self, old: Tried, uses: Sequence[Use]) -> list[Use]:
        """Return each member use that is executed, once for each library's class that it meets.

        A member of the user's own counts as one of `OWN_CLASS`, since an edit that suits the
        library's class would break it.
        """
        found = []
        for use, receivers in self._watch(old, {}, uses).items():
            member = use.name.rpartition(".")[2]
            names = sorted({_holder(each, member, old) or OWN_CLASS for each in receivers})
            found += [replace(use, name=f"{name}.{member}") for name in names]
        return found

    def executed(self, tried: Tried, rules: Mapping[Use, Rule], uses: Sequence[Use]) -> set[Use]:
        """Return those of some uses that the program reaches, as these rules edit it."""
        return set(self._watch(tried, rules, uses))

    def _watch(
        self, tried: Tried, rules: Mapping[Use, Rule], uses: Sequence[Use]
    ) -> dict[Use, list[_Receiver]]:
        if not uses:
            return {}
        files = {**tried.job.overlay, **self.code.watched(rules, uses, _NOTE)}
        job = replace(tried.job, overlay=Overlay(files), outputs=(USES,))
        done = self.experiment.peek(replace(tried.trial, plan=self.space.plan_job(job)))
        notes = done.files[USES].read_text(encoding="utf-8") if USES in done.files else ""
        met = defaultdict(list)
        for line in dict.fromkeys(notes.splitlines()):
            try:
                number, classes, attributes = ast.literal_eval(line)
            except SyntaxError:
                continue  # its process was killed while writing it
            met[number].append(_Receiver([_Class(**each) for each in classes], attributes))
        return {uses[number]: met[number] for number in sorted(met)}


def _holder(receiver: _Receiver, member: str, old: Tried) -> str | None:
    """Return the library's class from which a value has a member, or None if it is not theirs."""
    evidence = old.candidate.evidence
    project = (evidence.repository.name or "").replace("-", "_")

    def is_own(each: _Class) -> bool:
        is_installed = each.package == project or evidence.modules.is_at_top(each.package)
        return each.is_in_copy or is_installed

    bases = [each for each in receiver.classes if each.is_base]
    definer = next((each for each in bases if member in each.defines), None)
    if own := [each for each in bases if is_own(each)]:
        is_dynamic = definer is None and any("__getattr__" in each.defines for each in own)
        if is_dynamic or member in receiver.attributes or definer in own:
            return None
    theirs = [each for each in bases if not is_own(each)]
    if definer:
        theirs = [each for each in theirs if member in each.has]
    if not theirs:
        return None
    first = theirs[0]
    # An inner class goes by the one that stands for it, and a private one by a public base.
    claiming = (x for x in receiver.classes if not x.is_base and (member in x.has or not definer))
    inherited = theirs[: theirs.index(definer) + 1] if definer in theirs else []
    at_top = [first] if first.name.count(".") == 1 else []
    choices = (*at_top, *claiming, first, *inherited[-1:])
    return next((each for each in choices if each.is_public), first).name
