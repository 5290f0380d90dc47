"""Render a badge for a README that says how many of the cells tried pass, and on what."""

from html import escape

from repromatrix.report.marks import CONTROL, PASS, REPRODUCED, failed, tally
from repromatrix.report.provenance import could_use_a_gpu, ran_on_gpu
from repromatrix.report.remarks import first_few
from repromatrix.report.summary import Summary
from repromatrix.results import Outcome

_LABEL = "compatibility"
# Each is dark enough for white text.
_GREY, _AMBER, _GREEN = "#6e7781", "#9a6700", "#007a59"


def _message(summary: Summary) -> tuple[str, str]:
    results = summary.run.results
    marks = tally(results)
    passes, failures = marks.get(PASS, 0), sum(map(failed, results))
    if not passes + failures:
        return "CPU controls only" if CONTROL in marks else "nothing run", _GREY
    message = f"{passes} of {passes + failures} pass"
    if could_use_a_gpu(summary.run) and not any(map(ran_on_gpu, results)):
        message += ", CPU only"
    if summary.gaps or any(result.outcome is Outcome.ERROR for result in results):
        return f"{message}, incomplete", _AMBER if passes else REPRODUCED.fill
    return message, _GREEN if not failures else _AMBER if passes else REPRODUCED.fill


def badge_words(summary: Summary) -> str:
    return f"{_LABEL}: {_message(summary)[0]}"


def render_badge(summary: Summary) -> str:
    message, colour = _message(summary)
    left, right = 84, round(len(message) * 6.2) + 12
    advice = [f"{section.name}: {section.advice}" for section in summary.sections[:10]]
    advice += first_few(
        [f"{s.name}: {each}" for s in summary.sections for each in s.departures], 10
    )
    title = "\n".join([badge_words(summary), *advice, summary.caveats, summary.provenance])
    return f"""\
<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img">
<title>{escape(title)}</title>
<clipPath id="round"><rect width="{left + right}" height="20" rx="3"/></clipPath>
<g clip-path="url(#round)">
<rect width="{left}" height="20" fill="#444d56"/>
<rect x="{left}" width="{right}" height="20" fill="{colour}"/>
</g>
<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
<text x="6" y="14" textLength="{left - 12}">{_LABEL}</text>
<text x="{left + 6}" y="14" textLength="{right - 12}">{message}</text>
</g>
</svg>
"""
