"""Explain a pasted text, which may hold several failures."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from repromatrix.diagnosis.catalogue import UNKNOWN, Entry, diagnose
from repromatrix.diagnosis.direction import Published
from repromatrix.diagnosis.missing_names import NOTHING_RAISED
from repromatrix.diagnosis.signature import signature
from repromatrix.diagnosis.stated_versions import stated_version
from repromatrix.diagnosis.tracebacks import find_exception, split_failures
from repromatrix.results import Failure, Finding

_MOST_FAILURES = 10


@dataclass(frozen=True)
class Explained:
    error: Failure | None
    findings: list[Finding]
    text: str
    """The part of the text that is about this failure."""


def explain_text(
    text: str, extra: Sequence[Entry] = (), published: Published | None = None
) -> list[Explained]:
    """Return each distinct failure in order, or one entry with no error if there is none."""

    def explained(error: Failure | None, part: str) -> Explained:
        def version_of(package: str) -> Version | None:
            return stated_version(package, part) or stated_version(package, text)

        found = diagnose(error or NOTHING_RAISED, part, extra, version_of, published)
        return Explained(error, found, part)

    parts = [(error, part) for part in split_failures(text) if (error := find_exception(part))]
    # Each rank of a job prints the same failure.
    distinct = {signature(error): (error, part) for error, part in parts}
    if len(distinct) < 2:
        return [explained(find_exception(text), text)]
    found = [explained(*each) for each in list(distinct.values())[-_MOST_FAILURES:]]
    if found[-1].findings[0] == UNKNOWN:
        # Its cause may have been logged before the failure that it follows.
        whole = explained(found[-1].error, text)
        found[-1] = found[-1] if whole.findings[0] == UNKNOWN else whole
    return found


def all_findings(explained: Sequence[Explained]) -> list[Finding]:
    """Return the findings of every failure in order, each once, with the noise last."""
    findings = [x for each in explained[:-1] for x in each.findings if x != UNKNOWN]
    findings = list(dict.fromkeys((*findings, *explained[-1].findings)))
    serious = [each for each in findings if not each.harmless]
    return serious + [x for x in findings if x.id not in {each.id for each in serious}]
