"""Find where the project passes, then each dependency's floor, then whether they hold together."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta

from packaging.version import Version

from repromatrix.errors import InputError
from repromatrix.resolve.environment import parse
from repromatrix.runner.python_choice import DEFAULT_PYTHON
from repromatrix.search.core.algorithms import Status
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.core.criteria import how_it_fails
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.floors.answer import Floor, Floors, FloorVerdict
from repromatrix.search.floors.declared import Dependency
from repromatrix.search.floors.descent import Descent, descend
from repromatrix.search.floors.environments import Environments, Probe, Setting
from repromatrix.search.floors.together import Together, check_together
from repromatrix.text import counted, one_line, sentence

_YEARS_BACK = (1, 2, 4)


def find_floors(
    space: SearchSpace,
    trials: Experiment,
    dependencies: Sequence[Dependency],
    packages: Collection[str],
) -> Floors:
    """Search the named packages, or else all but those that an extra lists with no lower bound."""
    spec, chooser = space.repro.environment, space.chooser
    pythons = list(dict.fromkeys(cell.python for cell in space.cells))
    if space.python_is_free:
        pythons = [x for x in chooser.pythons if not chooser.fit(x, spec).obstacles]
    if not pythons:
        raise InputError(
            f"this host can get no Python that meets the project's {spec.requires_python}. "
            "Install one, or add conda-forge to REPROMATRIX_SOURCES."
        )
    search = _Search(Environments(space, trials, dependencies, pythons))
    chosen = [
        x for x in dependencies if (x.name in packages if packages else x.floor or not x.extra)
    ]
    try:
        answer = search.run(chosen)
    except NoAnswer as why:
        answer = Floors(summary=str(why), floors=list(search.floors.values()))
    notes = trials.with_departures(search.notes)
    return answer.model_copy(update={"probes": trials.probes, "notes": notes})


@dataclass(frozen=True)
class _Start:
    """Where the command passes with the dependencies as they are declared."""

    probe: Probe
    pythons: Sequence[str]
    """The Pythons from its own on."""


class _Search:
    def __init__(self, environments: Environments) -> None:
        self._environments = environments
        self._declared = environments.dependencies
        self._starts: dict[tuple[str, ...], _Start] = {}
        self.floors: dict[Dependency, Floor] = {}
        self.notes: list[str] = []

    def run(self, chosen: Sequence[Dependency]) -> Floors:
        start = self._start(self._environments.pythons)
        self._environments = self._environments.on(start.pythons)
        self._starts[tuple(start.pythons)] = start
        for each in self._declared:
            self.floors[each] = self._floor(each) if each in chosen else _untested(each)
            self._raise_bounds()
        # A dependency of later Pythons only is not installed beside the others.
        python = start.probe.setting.python
        found = {
            each: Version(floor.floor)
            for each, floor in self.floors.items()
            if floor.floor and python in self._environments.pythons_for(each)
        }
        together = check_together(self._environments, found, start.probe)
        floors = [
            _with_line(each, floor, together.raised.get(each.name) if each in found else None)
            for each, floor in self.floors.items()
        ]
        is_false = any(each.verdict is FloorVerdict.FALSE for each in floors)
        return Floors(
            answered=True,
            summary=_summary(floors, together),
            floors=floors,
            hold_together=not together.clashes,
            fail_together=[list(clash.pins) for clash in together.clashes],
            declared_hold=not (is_false or together.declared_fail),
        )

    def _raise_bounds(self) -> None:
        """Keep the releases that are known to fail away from the searches still to come."""
        lines = [
            each.with_floor(Version(floor.floor))
            if (floor := self.floors.get(each))
            and floor.floor
            and floor.verdict is FloorVerdict.FALSE
            else each
            for each in self._declared
        ]
        self._environments = replace(self._environments, dependencies=lines)

    def _start(self, pythons: Sequence[str]) -> _Start:
        if tuple(pythons) not in self._starts:
            self._starts[tuple(pythons)] = self._find_start(self._environments.on(pythons))
        return self._starts[tuple(pythons)]

    def _find_start(self, environments: Environments) -> _Start:
        """Find the latest day on which the command passes, and the oldest Python that it does."""
        pythons, failures = environments.suited_pythons({}), []
        usual = [x for x in pythons if Version(x) <= Version(DEFAULT_PYTHON)] or pythons[:1]

        def attempt(python: str, day: date | None) -> Probe:
            return environments.probe([{}], Setting(python, day))[0]

        for day in self._days():
            failures.append(found := attempt(pythons[0], day))
            if not found.passed and len(usual) > 1 and (newer := attempt(usual[-1], day)).passed:
                between = (attempt(python, day) for python in usual[1:-1])
                found = next((each for each in between if each.passed), newer)
            if found.passed:
                if not (first := failures[0]).passed:
                    self.notes.append(
                        f"with the dependencies as declared ({first.setting}) it "
                        f"{how_it_fails(first.result)}. So the search starts from {found.setting}"
                    )
                oldest = environments.pythons.index(found.setting.python)
                return _Start(found, environments.pythons[oldest:])
        raise NoAnswer(
            f"The command passes in none of the environments tried, back to {failures[-1].setting}"
            f". With the newest it {one_line(how_it_fails(failures[0].result))}. If it needs more "
            "packages, name them, as in `floors '.[test]'` or with --with."
        )

    def _days(self) -> list[date | None]:
        """Return today, and earlier days for a project that today's packages have broken."""
        as_of = self._environments.space.repro.environment.as_of
        if as_of != "release":
            return [None if as_of == "today" else date.fromisoformat(as_of)]
        oldest = {x.name: low for x in self._declared if x.floor and (low := self._lowest(x))}
        last = self._environments.day_of(oldest)
        today = datetime.now(UTC).date()
        earlier = (today - timedelta(days=365 * years) for years in _YEARS_BACK)
        return [None, *(day for day in earlier if not last or day > last), *filter(None, [last])]

    def _lowest(self, dependency: Dependency) -> Version | None:
        """Return the oldest release that a declaration allows."""
        releases = self._environments.releases(dependency.name)
        return min(dependency.allowed.filter(releases), default=None)

    def _floor(self, dependency: Dependency) -> Floor:
        name, pythons = dependency.name, self._environments.pythons_for(dependency)
        if parse(dependency.requirement).url:
            return _untested(dependency, "It comes from an address, which has no releases.")
        if not pythons:
            return _untested(dependency, "Its marker holds on none of the Pythons tried here.")
        start = self._start(pythons)
        environments = self._environments.on(start.pythons)
        if name not in start.probe.result.packages:
            return _untested(dependency, "It is left out of the environment.")
        top = Version(Version(start.probe.result.packages[name]).public)
        listed = environments.releases(name)
        older = sorted(dependency.with_floor(None).allowed.filter(x for x in listed if x < top))
        usable = [top, *(x for x in reversed(older) if environments.can_install(listed[x]))]
        first = min(dependency.allowed.filter(usable), default=None) if dependency.floor else None
        found = descend(environments, name, usable, start.probe, first=first, held={})
        below = max((x for x in older if x < found.floor), default=None)
        verdict = _verdict(dependency, found, self._lowest(dependency))
        last_failing = found.failing[0] if found.failing else None
        return Floor(
            package=name,
            declared=str(dependency.floor) if dependency.floor else None,
            floor=str(found.floor),
            exact=below == last_failing,
            verdict=verdict,
            summary=_finding(dependency, verdict, found, below),
            python=found.passed.setting.python,
            last_failing=str(last_failing) if last_failing else None,
            extra=dependency.extra,
            requirement=dependency.requirement,
        )


