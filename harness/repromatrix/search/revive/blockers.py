"""Name the one change, between an environment that is good and the next, that breaks a program."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from repromatrix.search.blame.environment_diff import TOOL, EnvironmentDiff
from repromatrix.search.blame.mixes import Mixes
from repromatrix.search.core.algorithms import COARSE, Status, find_boundary, minimize
from repromatrix.search.core.trial import Trial
from repromatrix.search.names.search import NameProbes
from repromatrix.search.revive.candidate import Action
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.suspects import first_lacking, kind_of_failure, suspects
from repromatrix.search.revive.tried import Prepared, Tried
from repromatrix.study.axes import PYTHON
from repromatrix.study.job import Overlay
from repromatrix.text import listed


@dataclass(frozen=True)
class Blocker:
    package: str
    """A distribution, or `python`."""
    last_good: str | None
    first_bad: str | None
    """None where no release is to blame, as when the newest has a cap."""
    failed: Tried
    """The run that shows it, or else the environment that cannot be locked."""
    capped: str | None = None
    """The release, such as `jax 0.7.0`, that this package's own requirements keep out."""
    beside: tuple[str, ...] = ()
    """The earlier blockers, which were held back when this one was found."""

    def __str__(self) -> str:
        name, because = _shown(self.package), self.failed.because
        if self.capped:
            what = f"{name} {self.last_good} keeps out {self.capped}"
        elif self.last_good and self.first_bad:
            what = f"{name} {self.last_good} → {self.first_bad}"
        else:
            what = f"{name} {self.first_bad}" if self.first_bad else name
        held = f"with {listed([_shown(x) for x in self.beside])} held back, " if self.beside else ""
        return f"{held}{what}: {because}"


class Dissection:
    """Runs mixes of the two environments, as `blame` does."""

    def __init__(
        self,
        good: Tried,
        bad: Tried,
        installer: Installer,
        attempt: Callable[[Prepared], Tried],
        is_good: Callable[[Tried], bool],
    ) -> None:
        self._bad, self._attempt, self._is_good = bad, attempt, is_good
        job = replace(bad.job, overlay=Overlay(), outputs=())
        self._space = replace(installer.space, jobs=[job])
        self._experiment = installer.experiment
        # What was added to mend a failure belongs to every mix.
        has = bad.result.packages
        added = {
            x.subject: has[x.subject] for x in bad.candidate.of(Action.ADD) if x.subject in has
        }
        gone = {
            x.subject for x in bad.candidate.changes if x.action in (Action.DROP, Action.EXCLUDE)
        }
        kept = {k: x for k, x in good.result.packages.items() if k in has or k not in gone}
        before = good.result.model_copy(update={"packages": added | kept})
        new = frozenset(has.keys() - before.packages.keys())
        self._diff = EnvironmentDiff(job.environment, before, bad.result, brought_in=new)
        self._mixes = Mixes(self._diff, self._space, self._experiment)
        self._ran: dict[frozenset[str], Tried] = {frozenset(self._diff.changes): bad}

    def blocker(self) -> Blocker:
        bad, changes = self._bad, self._mixes.oldest_first()
        likely = [x for x in dict.fromkeys((*suspects(bad), PYTHON)) if x in changes]
        if not bad.lock and PYTHON in changes:
            return Blocker(PYTHON, *self._diff.changed[PYTHON], bad)
        if not (bad.lock and changes):
            name = next(iter(suspects(bad)), f"the releases of {bad.candidate.day}")
            return Blocker(name, *self._diff.changed.get(name, (None, None)), bad)
        for alone in (self._mixes.completed(frozenset([x])) for x in likely[:2]):
            if self._judge([alone]) == [Status.BAD]:
                changes = [x for x in changes if x in alone]
                break
        found = minimize(changes, self._judge, complete=self._mixes.completed)
        failing = frozenset((*found.culprits, *found.prerequisites))
        culprit = next((x for x in likely if x in found.culprits), found.culprits[0])
        without = {x for x in failing if culprit not in self._mixes.completed(frozenset([x]))}
        # The good side may differ in more than versions, and then no version is shown to matter.
        if not without and self._judge([without]) == [Status.BAD]:
            return Blocker(f"the releases of {bad.candidate.day}", None, None, bad)
        return self._narrowed(culprit, failing, found.prerequisites)

    def _narrowed(self, culprit: str, failing: frozenset[str], loose: Sequence[str]) -> Blocker:
        """Bisect the culprit's own releases."""
        name, failed = culprit.removeprefix(TOOL), self._ran.get(failing, self._bad)
        old, new = self._diff.changed[culprit]
        if not (old and new) or culprit == PYTHON:
            return Blocker(name, old, new, failed)
        known = self._space.sources.index.releases(name).values()
        between = (x for x in known if x.ordinary and Version(old) < x.version < Version(new))
        versions = [old, *(str(x.version) for x in between), new]
        failures = {len(versions) - 1: failed}

        def status(at: int) -> Status:
            mix = self._mixes.trial(failing, {culprit: versions[at]}, f"{name} {versions[at]}")
            plan = self._space.plan(*self._diff.between(failing, {culprit: versions[at]}, loose))
            if not (tried := self._run(replace(mix, plan=plan))):
                return Status.SKIP
            failures[at] = tried
            return self._status(tried)

        seen = {0: Status.GOOD, len(versions) - 1: Status.BAD}
        line, probes = list(map(Version, versions)), NameProbes(self._space, self._experiment)
        if len(line) > 3 and (likely := first_lacking(failed, name, line, probes)):
            around = (line.index(likely), line.index(likely) - 1)
            seen |= {at: status(at) for at in around if at not in seen}
        found = find_boundary(seen, lambda x: list(map(status, x)), resolution=COARSE // 4)
        at = found.first_bad
        return Blocker(name, versions[found.last_good], versions[at], failures[at])

    def _judge(self, sets: Sequence[Collection[str]]) -> list[Status]:
        statuses = []
        for applied in map(frozenset, sets):
            tried = self._ran.get(applied) or self._run(self._mixes.trial(applied))
            statuses.append(self._status(tried) if tried else Status.SKIP)
            if tried:
                self._ran[applied] = tried
        return statuses

    def _run(self, trial: Trial) -> Tried | None:
        candidate = replace(self._bad.candidate, python=trial.plan.job.cell.python)
        resolution = self._experiment.resolve(trial.plan)
        prepared = Prepared(candidate, replace(trial, is_strict=True), resolution)
        return self._attempt(prepared) if prepared.lock else None

    def _status(self, tried: Tried) -> Status:
        if self._is_good(tried):
            return Status.GOOD
        if kind_of_failure(tried) == kind_of_failure(self._bad):
            return Status.BAD
        return Status.OTHER if tried.result.outcome.ran else Status.SKIP


def _shown(package: str) -> str:
    return "Python" if package == PYTHON else package
