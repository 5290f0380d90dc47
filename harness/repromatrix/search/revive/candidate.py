"""An environment to try: what is declared, a date, a Python, and the changes made to it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from enum import Enum, IntEnum, auto
from functools import cached_property
from itertools import chain

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.frameworks import FRAMEWORKS, leader_of
from repromatrix.resolve.environment import (
    EnvironmentSpec,
    applying_to,
    exact_version,
    name_of,
    parse,
    with_version,
)
from repromatrix.resolve.index import Release
from repromatrix.resolve.target import Target
from repromatrix.search.core import releases
from repromatrix.search.revive.evidence import RepositoryEvidence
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
    CONDA = auto()
    """Take a package's build from conda-forge."""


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
            Action.CONDA: f"take {subject}{value} from conda-forge",
        }[self.action]


@dataclass(frozen=True)
class Candidate:
    evidence: RepositoryEvidence = field(repr=False)
    day: date
    python: str | None = None
    """None until one is chosen."""
    changes: tuple[Change, ...] = ()

    def __str__(self) -> str:
        start = f"Python {self.python} as of {self.day}"
        return f"{start}, {counted(len(self.changes), 'change')}" if self.changes else start

    @property
    def target(self) -> Target:
        return Target.on_host(self.python or "")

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

    def repinned(self, package: str, version: Version | None, because: str) -> "Candidate":
        """Replace what is declared of a package's version. With None, any will do."""
        return self.changed(
            Change(Action.REPIN, package, f"=={version}" if version else "", because)
        )

    def bounded(self, bound: Change) -> "Candidate | None":
        """Keep a package in a range, giving up what is declared of it only if that lies outside."""
        candidate, package = self.changed(bound), bound.subject
        inside, wished = candidate.releases_of(package), candidate.declared.range_of(package)
        if not inside or package in self.evidence.fixed:
            return None
        if any(each.version in wished for each in inside):
            return candidate
        near = candidate.nearest_to_declared(package, candidate.usable(package) or inside)
        why = f"{package}{wished} is declared, and {bound.because}"
        return candidate.changed(Change(Action.REPIN, package, f"=={near}", why, bound.scope))

    def on_another_python(self, python: str | None = None) -> "Candidate":
        kept = tuple(x for x in self.changes if x.scope > Scope.INSTALL)
        return replace(self, python=python, changes=kept)

    def on_day(self, day: date) -> "Candidate":
        kept = tuple(x for x in self.changes if x.scope is Scope.ALWAYS)
        return replace(self, day=day, python=None, changes=kept)

    def releases_of(self, package: str) -> list[Release]:
        """Return the ordinary releases in the range that failures have shown it must lie in."""
        bounds = SpecifierSet(",".join(x.value for x in self.of(Action.BOUND, package)))
        listed = self.evidence.sources.index.releases(package)
        return [x for x in releases.within(listed, bounds) if x.ordinary]

    def usable(self, package: str) -> list[Release]:
        """Return those of them that can be had on its Python with no long build."""
        return [x for x in self.releases_of(package) if releases.is_usable(x, self.target)]

    def nearest_to_declared(self, package: str, choices: Iterable[Release]) -> Version:
        listed = self.evidence.sources.index.releases(package)
        wished = releases.wished_for(listed, self.declared.range_of(package))
        return releases.nearest_first(choices, wished)[0].version

    def with_wheels(self, package: str, near: Version) -> list[Release]:
        """Return a package's other releases that have a wheel, the nearest first."""
        others = (x for x in self.releases_of(package) if x.version != near)
        return releases.nearest_first(
            (x for x in others if releases.has_wheel(x, self.target)), near
        )

    @cached_property
    def declared(self) -> EnvironmentSpec:
        """What the repository declares, as far as the changes have left it."""
        evidence = self.evidence
        added = [x.subject + x.value for x in self.of(Action.ADD)]
        optional = set(map(name_of, evidence.repository.optional))
        gone = {x.subject for x in (*self.of(Action.DROP), *self.of(Action.EXCLUDE))}
        gone |= {x.subject for x in self.of(Action.CONDA)}
        gone |= set(map(canonicalize_name, evidence.given.environment.excludes))
        pins = {x.subject: x.value for x in self.of(Action.REPIN)}
        pins |= dict.fromkeys(evidence.held, "")

        def applied(texts: Iterable[str]) -> Iterable[str]:
            for text in applying_to(self.target, texts) if self.python else texts:
                name, requirement = name_of(text), parse(text)
                ranges = str(requirement.specifier)
                if name in gone or (name in evidence.private and not requirement.url):
                    continue
                if name not in evidence.private and (name in pins or leader_of(name) in pins):
                    yield with_version(text, None) + pins.get(name, "")
                elif requirement.url:
                    yield text
                else:
                    is_lifted = self.of(Action.UNPIN) and (text not in added or name in optional)
                    lifted = _floors(requirement.specifier) if is_lifted else ranges
                    is_open = requirement.marker and not self.python
                    marker = f"; {requirement.marker}" if is_open else ""
                    yield with_version(text, None) + lifted + marker

        requires = _once(applied((*evidence.requires, *added)))
        others = (name + pin for name, pin in pins.items() if name not in map(name_of, requires))
        constraints = (x for x in (*applied(evidence.constraints), *others) if parse(x).specifier)
        return EnvironmentSpec(requires, _once(x for x in constraints if x not in requires))

    @cached_property
    def environment(self) -> EnvironmentSpec:
        """The user's own environment, with what is declared and what failures have shown."""
        evidence, given = self.evidence, self.evidence.given.environment
        requires = _once(self.declared.requires, given.requires)
        bounds = [x.subject + x.value for x in self.of(Action.BOUND)]
        # Another package may ask the index for a name that is the repository's own.
        private = sorted(evidence.private - {name_of(x) for x in requires if parse(x).url})
        is_declared = not self.python or self.target.meets(evidence.requires_python)
        # The repository's overrides and excludes hold until the user or a failure says otherwise.
        listed = evidence.repository.required
        decided = {*evidence.fixed, *map(name_of, given.overrides)}
        decided |= {x.subject for x in self.changes if x.action is not Action.ADD}
        overrides = [x for x in listed.overrides if name_of(x) not in decided]
        if self.of(Action.UNPIN):
            overrides = [with_version(x, None) + _floors(parse(x).specifier) for x in overrides]
        excluded = [x.subject for x in self.of(Action.EXCLUDE)]
        wanted = {*given.names, *(x.subject for x in self.of(Action.ADD))}
        excluded += (x for x in listed.excludes if x not in decided | wanted)
        return replace(
            given,
            requires=requires,
            constraints=_once(self.declared.constraints, given.constraints, bounds),
            overrides=_once(given.overrides, overrides),
            excludes=_once(given.excludes, excluded, private),
            wheels_only=_once(
                given.wheels_only, (x.subject for x in self.changes if x.wheels_only)
            ),
            conda=_once(given.conda, (x.subject + x.value for x in self.of(Action.CONDA))),
            indexes=_once(given.indexes, evidence.indexes),
            find_links=_once(given.find_links, evidence.find_links),
            extras=(),  # their packages are among those declared
            as_of=str(self.day),
            # Bounds that were only found here must not keep a later bisection from crossing them.
            try_unsupported=bool(bounds) or not is_declared,
        )

    @property
    def variables(self) -> dict[str, str]:
        return {x.subject: x.value for x in self.of(Action.VARIABLE)}

    def job(self, frameworks: Mapping[str, str] | None) -> Job:
        """Return the user's job in this environment, just as its study would give it.

        `frameworks` are the versions for the axes. With None, the job leaves out the frameworks'
        runtimes, so that its lock shows which versions the requirements lead to.
        """
        given = self.evidence.given
        runtimes = [x.runtime for x in FRAMEWORKS.values() if x.runtime]

        def is_kept(text: str) -> bool:
            # A framework's stack finds its runtime, unless one release of that is asked for.
            return name_of(text) not in runtimes or bool(frameworks and exact_version(text))

        free = (x for x in self.environment.constraints if name_of(x) not in (frameworks or ()))
        environment = replace(
            self.environment,
            requires=tuple(filter(is_kept, self.environment.requires)),
            constraints=tuple(filter(is_kept, free)),
        )
        cell = Cell({**(frameworks or {}), **given.cell, PYTHON: self.target.python})
        if frameworks is None:
            cell |= {CUDA: CPU}
            environment = replace(environment, excludes=_once(environment.excludes, runtimes))
        is_installed = self.evidence.is_package and not self.of(Action.NO_INSTALL)
        env = self.variables | given.repro.spec.env
        repro = given.repro.with_keys(install="alone" if is_installed else "none", env=env)
        return as_written(Job(repro, cell, environment))


def _once(*lists: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain(*lists)))


def _floors(ranges: SpecifierSet) -> str:
    """Turn a pin into a lower bound, and drop every upper one."""
    floors = (
        str(x) if x.operator in (">", ">=", "!=") else f">={_plain(x.version)}"
        for x in ranges
        if x.operator not in ("<", "<=")
    )
    return ",".join(sorted(floors))


def _plain(version: str) -> str:
    return version.removesuffix(".*").partition("+")[0]
