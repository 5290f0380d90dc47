"""An environment to try: what is declared, a date, a Python, and the changes made to it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from enum import Enum, IntEnum, auto
from typing import Any

from packaging.specifiers import SpecifierSet

from repromatrix.frameworks import FRAMEWORKS, leader_of
from repromatrix.resolve.environment import (
    applying_to,
    exact_version,
    name_of,
    parse,
    with_version,
)
from repromatrix.resolve.target import Target, platform_for
from repromatrix.search.revive.evidence import Evidence
from repromatrix.study.axes import CPU, CUDA, PYTHON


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
        return f"Python {self.python} as of {self.day}"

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


@dataclass(frozen=True)
class Lists:
    requires: tuple[str, ...]
    constraints: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(map(name_of, self.requires)))

    def range_of(self, package: str) -> SpecifierSet:
        """Return all that is asked of a package's version, or just a pin that meets it all."""
        texts = [x for x in (*self.requires, *self.constraints) if name_of(x) == package]
        ranges = SpecifierSet(",".join(str(parse(text).specifier) for text in texts))
        pins = (pin for pin in map(exact_version, texts) if pin and pin in ranges)
        return next((SpecifierSet(f"=={pin}") for pin in pins), ranges)


def declared_lists(evidence: Evidence, candidate: Candidate) -> Lists:
    """Return what the repository declares, as far as the changes have left it."""
    added = (x.subject + x.value for x in candidate.of(Action.ADD))
    gone = {x.subject for x in (*candidate.of(Action.DROP), *candidate.of(Action.EXCLUDE))}
    gone |= set(evidence.request.keys.get("excludes", ()))
    pins = {x.subject: x.value for x in candidate.of(Action.REPIN)}
    pins |= dict.fromkeys(evidence.request.held, "")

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
                marker = f"; {requirement.marker}" * bool(
                    requirement.marker and not candidate.python
                )
                yield with_version(text, None) + lifted + marker

    requires = tuple(dict.fromkeys(applied((*evidence.requires, *added))))
    others = (name + pin for name, pin in pins.items() if name not in map(name_of, requires))
    constraints = (x for x in (*applied(evidence.constraints), *others) if parse(x).specifier)
    return Lists(requires, tuple(x for x in dict.fromkeys(constraints) if x not in requires))


def all_lists(evidence: Evidence, candidate: Candidate) -> Lists:
    """Add the user's own requirements, and the ranges that failures have shown."""
    declared, request = declared_lists(evidence, candidate), evidence.request
    bounds = (x.subject + x.value for x in candidate.of(Action.BOUND))
    return Lists(
        tuple(dict.fromkeys((*declared.requires, *request.requires))),
        tuple(dict.fromkeys((*declared.constraints, *request.constraints, *bounds))),
    )


def study_document(
    evidence: Evidence, candidate: Candidate, frameworks: dict[str, str] | None
) -> dict[str, Any]:
    """Return the study that a candidate is. What is tried is just what is written in the end.

    `frameworks` are the versions for the axes. With None, the study leaves out the frameworks'
    runtimes, so that its lock shows which versions the requirements lead to.
    """
    request, lists = evidence.request, all_lists(evidence, candidate)
    runtimes = [x.runtime for x in FRAMEWORKS.values() if x.runtime]

    def is_kept(text: str) -> bool:
        # A framework's stack finds its runtime, unless one release of that is asked for.
        return name_of(text) not in runtimes or bool(frameworks and exact_version(text))

    def portable(text: str) -> str:
        return text.replace(f" @ {home}", " @ ./") if " @ " in text else text.replace(home, "./")

    home = f"{evidence.folder.as_uri()}/"
    is_installed = evidence.repository.is_package and not candidate.of(Action.NO_INSTALL)
    excluded = [x.subject for x in candidate.of(Action.EXCLUDE)] + runtimes * (frameworks is None)
    # Another package may ask the index for a name that is the repository's own.
    excluded += sorted(evidence.private - {name_of(x) for x in lists.requires if parse(x).url})
    variables = {x.subject: x.value for x in candidate.of(Action.VARIABLE)}
    keys = {
        "project": ".",
        "install": "alone" if is_installed else "none",
        **request.keys,
        "env": variables | request.keys.get("env", {}),
        "requires": [portable(x) for x in lists.requires if is_kept(x)],
        **{
            key: list(map(portable, (*request.keys.get(key, ()), *places)))
            for key, places in evidence.places.items()
        },
        "constraints": [
            x for x in lists.constraints if is_kept(x) and name_of(x) not in (frameworks or ())
        ],
        "excludes": list(dict.fromkeys((*request.keys.get("excludes", ()), *excluded))),
        "wheels_only": [x.subject for x in candidate.changes if x.wheels_only],
    }
    # Bounds that were only found here must not keep a later bisection from crossing them.
    is_declared = candidate.target.meets(evidence.repository.required.requires_python)
    keys["try_unsupported"] = bool(candidate.of(Action.BOUND)) or not is_declared
    axes = {PYTHON: candidate.python, **(frameworks or {}), **(request.cell or {})}
    if frameworks is None or axes.get(CUDA) == CPU:
        axes.pop(CUDA, None)
    return {
        "as_of": str(candidate.day),
        "matrix": {axis: [value] for axis, value in axes.items()},
        "repros": {request.name: {key: value for key, value in keys.items() if value}},
    }


def _floors(ranges: SpecifierSet) -> str:
    """Turn a pin into a lower bound, and drop every upper one."""
    floors = (
        str(x) if x.operator in (">", ">=", "!=") else f">={x.version.removesuffix('.*')}"
        for x in ranges
        if x.operator not in ("<", "<=")
    )
    return ",".join(sorted(floors))
