"""Write a boundary and its reproducer as the text of one issue."""

from textwrap import shorten

from repromatrix.report.formats.markdown import code_block, escape
from repromatrix.search.blame.answer import Facts
from repromatrix.search.reduce.answer import Reduction, script_name
from repromatrix.text import one_line

# GitHub takes 65,536 characters in an issue.
_LONGEST_SCRIPT, _LONGEST_PART = 40_000, 3_000
_FOR_THE_SEARCHER = ("Probes", "Sampled", "Held at", "Also changed", "Transition")


def as_issue(since: str, summary: str, facts: Facts, reduction: Reduction) -> str:
    """`since` says when it fails, as "since jax 0.5.0" does."""
    failure, name = reduction.failure or "", script_name(reduction.repro)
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
        f"- **{fact}:** {escape(one_line(value, 500))}"
        for fact, value in facts[:25]
        if fact not in _FOR_THE_SEARCHER
    )
    host, is_cut_short = reduction.host, bool(reduction.stopped_by)
    machine = ", ".join(filter(None, (host.platform, host.cpu, host.gpu))) if host else ""
    blocks = [
        f"# {escape(shorten(failure, 90, placeholder=' …'))}, {escape(since)}",
        escape(one_line(summary, _LONGEST_PART)),
        "## To reproduce",
        f"Save this as {escape(name)}. Its comments give the commands for both sides.",
        script,
        *(["The reduction was stopped early, so it may not be minimal."] * is_cut_short),
        "## What was expected",
        f"It runs to its end, as it does on {escape(reduction.good or '')}.",
        "## What happens",
        code_block(failure),
        "## Environments",
        "\n".join([*environments, f"- **Host:** {escape(machine)}"]),
        "## What is known",
        found,
    ]
    return "\n\n".join(blocks) + "\n"
