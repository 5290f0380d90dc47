"""What did not run as asked is said everywhere, and is never recommended."""

import io

from rich.console import Console

from report.samples import result, run_of
from repromatrix.commands.shared.console import Progress
from repromatrix.report.compare import compare
from repromatrix.report.formats.comparison import describe
from repromatrix.report.formats.heatmap.layout import lay_out_heatmap
from repromatrix.report.formats.terminal import print_grid
from repromatrix.report.publish import publish
from repromatrix.report.summary import Summary

SWAP = "jaxlib 0.4.9 stands in for 0.4.8"


def departed(**fields):
    return result(departures=[SWAP], notes=[SWAP], **fields)


def test_every_report_says_it_and_none_recommends_it(tmp_path):
    run = run_of(departed())
    publish(run, tmp_path)
    summary, screen, unchanged = Summary(run), io.StringIO(), compare(run, run)
    print_grid(run, Console(file=screen))
    names = ("compatibility.md", "index.html", "results.csv", "junit.xml", "badge.svg")
    texts = [(tmp_path / name).read_text() for name in names]
    texts += [screen.getvalue()]
    texts += [" ".join(label.text for label in lay_out_heatmap(summary).labels)]
    for text in texts:
        assert SWAP in text
        assert "No combination is recommended" in text
        # The page's data has the command of every cell's lock, for the cell's own panel.
        assert "uv pip install" not in text.partition('<script type="application/json"')[0]
    assert not (tmp_path / "recommended").exists()
    assert f"still: {SWAP}" in describe(unchanged)
    assert unchanged.model_dump()["departures"][0]["new"]["departures"] == [SWAP]


def test_the_best_clean_pass_is_recommended():
    (section,) = Summary(run_of(departed(), result(jax="0.4.30"), result(jax="0.4.3"))).sections
    assert "that ran as asked: Python 3.11, jax 0.4.30" in section.advice
    assert "jax==0.4.30" in section.recommendation.files["recommended/bug.txt"]


def test_progress_says_each_once():
    screen = io.StringIO()
    progress = Progress(Console(file=screen), verbose=False)
    for job in "ab":
        progress.finished(job, departed())
    assert screen.getvalue().count(SWAP) == 1


def test_no_package_is_accused_without_a_pass_to_compare_with():
    failure = result("fail", moved=["numpy"])
    green = result(jax="0.4.30", packages={"numpy": "1.0"})
    verdicts = [Summary(run_of(failure, *rest)).sections[0].verdict for rest in ([], [green])]
    assert ["Only failing cells" in verdict for verdict in verdicts] == [False, True]
