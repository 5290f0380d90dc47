import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from report.samples import JVP, canonical, hostile, result, run_of
from repromatrix.report.formats.badge import render_badge
from repromatrix.report.formats.markdown import escape, full_report
from repromatrix.report.formats.terminal import print_grid
from repromatrix.report.summary import summarise
from repromatrix.results import Failure, SearchProbe, SearchSummary

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def csv_rows(report):
    with (report / "results.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def printed(run, **options):
    console = Console(file=io.StringIO(), width=80, **options)
    print_grid(run, console)
    return console.file.getvalue()


def test_markdown_has_tables_in_version_order_under_the_advice(canonical_report):
    text = (canonical_report / "compatibility.md").read_text()
    table = text.split("## jvp")[1].split("## ")[0]
    assert text.index("Reproduces on jax ≥ 0.4.34") < text.index("| CPU |")
    assert "| CPU | jax 0.3.25 | jax 0.4.3 | jax 0.4.13 | jax 0.4.25 |" in table
    assert re.findall(r"\| Python (\S+)", table) == ["3.8", "3.9", "3.10", "3.11"]
    assert f"| Python 3.11 | *not run* | {'✅ pass | ' * 4}{'❌ reproduced | ' * 2}"[:-1] in table
    assert "CUDA 12: Nothing ran" in table
    assert "jax 0.4.34 is the first bad release" in table
    assert "## checkout" not in text
    assert "**Remedy:** Return float0 zeros." in text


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


def test_a_bisection_without_results_is_shown_and_its_controls_are_not_passes():
    probes = [SearchProbe(version="0.4.30", outcome="pass", control=True)]
    search = SearchSummary(repro="lone.py", package="jax", summary="No answer", probes=probes)
    text = full_report(summarise(run_of(searches=[search])))
    assert "**Bisection of jax in lone.py:** No answer. Tried: 0.4.30 control." in text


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
    badge = ElementTree.fromstring(render_badge(summarise(run)))
    assert badge.findall(".//{*}text")[1].text == message


def test_failures_that_differ_in_paths_and_numbers_are_one_cause():
    failures = [Failure(type="OSError", message=f"/tmp/{n}/x has {n} rows") for n in range(39)]
    results = [result("fail", f"0.{n}", error=error) for n, error in enumerate([*failures, JVP])]
    assert [len(cause.results) for cause in summarise(run_of(*results)).causes] == [39, 1]


def test_one_error_on_two_lines_is_one_cause_unless_it_has_no_message():
    errors = [
        Failure(type="AssertionError", message=message, frame=f"bug.py:{line}")
        for message in ("too big", "")
        for line in (1, 2)
    ]
    results = [result("fail", f"0.{n}", error=error) for n, error in enumerate(errors)]
    assert [len(cause.results) for cause in summarise(run_of(*results)).causes] == [2, 1, 1]


def test_an_excluded_cell_is_blank():
    run = run_of(result(jax="0.4.30"), result(), result(python="3.10"))
    assert "| Python 3.10 |  | ✅ pass |" in full_report(summarise(run))


@pytest.mark.parametrize(
    "text", ["<b>&amp;", "a|b", "*a* _b_ `c` ~~d~~", "[a](b) ![a](b)", "# a", "- a", "1. a", "a\\"]
)
def test_escaped_markdown_renders_as_the_text_itself(text):
    assert ElementTree.fromstring(MARKDOWN.render(escape(text))).text == text


def test_hostile_text_leaves_markdown_inert(hostile_report):
    page = MARKDOWN.render((hostile_report / "compatibility.md").read_text())
    root = ElementTree.fromstring(f"<div>{page}</div>")
    assert [image.get("src") for image in root.iter("img")] == ["heatmap.svg"]
    assert not root.findall(".//script") + root.findall(".//a")
    assert len(root.findall("h1")) == 1
    assert "<script>window.hacked=1</script>" in "".join(root.itertext())
    assert "⚠️ fail" in [cell.text for cell in root.iter("td")]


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


def test_a_pipe_gets_a_plain_line_for_each_result_that_ran():
    lines = printed(canonical(), force_terminal=False).splitlines()
    assert sum(line.startswith(("pass ", "reproduced ", "control ")) for line in lines) == 72
    assert sum("this host has no NVIDIA GPU" in line for line in lines) == 1
    assert "pass           jvp python=3.11 jax=0.4.30 cuda=cpu" in lines
    assert lines[-1].startswith("Nothing ran on a GPU")
    assert "\x1b" not in "".join(lines)


def test_a_terminal_gets_a_coloured_grid_and_a_legend():
    output = printed(canonical(), force_terminal=True, color_system="truecolor", no_color=False)
    assert "48;2;0;158;115" in output
    lines = [line.split() for line in re.sub(r"\x1b\[[\d;]*m", "", output).splitlines()]
    assert ["Python", "3.11", *"?✓✓✓✓✗✗"] in lines
    assert "known failure (18)" in output


@pytest.mark.parametrize("terminal", [True, False])
def test_the_terminal_obeys_nothing_in_hostile_text(terminal):
    output = printed(hostile(), force_terminal=terminal, color_system=None)
    assert "[bold]b[/nope]" in output
    assert not re.search("[\x00\x07\x1b\udcff]", output)


def test_an_ascii_terminal_gets_ascii():
    console = Console(file=io.TextIOWrapper(io.BytesIO(), "ascii"), force_terminal=False)
    print_grid(canonical(), console)
    assert b"Reproduces on jax >= 0.4.34" in console.file.buffer.getvalue()
