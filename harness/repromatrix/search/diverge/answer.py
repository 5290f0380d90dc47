"""What `diverge` found, as a document, as text for the terminal and as Markdown."""

import math
import re
from enum import StrEnum

from pydantic import ConfigDict, Field, field_validator

from repromatrix.report.formats.chart import Chart
from repromatrix.report.formats.markdown import divergence_block
from repromatrix.report.formats.plots import chart_of_curve
from repromatrix.results import Curve, DivergenceSummary, Record
from repromatrix.search.core.answer import Answer, TrialRecord
from repromatrix.search.diverge.recording import Line
from repromatrix.secrets.names import secret_arguments
from repromatrix.text import counted, one_line

Value = bool | int | float | str | None
BRANCH = "(branch)"
_BARS = "▁▂▃▄▅▆▇█"


class Cause(StrEnum):
    RANDOM_STREAM = "random-stream"
    DTYPE = "dtype"
    COMPILER = "compiler"
    LIBRARY = "library"
    ROUNDING = "rounding"
    UNSEEDED = "unseeded"


class Statement(Record):
    file: str
    """From the program's folder, or from its checkout. A library's is from `site-packages`."""
    cell: int | None = None
    """In a notebook, the number of the cell. `line` is then within it."""
    line: int
    """The first line of the statement."""
    text: str = ""
    """That line's code. Empty for a library's."""

    @field_validator("text")
    @classmethod
    def _without_secrets(cls, text: str) -> str:
        for secret in secret_arguments([f" {text.replace(' = ', '=')}"]):
            text = re.sub(rf"(['\"]){re.escape(secret)}\1", r"\1***\1", text)
        return text

    @property
    def where(self) -> str:
        return str(Line(self.file, self.cell, self.line, self.text))


class TracebackEntry(Statement):
    function: str
    """The function that the line is in."""


class Difference(Statement):
    model_config = ConfigDict(frozen=False, ser_json_inf_nan="strings")

    visit: int
    """Which execution of the line it was, from 1."""
    name: str
    """The value's name and its path within a tree; or `(returned)`, `(printed)`, `(displayed)`,
    `(compared)` or `(branch)`."""
    index: list[int] | None = None
    """In an array, the element that `good` and `bad` show: the one that differs most."""
    good: Value = None
    """The value on the good side. Null with `--nan`."""
    bad: Value = None
    """The value on the bad side."""
    types: list[str] = Field(default_factory=list)
    """Its dtype and shape on each side."""
    relative: float | None = None
    """The norm of the difference over that of the value. For an array it is an estimate."""
    extent: str = ""
    """How much of an array differs, or is not finite, in words."""

    @property
    def at(self) -> str:
        return self.where + (f", visit {self.visit:,}" if self.visit > 1 else "")

    @property
    def values(self) -> str:
        if self.name == BRANCH:
            return f"it {self.good} on the good side, and {self.bad} on the bad"
        name = self.name + (f"[{', '.join(map(str, self.index))}]" if self.index else "")
        shown = " → ".join(_shown(x, self.types) for x in (self.good, self.bad) if x is not None)
        types = " → ".join(dict.fromkeys(self.types))
        size = f"relative difference {self.relative:.2g}" if self.relative else ""
        remarks = "; ".join(filter(None, [types, self.extent, size]))
        return (f"{name}: {shown}" if shown else name) + (f" ({remarks})" if remarks else "")


