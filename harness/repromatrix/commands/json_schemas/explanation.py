"""The document of `explain --json`."""

from collections.abc import Sequence

from repromatrix.diagnosis.expectation import expect_block
from repromatrix.diagnosis.explanation import Explained, all_findings
from repromatrix.results import Finding, Record
from repromatrix.search.names.search import NameSpan


class LoggedError(Record):
    type: str
    """The exception's class, or a signal."""
    message: str
    """Its message."""


class LoggedFailure(Record):
    error: LoggedError | None
    """The failure, or null if the log has none."""
    findings: list[Finding]
    """Its possible causes, the likeliest first."""
    expect: str | None
    """An `expect` block for it, as text to paste into a repro."""
    name: NameSpan | None
    """With `--check`, the releases that have the missing name."""


class Explanation(LoggedFailure):
    """`error` and `expect` are those of the last failure. `findings` covers all the failures."""

    failures: list[LoggedFailure]
    """Each distinct failure in the log, up to the last ten."""


def explanation_of(explained: Sequence[Explained], spans: Sequence[NameSpan | None]) -> Explanation:
    failures = [
        LoggedFailure(
            error=LoggedError(**each.error.model_dump()) if each.error else None,
            findings=list(each.findings),
            expect=expect_block(each.error) if each.error else None,
            name=span,
        )
        for each, span in zip(explained, spans, strict=True)
    ]
    return Explanation(
        error=failures[-1].error,
        findings=all_findings(explained),
        expect=failures[-1].expect,
        name=next(filter(None, reversed(spans)), None),
        failures=failures if failures[-1].error else [],
    )
