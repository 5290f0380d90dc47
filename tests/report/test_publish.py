import os
import shutil
import subprocess
import sys
import time

import pytest

from report.samples import large, result, run_of
from repromatrix.errors import InputError
from repromatrix.report.formats import FORMATS
from repromatrix.report.publish import publish
from repromatrix.report_files import LISTING


def test_the_files_returned_are_the_files_written(tmp_path):
    written = publish(run_of(result()), tmp_path)
    assert {*written, tmp_path / LISTING} == {
        path for path in tmp_path.rglob("*") if path.is_file()
    }
    assert (
        (tmp_path / "recommended/bug.constraints.txt")
        .read_text()
        .endswith("jax==0.5.0\nnumpy==1.26.4\n")
    )


def test_a_format_in_the_table_is_published_after_the_results(tmp_path, monkeypatch):
    monkeypatch.setitem(FORMATS, "title.txt", lambda summary: summary.title)
    written = publish(run_of(title="Mine"), tmp_path)
    assert (written[0].name, (tmp_path / "title.txt").read_text()) == ("results.json", "Mine")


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


def test_the_job_summary_is_appended_to(tmp_path, monkeypatch):
    summary = tmp_path / "summary.md"
    summary.write_text("earlier step")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    publish(run_of(result()), tmp_path / "out")
    assert summary.read_text().startswith("earlier step\n# Compatibility")
    assert "✅ pass" in summary.read_text()
    assert "heatmap.svg" not in summary.read_text()


@pytest.mark.heavy
def test_ten_times_the_results_cost_at_most_twelve_times_the_time(tmp_path):
    def cost(repros, folder):
        run = large(repros)
        started = time.process_time()
        publish(run, tmp_path / folder)
        return time.process_time() - started

    cost(1, "warm-up")
    # A busy machine only ever adds time, so one quiet round is proof enough.
    assert any(cost(10, f"large{n}") <= 12 * cost(1, f"small{n}") for n in range(3))


def test_a_backend_that_only_jupyter_has_stops_no_picture(tmp_path):
    program = (
        "import os, pathlib, repromatrix.report.publish as p, repromatrix.results as r;"
        "p.publish(r.Run(results=[]), pathlib.Path()); print(os.environ['MPLBACKEND'])"
    )
    variables = os.environ | {"MPLBACKEND": "not-installed-here"}
    said = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=variables)
    assert said.split() == [b"not-installed-here"]
    assert (tmp_path / "heatmap.png").read_bytes().startswith(b"\x89PNG")
