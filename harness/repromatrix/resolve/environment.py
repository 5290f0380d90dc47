"""The description of an environment, and the requirements that it gives in one cell."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from repromatrix.resolve.addresses import shown
from repromatrix.resolve.target import Target

parse = cache(Requirement)


@cache
def name_of(requirement: str) -> str:
    return canonicalize_name(parse(requirement).name)


@cache
def exact_version(requirement: str) -> Version | None:
    exact = (x.version for x in parse(requirement).specifier if x.operator in ("==", "==="))
    try:
        return Version(next(exact, ""))
    except InvalidVersion:
        return None


def public_version(version: str) -> Version:
    """Return a version without its local part, such as `+cuda12`."""
    return Version(Version(version).public)


def joined_range(package: str, requirements: Iterable[str]) -> SpecifierSet:
    """Return the versions of a package that all of these requirements allow."""
    ranges = (str(parse(x).specifier) for x in requirements if name_of(x) == package)
    return SpecifierSet(",".join(ranges))


class Leader(Protocol):
    """A package that others, its companions, are released in step with."""

    name: str
    brings_companions: bool

    def companion_version(self, package: str, version: Version) -> Version | None: ...


LeaderOf = Callable[[str], Leader | None]


def with_version(requirement: str, version: object) -> str:
    """Return a requirement with its extras, pinned to a version, or to none."""
    extras = ",".join(sorted(parse(requirement).extras))
    name = f"{name_of(requirement)}[{extras}]" if extras else name_of(requirement)
    return f"{name}=={version}" if version else name


@dataclass(frozen=True)
class EnvironmentSpec:
    """What to install, apart from a cell's versions. A search varies this, and not the repro."""

    requires: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    no_deps: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    declared: tuple[str, ...] = ()
    """The project's own dependencies, where its pyproject.toml lists them."""
    requires_python: str | None = None
    try_unsupported: bool = False
    as_of: str = "release"
    cuda_libraries: str = "image"
    apt: tuple[str, ...] = ()
    wheels_only: tuple[str, ...] = ()
    """The packages that are never built from source, not even to read their metadata."""
    conda: tuple[str, ...] = ()
    """The pins that conda-forge supplies, in place of the index."""
    build_constraints: tuple[str, ...] = ()
    """The ranges for the tools that build source archives and the project."""
    only_dated_tools: bool = False
    """Whether a build that fails is not tried again with today's tools."""
    skips_yanked: bool = False
    """Whether to do without yanked releases even on a past day, as advice must."""
    indexes: tuple[str, ...] = ()
    """Further indexes, each a URL, or `NAME[,NAME]=URL` to assign packages to it."""
    find_links: tuple[str, ...] = ()
    """Pages and folders of wheels, written in the same way."""
    unnamed: tuple[str, ...] = ()
    """The requirements that are a bare URL. Those with a name are among `requires`."""
    direct: tuple[str, ...] = ()
    """A package list's addresses. One that cannot be used here is left out, as a departure."""
    optional_indexes: tuple[str, ...] = ()
    """The `indexes` and `find_links` that only a package list names, and which may be dead."""

    @property
    def names(self) -> list[str]:
        """The canonical names of `requires`."""
        return list(dict.fromkeys(map(name_of, self.requires)))

    def range_of(self, package: str) -> SpecifierSet:
        """Return all that is asked of a package's version, or just a pin that meets it all."""
        texts = [x for x in (*self.requires, *self.constraints) if name_of(x) == package]
        ranges = joined_range(package, texts)
        pins = (pin for pin in map(exact_version, texts) if pin and pin in ranges)
        return next((SpecifierSet(f"=={pin}") for pin in pins), ranges)

    def bounds(self, target: Target) -> list[str]:
        """Return the declared ranges. A pin is where the user happened to be, so it is not one."""
        typed = (text for text in (*self.requires, *self.constraints) if not exact_version(text))
        return applying_to(target, (*typed, *self.declared))

    def broken_bounds(self, versions: Mapping[str, str], target: Target) -> list[str]:
        """Return the declared ranges that these versions, by canonical name, lie outside."""
        overridden = set(map(name_of, applying_to(target, self.overrides)))
        return [
            text
            for text in self.bounds(target)
            if name_of(text) in versions.keys() - overridden
            and not parse(text).specifier.contains(versions[name_of(text)], prereleases=True)
        ]


