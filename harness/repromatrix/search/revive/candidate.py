"""An environment to try: what is declared, a date, a Python, and the changes made to it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from enum import Enum, IntEnum, auto
from itertools import chain

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from repromatrix.frameworks import FRAMEWORKS, leader_of
from repromatrix.resolve.environment import (
    EnvironmentSpec,
    applying_to,
    exact_version,
    name_of,
    parse,
    with_version,
)
from repromatrix.resolve.index import Index, Release
from repromatrix.resolve.target import Target, platform_for
from repromatrix.search.core.releases import within
from repromatrix.search.revive.evidence import Evidence
from repromatrix.study.axes import CPU, CUDA, PYTHON
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job
from repromatrix.study.written import as_written
from repromatrix.text import counted


class Action(Enum):
    ADD = auto()
    BOUND = auto()
    """Narrow a package's range, within what is declared."""
    REPIN = auto()
    """Replace what is declared of a package's version."""
    DROP = auto()
    EXCLUDE = auto()
    """Leave a package out, even where another depends on it."""
    UNPIN = auto()
    """Lift every declared upper bound."""
    VARIABLE = auto()
    PYTHON = auto()
    NO_INSTALL = auto()


class Scope(IntEnum):
    """How far the reason for a change holds."""

    INSTALL = auto()
    """On this Python, at this date."""
    DATE = auto()
    ALWAYS = auto()


@dataclass(frozen=True)
class Change:
    action: Action
    subject: str = ""
    value: str = ""
    because: str = field(default="", compare=False)
    scope: Scope = field(default=Scope.INSTALL, compare=False)
    is_certain: bool = field(default=False, compare=False)
    """Whether it is known to be needed, with no attempt that goes without it."""
    guess: str | None = field(default=None, compare=False)
    """Where a name was taken from an import: the module, and how the name was checked."""
    wheels_only: bool = False

    def __str__(self) -> str:
        subject, value = self.subject, self.value
        return {
            Action.ADD: f"add {subject}{value}",
            Action.BOUND: f"keep {subject}{value}",
            Action.REPIN: f"use {subject}{value}" if value else f"unpin {subject}",
            Action.DROP: f"drop {subject}",
            Action.EXCLUDE: f"leave out {subject}",
            Action.UNPIN: "lift the declared pins and upper bounds",
            Action.VARIABLE: f"set {subject}={value}",
            Action.PYTHON: f"use Python {value}",
            Action.NO_INSTALL: "do not install the project",
        }[self.action]


@dataclass(frozen=True)
class Candidate:
    day: date
    python: str | None = None
    """None until one is chosen."""
    changes: tuple[Change, ...] = ()

    def __str__(self) -> str:
        start = f"Python {self.python} as of {self.day}"
        return f"{start}, {counted(len(self.changes), 'change')}" if self.changes else start

    @property
    def target(self) -> Target:
        return Target(self.python or "", platform_for(container=False))

    def of(self, action: Action, subject: str | None = None) -> list[Change]:
        return [x for x in self.changes if x.action is action and subject in (None, x.subject)]

    def changed(self, *new: Change) -> "Candidate":
        """Add changes. Each replaces what was done before to make its package install."""
        moved = {x.subject for x in new if x.action not in (Action.ADD, Action.PYTHON)}
        kept = (
            x
            for x in self.changes
            if x.subject not in moved or x.action not in (Action.REPIN, Action.VARIABLE)
        )
        return replace(self, changes=tuple(dict.fromkeys((*kept, *new))))

    def without(self, change: Change) -> "Candidate":
        return replace(self, changes=tuple(x for x in self.changes if x != change))

    def on_another_python(self) -> "Candidate":
        kept = tuple(x for x in self.changes if x.scope > Scope.INSTALL)
        return Candidate(self.day, None, kept)

    def on_day(self, day: date) -> "Candidate":
        return Candidate(day, None, tuple(x for x in self.changes if x.scope is Scope.ALWAYS))

    def bounds_on(self, package: str) -> SpecifierSet:
        """Return the range that failures have shown a package must lie in."""
        return SpecifierSet(",".join(x.value for x in self.of(Action.BOUND, package)))

    def releases_of(self, package: str, index: Index) -> list[Release]:
        """Return the ordinary releases in that range."""
        return [x for x in within(index.releases(package), self.bounds_on(package)) if x.ordinary]


