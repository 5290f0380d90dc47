"""An attempt sees the files that the program would see by hand, and holds only while they do."""

import json
import os
import resource
import time

import pytest

from repromatrix.inputs import working_copy
from rigs.index import buildable_files, wheel_bytes


def test_links_empty_folders_and_unnamed_files_are_there(user, index, backend):
    user.write("real/main.py", "import glob, helper; open('out/x', 'w'); open(*glob.glob('*.js'))")
    user.write("real/helper.py", "")
    user.write("one.js", "")
    (user.folder / "out").mkdir()
    (user.folder / "link.py").symlink_to("real/main.py")
    user.study(script="link.py")
    assert user.one(backend=backend).outcome == "pass"
    assert not (user.folder / "out/x").exists()


def test_only_an_edit_to_what_was_read_runs_it_again(user, index, backend):
    user.write("../shared/word", "ok")
    user.write("notes.txt", "first")
    user.study("assert open('../shared/word').read() == 'ok'")
    user.one(backend=backend)
    user.write("notes.txt", "second")
    user.write("new.py", "")
    assert user.one(backend=backend).cached
    user.write("../shared/word", "no")
    assert user.one(backend=backend).outcome == "fail"
    user.write("../shared/word", "ok")
    again = user.one(backend=backend)
    assert (again.outcome, again.cached) == ("pass", True)


@pytest.mark.parametrize("name", ["colorsys.py", "colorsys/__init__.py", "colorsys.abi3.so"])
def test_a_new_module_of_any_kind_that_hides_an_imported_one_runs_it_again(user, index, name):
    user.study("import colorsys")
    assert user.one().outcome == "pass"
    user.write("colorsys.txt", "")
    assert user.one().cached
    user.write(name, "1 / 0")
    assert user.one().outcome == "fail"


def test_a_script_beside_huge_data_starts_at_once_and_is_told_of_mounts_if_it_reads_it(user, index):
    with open(user.folder / "weights", "wb") as file:
        file.truncate(200 << 30)
    user.study("import os; assert os.path.getsize('weights') == 200 << 30")
    started = time.monotonic()
    assert user.one().outcome == "pass"
    assert time.monotonic() - started < 30
    user.study("open('weights', 'rb').read(1)")
    result = user.one()
    assert (result.outcome, "under `mounts`" in result.reason) == ("not-run", True)


@pytest.mark.parametrize("reader", ["open('a/b/big').read()", "os.popen('cat a/b/b*').read()"])
def test_a_file_beyond_the_first_copy_is_fetched_and_never_read_as_zeros(
    user, index, backend, monkeypatch, reader
):
    monkeypatch.setattr(working_copy, "FIRST_BYTES", 1000)
    user.write("a/b/big", "x" * 100_000)
    user.study(f"import os; assert {reader} == 'x' * 100_000")
    assert user.one(backend=backend).outcome == "pass"


def test_the_users_own_logs_are_not_taken_for_ours_where_reports_lie_among_them(user, index):
    user.write("logs/mine.txt", "ok")
    user.study("open('logs/mine.txt')")
    assert [user.one(out=".", force=True).outcome for _ in range(2)] == ["pass", "pass"]


@pytest.mark.parametrize("mount", ["../data:data", "../data:data:rw"])
def test_an_edit_in_a_mount_is_seen_through_its_links(user, index, mount):
    user.write("../big/word", "ok")
    (user.folder / "../data").mkdir()
    (user.folder / "../data/train").symlink_to("../big")
    user.study("assert open('data/train/word').read() == 'ok'", mounts=[mount])
    assert [user.one().cached for _ in range(2)] == [False, True]
    user.write("../big/word", "broken")
    assert user.one().outcome == "fail"


@pytest.mark.parametrize("how", ["command", "PYTHONPATH"])
def test_code_named_by_an_absolute_path_is_part_of_the_result(user, index, how):
    far = user.write("../far/far.py", "").resolve()
    if how == "command":
        user.study(command=["python", str(far)])
    else:
        user.study("import far", env={"PYTHONPATH": str(far.parent)})
    assert [user.one().cached for _ in range(2)] == [False, True]
    far.write_text("1 / 0")
    assert user.one().error.type == "ZeroDivisionError"


def test_a_commit_keeps_its_linked_folders(user, index):
    user.write("up/shared/impl.py", "")
    user.write("up/mine/__init__.py", "from .sub import impl")
    os.symlink("../shared", user.folder / "up/mine/sub")
    commit = user.commit("up", {})
    user.study("import mine", source="up")
    (result,) = user.json("run", "--backend=venv", f"--source=up=up@{commit}")["results"]
    assert result["outcome"] == "pass"


def test_a_failure_under_a_limit_of_the_hosts_does_not_outlive_it(user, index):
    user.study("files = [open('/dev/null') for _ in range(200)]")

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    with user.start("run", "--backend=venv", "--json", preexec_fn=limit) as process:
        (limited,) = json.loads(process.communicate()[0])["results"]
    assert (limited["outcome"], "open files" in limited["reason"]) == ("error", True)
    assert user.one().outcome == "pass"


@pytest.mark.parametrize("home", ["", "src/"])
def test_a_project_imported_from_its_source_has_what_its_build_made(user, index, backend, home):
    plain, tree = wheel_bytes("own", "1"), buildable_files("own", "1")
    fuller = wheel_bytes("own", "1", also=["own/made/version.py", "other/__init__.py"])
    tree["backend.py"] = tree["backend.py"].replace(repr(plain), repr(fuller))
    tree["pyproject.toml"] += '[project]\nname = "own"\nversion = "1"\n'
    for name, text in (tree | {f"{home}own/__init__.py": "IS_SOURCE = 1"}).items():
        user.write(f"own/{name}", text)
    check = (
        f"import os, sys; sys.path.insert(0, '{home}'); import own.made.version; own.IS_SOURCE; "
        f"assert not os.path.exists('{home}other')"
    )
    user.study(project="own", command=["python", "-c", check])
    assert user.one(backend=backend).outcome == "pass"
    assert not (user.folder / f"own/{home}own/made").exists()
