"""Render the results as JUnit XML, with a suite for each repro and a case for each cell.

A cell that ran tests also has a suite of its own, with a case for each test.
"""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from repromatrix.report.coordinates import cell_as_flags
from repromatrix.report.marks import CONTROL, PASS, explanation, failed, mark_of
from repromatrix.report.remarks import departures_of
from repromatrix.report.suites import FAILING, State, SuiteColumn, failure_in_words
from repromatrix.report.summary import Summary
from repromatrix.results import FailedTests, Outcome, Result
from repromatrix.text import one_line, plain, sentence

# Thousands of tests may share a failure, and only the first few repeat its whole message.
_WHOLE_MESSAGES = 10


def render_junit(summary: Summary) -> str:
    root = Element("testsuites")
    for section in summary.sections:
        suite = SubElement(root, "testsuite")
        properties = SubElement(suite, "properties")
        for name, value in (
            ("advice", section.advice),
            *(("departure", each) for each in section.departures),
            *(("skips", each) for each in section.skips),
            ("install", section.recommendation and section.recommendation.command),
            ("also needs", section.recommendation and " ".join(section.recommendation.needs)),
            ("coverage", section.coverage),
            ("limits", summary.caveats),
            ("measured", summary.provenance),
        ):
            if value:
                SubElement(properties, "property", name=name, value=value)
        suite.extend(_case(section.name, result) for result in section.results)
        seconds = sum(result.seconds or 0 for result in section.results)
        suite.attrib = _totals(suite) | {"time": f"{seconds:.3f}", "name": section.name}
        if section.suite:
            root.extend(_suite_of_tests(section.name, column) for column in section.suite.columns)
    seconds = sum(result.seconds or 0 for result in summary.run.results)
    root.attrib = _totals(root) | {"time": f"{seconds:.3f}", "name": summary.title}
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _status(result: Result) -> str | None:
    if mark_of(result) is PASS:
        return None
    if result.outcome is Outcome.ERROR:
        return "error"
    # A control is skipped, since a dashboard would show any other case as the bug being fixed.
    return "failure" if failed(result) else "skipped"


def _totals(element: Element) -> dict[str, str]:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    return {name: str(len(list(element.iter(tag)))) for name, tag in tags.items()}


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


def _suite_of_tests(repro: str, column: SuiteColumn) -> Element:
    result, cell = column.result, cell_as_flags(column.result)
    is_control = mark_of(result) is CONTROL
    suite = Element("testsuite")
    properties = SubElement(suite, "properties")
    SubElement(properties, "property", name="counts", value=column.counts_in_words)
    for test in column.tests:
        state = column.states[test]
        # JUnit has no word for a test that was not run, which must not pass for a skipped one.
        if state is State.NOT_RUN:
            continue
        group, name = _split(test)
        # Viewers take cases with one class and name for repeats, whatever their suites.
        classname = f"{repro}.{group}" if group else repro
        case = SubElement(suite, "testcase", classname=classname, name=f"{name} [{cell}]")
        if state in FAILING:
            case.append(_failure(test, state, column.failures.get(test, [])))
        elif state is State.SKIPPED:
            SubElement(case, "skipped", message=one_line(result.skips.get(test, "")))
        elif state is State.XFAILED:
            SubElement(case, "skipped", type="pytest.xfail", message="expected failure")
        elif is_control:
            SubElement(case, "skipped", message=f"{CONTROL.key}: {explanation(result)}")
    suite.attrib = _totals(suite) | {"name": f"{repro} [{cell}]"}
    return suite


def _split(test: str) -> tuple[str, str]:
    """Split a test's id into a dotted class and a name, as pytest's own JUnit file does."""
    path, *parameters = re.split(r"(\[| \()", plain(test), maxsplit=1)
    if "::" in path or path.endswith(".py"):
        file, *names = path.split("::")
        names.insert(0, file.removesuffix(".py").replace("/", "."))
    else:
        names = path.split(".")
    return ".".join(names[:-1]), "".join((names[-1], *parameters))


def _failure(test: str, state: State, failures: list[FailedTests]) -> Element:
    first = next(iter(failures), None)
    message = failure_in_words(first)
    detail = Element("error" if state is State.ERROR else "failure")
    detail.set("message", f"flaky: {message}" if state is State.FLAKY else message)
    if first:
        detail.set("type", one_line(first.type))
    texts = [
        "\n".join(filter(None, (f"{each.type}: {each.message}", each.frame)))
        if test in each.tests[:_WHOLE_MESSAGES]
        else failure_in_words(each)
        for each in failures
    ]
    detail.text = plain("\n\n".join(texts)) or message
    return detail