def declared(evidence: Evidence, candidate: Candidate) -> EnvironmentSpec:
    """Return what the repository declares, as far as the changes have left it."""
    added = (x.subject + x.value for x in candidate.of(Action.ADD))
    gone = {x.subject for x in (*candidate.of(Action.DROP), *candidate.of(Action.EXCLUDE))}
    gone |= set(map(canonicalize_name, evidence.given.environment.excludes))
    pins = {x.subject: x.value for x in candidate.of(Action.REPIN)}
    pins |= dict.fromkeys(evidence.held, "")

    def applied(texts: Iterable[str]) -> Iterable[str]:
        for text in applying_to(candidate.target, texts) if candidate.python else texts:
            name, requirement = name_of(text), parse(text)
            ranges = str(requirement.specifier)
            if name in gone or (name in evidence.private and not requirement.url):
                continue
            if name not in evidence.private and (name in pins or leader_of(name) in pins):
                yield with_version(text, None) + pins.get(name, "")
            elif requirement.url:
                yield text
            else:
                lifted = _floors(requirement.specifier) if candidate.of(Action.UNPIN) else ranges
                is_open = requirement.marker and not candidate.python
                marker = f"; {requirement.marker}" if is_open else ""
                yield with_version(text, None) + lifted + marker

    requires = _once(applied((*evidence.requires, *added)))
    others = (name + pin for name, pin in pins.items() if name not in map(name_of, requires))
    constraints = (x for x in (*applied(evidence.constraints), *others) if parse(x).specifier)
    return EnvironmentSpec(requires, _once(x for x in constraints if x not in requires))


def environment_of(evidence: Evidence, candidate: Candidate) -> EnvironmentSpec:
    """Add to the user's own environment what is declared, and what failures have shown."""
    given, own = evidence.given.environment, declared(evidence, candidate)
    requires = _once(own.requires, given.requires)
    bounds = [x.subject + x.value for x in candidate.of(Action.BOUND)]
    # Another package may ask the index for a name that is the repository's own.
    private = sorted(evidence.private - {name_of(x) for x in requires if parse(x).url})
    excluded = (x.subject for x in candidate.of(Action.EXCLUDE))
    guessed = (x.subject for x in candidate.changes if x.wheels_only)
    is_declared = not candidate.python or candidate.target.meets(evidence.requires_python)
    return replace(
        given,
        requires=requires,
        constraints=_once(own.constraints, given.constraints, bounds),
        excludes=_once(given.excludes, excluded, private),
        wheels_only=_once(given.wheels_only, guessed),
        indexes=_once(given.indexes, evidence.indexes),
        find_links=_once(given.find_links, evidence.find_links),
        extras=(),  # their packages are among those declared
        as_of=str(candidate.day),
        # Bounds that were only found here must not keep a later bisection from crossing them.
        try_unsupported=bool(bounds) or not is_declared,
    )


def job_of(evidence: Evidence, candidate: Candidate, frameworks: Mapping[str, str] | None) -> Job:
    """Return the user's job in a candidate's environment, just as its study would give it.

    `frameworks` are the versions for the axes. With None, the job leaves out the frameworks'
    runtimes, so that its lock shows which versions the requirements lead to.
    """
    given, environment = evidence.given, environment_of(evidence, candidate)
    runtimes = [x.runtime for x in FRAMEWORKS.values() if x.runtime]

    def is_kept(text: str) -> bool:
        # A framework's stack finds its runtime, unless one release of that is asked for.
        return name_of(text) not in runtimes or bool(frameworks and exact_version(text))

    free = (x for x in environment.constraints if name_of(x) not in (frameworks or ()))
    environment = replace(
        environment,
        requires=tuple(filter(is_kept, environment.requires)),
        constraints=tuple(filter(is_kept, free)),
    )
    cell = Cell({**(frameworks or {}), **given.cell, PYTHON: candidate.target.python})
    if frameworks is None:
        cell |= {CUDA: CPU}
        environment = replace(environment, excludes=_once(environment.excludes, runtimes))
    is_installed = evidence.repository.is_package and not candidate.of(Action.NO_INSTALL)
    keys = {
        "install": "alone" if is_installed else "none",
        "env": {x.subject: x.value for x in candidate.of(Action.VARIABLE)} | given.repro.spec.env,
    }
    repro = replace(given.repro, spec=given.repro.spec.model_copy(update=keys))
    return as_written(Job(repro, cell, environment))


def _once(*lists: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain(*lists)))


def _floors(ranges: SpecifierSet) -> str:
    """Turn a pin into a lower bound, and drop every upper one."""
    floors = (
        str(x) if x.operator in (">", ">=", "!=") else f">={x.version.removesuffix('.*')}"
        for x in ranges
        if x.operator not in ("<", "<=")
    )
    return ",".join(sorted(floors))
