"""The differences between a good and a bad result, and the environments that lie between them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

from packaging.version import Version

from repromatrix.frameworks import leader_of
from repromatrix.resolve.environment import EnvironmentSpec, name_of, parse
from repromatrix.results import Result
from repromatrix.study.axes import CUDA, PYTHON, kind_of
from repromatrix.study.cells import Cell


@dataclass(frozen=True)
class EnvironmentDiff:
    environment: EnvironmentSpec
    good: Result
    bad: Result
    as_listed: bool = False
    """Whether to install the packages without asking if they agree."""

    @cached_property
    def changed(self) -> dict[str, tuple[str | None, str | None]]:
        """Each package, variable or argument that differs, and Python if it does."""
        good, bad = _values(self.good), _values(self.bad)
        pairs = {name: (good.get(name), bad.get(name)) for name in sorted(good | bad)}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}

    @property
    def changes(self) -> list[str]:
        """The changes that can be made one by one. Companions move with their framework."""
        return [name for name in self.changed if self._moves_with(name) == name]

    def between(
        self,
        applied: Collection[str],
        at: Mapping[str, str] | None = None,
        loose: Collection[str] = (),
    ) -> tuple[Cell, EnvironmentSpec]:
        """Return the good side with some changes applied.

        `at` sets versions that neither side has, and `loose` packages may take any between them.
        """
        good, bad, at = _values(self.good), _values(self.bad), at or {}
        chosen = {n: (bad if self._moves_with(n) in applied else good).get(n) for n in good | bad}
        loose = [name for name in loose if kind_of(name).changes_lock]
        # The plan finds the companions of a framework's release that neither side has.
        floating = {*loose, *(n for n in chosen if leader_of(n) != n and leader_of(n) in at)}
        given = {
            n: x for n, x in (chosen | dict(at)).items() if x is not None and n not in floating
        }
        settings = {name: x for name, x in given.items() if not kind_of(name).changes_lock}
        pins = {name: x for name, x in given.items() if name not in settings}
        cell = Cell({PYTHON: pins.pop(PYTHON), **settings, CUDA: self.bad.cell[CUDA]})
        # A package that only one side has comes in at that side's version, if something needs it.
        optional = [
            f"{name}=={version}"
            for name, version in (good | bad).items()
            if chosen[name] is None and name not in floating and kind_of(name).changes_lock
        ]
        for name in (name for name in loose if name in good and name in bad):
            low, high = sorted((Version(good[name]), Version(bad[name])))
            optional.append(f"{name}>={low},<={high}")
        return cell, self._pinned(pins, optional)

    def _moves_with(self, name: str) -> str:
        return leader_of(name) if leader_of(name) in self.changed else name

    def _pinned(self, pins: dict[str, str], constraints: list[str]) -> EnvironmentSpec:
        spec = self.environment
        by_url = {name_of(x): x for x in (*spec.requires, *spec.no_deps) if parse(x).url}
        lines = {name: by_url.get(name, f"{name}=={version}") for name, version in pins.items()}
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


def _values(result: Result) -> dict[str, str]:
    """Return its packages, Python and settings. CUDA tags are dropped; the plan puts them back."""
    packages = {name: Version(version).public for name, version in result.packages.items()}
    return packages | {PYTHON: result.cell[PYTHON]} | Cell(result.cell).settings