def _untested(dependency: Dependency, why: str = "") -> Floor:
    return Floor(
        package=dependency.name,
        declared=str(dependency.floor) if dependency.floor else None,
        summary=why or f"It was not searched; `--package {dependency.name}` does that.",
        extra=dependency.extra,
        requirement=dependency.requirement,
    )


def _verdict(dependency: Dependency, found: Descent, lowest: Version | None) -> FloorVerdict:
    if found.failing and found.failing[0] in dependency.allowed:
        return FloorVerdict.FALSE
    if dependency.floor is None:
        return FloorVerdict.MISSING
    if found.floor not in dependency.allowed:
        return FloorVerdict.TOO_HIGH
    return FloorVerdict.UNINSTALLABLE if lowest and lowest < found.floor else FloorVerdict.TRUE


def _finding(
    dependency: Dependency, verdict: FloorVerdict, found: Descent, below: Version | None
) -> str:
    bound = f"The declared {dependency.floor}"
    opening = {
        FloorVerdict.TRUE: f"{bound} is right.",
        FloorVerdict.FALSE: f"{bound} is false." if dependency.floor else "It needs a lower bound.",
        FloorVerdict.TOO_HIGH: f"{bound} is higher than it need be.",
        FloorVerdict.MISSING: "It has no lower bound.",
        FloorVerdict.UNINSTALLABLE: f"{bound} cannot be installed, so it is not tested.",
    }
    sentences = [opening[verdict], f"{found.floor} passes on Python {found.passed.setting.python}."]
    if below and not (found.failing and found.failing[0] == below):
        why = found.unrunnable.get(below, "it has no wheel for the project's Pythons")
        sentences.append(sentence(f"{below} cannot be tried: {one_line(why, 200)}"))
    if found.failing:
        version, probe = found.failing
        sentences.append(sentence(f"{version} {one_line(how_it_fails(probe.result), 200)}"))
    elif verdict is not FloorVerdict.TRUE:
        sentences.append("No release failed, so check that the command uses it.")
    return " ".join(sentences)


def _with_line(dependency: Dependency, floor: Floor, raised: Version | None) -> Floor:
    if floor.floor is None or (floor.verdict is FloorVerdict.TRUE and not raised):
        return floor
    line = dependency.with_floor(raised or Version(floor.floor)).requirement
    return floor.model_copy(update={"requirement": line})


def _summary(floors: Sequence[Floor], together: Together) -> str:
    false = [each.package for each in floors if each.verdict is FloorVerdict.FALSE]
    found = sum(bool(each.floor) for each in floors)
    sentences = [
        f"Found {counted(found, 'floor')}.",
        f"What is declared is false for {', '.join(false)}."
        if false
        else "No declared floor fails on its own.",
    ]
    for clash in together.clashes:
        names = " and ".join(f"{name} {version}" for name, version in clash.pins.items())
        verb = "fail" if clash.probe.status is Status.BAD else "cannot be installed"
        why = one_line(clash.probe.result.reason, 200)
        sentences.append(sentence(f"{names} {verb} together: {why}"))
    raised = ", ".join(f"{name} {version}" for name, version in together.raised.items())
    if raised:
        sentences.append(f"With {raised}, all hold together.")
    elif found > 1:
        sentences.append("The floors that were found hold together.")
    return " ".join(sentences)
