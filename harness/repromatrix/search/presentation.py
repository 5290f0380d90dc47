"""An answer as text for the terminal, and as Markdown to paste in a bug report."""

from typing import TypeVar

from repromatrix.report.formats.markdown import code_block, escape
from repromatrix.report.redact import Redactor, map_strings
from repromatrix.search.answers import Answer, Bisection
from repromatrix.search.narrative import LEGEND
from repromatrix.study.cells import Cell
from repromatrix.text import listed, one_line

_Answer = TypeVar("_Answer", bound=Answer)


def redacted(answer: _Answer, redactor: Redactor) -> _Answer:
    return answer.model_validate(map_strings(answer.model_dump(mode="json"), redactor.text))


def as_text(answer: Answer) -> str:
    lines = [one_line(answer.summary, 2000), ""]
    lines += [f"  {name + ':':<16}{one_line(value, 1000)}" for name, value in _facts(answer)]
    if isinstance(answer, Bisection) and answer.strip:
        lines += ["", f"  {answer.strip}", f"  {LEGEND}"]
    return "\n".join(lines)


def as_markdown(answer: Answer) -> str:
    blocks = [f"### {escape(answer.repro)}", escape(answer.summary)]
    blocks.append("\n".join(f"- **{name}:** {escape(value)}" for name, value in _facts(answer)))
    if isinstance(answer, Bisection) and answer.strip:
        blocks.append(code_block(f"{answer.strip}\n{LEGEND}"))
    if answer.error:
        blocks.append(code_block(f"{answer.error.type}: {answer.error.message}"))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _facts(answer: Answer) -> list[tuple[str, str]]:
    facts = _bisection_facts(answer) if isinstance(answer, Bisection) else []
    blamed = {culprit.package for culprit in answer.culprits}
    others = [
        f"{name} {_shown(old)} → {_shown(new)}"
        for name, (old, new) in answer.changed.items()
        if name not in blamed
    ]
    facts += [("Also changed", listed(others, 20))] * bool(others)
    pins = [culprit.pin for culprit in answer.culprits if culprit.pin]
    facts += [("Pin", " or ".join(pins))] * bool(pins)
    links = [culprit.link for culprit in answer.culprits] or [getattr(answer, "link", None)]
    facts += [("Changes", link) for link in links if link]
    facts += [("Note", note) for note in answer.notes]
    stored = sum(probe.cached for probe in answer.probes)
    return [*facts, ("Probes", f"{len(answer.probes) - stored} run, {stored} from the store")]


def _shown(value: str | None) -> str:
    return "absent" if value is None else value or '""'


def _bisection_facts(answer: Bisection) -> list[tuple[str, str]]:
    def dated(label: str) -> str:
        day = answer.dates.get(label)
        return f"{label} ({day})" if day and str(day) != label else label

    names = ("Fixed in", "Last bad") if answer.finds_fix else ("Last good", "First bad")
    ends = zip(names, (answer.last_good, answer.first_bad), strict=True)
    facts = [(name, dated(label)) for name, label in ends if label]
    if answer.signature_from and answer.signature_from != answer.first_bad:
        facts.append(("Present form", dated(answer.signature_from)))
    facts.append(("Held at", str(Cell(answer.cell))))
    if len(answer.transitions) > 1 or not answer.answered:
        facts += [
            ("Transition", f"{t.before} → {t.after}: {t.from_} → {t.to} {t.reason}".rstrip())
            for t in answer.transitions
        ]
    if answer.confirmed:
        facts.append(("Confirmed", f"changing {answer.package} alone brings the failure"))
    return facts
