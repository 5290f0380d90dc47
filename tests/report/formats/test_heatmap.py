import subprocess
import sys
from datetime import UTC, datetime

import matplotlib
import pytest
from matplotlib.colors import to_hex
from matplotlib.image import imread

from report.samples import canonical, five_axes, large, result, run_of
from repromatrix.report.document import dump_run
from repromatrix.report.formats.heatmap.layout import lay_out_heatmap
from repromatrix.report.marks import MARKS
from repromatrix.report.publish import publish
from repromatrix.report.summary import Summary


def test_an_unchanged_picture_imports_no_drawing_library(tmp_path):
    publish(run_of(result()), tmp_path)
    again = run_of(result(cached=True), created=datetime.now(UTC))
    (tmp_path / "results.json").write_text(dump_run(again))
    script = (
        "import sys, pathlib\n"
        "from repromatrix.report import document, publish\n"
        "publish.publish(document.load_run(pathlib.Path()), pathlib.Path())\n"
        "print({'matplotlib', 'pandas', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"set()\n"


def test_a_changed_or_missing_picture_is_drawn_again(tmp_path):
    publish(run_of(result()), tmp_path)
    green = (tmp_path / "heatmap.png").read_bytes()
    publish(run_of(result("fail")), tmp_path)
    assert (tmp_path / "heatmap.png").read_bytes() != green
    (tmp_path / "heatmap.svg").unlink()
    with matplotlib.rc_context({"text.usetex": True}):
        publish(run_of(result("fail")), tmp_path)
    assert ">failure<" in (tmp_path / "heatmap.svg").read_text()


def test_each_cell_of_the_picture_has_its_marks_colour(canonical_report):
    layout = lay_out_heatmap(Summary(canonical()))
    image = imread(canonical_report / "heatmap.png")
    scale = image.shape[1] / layout.width
    # Five in the legend, and none for the 84 cells of the repro that never ran.
    assert len(layout.tiles) == 5 + 420 - 84
    for tile in layout.tiles:
        pixel = image[int((tile.y + tile.height / 2) * scale), int((tile.x + 2.5) * scale)]
        assert to_hex(pixel) == MARKS[tile.mark].fill


@pytest.mark.parametrize("run", [five_axes(), large(1)], ids=["five axes", "wide"])
def test_no_cell_hides_another_or_leaves_the_picture(run):
    summary = Summary(run)
    layout = lay_out_heatmap(summary)
    legend = len({tile.mark for tile in layout.tiles})
    assert len({(tile.x, tile.y) for tile in layout.tiles}) == len(run.results) + legend
    assert all(
        t.x + t.width < layout.width and t.y + t.height < layout.height for t in layout.tiles
    )
