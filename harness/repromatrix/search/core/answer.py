"""What the answer of every search holds, and the ways in which a search ends early."""

from enum import StrEnum

from pydantic import Field

from repromatrix.errors import ExitCode
from repromatrix.results import Outcome, Record, Sample


class StoppedBy(StrEnum):
    BUDGET = "budget"
    INTERRUPT = "interrupt"
    HOST = "host"


class NoAnswer(Exception):
    """What the search saw supports no answer. The message says why."""


class Disagreement(NoAnswer):
    """Attempts in one environment came out differently."""


class CutShort(Exception):
    """The search may not go on. Only `Experiment.running` catches this."""

    def __init__(self, by: StoppedBy, why: str) -> None:
        super().__init__(why)
        self.by = by


class TrialRecord(Record):
    """One step that a search tried."""

    version: str
    """The release, date, commit or environment that was tried."""
    outcome: Outcome
    """Its outcome."""
    cached: bool
    """Whether the result came from the store."""
    reason: str = ""
    """Why it had that outcome."""
    control: bool = False
    """Whether a repro whose known failure needs a GPU ran on the CPU."""
    samples: list[Sample] = Field(default_factory=list)
    """What each of its attempts gave."""

    def with_more(self, later: "TrialRecord") -> "TrialRecord":
        """Add the attempts of another round of the same step."""
        samples = [*self.samples, *later.samples]
        failed = [each for each in samples if each.outcome is not Outcome.PASS]
        outcome, reason = later.outcome, self.reason or later.reason
        if Outcome.ERROR is outcome:
            reason = later.reason
        elif len({each.outcome for each in samples}) > 1:
            outcome, reason = Outcome.FLAKY, f"{len(failed)} of {len(samples)} attempts failed"
        return TrialRecord(
            version=self.version,
            outcome=outcome,
            cached=self.cached and later.cached,
            reason=reason,
            control=self.control,
            samples=samples,
        )


class Answer(Record):
    format: int = 1
    summary: str = ""
    notes: list[str] = Field(default_factory=list)
    stopped_by: StoppedBy | None = None
    """What cut the search short, if anything did. The answer then holds what was known."""

    @property
    def is_success(self) -> bool:
        return False

    def as_json(self) -> str:
        return self.model_dump_json(indent=2)

    def as_text(self) -> str:
        return self.summary

    @property
    def exit_code(self) -> ExitCode:
        if self.stopped_by is StoppedBy.INTERRUPT:
            return ExitCode.INTERRUPTED
        if self.stopped_by is StoppedBy.HOST:
            return ExitCode.HOST_ERROR
        return ExitCode.DONE if self.is_success else ExitCode.GATE
