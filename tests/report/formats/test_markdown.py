import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from report.samples import result, run_of
from repromatrix.report.formats.markdown import escape, full_report
from repromatrix.report.summary import Summary
from repromatrix.results import SearchProbe, SearchSummary

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_markdown_has_tables_in_version_order_under_the_advice(canonical_report):
    text = (canonical_report / "compatibility.md").read_text()
    table = text.split("## jvp")[1].split("## ")[0]
    assert text.index("Fails in the known way on jax ≥ 0.4.34") < text.index("| CPU |")
    assert "| CPU | jax 0.3.25 | jax 0.4.3 | jax 0.4.13 | jax 0.4.25 |" in table
    assert re.findall(r"\| Python (\S+)", table) == ["3.8", "3.9", "3.10", "3.11"]
    assert f"| Python 3.11 | *not run* | {'✅ pass | ' * 4}{'❌ reproduced | ' * 2}"[:-1] in table
    assert "CUDA 12: Nothing ran" in table
    assert "jax 0.4.34 is the first bad release" in table
    assert "## checkout" not in text
    assert "**Remedy:** Return float0 zeros." in text


def test_a_bisection_without_results_is_shown_and_its_controls_are_not_passes():
    probes = [SearchProbe(version="0.4.30", outcome="pass", control=True)]
    search = SearchSummary(repro="lone.py", package="jax", summary="No answer", probes=probes)
    text = full_report(Summary(run_of(searches=[search])))
    assert "**Bisection of jax in lone.py:** No answer. Tried: 0.4.30 control." in text


def test_an_excluded_cell_is_blank():
    run = run_of(result(jax="0.4.30"), result(), result(python="3.10"))
    assert "| Python 3.10 |  | ✅ pass |" in full_report(Summary(run))


@pytest.mark.parametrize(
    "text", ["<b>&amp;", "a|b", "*a* _b_ `c` ~~d~~", "[a](b) ![a](b)", "# a", "- a", "1. a", "a\\"]
)
def test_escaped_markdown_renders_as_the_text_itself(text):
    assert ElementTree.fromstring(MARKDOWN.render(escape(text))).text == text


def test_hostile_text_leaves_markdown_inert(hostile_report):
    page = MARKDOWN.render((hostile_report / "compatibility.md").read_text())
    root = ElementTree.fromstring(f"<div>{page}</div>")
    assert [image.get("src") for image in root.iter("img")] == ["heatmap.svg"]
    assert not root.findall(".//script")
    (lock,) = root.iter("a")
    assert (hostile_report / lock.get("href")).is_file()
    assert len(root.findall("h1")) == 1
    assert "<script>window.hacked=1</script>" in "".join(root.itertext())
    assert "⚠️ fail" in [cell.text for cell in root.iter("td")]


@pytest.mark.parametrize(
    ("tried", "shown"),
    [
        ("0.4.3 0.4.13 0.4.4", "0.4.3 0.4.4 0.4.13"),
        ("2024-01-01 2024-12-01 2024-06-01", "2024-01-01 2024-06-01 2024-12-01"),
        ("f00dfac 1234567 abc1234", "f00dfac 1234567 abc1234"),
    ],
)
def test_probes_are_listed_in_order_where_they_have_one(tried, shown):
    probes = [SearchProbe(version=step, outcome="pass") for step in tried.split()]
    search = SearchSummary(repro="bug", package="jax", summary="No answer", probes=probes)
    text = full_report(Summary(run_of(searches=[search])))
    assert f"Tried: {' pass, '.join(shown.split())} pass." in text


def test_a_cause_has_its_first_release():
    text = full_report(Summary(run_of(result(jax="0.4.3"), result("reproduced", "0.4.13"))))
    assert "1 cell of bug, first seen in jax 0.4.13" in text
