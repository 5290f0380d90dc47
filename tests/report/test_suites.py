"""The grid of test by cell, and how each format shows it."""

import io
import re
from xml.etree.ElementTree import fromstring

import pytest
from rich.cells import cell_len
from rich.console import Console

from report.samples import HOSTILE, result, run_of
from repromatrix.report.formats.junit import render_junit
from repromatrix.report.formats.markdown import full_report
from repromatrix.report.formats.terminal import print_grid
from repromatrix.report.redact import Redactor
from repromatrix.report.suites import suite_of
from repromatrix.report.summary import Summary
from repromatrix.results import FailedTests, Failure

CASES = [f"tests/test_a.py::test_sum[{n}]" for n in range(3)]
OTHER, OPTIONAL = "tests/test_a.py::Shapes::test_other", "tests/test_b.py::test_optional"


def failing(tests, message="no attribute 'f'", kind="AttributeError", **fields):
    return FailedTests(type=kind, message=message, tests=tests, **fields)


def with_tests(tests, failures=(), outcome=None, **fields):
    tests = tests | {test: "failed" for each in failures for test in each.tests}
    outcome = outcome or ("fail" if failures else "pass")
    return result(outcome, tests=tests, test_failures=failures, **fields)


def small():
    passed = dict.fromkeys([*CASES, OTHER], "passed")
    broken = failing(["tests/test_a.py"], "no x", "ImportError", when="collection")
    return run_of(
        with_tests(passed | {OPTIONAL: "skipped"}, skips={OPTIONAL: "no tool"}, jax="0.1"),
        with_tests(passed | {OPTIONAL: "xfailed"}, [failing(CASES)], jax="0.2"),
        with_tests({}, [failing([OTHER]), failing(CASES, "bad", "ValueError")], jax="0.3"),
        with_tests({}, [broken], unfinished_tests=[OPTIONAL], jax="0.4"),
        result("timeout", jax="0.5"),
        result("not-run", jax="0.6", reason="no source has it"),
    )


