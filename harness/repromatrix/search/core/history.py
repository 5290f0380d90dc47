"""A history: steps in order from the good end to the bad, which are tried on demand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, partial

from packaging.version import Version

from repromatrix.errors import InputError
from repromatrix.resolve.sources import Sources
from repromatrix.results import Failure, Outcome, Result
from repromatrix.runner.evaluation import Evaluation
from repromatrix.runner.plan import Plan, Runnable
from repromatrix.search.core.algorithms import (
    COARSE,
    FINE,
    Boundary,
    Status,
    boundary_in,
    find_boundary,
    step_back,
)
from repromatrix.search.core.criteria import Criterion, signature_of
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.trial import Trial
from repromatrix.study.axes import PYTHON, as_version
from repromatrix.study.model import UserText
from repromatrix.study.versions import axis_values, known_releases
from repromatrix.text import listed


@dataclass(frozen=True)
class Endpoints:
    """The first and the last step of a history, as the user wrote them."""

    good: str | None
    bad: str | None


@dataclass(frozen=True)
class Step:
    label: str
    trial: Callable[[], Trial]
    day: date | None = None


@dataclass(frozen=True)
class Located:
    """What a search of a history finds, before anything is blamed for it."""

    boundary: Boundary
    criterion: Criterion
    """Tells whether another environment is like the boundary's good side, or like its bad."""
    describe: Callable[[str, str], str]
    """Says what happens at the boundary, given the names of its good side and its bad."""
    error: Failure | None = None
    confidence: float | None = None


