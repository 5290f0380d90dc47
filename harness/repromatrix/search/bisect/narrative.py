"""Put what a search saw into words, and claim no more."""

import re
from itertools import pairwise

from repromatrix.report.marks import MARKS, NOT_RUN
from repromatrix.results import Outcome, Result
from repromatrix.runner.plan import Runnable
from repromatrix.search.bisect.answer import Transition
from repromatrix.search.bisect.subject import Subject
from repromatrix.search.core.algorithms import Boundary
from repromatrix.search.core.criteria import has_failed, how_it_fails, signature_of
from repromatrix.search.core.history import History

_LONGEST_GAP = 12
_WIDEST_CHART = 56


def failure_summary(
    subject: Subject, history: History, boundary: Boundary, good: str, bad: str
) -> str:
    first, present = history.results[boundary.first_bad], history.results[boundary.signature_from]
    if subject.finds_fix:
        text = f"Fixed in {good}; {bad} still {how_it_fails(first)}"
    else:
        text = f"Passes at {good}, and {how_it_fails(first, 'stops passing', f' at {bad}')}"
    if boundary.signature_from != boundary.first_bad:
        turn = "the failure sought is last seen" if subject.finds_fix else "takes its present form"
        how = "a hang" if present.outcome is Outcome.TIMEOUT else present.reason.rstrip(" .:")
        text += f"; {turn} at {subject.name_at(boundary.signature_from)}: {how}"
    return text


def about_skipped(subject: Subject, boundary: Boundary) -> str:
    labels = [subject.steps[at].label for at in boundary.skipped]
    span = ", ".join(labels) if len(labels) < 5 else f"{labels[0]} to {labels[-1]}"
    return f"This is a range, since {span} could not be run." if labels else ""


def about_good_end(history: History, start: int, given: str | None) -> list[str]:
    """Say so if the search starts from a later step, since the given good end did not pass."""
    result = history.results.get(0)
    if not (given and start and result) or result.outcome is Outcome.PASS:
        return []
    first, later = history.steps[0].label, history.steps[start].label
    return [f"the search starts from {later}, since {first} does not pass either: {result.reason}"]


def about_newer(subject: Subject) -> list[str]:
    """Say which releases after the bad end were left out, and how to search them."""
    if not subject.newer:
        return []
    first, last = subject.newer[0].label, subject.newer[-1].label
    plan = subject.newer[0].trial().plan
    span = first if first == last else f"{first} to {last}"
    why = "" if isinstance(plan, Runnable) else f" ({plan.reason})"
    return [
        f"{subject.name} {span} cannot run at {subject.fixed_axes}{why}. To search there, give "
        f"--bad {last} and a later --good or another --python"
    ]


def notes(subject: Subject, history: History, boundary: Boundary) -> list[str]:
    found = [
        f"{subject.steps[at].label}: "
        f"{history.unrunnable.get(at) or history.results[at].reason or 'it gave no value'}"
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


def transitions(
    subject: Subject, history: History, covered: range, *, installs_count: bool
) -> list[Transition]:
    """Return each change of outcome between neighbours among the steps that ran, oldest first."""
    ran = [
        (subject.steps[at].label, result)
        for at, result in sorted(history.results.items(), reverse=subject.finds_fix)
        if at in covered and (result.outcome is Outcome.PASS or has_failed(result, installs_count))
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


def strip(subject: Subject, history: History) -> str:
    """Return a mark for each step from the first that was tried to the last, as in the grid."""
    if not history.done:
        return ""
    marks = dict.fromkeys(history.unrunnable, NOT_RUN.glyph)
    marks |= {at: MARKS[result.outcome].glyph for at, result in history.results.items()}
    order = range(min(history.done), max(history.done) + 1)[:: -1 if subject.finds_fix else 1]
    chart = "".join(marks.get(at, "·") for at in order)
    for longest in range(_LONGEST_GAP, 0, -1):
        chart = re.sub(f"·{{{longest},}}", "·" * longest, chart)
        if len(chart) <= _WIDEST_CHART:
            break
    return f"{subject.steps[order[0]].label} {chart} {subject.steps[order[-1]].label}"
