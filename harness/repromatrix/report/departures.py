"""Say how what ran differs from what was asked for."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from repromatrix.report.coordinates import cell_in_words
from repromatrix.results import Result
from repromatrix.text import counted, one_line, sentence


def departures_of(result: Result) -> list[str]:
    return list(dict.fromkeys(sentence(one_line(each, 1000)) for each in result.departures))


def departure_statements(results: Sequence[Result]) -> list[str]:
    """Return a sentence for each distinct departure among one repro's results."""
    return [f"Not as asked {where}: {text}" for text, where in where_said(results, departures_of)]


def where_said(
    results: Sequence[Result], remarks_on: Callable[[Result], Iterable[str]]
) -> list[tuple[str, str]]:
    """Return each distinct remark on these results, with words for the cells that have it."""
    cells: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        for remark in remarks_on(result):
            cells[remark].append(result)
    return [(remark, _where(found)) for remark, found in cells.items()]


def first_few(statements: Sequence[str], limit: int = 6) -> list[str]:
    """Shorten the statements for a format that has little room."""
    if len(statements) <= limit:
        return list(statements)
    rest = len(statements) - limit + 1
    return [*statements[: limit - 1], f"{rest:,} more departures are in the HTML report."]


def _where(results: Sequence[Result]) -> str:
    if len(results) == 1:
        return f"on {cell_in_words(results[0])}"
    return f"in {counted(len(results), 'cell')}"
