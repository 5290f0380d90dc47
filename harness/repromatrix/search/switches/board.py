"""Make the trials of a program with switches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.study.axes import UNSET, VARIABLE_KIND
from repromatrix.study.job import Job

_MOST_NAMED = 2


class Switch(NamedTuple):
    variable: str
    value: str
    adds: bool = False
    """Whether the value is a flag, to add to those that the variable has."""


def variables_of(job: Job) -> dict[str, str]:
    program = job.program()
    return {**program.variables, **program.passed}


@dataclass(frozen=True)
class Switchboard:
    trial: Trial
    space: SearchSpace
    time_limit: float
    """A switch may make the program hang or crawl, which is not worth the repro's own limit."""

    def changes(self, switch: Switch) -> bool:
        had = self._own.get(switch.variable, UNSET)
        return switch.value not in (had.split() if switch.adds else [had])

    def settings(self, switches: Sequence[Switch]) -> list[str]:
        """Return each variable with its whole value, as a user is to set it."""
        values = self._values(switches).items()
        return [f"{name} unset" if x == UNSET else f"{name}={x}" for name, x in values]

    def trial_with(self, switches: Sequence[Switch]) -> Trial:
        job = self.trial.plan.job
        axes = {VARIABLE_KIND.prefix + name: x for name, x in self._values(switches).items()}
        named = ", ".join(self.settings(switches))
        if len(switches) > _MOST_NAMED:
            first, last = (x.value if x.adds else x.variable for x in (switches[0], switches[-1]))
            named = f"{len(switches)} switches, from {first} to {last}"
        limit = min(job.repro.spec.time_limit, self.time_limit)
        repro = job.repro.with_keys(timeout=limit)
        plan = self.space.plan_job(replace(job, repro=repro, cell=job.cell | axes))
        return replace(self.trial, label=f"{self.trial.label} with {named}", plan=plan)

    @cached_property
    def _own(self) -> dict[str, str]:
        return variables_of(self.trial.plan.job)

    def _values(self, switches: Sequence[Switch]) -> dict[str, str]:
        values: dict[str, str] = {}
        for name, value, adds in switches:
            had = values.get(name, self._own.get(name, "")) if adds else ""
            values[name] = f"{had} {value}" if had else value
        return values
