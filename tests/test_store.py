"""A second run does only what changed."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import repromatrix
from repromatrix.store.database import Store, StoredAttempt, StoredLock, StoredSearch
from repromatrix.study.load import load_study

pytestmark = pytest.mark.usefixtures("index")
CODE = "import helper; open('table.csv')"


@pytest.fixture
def first(desk):
    desk.write("helper.py", "")
    desk.write("table.csv", "1")
    desk.study(CODE)
    result = desk.one()
    assert (result.outcome, result.cached) == ("pass", False)


@pytest.mark.parametrize("name", ["r.py", "helper.py", "table.csv"])
def test_editing_a_repros_file_runs_it_again(desk, first, name):
    with (desk.folder / name).open("a") as file:
        file.write("\n# edited")
    assert not desk.one().cached


@pytest.mark.parametrize(
    "change",
    [{"args": ["x"]}, {"env": {"A": "b"}}, {"timeout": 9}, {"memory": "1G"}, {"devices": 2}],
)
def test_changing_how_it_runs_runs_it_again(desk, first, change):
    desk.study(CODE, **change)
    assert not desk.one().cached


def test_other_files_and_our_own_output_change_nothing(desk, first):
    desk.write("notes.txt", "unrelated")
    desk.write("other.py", "unrelated = 1")
    assert desk.one(out="reports").cached
    assert not desk.one(force=True).cached
    desk.study(command="python r.py")
    assert [desk.one(out="elsewhere").cached for _ in range(2)] == [False, True]


def test_changing_only_expect_judges_the_stored_attempt_again(desk):
    desk.study("raise KeyError('k')")
    assert desk.one().outcome == "fail"
    desk.study("raise KeyError('k')", expect={"type": "KeyError"})
    result = desk.one()
    assert (result.outcome, result.cached) == ("reproduced", True)


def test_a_checkouts_uncommitted_edit_counts_and_a_revision_ignores_it(desk):
    commit = desk.commit("up", {"theirs.py": ""})
    desk.study("import theirs", source="up")
    assert desk.one(source="up=up").outcome == "pass"
    desk.write("up/theirs.py", "1 / 0")
    assert desk.one(source="up=up").outcome == "fail"
    for place in (f"up@{commit[:8]}", f"file://{desk.folder}/up", f"file://{desk.folder}/up@main"):
        assert desk.one(source=f"up={place}").outcome == "pass"
    closed = desk.one(source="up=https://127.0.0.1:1/up.git")
    assert (closed.outcome, "add git to" in closed.reason) == ("not-run", True)


def test_an_unchanged_run_needs_no_network(desk, index):
    index.add_history("lib", ["", ""])
    desk.study("import lib", {"lib": ["1.0", "latest"]})
    desk.run()
    index.down = 503
    assert [(result.outcome, result.cached) for result in desk.run()] == [("pass", True)] * 2


def test_a_lock_whose_wheels_are_cached_installs_with_no_network(desk, index, own_cache):
    index.add_history("lib", [""])
    desk.study("import lib", {"lib": "1.0"})
    desk.run()
    shutil.rmtree(own_cache / "environments")
    index.down = 503
    assert [(r.outcome, r.cached) for r in desk.run(force=True)] == [("pass", False)]


def test_a_damaged_store_is_set_aside_and_a_newer_one_left_alone(desk, first):
    store = desk.folder / ".repromatrix/store.sqlite"
    store.write_bytes(b"not a database" * 100)
    assert [desk.one().cached for _ in range(2)] == [False, True]
    assert len(list(store.parent.glob("damaged-*"))) == 1
    with closing(sqlite3.connect(store)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(repromatrix.InputError, match="newer repromatrix"):
        desk.one()


def test_format_1_still_opens_whole(desk):
    """These files were written by the first release. Add to them; never edit them."""
    kept = Path(__file__).with_name("formats") / "1"
    (desk.folder / ".repromatrix").mkdir()
    with closing(sqlite3.connect(desk.folder / ".repromatrix/store.sqlite")) as connection:
        connection.executescript((kept / "store.sql").read_text())
    store = Store(desk.folder, pytest.fail)
    counts = [len(store.all(kind)) for kind in (StoredLock, StoredAttempt, StoredSearch)]
    assert counts == [3, 5, 1]
    assert store.all(StoredLock)[0].lock.versions["jaxlib"] in ("0.4.33", "0.4.34")
    store.close()
    run = repromatrix.load_run(kept / "results.json")
    assert [result.outcome for result in run.results] == ["pass", "reproduced"]
    shutil.copy(kept / "matrix.yaml", desk.folder)
    desk.write("repro.py", "")
    assert load_study(desk.folder).repros[0].spec.expect.type == "TypeError"
