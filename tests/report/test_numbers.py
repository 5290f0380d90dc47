import csv
import io
import re
from xml.etree import ElementTree

import pytest
from rich.console import Console

from repromatrix.report.compare import compare
from repromatrix.report.formats.comparison import describe
from repromatrix.report.formats.terminal import print_grid
from repromatrix.report.publish import publish
from repromatrix.results import Result, Run


def result(version="1.0", loss="0.5", **fields):
    defaults = {"outcome": "pass", "seconds": 2.0, "attempts": 1, "peak_memory": 200 << 20}
    cell = {"python": "3.11", "lib": version, "cuda": "cpu"}
    return Result(repro="r", cell=cell, **{"metrics": {"loss": loss}} | defaults | fields)


RUN = Run(results=[result("1.0", "-2.25"), result("2.0", "nan"), result("3.0", "1.75")])


@pytest.mark.parametrize("is_terminal", [False, True])
def test_the_terminal_shows_each_cells_numbers(is_terminal):
    console = Console(file=io.StringIO(), force_terminal=is_terminal, width=100)
    print_grid(RUN, console)
    text = console.file.getvalue()
    assert [text.count(x) for x in ("-2.25", "nan", "1.75", "2 s", "200 MB")] == [1, 1, 1, 3, 3]


def test_the_files_show_them_with_a_plot(tmp_path):
    publish(RUN, tmp_path)
    rows = list(csv.DictReader((tmp_path / "results.csv").open()))
    assert [(x["metric:loss"], x["peak_memory"]) for x in rows[:1]] == [("-2.25", "209715200")]
    markdown = (tmp_path / "compatibility.md").read_text()
    assert "| -2.25 | 2 s | 200 MB |" in markdown and "](numbers.svg)" in markdown
    assert (tmp_path / "index.html").read_text().count('class="repromatrix-plot"') == 3
    loss, *_ = ElementTree.parse(tmp_path / "numbers.svg").findall("{*}g")
    first, last = (float(dot.get("cy")) for dot in loss.findall("{*}circle"))
    assert first > last and "nan" in "".join(loss.itertext())
    assert not any("L" in path.get("d") for path in loss.findall("{*}path"))
    publish(Run(results=RUN.results[:1]), tmp_path)
    assert not (tmp_path / "numbers.svg").exists()


def test_an_integer_beyond_the_range_of_floats_is_infinite(tmp_path):
    publish(Run(results=[result(x, str(10**400)) for x in "12"]), tmp_path)
    assert "| inf |" in (tmp_path / "compatibility.md").read_text()


def test_a_metrics_name_stays_text(tmp_path):
    hostile = {"<script>|x": "1", "broken": "no number"}
    publish(Run(results=[result(x, metrics=hostile) for x in "12"]), tmp_path)
    assert "<script>|x in r" in "".join(
        ElementTree.parse(tmp_path / "numbers.svg").getroot().itertext()
    )
    for name in ("index.html", "compatibility.md"):
        assert "<script>|" not in (tmp_path / name).read_text()


@pytest.mark.parametrize(
    ("new", "said"),
    [
        (result(loss="1.0"), "loss went from 0.5 to 1 (2 times)"),
        (result(loss="0.50000001"), "loss went from 0.5 to 0.50000001"),
        (result(loss="nan"), "loss went from 0.5 to nan"),
        (result(seconds=6), "time went from 2 s to 6 s (3 times)"),
        (result(peak_memory=400 << 20), "memory went from 200 MB to 400 MB (2 times)"),
        (result(seconds=2.4, peak_memory=210 << 20), None),
        (result(seconds=6, attempts=3), None),
        (result(seconds=6, backend="docker"), None),
        (result(loss="0.6", ranges={"loss": ("0.4", "0.7")}), None),
    ],
)
def test_diff_reports_a_number_that_moved_beyond_its_noise(new, said):
    comparison = compare(Run(results=[result()]), Run(results=[new]))
    assert (comparison.regressions, comparison.unchanged) == ([], 1)
    assert re.findall(r"\w+ went .*", describe(comparison)) == [said] * bool(said)
    assert len(comparison.model_dump()["moved"]) == bool(said)


@pytest.mark.parametrize("is_repeated", [False, True])
def test_integers_that_a_float_cannot_tell_apart_have_moved(is_repeated):
    def run(low):
        ranges = {"loss": (str(low - 1), str(low))} if is_repeated else {}
        return Run(results=[result(loss=str(low), ranges=ranges)])

    assert f"went from {2**60} to {2**60 + 2}" in describe(compare(run(2**60), run(2**60 + 2)))


def test_a_real_attempt_has_its_peak_memory_on_each_backend(user, index, backend):
    user.study("kept = b'x' * (100 << 20)")
    assert 100 << 20 < user.one(backend=backend).peak_memory < 160 << 20
