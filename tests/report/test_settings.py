"""Variables and arguments as axes, in every report."""

import csv
import io
import itertools
import json
import re
from html import unescape
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

from report.samples import BATCH, HOSTILE, X64, XLA, XLA_FLAGS, result, run_of, with_settings
from repromatrix.report.compare import compare
from repromatrix.report.coordinates import setting_labels, value_in_words
from repromatrix.report.document import load_run
from repromatrix.report.formats.comparison import describe
from repromatrix.report.formats.heatmap.layout import lay_out_heatmap
from repromatrix.report.formats.terminal import print_grid
from repromatrix.report.merge import merge_runs
from repromatrix.report.publish import publish
from repromatrix.report.redact import Redactor
from repromatrix.report.summary import Summary
from repromatrix.text import one_line

LOOKALIKES = [
    *("unset", "", '""', " ", "default", "(not varied)", "latest", "1", "1.0"),
    *("a b", "a  b", "a\tb", "a\\tb", "a b ", "a,b", "-x", "'-x", "<b>*x*|", HOSTILE),
    *(f"{XLA_FLAGS}--last={n}" for n in (1, 2)),
    *(f"{'x' * 1500}{n}{'x' * 1500}" for n in (1, 2)),
    *("/home/ada/cache", "/home/bob/cache", "~/cache"),
]
ALIKE = run_of(result(), *(result(axes={XLA: value}) for value in LOOKALIKES))
CELLS = len(ALIKE.results)


def section(*results):
    return Summary(run_of(*results)).sections[0]


def distinct(labels):
    """Count the labels that a reader can tell apart."""
    return len({" ".join(label.split()) for label in labels})


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    out = tmp_path_factory.mktemp("settings")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("GITHUB_STEP_SUMMARY", raising=False)
        publish(ALIKE, out)
    return out


@pytest.mark.parametrize(
    ("axis", "value", "words"),
    [
        (X64, "1", "JAX_ENABLE_X64=1"),
        (X64, "unset", "JAX_ENABLE_X64 unset"),
        (X64, "", 'JAX_ENABLE_X64=""'),
        (X64, None, "JAX_ENABLE_X64 not varied"),
        (XLA, "--a --b", 'XLA_FLAGS="--a --b"'),
        (XLA, "a\tb", r"XLA_FLAGS=$'a\tb'"),
        (BATCH, "64", "--batch=64"),
        (BATCH, "unset", "--batch unset"),
        (BATCH, "", "--batch"),
        ("arg:-n", "4", "-n 4"),
        ("arg:lr", "0.1", "argument lr=0.1"),
    ],
)
def test_a_setting_reads_as_it_is_typed(axis, value, words):
    assert value_in_words(axis, value) == words


@pytest.mark.parametrize(
    ("fails", "rule"),
    [
        (lambda jax, x64, batch: x64 == "1", "only with JAX_ENABLE_X64=1."),
        (lambda jax, x64, batch: batch == "unset", "only with --batch unset."),
        (lambda jax, x64, batch: batch in ("8", "64"), "only with --batch=8 or --batch=64."),
        (
            lambda jax, x64, batch: x64 == "1" and batch == "",
            "only with JAX_ENABLE_X64=1 and --batch.",
        ),
        (
            lambda jax, x64, batch: x64 == "1" and batch in ("8", "64"),
            "only with JAX_ENABLE_X64=1 and (--batch=8 or --batch=64).",
        ),
        (
            lambda jax, x64, batch: x64 == "1" or batch == "64",
            "only with --batch=64, or with JAX_ENABLE_X64=1.",
        ),
        (
            lambda jax, x64, batch: x64 == "1" and jax != "0.4.30",
            "on jax ≥ 0.4.34 with JAX_ENABLE_X64=1.",
        ),
        (lambda jax, x64, batch: jax == "0.5.0", "on jax 0.5.0."),
    ],
)
def test_the_advice_names_the_settings_that_matter(fails, rule):
    cells = itertools.product(("0.4.30", "0.4.34", "0.5.0"), ("0", "1"), ("unset", "", "8", "64"))
    results = [
        result("fail" if fails(jax, x64, batch) else "pass", jax, axes={X64: x64, BATCH: batch})
        for jax, x64, batch in cells
    ]
    assert section(*results).verdict.startswith(f"Fails {rule}")


def test_many_numbers_make_a_range():
    results = [result("fail" if n > 2 else "pass", axes={BATCH: str(2**n)}) for n in range(10)]
    assert section(*results).verdict.startswith("Fails only with --batch ≥ 8.")


def test_a_setting_is_not_blamed_alone_where_a_version_fits_as_well():
    found = section(result("fail", axes={X64: "1"}), result(jax="0.4.30", axes={X64: "0"}))
    assert found.verdict.startswith("Fails on jax 0.5.0 (or with JAX_ENABLE_X64=1: the results")


