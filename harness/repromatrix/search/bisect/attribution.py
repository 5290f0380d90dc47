"""Find what is to blame at a boundary. The date moves other packages with the searched one."""

from dataclasses import dataclass, field, replace

from repromatrix.results import Culprit
from repromatrix.search.bisect.answer import HistoryKind
from repromatrix.search.bisect.subject import Subject
from repromatrix.search.blame.answer import RootCause, further
from repromatrix.search.blame.causes import find_causes
from repromatrix.search.blame.environment_diff import EnvironmentDiff, can_compare
from repromatrix.search.blame.mixes import Mixes
from repromatrix.search.blame.pins import release_culprit
from repromatrix.search.core.algorithms import Boundary, Status
from repromatrix.search.core.criteria import Criterion, SameFailure, has_failed, how_it_fails
from repromatrix.search.core.history import History, Located
from repromatrix.search.core.space import SearchSpace
from repromatrix.study.axes import PYTHON
from repromatrix.text import sentence


@dataclass
class Attribution:
    """The causes at a boundary. They are added as they are found, so that a stop loses none."""

    changed: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    causes: list[RootCause] = field(default_factory=list)
    confirmed: bool | None = None
    alone: str = ""
    """What changing the searched package alone does, where that is not the failure sought."""

    def find(
        self, subject: Subject, history: History, located: Located, space: SearchSpace
    ) -> None:
        boundary, suspects = located.boundary, []
        good, bad = history.results[boundary.last_good], history.results[boundary.first_bad]
        name, labels = subject.name, subject.labels(boundary)
        if subject.kind is HistoryKind.RELEASES:
            python = good.cell[PYTHON]
            suspects.append(release_culprit(name, labels, boundary.exact, python, space.sources))
        if space.repro.spec.resolve_only or not can_compare(bad):
            self.causes += [RootCause([each]) for each in suspects]
            return
        mixes = mixes_at(boundary, history, space)
        self.changed = mixes.diff.changed
        # The user will put the pin on the bad end, which later releases may have broken again.
        end = history.results.get(history.last, bad)
        is_steady = isinstance(located.criterion, SameFailure)
        bad_end = end if is_steady and has_failed(end, True) and can_compare(end) else None
        for cause in find_causes(mixes, located.criterion, suspects, bad_end):
            if suspects and not self.causes:
                # A removed package comes back wherever it is needed. So if it matters only
                # together with the suspect, it is the suspect that stopped needing it.
                dropped = [each.package for each in cause.culprits if each.first_bad is None]
                kept = [each.package for each in cause.culprits if each.first_bad is not None]
                self.confirmed = kept == [name]
                if self.confirmed:
                    why = f"{name} {labels[1]} no longer brings in"
                    notes = [f"{why} {each}; requiring it is another fix" for each in dropped]
                    cause = replace(cause, culprits=suspects, notes=[*cause.notes, *notes])
            self.causes.append(cause)
            if self.confirmed is False and len(self.causes) == 1:
                self.alone = _what_it_does_alone(suspects[0], mixes, located.criterion)

    def yanked(self, history: History, boundary: Boundary) -> dict[str, str]:
        """Return the culprits whose release on the bad side has been yanked since."""
        build = history.done[boundary.first_bad].build
        culprits = (culprit for cause in self.causes for culprit in cause.culprits)
        return {
            each.package: each.first_bad
            for each in culprits
            if build and each.package in build.lock.yanked
            if each.first_bad and each.first_bad == build.lock.versions[each.package]
        }

    def sentences(self, subject: Subject) -> list[str]:
        """Return what the boundary's own sentence leaves to be said."""
        found = [self.alone] if self.alone else []
        if self.causes and (self.confirmed is False or subject.kind is not HistoryKind.RELEASES):
            found.append(self.causes[0].verdict)
        return [*found, *further(self.causes)]


def mixes_at(boundary: Boundary, history: History, space: SearchSpace) -> Mixes:
    """Return the environments between the two sides of a boundary."""
    good, bad = history.results[boundary.last_good], history.results[boundary.first_bad]
    environment = history.steps[boundary.first_bad].trial().plan.job.environment
    return Mixes(EnvironmentDiff(environment, good, bad), space, history.experiment)


def _what_it_does_alone(suspect: Culprit, mixes: Mixes, criterion: Criterion) -> str:
    """Say what became of the good side with only the suspect at its first bad release."""
    name, version = suspect.package, suspect.first_bad
    harmless = f"But changing {name} alone does not bring the failure."
    if not (isinstance(criterion, SameFailure) and version and name in mixes.diff.changes):
        return harmless
    trial = mixes.trial([name], {name: version}, f"good + {name} {version}")
    (status,) = mixes.judge([trial], criterion)
    if status is Status.SKIP:
        return f"But {name} could not be tried with nothing else changed."
    if status is Status.OTHER:
        how = how_it_fails(mixes.experiment.run([trial])[0].result)
        other = sentence(f"Changing {name} alone brings another failure: it {how}")
        return f"{other} The first failure has a cause of its own."
    return harmless if status is Status.GOOD else ""
