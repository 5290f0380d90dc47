"""Write a boundary and its reproducer as the text of one issue."""

from repromatrix.diagnosis.signature import headline
from repromatrix.report.formats.code_spans import with_code_spans
from repromatrix.report.formats.markdown import code_block, escape
from repromatrix.search.blame.answer import Facts
from repromatrix.search.core.answer import StoppedBy
from repromatrix.search.reduce.answer import Reduction
from repromatrix.text import one_line

# GitHub takes 65,536 characters in an issue.
_LONGEST_SCRIPT, _LONGEST_PART = 40_000, 3_000
_FOR_THE_SEARCHER = ("Probes", "Sampled", "Held at", "Also changed", "Transition")
_BUDGET_SPENT = "The reduction ran out of its budget, so this may not be minimal."


def as_issue(since: str, summary: str, facts: Facts, reduction: Reduction) -> str:
    """`since` says when it fails, as "since jax 0.5.0" does."""
    name, failure = reduction.file_name, _original_failure(reduction)
    script = code_block(reduction.script, "python")
    if len(script) > _LONGEST_SCRIPT:
        script = f"It is too long for an issue, so attach {escape(name)}."
    environments = (
        f"- **{side}** ({escape(label or '')}): {escape(', '.join(pins)[:_LONGEST_PART])}"
        for side, label, pins in (
            ("Passes", reduction.good, reduction.good_requires),
            ("Fails", reduction.bad, reduction.requires),
        )
    )
    found = "\n".join(
        f"- **{fact}:** {with_code_spans(one_line(value, 600))}"
        for fact, value in facts[:25]
        if fact not in _FOR_THE_SEARCHER
    )
    host = reduction.host
    machine = ", ".join(filter(None, (host.platform, host.cpu, host.gpu))) if host else ""
    blocks = [
        f"# {escape(one_line(headline(failure), 90))}, {escape(since)}",
        escape(one_line(summary, _LONGEST_PART)),
        "## To reproduce",
        f"Save this as {escape(name)}. Its comments give the commands for both sides.",
        script,
        _BUDGET_SPENT if reduction.stopped_by is StoppedBy.BUDGET else "",
        "## What was expected",
        f"It runs to its end, as it does on {escape(reduction.good or '')}.",
        "## What happens",
        *_what_happens(failure, reduction.failure or ""),
        "## Environments",
        "\n".join([*environments, f"- **Host:** {escape(machine)}"]),
        "## What is known",
        found,
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _original_failure(reduction: Reduction) -> str:
    error = reduction.failure_before
    if not (error and error.message):
        return reduction.failure or ""
    return f"{error.type}: {error.message.strip()}"[:_LONGEST_PART]


def _what_happens(original: str, reduced: str) -> list[str]:
    """Show both where they differ: the reproducer's numbers may, and so may an assert's message."""
    if original.split() == reduced.split():
        return [code_block(original)]
    return [
        "The original program fails with:",
        code_block(original),
        "The reproducer fails with:",
        code_block(reduced),
    ]