def test_the_newest_pass_with_the_fewest_settings_is_recommended():
    precision, devices = Summary(with_settings()).sections
    assert precision.recommendation.words.endswith(
        "Python 3.11, jax 0.5.0, JAX_ENABLE_X64 unset, --batch unset, CPU."
    )
    assert "--batch unset, --batch, --batch=8, --batch=64" in precision.coverage
    assert 'device_count=4".' in devices.verdict
    newer = section(result(jax="0.4.30", axes={X64: "unset"}), result(axes={X64: "0"}))
    assert "jax 0.5.0, JAX_ENABLE_X64=0, CPU" in newer.advice


def test_long_values_are_cut_to_where_they_differ():
    ends = [f"{XLA_FLAGS}--devices={n}" for n in (2, 4)]
    assert list(setting_labels(XLA, ends).values()) == ["…--devices=2", "…--devices=4"]
    both = [f"--a={a} {XLA_FLAGS}--b={b}" for a in "01" for b in "01"]
    assert setting_labels(XLA, both)[both[1]] == "--a=0 … --b=1"


@given(st.sets(st.lists(st.sampled_from([*"ab \t\"'…\\", "x" * 30]), max_size=6).map("".join)))
def test_no_two_values_share_a_label(values):
    for axis in (XLA, BATCH):
        labels = setting_labels(axis, [None, *values])
        words = {one_line(value_in_words(axis, x, label), 2000) for x, label in labels.items()}
        assert distinct(labels.values()) == len(words) == len(values) + 1


def test_redaction_keeps_cells_apart_and_is_done_once(report):
    published = load_run(report)
    assert len({each.cell.get(XLA) for each in published.results}) == CELLS
    assert [each.cell[XLA] for each in published.results[-3:]] == [
        "~/cache#2",
        "~/cache#3",
        "~/cache",
    ]
    assert Redactor().run(published) == published


def test_markdown_has_a_row_for_each_cell(report):
    page = (
        MarkdownIt("commonmark").enable("table").render((report / "compatibility.md").read_text())
    )
    rows = ElementTree.fromstring(f"<div>{page}</div>").findall(".//tbody/tr")
    assert distinct(row[0].text for row in rows) == CELLS
    assert "Python 3.11, XLA_FLAGS=<b>*x*|" in [row[0].text for row in rows]


def test_the_page_has_a_row_a_link_and_a_filter_for_each_cell(report):
    page = (report / "index.html").read_text()
    entries = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["results"]
    assert distinct(entry["link"] for entry in entries) == CELLS
    assert distinct(entry["words"] for entry in entries) == CELLS
    assert distinct(re.findall(r'3\.11</th><th scope="row">(.*?)</th>', page)) == CELLS
    options = dict(re.findall(r'<option value="(.+?)">(XLA_FLAGS.*?)</option>', page))
    assert set(map(unescape, options)) == {entry["place"][XLA] for entry in entries[1:]}
    assert distinct(options.values()) == CELLS - 1


def test_the_heatmap_has_a_labelled_row_for_each_cell():
    layout = lay_out_heatmap(Summary(ALIKE))
    assert len({tile.y for tile in layout.tiles[1:]}) == CELLS
    heading = next(label for label in layout.labels if label.text == "XLA_FLAGS")
    assert distinct(label.text for label in layout.labels if label.x == heading.x) == CELLS + 1


def test_csv_and_junit_name_each_cell_differently(report):
    with (report / "results.csv").open(newline="", encoding="utf-8") as file:
        fields = [row[XLA] for row in csv.DictReader(file)]
    assert distinct(fields) == CELLS
    assert fields[:3] == ["", "unset", '""']
    assert "a,b" in fields
    names = {case.get("name") for case in ElementTree.parse(report / "junit.xml").iter("testcase")}
    assert len(names) == CELLS
    assert 'python=3.11 jax=0.5.0 env:XLA_FLAGS="" cuda=cpu' in names


@pytest.mark.parametrize(("terminal", "opening"), [(True, "  Python 3.11, "), (False, "pass ")])
def test_the_terminal_has_a_line_for_each_cell(terminal, opening):
    console = Console(file=io.StringIO(), width=80, force_terminal=terminal, color_system=None)
    print_grid(ALIKE, console)
    output = console.file.getvalue()
    assert len({line for line in output.splitlines() if line.startswith(opening)}) == CELLS
    assert not re.search("[\x00\x07\x1b\udcff]", output)


def test_merge_and_diff_keep_every_cell():
    merged = merge_runs([run_of(each) for each in ALIKE.results])
    assert (len(merged.run.results), merged.warnings) == (CELLS, [])
    assert [each.cell.get(XLA) for each in merged.run.results[:3]] == [None, "unset", ""]
    broken = run_of(result(), result("fail", axes={XLA: ""}), *ALIKE.results[3:], ALIKE.results[1])
    comparison = compare(ALIKE, broken)
    assert comparison.unchanged == CELLS - 1
    assert 'jax=0.5.0 env:XLA_FLAGS="" cuda=cpu: pass -> fail' in describe(comparison)
