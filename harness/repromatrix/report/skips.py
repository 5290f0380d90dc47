"""Say how many tests were skipped, since a pass shows nothing of those."""

from collections import Counter
from collections.abc import Sequence

from repromatrix.report.departures import where_said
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
    said = where_said(results, lambda result: filter(None, [skips_in_words(result)]))
    return [sentence(f"{where[0].upper()}{where[1:]}, {words}") for words, where in said]
