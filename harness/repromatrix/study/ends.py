"""Choose what `lowest` and `latest` stand for in a cell: the ends of what it can really have."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.cuda.runtime import CudaRequest
from repromatrix.errors import HostError, ImpossibleError, InputError, UnavailableError
from repromatrix.frameworks import FRAMEWORKS, framework_of
from repromatrix.frameworks.protocol import StackPlanner, StackRequest
from repromatrix.resolve.environment import applying_to, joined_range, name_of, requirements_in_cell
from repromatrix.resolve.index import Release
from repromatrix.resolve.pythons import python_release_day
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target
from repromatrix.resolve.yanks import not_yet_yanked
from repromatrix.settings import Source
from repromatrix.study.axes import CPU, LATEST, LOWEST, PYTHON, as_version
from repromatrix.study.built_bounds import declared_by_build
from repromatrix.study.cells import Cell
from repromatrix.study.model import Repro
from repromatrix.study.versions import known_releases
from repromatrix.system.days import end_of_day, last_day, today


@dataclass(frozen=True)
class End:
    value: str
    note: str | None = None
    """Why it is not the release that one would expect."""


class Ends:
    """The ends of one repro's axes. `where`, in each method, is the place that asks for one."""

    def __init__(self, repro: Repro, sources: Sources, *, python_is_free: bool) -> None:
        self._spec = spec = repro.environment
        self._installs_dependencies = repro.spec.install == "all"
        self._built = cache(partial(declared_by_build, repro, sources))
        self._sources = sources
        self._python_is_free = python_is_free
        is_dated = spec.as_of not in ("release", "today", "installed")
        self._day = last_day(spec.as_of) if is_dated else None
        self._end = cache(self._find_end)
        self._obstacle = cache(self._find_obstacle)
        self._is_compiled = cache(
            lambda name: any(x.is_compiled for x in sources.index.releases(name).values())
        )

    @cached_property
    def _stack_planners(self) -> dict[str, StackPlanner]:
        # With the index closed only stored results count, so the cells must be the earlier ones.
        is_offline = not self._sources.settings.allows(Source.INDEX)
        sources = self._sources.as_if_all_open() if is_offline else self._sources
        return {k: x.stack_planner(sources, can_use_conda=True) for k, x in FRAMEWORKS.items()}

    def settle(self, cell: Cell, places: Mapping[str, str]) -> tuple[Cell, tuple[str, ...]]:
        """Put versions in the place of the two words on these axes, and return the notes too."""
        notes = []
        # The Python comes first. Where it is yet to be chosen, `latest` narrows it the most.
        for axis in sorted(places, key=lambda axis: (axis != PYTHON, cell[axis] != LATEST)):
            end = self._end(axis, cell.without(cell.settings), places[axis])
            cell |= {axis: end.value}
            if end.note:
                notes.append(end.note)
        return cell, tuple(notes)

    def _find_end(self, axis: str, cell: Cell, where: str) -> End:
        return (
            self._of_python(cell, where) if axis == PYTHON else self._of_package(axis, cell, where)
        )

    def _of_python(self, cell: Cell, where: str) -> End:
        bounds = self._requires_python
        supported = self._supported_pythons
        if not supported:
            raise InputError(f"{where}: no Python is within {bounds}. Mend that range.")
        if cell.python == LOWEST:
            chosen = next(filter(self._can_get, supported), supported[0])
            declared = f"the declared {bounds} also allows older Pythons, which are not tested here"
            is_above = _has_floor(SpecifierSet(bounds or "")) and (
                Target.on_host(f"3.{Version(chosen).minor - 1}").meets(bounds)
            )
            note = f"lowest is Python {chosen}, the oldest that this host can get; {declared}"
            return End(chosen, note if is_above else None)
        released = [str(x) for x in reversed(self._sources.pythons.minors) if self._is_out(str(x))]
        if not released:
            raise InputError(f"{where}: no Python from 3.7 on was out by {self._day}. Name one.")
        obstacles: list[str] = []
        for python in released:
            if not (obstacle := self._why_not_python(python, cell, where)):
                why = f"latest is Python {python}, since {obstacles[-1]}" if obstacles else None
                return End(python, why)
            obstacles.append(obstacle)
        return End(next((x for x in released if x in supported), released[0]))

    def _of_package(self, axis: str, cell: Cell, where: str) -> End:
        """Choose a release for an axis, given the Python and the versions that a cell has."""
        name, end = canonicalize_name(axis), cell[axis]
        releases, bounds = self._releases(axis, end, where), self._bounds(name, end, cell.python)
        within = [x for x in releases if x.version in bounds]
        if not within and end == LOWEST:
            raise InputError(
                f"{where}: {axis} has no lowest release, since none is within {bounds}"
                f"{f' by {self._day}' if self._day else ''}. Mend that range, or name a version."
            )
        pythons = self._pythons_for(cell)
        chosen = self._first_usable(name, end, within, pythons, cell)
        if chosen is None:  # the plan will say why the cell cannot have it
            return End(str((within or releases)[0].version))
        reasons, next_to = [], within[max(within.index(chosen) - 1, 0)]
        if next_to is not chosen:
            suited = self._with_wheel(chosen, pythons) or pythons
            python = cell.python if cell.python in suited else suited[0]
            obstacle = self._obstacle(name, next_to.version, python, cell.cuda)
            reasons.append(obstacle or f"{name} {next_to.version} has no wheel for Python {python}")
        if end == LATEST and within[0] is not releases[0]:
            reasons.append(f"{releases[0].version} is outside the declared {name}{bounds}")
        note = f"{end} is {axis} {chosen.version}, since {' and '.join(reasons)}"
        if end == LOWEST and _has_floor(bounds) and (reasons or _is_above(chosen, bounds)):
            because = note if reasons else f"lowest is {axis} {chosen.version}"
            return End(str(chosen.version), f"{because}; the bound {name}{bounds} is not tested")
        return End(str(chosen.version), note if reasons else None)

    def _releases(self, axis: str, end: str, where: str) -> list[Release]:
        """Return the final releases that were out by the date, from that end on."""
        known = known_releases(axis, where, self._sources, fresh=True)
        was_there = []
        if end == LATEST and self._day and self._day < today():
            was_there = not_yet_yanked(known, end_of_day(self._day.isoformat()))
        releases = [
            release
            for release in known.values()
            if (release.ordinary or release.version in was_there)
            and not (self._day and release.date and release.date.date() > self._day)
        ]
        if not releases:
            by_then = f" by {self._day}" if self._day else ""
            raise InputError(
                f"{where}: '{end}' selects no release of {axis}{by_then}. Name one exactly."
            )
        return releases if end == LOWEST else releases[::-1]

    def _bounds(self, name: str, end: str, python: str) -> SpecifierSet:
        spec = self._spec
        if end == LATEST and (spec.try_unsupported or name in map(name_of, spec.overrides)):
            return SpecifierSet()
        target = Target.on_host(python)
        texts = spec.bounds(target)
        is_stated = name in map(name_of, spec.declared) or _has_floor(joined_range(name, texts))
        if self._installs_dependencies and not is_stated:
            built = self._built(python)
            extras = {canonicalize_name(extra) for extra in spec.extras}
            lists = (x for extra, x in built.extras.items() if canonicalize_name(extra) in extras)
            texts += applying_to(target, chain(built.dependencies, *lists))
        return joined_range(name, texts)

    def _first_usable(
        self, name: str, end: str, releases: Sequence[Release], pythons: Sequence[str], cell: Cell
    ) -> Release | None:
        """Return the first release that needs no long build, or else the first that may build."""
        framework = FRAMEWORKS.get(name)
        has_floor = _has_floor(self._bounds(name, end, cell.python))

        def is_quick_to_build(release: Release) -> bool:
            if framework and framework.builds_without_compiler:
                return True
            if end == LATEST:
                return not release.is_compiled
            # With no bound to test, an archive from before wheels is most often for Python 2.
            return has_floor and not self._is_compiled(name)

        fallback = None
        for release in releases:
            usable = [x for x in pythons if not self._obstacle(name, release.version, x, cell.cuda)]
            if usable and (is_quick_to_build(release) or self._with_wheel(release, usable)):
                return release
            if usable and fallback is None:
                fallback = release
        return fallback

    def _find_obstacle(self, name: str, version: Version, python: str, cuda: str) -> str | None:
        """Say why a release cannot be installed at all on a Python, with what it needs."""
        target, spec = Target.on_host(python), self._spec
        files = self._sources.index.releases(name)[version].files
        files = tuple(file for file in files if target.meets(file.requires_python))
        if not files:
            return f"{name} {version} does not support Python {python}"
        may_build = name not in map(name_of, spec.wheels_only)
        if not any(target.takes(file) if file.is_wheel else may_build for file in files):
            return f"{name} {version} has no wheel for Python {python}"
        if name not in FRAMEWORKS:
            return None
        typed = requirements_in_cell(spec, {name: str(version)}, target, framework_of)
        gpu = CudaRequest(cuda, spec.cuda_libraries) if cuda != CPU else None
        try:
            stack = self._stack_planners[name](
                StackRequest(version, typed, spec.excludes, target, gpu)
            )
        except (ImpossibleError, UnavailableError) as error:
            return error.problem.cause
        except HostError:  # no evidence either way
            return None
        return stack.missing.cause if stack.missing else None

    def _with_wheel(self, release: Release, pythons: Iterable[str]) -> list[str]:
        return [x for x in pythons if any(map(Target.on_host(x).takes, release.files))]

    def _pythons_for(self, cell: Cell) -> list[str]:
        """Return the cell's Python or, where it is yet to be chosen, those that suit the cell."""
        if not self._python_is_free:
            return [cell.python]
        pythons = [
            x for x in self._supported_pythons if not self._sources.pythons.why_unavailable(x)
        ]
        for axis, value in cell.packages.items():
            name, version = canonicalize_name(axis), as_version(value)
            if version and (release := self._sources.index.releases(name).get(version)):
                usable = [x for x in pythons if not self._obstacle(name, version, x, cell.cuda)]
                pythons = self._with_wheel(release, usable) or usable or pythons
        return pythons or [cell.python]

    @cached_property
    def _requires_python(self) -> str | None:
        return self._spec.requires_python or self._built(None).requires_python

    @cached_property
    def _supported_pythons(self) -> list[str]:
        minors = map(str, self._sources.pythons.minors)
        return [x for x in minors if Target.on_host(x).meets(self._requires_python)]

    def _is_out(self, python: str) -> bool:
        return self._day is None or python_release_day(python) <= self._day

    def _can_get(self, python: str) -> bool:
        pythons = self._sources.pythons
        if pythons.uv_can_get(python) or pythons.find(python):
            return True
        if not self._sources.settings.allows(Source.CONDA_FORGE):
            return False
        with suppress(HostError):
            versions = (as_version(x.version) for x in self._sources.conda.builds("python"))
            return any(x and x in SpecifierSet(f"=={python}.*", False) for x in versions)
        return True

    def _why_not_python(self, python: str, cell: Cell, where: str) -> str | None:
        """Say why a Python cannot be the latest, as when a package has nothing for it yet."""
        if python not in self._supported_pythons and not self._spec.try_unsupported:
            return f"{python} is outside the declared {self._requires_python}"
        if not self._can_get(python):
            return f"this host cannot get {python}"
        for axis in (axis for axis, value in cell.packages.items() if value in (LOWEST, LATEST)):
            name = canonicalize_name(axis)
            bounds = self._bounds(name, LATEST, python)
            within = [x for x in self._releases(axis, LATEST, where) if x.version in bounds]
            if within and not self._first_usable(name, LATEST, within, [python], cell):
                return f"no release of {axis} can be had on {python}"
        return None


def _has_floor(bounds: SpecifierSet) -> bool:
    return any(each.operator in (">=", ">", "~=", "==") for each in bounds)


def _is_above(release: Release, bounds: SpecifierSet) -> bool:
    """Tell whether the range begins at a version before this one, such as one that is yanked."""
    floors = (as_version(x.version) for x in bounds if x.operator in (">=", "~="))
    return any(floor and floor in bounds and floor < release.version for floor in floors)
