"""Rank the Pythons that this host can get for an environment, from index listings alone."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cached_property

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.errors import HostError, ImpossibleError, UnavailableError
from repromatrix.frameworks import FRAMEWORKS, framework_of
from repromatrix.frameworks.protocol import StackRequest
from repromatrix.resolve.direct import given_name
from repromatrix.resolve.environment import (
    EnvironmentSpec,
    Requirements,
    applying_to,
    exact_version,
    name_of,
    parse,
    requirements_in_cell,
)
from repromatrix.resolve.index import File, Release
from repromatrix.resolve.pythons import python_release_day
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target, minor_of
from repromatrix.settings import Source, split_extra_index
from repromatrix.study.axes import PYTHON
from repromatrix.study.matrix import DEFAULTS
from repromatrix.system.days import last_day
from repromatrix.text import listed

DEFAULT_PYTHON = DEFAULTS[PYTHON]
# How long after its release a Python is in common use, and has most wheels.
_ADOPTION = timedelta(days=180)
_LISTINGS_AT_ONCE = 8
# A marker rightly drops these on a Python that has them built in.
_BACKPORTS = frozenset({
    "argparse", "astunparse", "async-timeout", "cached-property", "contextlib2", "contextvars",
    "dataclasses", "enum34", "exceptiongroup", "funcsigs", "functools32", "futures",
    "graphlib-backport", "importlib-metadata", "importlib-resources", "pathlib2", "pickle5",
    "pkgutil-resolve-name", "singledispatchmethod", "taskgroup", "toml", "tomli", "typed-ast",
    "typing", "typing-extensions", "zipp",
})  # fmt: skip


@dataclass(frozen=True)
class PythonFit:
    """How well one Python suits an environment."""

    python: str
    obstacles: tuple[str, ...] = ()
    """Why the environment, as it is described, cannot be had on it."""
    dropped: tuple[str, ...] = ()
    """The pins that markers leave out on it, though they hold on another Python."""
    source_builds: tuple[str, ...] = ()
    """The requirements that it must build from source, though another Python has wheels."""
    departures: tuple[str, ...] = ()
    """The substitutes that it needs, such as an older jaxlib."""
    late_wheels: tuple[str, ...] = ()
    """The unpinned packages whose first wheel for it came after the environment's date."""

    @property
    def suits(self) -> bool:
        return not any(self.faults)

    @property
    def faults(self) -> tuple[int, int, int]:
        """How many of each kind of fault it has, the gravest kind first."""
        return len(self.obstacles), len(self.dropped), len(self.source_builds)

    @property
    def reason(self) -> str:
        """The worst of its faults, if it does not suit."""
        if self.obstacles:
            return self.obstacles[0]
        if self.dropped:
            return f"markers drop {listed(self.dropped, 3)}"
        return f"{listed(self.source_builds, 3)} would be built from source"


def nearest_first(pythons: Iterable[str], python: str) -> list[str]:
    """Order Pythons by their distance from one. Of two as near, the older has more wheels."""
    minor = Version(python).minor
    return sorted(pythons, key=lambda x: (abs(Version(x).minor - minor), Version(x)))


