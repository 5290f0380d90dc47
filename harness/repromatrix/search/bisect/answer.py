"""What `bisect` found, as a document, and the lines and pictures that show it."""

import math
from datetime import date
from enum import StrEnum
from statistics import median_low

from pydantic import ConfigDict, Field

from repromatrix.quantities import format_move, format_number
from repromatrix.report.formats.chart import Chart, Series
from repromatrix.report.formats.markdown import escape
from repromatrix.report.marks import MARKS
from repromatrix.results import Outcome, Record, SearchSummary
from repromatrix.search.bisect.issue import as_issue
from repromatrix.search.blame.answer import Blame, Facts
from repromatrix.search.core.flaky import Rates
from repromatrix.search.reduce.answer import Reduction
from repromatrix.study.cells import Cell

_BAR = 36
_KEEPS_NAN = ConfigDict(ser_json_inf_nan="strings")


class HistoryKind(StrEnum):
    RELEASES = "releases"
    DATES = "dates"
    COMMITS = "commits"


class Transition(Record):
    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    before: str
    after: str
    from_: Outcome = Field(alias="from")
    to: Outcome
    reason: str = ""


class MetricChange(Record):
    """A number's values at two steps. A noisy one's are medians of attempts made in turn."""

    model_config = _KEEPS_NAN

    last_good: str
    """The step on the good side."""
    first_bad: str
    """The step on the bad side."""
    good: int | float
    """The value at `last_good`."""
    bad: int | float
    """The value at `first_bad`."""
    ratio: float | None
    """`bad` divided by `good`."""


class Measurement(Record):
    model_config = _KEEPS_NAN

    name: str
    """The number's name."""
    unit: str = ""
    """`seconds` or `bytes` for the numbers that are built in."""
    noisy: bool
    """Whether the number varies between attempts."""
    good: int | float
    """The value on the good side of the boundary, or at the good end if no boundary was found."""
    bad: int | float
    """The value on the bad side, or at the bad end."""
    ratio: float | None
    """`bad` divided by `good`."""
    jumps: list[MetricChange] = Field(default_factory=list)
    """The sudden changes that were found."""
    drifts: list[MetricChange] = Field(default_factory=list)
    """The changes that are spread over many steps."""
    values: dict[str, list[int | float]] = Field(default_factory=dict)
    """What was measured at each step, oldest first."""


class GuiltyCommit(Record):
    id: str
    """Its full hash."""
    subject: str
    """The first line of its message."""
    url: str | None
    """Its page, if the repository is on GitHub."""


class CompiledChange(Record):
    package: str
    """The framework's compiled half, such as jaxlib."""
    last_good: str
    """The release with which the program is good."""
    first_bad: str
    """The release with which the same Python code is bad."""
    url: str | None
    """The page that lists the compiler's commits between them."""


