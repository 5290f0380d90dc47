"""A reports folder may hold the user's own files."""

import shutil

import pytest

from report.samples import result, run_of
from repromatrix.errors import InputError
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.report.document import dump_run, load_run
from repromatrix.report.folder import ReportFolder
from repromatrix.report.publish import publish, report_names
from repromatrix.report_files import LISTING
from rigs.user_folder import CHECKOUT


@pytest.mark.parametrize(
    "name", [*report_names(with_regressions=False), LISTING, "recommended", "recommended/bug.txt"]
)
def test_a_users_file_is_refused_before_anything_is_written(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=f"{name}: would be replaced.*--out"):
        publish(run_of(result()), tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["{}"]


@pytest.mark.parametrize("change", ["edit", "replace", "link"])
def test_a_file_that_took_the_place_of_ours_is_refused(canonical_report, tmp_path, change):
    out = shutil.copytree(canonical_report, tmp_path / "out")
    page = out / "index.html"
    if change == "link":
        page.symlink_to(page.rename(tmp_path / "mine.html"))
    else:
        page.write_text(page.read_text() * (change == "edit") + "mine")
    with pytest.raises(InputError, match=r"index\.html"):
        publish(run_of(), out)


def test_the_committed_report_is_written_again(tmp_path):
    out = shutil.copytree(CHECKOUT / "reports/published", tmp_path / "out")
    assert load_run(out).results
    publish(run_of(), out)
    assert not load_run(out).results
    assert not (out / "recommended").exists()


def test_files_are_still_ours_after_a_kill(tmp_path):
    ReportFolder(tmp_path).write("logs/r/a b.log", "one")
    ReportFolder(tmp_path).write("logs/r/a b.log", "two")
    assert (tmp_path / "logs/r/a b.log").read_text() == "two"


def test_merge_replaces_results_and_no_other_json(command, tmp_path):
    (tmp_path / "a.json").write_text(dump_run(run_of(result())))
    (tmp_path / "package.json").write_text("{}")
    assert command("merge", "a.json", "--out=a.json").returncode == 0
    assert command("merge", "a.json", "--out=package.json").returncode == 2
    assert (tmp_path / "package.json").read_text() == "{}"


@pytest.mark.parametrize("recipe", ["Dockerfile", "Apptainer.def"])
def test_a_build_folder_with_no_list_is_known_by_its_recipe(tmp_path, recipe):
    folder = ReportFolder(tmp_path)
    folder.write(f"dockerfiles/r/c/{recipe}", "# Written by repromatrix; build it")
    for name in ("direct.txt", "project/a/b.py", *(f"{each}.txt" for each in FRAMEWORKS)):
        folder.write(f"dockerfiles/r/c/{name}", "")
    (tmp_path / LISTING).unlink()
    (tmp_path / "dockerfiles/r/c/notes.txt").write_text("mine")
    folder = ReportFolder(tmp_path)
    folder.remove(folder.files_under("dockerfiles"))
    assert list(folder.files_under("dockerfiles")) == ["dockerfiles/r/c/notes.txt"]
