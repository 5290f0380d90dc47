"""What `floors --json` prints and the Python API returns, and the same as text."""

import json
from enum import StrEnum
from itertools import groupby

from pydantic import Field

from repromatrix.results import Culprit, Record
from repromatrix.search.core.answer import Answer, TrialRecord
from repromatrix.text import one_line


class FloorVerdict(StrEnum):
    """What the search showed of a declared lower bound."""

    TRUE = "true"
    FALSE = "false"
    TOO_HIGH = "too-high"
    MISSING = "missing"
    UNINSTALLABLE = "uninstallable"
    UNPROVEN = "unproven"
    UNTESTED = "untested"


class Floor(Record):
    package: str
    """The dependency's name."""
    declared: str | None
    """The version in the declared lower bound, or null if there is no such bound."""
    floor: str | None = None
    """The oldest release with which the command passed, or null if none was searched for."""
    exact: bool = False
    """Whether the release just below the floor ran and failed, or there is none below it."""
    verdict: FloorVerdict = FloorVerdict.UNTESTED
    """`false` if a release that the declaration allows fails; `too-high` if an older one passes;
    `missing` if no bound is declared and none of the releases fails; `uninstallable` if the
    declared release cannot be installed; `unproven` if some that it allows were not run, or on
    fewer tests; `untested` if it was not searched to the end; or else `true`."""
    summary: str = ""
    """What was found, in sentences."""
    python: str | None = None
    """The Python on which the floor passed."""
    last_failing: str | None = None
    """The newest release below the floor that ran and failed."""
    unproven: list[str] = Field(default_factory=list)
    """The releases between the floor and the start that were not run, or not on all the tests."""
    extra: str | None = None
    """The extra that declares the dependency, or null if the project always needs it."""
    requirement: str
    """The line to declare. Its bound is above `floor` where the floors fail together, and below
    it where the releases in between were not run."""


class Floors(Answer):
    """The true lower bounds of a project's dependencies."""

    answered: bool = False
    """Whether the search came to its end. If not, `summary` says why."""
    floors: list[Floor] = Field(default_factory=list)
    """One entry for each dependency."""
    hold_together: bool = False
    """Whether the command passed with every package at its floor at once."""
    fail_together: list[list[str]] = Field(default_factory=list)
    """Each set of packages whose floors pass alone, and do not pass or install together."""
    declared_hold: bool = False
    """Whether the search ended, and nothing that the declarations allow was seen to fail."""
    culprits: list[Culprit] = Field(default_factory=list)
    """What breaks the project where it fails just as it is declared, as `blame` gives it."""
    probes: list[TrialRecord] = Field(default_factory=list)
    """Each environment that the search tried."""

    @property
    def is_success(self) -> bool:
        return self.declared_hold

    def as_text(self) -> str:
        lines = [one_line(self.summary, 2000), ""]
        lines += [f"  {each.package}: {one_line(each.summary, 1000)}" for each in self.floors]
        lines += [f"  Pin: {each.pin}" for each in self.culprits if each.pin]
        lines += [f"  Note: {one_line(note, 600)}" for note in self.notes]
        if self.answered or any(each.floor for each in self.floors):
            lines += ["", "For pyproject.toml:", "", *_as_toml(self.floors)]
        return "\n".join(lines).rstrip()


def _as_toml(floors: list[Floor]) -> list[str]:
    lines: list[str] = []
    table = "[project.optional-dependencies]"
    for extra, listed in groupby(sorted(floors, key=lambda x: x.extra or ""), lambda x: x.extra):
        if extra and table not in lines:
            lines += ["", table] if lines else [table]
        lines.append(f"{extra or 'dependencies'} = [")
        texts = (each.requirement.replace('"', "'") for each in listed)
        lines += [*(f"    {json.dumps(text)}," for text in texts), "]"]
    return lines
