"""Find the first later release of one package with which a failing environment passes."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from packaging.version import Version

from repromatrix.diagnosis.missing_names import missing_name
from repromatrix.frameworks import leader_of
from repromatrix.problems import Conflict
from repromatrix.resolve.environment import public_version
from repromatrix.resolve.index import Release
from repromatrix.resolve.target import Target
from repromatrix.results import Outcome, Result, Upgrade
from repromatrix.runner.plan import SETTLING_TIME
from repromatrix.search.blame.environment_diff import values_of
from repromatrix.search.blame.mixes import Mixes
from repromatrix.search.core.algorithms import Status, first_good, strides
from repromatrix.search.core.criteria import Criterion, SameFailure, signature_of
from repromatrix.search.core.releases import is_usable
from repromatrix.search.core.trial import Trial
from repromatrix.study.axes import PYTHON
from repromatrix.system.days import today
from repromatrix.text import listed, one_line

_REPEATS = 2


@dataclass(frozen=True)
class Upgrades:
    """The bad side of `mixes`, with one package moved on and the others held where they are."""

    mixes: Mixes
    criterion: Criterion
    in_the_way: set[str] = field(default_factory=set)
    """The libraries whose bounds have kept another package's release from being tried."""
    failing: dict[str, list[Version]] = field(default_factory=dict)
    """The later releases of each package that were seen to fail in the same way."""

    def latest_failing(self, package: str) -> str | None:
        later = self.failing.get(package)
        return str(max(later)) if later else self.mixes.diff.bad_version(package)

    def later_releases(self, package: str) -> list[Release]:
        diff = self.mixes.diff
        version, spec = diff.bad_version(package), diff.environment
        if version is None or diff.is_from_address(package):
            return []
        sources = self.mixes.space.sources
        index = sources.serving(spec.indexes, spec.find_links, spec.optional_indexes).index
        target = Target.on_host(diff.bad.cell[PYTHON])
        return [
            each
            for each in index.releases(package).values()
            if each.version > Version(version) and each.ordinary and is_usable(each, target)
        ]

    def first_cure(
        self, package: str, likely: Sequence[str] = (), *, only_ends: bool = False
    ) -> tuple[Upgrade, list[str]] | None:
        """Return the first release that cures the failure, with notes on it.

        The search starts from the `likely` releases, or else the next and the newest, or strides.
        """
        releases, experiment = self.later_releases(package), self.mixes.experiment
        if not releases:
            return None
        experiment.say(f"looking for a later {package} that cures it")
        positions = range(len(releases))
        starts = [at for at in positions if str(releases[at].version) in likely]
        starts += [0, positions[-1]] if only_ends else strides(positions)
        bad = self.mixes.diff.bad
        before = _way_of_failing(bad, bad, package)
        at = first_good(starts, before, lambda at: self._try(package, releases[at]))
        if at is None or (trial := self._trial(package, releases[at])) is None:
            return None
        experiment.confirm([trial], self.criterion, _REPEATS)
        upgrade = Upgrade(package=package, version=str(releases[at].version))
        return upgrade, list(self._notes(upgrade, trial))

    def _notes(self, upgrade: Upgrade, trial: Trial) -> Iterator[str]:
        """Say what else the cure took, and what it left."""
        diff, result = self.mixes.diff, self.mixes.experiment.run([trial])[0].result
        package, named = upgrade.package, f"{upgrade.package} {upgrade.version}"
        along = [
            f"{name} {version}"
            for name, version in result.packages.items()
            if name != package and diff.bad.packages.get(name, version) != version
        ]
        if along:
            yield f"{named} brings {listed(along)}"
        if f"{package}=={upgrade.version}" in trial.plan.job.environment.overrides:
            yield f"your project's bound on {package} excludes {upgrade.version}, so raise it"
        if result.outcome is not Outcome.PASS:
            yield f"with {named} that test passes, but the run fails: {one_line(result.reason)}"

    def _try(self, package: str, release: Release) -> Hashable:
        """Return GOOD for a cure, SKIP if the release cannot be had, or else how it fails."""
        if (trial := self._trial(package, release)) is None:
            return Status.SKIP
        (done,) = self.mixes.experiment.run([trial])
        status = self.criterion.judge(trial, done)
        if status is Status.SKIP:
            return status
        if status is Status.BAD:
            self.failing.setdefault(package, []).append(release.version)
        if status is not Status.GOOD:
            return _way_of_failing(done.result, self.mixes.diff.bad, package)
        return Status.GOOD if self._is_cure(done.result, package, release) else Status.OTHER

    def _trial(self, package: str, release: Release) -> Trial | None:
        """Return the trial in which only what the release needs moves with it, and never back."""
        diff, space = self.mixes.diff, self.mixes.space
        rising: set[str] = set()
        forced: tuple[str, ...] = ()
        while True:
            cell, spec = diff.between(diff.changed, {package: str(release.version)}, rising=rising)
            spec = replace(spec, as_of=_day_of(release, spec.as_of), skips_yanked=True)
            spec = replace(spec, overrides=(*spec.overrides, *forced))
            trial = Trial(f"bad + {package} {release.version}", space.plan(cell, spec))
            (conflict,) = self.mixes.experiment.conflicts([trial.plan])
            if conflict is None:
                return trial
            needed = conflict.problem.depended_on if isinstance(conflict.problem, Conflict) else ()
            movable = {
                name
                for name in map(leader_of, needed)
                if name != package and diff.bad_version(name) and not diff.is_from_address(name)
            }
            libraries = set(conflict.problem.packages) & diff.bad.packages.keys()
            if movable - rising:
                rising |= movable
            elif space.repro.installs_project and libraries == {package} and not forced:
                # The bound is the project's own, which gives way as a pin does.
                forced = (f"{package}=={release.version}",)
            else:
                self.in_the_way.update(map(leader_of, libraries - {package, *needed}))
                return None

    def _is_cure(self, passed: Result, package: str, release: Release) -> bool:
        """Tell whether a pass had that very release, held nothing back, and lost no test."""
        bad, has = self.mixes.diff.bad, values_of(passed)
        went_back = any(
            public_version(has[name]) < public_version(version)
            for name, version in bad.packages.items()
            if name in has
        )
        failed = (test for test, outcome in bad.tests.items() if outcome == "failed")
        # A module that failed to import is listed as a test only for as long as it fails.
        is_evaded = any(
            passed.tests.get(test) in ("skipped", "xfailed")
            or (test in self.mixes.diff.good.tests and test not in passed.tests)
            for test in failed
        )
        lost = SameFailure.since(bad, passed, self.mixes.space.repro.spec)
        is_that_release = Version(has.get(package, "0")) == release.version
        return is_that_release and not (went_back or is_evaded or lost)


def _way_of_failing(result: Result, bad: Result, package: str) -> Hashable:
    """Return what two failures share if no release of the package between them is worth a try."""
    missing = result.error and missing_name(result.error, "")
    if not missing:
        return signature_of(result)
    # As a package goes on it rewords how it refuses a name, and drops one name after another.
    is_a_further_loss = missing.holder == package and missing.dotted != _lacked(bad)
    return package if is_a_further_loss else str(missing)


def _lacked(result: Result) -> str | None:
    missing = result.error and missing_name(result.error, "")
    return missing.dotted if missing else None


def _day_of(release: Release, as_of: str) -> str:
    """Return the date for what a release newly needs: its own week, or the bad side's if later."""
    if as_of == "today" or not release.date:
        return "today"
    day = (release.date + SETTLING_TIME).date()
    return max(as_of, str(day)) if day < today() else "today"
