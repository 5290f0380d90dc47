"""What `bisect --json` and `blame --json` print, and the Python API returns."""

from datetime import date

from pydantic import ConfigDict, Field

from repromatrix.results import Failure, Outcome, Record, Sample


class NoAnswer(Exception):
    """The search ran, and what it saw supports no answer. The message says why."""


class TrialRecord(Record):
    """One step that a search tried."""

    version: str
    outcome: Outcome
    cached: bool
    reason: str = ""
    control: bool = False
    samples: list[Sample] = Field(default_factory=list)


class Transition(Record):
    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    before: str
    after: str
    from_: Outcome = Field(alias="from")
    to: Outcome
    reason: str = ""


class Culprit(Record):
    package: str
    """A package, `python`, or a variable or argument as its axis is named."""
    last_good: str | None
    """The last good version, or null where the good environment lacks the package."""
    first_bad: str | None
    """The first bad version, or null where the bad environment lacks the package."""
    exact: bool = False
    pin: str | None = None
    link: str | None = None


class Answer(Record):
    format: int = 1
    repro: str
    answered: bool = False
    summary: str = ""
    error: Failure | None = None
    culprits: list[Culprit] = Field(default_factory=list)
    changed: dict[str, tuple[str | None, str | None]] = Field(default_factory=dict)
    """Each package that differs, with its version on the good side and on the bad."""
    probes: list[TrialRecord] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)

    @property
    def has_host_error(self) -> bool:
        return any(probe.outcome is Outcome.ERROR for probe in self.probes)


class Blame(Answer):
    pass


class Bisection(Answer):
    kind: str
    """`releases`, `dates` or `commits`."""
    package: str
    cell: dict[str, str] = Field(default_factory=dict)
    """The axes that were held still."""
    finds_fix: bool = False
    """The good end is the newer, so `last_good` is the first with the fix."""
    last_good: str | None = None
    first_bad: str | None = None
    signature_from: str | None = None
    exact: bool = False
    skipped: list[str] = Field(default_factory=list)
    dates: dict[str, date] = Field(default_factory=dict)
    transitions: list[Transition] = Field(default_factory=list)
    confirmations: list[TrialRecord] = Field(default_factory=list)
    confirmed: bool | None = None
    """Whether changing this package alone brings the failure; null where that does not apply."""
    pin: str | None = None
    link: str | None = None
    strip: str = ""

    @property
    def has_host_error(self) -> bool:
        return any(each.outcome is Outcome.ERROR for each in (*self.probes, *self.confirmations))
