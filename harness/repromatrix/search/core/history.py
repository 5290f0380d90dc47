"""A history: releases, days or commits in order from the good end to the bad, tried on demand."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache, partial
from pathlib import Path

from packaging.version import Version

from repromatrix.errors import InputError
from repromatrix.inputs.git import Commit, Git
from repromatrix.inputs.snapshot import Snapshot
from repromatrix.resolve.sources import Sources
from repromatrix.results import Outcome, Result, Sample
from repromatrix.runner.evaluation import Evaluation
from repromatrix.runner.plan import Plan, Runnable
from repromatrix.search.core.algorithms import (
    COARSE,
    FINE,
    Boundary,
    Status,
    find_boundary,
    step_back,
)
from repromatrix.search.core.criteria import Criterion
from repromatrix.search.core.experiment import SamplingCriterion, Trial, TrialRunner
from repromatrix.study.axes import LATEST, PYTHON, as_version
from repromatrix.study.model import UserText
from repromatrix.study.versions import axis_values, known_releases

_LOOK_BACK = timedelta(days=6 * 365)


@dataclass(frozen=True)
class Ends:
    good: str | None
    bad: str | None


@dataclass(frozen=True)
class Step:
    label: str
    trial: Callable[[], Trial]
    day: date | None = None


class History:
    def __init__(
        self,
        steps: Sequence[Step],
        trials: TrialRunner,
        *,
        of_releases: bool,
        skips_conflicts: bool = False,
    ) -> None:
        """Releases are all planned at once; commits and dates take a checkout or a lock each."""
        self.steps = steps
        self.results: dict[int, Result] = {}
        self.samples: dict[int, list[Sample]] = {}
        self.unrunnable: dict[int, str] = {}
        """The reason for each step that the plan rules out."""
        self._judged: dict[tuple[SamplingCriterion, int], Status] = {}
        self._trials = trials
        self._of_releases = of_releases
        self._skips_conflicts = skips_conflicts
        for at, step in enumerate(steps if of_releases else ()):
            plan = step.trial().plan
            if not isinstance(plan, Runnable) and plan.outcome is not Outcome.ERROR:
                self.unrunnable[at] = plan.reason

    def run(self, positions: Sequence[int]) -> list[Result]:
        untried = [at for at in dict.fromkeys(positions) if at not in self.results]
        found = self._trials.run([self.steps[at].trial() for at in untried])
        for at, done in zip(untried, found, strict=True):
            self.keep(at, done)
        return [self.results[at] for at in positions]

    def keep(self, at: int, done: Evaluation) -> None:
        """Take an evaluation for a step's result, unless the step has one."""
        self.results.setdefault(at, done.result)
        self.samples.setdefault(at, list(done.samples))

    @property
    def resolution(self) -> int:
        # Neighbouring days and commits differ less than releases, and there are far more of them.
        return FINE if self._of_releases else COARSE

    def recall(self) -> None:
        """Take in what a matrix run or an earlier search has stored."""
        steps = enumerate(self.steps if self._of_releases else ())
        self.run([at for at, step in steps if self._trials.is_stored(step.trial())])

    def judge(
        self, criterion: Criterion | SamplingCriterion, positions: Sequence[int]
    ) -> list[Status]:
        if self._skips_conflicts:
            untried = [at for at in positions if at not in self.results]
            found = self._trials.conflicts([self.steps[at].trial().plan for at in untried])
            self.unrunnable |= {at: why for at, why in zip(untried, found, strict=True) if why}
        self.run([at for at in positions if at not in self.unrunnable])
        return [self._judge(criterion, at) for at in positions]

    def _judge(self, criterion: Criterion | SamplingCriterion, at: int) -> Status:
        if at not in self.results:
            return Status.SKIP
        judge = partial(self._trials.judge, self.steps[at].trial(), self.samples[at], criterion)
        if not isinstance(criterion, SamplingCriterion):
            return judge()
        if (criterion, at) not in self._judged:  # asking again would cost more attempts
            self._judged[criterion, at] = judge()
        return self._judged[criterion, at]

    def statuses(self, criterion: Criterion | SamplingCriterion) -> dict[int, Status]:
        """Return the status of every step that was tried or ruled out."""
        tried = zip(self.results, self.judge(criterion, list(self.results)), strict=True)
        return dict.fromkeys(self.unrunnable, Status.SKIP) | dict(tried)

    def has_good_and_bad_ends(self, criterion: Criterion | SamplingCriterion) -> bool:
        return self.judge(criterion, [0, len(self.steps) - 1]) == [Status.GOOD, Status.BAD]

    def seek_good(self, criterion: Criterion | SamplingCriterion) -> bool:
        """Step back from the bad end until a step is good, and tell whether one was."""
        known, oracle = self.statuses(criterion), partial(self.judge, criterion)
        return Status.GOOD in step_back(len(self.steps) - 1, known, oracle).values()

    def search(self, criterion: Criterion | SamplingCriterion, start: int = 0) -> Boundary:
        known = {at: status for at, status in self.statuses(criterion).items() if at >= start}
        oracle = partial(self.judge, criterion)
        return find_boundary(known, oracle, self._trials.parallel, self.resolution)


