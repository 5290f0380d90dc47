"""Put what a search saw into words, and claim no more."""

import re
from collections.abc import Sequence
from itertools import pairwise

from repromatrix.results import Outcome, Result
from repromatrix.search.core.algorithms import Boundary, Status
from repromatrix.search.core.answer import Transition
from repromatrix.search.core.criteria import Criterion, has_failed, signature_of
from repromatrix.search.core.history import History
from repromatrix.search.core.space import DATES, Subject
from repromatrix.text import listed

SYMBOLS = {Status.GOOD: "✓", Status.BAD: "✗", Status.OTHER: "!", Status.SKIP: "?"}
LEGEND = "✓ passes  ✗ this failure  ! another failure  ? cannot be run  · not tried"
_LONGEST_GAP = 12
_WIDEST_CHART = 72


def name_of(subject: Subject, at: int) -> str:
    label = subject.steps[at].label
    return f"the index of {label}" if subject.kind == DATES else f"{subject.name} {label}"


def how_it_fails(result: Result, verb: str = "fails", place: str = "") -> str:
    """Return a predicate, such as "fails at lib 2.0 with KeyError"."""
    reason = result.reason.rstrip(" .:")
    if result.outcome is Outcome.TIMEOUT:
        return f"hangs{place}: it was {reason}"
    if result.outcome is Outcome.INSTALL_FAILED:
        return f"does not install{place}: {reason}"
    return f"{verb}{place} with {reason}"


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
        text += f"; {turn} at {name_of(subject, boundary.signature_from)}: {how}"
    return text


def about_skipped(subject: Subject, boundary: Boundary) -> str:
    labels = [subject.steps[at].label for at in boundary.skipped]
    span = ", ".join(labels) if len(labels) < 5 else f"{labels[0]} to {labels[-1]}"
    return f". This is a range, since {span} could not be run" if labels else ""


def about_yanked(package: str, yanked: Sequence[str], sides: tuple[str, str]) -> list[str]:
    sentences = [f"{package} {version} is yanked." for version in yanked if version in sides]
    if within := [version for version in yanked if version not in sides]:
        sentences.append(
            f"The yanked {package} {listed(within)} {'lie' if within[1:] else 'lies'} between, "
            "and may be the first to differ; `bisect --yanked` tries yanked releases too."
        )
    return sentences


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


def why_no_turn(tried: int, any_passed: bool, any_failed: bool) -> str:
    if any_passed and any_failed:
        return "It never turns from passing to failing. To find the fix, exchange --good and --bad."
    if any_passed:
        return f"None of the {tried} tried fails."
    if any_failed:
        return f"None of the {tried} tried passes, so the script itself may be broken."
    return "None of them can be run here. `repromatrix plan` says why."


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
