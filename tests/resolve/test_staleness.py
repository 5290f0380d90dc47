"""A lock and an environment hold only while all that they were made from does."""

import os
import sqlite3
import time
from contextlib import closing

import pytest

from repromatrix.resolve.listings import Listings
from repromatrix.resolve.sources import open_sources
from repromatrix.settings import load_settings
from rigs.index import buildable_files, wheel_bytes


@pytest.fixture
def project(user, index):
    """A project whose dependency is read from deps.txt when it is built."""
    index.add_history("dep", ["", ""])
    wheels = {x: wheel_bytes("mine", "1", requires=[x]) for x in ("dep", "dep<2", "dep>9")}
    user.write("repo/pyproject.toml", buildable_files("mine", "1")["pyproject.toml"])
    backend = f"""
    def build_wheel(folder, config_settings=None, metadata_directory=None):
        name = "mine-1-py3-none-any.whl"
        open(folder + "/" + name, "wb").write({wheels!r}[open("deps.txt").read()])
        return name
    """
    user.write("repo/backend.py", backend)
    user.write("repo/deps.txt", "dep")
    user.study(project="repo", command="python -c 'import mine, dep'")


def test_a_lock_follows_the_files_that_a_projects_metadata_is_read_from(user, project):
    found = []
    for needs in ("dep>9", "dep<2", "dep"):
        user.write("repo/deps.txt", needs)
        found.append(user.one().packages.get("dep"))
    assert found == [None, "1.0", "2.0"]


@pytest.mark.parametrize("locked_by", ["this release", "the first"])
def test_editing_an_unrelated_file_keeps_the_locked_versions(
    user, index, project, released, locked_by
):
    (released if locked_by == "the first" else user).cli("run", "--backend=venv")
    index.add("dep", "3.0")
    user.write("repo/notes.md", "unrelated")
    assert user.one().packages == {"dep": "2.0"}
    index.requests.clear()
    assert user.one().cached
    assert not index.requests


def test_a_project_installs_from_a_cache_with_a_hash_sign(user, project, tmp_path, monkeypatch):
    monkeypatch.setenv("REPROMATRIX_CACHE", str(tmp_path / "cache #2"))
    result = user.one()
    assert result.outcome == "pass", result.reason


def test_a_wheel_built_with_one_days_tools_is_not_used_for_anothers(user, index):
    index.add("tool", "1", "2019-01-01")
    index.add("tool", "2", "2021-01-01")
    needs = "import tool; assert tool.VERSION == '1'"
    index.add_source("lib", "1", "2019-06-01", build_requires=["tool"], build_code=needs)
    user.study("import lib", requires=["lib==1"])
    found = [user.one(as_of=day).outcome for day in ("2020-01-01", "2022-01-01", "2020-01-01")]
    assert found == ["pass", "install-failed", "pass"]


def test_a_stored_lock_of_today_says_how_old_it_is(user, index):
    index.add("lib", "1", requires=["dep"])
    index.add("dep", "1")
    user.study("import lib", {"lib": "1"}, {"as_of": "today"})
    first = user.one()
    (note,) = user.one().notes
    assert note.startswith(f"this was resolved on {first.as_of:%Y-%m-%d at %H:%M} UTC")
    assert first.notes == user.one(refresh=True).notes == []
    assert [user.one(as_of="release").notes for _ in range(2)] == [[], []]


def test_an_index_that_does_not_answer_is_warned_of_with_the_pages_age(user, index, own_cache):
    index.add("lib", "1")
    open_sources(load_settings()).index.releases("lib")
    (page,) = (own_cache / "index").iterdir()
    os.utime(page, (time.time() - 3.5 * 86400,) * 2)
    index.down = 503
    said = []
    listings = Listings(load_settings(), warn=said.append)
    assert open_sources(load_settings(), listings=listings).index.releases("lib", fresh=True)
    (warning,) = said
    assert "index did not answer" in warning
    assert warning.endswith("3 days ago")


def test_a_lock_in_a_later_format_is_refused(user, index):
    user.study("")
    user.run()
    with closing(sqlite3.connect(user.folder / ".repromatrix/store.sqlite")) as store, store:
        later = """'{"lock": {"format": 2}}'"""
        store.execute(f"UPDATE entries SET json = {later} WHERE kind = 'lock'")
    said = user.cli("run", "--backend=venv", code=2).stderr
    assert "Upgrade" in said
    assert "damaged" not in said