def releases_between(
    package: str, ends: Ends, sources: Sources, *, every_release: bool = False
) -> dict[Version, date | None]:
    """Return the releases from the good end, or the first, to the bad end, or the newest."""
    good, bad = (
        _one_release(package, text, flag, sources)
        for text, flag in ((ends.good, "--good"), (ends.bad, "--bad"))
    )
    if package == PYTHON:
        by_patch = any(len(end.release) > 2 for end in (good, bad) if end)
        known: dict[Version, date | None] = dict.fromkeys(
            sources.pythons.released if by_patch else sources.pythons.minors
        )
    else:
        known = {
            version: release.date.date() if release.date else None
            for version, release in known_releases(
                package, "--package", sources, fresh=True
            ).items()
            if release.ordinary or every_release or version in (good, bad)
        }
    known = dict.fromkeys(filter(None, (good, bad))) | known
    last = bad or max(known)
    if good == last:
        raise InputError(
            f"--good and --bad are both {package} {good}. Give two different releases."
        )
    low, high = sorted((good or min(known), last))
    between = sorted((v for v in known if low <= v <= high), reverse=bool(good and good > last))
    return {version: known[version] for version in between}


def yanked_within(package: str, ends: tuple[str, str], sources: Sources) -> list[str]:
    """Return the yanked releases from one version to another, both included."""
    low, high = sorted(map(Version, ends))
    releases = {} if package == PYTHON else sources.index.releases(package)
    return [
        str(version)
        for version, release in releases.items()
        if low <= version <= high and release.yanked
        if version in (low, high) or not version.is_prerelease
    ]


def _one_release(package: str, text: str | None, flag: str, sources: Sources) -> Version | None:
    if text is None:
        return None
    if not as_version(text) and text.lower() != LATEST:
        raise InputError(f"{flag}: {text!r} is not one version of {package}. Write it as 0.4.30.")
    return Version(axis_values(package, UserText(text, flag), sources)[0])


def release_steps(
    releases: dict[Version, date | None], plan: Callable[[str], Plan], prefix: str = ""
) -> list[Step]:
    def trial(version: str) -> Trial:
        return Trial(prefix + version, plan(version))

    return [Step(str(v), cache(partial(trial, str(v))), day) for v, day in releases.items()]


def looks_like_day(text: str) -> bool:
    return bool(re.fullmatch(r"(?i)today|\d{4}-\d\d?-\d\d?", text))


def _parse_day(text: str) -> date | None:
    today = datetime.now(UTC).date()
    try:
        return today if text.lower() == "today" else datetime.strptime(text, "%Y-%m-%d").date()
    except ValueError:
        return None


def day_steps(ends: Ends, plan: Callable[[date], Plan]) -> list[Step]:
    today = datetime.now(UTC).date()
    bad = _parse_day(ends.bad or "today")
    good = _parse_day(ends.good) if ends.good else bad and bad - _LOOK_BACK
    if not good or not bad or max(good, bad) > today or min(good, bad).year < 2005:
        raise InputError("--good and --bad must both be real dates up to today, as 2024-03-31.")
    if good == bad:
        raise InputError(f"--good and --bad are both {good}. Give two different dates.")

    def trial(day: date) -> Trial:
        return Trial(str(day), plan(day))

    stride = timedelta(days=1 if good < bad else -1)
    days = (good + n * stride for n in range(abs((bad - good).days) + 1))
    return [Step(str(day), cache(partial(trial, day)), day) for day in days]


def commits_between(ends: Ends, repository: Path, default_bad: str, git: Git) -> list[Commit]:
    good = ends.good and git.commit(repository, ends.good)
    bad = git.commit(repository, ends.bad or default_bad)
    if good == bad:
        raise InputError(f"--good and --bad are both {bad[:10]}. Give two different commits.")
    commits = git.history(repository, good, bad)
    if good and not commits:
        commits = git.history(repository, bad, good)[::-1]
    if not commits:
        raise InputError(
            "--good and --bad are on different branches. One must descend from the other."
        )
    return commits


def commit_steps(
    commits: Sequence[Commit], plan: Plan, check_out: Callable[[str], Snapshot]
) -> list[Step]:
    def trial(commit: Commit) -> Trial:
        return Trial(commit.sha[:10], plan, check_out(commit.sha))

    return [Step(each.sha[:10], cache(partial(trial, each)), each.date.date()) for each in commits]
