"""Say what qualifies a verdict: departures from what was asked for, and skipped tests."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from repromatrix.report.coordinates import cell_in_words
from repromatrix.results import Result
from repromatrix.text import counted, listed, one_line, sentence


def departures_of(result: Result) -> list[str]:
    return list(dict.fromkeys(sentence(one_line(each, 1000)) for each in result.departures))


def departure_statements(results: Sequence[Result]) -> list[str]:
    """Return a sentence for each distinct departure among one repro's results."""
    return [f"Not as asked {where}: {text}" for text, where in _where_said(results, departures_of)]


def skips_in_words(result: Result) -> str | None:
    """Return the count of a result's skipped tests, with the commonest reasons."""
    skipped = list(result.tests.values()).count("skipped")
    if not skipped:
        return None
    reasons = Counter(one_line(reason, 100) for reason in result.skips.values() if reason)
    why = listed([f"{reason} ({count:,})" for reason, count in reasons.most_common()], 4, "; ")
    words = f"{skipped:,} of {counted(len(result.tests), 'test')} skipped"
    return f"{words}: {why}" if why else words


def skip_statements(results: Sequence[Result]) -> list[str]:
    """Return a sentence for each distinct set of skips among one repro's results."""
    said = _where_said(results, lambda result: filter(None, [skips_in_words(result)]))
    return [sentence(f"{where[0].upper()}{where[1:]}, {words}") for words, where in said]


def _where_said(
    results: Sequence[Result], remarks_on: Callable[[Result], Iterable[str]]
) -> Iterator[tuple[str, str]]:
    """Yield each distinct remark on these results, with words for the cells that have it."""
    cells: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        for remark in remarks_on(result):
            cells[remark].append(result)
    for remark, found in cells.items():
        yield remark, f"in {len(found):,} cells" if found[1:] else f"on {cell_in_words(found[0])}"


def first_few(statements: Sequence[str], limit: int = 6) -> list[str]:
    """Shorten the statements for a format that has little room."""
    if len(statements) <= limit:
        return list(statements)
    rest = len(statements) - limit + 1
    return [*statements[: limit - 1], f"{rest:,} more departures are in the HTML report."]