class Bisection(Blame):
    """A boundary, and the blame of its two sides."""

    model_config = _KEEPS_NAN

    kind: str = ""
    """`releases`, `dates` or `commits`."""
    package: str = ""
    """What was searched."""
    cell: dict[str, str] = Field(default_factory=dict)
    """The axes that were held still."""
    finds_fix: bool = False
    """The good end is the newer, so `last_good` is the first with the fix."""
    last_good: str | None = None
    """The last step that passes before the failure. With `finds_fix`, it is the first step with the
    fix."""
    first_bad: str | None = None
    """The next step that runs and fails, in any way."""
    signature_from: str | None = None
    """The first step that has the very failure that was sought."""
    exact: bool = False
    """False if a step between `last_good` and `first_bad` could not be run."""
    skipped: list[str] = Field(default_factory=list)
    """The steps between those two that could not be run."""
    dates: dict[str, date] = Field(default_factory=dict)
    """The dates of the steps on the boundary."""
    transitions: list[Transition] = Field(default_factory=list)
    """Each change of outcome that was seen."""
    confirmed: bool | None = None
    """Whether changing this package alone brings the failure; null where that does not apply."""
    pin: str | None = None
    """A requirement that avoids the failure."""
    link: str | None = None
    """The address of a page that lists the changes."""
    strip: str = ""
    """The strip chart that the terminal shows."""
    confidence: float | None = None
    """How sure the boundary is, in a search for a rate or a number."""
    rates: Rates | None = None
    """What a search for a rate measured. It is null in other searches."""
    metric: Measurement | None = None
    """What a search for a number measured. It is null in other searches."""
    switches: list[str] = Field(default_factory=list)
    """Each NAME=VALUE with which the bad side was seen to behave as the good."""
    yanked: list[str] = Field(default_factory=list)
    """The yanked releases on the boundary, or passed over within it."""
    commit: GuiltyCommit | None = None
    """The commit that made the change or the fix, from `--commit` or a search of commits."""
    compiled: CompiledChange | None = None
    """In its place, where `--commit` finds the change in a framework's compiled half."""
    changelog: list[str] = Field(default_factory=list)
    """With `--commit`, the entries of the culprit's changelog that name what failed."""
    still_fails: dict[str, str] = Field(default_factory=dict)
    """For a culprit with no cure, the latest of its releases that was seen to fail alike."""
    reduction: Reduction | None = None
    """With `--reduce`, the answer of `reduce` for the boundary's two sides."""

    @property
    def is_success(self) -> bool:
        return self.answered and (not self.reduction or self.reduction.reduced)

    def as_text(self) -> str:
        after = f"\n\n{self.reduction.as_text()}" if self.reduction else ""
        return super().as_text() + after

    def as_markdown(self, plot: str | None = None) -> str:
        if not self.reduction:
            return super().as_markdown(plot)
        if not self.reduction.reduced:
            return f"{super().as_markdown(plot)}\n{escape(self.reduction.summary)}\n"
        word, step = ("before", self.last_good) if self.finds_fix else ("since", self.first_bad)
        if self.kind == HistoryKind.RELEASES:
            step = f"{self.package} {step}"
        return as_issue(f"{word} {step}", self.summary, self._facts(), self.reduction)

    def summarized(self) -> SearchSummary:
        """Return what the study's reports show of this answer."""
        # The summary's fields are some of the answer's, and the others are ignored.
        return SearchSummary.model_validate(
            self.model_dump()
            | {
                "summary": f"{self.summary} Held at {Cell(self.cell)}.",
                "metric": self.metric.name if self.metric else None,
            }
        )

    def as_chart(self) -> Chart | None:
        if not (metric := self.metric):
            return None
        title, series = f"{metric.name} in {self.repro}, by {self.package}", metric.values.values()
        return Chart(title, metric.unit, list(metric.values), [Series("", list(series))])

    def _facts(self) -> Facts:
        def dated(label: str) -> str:
            day = self.dates.get(label)
            return f"{label} ({day})" if day and str(day) != label else label

        names = ("Fixed in", "Last bad") if self.finds_fix else ("Last good", "First bad")
        ends = zip(names, (self.last_good, self.first_bad), strict=True)
        facts = [(name, dated(label)) for name, label in ends if label]
        if self.signature_from and self.signature_from != self.first_bad:
            facts.append(("Present form", dated(self.signature_from)))
        facts += [("Still fails", f"on {name} {x}") for name, x in self.still_fails.items()]
        if commit := self.commit:
            facts.append(("Commit", f"{commit.id[:10]} {commit.subject}"))
        if commit and commit.url:
            facts.append(("Commit page", commit.url))
        if self.compiled and self.compiled.url:
            facts.append(("Compiler", self.compiled.url))
        facts += [("Changelog", entry) for entry in self.changelog]
        if metric := self.metric:
            kind = (
                "medians of attempts made in turn" if metric.noisy else "the same at every repeat"
            )
            facts.append(("Values", f"{format_move(metric.good, metric.bad, metric.unit)}; {kind}"))
        if self.confidence is not None:
            # Rounded down, so that nothing short of certain reads as 100%.
            facts.append(("Confidence", f"{math.floor(self.confidence * 1000) / 10:g}%"))
        facts += [("Switch", switch) for switch in self.switches]
        if self.cell:
            facts.append(("Held at", str(Cell(self.cell))))
        if len(self.transitions) > 1 or not self.answered:
            facts += [
                ("Transition", f"{t.before} → {t.after}: {t.from_} → {t.to} {t.reason}".rstrip())
                for t in self.transitions
            ]
        if self.confirmed:
            what = "the change" if self.metric else "the failure"
            facts.append(("Confirmed", f"changing {self.package} alone brings {what}"))
        return [*facts, *super()._facts()]

    def _links(self) -> list[str | None]:
        return super()._links() or [self.link]

    def _picture(self) -> list[str]:
        """Return the strip chart of a steady failure, or a bar for each step that was sampled."""
        rows = {}
        if metric := self.metric:
            for label, values in metric.values.items():
                value = median_low(values)
                count = f", median of {len(values)}" if metric.noisy else ""
                rows[label] = value, format_number(value, metric.unit) + count
        elif self.rates:
            for label, x in self.rates.steps.items():
                rows[label] = x.failed / x.attempts, f"{x.failed} of {x.attempts} failed"
        elif self.strip:
            legend = [
                f"{x.glyph} {key}" for key, x in MARKS.items() if x.glyph in self.strip.split()[1]
            ]
            return [self.strip, "  ".join([*legend, "· not tried"])]
        return _bars(rows)


def _bars(rows: dict[str, tuple[float, str]]) -> list[str]:
    finite = [0, *(value for value, _ in rows.values() if math.isfinite(value))]
    low, span, width = min(finite), max(finite) - min(finite) or 1, max(map(len, rows), default=0)
    lines = []
    for label, (value, text) in rows.items():
        # A bar runs from zero to its value, which may lie to the left.
        ends = sorted(round((x - low) / span * _BAR) for x in (0, value if value in finite else 0))
        bar = " " * ends[0] + "█" * (ends[1] - ends[0])
        lines.append(f"{label:<{width}} │{bar:<{_BAR}} {text}")
    return lines