@dataclass(frozen=True)
class Requirements:
    """The requirement lists of one cell, with notes on where they depart from what was typed."""

    requires: tuple[str, ...]
    no_deps: tuple[str, ...]
    overrides: tuple[str, ...]
    constraints: tuple[str, ...]
    notes: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()
    """The substitutes for what was asked for."""
    freed: tuple[str, ...] = ()
    """The companions whose declared bounds are lifted, and which must be forced to a version."""
    moved: frozenset[str] = frozenset()
    """The packages that an axis has moved from where they were pinned."""

    @property
    def pins(self) -> dict[str, Version]:
        return {name_of(text): version for text in self._all if (version := exact_version(text))}

    @property
    def bounded(self) -> set[str]:
        """The packages whose version the user has a say in."""
        return {name_of(text) for text in self._all if parse(text).specifier or parse(text).url}

    @property
    def installed(self) -> set[str]:
        return set(map(name_of, (*self.requires, *self.no_deps)))

    @property
    def _all(self) -> tuple[str, ...]:
        return (*self.constraints, *self.requires, *self.no_deps, *self.overrides)


def requirements_in_cell(
    spec: EnvironmentSpec, versions: Mapping[str, str], target: Target, leader_of: LeaderOf
) -> Requirements:
    """Apply a cell's versions. They replace pins, since a pin is where the user happened to be.

    `leader_of` gives the package that another is released in step with.
    """
    requires, constraints = (applying_to(target, x) for x in (spec.requires, spec.constraints))
    moved = {
        name
        for text in (*requires, *constraints)
        if (name := name_of(text)) in versions
        and exact_version(text) not in (None, Version(versions[name]))
    }
    lifted = _bounds_to_lift(spec, versions, target, leader_of) if spec.try_unsupported else {}
    notes = [f"{text} is lifted, to follow the {axis} axis" for text, axis in lifted.items()]
    requires = [name_of(text) if text in lifted else text for text in requires]
    constraints = [text for text in constraints if text not in lifted]
    pinned = {name_of(x) for x in (*requires, *constraints) if exact_version(x)}

    def repinned(listed: Iterable[str]) -> tuple[str, ...]:
        kept = []
        for text in listed:
            name, leader = name_of(text), leader_of(name_of(text))
            if name in versions:
                kept.append(with_version(text, versions[name]))
                if exact_version(text) not in (None, Version(versions[name])):
                    notes.append(f"the {name} axis replaces {text}")
                elif parse(text).url:
                    notes.append(f"the {name} axis replaces {shown(text)}")
            elif leader and leader.brings_companions and leader.name in moved:
                notes.append(f"{text} is left out, since it follows the {leader.name} axis")
            elif (
                leader
                and not leader.brings_companions
                and (leader.name in moved or leader.name in versions.keys() - pinned)
                and (exact := exact_version(text))
                and Version(exact.public) != _paired_version(name, versions, leader)
            ):
                kept.append(with_version(text, _paired_version(name, versions, leader)))
                notes.append(f"{text} is moved, since it follows the {leader.name} axis")
            else:
                kept.append(text)
        return tuple(kept)

    listed = (*(f"{name}=={version}" for name, version in versions.items()), *repinned(requires))
    no_deps = repinned(applying_to(target, spec.no_deps))
    forced = (*applying_to(target, spec.overrides), *spec.broken_bounds(versions, target))
    alone = set(map(name_of, no_deps))
    return Requirements(
        requires=tuple(text for text in dict.fromkeys(listed) if name_of(text) not in alone),
        no_deps=no_deps,
        overrides=repinned(forced),
        constraints=repinned(constraints),
        notes=tuple(notes),
        freed=tuple(dict.fromkeys(map(name_of, lifted))),
        moved=frozenset(moved),
    )


def _bounds_to_lift(
    spec: EnvironmentSpec, versions: Mapping[str, str], target: Target, leader_of: LeaderOf
) -> dict[str, str]:
    """Return each bound that keeps a companion from following an axis, with that axis."""
    held, found = {*versions, *map(name_of, spec.overrides)}, {}
    for text in spec.bounds(target):
        name, leader = name_of(text), leader_of(name_of(text))
        paired = None if name in held else _paired_version(name, versions, leader)
        if leader and paired and not parse(text).specifier.contains(paired, prereleases=True):
            found[text] = leader.name
    return found


def _paired_version(
    name: str, versions: Mapping[str, str], leader: Leader | None
) -> Version | None:
    """Return the version of a companion that goes with its leader's in a cell, if it is known."""
    if leader is None or leader.name not in versions:
        return None
    return leader.companion_version(name, Version(versions[leader.name]))


def applying_to(target: Target, listed: Iterable[str], extra: str = "") -> list[str]:
    """Return the requirements whose markers hold on this target."""
    environment = {
        "python_version": target.minor,
        "python_full_version": target.full,
        "extra": extra,
    }
    if "linux" in target.platform:
        environment |= {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
    return [text for text in listed if holds(parse(text).marker, environment)]


def holds(marker: Marker | None, environment: dict[str, str]) -> bool:
    """Tell whether a marker holds. One that makes no sense does, which leaves it to uv."""
    try:
        return marker is None or marker.evaluate(environment)
    except (UndefinedComparison, UndefinedEnvironmentName, InvalidVersion, KeyError):
        return True
