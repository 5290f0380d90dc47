"""What `blame` found, as a document, as text for the terminal, and as Markdown for a bug report."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from repromatrix.report.formats.chart import Chart
from repromatrix.report.formats.code_spans import with_code_spans
from repromatrix.report.formats.markdown import code_block, escape
from repromatrix.report.formats.regressions import way_forward
from repromatrix.results import Culprit, Failure, WithWayForward
from repromatrix.search.blame.environment_diff import EnvironmentDiff, change_name
from repromatrix.search.core.answer import Answer, TrialRecord
from repromatrix.search.core.criteria import Criterion
from repromatrix.study.cells import quote_value
from repromatrix.text import counted, listed, one_line

Facts = list[tuple[str, str]]


@dataclass(frozen=True)
class RootCause:
    """Changes that together bring one failure."""

    culprits: Sequence[Culprit]
    failure: str = ""
    """How the first bad release fails, as a sentence."""
    error: Failure | None = None
    notes: Sequence[str] = ()
    is_steady: bool = False
    test_error: Failure | None = None
    """How the test that was followed fails, where the suite has other failures too."""
    diff: EnvironmentDiff | None = None
    criterion: Criterion | None = None
    """With `diff`, where a steady failure was sought, and how it was told from a pass."""

    @property
    def verdict(self) -> str:
        named = " together with ".join(map(_in_words, self.culprits))
        return f"The culprit is {named}." if named else "Its culprit was not found."

    @property
    def summary(self) -> str:
        return f"{self.verdict} {self.failure}".rstrip()


def further(causes: Sequence[RootCause]) -> list[str]:
    """Return a sentence for each cause after the first."""
    return [f"With that held back, a failure remains. {each.summary}" for each in causes[1:]]


def numbered_culprits(causes: Sequence[RootCause]) -> list[Culprit]:
    return [
        culprit.model_copy(update={"cause": number})
        for number, cause in enumerate(causes)
        for culprit in cause.culprits
    ]


def _in_words(culprit: Culprit) -> str:
    name, good, bad = culprit.package, culprit.last_good, culprit.first_bad
    if good is None or bad is None:
        return f"{'removing' if bad is None else 'adding'} {name}"
    span = f"{name} {quote_value(name, good)} → {quote_value(name, bad)}"
    span = f"the build tool {span}" if culprit.build_tool else span
    return span if culprit.exact else f"{span} (or a release between)"


class Blame(WithWayForward, Answer):
    repro: str
    answered: bool = False
    error: Failure | None = None
    culprits: list[Culprit] = Field(default_factory=list)
    changed: dict[str, tuple[str | None, str | None]] = Field(default_factory=dict)
    """Each package that differs, with its version on the good side and on the bad."""
    probes: list[TrialRecord] = Field(default_factory=list)
    confirmations: list[TrialRecord] = Field(default_factory=list)

    @property
    def is_success(self) -> bool:
        return self.answered

    def as_text(self) -> str:
        lines = [one_line(self.summary, 2000), ""]
        lines += [f"  {name + ':':<16}{one_line(value, 1000)}" for name, value in self._facts()]
        if picture := self._picture():
            lines += ["", *(f"  {line}" for line in picture)]
        return "\n".join(lines)

    def as_markdown(self, plot: str | None = None) -> str:
        blocks = [f"### {escape(self.repro)}", escape(self.summary)]
        facts = (f"- **{name}:** {with_code_spans(value)}" for name, value in self._facts())
        blocks.append("\n".join(facts))
        if picture := self._picture():
            blocks.append(code_block("\n".join(picture)))
        if plot:
            blocks.append(f"![Plot of the values above]({plot})")
        if self.error:
            blocks.append(code_block(f"{self.error.type}: {self.error.message}"))
        return "\n\n".join(filter(None, blocks)) + "\n"

    def as_chart(self) -> Chart | None:
        return None

    def _picture(self) -> list[str]:
        return []

    def _facts(self) -> Facts:
        facts, blamed = Facts(), set(map(change_name, self.culprits))
        if others := [
            f"{name} {_shown(old)} → {_shown(new)}"
            for name, (old, new) in self.changed.items()
            if name not in blamed
        ]:
            facts.append(("Also changed", listed(others, 20)))
        facts += way_forward(self)
        for cause in dict.fromkeys(each.cause for each in self.culprits if each.pin):
            pins = (each.pin for each in self.culprits if each.pin and each.cause == cause)
            facts.append(("Pin as well" if cause else "Pin", " or ".join(pins)))
        facts += [("Changes", link) for link in self._links() if link]
        facts += [("Note", note) for note in self.notes]
        return [*facts, ("Probes", self._effort())]

    def _effort(self) -> str:
        """Count each environment once, whether it steered the search or checked the answer."""
        records = [*self.probes, *self.confirmations]
        tried = {each.version for each in records}
        run = {each.version for each in records if not each.cached}
        attempts = sum(len(each.samples) for each in records)
        in_all = f"; {counted(attempts, 'attempt')} in all" if attempts > len(tried) else ""
        return f"{len(run)} run, {len(tried - run)} from the store{in_all}"

    def _links(self) -> list[str | None]:
        return [culprit.link for culprit in self.culprits]


def _shown(value: str | None) -> str:
    return "absent" if value is None else value or '""'
