"""Define how each kind of result looks and is named, the same in every format."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from repromatrix.diagnosis.signature import headline
from repromatrix.results import Outcome, Preflight, Result, SearchProbe
from repromatrix.text import one_line


@dataclass(frozen=True)
class Mark:
    key: str
    meaning: str
    glyph: str
    emoji: str
    fill: str
    ink: str


# Fills are Okabe and Ito's colour-blind safe palette, or near it; the glyph alone also suffices.
# Each ink has a contrast of at least 4.5:1 with its fill, as WCAG asks of text.
PASS = Mark("pass", "pass", "✓", "✅", "#009e73", "#000000")
CONTROL = Mark("control", "CPU control: the bug needs a GPU", "○", "🔵", "#bfe2f7", "#0b4a6f")
REPRODUCED = Mark("reproduced", "known failure", "✗", "❌", "#b83c05", "#ffffff")
NOT_RUN = Mark("not-run", "not run", "?", "", "#ffffff", "#59636e")
# Hollow like any cell that was not run, so that no reader takes them for verdicts.
STACK_LOADS = Mark("stack-loads", "not run; its CUDA stack loads", "◇", "", "#ffffff", "#0072b2")
STACK_BROKEN = Mark(
    "stack-broken", "not run; its CUDA stack is broken", "▼", "", "#ffffff", "#b83c05"
)
HOLLOW = (STACK_BROKEN, STACK_LOADS, NOT_RUN)
NOT_TRIED = (Outcome.IMPOSSIBLE, Outcome.NOT_RUN)

MARKS = {
    mark.key: mark
    for mark in (
        PASS,
        CONTROL,
        REPRODUCED,
        Mark("fail", "failure", "!", "⚠️", "#f5b935", "#3a2a00"),
        Mark("timeout", "timeout", "T", "⏳", "#f3ec8a", "#3a3600"),
        Mark("flaky", "flaky", "≈", "🎲", "#e3a9c9", "#4a1232"),
        Mark("install-failed", "install failed", "⊘", "📦", "#5b3f9e", "#ffffff"),
        Mark("error", "host error", "E", "🔧", "#24292f", "#ffffff"),
        *HOLLOW,
        Mark("impossible", "impossible", "–", "", "#e4e7eb", "#424a53"),
    )
}


def mark_of(result: Result | SearchProbe) -> Mark:
    if isinstance(result, Result) and (check := preflight_of(result)):
        return STACK_LOADS if check.ok else STACK_BROKEN
    return CONTROL if result.control and result.outcome is Outcome.PASS else MARKS[result.outcome]


def preflight_of(result: Result) -> Preflight | None:
    """Return the check of a cell's stack, unless the cell has more to show than that."""
    return result.preflight if result.outcome is Outcome.NOT_RUN else None


def failed(result: Result) -> bool:
    """Tell whether the result is a failure that its cell, and not the host, is to blame for."""
    return measured(result) and result.outcome is not Outcome.PASS


def measured(result: Result) -> bool:
    """Tell whether the result is a verdict on its cell: it ran, or it failed to install."""
    return result.outcome.ran or result.outcome is Outcome.INSTALL_FAILED


def tally(results: Iterable[Result]) -> dict[Mark, int]:
    counts = Counter(mark_of(result).key for result in results)
    return {mark: counts[key] for key, mark in MARKS.items() if counts[key]}


def tally_line(results: Iterable[Result]) -> str:
    return ", ".join(f"{count:,} {mark.key}" for mark, count in tally(results).items())


def explanation(result: Result, limit: int = 200) -> str:
    """Return one line that says why the result has its mark."""
    if mark_of(result) is CONTROL:
        return "ran to the end on the CPU, which says nothing of the GPU bug"
    if check := preflight_of(result):
        return one_line(f"not run; checked with no GPU: {check.reason}", limit)
    error = result.error
    if error is None:
        return one_line(result.reason, limit)
    opening = headline(error.message)
    line = f"{error.type}: {opening}" if opening else error.type
    if result.outcome is Outcome.FLAKY and result.attempts:
        line = f"{result.failed_attempts} of {result.attempts} attempts failed: {line}"
    return one_line(line, limit)
