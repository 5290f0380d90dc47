import csv
import json
import re
from xml.etree import ElementTree

import pytest

from report.samples import canonical, result, run_of
from repromatrix.report.formats.badge import render_badge
from repromatrix.report.formats.chart import render_charts
from repromatrix.report.formats.plots import chart_of_curve
from repromatrix.report.summary import Summary
from repromatrix.results import Curve


def csv_rows(report):
    with (report / "results.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(
    "name",
    ["compatibility.md", "index.html", "heatmap.svg", "junit.xml", "badge.svg", "results.csv"],
)
def test_every_format_gives_the_advice_and_its_conditions(canonical_report, name):
    text = (canonical_report / name).read_text()
    for fact in ("jax ≥ 0.4.34", "Nothing ran on a GPU", "2026-03-04", "Example CPU", "2025-01-24"):
        assert fact in text


def test_a_control_is_a_pass_in_no_format(canonical_report):
    assert {row[5] for row in csv_rows(canonical_report) if row[0] == "sac-eval"} == {
        "control",
        "not-run",
        "impossible",
    }
    suite = ElementTree.parse(canonical_report / "junit.xml").find("*[@name='sac-eval']")
    assert len(suite.findall("testcase/skipped")) == int(suite.get("tests")) == 84
    assert "✅" not in (canonical_report / "compatibility.md").read_text().split("## sac-eval")[1]
    assert not list(canonical_report.glob("recommended/sac*"))


def test_junit_counts_agree_with_its_cases(canonical_report):
    root = ElementTree.parse(canonical_report / "junit.xml").getroot()
    assert len(root.findall(".//testcase")) == int(root.get("tests")) == 420
    assert len(root.findall(".//failure")) == int(root.get("failures")) == 18


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (canonical(), "36 of 54 pass, CPU only"),
        (run_of(result(cuda="12")), "1 of 1 pass"),
        (run_of(result(cuda="12"), interrupted=True), "1 of 1 pass, incomplete"),
        (run_of(result("fail", cuda="12", device="cpu")), "0 of 1 pass, CPU only"),
        (run_of(result(control=True)), "CPU controls only"),
        (run_of(result("not-run")), "nothing run"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_badge_counts_only_what_ran(run, message):
    badge = ElementTree.fromstring(render_badge(Summary(run)))
    assert badge.findall(".//{*}text")[1].text == message


@pytest.mark.parametrize("name", ["junit.xml", "heatmap.svg", "badge.svg"])
def test_hostile_text_leaves_xml_valid(hostile_report, name):
    root = ElementTree.parse(hostile_report / name).getroot()
    assert not root.findall(".//{*}script")
    assert "$\\frac{$" in "".join(root.itertext())


def test_hostile_text_makes_no_formula_and_no_stray_file(hostile_report):
    rows = csv_rows(hostile_report)
    assert len(rows) == 4
    assert len({len(row) for row in rows}) == 1
    assert rows[1][0].startswith("'=cmd()")
    assert not [field for row in rows for field in row if field.startswith(tuple("=+-@\t"))]
    (constraints,) = hostile_report.glob("recommended/*.constraints.txt")
    assert [line for line in constraints.read_text().splitlines() if line[0] != "#"] == [
        "jax==0.5.0"
    ]
    for path in hostile_report.glob("**/*.*"):
        if path.suffix != ".png":
            assert not re.search("[\x00\x07\x1b]", path.read_text(encoding="utf-8")), path
    assert len(json.loads((hostile_report / "results.json").read_text())["results"]) == 3


def test_a_curve_with_no_points_is_drawn_empty():
    assert "<circle" not in render_charts([chart_of_curve(Curve(title="t", labels=[], values=[]))])