class PythonChooser:
    """A listing that cannot be had is no evidence, so this never raises for the network."""

    def __init__(self, sources: Sources, *, as_if_all_open: bool = False) -> None:
        """With `as_if_all_open`, kept listings count too, so that stored cells are chosen again."""
        self._sources = sources
        stack_sources = sources.as_if_all_open() if as_if_all_open else sources
        self._stack_planners = {
            name: framework.stack_planner(stack_sources, can_use_conda=True)
            for name, framework in FRAMEWORKS.items()
        }
        self._asked: set[str] = set()
        self._is_index_down = False

    @cached_property
    def pythons(self) -> list[str]:
        """The Pythons that this host can get, oldest first."""
        pythons = self._sources.pythons
        return [x for x in map(str, pythons.minors) if not pythons.why_unavailable(x)]

    def choose(
        self,
        spec: EnvironmentSpec,
        versions: Mapping[str, str] | None = None,
        named: str | None = None,
    ) -> tuple[str, str | None]:
        """Return the usual Python, or else a better one and what is wrong with the usual."""
        usual = self.fit(DEFAULT_PYTHON, spec, versions)
        if usual.suits:
            return DEFAULT_PYTHON, None
        day = self._date(spec, versions or {})
        is_of_its_time = not day or python_release_day(DEFAULT_PYTHON) + _ADOPTION <= day
        near = named or (DEFAULT_PYTHON if is_of_its_time else None)
        for fit in self.rank(spec, versions, near):
            # Where no Python will do on this host, the best is still the one to report on.
            faults = self.fit(fit.python, spec, versions).faults
            is_named = fit.python == named != DEFAULT_PYTHON
            if faults < usual.faults or (is_named and faults == usual.faults):
                return fit.python, usual.reason
        return DEFAULT_PYTHON, None

    def wheels_elsewhere(self, pins: Mapping[str, Version], python: str) -> dict[str, list[str]]:
        """Return the pins that need a build on a Python, each with those that have a wheel."""
        self._fetch(pins)
        target, found = Target.on_host(python), {}
        for name, version in pins.items():
            releases = self._releases(name, SpecifierSet(f"=={version}"))
            files = [_with_no_upper_bound(file) for x in releases for file in x.files]
            needs_build = _has_source(files, target) and not any(map(target.takes, files))
            if needs_build and (others := self._with_wheels(releases)):
                found[name] = nearest_first(others, python)
        return found

    def rank(
        self,
        spec: EnvironmentSpec,
        versions: Mapping[str, str] | None = None,
        named: str | None = None,
    ) -> list[PythonFit]:
        """Return the Pythons that this host can get, best first.

        `versions` are a cell's packages, and `named` is a Python that some file names.
        """
        day = self._date(spec, versions or {})
        named = named and minor_of(named)

        def badness(fit: PythonFit) -> tuple[object, ...]:
            minor, usual = Version(fit.python).minor, Version(named or DEFAULT_PYTHON).minor
            is_too_new = bool(day and python_release_day(fit.python) + _ADOPTION > day)
            by_date = minor if is_too_new else -minor
            return (
                fit.faults,
                fit.python != named,
                len(fit.departures),
                is_too_new,
                len(fit.late_wheels),
                by_date if day and not named else abs(minor - usual),
                minor,
            )

        fits = (self.fit(python, spec, versions, thorough=True) for python in self.pythons)
        return sorted(fits, key=badness)

    def fit(
        self,
        python: str,
        spec: EnvironmentSpec,
        versions: Mapping[str, str] | None = None,
        *,
        thorough: bool = False,
    ) -> PythonFit:
        """Judge one Python. Only if `thorough` are packages with no bound looked up too."""
        target = Target.on_host(python)
        cell: dict[str, str] = {canonicalize_name(k): x for k, x in (versions or {}).items()}
        typed = requirements_in_cell(spec, cell, target, framework_of)
        wanted = {
            name: span
            for name, span in _ranges(spec, typed, target).items()
            if span or thorough or name in FRAMEWORKS
        }
        self._fetch(wanted)
        day = self._date(spec, cell)
        is_supported = target.meets(spec.requires_python) or spec.try_unsupported
        obstacles = (
            [] if is_supported else [f"the declared Python {spec.requires_python} is not met"]
        )
        builds, late = [], []
        departures: list[str] = []
        for name, span in wanted.items():
            owner, releases = framework_of(name), self._releases(name, span)
            if not releases or (owner and owner.is_released_elsewhere(name)):
                continue
            label = f"{name}{span}".replace("==", " ") if _is_exact(span) else f"{name}{span}"
            wheel = next((x for x in releases if any(map(target.takes, x.files))), None)
            if not wheel and not any(_has_source(x.files, target) for x in releases):
                obstacles.append(f"{label} has no build for Python {target.minor}")
                continue
            if not wheel and self._with_wheels(releases):
                builds.append(label)
            elif wheel and day and not _is_exact(span) and _day(releases[0]) <= day < _day(wheel):
                late.append(name)
            if name in FRAMEWORKS:
                usable = [
                    x for x in releases if any(target.meets(f.requires_python) for f in x.files)
                ]
                dated = [x for x in usable if not day or _day(x) <= day] or usable[:1]
                request = StackRequest(dated[-1].version, typed, spec.excludes, target, None)
                try:
                    departures += self._stack_planners[name](request).requirements.departures
                except (ImpossibleError, UnavailableError) as error:
                    obstacles.append(error.problem.cause)
                except HostError:
                    continue
        dropped = self._dropped(spec, target, typed)
        return PythonFit(
            python, tuple(obstacles), tuple(dropped), tuple(builds), tuple(departures), tuple(late)
        )

    def _dropped(self, spec: EnvironmentSpec, target: Target, typed: Requirements) -> list[str]:
        pins = [x for x in (*spec.requires, *spec.no_deps) if not _is_backport(name_of(x))]
        absent = [x for x in pins if exact_version(x) and name_of(x) not in typed.installed]
        if not absent:
            return []
        older: dict[str, str] = {}
        newer: dict[str, str] = {}
        for python in self._sources.pythons.minors:
            side = older if python < Version(target.minor) else newer
            side |= {
                name_of(x): x for x in applying_to(replace(target, python=str(python)), absent)
            }
        # A few pins for later Pythons only stand in for what those have removed.
        is_for_newer = 2 * len(newer) > len(set(map(name_of, pins)))
        found = newer | older if is_for_newer else older
        return [f"{name}=={exact_version(text)}" for name, text in found.items()]

    def _with_wheels(self, releases: Sequence[Release]) -> list[str]:
        wheels = [file for release in releases for file in release.files if file.is_wheel]
        targets = (Target.on_host(python) for python in self.pythons) if wheels else ()
        return [target.python for target in targets if any(map(target.takes, wheels))]

    def _date(self, spec: EnvironmentSpec, versions: Mapping[str, str]) -> date | None:
        """Return the day that the environment is resolved as of, or None for today."""
        if spec.as_of not in ("release", "today", "installed"):
            return last_day(spec.as_of)
        exact = ((name, SpecifierSet(f"=={x}")) for name, x in versions.items())
        days = (_day(x) for name, span in exact for x in self._releases(name, span) if x.date)
        return max(days, default=None) if spec.as_of == "release" else None

    def _releases(self, name: str, span: SpecifierSet) -> list[Release]:
        """Return the releases in a range, oldest first."""
        releases = self._listing(name)
        is_exact = _is_exact(span)
        return [releases[x] for x in span.filter(releases) if is_exact or not releases[x].yanked]

    def _listing(self, name: str) -> Mapping[Version, Release]:
        try:
            return {} if self._is_index_down else self._sources.index.releases(name)
        except HostError:
            # Each further listing would be waited for in vain.
            self._is_index_down = self._sources.settings.allows(Source.INDEX)
            return {}

    def _fetch(self, names: Iterable[str]) -> None:
        """Ask for many listings at once. The index keeps them."""
        new = sorted(set(names) - self._asked)
        self._asked.update(new)
        if len(new) > 1:
            pool = ThreadPoolExecutor(_LISTINGS_AT_ONCE)
            try:
                list(pool.map(self._listing, new))
            finally:
                pool.shutdown(wait=False, cancel_futures=True)


