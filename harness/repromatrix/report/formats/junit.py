"""Render the results as JUnit XML, with a suite for each repro and a case for each cell."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from repromatrix.report.coordinates import cell_as_flags
from repromatrix.report.marks import PASS, explanation, failed, mark_of
from repromatrix.report.remarks import departures_of
from repromatrix.report.summary import Summary
from repromatrix.results import Outcome, Result
from repromatrix.text import one_line, plain, sentence


def render_junit(summary: Summary) -> str:
    root = Element("testsuites", _totals(summary.run.results), name=summary.title)
    for section in summary.sections:
        suite = SubElement(root, "testsuite", _totals(section.results), name=section.name)
        properties = SubElement(suite, "properties")
        for name, value in (
            ("advice", section.advice),
            *(("departure", each) for each in section.departures),
            *(("skips", each) for each in section.skips),
            ("install", section.recommendation and section.recommendation.command),
            ("coverage", section.coverage),
            ("limits", summary.caveats),
            ("measured", summary.provenance),
        ):
            if value:
                SubElement(properties, "property", name=name, value=value)
        suite.extend(_case(section.name, result) for result in section.results)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _status(result: Result) -> str | None:
    if mark_of(result) is PASS:
        return None
    if result.outcome is Outcome.ERROR:
        return "error"
    # A control is skipped, since a dashboard would show any other case as the bug being fixed.
    return "failure" if failed(result) else "skipped"


def _totals(results: list[Result]) -> dict[str, str]:
    counts = Counter(map(_status, results))
    return {
        "tests": str(len(results)),
        "failures": str(counts["failure"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skipped"]),
        "time": f"{sum(result.seconds or 0 for result in results):.3f}",
    }


def _case(repro: str, result: Result) -> Element:
    seconds = f"{result.seconds or 0:.3f}"
    case = Element("testcase", classname=repro, name=cell_as_flags(result), time=seconds)
    if status := _status(result):
        key = mark_of(result).key
        detail = SubElement(case, status, message=f"{key}: {explanation(result)}")
        if status != "skipped":
            detail.set("type", one_line(result.error.type) if result.error else key)
            lines = [result.error.message if result.error else result.reason]
            lines += [f"{sentence(found.cause)} {found.remedy}" for found in result.diagnosis]
            detail.text = plain("\n\n".join(lines))
    if departures := departures_of(result):
        SubElement(case, "system-out").text = "\n".join(f"Not as asked: {x}" for x in departures)
    return case
