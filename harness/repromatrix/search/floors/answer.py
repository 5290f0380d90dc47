"""What `floors --json` prints and the Python API returns, and the same as text."""

import json
from enum import StrEnum
from itertools import groupby

from pydantic import Field

from repromatrix.results import Outcome, Record
from repromatrix.search.core.answer import TrialRecord
from repromatrix.text import one_line


class FloorVerdict(StrEnum):
    """What the search showed of a declared lower bound."""

    TRUE = "true"
    FALSE = "false"
    TOO_HIGH = "too-high"
    MISSING = "missing"
    UNINSTALLABLE = "uninstallable"
    UNTESTED = "untested"


class Floor(Record):
    package: str
    declared: str | None
    """The version in the declared lower bound, or null if there is no such bound."""
    floor: str | None = None
    """The oldest release with which the command passed, or null if none was searched for."""
    exact: bool = False
    """Whether the release just below the floor ran and failed, or there is none below it."""
    verdict: FloorVerdict = FloorVerdict.UNTESTED
    """`false` if a release that the declaration allows fails; `too-high` if an older one passes;
    `missing` if no bound is declared and none of the releases fails; `uninstallable` if the
    declared release cannot be installed; `untested` if it was not searched; or else `true`."""
    summary: str = ""
    """What was found, in sentences."""
    python: str | None = None
    """The Python on which the floor passed."""
    last_failing: str | None = None
    """The newest release below the floor that ran and failed."""
    extra: str | None = None
    """The extra that declares the dependency, or null if the project always needs it."""
    requirement: str
    """The line to declare. Its bound is above `floor` where the floors fail together."""


class Floors(Record):
    """The true lower bounds of a project's dependencies."""

    format: int = 1
    answered: bool = False
    """Whether the search came to its end. If not, `summary` says why."""
    summary: str = ""
    floors: list[Floor] = Field(default_factory=list)
    hold_together: bool = False
    """Whether the command passed with every package at its floor at once."""
    fail_together: list[list[str]] = Field(default_factory=list)
    """Each set of packages whose floors pass alone, and do not pass or install together."""
    declared_hold: bool = False
    """Whether nothing that the declarations allow was seen to fail. The exit code follows it."""
    probes: list[TrialRecord] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)

    @property
    def has_host_error(self) -> bool:
        return any(probe.outcome is Outcome.ERROR for probe in self.probes)


def as_text(answer: Floors) -> str:
    lines = [one_line(answer.summary, 1000), ""]
    lines += [f"  {each.package}: {one_line(each.summary, 600)}" for each in answer.floors]
    lines += [f"  Note: {one_line(note, 600)}" for note in answer.notes]
    if answer.answered:
        lines += ["", "For pyproject.toml:", "", *_as_toml(answer.floors)]
    return "\n".join(lines).rstrip()


def _as_toml(floors: list[Floor]) -> list[str]:
    lines: list[str] = []
    table = "[project.optional-dependencies]"
    for extra, listed in groupby(sorted(floors, key=lambda x: x.extra or ""), lambda x: x.extra):
        if extra and table not in lines:
            lines += [""] * bool(lines) + [table]
        lines.append(f"{extra or 'dependencies'} = [")
        texts = (each.requirement.replace('"', "'") for each in listed)
        lines += [*(f"    {json.dumps(text)}," for text in texts), "]"]
    return lines