def _ranges(spec: EnvironmentSpec, typed: Requirements, target: Target) -> dict[str, SpecifierSet]:
    """Return the range of each package that is asked of the index by name."""
    declared = applying_to(target, spec.declared)
    asked = (*typed.requires, *typed.no_deps, *declared)
    by_url = {name_of(text) for text in (*asked, *typed.overrides) if parse(text).url}
    by_url |= set(filter(None, map(given_name, (*spec.direct, *spec.unnamed))))
    assigned = {x for text in (*spec.indexes, *spec.find_links) for x in split_extra_index(text)[0]}
    left_out = by_url | assigned | set(map(canonicalize_name, spec.excludes))
    ranges = {name_of(text): SpecifierSet() for text in asked if name_of(text) not in left_out}
    overridden = set(map(name_of, typed.overrides))
    bounds = (text for text in (*asked, *typed.constraints) if name_of(text) not in overridden)
    for text in (text for text in (*bounds, *typed.overrides) if name_of(text) in ranges):
        ranges[name_of(text)] &= parse(text).specifier
    pins = {name: x for name, x in typed.pins.items() if name in ranges}
    return ranges | {name: SpecifierSet(f"=={x.public}") for name, x in pins.items()}


def _is_exact(span: SpecifierSet) -> bool:
    return any(each.operator == "==" and "*" not in each.version for each in span)


def _is_backport(name: str) -> bool:
    return name in _BACKPORTS or name.startswith("backports-")


def _with_no_upper_bound(file: File) -> File:
    """Return a file as uv sees it, which builds an old release for any later Python."""
    bounds = (each.strip() for each in (file.requires_python or "").split(","))
    return replace(file, requires_python=",".join(x for x in bounds if not x.startswith("<")))


def _has_source(files: Iterable[File], target: Target) -> bool:
    return any(not file.is_wheel and target.meets(file.requires_python) for file in files)


def _day(release: Release) -> date:
    return (release.date or datetime.now(UTC)).date()
