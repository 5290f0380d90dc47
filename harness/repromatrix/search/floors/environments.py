"""The environments that a search for floors tries: some releases, on a Python, as of a day."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import cached_property

from packaging.version import Version

from repromatrix.frameworks import leader_of
from repromatrix.frameworks.protocol import Framework
from repromatrix.problems import Obstacle
from repromatrix.resolve.environment import applying_to
from repromatrix.resolve.index import Releases
from repromatrix.resolve.target import Target
from repromatrix.results import Outcome, Result
from repromatrix.runner.plan import SETTLING_TIME, Blocked
from repromatrix.runner.python_choice import nearest_first
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.criteria import has_failed
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.releases import is_usable
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.search.floors.declared import Dependency
from repromatrix.search.floors.stacks import Stacks
from repromatrix.study.axes import PYTHON, as_version
from repromatrix.study.job import Job
from repromatrix.text import listed

Pins = Mapping[str, Version]
_BEST_FIRST = (Status.GOOD, Status.OTHER, Status.BAD, Status.SKIP)


@dataclass(frozen=True)
class Setting:
    """What surrounds the pinned releases."""

    python: str
    day: date | None
    """The other packages are the newest of this day, or of today if it is None."""

    def __str__(self) -> str:
        return f"Python {self.python}, {self.day or 'today'}"


@dataclass(frozen=True)
class Probe:
    trial: Trial
    setting: Setting
    result: Result
    is_in_own_time: bool
    lost: Sequence[str]
    """The tests that passed at the start of the search, and that were not run here."""
    is_mispaired: bool
    """Whether a framework had a companion that it refuses, which says nothing of the project."""

    @property
    def status(self) -> Status:
        """OTHER stands for a pass on fewer tests, which neither proves nor refutes a bound."""
        if self.result.outcome is Outcome.PASS:
            return Status.OTHER if self.lost else Status.GOOD
        is_bad = has_failed(self.result, installs_count=False) and not self.is_mispaired
        return Status.BAD if is_bad else Status.SKIP

    @property
    def is_beyond_host(self) -> bool:
        """Whether it was not run here, though another host might run it."""
        return self.result.outcome is Outcome.NOT_RUN

    @property
    def passed(self) -> bool:
        return self.status is Status.GOOD

    def version_of(self, package: str) -> Version | None:
        """Return the release that was installed, without a local tag such as `+cuda12`."""
        version = as_version(self.result.packages.get(package, ""))
        return Version(version.public) if version else None


@dataclass(frozen=True)
class Environments:
    space: SearchSpace
    experiment: Experiment
    lines: dict[Dependency, Dependency]
    """What is installed for each declaration. A false bound is raised here once it is known."""
    pythons: Sequence[str]
    """The Pythons to choose from, oldest first."""
    start: Probe | None = None
    """Where the command passes with the dependencies as they are declared."""

    @cached_property
    def stacks(self) -> Stacks:
        return Stacks(self.space, self.start.result.packages if self.start else ())

    def why_unavailable(self, name: str, version: Version) -> str | None:
        """Say what this host lacks to run a release, where that is known without a lock."""
        return self.stacks.why_unavailable(name, version, self.pythons)

    def pythons_of(self, dependency: Dependency) -> tuple[str, ...]:
        """Return the Pythons on which a dependency's marker holds."""
        return tuple(x for x in self.pythons if applying_to(target(x), [dependency.requirement]))

    def releases(self, name: str) -> Releases:
        listed = self.space.sources.index.releases(name, fresh=True)
        return {version: release for version, release in listed.items() if release.ordinary}

    def can_install(self, pins: Pins) -> list[str]:
        """Return the Pythons on which none of these releases needs a long build."""
        releases = [self.space.sources.index.releases(k).get(x) for k, x in pins.items()]
        return [x for x in self.pythons if all(is_usable(r, target(x)) for r in releases if r)]

    def day_of(self, pins: Pins) -> date | None:
        """Return the day a week after the newest of some releases, as a cell of a matrix has it."""
        releases = (self.space.sources.index.releases(k).get(x) for k, x in pins.items())
        moment = max((x.date for x in releases if x and x.date), default=None)
        is_past = moment and moment + SETTLING_TIME < datetime.now(UTC)
        return (moment + SETTLING_TIME).date() if moment and is_past else None

    def lowest(self) -> dict[str, Version]:
        """Return the oldest release that the bounds allow, of each package that has one."""
        bounded = (x for x in self.lines.values() if x.floor and self.pythons_of(x))
        oldest = ((x.name, next(x.allowed.filter(self.releases(x.name)), None)) for x in bounded)
        return dict(sorted((name, version) for name, version in oldest if version))

    def job(self, pins: Pins, day: date | None = None) -> Job:
        # jax cannot go below its floor unless jaxlib goes with it.
        free = set(map(leader_of, pins))
        lines = (
            each.with_floor(None)
            if leader_of(each.name) in free
            else (self.stacks.as_bound_on_leader(each) if pins else each)
            for each in self.lines.values()
        )
        # The resolver would move the date for each of these, at several calls of uv apiece.
        too_late = (
            f"{name}=={version}"
            for name, version in self.lowest().items()
            if self.start and day and day != self.start.setting.day
            if name == leader_of(name) and name not in free
            if (self.day_of({name: version}) or date.max) - SETTLING_TIME > day
            if self.pythons[0] in self.can_install({name: version})
        )
        spec = self.space.repro.environment
        spec = replace(
            spec,
            requires=(*(each.requirement for each in lines), *spec.requires),
            constraints=(*spec.constraints, *too_late),
            as_of=str(day or "today"),
            skips_yanked=True,
        )
        cell = self.space.cells[0] | {name: str(version) for name, version in pins.items()}
        return self.space.jobs[0].at(cell, spec)

    def attempt(self, asked: Sequence[tuple[Pins, Setting | None, Setting]]) -> Iterator[Probe]:
        """Yield the best that each set of releases does, in a first setting or a known one.

        The first is usually None, for their own time, in which another package may be too old.
        """
        assert self.start
        firsts = self.run([(pins, like) for pins, like, _ in asked])
        for (pins, _, known), first in zip(asked, firsts, strict=True):
            tried = [first] if first.passed else [first, *self.run([(pins, known)])]
            if tried[-1].status is Status.SKIP:
                tried += self.run([(pins, self.start.setting)])
            yield min(
                reversed(tried), key=lambda x: (_BEST_FIRST.index(x.status), not x.is_beyond_host)
            )

    def run(self, asked: Sequence[tuple[Pins, Setting | None]]) -> list[Probe]:
        """Run each set of releases as near to a setting as it can be, or else in its own time."""
        planned = [self._plan(*each) for each in asked]
        done = self.experiment.run([trial for trial, _ in planned])
        return [
            Probe(
                *plan,
                each.result,
                is_in_own_time=not (pins and like),
                lost=self._lost(each.result),
                is_mispaired=bool(pins) and self.stacks.is_mispaired(each.result.packages, pins),
            )
            for (pins, like), plan, each in zip(asked, planned, done, strict=True)
        ]

    def _with_leaders(self, pins: Pins) -> Pins:
        """Give each lone companion the newest release of its framework that accepts it."""
        paired = dict(pins)
        for name, version in pins.items():
            if (leader := self.stacks.leader_of(name)) and leader.name not in paired:
                releases = self._allowed(leader, below_floor=True)
                accepting = [x for x in releases if leader.accepts(x, name, version)]
                # Where none is listed, the lock says that the companion's own number is missing.
                paired[leader.name] = max(accepting, default=version)
        return paired

    def _allowed(self, framework: Framework, *, below_floor: bool = False) -> list[Version]:
        """Return a framework's releases that the lines allow and the Pythons take, oldest first."""
        releases = list(self.releases(framework.name))
        for line in map(self.stacks.as_bound_on_leader, self.lines.values()):
            if line.name == framework.name and self.pythons_of(line):
                span = (line.with_floor(None) if below_floor else line).allowed
                releases = list(span.filter(releases))
        return [x for x in releases if self.can_install({framework.name: x})]

    def _own_day(self, pins: Pins) -> date | None:
        """Return some releases' day, or the first after it whose frameworks this host can get."""
        # A companion has its framework's day. Its own may be that of a much later upload.
        day = self.day_of({k: x for k, x in pins.items() if not self.stacks.leader_of(k)})
        for framework in (x for x in self.stacks.frameworks if x.name not in pins):
            name = framework.name
            days = {x: then for x in self._allowed(framework) if (then := self.day_of({name: x}))}
            for later in (
                [day, *sorted(x for x in days.values() if x > day)] if day and days else ()
            ):
                out = (x for x, then in days.items() if then - SETTLING_TIME <= later)
                if not self.why_unavailable(name, max(out, default=min(days))):
                    day = later
                    break
        return day

    def _plan(self, pins: Pins, like: Setting | None) -> tuple[Trial, Setting]:
        pins = self._with_leaders(pins)
        day = like.day if like else self._own_day(pins)
        job, usable = self.job(pins, day), self.can_install(pins)
        among = nearest_first(usable, like.python) if like else usable
        python = next(self.space.pythons_for([job], among), (among or self.pythons)[0])
        plan = self.space.on_python(job, python)
        if not usable:
            job = replace(job, cell=job.cell | {PYTHON: python})
            why = Obstacle("none of the project's Pythons has the wheels")
            plan = Blocked(job, Outcome.IMPOSSIBLE, why)
        label = listed([f"{name} {version}" for name, version in pins.items()], 2)
        setting = Setting(python, day)
        return Trial(f"{label or 'as declared'} ({setting})", plan), setting

    def _lost(self, result: Result) -> list[str]:
        before = self.start.result.tests if self.start else {}
        passed = [test for test, outcome in before.items() if outcome == "passed"]
        # An absent test may just have another id, as when a version is among its parameters.
        absent = "passed" if list(result.tests.values()).count("passed") >= len(passed) else None
        return [test for test in passed if result.tests.get(test, absent) != "passed"]


def target(python: str) -> Target:
    return Target.on_host(python)