def large(size=10_000, cells=36):
    tests = [f"tests/deep/folder/test_m{n // 500}.py::test_{n // 20}[{n}]" for n in range(size)]
    passed = dict.fromkeys(tests, "passed")

    def cell(n):
        failures = [failing(tests[: size // 2]), failing(tests[size // 2 + n :: 97], f"c{n}")]
        return with_tests(passed, failures, jax=f"0.{n // 4}", python=f"3.{9 + n % 4}")

    return run_of(*map(cell, range(cells)))


def on_screen(run, width=80):
    options = {"height": 5000, "force_terminal": True, "color_system": None}
    console = Console(file=io.StringIO(), width=width, **options)
    print_grid(run, console)
    return console.file.getvalue()


def words(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_the_terminal_groups_tests_by_cause_and_counts_each_cell():
    lines = words(on_screen(small()))
    start = lines.index("1 jax 0.1 4 passed, 1 skipped")
    assert lines[start + 1 : start + 18] == [
        "2 jax 0.2 1 passed, 3 failed, 1 xfailed",
        "3 jax 0.3 4 failed, 1 not run",
        "4 jax 0.4 1 error, 5 not run",
        "5 jax 0.5 5 not run (the cell: timeout)",
        "",
        "4 tests: AttributeError: no attribute 'f'",
        "1 2 3 4 5",
        "✓ F f ? ? tests/test_a.py::test_sum[…] (3)",
        "✓ ✓ F ? ? tests/test_a.py::Shapes::test_other",
        "",
        "3 tests: ValueError: bad",
        "1 2 3 4 5",
        "✓ f F ? ? tests/test_a.py::test_sum[…] (3)",
        "",
        "1 test: In collection, ImportError: no x",
        "1 2 3 4 5",
        "c c c E ? tests/test_a.py",
    ]
    assert "There are no tests from 1 other cell (1 not-run)." in " ".join(lines)


def test_markdown_has_the_counts_and_a_table_for_each_cause():
    lines = full_report(Summary(small())).splitlines()
    assert "| cell | passed | failed | error | skipped | xfailed | not run |" in lines
    assert "| ⚠️ jax 0.4 | 0 | 0 | 1 | 0 | 0 | 5 |" in lines
    assert "| test | jax 0.1 | jax 0.2 | jax 0.3 | jax 0.4 | jax 0.5 |" in lines
    assert f"| {OTHER} | ✅ | ✅ | ❌ failed | *not run* | *not run* |" in lines


def test_junit_has_a_case_for_each_test_that_has_an_outcome():
    root = fromstring(render_junit(Summary(small())))
    cases = {(x.get("classname"), x.get("name")): x for x in root.iter("testcase")}
    assert len(cases) == int(root.get("tests")) == 6 + 5 + 5 + 4 + 1
    assert [root.get(x) for x in ("failures", "errors", "skipped")] == ["11", "1", "3"]

    def said(classname, name, jax):
        case = cases[f"bug{classname}", f"{name} [python=3.11 jax={jax} cuda=cpu]"]
        return [(each.tag, each.get("message")) for each in case]

    assert said(".tests.test_a.Shapes", "test_other", "0.1") == []
    assert said(".tests.test_b", "test_optional", "0.1") == [("skipped", "no tool")]
    assert said(".tests.test_a", "test_sum[1]", "0.3") == [("failure", "ValueError: bad")]
    assert said("", "tests.test_a", "0.4") == [("error", "In collection, ImportError: no x")]


def test_results_of_an_earlier_release_lend_no_test_the_failure_of_another():
    error = Failure(type="ValueError", message="bad", test=OTHER)
    old = result("fail", tests=dict.fromkeys([OTHER, *CASES], "failed"), error=error)
    assert [(x.title, x.rows[0].tests) for x in suite_of([old]).causes] == [
        ("ValueError: bad", [OTHER]),
        ("The cause was not recorded; see the cell's log", CASES),
    ]


def test_one_assertion_is_one_cause_whatever_values_it_quotes():
    failures = [
        failing([test], f"assert '{word}' == 'x'", "AssertionError", frame="test_a.py:3")
        for test, word in zip(CASES, "abc", strict=True)
    ]
    (cause,) = suite_of([with_tests({}, failures)]).causes
    assert cause.title == "AssertionError: assert 'a' == 'x' (one of 3 messages)"
    assert cause.rows[0].tests == CASES


@pytest.mark.parametrize(("size", "cells"), [(10_000, 4), (400, 60)])
def test_a_large_suite_stays_short_and_fits_the_screen(size, cells):
    run = large(size, cells)
    shown = on_screen(run).partition("Test results of bug")[2].partition("\nbug: ")[0]
    assert max(map(cell_len, shown.splitlines())) <= 80
    assert len(shown.splitlines()) < 300
    assert f"and {size // 2 - 100:,} more" in shown
    assert "junit.xml and the HTML report have every test." in shown
    assert len(full_report(Summary(run))) < 100_000


def test_cells_that_no_row_tells_apart_share_a_column():
    passed = dict.fromkeys(CASES, "passed")
    cells = [with_tests(passed, [failing(CASES)] if n > 9 else [], jax=f"0.{n}") for n in range(20)]
    lines = words(on_screen(run_of(*cells)))
    assert {"1 jax 0.9 3 passed", "2 jax 0.10 3 failed"} <= set(lines)
    assert "✓ F tests/test_a.py::test_sum[…] (3)" in lines


def test_hostile_ids_and_messages_stay_text():
    cell = with_tests(
        {"b" + HOSTILE: "skipped"}, [failing([HOSTILE], HOSTILE, HOSTILE, frame=HOSTILE)]
    )
    run = run_of(cell.model_copy(update={"skips": {"b" + HOSTILE: HOSTILE}}))
    assert fromstring(render_junit(Summary(run))).get("tests") == "3"
    assert not re.search("<script|<img|\n# heading|<!--", full_report(Summary(run)))
    assert not re.search("[\x00\x07\x1b\udcff]", on_screen(run))


def test_failures_and_reasons_for_skips_are_redacted():
    private = "/home/ada/data on private-cluster"
    cell = with_tests({OTHER: "skipped"}, [failing(CASES, private)], skips={OTHER: private})
    (redacted,) = Redactor(settings=["private-cluster"]).run(run_of(cell)).results
    assert redacted.test_failures[0].message == redacted.skips[OTHER] == "~/data on ***"
