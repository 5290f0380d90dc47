"""Environments that are partly the good one and partly the bad."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from packaging.version import Version

from repromatrix.frameworks.jax.facts import is_companion
from repromatrix.resolve.environment import name_of, parse
from repromatrix.results import Result
from repromatrix.runner.job import Job
from repromatrix.runner.planner import Planner
from repromatrix.study.cells import CUDA, PYTHON
from repromatrix.study.model import Repro


def versions_of(result: Result) -> dict[str, str]:
    """Its packages, and its Python as if that were one. The plan puts CUDA tags back."""
    packages = {name: Version(version).public for name, version in result.packages.items()}
    return packages | {PYTHON: result.cell[PYTHON]}


@dataclass(frozen=True)
class Mixer:
    repro: Repro
    good: Result
    bad: Result
    planner: Planner
    as_listed: bool = False
    """Whether to install mixes without asking if their packages agree."""

    @property
    def changed(self) -> dict[str, tuple[str | None, str | None]]:
        good, bad = versions_of(self.good), versions_of(self.bad)
        pairs = {name: (good.get(name), bad.get(name)) for name in sorted(good | bad)}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}

    @property
    def units(self) -> list[str]:
        """The changes that can be made one by one. Companions move with their jax."""
        changed = self.changed
        return [name for name in changed if not ("jax" in changed and is_companion(name))]

    def job(
        self,
        applied: Collection[str],
        at: Mapping[str, str] | None = None,
        loose: Collection[str] = (),
    ) -> Job:
        """The good environment with some changes; `at` sets versions; `loose` ones may float."""
        good, bad = versions_of(self.good), versions_of(self.bad)
        units, at = self.units, at or {}

        def unit_of(name: str) -> str:
            return "jax" if "jax" in units and is_companion(name) else name

        chosen = {
            name: (bad if unit_of(name) in applied else good).get(name) for name in good | bad
        }
        # The plan finds the companions of a jax that neither side has.
        floating = {*loose, *(n for n in chosen if "jax" in at and is_companion(n))}
        pins = {n: v for n, v in (chosen | dict(at)).items() if v and n not in floating}
        cell = {PYTHON: pins.pop(PYTHON), CUDA: self.bad.cell[CUDA]}
        # A package that only one side has comes in at that side's version, if something needs it.
        optional = [
            f"{n}=={v}" for n, v in (good | bad).items() if not chosen[n] and n not in floating
        ]
        for name in (name for name in loose if name in good and name in bad):
            low, high = sorted((Version(good[name]), Version(bad[name])))
            optional.append(f"{name}>={low},<={high}")
        return self.planner.job(self._pinned(pins, optional), cell)

    def _pinned(self, pins: dict[str, str], constraints: list[str]) -> Repro:
        spec = self.repro.spec
        listed = (*self.repro.requires, *spec.no_deps)
        by_url = {name_of(text): text for text in listed if parse(text).url}
        lines = {name: by_url.get(name, f"{name}=={version}") for name, version in pins.items()}
        alone, forced = (set(map(name_of, each)) for each in (spec.no_deps, spec.overrides))
        if self.as_listed:
            alone = set(lines)
        update = {
            "no_deps": tuple(line for name, line in lines.items() if name in alone),
            "overrides": tuple(line for name, line in lines.items() if name in forced),
        }
        # Everything is pinned, so the date only chooses the tools that build source archives.
        latest = max(filter(None, (self.good.as_of, self.bad.as_of))).date()
        return replace(
            self.repro,
            spec=spec.model_copy(update=update),
            requires=tuple(line for name, line in sorted(lines.items()) if name not in alone),
            constraints=tuple(constraints),
            as_of=str(latest) if latest < datetime.now(UTC).date() else "today",
        )
