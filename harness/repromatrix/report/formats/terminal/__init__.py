"""Print the report as coloured grids on a terminal, or as plain lines for a pipe."""

from collections.abc import Iterator
from dataclasses import replace

from rich.console import Console
from rich.text import Text

from repromatrix.report.causes import Cause
from repromatrix.report.coordinates import cell_as_flags
from repromatrix.report.formats.terminal.grids import draw_grids
from repromatrix.report.formats.terminal.screen import Screen
from repromatrix.report.marks import CONTROL, STACK_BROKEN, explanation, mark_of, tally, tally_line
from repromatrix.report.numbers import numbers_in_words
from repromatrix.report.summary import Summary, summarise
from repromatrix.results import Outcome, Run
from repromatrix.text import counted, listed, one_line, sentence

_MOST_CAUSES = 12
_DIAGNOSES_IN_BRIEF = 3
_LINES_OF_AN_ERROR = 2


def print_grid(run: Run, console: Console) -> None:
    summary, screen = summarise(run), Screen(console)
    causes = _distinct_failures(summary)
    if not console.is_terminal:
        lines = [*_plain(summary, causes), *_causes(causes, screen), *_advice(summary, screen)]
    else:
        lines = _for_terminal(summary, causes, screen, brief=False)
        if len(lines) > console.height:
            lines = min(lines, _for_terminal(summary, causes, screen, brief=True), key=len)
    screen.print(lines)


def _distinct_failures(summary: Summary) -> list[Cause]:
    """Return the failures, with those joined that would read the same here."""
    by_title: dict[str, Cause] = {}
    for cause in summary.causes:
        if cause.is_failure or cause.mark is STACK_BROKEN:
            same = by_title.get(cause.title)
            joined = same and replace(same, results=same.results + cause.results)
            by_title[cause.title] = joined or cause
    return list(by_title.values())


def _for_terminal(
    summary: Summary, causes: list[Cause], screen: Screen, *, brief: bool
) -> list[Text]:
    lines = [
        *draw_grids(summary, screen, brief=brief),
        *_causes(causes, screen, brief=brief),
        *_advice(summary, screen, with_commands=not brief or len(summary.sections) == 1),
    ]
    if brief:
        lines += screen.wrap(Text("Shortened for this screen. The HTML report has it all.", "dim"))
    return lines


def _plain(summary: Summary, causes: list[Cause]) -> Iterator[Text]:
    """Yield a line for each result that was tried, which points to its cause by number."""
    shown = enumerate(causes[:_MOST_CAUSES], 1)
    # Results hold dictionaries and so cannot be keys themselves.
    numbers = {id(result): number for number, cause in shown for result in cause.results}
    for result in summary.run.results:
        if result.outcome in (Outcome.IMPOSSIBLE, Outcome.NOT_RUN):
            continue
        line = f"{mark_of(result).key:<14} {one_line(result.repro)} {cell_as_flags(result)}"
        why = "" if mark_of(result) is CONTROL else explanation(result)
        if id(result) in numbers:
            why = f"cause {numbers[id(result)]}"
            if result.outcome is Outcome.FLAKY and result.attempts:
                why += f", in {result.failed_attempts} of {result.attempts} attempts"
        yield Text(f"{line}: {why}" if why else line)
        if measurements := numbers_in_words(result):
            yield Text(f"{'':<14} {measurements}")
    for cause in summary.causes:
        if not cause.is_failure:
            where = f"{counted(len(cause.results), 'cell')} of {listed(cause.repros, 5)}"
            number = numbers.get(id(cause.results[0]))
            why = f"cause {number}" if number else cause.title
            yield Text(f"{cause.mark.key:<14} {one_line(where)}: {why}")
    yield Text(tally_line(summary.run.results) or "There are no results.")


def _causes(causes: list[Cause], screen: Screen, *, brief: bool = False) -> Iterator[Text]:
    if causes:
        yield Text()
    diagnosed: dict[str, int] = {}
    for number, cause in enumerate(causes[:_MOST_CAUSES], 1):
        marks = " or ".join(mark.key for mark in tally(cause.results))
        opening = f"{number}. {counted(len(cause.results), 'cell')}, {marks}: "
        error = Text.assemble((opening, "bold"), cause.title)
        # Our own reasons are short, and end in what to do.
        most = _LINES_OF_AN_ERROR if cause.results[0].error else 0
        yield from screen.wrap(error, hang=3, most=most)
        if brief and number > _DIAGNOSES_IN_BRIEF:
            continue
        for finding in cause.findings:
            words = f"{one_line(sentence(finding.cause))} {one_line(finding.remedy, 600)}"
            if (first := diagnosed.setdefault(words, number)) != number:
                words = f"See the diagnosis of cause {first}."
            yield from screen.wrap(Text(words, "dim"), indent=3)
    if left_out := len(causes[_MOST_CAUSES:]):
        yield Text(f"and {counted(left_out, 'more cause')}, in the HTML report")


def _advice(summary: Summary, screen: Screen, *, with_commands: bool = True) -> Iterator[Text]:
    yield Text()
    for section in summary.sections:
        advice = Text.assemble((f"{section.name}: ", "bold"), section.advice)
        yield from screen.wrap(advice, hang=2)
        for statement in (*section.departures, *section.skips):
            yield from screen.wrap(Text(statement, "yellow"), indent=2)
        if with_commands and section.recommendation and section.recommendation.command:
            # The terminal folds it, so that it is still one line when it is copied.
            command = section.recommendation.command
            yield Text.assemble("  In the reports folder: ", (command, "cyan"))
    caveats = Text.assemble((summary.caveats, "bold"), " Only the versions shown were tested.")
    yield from screen.wrap(caveats)
