"""The environments that a search for floors tries: some releases, on a Python, as of a day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime

from packaging.version import Version

from repromatrix.frameworks import leader_of
from repromatrix.problems import Obstacle
from repromatrix.resolve.environment import EnvironmentSpec, applying_to
from repromatrix.resolve.index import Release
from repromatrix.resolve.target import Target, platform_for
from repromatrix.results import Outcome, Result
from repromatrix.runner.plan import SETTLING_TIME, Blocked
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.criteria import has_failed
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.releases import is_usable
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.search.floors.declared import Dependency
from repromatrix.study.axes import PYTHON

Pins = Mapping[str, Version]


@dataclass(frozen=True)
class Setting:
    """What surrounds the pinned releases."""

    python: str
    day: date | None
    """The other packages are the newest of this day, or of today if it is None."""

    def __str__(self) -> str:
        return f"Python {self.python}, as of {self.day or 'today'}"


@dataclass(frozen=True)
class Probe:
    trial: Trial
    setting: Setting
    result: Result

    @property
    def status(self) -> Status:
        if self.result.outcome is Outcome.PASS:
            return Status.GOOD
        return Status.BAD if has_failed(self.result, installs_count=False) else Status.SKIP

    @property
    def passed(self) -> bool:
        return self.status is Status.GOOD


@dataclass(frozen=True)
class Environments:
    space: SearchSpace
    trials: Experiment
    dependencies: Sequence[Dependency]
    pythons: Sequence[str]
    """The Pythons to choose from, oldest first."""

    def on(self, pythons: Sequence[str]) -> "Environments":
        return replace(self, pythons=pythons)

    def pythons_for(self, dependency: Dependency) -> list[str]:
        """Return the Pythons on which a dependency's marker holds."""
        return [x for x in self.pythons if applying_to(_target(x), [dependency.requirement])]

    def releases(self, name: str) -> dict[Version, Release]:
        listed = self.space.sources.index.releases(name, fresh=True)
        return {version: release for version, release in listed.items() if release.ordinary}

    def can_install(self, release: Release) -> bool:
        return any(is_usable(release, _target(python)) for python in self.pythons)

    def day_of(self, pins: Pins) -> date | None:
        """Return the day a week after the newest of some releases, as a cell of a matrix has it."""
        releases = (self.releases(name).get(version) for name, version in pins.items())
        moment = max(filter(None, (x.date for x in releases if x)), default=None)
        is_past = moment and moment + SETTLING_TIME < datetime.now(UTC)
        return (moment + SETTLING_TIME).date() if moment and is_past else None

    def suited_pythons(self, pins: Pins) -> list[str]:
        """Return the Pythons that can have these releases: those with wheels, if any has."""
        releases = list(filter(None, (self.releases(k).get(x) for k, x in pins.items())))
        spec, versions = self._spec(pins, None), {k: str(x) for k, x in pins.items()}
        usable = (x for x in self.pythons if all(is_usable(r, _target(x)) for r in releases))
        fits = [self.space.chooser.fit(python, spec, versions) for python in usable]
        possible = [fit for fit in fits if not fit.obstacles] or fits
        return [fit.python for fit in [x for x in possible if not x.source_builds] or possible]

    def probe(self, sets: Sequence[Pins], like: Setting | None = None) -> list[Probe]:
        """Try each set of releases in its own time, or else as near to a setting as it can be."""
        planned = [self._plan(pins, like) for pins in sets]
        done = self.trials.run([trial for trial, _ in planned])
        return [Probe(*plan, each.result) for plan, each in zip(planned, done, strict=True)]

    def _plan(self, pins: Pins, like: Setting | None) -> tuple[Trial, Setting]:
        suited = self.suited_pythons(pins)
        pythons = suited or self.pythons
        if like:
            nearer = [x for x in pythons if Version(x) <= Version(like.python)]
            setting = Setting((nearer or pythons[:1])[-1], like.day)
        else:
            setting = Setting(pythons[0], self.day_of(pins))
        versions = {name: str(version) for name, version in pins.items()}
        cell = self.space.cells[0] | {PYTHON: setting.python} | versions
        plan = self.space.plan(cell, self._spec(pins, setting.day))
        label = ", ".join(f"{name} {version}" for name, version in pins.items())
        if not suited:
            plan = Blocked(
                plan.job, Outcome.IMPOSSIBLE, Obstacle(f"no one Python has wheels of {label}")
            )
        return Trial(f"{label or 'as declared'} ({setting})", plan), setting

    def _spec(self, pins: Pins, day: date | None) -> EnvironmentSpec:
        # jax cannot go below its floor unless jaxlib goes with it.
        free = set(map(leader_of, pins))
        lines = (
            (each.with_floor(None) if leader_of(each.name) in free else each).requirement
            for each in self.dependencies
        )
        spec = self.space.repro.environment
        return replace(spec, requires=(*lines, *spec.requires), as_of=str(day or "today"))


def _target(python: str) -> Target:
    return Target(python, platform_for(container=False))
