"""A second run does only what changed."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import repromatrix

pytestmark = pytest.mark.usefixtures("index")
CODE = "import helper; open('table.csv')"


@pytest.fixture
def first(user):
    user.write("helper.py", "")
    user.write("table.csv", "1")
    user.study(CODE)
    result = user.one()
    assert (result.outcome, result.cached) == ("pass", False)


@pytest.mark.parametrize("name", ["r.py", "helper.py", "table.csv"])
def test_editing_a_repros_file_runs_it_again(user, first, name):
    with (user.folder / name).open("a") as file:
        file.write("\n# edited")
    assert not user.one().cached


@pytest.mark.parametrize(
    "change",
    [{"args": ["x"]}, {"env": {"A": "b"}}, {"timeout": 9}, {"memory": "1G"}, {"devices": 2}],
)
def test_changing_how_it_runs_runs_it_again(user, first, change):
    user.study(CODE, **change)
    assert not user.one().cached


def test_other_files_and_our_own_output_change_nothing(user, first):
    user.write("notes.txt", "unrelated")
    user.write("other.py", "unrelated = 1")
    assert user.one(out="reports").cached
    assert not user.one(force=True).cached
    user.study(command="python r.py")
    assert [user.one(out="elsewhere").cached for _ in range(2)] == [False, True]


def test_a_file_whose_name_is_not_utf_8_counts_like_any_other(user):
    user.study("import os; assert not os.path.exists(b'caf\\xe9')")
    assert [user.one().cached for _ in range(2)] == [False, True]
    (user.folder / "caf\udce9").touch()
    assert user.one().outcome == "fail"


def test_changing_only_expect_judges_the_stored_attempt_again(user):
    user.study("raise KeyError('k')")
    assert user.one().outcome == "fail"
    user.study("raise KeyError('k')", expect={"type": "KeyError"})
    result = user.one()
    assert (result.outcome, result.cached) == ("reproduced", True)


def test_a_checkouts_uncommitted_edit_counts_and_a_revision_ignores_it(user):
    commit = user.commit("up", {"theirs.py": ""})
    user.study("import theirs", source="up")
    assert user.one(source="up=up").outcome == "pass"
    user.write("up/theirs.py", "1 / 0")
    assert user.one(source="up=up").outcome == "fail"
    for place in (f"up@{commit[:8]}", f"file://{user.folder}/up", f"file://{user.folder}/up@main"):
        assert user.one(source=f"up={place}").outcome == "pass"
    closed = user.one(source="up=https://127.0.0.1:1/up.git")
    assert (closed.outcome, "add git to" in closed.reason) == ("not-run", True)


def test_an_unchanged_run_needs_no_network(user, index):
    index.add_history("lib", ["", ""])
    user.study("import lib", {"lib": ["1.0", "latest"]})
    user.run()
    index.down = 503
    assert [(result.outcome, result.cached) for result in user.run()] == [("pass", True)] * 2


def test_a_lock_whose_wheels_are_cached_installs_with_no_network(user, index, own_cache):
    index.add_history("lib", [""])
    user.study("import lib", {"lib": "1.0"})
    user.run()
    shutil.rmtree(own_cache / "environments")
    index.down = 503
    assert [(r.outcome, r.cached) for r in user.run(force=True)] == [("pass", False)]


def test_a_damaged_store_is_set_aside_and_a_newer_one_left_alone(user, first):
    store = user.folder / ".repromatrix/store.sqlite"
    store.write_bytes(b"not a database" * 100)
    assert [user.one().cached for _ in range(2)] == [False, True]
    assert len(list(store.parent.glob("damaged-*"))) == 1
    with closing(sqlite3.connect(store)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(repromatrix.InputError, match="newer repromatrix"):
        user.one()
