"""Put what a search saw into words, for the terminal and for a bug report, and claim no more."""

import re
from itertools import pairwise

from repromatrix.report.formats.markdown import code_block, escape
from repromatrix.results import Outcome, Result
from repromatrix.search.algorithms import Boundary, Status
from repromatrix.search.answers import Answer, Bisection, Transition
from repromatrix.search.criteria import Criterion, has_failed, signature_of
from repromatrix.search.history import History
from repromatrix.search.space import DATES, Subject
from repromatrix.study.cells import Cell
from repromatrix.text import listed, one_line

SYMBOLS = {Status.GOOD: "✓", Status.BAD: "✗", Status.OTHER: "!", Status.SKIP: "?"}
LEGEND = "✓ passes  ✗ this failure  ! another failure  ? cannot be run  · not tried"
_LONGEST_GAP = 12
_WIDEST_CHART = 72


def summary(subject: Subject, history: History, boundary: Boundary) -> str:
    def name(at: int) -> str:
        label = subject.steps[at].label
        return f"the index of {label}" if subject.kind == DATES else f"{subject.name} {label}"

    def error(at: int) -> str:
        return history.results[at].reason.rstrip(" .:")

    good, bad, present = boundary.last_good, boundary.first_bad, boundary.signature_from
    if subject.finds_fix:
        text = f"Fixed in {name(good)}; {name(bad)} still fails with {error(bad)}"
    else:
        text = f"Passes at {name(good)}, and stops passing at {name(bad)} with {error(bad)}"
    if present != bad:
        turn = "the failure sought is last seen" if subject.finds_fix else "takes its present form"
        text += f"; {turn} at {name(present)}: {error(present)}"
    if boundary.skipped:
        labels = [subject.steps[at].label for at in boundary.skipped]
        span = ", ".join(labels) if len(labels) < 5 else f"{labels[0]} to {labels[-1]}"
        text += f". This is a range, since {span} could not be run"
    return f"{text}."


def notes(subject: Subject, history: History, boundary: Boundary) -> list[str]:
    found = [
        f"{subject.steps[at].label}: {history.unrunnable.get(at) or history.results[at].reason}"
        for at in boundary.skipped[:8]
    ]
    if boundary.untried:
        ends = [subject.steps[at].label for at in (boundary.last_good, boundary.signature_from)]
        found.append(
            f"Between {ends[0]} and {ends[1]}, {boundary.untried} {subject.kind} were not tried, "
            "and a brief return to passing may lie among them. --all tries every one"
        )
    for at in (boundary.last_good, boundary.first_bad):
        found += notes_at(history, at)
        found += [f"{subject.steps[at].label}: {c.subject}" for c in subject.commits[at : at + 1]]
    return found


def notes_at(history: History, at: int) -> list[str]:
    result = history.results.get(at)
    return [f"{history.steps[at].label}: {note}" for note in (result.notes if result else ())]


def why_no_turn(tried: int, any_passed: bool, any_failed: bool) -> str:
    if any_passed and any_failed:
        return "It never turns from passing to failing. To find the fix, exchange --good and --bad."
    if any_passed:
        return f"None of the {tried} tried fails."
    if any_failed:
        return f"None of the {tried} tried passes, so the script itself may be broken."
    return "None of them can be run here. `repromatrix plan` says why."


def transitions(
    subject: Subject, history: History, covered: range, *, conflicts_count: bool
) -> list[Transition]:
    """Return each change of outcome between neighbours among the steps that ran, oldest first."""
    ran = [
        (subject.steps[at].label, result)
        for at, result in sorted(history.results.items(), reverse=subject.finds_fix)
        if at in covered and (result.outcome is Outcome.PASS or has_failed(result, conflicts_count))
    ]
    return [
        Transition.model_validate(
            {"before": a, "after": b, "from": old.outcome, "to": new.outcome, "reason": new.reason}
        )
        for (a, old), (b, new) in pairwise(ran)
        if _state(old) != _state(new)
    ]


def _state(result: Result) -> object:
    return signature_of(result) if result.outcome is Outcome.FAIL else result.outcome


def strip(subject: Subject, history: History, criterion: Criterion) -> str:
    statuses = history.statuses(criterion)
    if not history.results:
        return ""
    shown = range(min(history.results), max(history.results) + 1)
    order = shown[:: -1 if subject.finds_fix else 1]
    chart = "".join(SYMBOLS[statuses[at]] if at in statuses else "·" for at in order)
    for longest in range(_LONGEST_GAP, 0, -1):
        chart = re.sub(f"·{{{longest},}}", "·" * longest, chart)
        if len(chart) <= _WIDEST_CHART:
            break
    return f"{subject.steps[order[0]].label} {chart} {subject.steps[order[-1]].label}"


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
