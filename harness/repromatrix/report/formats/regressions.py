"""Show the causes of regressions, as Markdown for an issue and as text for a terminal."""

from collections.abc import Sequence

from repromatrix.report.formats.markdown import code_block, escape
from repromatrix.results import Blamed, WithWayForward
from repromatrix.study.cells import Cell
from repromatrix.text import counted, listed, one_line

_PLACES = 8


def as_markdown(causes: Sequence[Blamed]) -> str:
    blocks = ["## What broke since the baseline"]
    for cause in causes:
        blocks += [f"### {escape(_title(cause))}", escape(cause.summary)]
        blocks.append("\n".join(f"- **{name}:** {escape(text)}" for name, text in _facts(cause)))
        if cause.error:
            blocks.append(code_block(f"{cause.error.type}: {cause.error.message}"[:2000]))
    return "\n\n".join(blocks) + "\n" if causes else ""


def as_text(causes: Sequence[Blamed]) -> str:
    blocks = []
    for cause in causes:
        facts = (f"  {name + ':':<10}{one_line(text, 1000)}" for name, text in _facts(cause))
        blocks.append("\n".join([one_line(cause.summary, 400), *facts]))
    return "\n\n".join(blocks)


def way_forward(answer: WithWayForward, where: str = "") -> list[tuple[str, str]]:
    """Return the facts that go before a pin."""
    upgrades = " or ".join(f"{each.package}=={each.version}" for each in answer.forward)
    facts = {
        "Raised": answer.raised_in and f"in {answer.raised_in}",
        "Upgrade": upgrades and upgrades + where,
        "Port": answer.port,
    }
    return [(name, text) for name, text in facts.items() if text]


def _title(cause: Blamed) -> str:
    names = [f"{x.package} {x.first_bad if x.exact else ''}".strip() for x in cause.culprits]
    return " with ".join(names) or "No culprit found"


def _facts(cause: Blamed) -> list[tuple[str, str]]:
    pins = " or ".join(each.pin for each in cause.culprits if each.pin)
    places = listed([f"{x.repro} {Cell(x.cell)}" for x in cause.places], _PLACES, "; ")
    return [
        *way_forward(cause, f" (tried in {cause.repro} {Cell(cause.cell)})" if cause.also else ""),
        *([("Pin", pins)] if pins else []),
        ("Seen in", f"{counted(len(cause.places), 'cell')}: {places}"),
        *(("Changes", each.link) for each in cause.culprits if each.link),
        *(("Note", note) for note in cause.notes),
    ]
