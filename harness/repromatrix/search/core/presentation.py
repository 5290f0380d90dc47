"""Show a search's answer in the terminal, as Markdown for a bug report, and as a plot."""

import math
from statistics import median_low

from repromatrix.quantities import format_move, format_number
from repromatrix.report.formats.chart import Chart, Series
from repromatrix.report.formats.markdown import code_block, escape
from repromatrix.search.bisect.narrative import LEGEND
from repromatrix.search.blame.environment_diff import change_name
from repromatrix.search.core.answer import Answer, Bisection
from repromatrix.study.cells import Cell
from repromatrix.text import counted, listed, one_line

_BAR = 36


def as_text(answer: Answer) -> str:
    lines = [one_line(answer.summary, 2000), ""]
    lines += [f"  {name + ':':<16}{one_line(value, 1000)}" for name, value in _facts(answer)]
    if picture := _picture(answer):
        lines += ["", *(f"  {line}" for line in picture)]
    return "\n".join(lines)


def as_markdown(answer: Answer, plot: str | None = None) -> str:
    blocks = [f"### {escape(answer.repro)}", escape(answer.summary)]
    blocks.append("\n".join(f"- **{name}:** {escape(value)}" for name, value in _facts(answer)))
    if picture := _picture(answer):
        blocks.append(code_block("\n".join(picture)))
    if plot:
        blocks.append(f"![Plot of the values above]({plot})")
    if answer.error:
        blocks.append(code_block(f"{answer.error.type}: {answer.error.message}"))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _facts(answer: Answer) -> list[tuple[str, str]]:
    facts = _bisection_facts(answer) if isinstance(answer, Bisection) else []
    blamed = set(map(change_name, answer.culprits))
    others = [
        f"{name} {_shown(old)} → {_shown(new)}"
        for name, (old, new) in answer.changed.items()
        if name not in blamed
    ]
    facts += [("Also changed", listed(others, 20))] * bool(others)
    pins = [culprit.pin for culprit in answer.culprits if culprit.pin]
    facts += [("Pin", " or ".join(pins))] * bool(pins)
    links = [culprit.link for culprit in answer.culprits] or [getattr(answer, "link", None)]
    facts += [("Changes", link) for link in links if link]
    facts += [("Note", note) for note in answer.notes]
    stored = sum(probe.cached for probe in answer.probes)
    attempts = sum(len(probe.samples) for probe in answer.probes)
    facts += [("Sampled", counted(attempts, "attempt"))] * (attempts > len(answer.probes))
    return [*facts, ("Probes", f"{len(answer.probes) - stored} run, {stored} from the store")]


def _shown(value: str | None) -> str:
    return "absent" if value is None else value or '""'


def _bisection_facts(answer: Bisection) -> list[tuple[str, str]]:
    def dated(label: str) -> str:
        day = answer.dates.get(label)
        return f"{label} ({day})" if day and str(day) != label else label

    names = ("Fixed in", "Last bad") if answer.finds_fix else ("Last good", "First bad")
    ends = zip(names, (answer.last_good, answer.first_bad), strict=True)
    facts = [(name, dated(label)) for name, label in ends if label]
    if answer.signature_from and answer.signature_from != answer.first_bad:
        facts.append(("Present form", dated(answer.signature_from)))
    facts += _sampled_facts(answer)
    facts.append(("Held at", str(Cell(answer.cell))))
    if len(answer.transitions) > 1 or not answer.answered:
        facts += [
            ("Transition", f"{t.before} → {t.after}: {t.from_} → {t.to} {t.reason}".rstrip())
            for t in answer.transitions
        ]
    if answer.confirmed:
        what = "the change" if answer.metric else "the failure"
        facts.append(("Confirmed", f"changing {answer.package} alone brings {what}"))
    return facts


def _sampled_facts(answer: Bisection) -> list[tuple[str, str]]:
    facts = []
    if metric := answer.metric:
        kind = "medians of attempts made in turn" if metric.noisy else "the same at every repeat"
        facts.append(("Values", f"{format_move(metric.good, metric.bad, metric.unit)}; {kind}"))
    if answer.confidence is not None:
        # Rounded down, so that nothing short of certain reads as 100%.
        facts.append(("Confidence", f"{math.floor(answer.confidence * 1000) / 10:g}%"))
    return facts + [("Switch", switch) for switch in answer.switches]


def _picture(answer: Answer) -> list[str]:
    """Return the strip chart of a steady failure, or a bar for each step that was sampled."""
    if not isinstance(answer, Bisection):
        return []
    if metric := answer.metric:
        middles = {label: median_low(values) for label, values in metric.values.items()}
        counts = {k: f", median of {len(x)}" * metric.noisy for k, x in metric.values.items()}
        return _bars(
            {k: (x, format_number(x, metric.unit) + counts[k]) for k, x in middles.items()}
        )
    if answer.rates:
        steps = answer.rates.steps.items()
        return _bars(
            {k: (x.failed / x.attempts, f"{x.failed} of {x.attempts} failed") for k, x in steps}
        )
    return [answer.strip, LEGEND] if answer.strip else []


def _bars(rows: dict[str, tuple[float, str]]) -> list[str]:
    finite = [0, *(value for value, _ in rows.values() if math.isfinite(value))]
    low, span, width = min(finite), max(finite) - min(finite) or 1, max(map(len, rows), default=0)
    lines = []
    for label, (value, text) in rows.items():
        # A bar runs from zero to its value, which may lie to the left.
        ends = sorted(round((x - low) / span * _BAR) for x in (0, value if value in finite else 0))
        bar = " " * ends[0] + "█" * (ends[1] - ends[0])
        lines.append(f"{label:<{width}} │{bar:<{_BAR}} {text}")
    return lines


def as_chart(answer: Answer) -> Chart | None:
    metric = answer.metric if isinstance(answer, Bisection) else None
    if not (isinstance(answer, Bisection) and metric):
        return None
    title = f"{metric.name} in {answer.repro}, by {answer.package}"
    return Chart(
        title, metric.unit, list(metric.values), [Series("", list(metric.values.values()))]
    )
