"""Try environments that lie between a good and a bad one, and keep them installable."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from repromatrix.frameworks import FRAMEWORKS
from repromatrix.problems import Conflict
from repromatrix.search.blame.environment_diff import TOOL, EnvironmentDiff
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.criteria import Criterion
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.releases import release_day
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.study.axes import PACKAGE_KIND, PYTHON, kind_of
from repromatrix.study.cells import quote_value


@dataclass(frozen=True)
class Mixes:
    """A mix is the good side with some of the changes applied."""

    diff: EnvironmentDiff
    space: SearchSpace
    experiment: Experiment
    dependencies: set[str] = field(default_factory=set)
    """The packages that a conflict named as another's dependency."""
    _lessons: list[tuple[set[str], set[str]]] = field(default_factory=list)
    """From each conflict so far: changes that were applied, and those that they needed."""

    def oldest_first(self) -> list[str]:
        """Return the changes by date. A release needs only earlier ones, so few mixes conflict."""

        def day(change: str) -> date:
            version = self.diff.changed[change][1]
            if not version or kind_of(change) is not PACKAGE_KIND or change.startswith(TOOL):
                return date.max
            return release_day(self.space.sources.index, change, version) or date.max

        return sorted(self.diff.changes, key=day)

    def trial(
        self,
        applied: Collection[str],
        at: Mapping[str, str] | None = None,
        label: str | None = None,
    ) -> Trial:
        return Trial(
            label or self._label(applied), self.space.plan(*self.diff.between(applied, at))
        )

    def judge(self, trials: Sequence[Trial], criterion: Criterion) -> list[Status]:
        conflicts = self.experiment.conflicts([each.plan for each in trials])
        sound = [each for each, conflict in zip(trials, conflicts, strict=True) if not conflict]
        statuses = iter(self.experiment.judge(sound, criterion))
        return [Status.SKIP if conflict else next(statuses) for conflict in conflicts]

    def completed(self, applied: frozenset[str]) -> frozenset[str]:
        """Add the changes that each conflict names, until the mix resolves. Nothing is run."""
        grown = set(applied)
        while len(grown) < len(self.diff.changes):
            learnt = (more for made, more in self._lessons if made <= grown and more - grown)
            if not (more := next(learnt, None)):
                named = self._in_conflict(grown) or set()
                if not (more := named - grown):
                    break
                self._lessons.append((named & grown or set(grown), more))
            grown |= more
        if len(applied) == 1 and len(grown) > 2:
            # A conflict may also name a package that it only passes through.
            for other in sorted(grown - applied):
                if self._in_conflict(grown - {other}) is None:
                    grown.remove(other)
        return frozenset(grown)

    def holding_back(self, change: str, version: str | None) -> set[str] | None:
        """Return the changes that can all be made while one stays at a version, or is not made."""
        at = {change: version} if version else {}
        applied = set(self.diff.changes) - (set() if version else {change})
        while (named := self._in_conflict(applied, at)) is not None:
            if not (dropped := (named & applied) - {change}):
                return None
            applied -= dropped
        return applied

    def _in_conflict(
        self, applied: Collection[str], at: Mapping[str, str] | None = None
    ) -> set[str] | None:
        """Return the changes that a mix's conflict is about, or None if it has no conflict."""
        (conflict,) = self.experiment.conflicts([self.trial(applied, at).plan])
        if conflict is None:
            return None
        problem, changes = conflict.problem, set(self.diff.changes)
        if isinstance(problem, Conflict):
            self.dependencies.update(map(self.diff.moves_with, problem.depended_on))
        # A framework's stack refuses a Python without naming either.
        named = problem.packages or (PYTHON, *FRAMEWORKS)
        return changes.intersection(map(self.diff.moves_with, named))

    def _label(self, applied: Collection[str]) -> str:
        names = sorted(applied)
        if len(names) > 2:
            return f"good + {len(names)} changes, {names[0]} to {names[-1]}"
        values = ((name, self.diff.changed[name][1]) for name in names)
        shown = [f"{k} {'removed' if x is None else quote_value(k, x)}" for k, x in values]
        return f"good + {', '.join(shown)}" if names else "good"
