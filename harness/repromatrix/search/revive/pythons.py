"""Which Pythons a candidate may have. `PythonChooser` ranks them."""

from dataclasses import dataclass, replace

from repromatrix.diagnosis import distributions
from repromatrix.resolve.environment import EnvironmentSpec
from repromatrix.resolve.index import Index
from repromatrix.runner.python_choice import PythonChooser
from repromatrix.search.core import releases
from repromatrix.search.revive.candidate import (
    Action,
    Candidate,
    environment_of,
)
from repromatrix.search.revive.evidence import Evidence, today


@dataclass(frozen=True)
class AllowedPythons:
    evidence: Evidence
    index: Index
    chooser: PythonChooser

    def of(self, candidate: Candidate) -> list[str]:
        """Return those that the user and the failures so far allow, the best first."""
        anew, asked = candidate.on_another_python(), self.evidence.pythons
        named = None if anew.of(Action.UNPIN) else self.evidence.python
        ranked = [fit.python for fit in self.chooser.rank(self._spec(anew), None, named)]
        allowed = (x for x in dict.fromkeys((*ranked, *asked)) if x in (asked or ranked))
        return [x for x in allowed if self._suits(replace(anew, python=x))]

    def can_stay(self, candidate: Candidate) -> bool:
        """Tell whether it has a Python, and no range that failures have shown needs another."""
        if not (candidate.python and self._suits(candidate)):
            return False
        if not candidate.of(Action.BOUND) or self._can_be_had(candidate, candidate.python):
            return True
        anew = candidate.on_another_python()
        return not any(self._can_be_had(anew, python) for python in self.of(anew))

    def _can_be_had(self, candidate: Candidate, python: str) -> bool:
        return not self.chooser.fit(python, self._spec(candidate)).obstacles

    def _spec(self, candidate: Candidate) -> EnvironmentSpec:
        """Describe what the program is likely to end up with, for choosing its Python."""
        evidence = self.evidence
        lists = environment_of(evidence, replace(candidate, python=None))
        known = {x for each in evidence.imports.certain for x in distributions.curated(each)[:1]}
        known |= {x.subject for x in candidate.of(Action.BOUND)}
        # Old code meets fewer surprises on the usual Python than on today's newest.
        is_usual = candidate.day == today() and not candidate.of(Action.UNPIN)
        return EnvironmentSpec(
            requires=(*lists.requires, *sorted(known - set(lists.names))),
            constraints=lists.constraints,
            requires_python=evidence.requires_python,
            as_of="today" if is_usual else str(candidate.day),
        )

    def _suits(self, candidate: Candidate) -> bool:
        """Tell whether its Python is in every range that failures have shown, and has them."""
        target = candidate.target
        return all(target.meets(x.value) for x in candidate.of(Action.PYTHON)) and all(
            any(
                releases.is_usable(x, target)
                for x in candidate.releases_of(bound.subject, self.index)
            )
            for bound in candidate.of(Action.BOUND)
        )