class History:
    def __init__(
        self,
        steps: Sequence[Step],
        experiment: Experiment,
        *,
        of_releases: bool,
        skips_conflicts: bool = False,
        width: int | None = None,
    ) -> None:
        """Releases are all planned at once; commits and dates take a checkout or a lock each."""
        self.steps = steps
        self.last = len(steps) - 1
        self.experiment = experiment
        self.width = width or experiment.parallel
        """How many steps a search tries at once."""
        self.done: dict[int, Evaluation] = {}
        self.unrunnable: dict[int, str] = {}
        """The reason for each step that the plan rules out."""
        self._judged: dict[Criterion, dict[int, Status]] = {}
        self.of_releases = of_releases
        self._skips_conflicts = skips_conflicts
        if of_releases:
            for at, step in enumerate(steps):
                plan = step.trial().plan
                if not isinstance(plan, Runnable) and plan.outcome is not Outcome.ERROR:
                    self.unrunnable[at] = plan.reason

    @property
    def results(self) -> dict[int, Result]:
        return {at: done.result for at, done in self.done.items()}

    @property
    def resolution(self) -> int:
        # Neighbouring days and commits differ less than releases, and there are far more of them.
        return FINE if self.of_releases else COARSE

    def trials(self, positions: Sequence[int]) -> list[Trial]:
        return [self.steps[at].trial() for at in positions]

    def run(self, positions: Sequence[int]) -> list[Result]:
        untried = [at for at in positions if at not in self.done]
        try:
            self.experiment.run(self.trials(untried))
        finally:  # what finished counts, even if the search ends here
            for at in untried:
                if done := self.experiment.known(self.steps[at].trial()):
                    self.done[at] = done
        return [self.done[at].result for at in positions]

    def recall(self) -> None:
        """Take in what a matrix run or an earlier search has stored."""
        if self.of_releases:
            is_stored = self.experiment.is_stored
            self.run([at for at, step in enumerate(self.steps) if is_stored(step.trial())])

    def judge(self, criterion: Criterion, positions: Sequence[int]) -> list[Status]:
        if self._skips_conflicts:
            untried = [at for at in positions if at not in self.done]
            found = self.experiment.conflicts([trial.plan for trial in self.trials(untried)])
            self.unrunnable |= {at: x.reason for at, x in zip(untried, found, strict=True) if x}
        self.run([at for at in positions if at not in self.unrunnable])
        statuses = self.statuses(criterion)
        return [statuses[at] for at in positions]

    def statuses(self, criterion: Criterion, *, may_sample: bool = True) -> dict[int, Status]:
        """Return the status of every step that was tried or ruled out."""
        judged = self._judged.setdefault(criterion, {})  # asking again may cost more attempts
        for at, done in self.done.items():
            if at not in judged and (may_sample or not criterion.takes_own_samples):
                judged[at] = criterion.judge(self.steps[at].trial(), done)
        return dict.fromkeys(self.unrunnable, Status.SKIP) | judged

    def has_good_and_bad_ends(self, criterion: Criterion) -> bool:
        return self.judge(criterion, [0, self.last]) == [Status.GOOD, Status.BAD]

    def seek_good(self, criterion: Criterion) -> int | None:
        """Step back from the bad end until a step is good, and return the latest that is."""
        seen = step_back(self.last, self.statuses(criterion), partial(self.judge, criterion))
        return max((at for at, status in seen.items() if status is Status.GOOD), default=None)

    def bracket(self, criterion: Criterion, start: int = 0) -> Boundary:
        """Return the boundary as far as it is known, without running anything."""
        known = self.statuses(criterion, may_sample=False)
        return boundary_in({at: x for at, x in known.items() if at >= start}, self.resolution)

    def search(self, criterion: Criterion, start: int = 0) -> Boundary:
        """Narrow the boundary, and say it as soon as it is known."""
        known = {at: status for at, status in self.statuses(criterion).items() if at >= start}
        said = set()

        def sides() -> tuple[str, str, bool]:
            found = self.bracket(criterion, start)
            good, bad = self.trials([found.last_good, found.first_bad])
            return good.label, bad.label, found.is_tight

        def announce() -> None:
            good, bad, is_tight = sides()
            if is_tight and good not in said:
                said.add(good)
                self.experiment.say(f"boundary: {good} → {bad}; checking it")

        def oracle(positions: Sequence[int]) -> list[Status]:
            announce()
            return self.judge(criterion, positions)

        def so_far() -> str:
            good, bad, is_tight = sides()
            rest = "That is not confirmed" if is_tight else "Not all between them were tried"
            return f"So far, {good} is good and {bad} is bad. {rest}."

        def error_at(at: int) -> object:
            result = self.done[at].result if at in self.done else None
            return signature_of(result) if result and result.outcome.ran else None

        self.experiment.so_far = so_far
        found = find_boundary(known, oracle, self.width, self.resolution, error_at)
        announce()
        return found

    def confirm(self, boundary: Boundary, criterion: Criterion) -> int:
        """Attempt both sides of a boundary again, and return how often. Raise if one changes."""
        sides = self.trials([boundary.last_good, boundary.first_bad])
        return self.experiment.confirm(sides, criterion)


def releases_between(
    package: str, ends: Endpoints, sources: Sources, *, every_release: bool = False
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


def about_yanked(package: str, yanked: Sequence[str], sides: tuple[str, str]) -> list[str]:
    sentences = [f"{package} {version} is yanked." for version in yanked if version in sides]
    if within := [version for version in yanked if version not in sides]:
        sentences.append(
            f"The yanked {package} {listed(within)} {'lie' if within[1:] else 'lies'} between, "
            "and may be the first to differ; `bisect --yanked` tries yanked releases too."
        )
    return sentences


def _one_release(package: str, text: str | None, flag: str, sources: Sources) -> Version | None:
    if text is None:
        return None
    if not as_version(text):
        raise InputError(f"{flag}: {text!r} is not one version of {package}. Write it as 0.4.30.")
    return Version(axis_values(package, UserText(text, flag), sources)[0])


def release_steps(
    releases: dict[Version, date | None], plan: Callable[[str], Plan], prefix: str = ""
) -> list[Step]:
    def trial(version: str) -> Trial:
        return Trial(prefix + version, plan(version))

    return [Step(str(v), cache(partial(trial, str(v))), day) for v, day in releases.items()]
