"""The differences between a good and a bad environment, and the environments between them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property

from packaging.version import Version

from repromatrix.diagnosis.signature import failed_build_of
from repromatrix.frameworks import comes_with, leader_of
from repromatrix.resolve.environment import EnvironmentSpec, name_of, parse
from repromatrix.results import Culprit, Outcome, Result
from repromatrix.study.axes import CUDA, PACKAGE_KIND, PYTHON, kind_of
from repromatrix.study.cells import Cell

TOOL = "build:"
"""What a build tool's name begins with, since the same package may be installed as well."""


def change_name(culprit: Culprit) -> str:
    """Return the name that a culprit has among the differences between two environments."""
    return TOOL + culprit.package if culprit.build_tool else culprit.package


def can_compare(bad: Result) -> bool:
    """Tell whether a failure has an environment, which a conflict lacks."""
    return bad.outcome is not Outcome.INSTALL_FAILED or bool(bad.packages or failed_build_of(bad))


@dataclass(frozen=True)
class EnvironmentDiff:
    environment: EnvironmentSpec
    good: Result
    bad: Result
    as_listed: bool = False
    """Whether to install the packages without asking if they agree."""
    addresses: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """By name and version, the requirement of each package that a side lists by its address."""
    brought_in: frozenset[str] = frozenset()
    """The packages that come with another change, and cannot be left out on their own."""

    @cached_property
    def changed(self) -> dict[str, tuple[str | None, str | None]]:
        """Each package, build tool, variable or argument that differs, and Python if it does."""
        good, bad = self._sides
        pairs = {name: (good.get(name), bad.get(name)) for name in sorted(good | bad)}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]} | self._tools

    @cached_property
    def _sides(self) -> tuple[dict[str, str], dict[str, str]]:
        good, bad = values_of(self.good), values_of(self.bad)
        if not self.bad.packages and (failed := failed_build_of(self.bad)):
            # The build ended the resolution, so of the rest only what was asked for is known.
            asked = Cell(self.bad.cell).packages | ({failed[0]: failed[1]} if failed[1] else {})
            bad = good | bad | {name_of(name): version for name, version in asked.items()}
        return good, bad

    @cached_property
    def _tools(self) -> dict[str, tuple[str | None, str | None]]:
        """The tools that differ in the builds that both sides have, or in the one that failed."""
        (good, bad), has_failed = self._sides, failed_build_of(self.bad)
        return {
            TOOL + tool: (version, others[tool])
            for package, tools in self.good.build_tools.items()
            if (others := self.bad.build_tools.get(package))
            if has_failed or good.get(package) == bad.get(package)
            for tool, version in tools.items()
            if others.get(tool, version) != version
        }

    @cached_property
    def changes(self) -> list[str]:
        """The changes that can be made one by one. Companions move with their framework."""
        own = (name for name in self.changed if name not in self.brought_in)
        return [name for name in own if self.moves_with(name) == name]

    def between(
        self,
        applied: Collection[str],
        at: Mapping[str, str] | None = None,
        loose: Collection[str] = (),
        rising: Collection[str] = (),
    ) -> tuple[Cell, EnvironmentSpec]:
        """Return the good side with some changes applied.

        `at` sets versions that neither side has, and `loose` packages may take any between them.
        `rising` ones may take the bad side's, or any later.
        """
        good, bad = self._sides
        # A side's own release comes with that side's companions.
        at = {n: x for n, x in (at or {}).items() if self.side_of(n, x) != int(n in applied)}
        applied = set(applied)
        tools = [
            f"{name.removeprefix(TOOL)}=={at.pop(name, None) or versions[name in applied]}"
            for name, versions in self._tools.items()
        ]
        chosen = {n: (bad if self.moves_with(n) in applied else good).get(n) for n in good | bad}
        loose = [name for name in loose if self._is_package_of_both(name)]
        # The plan finds the companions of a framework's release that neither side has.
        leading = {*at, *loose, *rising}
        companions = (n for n in chosen if leader_of(n) != n and leader_of(n) in leading)
        floating = {*loose, *rising, *companions}
        given = {n: x for n, x in (chosen | at).items() if x is not None and n not in floating}
        settings = {name: x for name, x in given.items() if not kind_of(name).changes_lock}
        pins = {name: x for name, x in given.items() if name not in settings}
        cell = Cell({PYTHON: pins.pop(PYTHON), **settings, CUDA: self.bad.cell[CUDA]})
        # A package that only one side has comes in at that side's version, if something needs it.
        optional = [
            f"{name}=={version}"
            for name, version in (good | bad).items()
            if chosen[name] is None and name not in floating and kind_of(name).changes_lock
        ]
        spec = self._pinned(pins, optional)
        own = (x for x in spec.build_constraints if TOOL + name_of(x) not in self._tools)
        spec = replace(spec, build_constraints=(*own, *tools))
        # A companion that its framework does not bring must still be asked for.
        following = (n for n in sorted(floating) if chosen.get(n) and leader_of(n) in leading)
        asked = [name for name in following if not comes_with(name, leader_of(name))]
        for name in loose:
            low, high = sorted((Version(good[name]), Version(bad[name])))
            asked.append(f"{name}>={low},<={high}")
        asked += [f"{name}>={bad[name]}" for name in sorted(rising)]
        if self.as_listed:
            return cell, replace(spec, no_deps=(*spec.no_deps, *asked))
        return cell, replace(spec, requires=(*spec.requires, *asked))

    def spans(self, change: str, versions: Collection[str]) -> bool:
        """Tell whether these releases all lie within a change's two ends."""
        ends = sorted(Version(each) for each in self.changed[change] if each)
        return len(ends) == 2 and all(ends[0] <= Version(each) <= ends[1] for each in versions)

    def side_of(self, change: str, version: str) -> int | None:
        """Return 0 if the good side has this release, 1 if the bad has it, and else None."""
        ends = enumerate(self.changed.get(change, ()))
        return next((n for n, each in ends if each and Version(each) == Version(version)), None)

    def bad_version(self, package: str) -> str | None:
        return self._sides[1].get(package) if kind_of(package) is PACKAGE_KIND else None

    def is_from_address(self, package: str) -> bool:
        """Tell whether the bad side has a package from a folder or a URL, and not from an index."""
        spec = self.environment
        by_url = (name_of(x) for x in (*spec.requires, *spec.no_deps) if parse(x).url)
        return package in by_url or (package, self.bad_version(package)) in self.addresses

    def _is_package_of_both(self, name: str) -> bool:
        is_listed = any(name == each for each, _ in self.addresses)
        is_package = kind_of(name) is PACKAGE_KIND and not is_listed
        return is_package and all(name in side for side in self._sides)

    def moves_with(self, name: str) -> str:
        return leader_of(name) if leader_of(name) in self.changed else name

    def _pinned(self, pins: dict[str, str], constraints: list[str]) -> EnvironmentSpec:
        spec = self.environment
        by_url = {name_of(x): x for x in (*spec.requires, *spec.no_deps) if parse(x).url}
        lines = {
            name: self.addresses.get((name, version)) or by_url.get(name, f"{name}=={version}")
            for name, version in pins.items()
        }
        alone = set(lines if self.as_listed else map(name_of, spec.no_deps))
        forced = set(map(name_of, spec.overrides))
        # Everything is pinned, so the date only chooses the tools that build source archives.
        now = datetime.now(UTC)
        latest = max(filter(None, (self.good.as_of, self.bad.as_of)), default=now).date()
        return replace(
            spec,
            requires=tuple(line for name, line in sorted(lines.items()) if name not in alone),
            no_deps=tuple(line for name, line in lines.items() if name in alone),
            overrides=tuple(line for name, line in lines.items() if name in forced),
            constraints=tuple(constraints),
            as_of=str(latest) if latest < now.date() else "today",
        )


def values_of(result: Result) -> dict[str, str]:
    """Return its packages, Python and settings. CUDA tags are dropped; the plan puts them back."""
    packages = {name: Version(version).public for name, version in result.packages.items()}
    # A candidate often has the number of the last release, and must still differ from it.
    for axis, label in Cell(result.cell).candidates.items():
        if name_of(axis) in packages:
            packages[name_of(axis)] += "+" + ".".join(
                re.findall("[a-z0-9]+", label.lower())[-2:] or ["local"]
            )
    return packages | {PYTHON: result.cell[PYTHON]} | Cell(result.cell).settings
