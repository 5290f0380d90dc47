"""Check that floors which pass alone also pass at once, and raise those that do not."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from repromatrix.search.core.algorithms import Changes, Status, minimize
from repromatrix.search.floors.declared import Dependency
from repromatrix.search.floors.descent import descend
from repromatrix.search.floors.environments import Environments, Pins, Probe


@dataclass(frozen=True)
class Clash:
    pins: Pins
    """Releases that do not pass together, and do if any one is left to be newer."""
    probe: Probe


@dataclass(frozen=True)
class Together:
    clashes: Sequence[Clash] = ()
    raised: Pins = field(default_factory=dict)
    """The releases to take in place of some floors, with which all passed at once."""
    declared_fail: bool = False
    """Whether releases that the declarations allow fail together."""


def check_together(
    environments: Environments, floors: Mapping[Dependency, Version], start: Probe
) -> Together:
    def attempt(pins: Pins) -> Probe:
        """Try releases in their own time, and failing that, where the project is known to pass."""
        (own,) = environments.probe([pins])
        if own.passed:
            return own
        (again,) = environments.probe([pins], start.setting)
        return own if again.status is Status.SKIP else again

    pins = _highest(floors)
    if not pins or attempt(pins).passed:
        return Together()
    # The packages go down one at a time, so that every step ends on a run that passed.
    held: dict[str, Version] = {}
    clashes, top = [], start
    for name, floor in pins.items():
        if not (probe := attempt({**held, name: floor})).passed:
            clashes.append(_clash({name: floor}, held, probe, attempt))
            newest = Version(Version(top.result.packages[name]).public)
            between = _between(environments, floors, name, floor, newest)
            found = descend(environments, name, [newest, *between], top, first=None, held=held)
            probe, floor = found.passed, found.floor
        held[name], top = floor, probe
    allowed = _highest({x: _allowed_from(environments, x, v) for x, v in floors.items()})
    raised = {name: version for name, version in held.items() if version != pins[name]}
    return Together(clashes, raised, attempt(allowed).status is Status.BAD)


def _highest(floors: Mapping[Dependency, Version]) -> dict[str, Version]:
    """Return one release for each package, which an extra may declare a second time."""
    return {x.name: max(v for y, v in floors.items() if y.name == x.name) for x in floors}


def _allowed_from(environments: Environments, dependency: Dependency, floor: Version) -> Version:
    """Return the oldest release that both a declaration and the floor that was found allow."""
    releases = (x for x in environments.releases(dependency.name) if x >= floor)
    return min(dependency.allowed.filter(releases), default=floor)


def _between(
    environments: Environments,
    floors: Mapping[Dependency, Version],
    name: str,
    low: Version,
    high: Version,
) -> list[Version]:
    """Return the releases strictly between two that can be tried, newest first."""
    ranges = [each.with_floor(None).allowed for each in floors if each.name == name]
    return [
        version
        for version, release in reversed(environments.releases(name).items())
        if low < version < high and environments.can_install(release)
        if all(version in each for each in ranges)
    ]


def _clash(new: Pins, held: Pins, failed: Probe, attempt: Callable[[Pins], Probe]) -> Clash:
    """Find the fewest of the held releases beside which a new one does not pass."""
    probes = {tuple(held): failed}

    def oracle(sets: Sequence[Changes]) -> list[Status]:
        probes.update({each: attempt({**{x: held[x] for x in each}, **new}) for each in sets})
        return [Status.GOOD if probes[each].passed else Status.BAD for each in sets]

    names = minimize(list(held), oracle).culprits if held else ()
    return Clash({**{name: held[name] for name in names}, **new}, probes.get(names, failed))
