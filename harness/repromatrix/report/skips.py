"""Say how many tests were skipped, since a pass shows nothing of those."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from repromatrix.report.coordinates import cell_in_words
from repromatrix.results import Result
from repromatrix.text import counted, listed, one_line, sentence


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
    cells: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if words := skips_in_words(result):
            cells[words].append(result)
    return [
        sentence(f"On {cell_in_words(found[0])}, {words}")
        if len(found) == 1
        else sentence(f"In {counted(len(found), 'cell')}, {words}")
        for words, found in cells.items()
    ]
