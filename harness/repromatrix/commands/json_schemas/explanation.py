"""The document of `explain --json`."""

from collections.abc import Mapping, Sequence

from repromatrix.diagnosis.expectation import expect_block
from repromatrix.diagnosis.explanation import Explained, all_findings
from repromatrix.diagnosis.histories import NameSpan
from repromatrix.results import Finding, Record
from repromatrix.search.core.answer import StoppedBy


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
    stopped_by: StoppedBy | None
    """What cut `--check` short, if anything did."""


def explanation_of(
    explained: Sequence[Explained], spans: Mapping[int, NameSpan], stopped_by: StoppedBy | None
) -> Explanation:
    failures = [
        LoggedFailure(
            error=LoggedError(**each.error.model_dump()) if each.error else None,
            findings=list(each.findings),
            expect=expect_block(each.error) if each.error else None,
            name=spans.get(number),
        )
        for number, each in enumerate(explained)
    ]
    return Explanation(
        error=failures[-1].error,
        findings=all_findings(explained),
        expect=failures[-1].expect,
        name=next(reversed(list(spans.values())), None),
        stopped_by=stopped_by,
        failures=failures if failures[-1].error else [],
    )
