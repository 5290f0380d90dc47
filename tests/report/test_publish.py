import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime

import matplotlib
import pytest
from matplotlib.colors import to_hex
from matplotlib.image import imread

from report.samples import canonical, five_axes, large, result, run_of
from repromatrix.errors import InputError
from repromatrix.report.document import dump_run
from repromatrix.report.formats import FORMATS
from repromatrix.report.formats.heatmap_layout import compose
from repromatrix.report.marks import MARKS
from repromatrix.report.publish import publish
from repromatrix.report.summary import summarise


def test_the_files_returned_are_the_files_written(tmp_path):
    written = publish(run_of(result()), tmp_path)
    assert set(written) == {path for path in tmp_path.rglob("*") if path.is_file()}
    assert (
        (tmp_path / "recommended/bug.constraints.txt")
        .read_text()
        .endswith("jax==0.5.0\nnumpy==1.26.4\n")
    )


def test_a_format_in_the_table_is_published_after_the_results(tmp_path, monkeypatch):
    def write_title(summary, out):
        (out / "title.txt").write_text(summary.title)
        return [out / "title.txt"]

    monkeypatch.setitem(FORMATS, "title", write_title)
    written = publish(run_of(title="Mine"), tmp_path)
    assert (written[0].name, written[-1].read_text()) == ("results.json", "Mine")


def test_a_run_with_no_results_is_published(tmp_path):
    publish(run_of(), tmp_path)
    assert "There are no results." in (tmp_path / "compatibility.md").read_text()


def test_a_file_is_refused_as_the_folder(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match="Give --out a folder"):
        publish(run_of(), tmp_path / "taken/reports")


def test_stale_advice_is_removed_and_a_users_files_are_not(tmp_path):
    publish(run_of(result()), tmp_path)
    shutil.copy(tmp_path / "recommended/bug.txt", tmp_path / "recommended/my-copy.txt")
    (tmp_path / "notes.txt").write_text("mine")
    publish(run_of(result("reproduced")), tmp_path)
    assert [path.name for path in (tmp_path / "recommended").iterdir()] == ["my-copy.txt"]
    assert (tmp_path / "notes.txt").read_text() == "mine"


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
    assert "other failure" in (tmp_path / "heatmap.svg").read_text()


def test_each_cell_of_the_picture_has_its_marks_colour(canonical_report):
    scene = compose(summarise(canonical()))
    image = imread(canonical_report / "heatmap.png")
    scale = image.shape[1] / scene.width
    # Five in the legend, and none for the 84 cells of the repro that never ran.
    assert len(scene.tiles) == 5 + 420 - 84
    for tile in scene.tiles:
        pixel = image[int((tile.y + tile.height / 2) * scale), int((tile.x + 2.5) * scale)]
        assert to_hex(pixel) == MARKS[tile.mark].fill


@pytest.mark.parametrize("run", [five_axes(), large(1)], ids=["five axes", "wide"])
def test_no_cell_hides_another_or_leaves_the_picture(run):
    summary = summarise(run)
    scene = compose(summary)
    legend = len({tile.mark for tile in scene.tiles})
    assert len({(tile.x, tile.y) for tile in scene.tiles}) == len(run.results) + legend
    assert all(t.x + t.width < scene.width and t.y + t.height < scene.height for t in scene.tiles)


def test_the_job_summary_is_appended_to(tmp_path, monkeypatch):
    summary = tmp_path / "summary.md"
    summary.write_text("earlier step")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    publish(run_of(result()), tmp_path / "out")
    assert summary.read_text().startswith("earlier step\n# Compatibility")
    assert "✅ pass" in summary.read_text()
    assert "heatmap.svg" not in summary.read_text()


def test_ten_times_the_results_cost_at_most_twelve_times_the_time(tmp_path):
    def cost(repros, folder):
        run = large(repros)
        started = time.process_time()
        publish(run, tmp_path / folder)
        return time.process_time() - started

    cost(1, "warm-up")
    # A busy machine only ever adds time, so one quiet round is proof enough.
    assert any(cost(10, f"large{n}") <= 12 * cost(1, f"small{n}") for n in range(3))
