"""What `bisect --json` and `blame --json` print, and the Python API returns."""

from collections.abc import Iterable
from datetime import date

from pydantic import ConfigDict, Field

from repromatrix.results import Culprit, Failure, Outcome, Record, Sample


class NoAnswer(Exception):
    """The search ran, and what it saw supports no answer. The message says why."""


class Disagreement(NoAnswer):
    """Attempts in one environment came out differently."""


class TrialRecord(Record):
    """One step that a search tried."""

    version: str
    outcome: Outcome
    cached: bool
    reason: str = ""
    control: bool = False
    samples: list[Sample] = Field(default_factory=list)

    def with_more(self, later: "TrialRecord") -> "TrialRecord":
        """Add the attempts of another round of the same step."""
        samples = [*self.samples, *later.samples]
        failed = [each for each in samples if each.outcome is not Outcome.PASS]
        outcome, reason = later.outcome, self.reason or later.reason
        if Outcome.ERROR is outcome:
            reason = later.reason
        elif len({each.outcome for each in samples}) > 1:
            outcome, reason = Outcome.FLAKY, f"{len(failed)} of {len(samples)} attempts failed"
        changes = {"outcome": outcome, "reason": reason, "cached": self.cached and later.cached}
        return self.model_copy(update={**changes, "samples": samples})


def by_step(records: Iterable[TrialRecord]) -> list[TrialRecord]:
    """Return one record for each step, with the samples of all its rounds."""
    steps: dict[str, TrialRecord] = {}
    for each in records:
        steps[each.version] = steps[each.version].with_more(each) if each.version in steps else each
    return list(steps.values())


class Transition(Record):
    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    before: str
    after: str
    from_: Outcome = Field(alias="from")
    to: Outcome
    reason: str = ""


class Rate(Record):
    failed: int
    attempts: int


class Rates(Record):
    """How often the failure came on each side of the boundary, and at each step that was tried."""

    good: Rate
    bad: Rate
    steps: dict[str, Rate]


class Numbers(Record):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class Move(Numbers):
    """A number's values at two steps. A noisy one's are medians of attempts made in turn."""

    last_good: str
    first_bad: str
    good: float
    bad: float
    ratio: float | None


class Measurement(Numbers):
    name: str
    unit: str = ""
    """`seconds` or `bytes` for the numbers that are built in."""
    noisy: bool
    good: float
    bad: float
    ratio: float | None
    """These three are of the answer's boundary, or of the ends where there is none."""
    jumps: list[Move] = Field(default_factory=list)
    drifts: list[Move] = Field(default_factory=list)
    values: dict[str, list[float]] = Field(default_factory=dict)
    """What was measured at each step, oldest first."""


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
    confidence: float | None = None
    """How sure the boundary is, in a search for a rate or a number."""
    rates: Rates | None = None
    metric: Measurement | None = None
    switches: list[str] = Field(default_factory=list)
    """Each NAME=VALUE with which the bad side was seen to behave as the good."""
    yanked: list[str] = Field(default_factory=list)
    """The yanked releases on the boundary, or passed over within it."""

    @property
    def has_host_error(self) -> bool:
        return any(each.outcome is Outcome.ERROR for each in (*self.probes, *self.confirmations))