class Divergence(Answer):
    model_config = ConfigDict(frozen=False, ser_json_inf_nan="strings")

    repro: str
    """The repro's name."""
    sides: list[str] = Field(default_factory=list)
    """The good side and the bad, or the one side of `--nan`."""
    differs: bool | None = None
    """Whether the runs differ in more than their clocks, or with `--nan`, whether a NaN or an
    infinity reaches a result. Null where that was not found out."""
    first: Difference | None = None
    """The first value that differs by more than rounding; or else the first that differs at all;
    or else the first branch. With `--nan`, where the NaN is made."""
    rounding: Difference | None = None
    """Where rounding begins, if that is before `first`."""
    branch: Difference | None = None
    """The first statement after which the runs go different ways."""
    cause: Cause | None = None
    """The kind of difference that `first` is. Also `unseeded` where only clocks differ."""
    traceback: list[TracebackEntry] = Field(default_factory=list)
    """From that line down to the smallest call whose inputs agree and whose outputs do not."""
    switches: list[str] = Field(default_factory=list)
    """Each NAME=VALUE with which the bad side gives the good side's value there."""
    curve: Curve | None = None
    """The relative difference along the run."""
    probes: list[TrialRecord] = Field(default_factory=list)
    """Each run that was made. One that goes `up to` a line, or `call by call`, is stopped there,
    and its outcome is not the program's."""

    @property
    def answered(self) -> bool:
        return self.differs is not None

    @property
    def is_success(self) -> bool:
        return self.answered

    def as_text(self) -> str:
        shown = self.summarized()
        lines = [one_line(self.summary, 2000), ""]
        for name, value in shown.facts:
            lines.append(f"  {name + ':':<16}{one_line(value, 1000)}")
        if shown.traceback:
            lines += ["", *(f"  {one_line(line)}" for line in shown.traceback)]
        if self.curve and (picture := _sparkline(self.curve)):
            lines += ["", *(f"  {line}" for line in picture)]
        return "\n".join(lines)

    def as_markdown(self, plot: str | None = None) -> str:
        picture = f"\n![The relative difference along the run]({plot})\n" if plot else ""
        return f"{divergence_block(self.summarized())}\n{picture}"

    def as_chart(self) -> Chart | None:
        return chart_of_curve(self.curve) if self.curve else None

    def summarized(self) -> DivergenceSummary:
        facts = []
        if len(self.sides) == 2:
            facts += [("Good", self.sides[0]), ("Bad", self.sides[1])]
        first = self.first if self.first != self.branch else None
        names = ("First" if len(self.sides) == 2 else "Made at", "Rounding", "Branch")
        for name, each in zip(names, (first, self.rounding, self.branch), strict=True):
            if each:
                facts.append((name, f"{each.at}: {each.text}"))
                facts.append(("Ways" if each.name == BRANCH else "Value", each.values))
        if self.cause:
            facts.append(("Cause", self.cause))
        facts += [("Switch", each) for each in self.switches]
        facts += [("Note", each) for each in self.notes]
        stored = sum(probe.cached for probe in self.probes)
        facts.append(("Probes", f"{len(self.probes) - stored} run, {stored} from the store"))
        frames = [
            f"{x.where}, in {x.function}" + (f": {x.text}" if x.text else "")
            for x in self.traceback
        ]
        return DivergenceSummary(
            repro=self.repro,
            sides=self.sides,
            summary=self.summary,
            facts=facts,
            traceback=["Traceback (innermost call last):", *frames] if frames else [],
            curve=self.curve,
        )


def _shown(value: Value, types: list[str]) -> str:
    is_single = bool(types) and all("64" not in each and "128" not in each for each in types)
    return f"{value:.9g}" if isinstance(value, float) and is_single else str(value)


def _sparkline(curve: Curve) -> list[str]:
    sizes = [each for each in curve.values if each]
    if len(set(sizes)) < 2:
        return []
    low, span = math.log10(min(sizes)), math.log10(max(sizes) / min(sizes))
    stride = -(-len(curve.values) // 72)
    groups = (max(curve.values[at : at + stride]) for at in range(0, len(curve.values), stride))
    bars = (_BARS[round((math.log10(x) - low) / span * 7)] if x else "·" for x in groups)
    scale = f"from {min(sizes):.2g} to {max(sizes):.2g}, over {counted(len(curve.values), 'point')}"
    return [f"{curve.title}, the relative difference runs {scale}:", "".join(bars)]
