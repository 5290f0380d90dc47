"""Join a cell's versions with what the repro requires."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.frameworks.jax.facts import is_companion
from repromatrix.resolve.target import Target
from repromatrix.runner.job import Blocked, State
from repromatrix.study.cells import Cell, package_axes
from repromatrix.study.model import Repro
from repromatrix.study.versions import as_version

parse = cache(Requirement)


@cache
def name_of(requirement: str) -> str:
    return canonicalize_name(parse(requirement).name)


@cache
def exact_version(requirement: str) -> Version | None:
    exact = (
        each.version for each in parse(requirement).specifier if each.operator in ("==", "===")
    )
    return as_version(next(exact, ""))


@dataclass
class Wanted:
    requirements: list[str]
    no_deps: list[str]
    overrides: list[str]
    constraints: list[str]
    notes: list[str]

    @property
    def pins(self) -> dict[str, Version]:
        listed = (*self.constraints, *self.requirements, *self.no_deps, *self.overrides)
        return {name_of(text): version for text in listed if (version := exact_version(text))}

    @property
    def bounded(self) -> set[str]:
        """The packages whose version the user has a say in."""
        listed = (*self.constraints, *self.requirements, *self.no_deps, *self.overrides)
        return {name_of(text) for text in listed if parse(text).specifier or parse(text).url}

    @property
    def installed(self) -> set[str]:
        return set(map(name_of, (*self.requirements, *self.no_deps)))


def combine(repro: Repro, cell: Cell, target: Target) -> Wanted:
    """An axis replaces a pin of its package, since a pin is where the user happened to be."""
    axes: dict[str, str] = {canonicalize_name(k): v for k, v in package_axes(cell).items()}
    spec = repro.spec
    requires, no_deps, overrides, constraints = (
        _that_apply(listed, target)
        for listed in (repro.requires, spec.no_deps, spec.overrides, repro.constraints)
    )
    forced = _check_declared_bounds(repro, axes, target, [*requires, *constraints], overrides)
    notes = list(repro.notes)
    moves_jax = "jax" in axes and any(
        name_of(text) == "jax" and exact_version(text) for text in (*requires, *constraints)
    )

    def repinned(listed: list[str]) -> list[str]:
        kept = []
        for text in listed:
            name = name_of(text)
            if name in axes:
                extras = ",".join(sorted(parse(text).extras))
                kept.append(f"{name}{f'[{extras}]' if extras else ''}=={axes[name]}")
                if exact_version(text) not in (None, as_version(axes[name])):
                    notes.append(f"the {name} axis replaces {text}")
            elif moves_jax and is_companion(name):
                notes.append(f"{text} is left out, since it follows the jax axis")
            else:
                kept.append(text)
        return kept

    wanted = Wanted(
        repinned(requires),
        repinned(no_deps),
        repinned([*overrides, *forced]),
        repinned(constraints),
        notes,
    )
    alone = set(map(name_of, wanted.no_deps))
    listed = [f"{name}=={version}" for name, version in axes.items()] + wanted.requirements
    wanted.requirements = [text for text in dict.fromkeys(listed) if name_of(text) not in alone]
    return wanted


def _that_apply(listed: Iterable[str], target: Target) -> list[str]:
    full = target.python if target.python != target.minor else f"{target.minor}.99"
    environment = {"python_version": target.minor, "python_full_version": full, "extra": ""}
    if "linux" in target.platform:
        environment |= {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
    return [
        text
        for text in listed
        if (marker := parse(text).marker) is None or marker.evaluate(environment)
    ]


def _check_declared_bounds(
    repro: Repro, axes: dict[str, str], target: Target, typed: list[str], overrides: list[str]
) -> list[str]:
    """Raise for a cell outside the repro's own bounds; or else give the overrides that try it."""
    ranges = [text for text in typed if not exact_version(text)]
    broken = [
        text
        for text in (*ranges, *_that_apply(repro.declared, target))
        if name_of(text) in axes
        and name_of(text) not in map(name_of, overrides)
        and not parse(text).specifier.contains(axes[name_of(text)], prereleases=True)
    ]
    python = [] if target.meets(repro.requires_python) else [f"Python {repro.requires_python}"]
    if (broken or python) and not repro.spec.try_unsupported:
        raise Blocked(
            State.NOT_RUN,
            f"unsupported: {repro.name} declares {' and '.join(python + broken)}; "
            "--try-unsupported runs it anyway",
        )
    return broken
