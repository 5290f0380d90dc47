"""Say how what ran differs from what was asked for."""

from collections import defaultdict
from collections.abc import Sequence

from repromatrix.report.coordinates import cell_in_words
from repromatrix.results import Result
from repromatrix.text import counted, one_line, sentence


def departures_of(result: Result) -> list[str]:
    return list(dict.fromkeys(sentence(one_line(each, 1000)) for each in result.departures))


def departure_statements(results: Sequence[Result]) -> list[str]:
    """Return a sentence for each distinct departure among one repro's results."""
    cells: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        for departure in departures_of(result):
            cells[departure].append(result)
    return [f"Not as asked {_where(found)}: {departure}" for departure, found in cells.items()]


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
