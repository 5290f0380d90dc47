"""Say which switches are worth trying, in groups, the likeliest first."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from packaging.version import Version

from repromatrix.frameworks import frameworks_among
from repromatrix.frameworks.protocol import Framework, Option
from repromatrix.results import Result
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.questions import ask
from repromatrix.search.core.trial import Trial
from repromatrix.search.switches.board import Switch, Switchboard, variables_of
from repromatrix.study.axes import UNSET, VARIABLE_KIND, kind_of

Group = list[Switch]
_OUR_PREFIX = "REPROMATRIX_"
_NOT_LOADED = {"ImportError", "ModuleNotFoundError", "NameError", "SyntaxError"}
"""No option brings back a module or a name."""
_MISUSED = {"AttributeError", "TypeError", "KeyError", "NotImplementedError"}
"""An earlier default may bring back an interface, and nothing that the compiler does will."""


@dataclass(frozen=True)
class Candidates:
    good: Trial | None
    board: Switchboard
    sides: tuple[Result, Result]
    experiment: Experiment

    def of_axes(self) -> list[Switch]:
        """Return the other values of the study's variable axes."""
        found = (
            Switch(axis.removeprefix(VARIABLE_KIND.prefix), value)
            for cell in self.board.space.cells
            for axis, value in cell.items()
            if kind_of(axis) is VARIABLE_KIND
        )
        return self._useful(found)

    def groups(self) -> Iterator[Group]:
        """Yield the groups that hold something new. An environment is asked only when needed."""
        seen: set[Switch] = set()
        for group in map(self._useful, self._all_groups()):
            if not seen.issuperset(group):
                seen.update(group)
                yield group

    def _all_groups(self) -> Iterator[Group]:
        yield (variables := self._as_on_good_side())
        (good, bad), error = self.sides, self.sides[1].error
        frameworks = frameworks_among(good.packages.keys() & bad.packages.keys())
        for framework in frameworks:
            old, new = (Version(side.packages[framework.name]) for side in self.sides)
            yield [_switch(*x) for x in framework.switches(old, new)] if old < new else []
        for framework in frameworks if not (error and error.type in _NOT_LOADED) else ():
            if framework.options and (variables or self._differs_in(framework)):
                yield from self._listed(framework, wide=not (error and error.type in _MISUSED))

    def _differs_in(self, framework: Framework) -> bool:
        good, bad = (
            (side.packages[framework.name], side.packages.get(framework.runtime or ""), side.device)
            for side in self.sides
        )
        return good != bad

    def _as_on_good_side(self) -> Group:
        if self.good is None:
            return []
        good, bad = (variables_of(x.plan.job) for x in (self.good, self.board.trial))
        names = (x for x in good | bad if good.get(x) != bad.get(x))
        return [Switch(x, good.get(x, UNSET)) for x in names if not x.startswith(_OUR_PREFIX)]

    def _listed(self, framework: Framework, *, wide: bool) -> Iterator[Group]:
        self.experiment.say(f"asking {framework.name} for its options")
        options = self._options(framework, self.board.trial)
        before = {x.name: x.default for x in self._options(framework, self.good)}
        changed = [x for x in options if before.get(x.name, x.default) != x.default]
        new = [x for x in options if before and x.name not in before]
        # What is new and on is a change of behaviour too, even if it is only a check.
        undone = [_switch(x.variable, before[x.name]) for x in changed]
        undone += [_switch(x.variable, v) for x in new if x.rank == 0 for v in x.others]
        # These may well change numbers: that is what is asked of them.
        yield [x for x, how in self._vetted(framework, undone) if how != "fails"]
        loners: Group = []
        for rank in sorted({x.rank for x in options}) if wide else ():
            tier = [x for x in options if x.rank == rank and x.may_cure]
            tier.sort(key=lambda x: x not in new)
            # Two values of one option cannot be in one group.
            for row in zip_longest(*([_switch(x.variable, v) for v in x.others] for x in tier)):
                vetted = self._vetted(framework, [x for x in row if x and x not in undone])
                yield [x for x, how in vetted if how == "same"]
                # What changes numbers by itself would hide another's cure.
                loners += [x for x, how in vetted if how == "differs"]
        yield from ([each] for each in loners)

    def _options(self, framework: Framework, trial: Trial | None) -> list[Option]:
        device = "gpu" if self.board.trial.plan.job.cell.wants_gpu else "cpu"
        listed = self._ask(framework, trial, {"device": device}) if trial else None
        return [Option(**each) for each in listed or ()]

    def _vetted(self, framework: Framework, group: Sequence[Switch]) -> list[tuple[Switch, str]]:
        question = {"vet": [[x.variable, x.value] for x in group]}
        found = self._ask(framework, self.board.trial, question) if group else None
        return list(zip(group, found or ["same"] * len(group), strict=True))

    def _ask(self, framework: Framework, trial: Trial, question: dict[str, Any]) -> Any:
        """Ask the release alone, so that the stored answer serves any program and variables."""
        assert framework.options
        job, text = trial.plan.job, json.dumps(question)
        env = {k: x for k, x in job.repro.spec.env.items() if not k.startswith(_OUR_PREFIX)}
        repro = job.repro.with_keys(env=env)
        job = replace(job, repro=repro, cell=job.cell.without(list(job.cell.settings)))
        plan = self.board.space.plan_job
        return ask(framework.options, [[text]], job, plan, self.experiment, trial.source).get(text)

    def _useful(self, switches: Iterable[Switch]) -> Group:
        return list(filter(self.board.changes, dict.fromkeys(switches)))


def _switch(variable: str, value: str) -> Switch:
    return Switch(variable, value, adds=value.startswith("--"))
